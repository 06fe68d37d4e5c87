"""Rewrites the logs of release 0.1.0 with index columns, and with the metadata that it dropped."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.files.storage import default_storage
from django.utils.translation import gettext_noop
lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.database import open_connection
from annotation.logs.mapping.files import open_files
from annotation.logs.mapping.spec import ROW_FIELDS, Mapping
from annotation.logs.models import Log
from annotation.logs.notes import Note
from annotation.logs.schema import POSITION, QUERY
from annotation.logs.scratch import open_scratch_directory
from annotation.logs.services import save_table
from annotation.logs.sql import format_select_list, get_column_names
from annotation.logs.storage import open_local_path
from annotation.logs.table import LogDeletedError, open_log
from annotation.logs.transform.assembly import Part, assemble_table
from annotation.logs.transform.derivation import get_copied_values
from annotation.logs.transform.parquet import read_parquet, write_parquet
from annotation.logs.transform.pipeline import transform_files
from evalsite.core.errors import InputError

logger = logging.getLogger(__name__)

NOT_RECOVERED = gettext_noop(
    "The original file no longer gives the stored rows, so its metadata was not recovered. "
    "Import it again to get the metadata."
)


def upgrade_logs(report: Callable[[Log], object] = lambda log: None) -> None:
    """Upgrade each log that needs it. One that fails stays readable, and is retried next time."""
    for log in Log.objects.filter(needs_upgrade=True).order_by("pk"):
        report(log)
        try:
            upgrade_log(log)
        except Exception:
            logger.exception("Log %r could not be upgraded", log.name)


def upgrade_log(log: Log) -> None:
    old_name = log.table.name
    with open_scratch_directory() as directory:
        table = directory / "indexed"
        try:
            with open_log(log) as connection:
                # Each thread would decompress a row group of its own, which may have 300 MB.
                connection.execute("SET threads = 1")
                values = format_select_list(get_copied_values(connection, log))
                write_parquet(connection, f"SELECT {values} FROM log source", table)
        except LogDeletedError:
            logger.warning("Log %r has no file %r in storage", log.name, old_name)
            return
        if log.file:
            table = _attach_metadata(log, table)
        new_name = save_table(table)
    # The condition makes a concurrent upgrade or deletion a no-op.
    is_updated = Log.objects.filter(pk=log.pk, table=old_name).update(
        table=new_name,
        metadata_names=log.metadata_names,
        has_ids=log.has_ids,
        notes=log.notes,
        replay_samples={},  # the file now says which rows were asked
        summary=None,
        needs_upgrade=False,
    )
    default_storage.delete(old_name if is_updated else new_name)


def _attach_metadata(log: Log, table: Path) -> Path:
    """Return `table` with the ids and metadata of the original, and set their fields on `log`."""
    for given in _iter_mappings(Mapping.from_json(log.mapping)):
        with (
            suppress(InputError, FileNotFoundError),
            open_local_path(log.file.name) as original,
            open_files(original, {}, given) as files,
        ):
            mapping = files.infer(given)
            if not (mapping.metadata or mapping.id):
                return table
            source = transform_files(files, mapping)[0]
            with open_connection(table.parent) as connection:
                parts = Part("stored", read_parquet(table)), Part("original", read_parquet(source))
                if _have_equal_queries(connection, *parts):
                    _merge_columns(connection, *parts, mapping, table.with_name("table"))
                    log.metadata_names, log.has_ids = [*mapping.metadata], bool(mapping.id)
                    return table.with_name("table")
    log.notes = [*log.notes, Note(NOT_RECOVERED).to_json()]
    return table


def _iter_mappings(stored: Mapping) -> Iterator[Mapping]:
    """Yield mappings that may give the stored rows. Release 0.1.0 expanded no count column."""
    yield replace(stored, count="", exact=True)
    # The files of joined models were not stored, and a column may no longer be accepted. Read
    # only the query, and keep the columns that had a role out of the metadata.
    used_paths = [path for name in stored.models for path in stored.get_output(name).paths]
    options = Mapping(count="", skip=stored.skip, encoding=stored.encoding, sheet=stored.sheet)
    no_roles: dict[str, Any] = {name: "" for name in ROW_FIELDS if name not in ("query", "id")}
    drop = [path for path in (*used_paths, *stored.get_row_paths()) if path != stored.query]
    yield replace(options, query=stored.query, drop=drop, exact=True, **no_roles)
    # The paths of a split conversation named columns that only the old reader created.
    yield options


def _have_equal_queries(connection: DuckDBPyConnection, first: Part, second: Part) -> bool:
    digests = [
        f"(SELECT {POSITION}, hash({QUERY}) AS digest FROM {p.rows})" for p in (first, second)
    ]
    sql = f"""FROM {digests[0]} a FULL JOIN {digests[1]} b USING ({POSITION})
        WHERE a.digest IS DISTINCT FROM b.digest LIMIT 1"""
    return not connection.execute(sql).fetchall()


def _merge_columns(
    connection: DuckDBPyConnection,
    stored: Part,
    original: Part,
    mapping: Mapping,
    target: Path,
) -> None:
    values = {name: f"stored.{name}" for name in get_column_names(connection, stored.rows)}
    del values[POSITION]
    names = [*map(schema.get_metadata_column, range(len(mapping.metadata)))]
    values |= {name: f"original.{name}" for name in names + [schema.ID] * bool(mapping.id)}
    connection.execute(f"""CREATE TEMP TABLE planned_rows AS SELECT {POSITION} AS ordinal,
        {POSITION} AS stored_position, {POSITION} AS original_position FROM {stored.rows}""")
    assemble_table(connection, "planned_rows", [stored, original], values, target)
