"""Undoes the ways in which exports encode their records, before their columns are inferred."""

import re
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from django.utils.translation import gettext_noop

from annotation.logs.literals import JSON_DECODER, decode_container
from annotation.logs.mapping import names
from annotation.logs.mapping.outputs import parse_column_name
from annotation.logs.mapping.profile import get_profile
from annotation.logs.notes import Note
from annotation.logs.readers.headers import normalize_name
from annotation.logs.readers.source import Cells, Source
from annotation.logs.sql import quote_literal
from evalsite.core.tables import FORMULA, unescape_formula

INDEXED_COLUMN = re.compile(r"(.+?(?:messages|documents))\.(\d+)\.(.+)")
INDEXED_KEY = re.compile(r"(.+?)\.(\d+)\.(.+)")


def decode_json_strings(source: Source) -> None:
    """Decode the columns whose every cell was serialized as JSON, so that a text is quoted."""

    def is_encoded(column: str) -> bool:
        texts = [value for record in source.sample if (value := record.cells.get(column))]
        is_quoted = [isinstance(text, str) and text.startswith('"') for text in texts]
        return any(is_quoted) and all(_decode_json(text) is not text for text in texts)

    def decode_cells(cells: Cells) -> list[Cells]:
        return [{k: _decode_json(v) if k in columns else v for k, v in cells.items()}]

    if columns := [*filter(is_encoded, source.columns)]:
        source.rewrite(decode_cells)
        message = gettext_noop("The cells of these columns were decoded as JSON: %(columns)s.")
        source.notes["decoded"] = Note(message, columns=", ".join(columns))


def _decode_json(value: Any) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return JSON_DECODER.decode(value)
    return value


def unescape_formulas(source: Source) -> None:
    """Remove the apostrophe that a CSV export puts before text that looks like a formula."""
    read = source.read

    source.read = lambda: (
        (line, {key: unescape_formula(text) for key, text in cells.items()})
        for line, cells in read()
    )
    if source.sql:
        pattern = quote_literal(f"^'{FORMULA.pattern}")
        is_escaped = f"regexp_matches(COLUMNS(*), {pattern})"
        source.sql = rf"""(SELECT CASE WHEN {is_escaped} THEN COLUMNS(*)[2:] ELSE COLUMNS(*) END
            AS "\0" FROM {source.sql})"""


def nest_indexed_columns(source: Source) -> None:
    """Rebuild the lists that OpenInference flattens, as in `llm.input_messages.0.message.role`."""
    if any(map(INDEXED_COLUMN.fullmatch, source.columns)):
        source.rewrite(lambda cells: [_nest_lists(cells, INDEXED_COLUMN)])


def _nest_lists(cells: Cells, pattern: re.Pattern[str]) -> Cells:
    nested: Cells = {}
    lists: dict[str, dict[int, Cells]] = {}
    for key, value in cells.items():
        if not (match := pattern.fullmatch(key)):
            nested[key] = value
        elif value not in (None, ""):
            lists.setdefault(match[1], {}).setdefault(int(match[2][:9]), {})[match[3]] = value
    return nested | {
        key: [_nest_lists(entries[index], INDEXED_KEY) for index in sorted(entries)]
        for key, entries in lists.items()
    }


def zip_turn_lists(source: Source) -> None:
    """Turn a list of prompts, and a list of replies per model, into one conversation per model.

    Chatbot Arena's tables have this form.
    """
    profile = get_profile(source)
    lists = {
        column: profile.get_values(path)
        for column, path in zip(profile.column_names, profile.columns, strict=True)
        if profile.holds(path, list) and profile.holds(f"{path}[0]", str)
    }
    prompt = next((c for c in lists if names.PROMPT_LIST.fullmatch(normalize_name(c))), None)
    if prompt is None:
        return
    replies = [
        column
        for column, values in lists.items()
        if parse_column_name(normalize_name(column))[1] in ("reply", "output")
        and [*map(len, values)] == [*map(len, lists[prompt])]
    ]

    def read_list(value: Any) -> list[Any]:
        return decoded if isinstance(decoded := decode_container(value), list) else [value]

    def zip_lists(cells: Cells) -> list[Cells]:
        row = {key: value for key, value in cells.items() if key != prompt}
        for column in replies:
            exchanges = zip_longest(read_list(cells.get(prompt)), read_list(cells.get(column)))
            row[column] = [
                {"role": role, "content": text}
                for exchange in exchanges
                for role, text in zip(("user", "assistant"), exchange, strict=True)
            ]
        return [row]

    if replies:
        source.rewrite(zip_lists)
