"""Opens a log's Parquet file as the DuckDB view `log`."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.http import Http404
from django.utils.translation import gettext as _
lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.database import open_connection
from annotation.logs.scratch import open_scratch_directory
from annotation.logs.sql import format_select_list, get_column_names
from annotation.logs.storage import open_local_path
from evalsite.core.errors import InputError
lazy from annotation.logs.models import Log

# The row groups of release 0.1.0 are not bounded in bytes, and are decompressed whole.
UNINDEXED_MEMORY_LIMIT = "2GB"
MIN_CACHED_FILE_SIZE = 16 * 2**20  # bytes; the metadata of a smaller file is quick to parse


class LogDeletedError(InputError, Http404):
    """The log was deleted after it was loaded. A view that does not catch this returns 404."""


@contextmanager
def open_log(log: Log) -> Iterator[DuckDBPyConnection]:
    """Yield a connection in which the view `log` has the columns of `schema`."""
    if log.shared_connection:
        with log.shared_connection.cursor() as cursor:  # it has its own temporary tables
            yield cursor
        return
    with ExitStack() as stack:
        try:
            path = log.local_table or stack.enter_context(open_local_path(log.table.name))
            file = stack.enter_context(path.open("rb"))
        except FileNotFoundError as error:
            raise LogDeletedError(_("The log “%s” has been deleted.") % log.name) from error
        connection = stack.enter_context(
            open_connection(stack.enter_context(open_scratch_directory()))
        )
        if os.fstat(file.fileno()).st_size >= MIN_CACHED_FILE_SIZE:
            # Another log will have the same path, so an instance with this cache is not reused.
            connection.execute("SET GLOBAL parquet_metadata_cache = true")
        # DuckDB reopens the path for each query. The descriptor outlives a concurrent deletion.
        source = f"read_parquet('/dev/fd/{file.fileno()}', file_row_number = true)"
        stored_columns = get_column_names(connection, source)
        if schema.ROW_SIZE not in stored_columns:
            connection.execute(f"SET memory_limit = '{UNINDEXED_MEMORY_LIMIT}'")
        values = schema.get_view_values(
            stored_columns,
            [_get_asked_condition(connection, log, name, source) for name in log.model_names],
            len(log.score_names),
            len(log.metadata_names),
        )
        connection.execute(
            f"CREATE VIEW log AS SELECT {format_select_list(values)} FROM {source} file"
        )
        yield connection


@contextmanager
def keep_log_open(log: Log) -> Iterator[None]:
    """Share one connection, and one download from remote storage, among the reads in the block."""
    previous = log.shared_connection
    with open_log(log) as log.shared_connection:
        try:
            yield
        finally:
            log.shared_connection = previous


def _get_asked_condition(connection: DuckDBPyConnection, log: Log, model: str, source: str) -> str:
    """Return SQL for the rows that a replay of release 0.1.0 sent to `model`."""
    if not (sample := log.replay_samples.get(model)):
        return "true"
    has_query = f"trim(file.{schema.QUERY}) <> ''"
    if not sample["size"]:
        return has_query
    key = schema.get_order_key(sample["seed"], "(file_row_number + 1)", numeric=True)
    [(last_key,)] = connection.execute(f"""SELECT coalesce(max(key), 0) FROM (
        SELECT {key} AS key FROM {source} file WHERE {has_query} ORDER BY 1 LIMIT {sample["size"]:d}
    )""").fetchall()
    return f"{key} <= '{last_key}'::UHUGEINT AND {has_query}"
