"""Opens a table in any supported format: a log, a labels file or a train set."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from annotation.logs.readers import nested
from annotation.logs.readers.delimited import open_delimited
from annotation.logs.readers.headers import count_known_names, normalize_name
from annotation.logs.readers.json_records import open_json, read_prefix
from annotation.logs.readers.parquet import open_parquet
from annotation.logs.readers.rasa_yaml import open_rasa_yaml
from annotation.logs.readers.source import Cells, Record, Source
from annotation.logs.readers.unpacking import FileKind, check_column_count, unpack_file
from annotation.logs.readers.workbooks import open_workbook
from annotation.logs.scratch import open_scratch_directory
from annotation.outputs.json_text import encode_text
from evalsite.core.errors import InputError


@contextmanager
def open_source(
    path: Path | str, *, expected_columns: Collection[str] = (), encoding: str = "", sheet: str = ""
) -> Iterator[Source]:
    """`expected_columns` identify the header row, the separator and the sheet."""
    known_names = set(map(normalize_name, expected_columns))
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    with open_scratch_directory() as directory:
        file = unpack_file(Path(path), directory, encoding)
        if file.kind == FileKind.WORKBOOK:
            source = open_workbook(file.path, directory, known_names, sheet)
        elif file.kind == FileKind.PARQUET:
            source = open_parquet(file.path, directory)
        elif suffix in (".yml", ".yaml"):
            source = open_rasa_yaml(file.path, directory)
        elif "json" in suffix or read_prefix(file.path) in ('{"', "[{", '["', "[]"):
            source = open_json(file.path, directory)
        else:
            may_be_lines = suffix == ".txt"
            source = open_delimited(file.path, directory, known_names, may_be_lines=may_be_lines)
        source.encoding = file.encoding
        if not source.sample and "title" in source.notes:
            raise InputError(_("No table was found in the file: no header with rows under it."))
        if not source.sample:
            raise InputError(_("The file has no rows of data."))
        yield source


def read_records(
    path: Path | str,
    *,
    expected_columns: Collection[str] = (),
    encoding: str = "",
    limit: int | None = None,
) -> list[Record]:
    """Return the first `limit` rows, with their line numbers and their cells as text.

    A column that differs from one of `expected_columns` only in case or spacing gets that name.
    The fields of nested JSON objects are included by path, such as `scores.fluency`.
    """
    spellings = {normalize_name(name): name for name in expected_columns}

    def score_records(path: str, records: list[Cells]) -> int:
        return count_known_names([key for cells in records for key in cells], spellings)

    with open_source(path, expected_columns=expected_columns, encoding=encoding) as source:
        if record_paths := nested.find_record_paths(source, score_records):
            nested.expand_records(source, nested.choose_record_path(record_paths))
        check_column_count(len(source.columns))
        names = {name: spellings.get(normalize_name(name), name) for name in source.columns}
        return [
            Record(
                line, {names.get(k, k): v for k, v in _flatten_cells(source.sanitize(cells, line))}
            )
            for line, cells in islice(source.read(), limit)
        ]


def read_text(path: Path | str, *, encoding: str = "") -> str:
    with open_scratch_directory() as directory:
        file = unpack_file(Path(path), directory, encoding)
        if file.kind != FileKind.TEXT:
            raise InputError(_("This is not a text file."))
        return file.path.read_text(encoding="utf-8-sig").replace("\0", "")


def _flatten_cells(cells: Cells, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in cells.items():
        yield prefix + key, encode_text(value)
        if isinstance(value, dict):
            yield from _flatten_cells(value, f"{prefix}{key}.")
