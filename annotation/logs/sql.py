"""Builds and runs DuckDB's SQL."""

from collections.abc import Iterable, Mapping
from typing import Any

lazy from duckdb import DuckDBPyConnection

# Sorts, joins and Python never hold more than a batch of text, whatever the size of the log.
BATCH_SIZE = 24 * 2**20
ROW_OVERHEAD = 100  # bytes counted per row besides its text
MAX_LITERAL_COUNT = 2000  # a longer list of integers is joined instead of inlined


def quote_literal(value: object) -> str:
    """Return `value` as an SQL string literal."""
    return "'" + str(value).replace("\0", "").replace("'", "''") + "'"


def join_integers(values: Iterable[int]) -> str:
    """Return the body of an SQL list. An empty one is NULL, which matches nothing."""
    return ",".join(f"{value:d}" for value in values) or "NULL"


def format_select_list(values: Mapping[str, str]) -> str:
    """Return the body of a SELECT from SQL expressions by column name."""
    return ", ".join(f'{sql} AS "{name}"' for name, sql in values.items())


def get_column_names(connection: DuckDBPyConnection, source: str) -> list[str]:
    return connection.sql(f"FROM {source}").columns


def has_row(connection: DuckDBPyConnection, source: str, condition: str) -> bool:
    return bool(connection.execute(f"SELECT 1 FROM {source} WHERE {condition} LIMIT 1").fetchall())


def fetch_records(connection: DuckDBPyConnection, sql: str) -> list[dict[str, Any]]:
    result = connection.execute(sql)
    names = [column[0] for column in result.description]
    return [dict(zip(names, values, strict=True)) for values in result.fetchall()]
