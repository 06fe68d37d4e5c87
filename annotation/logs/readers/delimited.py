"""CSV, TSV, and text files with one query per line."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from annotation.logs import limits
from annotation.logs.readers import headers
from annotation.logs.readers.source import Cells, Source, build_csv_sql, take_head
from annotation.logs.readers.unpacking import create_long_record_error, iter_blocks
from evalsite.core.errors import InputError


@dataclass(frozen=True)
class Dialect:
    separator: str
    has_spaces: bool = False  # a space follows each separator
    has_quotes: bool = True


DIALECTS = (
    *(Dialect(separator) for separator in ",\t;|"),
    *(Dialect(separator, has_spaces=True) for separator in ",;"),
    Dialect("\t", has_quotes=False),
)


def open_delimited(
    path: Path, directory: Path, known_names: Collection[str], *, may_be_lines: bool
) -> Source:
    dialect = max(DIALECTS, key=lambda dialect: _score_dialect(path, dialect, known_names))
    if may_be_lines:
        first_line = next(line for line in _iter_lines(path) if line.strip())
        cells = first_line.replace('"', "").split(dialect.separator)
        if not headers.count_known_names(cells, known_names) or len(cells) == 1:
            has_header = headers.normalize_name(first_line) in known_names
            return _open_lines(path, directory, has_header=has_header)
    source = headers.open_grid(
        "TSV" if dialect.separator == "\t" else "CSV",
        directory,
        lambda: _iter_rows(path, dialect),
        known_names,
        dialect.separator,
    )
    first_line_number, cells = next(_iter_rows(path, dialect))
    # DuckDB takes the file's first line break, even inside a cell, for its row terminator.
    is_one_line = not re.search("[\r\n]", "".join(cells))
    has_plain_header = first_line_number == 1 and is_one_line and not source.notes
    is_clean = dialect == Dialect(dialect.separator) and has_plain_header
    if is_clean and len(source.columns) > 1 and not any(b"\0" in b for b in iter_blocks(path)):
        source.sql = build_csv_sql(path, source.columns, dialect.separator)
    return source


def _open_lines(path: Path, directory: Path, *, has_header: bool) -> Source:
    def read_records() -> Iterator[tuple[int, Cells]]:
        lines = ((n, text) for n, text in enumerate(_iter_lines(path), 1) if text.strip())
        return ((n, {"query": text.rstrip("\r\n")}) for n, text in islice(lines, has_header, None))

    return Source("TXT", directory, read_records, header=["query"])


def _iter_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(limits.RECORD_BYTES), ""), 1):
            if len(line) == limits.RECORD_BYTES:
                raise create_long_record_error(number)
            yield line


def _iter_rows(path: Path, dialect: Dialect) -> Iterator[headers.GridRow]:
    """Yield the rows that are neither blank nor a Markdown code fence."""
    csv.field_size_limit(limits.ROW_BYTES)
    reader = csv.reader(
        _iter_lines(path),
        delimiter=dialect.separator,
        skipinitialspace=dialect.has_spaces,
        quoting=csv.QUOTE_MINIMAL if dialect.has_quotes else csv.QUOTE_NONE,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip() and not (len(cells) == 1 and re.match(r"```\w*$", cells[0])):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise create_long_record_error(line, limits.ROW_BYTES) from error
        message = _("Line %d has a quotation mark that is not closed, or text after a closing one.")
        raise InputError(message % line) from error


def _score_dialect(
    path: Path, dialect: Dialect, known_names: Collection[str]
) -> tuple[int, bool, bool, int]:
    """Prefer the dialect that gives the most known column names, then the most regular table."""
    rows: list[headers.GridRow] = []
    is_valid = False
    with suppress(InputError):  # reported when the file is read in the chosen dialect
        rows.extend(take_head(_iter_rows(path, dialect), 1000))
        is_valid = True
    if not rows:
        return -1, False, False, 0
    header = rows[headers.find_header_index(rows[: headers.HEADER_SEARCH_ROWS], known_names)][1]
    regular_count = sum(len(cells) == len(header) > 1 for _line, cells in rows)
    is_trimmed = len(header) > 1 and not any(name.startswith(" ") for name in header)
    return headers.count_known_names(header, known_names), is_trimmed, is_valid, regular_count
