"""Finds the rows of a log by text, metadata and the state of their outputs."""

import hashlib
import json
import re
import time
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from django.core.cache import cache
from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.models import Log
from annotation.logs.selection import (
    SelectedModel,
    Selection,
    get_condition,
    get_selected_models,
)
from annotation.logs.sql import ROW_OVERHEAD, quote_literal
from annotation.outputs.types import OutputStatus, OutputType

# A request searches chunks of text until its time is used, and the next request continues.
MAX_SCAN_SECONDS = 0.4
CHUNK_SIZE = 64 * 2**20  # bytes
CACHE_TIMEOUT = 3600  # seconds

DOCUMENTS = [dict.fromkeys(("title", "text", "url"), "VARCHAR")]
DETAILS_STRUCTURE = {
    "tool_calls": [dict.fromkeys(("name", "arguments", "result", "preamble"), "VARCHAR")],
    "passages": DOCUMENTS,
    "results": DOCUMENTS,
}


class Show(TextChoices):
    ALL = "", _("All rows")
    DIFFERING = "differing", _("Rows that differ")
    DIFFERING_REPLIES = "differing_replies", _("Rows whose replies differ")
    UNPARSED = "unparsed", _("Unparsed")
    FAILED = "failed", _("Failed")
    NOT_ASKED = "not_asked", _("Not asked")
    MISSING = "missing", _("Failed or not asked")


STATUSES = {
    Show.UNPARSED: [OutputStatus.UNPARSED],
    Show.FAILED: [OutputStatus.FAILED],
    Show.NOT_ASKED: [OutputStatus.NOT_ASKED],
    Show.MISSING: [OutputStatus.FAILED, OutputStatus.NOT_ASKED],
}


@dataclass(frozen=True)
class Search:
    text: str = ""
    show: str = Show.ALL
    model: str = ""  # the one that `show` and `intent` apply to; "" for any
    intent: str = ""
    where: Mapping[str, str] = field(default_factory=dict)


class FilteredRows:
    """The numbers of the rows that meet a condition, as a sequence for Django's paginator."""

    def __init__(self, connection: DuckDBPyConnection, condition: str) -> None:
        self.connection = connection
        connection.execute(f"""CREATE TEMP TABLE matches AS
            SELECT {schema.ROW} FROM log WHERE {condition}""")

    def __len__(self) -> int:
        return int(self.connection.execute("SELECT count(*) FROM matches").fetchall()[0][0])

    def __getitem__(self, page: slice) -> list[int]:
        sql = f"FROM matches LIMIT {page.stop - page.start} OFFSET {page.start}"
        return [number for (number,) in self.connection.execute(sql).fetchall()]


def find_rows(
    connection: DuckDBPyConnection, log: Log, search: Search
) -> tuple[FilteredRows | array[int], int]:
    """Return the numbers of the matching rows, and how many rows have been searched so far."""
    condition = _get_search_condition(log, search)
    if not search.text:  # no long column is read
        return FilteredRows(connection, condition), log.row_count
    deadline = time.monotonic() + MAX_SCAN_SECONDS
    key = "search:" + hashlib.sha256(ascii([log.table.name, condition]).encode()).hexdigest()
    numbers, scanned_count = cache.get(key, (array("I"), 0))
    if scanned_count == log.row_count:
        return numbers, scanned_count
    is_resumed = scanned_count > 0
    [(row_size,)] = connection.execute(f"SELECT avg({schema.ROW_SIZE}) FROM log").fetchall()
    chunk_row_count = max(1, int(CHUNK_SIZE / (row_size + ROW_OVERHEAD)))
    while True:
        stop = min(scanned_count + chunk_row_count, log.row_count)
        [(matches,)] = connection.execute(f"""SELECT list_sort(list({schema.ROW})) FROM log
            WHERE {schema.POSITION} BETWEEN {scanned_count} AND {stop - 1}
                AND {condition}""").fetchall()
        numbers.extend(matches or ())
        scanned_count = stop
        if scanned_count == log.row_count or time.monotonic() >= deadline:
            break
    if is_resumed or scanned_count < log.row_count:
        cache.set(key, (numbers, scanned_count), CACHE_TIMEOUT)
    return numbers, scanned_count


