"""Downloads of a log: its original file, and a table that imports again with no options."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import FileResponse, Http404
from django.utils.translation import gettext as _
lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.contexts import CONTEXT_COLUMNS, read_contexts
from annotation.logs.models import Log
from annotation.logs.selection import ALL, SelectedModel, get_selected_models
from annotation.logs.selectors import iter_batches
from annotation.logs.sql import fetch_records, has_row
from annotation.logs.storage import get_original_name
from annotation.logs.table import open_log
from annotation.outputs.types import Failed, OutputType
from evalsite.core.tables import NestedColumn, RawJSON

FAILED = f"'{json.dumps(Failed().to_json())}'::JSON"


def get_log_table(log: Log) -> tuple[list[str], Iterator[list[Any]]]:
    """Return the columns in which the log has any value, and an iterator over its rows."""
    with open_log(log) as connection:
        values = _get_values(connection, log)
        is_linked = has_row(connection, "log", f"{schema.TURN_NUMBER} > 0")
    return [*values], _iter_cells(log, values, is_linked=is_linked)


def get_original_response(log: Log) -> FileResponse:
    """Return the imported file as a download."""
    if not (log.file and log.file.storage.exists(log.file.name)):
        raise Http404(_("The log “%s” has no original file.") % log.name)
    return FileResponse(
        log.file.open("rb"),
        as_attachment=True,
        filename=get_original_name(log.file.name),
        content_type="application/octet-stream",
    )


def _iter_cells(log: Log, values: dict[str, str], *, is_linked: bool) -> Iterator[list[Any]]:
    with open_log(log) as connection:
        for batch in iter_batches(connection, "true"):
            result = connection.execute(
                f"SELECT {', '.join(values.values())} FROM log WHERE {batch}"
            )
            json_indexes = [
                index for index, column in enumerate(result.description) if str(column[1]) == "JSON"
            ]
            rows = [list(row) for row in result.fetchall()]
            for row in rows:
                for index in json_indexes:
                    text = row[index]
                    row[index] = RawJSON(text) if text[0] in "[{" else json.loads(text)
            if not is_linked:
                yield from rows
                continue
            sql = f"SELECT {', '.join(CONTEXT_COLUMNS)} FROM log WHERE {batch}"
            contexts = read_contexts(connection, log, [], fetch_records(connection, sql))
            context_index = [*values].index("context")
            # A turn is in the context of many rows, and is serialized once.
            dump_turn = cache(lambda turn: json.dumps(turn.to_json(), ensure_ascii=False))
            for row, [turns] in zip(rows, contexts, strict=True):
                row[context_index] = (
                    RawJSON(f"[{', '.join(map(dump_turn, turns))}]") if turns else ""
                )
                yield row


def _get_values(connection: DuckDBPyConnection, log: Log) -> dict[str, str]:
    """Return SQL for each column of the export. A JSON value is a string, a list or an object."""
    values = {"row": schema.ROW}
    if log.has_ids and "id" not in (*log.model_names, *log.score_names):
        values["id"] = schema.ID
    values["query"] = schema.QUERY
    if has_row(connection, "log", f"{schema.CONTEXT} <> '' OR {schema.TURN_NUMBER} > 0"):
        values["context"] = f"""coalesce(nullif({schema.CONTEXT}, ''), '""')::JSON"""
    optional = {"time": schema.TIME, "fold": schema.FOLD, "reference": schema.REFERENCE}
    values |= {
        name: sql for name, sql in optional.items() if has_row(connection, "log", f"{sql} NOTNULL")
    }
    if has_row(connection, "log", f"{schema.EXPECTED_INTENT} IS NOT NULL"):
        intent = schema.EXPECTED_INTENT
        values["expected"] = _get_parse(connection, intent, schema.EXPECTED_SLOTS, intent, FAILED)
    for model in get_selected_models(log, ALL):
        values[model.name] = _get_output(connection, model)
        ranking, extra = model.columns.ranking, {}
        if has_row(connection, "log", f"len({ranking}) > 1"):
            extra[f"{model.name}_ranking"] = f"to_json({ranking})"
        elif has_row(connection, "log", f"{ranking}[1].score IS NOT NULL"):
            extra[f"{model.name}_confidence"] = f"{ranking}[1].score"
        values |= {name: sql for name, sql in extra.items() if name not in log.model_names}
    for index, name in enumerate(log.score_names):
        values[name] = schema.get_score_column(index)
    for index, name in enumerate(log.metadata_names):
        values[NestedColumn("metadata", name)] = schema.get_metadata_column(index)
    return values


def _get_output(connection: DuckDBPyConnection, model: SelectedModel) -> str:
    """Return SQL for plain text where the output is only text, and else for its `to_json`."""
    columns = model.columns
    missing = f"""CASE WHEN NOT {columns.asked} THEN to_json({{missing: true, asked: false}})
        WHEN {columns.error} <> '' THEN to_json({{missing: true, error: {columns.error}}})
        ELSE {FAILED} END"""
    # In a log of release 0.1.0, a model of any type can have slots or a separate reply.
    if model.type == OutputType.PARSE or has_row(
        connection, "log", f"{columns.slots} <> '' OR {columns.intent} <> {columns.reply}"
    ):
        return _get_parse(connection, columns.intent, columns.slots, columns.reply, missing)
    if model.type == OutputType.RESULTS:
        entries = f"""coalesce({columns.details}, '{{"results": []}}')::JSON"""
        return f"if({columns.reply} IS NULL, {missing}, {entries})"
    # Text that could be mistaken for one of these objects is wrapped too.
    needs_object = f"""({columns.details} IS NOT NULL OR {columns.reasoning} <> ''
        OR regexp_matches({columns.reply}, '^{{\\s*"(reply|results|missing|intent)"'))"""
    if not has_row(connection, "log", f"{columns.reply} IS NULL OR {needs_object}"):
        return columns.reply
    return f"""CASE WHEN {columns.reply} IS NULL THEN {missing}
        WHEN {needs_object} THEN json_merge_patch(
            to_json({{reply: {columns.reply}}}),
            coalesce({columns.details}, '{{}}')::JSON,
            to_json({{reasoning: nullif({columns.reasoning}, '')}}))
        ELSE to_json({columns.reply}) END"""


def _get_parse(
    connection: DuckDBPyConnection, intent: str, slots: str, reply: str, missing: str
) -> str:
    fields = [f"intent: {intent}"]
    if has_row(connection, "log", f"{slots} <> ''"):
        fields.append(f"slots: if({slots} = '', '[]', {slots})::JSON")
    if has_row(connection, "log", f"{reply} <> {intent}"):
        fields.append(f"reply: {reply}")
    if len(fields) == 1 and not has_row(connection, "log", f"{intent} IS NULL"):
        return intent
    is_plain = f"{intent} = '' AND {reply} = ''" if len(fields) > 1 else "true"
    return f"""CASE WHEN {intent} IS NULL THEN {missing}
        WHEN {is_plain} THEN to_json({intent}) ELSE to_json({{{", ".join(fields)}}}) END"""
