"""Refuses a mapping that is incomplete or contradicts itself."""

import math
import zoneinfo

from django.utils.translation import gettext as _

from annotation.logs import limits, paths
from annotation.logs.errors import AmbiguityError, MappingChoice, format_names
from annotation.logs.mapping import roles, spec
from annotation.logs.mapping.platforms import PLATFORMS
from annotation.logs.mapping.spec import Mapping
from annotation.logs.mapping.splitting import InputTable
from annotation.outputs.types import OutputType
from evalsite.core.errors import InputError

# The columns of an export, which a model's column must not hide.
RESERVED_NAMES = {
    *("row", "id", "query", "context", "time"),
    *("expected", "fold", "reference", "metadata"),
}
MAX_NAME_LENGTH = 100


def validate_options(mapping: Mapping) -> None:
    """Check the options that do not depend on the file."""
    choices = [
        *(
            ("--output-type", value, [*OutputType])
            for value in (mapping.output_type, *mapping.output_types.values())
        ),
        *(("--platform", value, [*PLATFORMS]) for value in mapping.platforms.values()),
        ("--turns", mapping.turns, [spec.ALL_TURNS, spec.LAST_TURN]),
        ("--date-order", mapping.date_order, [spec.DAY_FIRST, spec.MONTH_FIRST]),
    ]
    for option, value, allowed in choices:
        if value and value not in allowed:
            message = _("%(option)s must be one of %(allowed)s; got “%(value)s”.")
            raise InputError(
                message % {"option": option, "allowed": ", ".join(allowed), "value": value[:100]}
            )
    if mapping.threshold is not None and not math.isfinite(mapping.threshold):
        raise InputError(_("--threshold must be a finite number; got %s.") % mapping.threshold)
    if mapping.time_zone and mapping.time_zone not in zoneinfo.available_timezones():
        message = _("--time-zone must be a name such as Asia/Shanghai; got “%s”.")
        raise InputError(message % mapping.time_zone[:100])
    if mapping.context and mapping.conversation:
        raise InputError(_("Give --context or --conversation, not both."))
    for text in mapping.skip:
        if not paths.parse_condition(text):
            raise InputError(_("Write the filter “%s” as COLUMN=VALUE or COLUMN!=VALUE.") % text)


def validate_mapping(mapping: Mapping, main: InputTable, joined: dict[str, InputTable]) -> None:
    if not mapping.query:
        raise _create_query_error(main)
    if len(mapping.models) > limits.MODELS:
        raise InputError(_("A log holds at most %d models.") % limits.MODELS)
    for name in (*mapping.models, *mapping.scores):
        is_taken = name in RESERVED_NAMES or (name in mapping.models and name in mapping.scores)
        if is_taken or not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
            message = _("“%s” cannot be the name of a model or a score.")
            raise InputError(message % name[:MAX_NAME_LENGTH])
    for name in mapping.models:
        if not mapping.get_output(name).is_set:
            message = _(
                "Choose the column with the outputs of %(name)s (--model %(name)s=COL). "
                "Its file has: %(columns)s."
            )
            columns = format_names(joined.get(name, main).profile.column_names)
            raise InputError(message % {"name": name, "columns": columns})
    for path in mapping.drop:
        if not any(table.profile.has_path(path) for table in (main, *joined.values())):
            raise create_missing_column_error(path, main)
        if path in mapping.get_row_paths() or path in mapping.models.values():
            raise InputError(_("The column “%s” is both used and dropped (--drop).") % path)


def validate_model_names(given: Mapping, mapping: Mapping) -> None:
    """An option such as `--slots NAME=COL` must name a model."""
    named = {*given.slots, *given.confidences, *given.passages, *given.errors, *given.output_types}
    for name in sorted(named - {*mapping.models}):
        message = _("There is no model “%(name)s”. The models are: %(models)s.")
        raise InputError(message % {"name": name, "models": ", ".join(mapping.models)})
    for name in given.passages.keys() - mapping.passages.keys():
        message = _("Only replies have passages, and the outputs of %s are not (--output-type).")
        raise InputError(message % name)


def create_missing_column_error(path: str, table: InputTable) -> InputError:
    message = _("There is no column “%(name)s”. The file has: %(columns)s.")
    return InputError(message % {"name": path, "columns": format_names(table.profile.column_names)})


def _create_query_error(table: InputTable) -> InputError:
    message = _("No column is known to hold the query text: choose it (--query). The file has: %s.")
    profile = table.profile
    choices = [
        MappingChoice("query", path, f"{path}: {profile.get_texts(path)[0][:60]}")
        for path in roles.get_text_columns(profile)[:10]
    ]
    return AmbiguityError(message % format_names(table.profile.column_names), choices)