def _get_search_condition(log: Log, search: Search) -> str:
    selection = Selection(where=search.where)
    all_models = get_selected_models(log, selection)
    models = [model for model in all_models if search.model in ("", model.name)]
    if search.show in (Show.DIFFERING, Show.DIFFERING_REPLIES):
        as_replies = search.show == Show.DIFFERING_REPLIES
        selection = replace(selection, differing=True, as_replies=as_replies)
    alternatives = [[get_condition(log, selection)]]
    if statuses := STATUSES.get(Show(search.show)):
        values = ", ".join(map(quote_literal, statuses))
        alternatives.append([f"{model.status} IN ({values})" for model in models])
    if search.intent:
        intent = quote_literal(search.intent)
        alternatives.append([f"{model.columns.intent} = {intent}" for model in models])
    if search.text:
        alternatives.append(_get_text_conditions(log, all_models, search.text))
    return " AND ".join(f"({' OR '.join(conditions) or 'false'})" for conditions in alternatives)


def _get_text_conditions(log: Log, models: list[SelectedModel], text: str) -> list[str]:
    """Match text as it is displayed, never the keys of the JSON in which it is stored."""
    short_texts = [schema.QUERY, schema.ID, schema.EXPECTED_INTENT]
    short_texts += map(schema.get_metadata_column, range(len(log.metadata_names)))
    long_texts = [schema.REFERENCE]
    calls = [_format_parse(schema.EXPECTED_INTENT, schema.EXPECTED_SLOTS)]
    for model in models:
        columns = model.columns
        long_texts.append(columns.error)
        if model.type == OutputType.PARSE:
            short_texts.append(columns.intent)
            long_texts.append(f"nullif({columns.reply}, {columns.intent})")
            calls.append(_format_parse(columns.intent, columns.slots))
        else:
            long_texts.append(columns.reply)
            calls.append(_format_details(columns.details))
    variants = dict.fromkeys([text, re.sub(r"\s*=\s*", "=", text)])  # "day = Mon" finds day=Mon
    # Both tests ignore case. Each takes half the time of the other on its kind of text.
    return [
        *(f"contains(lower({sql}), lower({quote_literal(text)}))" for sql in short_texts),
        *(f"regexp_matches({sql}, {quote_literal(text)}, 'il')" for sql in long_texts),
        *(
            f"regexp_matches({sql}, {quote_literal(variant)}, 'il')"
            for sql in calls
            for variant in variants
        ),
    ]


def _format_parse(intent: str, slots: str) -> str:
    """Return SQL for `Parse.to_text`, or NULL if there is no slot."""
    pairs = f"""{slots}[11:-4].replace('","value":"', '=').replace('"}},{{"name":"', ', ')"""
    return rf"""if({slots} = '', NULL, {intent} || '(' || {pairs}.replace('\"', '"') || ')')"""


def _format_details(details: str) -> str:
    """Return SQL for the text of tool calls, as `ToolCall.to_text` has it, and of documents."""
    arguments = """coalesce(list_transform(
        map_entries(try(from_json(call.arguments, '"MAP(VARCHAR, VARCHAR)"'))),
        lambda entry: entry.key || '=' || entry.value).array_to_string(', '), call.arguments)"""
    structure = quote_literal(json.dumps(DETAILS_STRUCTURE))
    return f"""list_transform([from_json({details}, {structure})],
        lambda part: list_concat(
            list_transform(part.tool_calls, lambda call:
                concat_ws(chr(10), call.preamble,
                    call.name || '(' || {arguments} || ')', call.result)),
            list_transform(list_concat(part.passages, part.results),
                lambda entry: concat_ws(' | ', entry.title, entry.text, entry.url))
        ).array_to_string(chr(10)))[1]"""
