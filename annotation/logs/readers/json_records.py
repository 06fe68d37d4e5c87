"""JSON files, read one record at a time: JSON Lines, one array, or concatenated objects."""

import re
from collections.abc import Iterator
from pathlib import Path

from django.utils.translation import gettext as _

from annotation.logs import limits
from annotation.logs.readers.json_cursor import FILLER, JSONCursor, ValueTooLongError, check_nesting
from annotation.logs.readers.large_documents import is_large_document, open_large_document
from annotation.logs.readers.source import Cells, Source, build_json_sql
from annotation.logs.readers.unpacking import create_long_record_error, iter_blocks
from evalsite.core.errors import InputError

KEEP_ONLY_BRACKETS = bytes.maketrans(b"[{]}", b"(())"), bytes(set(range(256)) - set(b"[{]}"))
LIST_COLUMN = "items"  # holds a record that is a list


def read_prefix(path: Path) -> str:
    """Return the first two significant characters."""
    with path.open(encoding="utf-8-sig") as file:
        return re.sub(r"\s", "", FILLER.sub("", file.read(4096), count=1))[:2]


def open_json(path: Path, directory: Path) -> Source:
    prefix = read_prefix(path)
    if prefix == '{"' and is_large_document(path):
        return open_large_document(path, directory)
    is_array = prefix.startswith("[") and not _has_array_per_line(path)
    source = Source("JSON", directory, lambda: _iter_records(path, is_array=is_array))
    if (prefix == '{"' or (is_array and prefix == "[{")) and _is_safe_for_duckdb(path):
        source.sql = build_json_sql(path, "array" if is_array else "newline_delimited")
    return source


def _has_array_per_line(path: Path) -> bool:
    with path.open(encoding="utf-8-sig") as file:
        first, second = (file.readline(limits.RECORD_BYTES).strip() for _number in range(2))
    return first.startswith("[") and first.endswith("]") and second.startswith("[")


def _iter_records(path: Path, *, is_array: bool) -> Iterator[tuple[int, Cells]]:
    """Yield each record with the line on which it starts."""
    # A file that is one object may be larger than a record of a longer file.
    is_document = not is_array and path.stat().st_size <= limits.DOCUMENT_BYTES
    max_length = limits.DOCUMENT_BYTES if is_document else limits.RECORD_BYTES
    with path.open(encoding="utf-8-sig") as file:
        cursor, in_array = JSONCursor(file), False
        while character := cursor.peek_character():
            line = cursor.line
            if is_array and character == ("]" if in_array else "["):
                cursor.skip_character()
                in_array = not in_array
                continue
            try:
                value, text = cursor.decode_value(max_length)
            except ValueTooLongError as error:
                raise create_long_record_error(line) from error
            check_nesting(value, text, line)
            yield line, _convert_record(value, line)
    if in_array:
        raise InputError(_("The JSON array is not closed: the file seems to be cut short."))


def _convert_record(value: object, line: int) -> Cells:
    if isinstance(value, str):
        return {"query": value}
    if isinstance(value, list):
        value = {LIST_COLUMN: value}
    if not isinstance(value, dict):
        raise InputError(_("Line %(line)d is not a JSON object.") % {"line": line})
    return value


def _is_safe_for_duckdb(path: Path) -> bool:
    """Return False if the file may hold a NUL, a NaN or deep nesting, which DuckDB accepts."""
    for block in iter_blocks(path):
        brackets = block.translate(*KEEP_ONLY_BRACKETS)
        for _depth in range(limits.NESTING - 1):
            brackets = brackets.replace(b"()", b"")
        if b"()" in brackets or b"(" * limits.NESTING in brackets:
            return False
        if (b"\\" in block and rb"\u0000" in block) or b"NaN" in block:
            return False
    return True
