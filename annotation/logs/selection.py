"""Which rows and outputs of a log to read, and that choice as SQL on the view `log`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from itertools import combinations

from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.logs import schema
from annotation.logs.models import Log
from annotation.logs.sql import quote_literal
from annotation.outputs.types import OutputStatus, OutputType
from evalsite.core.errors import InputError

HAS_QUERY = f"trim({schema.QUERY}) <> ''"


@dataclass(frozen=True, kw_only=True)
class Selection:
    models: Sequence[str] | None = None  # whose outputs, in this order; None for all
    as_replies: bool = False  # read and compare parses by their reply text
    top_k: int | None = None  # cut result lists to this length
    since: date | None = None  # inclusive, in the site's time zone
    until: date | None = None
    where: Mapping[str, str] = field(default_factory=dict)  # metadata values by name
    answered: bool = False  # only rows that every selected model answered
    differing: bool = False  # only rows on which two selected models answered unequally
    has_query: bool = False


ALL = Selection()


@dataclass(frozen=True)
class SelectedModel:
    name: str
    columns: schema.ModelColumns
    type: OutputType
    top_k: int | None

    @property
    def status(self) -> str:
        if self.type != OutputType.PARSE:
            return self.columns.reply_status
        return f"""CASE
            WHEN {self.columns.intent} IS NULL THEN {schema.get_absent_status(self.columns.asked)}
            WHEN {self.columns.intent} = '' THEN '{OutputStatus.UNPARSED}'
            ELSE '{OutputStatus.OK}' END"""

    @property
    def is_answered(self) -> str:
        column = self.columns.intent if self.type == OutputType.PARSE else self.columns.digest
        return f"{column} IS NOT NULL"

    @property
    def digest(self) -> str:
        if self.type != OutputType.RESULTS or not self.top_k:
            return self.columns.digest
        entries = f"json_extract({self.columns.details}, '$.results[*]')[:{self.top_k:d}]"
        return f"if({self.is_answered}, hash(json_normalize(to_json({entries}))::VARCHAR), NULL)"

    def differs_from(self, other: SelectedModel) -> str:
        """Return SQL for `!=` of the two outputs; it is not true unless both are answers."""
        if not self.type == other.type == OutputType.PARSE:
            return f"{self.digest} <> {other.digest}"
        own, others = self.columns, other.columns
        return f"""({own.intent} <> {others.intent}
            OR {own.intent} = {others.intent} AND {own.slots} <> {others.slots})"""


def get_selected_models(log: Log, selection: Selection) -> list[SelectedModel]:
    models = []
    for name in log.model_names if selection.models is None else selection.models:
        if name not in log.model_names:
            message = _("There is no model “%(name)s”. The models are: %(models)s.")
            raise InputError(message % {"name": name, "models": ", ".join(log.model_names)})
        output_type = OutputType(log.output_types[name])
        if selection.as_replies and output_type == OutputType.PARSE:
            output_type = OutputType.REPLY
        columns = schema.ModelColumns(log.model_names.index(name))
        models.append(SelectedModel(name, columns, output_type, selection.top_k))
    return models


def get_answered_condition(models: Sequence[SelectedModel]) -> str:
    return f"({' AND '.join(model.is_answered for model in models) or 'true'})"


def get_differing_condition(models: Sequence[SelectedModel]) -> str:
    conditions = [first.differs_from(second) for first, second in combinations(models, 2)]
    return f"({' OR '.join(conditions) or 'false'})"


def get_metadata_value(log: Log, name: str) -> str:
    """Return SQL for the metadata column `name`, which is '' where a row has no value."""
    if name not in log.metadata_names:
        message = _("The log has no metadata column “%(name)s”. Its columns are: %(names)s.")
        raise InputError(message % {"name": name, "names": ", ".join(log.metadata_names) or "–"})
    return f"coalesce({schema.get_metadata_column(log.metadata_names.index(name))}, '')"


def get_condition(log: Log, selection: Selection) -> str:
    """Return SQL that is true for the selected rows."""
    models = get_selected_models(log, selection)
    conditions = [
        f"{get_metadata_value(log, name)} = {quote_literal(value)}"
        for name, value in selection.where.items()
    ]
    if selection.since:
        conditions.append(f"{schema.TIME} >= {_to_timestamp(selection.since, time.min)}")
    if selection.until:
        conditions.append(f"{schema.TIME} <= {_to_timestamp(selection.until, time.max)}")
    if selection.answered:
        conditions.append(get_answered_condition(models))
    if selection.differing:
        conditions.append(get_differing_condition(models))
    if selection.has_query:
        conditions.append(HAS_QUERY)
    return " AND ".join(conditions) or "true"


def _to_timestamp(day: date, time_of_day: time) -> str:
    # The subtraction is SQL's, since Python's overflows on the first and the last date.
    local = datetime.combine(day, time_of_day)
    offset = timezone.make_aware(local).utcoffset() or UTC.utcoffset(None)
    return f"TIMESTAMP '{local.isoformat(' ')}' - to_seconds({offset.total_seconds()})"
