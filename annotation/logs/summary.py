"""The totals on a log's overview. They are computed once, since its rows never change."""

from dataclasses import asdict
from typing import Any

lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.models import Log
from annotation.logs.schema import POSITION
from annotation.logs.selection import ALL, Selection, get_selected_models
from annotation.logs.selectors import count_rows
from annotation.logs.sql import has_row, join_integers
from annotation.logs.table import keep_log_open, open_log
from annotation.outputs.types import OutputType

TOP_COUNT = 10
MAX_INTENT_COUNT = 200
MAX_TEXT_LENGTH = 300
MAX_METADATA_COLUMN_COUNT = 20
# A column with more distinct values, or longer ones, is not a category.
MAX_METADATA_VALUE_COUNT = 50
MAX_METADATA_VALUE_LENGTH = 80


def get_summary(log: Log) -> dict[str, Any]:
    if log.summary is None:
        with keep_log_open(log), open_log(log) as connection:
            log.summary = _compute_summary(connection, log)
        Log.objects.filter(pk=log.pk).update(summary=log.summary)
    return dict(log.summary)


def _compute_summary(connection: DuckDBPyConnection, log: Log) -> dict[str, Any]:
    counts, models = count_rows(log), get_selected_models(log, ALL)
    query_count, queries = _count_values(connection, log, schema.QUERY, TOP_COUNT)
    summary: dict[str, Any] = {
        "distinct_query_count": query_count,
        "queries": [entry for entry in queries if entry["count"] > 1],
        "answered_count": counts.answered_count,
        "differing_count": counts.differing_count,
        "differing_reply_count": None,  # only where parses come with replies
        "models": [],
        "metadata": [],
    }
    for model, statuses in zip(models, counts.statuses, strict=True):
        columns = model.columns
        if model.type == OutputType.PARSE:
            condition = f"{columns.intent} <> ''"
            outputs = _count_values(connection, log, columns.intent, MAX_INTENT_COUNT, condition)[1]
            has_reply = f"{columns.reply} <> {columns.intent}"
            if summary["differing_reply_count"] is None and has_row(connection, "log", has_reply):
                reply_counts = count_rows(log, Selection(as_replies=True))
                summary["differing_reply_count"] = reply_counts.differing_count
        else:
            replies = _count_values(connection, log, columns.reply, TOP_COUNT, key=columns.digest)
            outputs = [entry for entry in replies[1] if entry["count"] > 1 and entry["text"]]
        answered_count = statuses.ok + statuses.unparsed
        summary["models"].append(
            asdict(statuses)
            | {"name": model.name, "type": model.type, "outputs": outputs}
            | {"rate": statuses.ok / answered_count if answered_count else None}
        )
    for index, name in enumerate(log.metadata_names[:MAX_METADATA_COLUMN_COUNT]):
        value = f"coalesce({schema.get_metadata_column(index)}, '')"
        value_count, values = _count_values(connection, log, value, MAX_METADATA_VALUE_COUNT)
        is_short = all(len(entry["text"]) <= MAX_METADATA_VALUE_LENGTH for entry in values)
        if is_short and 1 < value_count <= MAX_METADATA_VALUE_COUNT:
            summary["metadata"].append({"name": name, "values": values})
    return summary


def _count_values(
    connection: DuckDBPyConnection,
    log: Log,
    value: str,
    limit: int,
    condition: str = "true",
    key: str = "",
) -> tuple[int, list[dict[str, Any]]]:
    """Return the number of distinct values, and the `limit` most frequent.

    Rows are grouped by a digest, `key` if one is stored, so that no long text is held in memory.
    """
    key = key or f"hash({value})"
    groups = connection.execute(f"""
        WITH groups AS MATERIALIZED (
            SELECT min({POSITION}) AS first, count(*) AS count FROM log
            WHERE {condition} AND {key} IS NOT NULL GROUP BY {key})
        SELECT first, count, (SELECT count(*) FROM groups)
        FROM groups ORDER BY count DESC, first LIMIT {limit}""").fetchall()
    sql = f"""SELECT {POSITION}, left({value}, {MAX_TEXT_LENGTH}) FROM log
        WHERE {POSITION} IN ({join_integers(group[0] for group in groups)})"""
    texts = dict(connection.execute(sql).fetchall())
    return groups[0][2] if groups else 0, [
        {"text": texts[position], "count": count, "share": count / log.row_count}
        for position, count, _group_count in groups
    ]
