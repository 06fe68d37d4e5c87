"""Writes Parquet files in bounded memory, with the index columns of `schema`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.rows import ColumnValues, dump_storable_json
from annotation.logs.sql import format_select_list, get_column_names, quote_literal

# A reader decompresses a whole row group to get one row, so groups are bounded in bytes too.
OPTIONS = "FORMAT parquet, ROW_GROUP_SIZE 32768, ROW_GROUP_SIZE_BYTES '2MB'"
MAX_RECORD_SIZE = 32 * 2**20


def write_parquet(
    connection: DuckDBPyConnection,
    sql: str,
    target: Path,
    progress: Callable[[float], None] = lambda fraction: None,
    *,
    column_names: Collection[str] = (),
) -> str:
    """Write the result of `sql` to `target`. Return SQL for its rows, with their position.

    Given its `column_names`, a long query is bound only once.
    """
    column_names = column_names or get_column_names(connection, f"({sql})")
    names = [name for name in column_names if not schema.is_index_column(name)]
    values = {name: f'file."{name}"' for name in names} | schema.get_index_values(names)
    statement = f"""COPY (SELECT {format_select_list(values)} FROM ({sql}) file)
        TO {quote_literal(target)} ({OPTIONS})"""
    # The query runs in a thread so that `progress` can raise, which cancels it.
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(connection.execute, statement)
        try:
            while not wait([future], timeout=0.2).done:
                progress(max(connection.query_progress(), 0) / 100)
        except BaseException:
            connection.interrupt()
            raise
        future.result()
    return read_parquet(target)


def read_parquet(path: Path) -> str:
    """Return SQL for the rows of a Parquet file, with their position."""
    return f"""(SELECT * EXCLUDE (file_row_number), file_row_number AS {schema.POSITION}
        FROM read_parquet({quote_literal(path)}, file_row_number = true))"""


def write_records(
    connection: DuckDBPyConnection,
    records: Iterable[ColumnValues],
    types: Mapping[str, str],
    target: Path,
) -> str:
    """Like `write_parquet`, for Python records whose columns have the SQL `types`."""
    lines_path = target.with_suffix(".jsonl")
    with lines_path.open("w", encoding="utf-8") as file:
        file.writelines(dump_storable_json(record) + "\n" for record in records)
    sql = f"""FROM read_json({quote_literal(lines_path)}, format = 'newline_delimited',
        columns = {dict(types)}, maximum_object_size = {MAX_RECORD_SIZE})"""
    rows = write_parquet(connection, sql, target)
    lines_path.unlink()
    return rows
