"""Builds one Parquet file from the rows of several, without sorting or joining them whole.

A plan is a table of integers with one row per output row: `ordinal`, from 0, and the position of
that row in each part. The text is fetched for one batch of the plan at a time.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

lazy from duckdb import DuckDBPyConnection

from annotation.logs.schema import POSITION, ROW_SIZE
from annotation.logs.sql import (
    BATCH_SIZE,
    MAX_LITERAL_COUNT,
    ROW_OVERHEAD,
    format_select_list,
    join_integers,
    quote_literal,
)
from annotation.logs.transform.parquet import write_parquet


@dataclass(frozen=True)
class Part:
    name: str  # its alias in SQL; the plan's column `{name}_position` may be NULL
    rows: str  # SQL with the columns POSITION and ROW_SIZE


def assemble_table(
    connection: DuckDBPyConnection,
    plan: str,
    parts: Sequence[Part],
    values: Mapping[str, str],
    target: Path,
    progress: Callable[[float], None] = lambda fraction: None,
) -> None:
    """Write `values`, SQL expressions on `plan` and the parts by column name, to `target`."""
    batches = _get_batches(connection, plan, parts)
    paths = [target.with_name(f"{target.name}-{index}") for index in range(len(batches))]
    for index, (first, last) in enumerate(batches):
        progress(index / len(batches))
        batch = f"(FROM {plan} WHERE ordinal BETWEEN {first} AND {last})"
        joins = " ".join(
            f"""LEFT JOIN {_filter_part(connection, part, batch, last - first + 1)} {part.name}
            ON {part.name}.{POSITION} = plan.{part.name}_position"""
            for part in parts
        )
        sql = f"SELECT {format_select_list(values)} FROM {batch} plan {joins} ORDER BY plan.ordinal"
        write_parquet(connection, sql, paths[index])
    if len(paths) == 1:
        paths[0].rename(target)
        return
    path_list = ", ".join(map(quote_literal, paths))
    write_parquet(connection, f"FROM read_parquet([{path_list}])", target)
    for path in paths:
        path.unlink()


def _get_batches(
    connection: DuckDBPyConnection, plan: str, parts: Sequence[Part]
) -> list[tuple[int, int]]:
    """Return the first and last ordinal of each batch."""
    size = " + ".join(f"coalesce({part.name}.{ROW_SIZE}, 0)" for part in parts)
    joins = " ".join(
        f"""LEFT JOIN (SELECT {POSITION}, {ROW_SIZE} FROM {part.rows}) {part.name}
        ON {part.name}.{POSITION} = plan.{part.name}_position"""
        for part in parts
    )
    return connection.execute(f"""
        SELECT min(ordinal), max(ordinal) FROM (
            SELECT ordinal, sum({size} + {ROW_OVERHEAD}) OVER (ORDER BY ordinal) AS total_size
            FROM {plan} plan {joins}
        ) GROUP BY total_size // {BATCH_SIZE} ORDER BY 1""").fetchall()


def _filter_part(connection: DuckDBPyConnection, part: Part, batch: str, row_count: int) -> str:
    """Return SQL for the rows of `part` that `batch` refers to."""
    positions = f"SELECT {part.name}_position FROM {batch} WHERE {part.name}_position IS NOT NULL"
    [(first, last)] = connection.execute(
        f"SELECT coalesce(min(#1), 0), coalesce(max(#1), -1) FROM ({positions})"
    ).fetchall()
    if row_count <= MAX_LITERAL_COUNT:  # long rows: only literals let DuckDB skip their text
        positions = join_integers(value for (value,) in connection.execute(positions).fetchall())
    return f"""(FROM {part.rows}
        WHERE {POSITION} BETWEEN {first} AND {last} AND {POSITION} IN ({positions}))"""
