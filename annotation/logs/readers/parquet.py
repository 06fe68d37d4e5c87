"""Parquet files. Each row is read as JSON, so that paths reach into nested columns."""

from collections.abc import Iterator
from pathlib import Path

from django.utils.translation import gettext as _
lazy import duckdb

from annotation.logs.database import open_connection
from annotation.logs.literals import JSON_DECODER
from annotation.logs.readers.source import Cells, Source
from annotation.logs.readers.unpacking import check_row_count
from annotation.logs.sql import quote_literal
from evalsite.core.errors import InputError


def open_parquet(path: Path, directory: Path) -> Source:
    table = f"read_parquet({quote_literal(path)})"
    sql = f"(SELECT to_json(file) AS json FROM {table} file)"

    def read_records() -> Iterator[tuple[int, Cells]]:
        with open_connection(directory) as connection:
            try:
                check_row_count(connection.sql(f"SELECT count(*) FROM {table}").fetchall()[0][0])
                result = connection.execute(f"FROM {sql}")
                for number, (text,) in enumerate(iter(result.fetchone, None), 1):
                    yield number, JSON_DECODER.decode(text)
            except duckdb.Error as error:
                raise InputError(_("The Parquet file is damaged or cut short.")) from error

    return Source("Parquet", directory, read_records, sql=sql)
