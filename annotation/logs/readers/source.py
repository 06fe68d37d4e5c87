"""An open file of records, whatever its format."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from django.utils.translation import gettext_noop

from annotation.logs import limits
from annotation.logs.notes import Note
from annotation.logs.sql import quote_literal

SAMPLE_SIZE = 500
SAMPLE_BYTES = 2 * limits.MB
MAX_SAMPLE_ROWS_PER_RECORD = 50
UNSTORABLE = re.compile("[\0\ud800-\udfff]")

type Cells = dict[str, Any]
type ListReaders = dict[tuple[str, ...], Callable[[], Iterator[Any]]]  # by the keys to each list


class Record(NamedTuple):
    line: int
    cells: Cells


class Omission(NamedTuple):
    """Input that gives no row. `message` has the placeholders `count` and `line`."""

    message: str


type Rewriter = Callable[[Cells], Iterable[Cells | Omission]]


@dataclass(eq=False)
class Source:
    """Python can `read` any file, and reports the line of an error.

    DuckDB reads a clean file many times faster through `sql`; `write_clean_copy` provides `sql`
    for the others.
    """

    format: str
    directory: Path  # scratch space
    read: Callable[[], Iterable[tuple[int, Cells]]]
    header: list[str] | None = None  # None for JSON
    sql: str = ""  # selects c0, c1… if there is a header, and else the one column `json`
    encoding: str = ""
    sheet_columns: dict[str, list[str]] = field(default_factory=dict)  # the open sheet is first
    long_lists: ListReaders = field(default_factory=dict)  # `sample` has only their first entries
    notes: dict[str, Note] = field(default_factory=dict)

    @property
    def description(self) -> str:
        return ", ".join(filter(None, [self.format, self.encoding.upper().removesuffix("-SIG")]))

    @cached_property
    def sample(self) -> list[Record]:
        """The first records. `scan.extend_sample` appends later ones that have new fields."""
        head = take_head(self.read(), SAMPLE_SIZE)
        return [Record(line, self.sanitize(cells, line)) for line, cells in head]

    @property
    def columns(self) -> list[str]:
        return self.header or [*{key: None for record in self.sample for key in record.cells}]

    def get_line_number(self, position: int) -> int:
        return next(islice(self.read(), position, None))[0]

    def replace_records(self, read: Callable[[], Iterable[tuple[int, Cells]]]) -> None:
        self.read, self.header, self.sql = read, None, ""
        self.__dict__.pop("sample", None)

    def rewrite(self, rewriter: Rewriter) -> None:
        """Replace each record by the rows that `rewriter` yields, and count its omissions."""
        read, sample = self.read, self.sample

        def read_rewritten() -> Iterator[tuple[int, Cells]]:
            counts: Counter[str] = Counter()
            first_lines: dict[str, int] = {}
            for line, cells in read():
                for row in rewriter(cells):
                    if isinstance(row, Omission):
                        counts[row.message] += 1
                        first_lines.setdefault(row.message, line)
                    else:
                        yield line, row
            for message, count in counts.items():
                self.notes[message] = Note(message, count=count, line=first_lines[message])

        self.replace_records(read_rewritten)
        self.sample = [
            Record(line, row)
            for line, cells in sample
            for row in islice(rewriter(cells), MAX_SAMPLE_ROWS_PER_RECORD)
            if not isinstance(row, Omission)
        ]

    def truncate(self, record_count: int) -> None:
        """Keep only the first `record_count` records of the sample."""
        records = self.sample[:record_count]
        self.read, self.sql = lambda: records, ""

    def write_clean_copy(self) -> None:
        """Write the records in a form that DuckDB reads, and point `sql` at the copy."""
        path = self.directory / "clean"
        with path.open("w", encoding="utf-8", newline="") as file:
            if self.header:
                writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
                writer.writerow(range(len(self.header)))  # a name may contain a line break
                for line, cells in self.read():
                    row = list(cells.values())
                    writer.writerow(self.sanitize(row, line) if "\0" in "".join(row) else row)
            else:
                file.writelines(self._encode_line(cells, line) for line, cells in self.read())
        self.sql = build_csv_sql(path, self.header, ",") if self.header else build_json_sql(path)

    def _encode_line(self, cells: Cells, line: int) -> str:
        text = json.dumps(cells, ensure_ascii=False)
        if r"\u0000" in text or not (text.isascii() or _is_encodable(text)):
            text = json.dumps(self.sanitize(cells, line), ensure_ascii=False)
        return text + "\n"

    def sanitize(self, value: Any, line: int) -> Any:
        """Remove NULs and replace lone surrogates, which databases and exports reject."""
        if isinstance(value, str) and value.isascii() and "\0" not in value:
            return value  # the usual case, and much faster than the search
        if isinstance(value, dict):
            return {self.sanitize(k, line): self.sanitize(v, line) for k, v in value.items()}
        if isinstance(value, list):
            return [self.sanitize(entry, line) for entry in value]
        if not (isinstance(value, str) and UNSTORABLE.search(value)):
            return value
        message = gettext_noop(
            "NULs were removed and broken characters replaced by �, first on line %(line)d."
        )
        self.notes.setdefault("sanitized", Note(message, line=line))
        return UNSTORABLE.sub("\ufffd", value.replace("\0", ""))


def _is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def take_head[T](rows: Iterable[T], count: int) -> Iterator[T]:
    """Yield the first `count` rows, or fewer, but at least two, if they exceed SAMPLE_BYTES."""
    byte_count = 0
    for index, row in enumerate(islice(rows, count)):
        yield row
        byte_count += len(repr(row))
        if index and byte_count > SAMPLE_BYTES:
            return


def build_csv_sql(path: Path, header: list[str], separator: str) -> str:
    columns = {f"c{index}": "VARCHAR" for index in range(len(header))}
    return rf"""(
        FROM read_csv({quote_literal(path)}, columns = {columns},
            delim = {quote_literal(separator)},
            header = true, auto_detect = false, quote = '"', escape = '"', compression = 'none',
            max_line_size = {limits.ROW_BYTES}, buffer_size = {limits.ROW_BYTES})
        WHERE CASE WHEN c0 BETWEEN '!' AND '~' OR c0 > '、' THEN true
            ELSE regexp_matches(concat({", ".join(columns)}), '[^\s\pZ]') END
    )"""


def build_json_sql(path: Path, layout: str = "newline_delimited") -> str:
    return f"""read_json_objects({quote_literal(path)}, format = '{layout}',
        maximum_object_size = {limits.RECORD_BYTES})"""
