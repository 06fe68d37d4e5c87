"""Checks the expected intents of a transformed file against what its models predict."""

from pathlib import Path

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from annotation.logs import schema
from annotation.logs.database import open_connection
from annotation.logs.errors import AmbiguityError, MappingChoice
from annotation.logs.mapping import names
from annotation.logs.mapping.spec import Mapping
from annotation.logs.notes import Note
from annotation.logs.readers.headers import normalize_name
from annotation.logs.sql import has_row, quote_literal
from annotation.outputs.types import OutputType

MAX_LABEL_COUNT = 10_000


def inspect_expected_intents(table: Path, mapping: Mapping) -> list[Note]:
    """Raise `AmbiguityError` if a label may mean "no intent", and note the absent labels."""
    if not mapping.expected:
        return []
    expected, rows = schema.EXPECTED_INTENT, f"read_parquet({quote_literal(table)})"
    predictions = [
        schema.ModelColumns(index).intent
        for index, name in enumerate(mapping.models)
        if mapping.output_types[name] == OutputType.PARSE
    ]
    with open_connection(table.parent) as connection:
        counts = dict(
            connection.execute(f"""SELECT {expected}[:100], count(*) FROM {rows}
                GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_LABEL_COUNT}""").fetchall()
        )
        for label in counts if predictions and not mapping.unparsed else ():
            if (
                label
                and label not in mapping.intents
                and names.NO_INTENT.fullmatch(normalize_name(label))
            ):
                condition = f"{quote_literal(label)} IN ({', '.join(predictions)})"
                if not has_row(connection, rows, condition):
                    raise _create_label_error(label, counts[label])
    message = gettext_noop("Rows whose expected intent is missing or an error: %(count)d.")
    return [Note(message, count=counts[None])] if None in counts else []


def _create_label_error(label: str, row_count: int) -> AmbiguityError:
    message = _(
        "“%(label)s” is expected on %(count)d rows, and no model predicts it. Give --unparsed "
        "%(label)s if it means out of scope, or --intent %(label)s if it is an ordinary intent."
    )
    choices = [
        MappingChoice("unparsed", label, _("It means out of scope")),
        MappingChoice("intents", label, _("It is an ordinary intent")),
    ]
    return AmbiguityError(message % {"label": label, "count": row_count}, choices)
