"""Decodes the values of a JSON file one at a time, from a bounded buffer."""

import re
from typing import IO, Any

from django.utils.translation import gettext as _

from annotation.logs import limits
from annotation.logs.literals import JSON_DECODER
from annotation.logs.readers.unpacking import BLOCK_BYTES
from evalsite.core.errors import InputError

# White space, commas, comment lines and Markdown code fences between records.
FILLER = re.compile(r"(?:[\s,]+|(?://|#|```)[^\n]*)*")
MAX_TOKEN_LENGTH = 40  # of a number or a comment marker, which the end of the buffer may cut


class ValueTooLongError(Exception):
    pass


class JSONCursor:
    def __init__(self, file: IO[str]) -> None:
        self.file = file
        self.line = 1  # of `offset`
        self.text, self.offset, self.at_end = "", 0, False

    def peek_character(self) -> str:
        """Move to the next significant character and return it, or "" at the end of the file."""
        while True:
            start = filler.end() if (filler := FILLER.match(self.text, self.offset)) else 0
            if self._is_complete(start):
                self._move_to(start)
                return self.text[start : start + 1]
            self._read_block()

    def skip_character(self) -> None:
        self.offset += 1

    def decode_value(self, max_length: int) -> tuple[Any, str]:
        """Return the next value and its text. On `ValueTooLongError` the cursor stays before it."""
        self.peek_character()
        while True:
            try:
                value, end = JSON_DECODER.raw_decode(self.text, self.offset)
                if self._is_complete(end):
                    text = self.text[self.offset : end]
                    self._move_to(end)
                    return value, text
            except RecursionError as error:
                raise create_nesting_error(self.line) from error
            except ValueError as error:
                stop = getattr(error, "pos", self.offset)
                if self.at_end or ("\n" in self.text[stop:-1] and "string" not in str(error)):
                    last_line = self.line + self.text.count("\n", self.offset, stop)
                    raise create_syntax_error(self.line, last_line) from error
                if len(self.text) - self.offset > max_length:
                    raise ValueTooLongError from error
            self._read_block()

    def _is_complete(self, end: int) -> bool:
        return self.at_end or end + MAX_TOKEN_LENGTH < len(self.text)

    def _move_to(self, offset: int) -> None:
        self.line += self.text.count("\n", self.offset, offset)
        self.offset = offset

    def _read_block(self) -> None:
        block = self.file.read(max(BLOCK_BYTES, len(self.text) - self.offset))
        self.text, self.offset, self.at_end = self.text[self.offset :] + block, 0, not block


def create_syntax_error(first_line: int, last_line: int) -> InputError:
    if last_line <= first_line + 1:
        return InputError(_("Line %d is not valid JSON.") % first_line)
    message = _("The record on line %(first)d is not valid JSON by line %(last)d.")
    return InputError(message % {"first": first_line, "last": last_line})


def create_nesting_error(line: int) -> InputError:
    message = _("Line %(line)d is nested more than %(limit)d levels deep.")
    return InputError(message % {"line": line, "limit": limits.NESTING})


def check_nesting(value: Any, text: str, line: int) -> None:
    if isinstance(value, dict | list) and text.count("{") + text.count("[") > limits.NESTING:
        level: list[Any] = [value]
        for _depth in range(limits.NESTING):
            children = (
                child
                for parent in level
                for child in (parent.values() if isinstance(parent, dict) else parent)
            )
            level = [child for child in children if isinstance(child, dict | list)]
        if level:
            raise create_nesting_error(line)
