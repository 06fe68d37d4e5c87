"""Finds the header of a grid of cells, and reads the rows under it as records."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice, zip_longest
from pathlib import Path

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from annotation.logs import limits
from annotation.logs.notes import Note
from annotation.logs.readers.source import Cells, Source, take_head
from annotation.logs.readers.unpacking import check_column_count
from evalsite.core.errors import InputError

type GridRow = tuple[int, list[str]]  # the line on which it starts, and its cells

HEADER_SEARCH_ROWS = 40
# A time or a sentence, which is no column's name.
DATA_CELL = re.compile(r"^\d{4}[-/]\d\d?[-/]\d\d?[ T]\d\d?:| \S+ \S+[.!]$|[。！]$|(?:\S+ ){9}")


def normalize_name(name: str) -> str:
    """Remove the differences of case, character width and spacing from a column name."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\s_-]+", "_", name.casefold()).strip("_")


def count_known_names(cells: list[str], known_names: Collection[str]) -> int:
    names = {normalize_name(cell) for cell in cells[: limits.COLUMNS] if len(cell) < 100}
    return len(names.intersection(known_names))


def find_header_index(rows: list[GridRow], known_names: Collection[str]) -> int:
    """Titles and export details may precede the header."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _line, cells in rows]
    width = Counter(len(cells) for _line, cells in reversed(rows)).most_common(1)[0][0]
    usual_count = min(width, max(filled))
    first_full = next(index for index, count in enumerate(filled) if count > usual_count / 2)
    known = [count_known_names(cells, known_names) for _line, cells in rows]
    best = known.index(max(known))
    # Known names below a full row may be data, so that case needs more evidence.
    after_gap = best > 0 and rows[best][0] > rows[best - 1][0] + 1 and len(rows[best][1]) > 1
    evidence = known[best] + after_gap + (filled[best] > filled[first_full])
    return best if known[best] and (best <= first_full or evidence > 2) else first_full


def open_grid(
    format: str,
    directory: Path,
    read_rows: Callable[[], Iterator[GridRow]],
    known_names: Collection[str],
    separator: str = "",
) -> Source:
    head = list(take_head(read_rows(), HEADER_SEARCH_ROWS))
    if not head:
        raise InputError(_("The file is empty."))
    first_index = last_index = find_header_index(head, known_names)
    header = head[first_index][1]
    for index in range(max(first_index - 1, 0), min(first_index + 1, len(head) - 2)):
        if combined := _combine_header_rows(head[index][1], head[index + 1][1]):
            first_index, last_index, header = index, index + 1, combined
            break
    named_count = max(number for number, cell in enumerate(header, 1) if cell.strip())
    if is_data := last_index == 0 and _is_data_row(header, known_names):
        header, last_index = [""] * len(header), -1
    columns = _get_column_names(header)

    def read_records() -> Iterator[tuple[int, Cells]]:
        for line, cells in islice(read_rows(), last_index + 1, None):
            if len(cells) != len(columns):
                if len(columns) == 1:
                    cells = [separator.join(cells)]
                if len(cells) < named_count or "".join(cells[len(columns) :]).strip():
                    message = _("Line %(line)d has %(cells)d cells, but the header has %(named)d.")
                    counts = {"line": line, "cells": len(cells), "named": named_count}
                    raise InputError(message % counts)
                cells += [""] * len(columns)
            yield line, dict(zip(columns, cells, strict=False))

    source = Source(format, directory, read_records, header=columns)
    names = [cell.strip() for cell in header if cell.strip()]
    if len(set(names)) < len(names):
        message = gettext_noop("Columns with the same name were numbered, as in “x (3)”.")
        source.notes["duplicate_names"] = Note(message)
    if is_data:
        message = gettext_noop(
            "The file has no header, so its columns are named (1), (2) and so on."
        )
        source.notes["no_header"] = Note(message)
    if first_index:
        message = gettext_noop("The header is on line %(line)d; the lines above it were skipped.")
        source.notes["title"] = Note(message, line=head[first_index][0])
    if last_index > first_index:
        message = gettext_noop("The header has two rows, which were combined.")
        source.notes["two_header_rows"] = Note(message)
    return source


def _is_data_row(cells: list[str], known_names: Collection[str]) -> bool:
    has_value = any(DATA_CELL.search(cell.strip()[:200]) for cell in cells)
    return len(cells) > 1 and has_value and not count_known_names(cells, known_names)


def _combine_header_rows(upper: list[str], lower: list[str]) -> list[str] | None:
    """Return one header if `upper` names groups of the columns in `lower`.

    A merged cell arrives as a repeated value from a workbook, and as blanks from a CSV export.
    """
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    names, group = [], ""
    has_group = has_single_name = False
    for label, name in pairs:
        has_group |= bool(group and name and name != group and label in ("", group))
        has_single_name |= bool(label and name in ("", label))
        group = label or group
        names.append(label if name in ("", label) else f"{group} {name}".strip())
    has_data = any(len(name) > 40 or re.fullmatch(r"[\d.,%-]+", name) for _label, name in pairs)
    label_count = len({label for label, _name in pairs if label})
    is_regular = len(upper) == len(lower) and label_count > 1
    return names if is_regular and has_group and has_single_name and not has_data else None


def _get_column_names(header: list[str]) -> list[str]:
    check_column_count(len(header))
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = cell.replace("\0", "").strip() or f"({number})"
        names.append(f"{name} ({number})" if name in names else name)
    return names
