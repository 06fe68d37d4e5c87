"""Excel workbooks."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
lazy from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from annotation.logs import limits
from annotation.logs.errors import AmbiguityError, MappingChoice, format_names
from annotation.logs.notes import Note
from annotation.logs.readers import headers
from annotation.logs.readers.source import Source
from annotation.logs.readers.unpacking import check_column_count
from evalsite.core.errors import InputError

CELL_REFERENCE = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def open_workbook(path: Path, directory: Path, known_names: Collection[str], sheet: str) -> Source:
    """Open `sheet` if it exists, or else the visible sheet with the most known column names."""
    sources = {
        name: headers.open_grid("Excel", directory, partial(_iter_rows, cells), known_names)
        for name, cells in _load_sheets(path, sheet).items()
        if cells.height and next(_iter_rows(cells), None)
    }
    if not sources:
        raise InputError(_("The file is empty."))
    names = sorted(
        sources, key=lambda name: -headers.count_known_names(sources[name].columns, known_names)
    )
    source = sources[names[0]]
    source.sheet_columns = {name: sources[name].columns for name in names}
    if len(names) > 1:
        message = gettext_noop("Of the workbook's sheets, only “%(sheet)s” was read.")
        source.notes["sheet"] = Note(message, sheet=names[0])
    return source


def check_sheet_exists(sources: Collection[Source], sheet: str) -> None:
    """`sheet` applies to each workbook that has it, and at least one must."""
    names = [name for source in sources for name in source.sheet_columns]
    if sheet and names and sheet not in names:
        message = _("There is no sheet “%(sheet)s”. The workbook has: %(sheets)s.")
        raise InputError(message % {"sheet": sheet, "sheets": format_names(names)})


def check_sheet_is_unique(source: Source) -> None:
    columns = {
        name: set(map(headers.normalize_name, names))
        for name, names in source.sheet_columns.items()
    }
    candidates = [name for name in columns if columns[name] == next(iter(columns.values()))]
    if len(candidates) > 1:
        message = _("Several sheets have the same columns: %s. Choose one with --sheet.")
        choices = [MappingChoice("sheet", name) for name in candidates]
        raise AmbiguityError(message % format_names(candidates), choices)


def _load_sheets(path: Path, sheet: str) -> dict[str, CalamineSheet]:
    try:
        if zipfile.is_zipfile(path):
            _check_workbook_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = [sheet] if sheet in book.sheet_names else visible
        return {name: _load_sheet(book, name) for name in names}
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        message = _("The file is damaged, locked with a password, or not an Excel workbook.")
        raise InputError(message) from error


def _load_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _iter_rows(sheet: CalamineSheet) -> Iterator[headers.GridRow]:
    """Yield the rows that are not blank. Every cell of a merged range has the range's value."""
    first_column = sheet.start[1] if sheet.start else 0
    ranges_by_row: dict[int, list[tuple[range, int]]] = {}
    for (top, left), (bottom, right) in _get_merged_ranges(sheet):
        columns = range(max(left - first_column, 0), min(right - first_column + 1, sheet.width))
        if columns:
            ranges_by_row.setdefault(top, []).append((columns, bottom))
    merged_values: dict[int, tuple[str, int]] = {}  # column index: (value, last row index)
    rows: Any = sheet.iter_rows(preserve_errors=True)
    for index, values in enumerate(rows):
        cells = [value if isinstance(value, str) else _format_cell(value) for value in values]
        filled_count = sum(bool(cell.strip()) for cell in cells)
        for columns, bottom in ranges_by_row.get(index, ()):
            is_title = filled_count == 1 and len(columns) > 1
            if not is_title:
                merged_values |= dict.fromkeys(columns, (cells[columns[0]], bottom))
        if filled_count:
            for column, (value, bottom) in merged_values.items():
                if index <= bottom:
                    cells[column] = value
            yield index + 1, cells


def _get_merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except CalamineError:  # OpenDocument
        return []


def _check_workbook_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one distant cell could exhaust the memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            message = _("The workbook unpacks to more than %d MB. Save it as CSV.")
            raise InputError(message % (limits.WORKBOOK_BYTES // limits.MB))
        cell_count = 0
        for name in archive.namelist():
            column_count, row_count = 0, 0
            with archive.open(name) as part:
                while block := part.read(limits.MB) + part.readline(200):
                    references = CELL_REFERENCE.findall(block)
                    columns = {letters for letters, _row in references}
                    column_count = max([column_count, *map(_parse_column_letters, columns)])
                    row_count = max(row_count, int(references[-1][1]) if references else 0)
            check_column_count(column_count)
            cell_count += column_count * row_count
            if cell_count > limits.WORKBOOK_CELLS:
                message = _("The sheets span more than %d cells. Save it as CSV.")
                raise InputError(message % limits.WORKBOOK_CELLS)


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - 64) * int(26**index) for index, letter in enumerate(reversed(letters)))


def _format_cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, CellError):
        return value.value
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
