"""Reading the references' dependency parses from CoNLL-U."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, takewhile

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_comment_line, parse_line
from django.utils.translation import gettext as _

from evalsite.core.errors import InputError
from metrics.scoring.files import TextFile
from metrics.text.trees import Word, compute_depths, compute_token_heads


@dataclass(frozen=True)
class DependencyParse:
    line: int  # of its first word
    sentence: str
    characters: str  # of its words, without white space
    words: list[Word]


def read_parses(file: TextFile) -> list[DependencyParse]:
    blocks = groupby(enumerate(file.get_lines(), 1), key=lambda numbered: bool(numbered[1]))
    parses = [_read_block(file, block) for has_text, block in blocks if has_text]
    return [parse for parse in parses if parse]


def _read_block(file: TextFile, block: Iterator[tuple[int, str]]) -> DependencyParse | None:
    comments: dict[str, str | None] = {}
    sentence = characters = ""
    words: list[Word] = []
    lines, last_spelled_id = [], 0
    for line, text in block:
        if text.startswith("#"):
            comments.update(parse_comment_line(text))
            continue
        try:
            token = parse_line(text, DEFAULT_FIELDS)
        except ParseException as error:
            raise file.build_error(line, _("This is not CoNLL-U. %s") % error) from error
        number = token["id"]
        if isinstance(number, tuple) and number[1] == ".":  # an empty node
            continue
        # A range such as 3-4 spells the words in it, as "del" does "de" and "el".
        first, last = (number[0], number[2]) if isinstance(number, tuple) else (number, number)
        if first != len(words) + 1:
            message = _("Word %s should come next. An empty line must end each sentence.")
            raise file.build_error(line, message % (len(words) + 1))
        if first > last_spelled_id:
            joined = (token.get("misc") or {}).get("SpaceAfter") == "No"
            sentence += token["form"] + ("" if joined else " ")
            characters += _remove_whitespace(token["form"])
            last_spelled_id = last
        if isinstance(number, int):
            if token.get("head") is None or not _remove_whitespace(token["form"]):
                raise file.build_error(
                    line, _("A word needs its form in column 2 and its head in 7.")
                )
            words.append(Word(len(characters), token["head"]))
            lines.append(line)
    if not words:
        return None
    depths = compute_depths([word.head for word in words])
    for number, line in enumerate(lines, 1):
        if number not in depths:
            raise file.build_error(line, _("This word's heads do not lead to a root (head 0)."))
    return DependencyParse(lines[0], comments.get("text") or sentence.strip(), characters, words)


def compute_reference_heads(
    references: Mapping[int, str],
    parses: list[DependencyParse],
    file: TextFile,
    format_location: Callable[[int], str],
) -> dict[int, list[int]]:
    """The head of each token of each reference. A reference of two sentences takes two parses."""
    remaining = iter(parses)
    heads = {}
    for row, reference in references.items():
        expected, offset = _remove_whitespace(reference), 0
        words: list[Word] = []
        while offset < len(expected):
            parse = next(remaining, None)
            if parse is None:
                message = _("%(location)s: %(file)s ends before this reference is parsed.")
                raise InputError(message % {"location": format_location(row), "file": file.name})
            if not expected.startswith(parse.characters, offset):
                raise file.build_error(
                    parse.line, _describe_mismatch(parse, expected[offset:], format_location(row))
                )
            root = next((n for n, word in enumerate(words, 1) if not word.head), 0)
            words += [
                Word(offset + word.end, word.head + len(words) if word.head else root)
                for word in parse.words
            ]
            offset += len(parse.characters)
        heads[row] = compute_token_heads(reference, words)
    if extra := next(remaining, None):
        raise file.build_error(extra.line, _("There is no reference left for this parse."))
    return heads


def _describe_mismatch(parse: DependencyParse, expected: str, location: str) -> str:
    ends = (word.end for word in parse.words)
    start = max(takewhile(lambda end: expected[:end] == parse.characters[:end], ends), default=0)
    return _(
        "The parse does not match its sentence (%(location)s). Spaces aside, it has “%(found)s” "
        "where the sentence has “%(expected)s”."
    ) % {
        "location": location,
        "found": parse.characters[start:][:20],
        "expected": expected[start:][:20],
    }


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())
