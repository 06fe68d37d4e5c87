"""A JSON file that is one object, and too large to be decoded in memory.

Its long lists are copied to JSON Lines files. The object is decoded with only their first entries,
which is enough to choose the list of records.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from django.utils.translation import gettext as _

from annotation.logs import limits
from annotation.logs.readers.json_cursor import (
    JSONCursor,
    ValueTooLongError,
    check_nesting,
    create_nesting_error,
    create_syntax_error,
)
from annotation.logs.readers.source import SAMPLE_SIZE, ListReaders, Record, Source, take_head
from annotation.logs.readers.unpacking import create_long_record_error
from evalsite.core.errors import InputError


def is_large_document(path: Path) -> bool:
    if path.stat().st_size <= limits.DOCUMENT_BYTES:
        return False
    with path.open(encoding="utf-8-sig") as file:
        try:
            JSONCursor(file).decode_value(limits.RECORD_BYTES)
        except ValueTooLongError:
            return True
    return False


def open_large_document(path: Path, directory: Path) -> Source:
    """The source cannot be read until `nested.expand_records` has chosen a list."""
    with path.open(encoding="utf-8-sig") as file:
        reader = _DocumentReader(JSONCursor(file), directory)
        document = reader.read_value(())
        if reader.cursor.peek_character():  # the object is the first of several records
            raise create_long_record_error(1)
    source = Source("JSON", directory, raise_size_error, long_lists=reader.long_lists)
    source.sample = [Record(1, source.sanitize(document, 1))]
    return source


def raise_size_error() -> NoReturn:
    message = _(
        "A JSON object of more than %(limit)d MB is read only if nearly all of it is lists, and "
        "one of them holds the records (--records). Save its records as JSON Lines."
    )
    raise InputError(message % {"limit": limits.DOCUMENT_BYTES // limits.MB})


@dataclass
class _DocumentReader:
    cursor: JSONCursor
    directory: Path
    long_lists: ListReaders = field(default_factory=dict)
    decoded_length: int = 0  # of all that is kept in memory

    def read_value(self, keys: tuple[str, ...]) -> Any:
        try:
            value, text = self.cursor.decode_value(limits.ROW_BYTES)
        except ValueTooLongError:
            return self._read_long_value(keys)
        check_nesting(value, text, self.cursor.line)
        self._count_decoded(len(text))
        return value

    def _read_long_value(self, keys: tuple[str, ...]) -> Any:
        if len(keys) > limits.NESTING:
            raise create_nesting_error(self.cursor.line)
        match self.cursor.peek_character():
            case "{":
                return dict(self._read_member(keys) for _line in self._iter_entries("}"))
            case "[":
                return self._copy_list(keys)
        raise_size_error()

    def _read_member(self, keys: tuple[str, ...]) -> tuple[str, Any]:
        key = self.read_value(keys)
        if not isinstance(key, str) or self.cursor.peek_character() != ":":
            raise create_syntax_error(self.cursor.line, self.cursor.line)
        self.cursor.skip_character()
        return key, self.read_value((*keys, key))

    def _copy_list(self, keys: tuple[str, ...]) -> list[Any]:
        """Return the list's first entries."""
        path = self.directory / f"list-{len(self.long_lists)}"
        with path.open("w", encoding="utf-8") as file:
            for line in self._iter_entries("]"):
                try:
                    value, text = self.cursor.decode_value(limits.RECORD_BYTES)
                except ValueTooLongError as error:
                    raise create_long_record_error(line) from error
                check_nesting(value, text, line)
                file.write(json.dumps(value) + "\n")
        self.long_lists[keys] = partial(_iter_lines, path)
        head = list(take_head(_iter_lines(path), SAMPLE_SIZE))
        self._count_decoded(len(repr(head)))
        return head

    def _iter_entries(self, closing_bracket: str) -> Iterator[int]:
        """Stop before each entry of the container at the cursor, and yield its line."""
        self.cursor.skip_character()
        while (character := self.cursor.peek_character()) != closing_bracket:
            if not character:
                raise create_syntax_error(self.cursor.line, self.cursor.line)
            yield self.cursor.line
        self.cursor.skip_character()

    def _count_decoded(self, length: int) -> None:
        self.decoded_length += length
        if self.decoded_length > limits.DOCUMENT_BYTES:
            raise_size_error()


def _iter_lines(path: Path) -> Iterator[Any]:
    with path.open(encoding="utf-8") as file:
        yield from map(json.loads, file)
