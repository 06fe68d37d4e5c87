"""Writes a table as CSV, JSON Lines, an Excel workbook or Parquet."""

import codecs
import csv
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import chain
from pathlib import Path
from typing import IO, Any, Self

from django.http import FileResponse
from django.utils.translation import gettext as _
lazy import duckdb
lazy import xlsxwriter

from evalsite.core.errors import InputError

FORMATS = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
# Text that a spreadsheet would evaluate. Leading apostrophes match, so that escaping is reversible.
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
MAX_WORKBOOK_ROW_COUNT = 1_048_575  # below the header
MAX_WORKBOOK_CELL_LENGTH = 32_767
PARQUET_TYPES = {
    frozenset({bool}): "BOOLEAN",
    frozenset({int}): "BIGINT",
    frozenset({float}): "DOUBLE",
    frozenset({int, float}): "DOUBLE",
    frozenset({datetime}): "TIMESTAMPTZ",
    frozenset({date}): "DATE",
}

type Rows = Iterable[Sequence[Any]]
type Table = tuple[list[str], Rows]  # with its column names


@dataclass(slots=True)
class RawJSON:
    """A list or object that is already serialized as JSON."""

    text: str


class NestedColumn(str):
    """The column `parent.key`, which JSON Lines writes as a key of the object `parent`."""

    parent: str
    key: str

    def __new__(cls, parent: str, key: str) -> Self:
        column = super().__new__(cls, f"{parent}.{key}")
        column.parent, column.key = parent, key
        return column


def write_table(stream: IO[bytes], columns: Sequence[str], rows: Rows, format: str) -> None:
    """Cells are text, numbers, times, None, or lists and objects, which are written as JSON."""
    if format not in WRITERS:
        raise InputError(_("The format is one of: %s.") % ", ".join(FORMATS))
    WRITERS[format](stream, columns, rows)


def create_table_response(
    name: str, columns: Sequence[str], rows: Rows, format: str
) -> FileResponse:
    return create_download_response(
        f"{name}.{format}", FORMATS[format], lambda file: write_table(file, columns, rows, format)
    )


def create_download_response(
    filename: str, content_type: str, write: Callable[[IO[bytes]], None]
) -> FileResponse:
    """`write` completes before the response starts, so that its `InputError` can be shown."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    try:
        write(file)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=filename, content_type=content_type)


def unescape_formula(text: str) -> str:
    """Remove the apostrophe that a CSV export puts before text that looks like a formula."""
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def _format_date(value: date) -> str:
    if isinstance(value, datetime) and value.tzinfo is None:
        value = value.replace(tzinfo=UTC)
    return value.isoformat()


_dump_json = json.JSONEncoder(ensure_ascii=False, default=_format_date).encode


def _flatten_cell(value: Any) -> Any:
    if isinstance(value, RawJSON):
        return value.text
    if isinstance(value, dict | list | tuple | bool):
        return _dump_json(value)
    return _format_date(value) if isinstance(value, date) else value


def _escape_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if FORMULA.match(value) else value
    return _flatten_cell(value)


def _write_csv(stream: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    stream.write(codecs.BOM_UTF8)  # without it, Excel assumes the local code page
    writer = csv.writer(codecs.getwriter("utf-8")(stream, "replace"))
    writer.writerows(map(_escape_cell, row) for row in chain([columns], rows))


def _write_json_lines(stream: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    nested_columns = [column for column in columns if isinstance(column, NestedColumn)]
    for row in rows:
        record = dict(zip(columns, row, strict=True))
        for column in nested_columns:
            record.setdefault(column.parent, {})[column.key] = record.pop(column)
        stream.write(_dump_record(record).encode(errors="replace") + b"\n")


def _dump_record(record: dict[str, Any]) -> str:
    if RawJSON not in map(type, record.values()):
        return _dump_json(record)
    fields = (
        f"{_dump_json(key)}: {value.text if isinstance(value, RawJSON) else _dump_json(value)}"
        for key, value in record.items()
    )
    return "{" + ", ".join(fields).replace("\n", " ") + "}"


def _write_workbook(stream: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    with tempfile.TemporaryFile() as file:  # nothing reaches `stream` if a row does not fit
        options = {"constant_memory": True, "nan_inf_to_errors": True}
        with xlsxwriter.Workbook(file, options) as workbook:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            for row_index, row in enumerate(chain([columns], rows)):
                for index, value in enumerate(map(_flatten_cell, row)):
                    write = sheet.write_string if isinstance(value, str) else sheet.write
                    if value not in (None, "") and write(row_index, index, value):
                        raise _build_workbook_error(row_index, columns[index], value)
        file.seek(0)
        shutil.copyfileobj(file, stream)


def _build_workbook_error(row_index: int, column: str, value: object) -> InputError:
    if row_index > MAX_WORKBOOK_ROW_COUNT:
        message = _("A workbook holds at most %(limit)s rows. Export CSV or JSON Lines.")
        return InputError(message % {"limit": f"{MAX_WORKBOOK_ROW_COUNT:,}"})
    message = _(
        "Column “%(column)s” has %(length)s characters in row %(row)d, and a cell of a workbook "
        "holds at most %(limit)s. Export CSV or JSON Lines."
    )
    sizes = {"length": f"{len(str(value)):,}", "limit": f"{MAX_WORKBOOK_CELL_LENGTH:,}"}
    return InputError(message % (sizes | {"column": column, "row": row_index}))


def _write_parquet(stream: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    """A column has the type that its values share, and is text otherwise."""
    value_types: list[set[type]] = [set() for _column in columns]
    with tempfile.TemporaryDirectory() as directory:
        lines_path, table_path = Path(directory, "rows.jsonl"), Path(directory, "table.parquet")
        with lines_path.open("wb") as file:
            for row in rows:
                for types, value in zip(value_types, row, strict=True):
                    types.add(type(value))
                line = _dump_json(dict(enumerate(map(_flatten_cell, row))))
                file.write(line.encode(errors="replace") + b"\n")
        sql_types = {
            str(index): PARQUET_TYPES.get(frozenset(types - {type(None)}), "VARCHAR")
            for index, types in enumerate(value_types)
        }
        names = ", ".join('"' + column.replace('"', '""') + '"' for column in columns)
        with duckdb.connect(config={"threads": 2, "temp_directory": directory}) as connection:
            connection.execute(
                f"""COPY (
                    FROM read_json($source, format = 'newline_delimited', columns = {sql_types})
                    AS rows({names})
                ) TO $target (FORMAT parquet, ROW_GROUP_SIZE_BYTES '32MB')""",
                {"source": str(lines_path), "target": str(table_path)},
            )
        with table_path.open("rb") as table:
            shutil.copyfileobj(table, stream)


WRITERS: dict[str, Callable[[IO[bytes], Sequence[str], Rows], None]] = {
    "csv": _write_csv,
    "jsonl": _write_json_lines,
    "xlsx": _write_workbook,
    "parquet": _write_parquet,
}
