"""What a new log's Parquet file holds: its size, period and intents, and notes on its outputs."""

from datetime import UTC

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.models import Log
from annotation.logs.notes import Note
from annotation.logs.selection import ALL, get_selected_models
from annotation.logs.sql import has_row
from annotation.logs.table import open_log
from annotation.outputs.types import OutputStatus, OutputType
from evalsite.core.errors import InputError

MAX_INTENT_COUNT = 10_000
MAX_INTENT_LENGTH = 200


def inspect_table(log: Log) -> list[str]:
    """Set the row count, period and notes of the unsaved `log`. Return the intents in it."""
    with open_log(log) as connection:
        [(log.row_count, log.has_ids, *times)] = connection.execute(f"""
            SELECT count(*), count({schema.ID}) > 0, min({schema.TIME}), max({schema.TIME})
            FROM log""").fetchall()
        if not log.row_count:
            raise InputError(_("The log would have no rows."))
        is_imported = bool(log.format)  # other logs only record the threshold of their source
        if is_imported and log.threshold is not None:
            _check_confidences(connection, log)
        intents = _get_intents(connection, log)
        notes = _build_output_notes(connection, log) + _build_spelling_notes(intents)
    log.notes = [*log.notes, *(note.to_json() for note in notes)]
    start, end = (time.replace(tzinfo=UTC) if time else timezone.now() for time in times)
    log.period_start, log.period_end = log.period_start or start, log.period_end or end
    return intents


def _check_confidences(connection: DuckDBPyConnection, log: Log) -> None:
    conditions = [
        f"{model.columns.ranking}[1].score IS NOT NULL" for model in get_selected_models(log, ALL)
    ]
    if not has_row(connection, "log", " OR ".join(conditions) or "false"):
        raise InputError(_("A threshold needs a column of confidences (--confidence)."))


def _get_intents(connection: DuckDBPyConnection, log: Log) -> list[str]:
    models = [model for model in get_selected_models(log, ALL) if model.type == OutputType.PARSE]
    intents = {
        intent
        for column in (schema.EXPECTED_INTENT, *(model.columns.intent for model in models))
        for (intent,) in connection.execute(f"""
            SELECT {column} FROM log WHERE {column} <> '' GROUP BY 1
            HAVING length({column}) <= {MAX_INTENT_LENGTH}
            ORDER BY count(*) DESC, 1 LIMIT {MAX_INTENT_COUNT}""").fetchall()
    }
    return sorted(intents)


def _build_output_notes(connection: DuckDBPyConnection, log: Log) -> list[Note]:
    notes = []
    for model in get_selected_models(log, ALL):
        sql = f"SELECT {model.status}, count(*) FROM log GROUP BY 1"
        counts = dict(connection.execute(sql).fetchall())
        if failed_count := counts.get(OutputStatus.FAILED):
            message = gettext_noop(
                "Rows on which %(model)s has no output, stored as failed: %(count)d."
            )
            notes.append(Note(message, model=model.name, count=failed_count))
        if OutputStatus.OK not in counts:
            message = gettext_noop("Every output of %(model)s is empty. Check its column.")
            if model.type == OutputType.PARSE:
                message = gettext_noop(
                    "%(model)s parsed no row. Check its column and the threshold."
                )
            notes.append(Note(message, model=model.name))
    return notes


def _build_spelling_notes(intents: list[str]) -> list[Note]:
    spellings: dict[str, str] = {}
    for intent in intents:
        key = "".join(filter(str.isalnum, intent.casefold())) or intent
        if (other := spellings.setdefault(key, intent)) != intent:
            message = gettext_noop(
                "“%(one)s” and “%(other)s” are spelled almost alike, but count as two intents."
            )
            return [Note(message, one=other, other=intent)]
    return []
