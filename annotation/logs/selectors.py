"""How other apps read a log. Each function opens the log's file; none loads it whole."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.contexts import MAX_WINDOW_SIZE, Turns, read_contexts
from annotation.logs.models import Log
from annotation.logs.rows import Row, decode_row, get_read_columns
from annotation.logs.schema import POSITION, ROW
from annotation.logs.selection import (
    ALL,
    HAS_QUERY,
    Selection,
    get_answered_condition,
    get_condition,
    get_differing_condition,
    get_metadata_value,
    get_selected_models,
)
from annotation.logs.sql import (
    BATCH_SIZE,
    MAX_LITERAL_COUNT,
    ROW_OVERHEAD,
    fetch_records,
    join_integers,
)
from annotation.logs.table import LogDeletedError, keep_log_open, open_log
from annotation.outputs.types import OutputStatus, OutputType

__all__ = [
    "ALL",
    "LogDeletedError",
    "Row",
    "RowCounts",
    "Selection",
    "StatusCounts",
    "count_intents",
    "count_rows",
    "count_rows_by",
    "get_metadata",
    "get_rows",
    "group_rows_by_query",
    "iter_distinct_rows",
    "iter_rows",
    "keep_log_open",
    "sample_rows",
]


@dataclass(frozen=True)
class StatusCounts:
    ok: int
    unparsed: int
    failed: int
    not_asked: int


@dataclass(frozen=True)
class RowCounts:
    row_count: int
    answered_count: int  # rows that every selected model answered
    differing_count: int
    statuses: tuple[StatusCounts, ...]  # per model, among `row_count`
    ok_counts: tuple[int, ...]  # per model, among `answered_count`


def count_rows(log: Log, selection: Selection = ALL) -> RowCounts:
    return _count_groups(log, selection, None)[""]


def count_rows_by(log: Log, metadata_name: str, selection: Selection = ALL) -> dict[str, RowCounts]:
    """Return the counts for each value of a metadata column, the most frequent first."""
    return _count_groups(log, selection, get_metadata_value(log, metadata_name))


def _count_groups(log: Log, selection: Selection, group: str | None) -> dict[str, RowCounts]:
    models = get_selected_models(log, selection)
    values = [f"{model.status} AS status_{index}" for index, model in enumerate(models)]
    values += [
        f"{group or "''"} AS value",
        f"{get_answered_condition(models)} AS answered",
        f"{get_differing_condition(models)} AS differs",
    ]
    conditions = ["true", "answered", "differs"]
    for index in range(len(models)):
        conditions += [f"status_{index} = '{status}'" for status in OutputStatus]
        conditions.append(f"answered AND status_{index} = '{OutputStatus.OK}'")
    counts = ", ".join(f"count(*) FILTER ({condition})" for condition in conditions)
    selected = f"SELECT {', '.join(values)} FROM log WHERE {get_condition(log, selection)}"
    sql = f"SELECT '', {counts} FROM ({selected})"
    if group:
        sql = f"SELECT value, {counts} FROM ({selected}) GROUP BY 1 ORDER BY 2 DESC, 1"
    groups = {}
    for value, row_count, answered_count, differing_count, *rest in _fetch_all(log, sql):
        by_model = list(batched(rest, len(OutputStatus) + 1, strict=True))
        groups[value] = RowCounts(
            row_count,
            answered_count,
            differing_count,
            tuple(StatusCounts(*model_counts[:-1]) for model_counts in by_model),
            tuple(model_counts[-1] for model_counts in by_model),
        )
    return groups


def count_intents(
    log: Log, models: Sequence[str], selection: Selection = ALL
) -> dict[tuple[str | None, ...], int]:
    """Count rows by the intents of `models`: "" if unparsed, None if failed or not asked."""
    columns = [
        model.columns.intent if model.type == OutputType.PARSE else model.columns.reply
        for model in get_selected_models(log, Selection(models=models))
    ]
    sql = f"""SELECT count(*), {", ".join(columns)} FROM log
        WHERE {get_condition(log, selection)} GROUP BY ALL"""
    return {tuple(intents): count for count, *intents in _fetch_all(log, sql)}


def sample_rows(
    log: Log,
    selection: Selection = ALL,
    *,
    seed: int,
    limit: int | None = None,
    numeric_order: bool = False,
) -> list[int]:
    """Return the numbers of the first `limit` selected rows in the random order of `seed`."""
    sql = f"""SELECT {ROW} FROM log WHERE {get_condition(log, selection)}
        ORDER BY {schema.get_order_key(seed, numeric=numeric_order)}"""
    if limit is not None:
        sql += f" LIMIT {min(limit, log.row_count):d}"
    return [number for (number,) in _fetch_all(log, sql)]


def group_rows_by_query(
    log: Log, *, numbers: Iterable[int] | None = None, with_context: bool
) -> list[list[int]]:
    """Group row numbers by equal query, and context if asked. Rows without a query are omitted."""
    key = [schema.QUERY, *([schema.CONTEXT, schema.HISTORY_DIGEST] if with_context else [])]
    with open_log(log) as connection:
        groups = connection.execute(f"""
            SELECT list_sort(list({ROW})) FROM log
            WHERE {HAS_QUERY} AND {_get_number_condition(connection, numbers)}
            GROUP BY {", ".join(f"md5_number({name}::VARCHAR)" for name in key)}
            ORDER BY min({ROW})""").fetchall()
    return [group for (group,) in groups]


def get_metadata(log: Log, name: str, numbers: Iterable[int]) -> dict[int, str]:
    """Return the value of the metadata column `name` by row number."""
    value = get_metadata_value(log, name)
    with open_log(log) as connection:
        condition = _get_number_condition(connection, numbers)
        sql = f"SELECT {ROW}, {value} FROM log WHERE {condition}"
        return dict(connection.execute(sql).fetchall())


def get_rows(log: Log, numbers: Sequence[int], selection: Selection = ALL) -> list[Row]:
    """Return the rows `numbers` in that order. `selection` chooses only their outputs."""
    outputs = Selection(
        models=selection.models, as_replies=selection.as_replies, top_k=selection.top_k
    )
    rows = {row.number: row for row in iter_rows(log, outputs, numbers=numbers)}
    return [rows[number] for number in numbers]


def iter_rows(
    log: Log,
    selection: Selection = ALL,
    *,
    numbers: Iterable[int] | None = None,
    with_context: bool = True,
    full_context: bool = False,
) -> Iterator[Row]:
    """Yield the selected rows by number, reading a bounded batch at a time.

    A context is the system prompt and the latest turns, or with `full_context` all turns.
    """
    models = get_selected_models(log, selection)
    columns = dict.fromkeys(get_read_columns(log, models) + [schema.CONTEXT] * with_context)
    with open_log(log) as connection:
        condition = _get_number_condition(connection, numbers)
        condition += f" AND {get_condition(log, selection)}"
        for batch in iter_batches(connection, condition, full_context=full_context):
            sql = f"SELECT {', '.join(columns)} FROM log WHERE {batch}"
            records = fetch_records(connection, sql)
            contexts: list[list[Turns]] = (
                read_contexts(connection, log, models, records, full=full_context)
                if with_context
                else [[()]] * len(records)
            )
            for record, context in zip(records, contexts, strict=True):
                yield decode_row(log, models, record, context)


def iter_distinct_rows(
    log: Log, queries: Iterable[str], selection: Selection = ALL
) -> Iterator[tuple[Row, int]]:
    """Yield one row per distinct query, context and outputs among `queries`, with its count."""
    keys = [schema.QUERY, schema.CONTEXT, schema.HISTORY_DIGEST]
    for model in get_selected_models(log, selection):
        keys += [model.status, model.digest]
        if model.type == OutputType.PARSE:
            keys += [model.columns.intent, model.columns.slots]
    with open_log(log) as connection:
        sql = f"""SELECT min({ROW}), count(*) FROM log
            WHERE {schema.QUERY} IN (SELECT unnest(from_json($queries, '["VARCHAR"]')))
                AND {get_condition(log, selection)}
            GROUP BY hash({", ".join(keys)})"""
        parameters = {"queries": json.dumps([*queries])}
        counts = dict(connection.execute(sql, parameters).fetchall())
    for row in iter_rows(log, selection, numbers=counts) if counts else ():
        yield row, counts[row.number]


def iter_batches(
    connection: DuckDBPyConnection, condition: str, *, full_context: bool = False
) -> Iterator[str]:
    """Split the rows that meet `condition` into consecutive batches. Yield SQL for each."""
    history_size = schema.HISTORY_SIZE
    if not full_context:
        history_size = f"least({history_size}, {MAX_WINDOW_SIZE})"
    # A Python object is several times the size of its row in DuckDB.
    size = f"{schema.ROW_SIZE} + {history_size} + {10 * ROW_OVERHEAD}"
    connection.execute(f"""CREATE OR REPLACE TEMP TABLE batches AS
        SELECT {POSITION}, sum({size}) OVER (ORDER BY {POSITION}) // {BATCH_SIZE} AS batch
        FROM log WHERE {condition} ORDER BY {POSITION}""")
    bounds = f"SELECT min({POSITION}), max({POSITION}), count(*) FROM batches GROUP BY batch"
    for first, last, count in connection.execute(f"{bounds} ORDER BY 1").fetchall():
        in_range = f"{POSITION} BETWEEN {first} AND {last}"
        if count == last - first + 1:
            yield in_range
        else:
            sql = f"SELECT list({POSITION}) FROM batches WHERE {in_range}"
            [(positions,)] = connection.execute(sql).fetchall()
            yield f"{in_range} AND {POSITION} IN ({join_integers(positions)})"


def _get_number_condition(connection: DuckDBPyConnection, numbers: Iterable[int] | None) -> str:
    if numbers is None:
        return "true"
    positions = [number - 1 for number in numbers]
    if len(positions) <= MAX_LITERAL_COUNT:
        return f"{POSITION} IN ({join_integers(positions)})"
    connection.execute(f"""CREATE TEMP TABLE positions AS
        SELECT unnest(string_split('{join_integers(positions)}', ','))::BIGINT""")
    return f"{POSITION} IN (FROM positions)"


def _fetch_all(log: Log, sql: str) -> list[Any]:
    with open_log(log) as connection:
        return connection.execute(sql).fetchall()
