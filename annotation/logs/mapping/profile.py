"""Describes the values of a file's fields, from a sample of its records."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from annotation.logs import paths
from annotation.logs.literals import decode_container
from annotation.logs.mapping import names
from annotation.logs.mapping.documents import LIST_PATHS, is_document
from annotation.logs.mapping.message_formats import RESPONSE_MARKERS
from annotation.logs.mapping.platforms import CHAT_PLATFORM, PARSE, PLATFORMS
from annotation.logs.mapping.responses import read_response
from annotation.logs.readers.headers import normalize_name
from annotation.logs.readers.source import Record, Source
from annotation.outputs.types import Reply

PRIVATE_PREFIX = "__evalsite_"  # of the keys that `conversations` adds to a row
MAX_FIELD_COUNT = 2000
NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+(?:e[-+]?\d+)?%?\s*", re.I)
BOOLEAN = re.compile(r"true|false|yes|no|pass(?:ed)?|fail(?:ed)?|是|否|对|错|正确|错误", re.I)
IDENTIFIER_VALUE = re.compile(r"[\da-f-]{16,}|[a-z]{1,8}[-_]?\d{2,}", re.I)
SENTENCE = re.compile(
    r"[.!?,。！？，…]$|[.!?,] |[。！？，\n]|(?<!\S)(?:\S+\s+){5}|[\u4e00-\u9fff]{13}|.{100}"
)
BLANK_TEXTS = ("", "-", "na", "n/a", "#n/a", "nan", "none", "null")
PARSE_KEYS = {"intent", "name", "label", "missing", *paths.get_simple_paths(PARSE.marker)}


def get_field_name(path: str) -> str:
    """Return the normalized last key of a path."""
    keys = [step for step in paths.parse_steps(path) if isinstance(step, str)]
    return normalize_name(keys[-1]) if keys else ""


class Profile:
    def __init__(self, sample: Sequence[Record], header: Sequence[str] | None = None) -> None:
        self.records = [*sample]
        self.raw_sample = [record.cells for record in sample]
        self.sample = [
            {key: decode_container(value) for key, value in cells.items()}
            for cells in self.raw_sample
        ]
        keys = header or {key: None for cells in self.sample for key in cells}
        self.column_names = [key for key in keys if not key.startswith(PRIVATE_PREFIX)]
        self.columns = [paths.get_child_path("", key) for key in self.column_names]
        self._values: dict[str, list[Any]] = {}
        self._texts: dict[str, list[str]] = {}

    @cached_property
    def fields(self) -> list[str]:
        """The columns, then the paths into them, shallowest first."""
        nested = {path: None for cells in self.sample for path, _ in paths.iter_fields(cells)}
        fields = [
            p for p in dict.fromkeys(self.columns) | nested if not p.startswith(PRIVATE_PREFIX)
        ]
        return sorted(fields, key=lambda path: len(paths.parse_steps(path)))[:MAX_FIELD_COUNT]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {normalize_name(paths.format_name(path)): path for path in reversed(self.fields)}

    def resolve_path(self, path: str) -> str:
        """Return the path as the file spells it, whatever case and spacing the user typed."""
        if path in self.fields:
            return path
        if spelling := self._spellings.get(normalize_name(path)):
            return spelling
        pieces = paths.split_template(path)
        pieces[1::2] = [f"{{{self.resolve_path(field)}}}" for field in pieces[1::2]]
        return "".join(pieces)

    def get_children(self, path: str) -> list[str]:
        steps = paths.parse_steps(path)
        return [field for field in self.fields if paths.parse_steps(field)[:-1] == steps]

    def get_values(self, path: str) -> list[Any]:
        """Return the values that are not empty."""
        if path not in self._values:
            is_column = path in self.column_names and paths.parse_steps(path) == (path,)
            values = (c.get(path) if is_column else paths.get_value(c, path) for c in self.sample)
            self._values[path] = [v for v in values if v not in (paths.ABSENT, None, "", [], {})]
        return self._values[path]

    def get_texts(self, path: str) -> list[str]:
        """Return the scalar values as text, without the markers of a missing value."""
        if path not in self._texts:
            texts = (
                str(v).strip() for v in self.get_values(path) if not isinstance(v, dict | list)
            )
            self._texts[path] = [text for text in texts if text[:5].lower() not in BLANK_TEXTS]
        return self._texts[path]

    def has_path(self, path: str) -> bool:
        return any(paths.get_value(cells, path) is not paths.ABSENT for cells in self.sample)

    def has_column(self, path: str | None) -> bool:
        """Like `has_path`, for a path as the user typed it."""
        return bool(path and self.has_path(self.resolve_path(path)))

    def find_by_name(
        self, candidate_names: Iterable[str], used: set[str], *, depth: int = 1
    ) -> Iterator[str]:
        """Yield the unused fields that have one of the names: shallowest, then likeliest first."""
        by_name: dict[tuple[int, str], str] = {}
        for path in self.fields:
            steps = paths.parse_steps(path)
            if len(steps) <= depth and path not in used and str(steps[0]) not in used:
                by_name.setdefault((len(steps), get_field_name(path)), path)
        keys = ((level + 1, name) for level in range(depth) for name in candidate_names)
        return filter(None, map(by_name.get, keys))

    def get_share(self, path: str, predicate: Callable[[str], object]) -> float:
        """Return the share of the scalar values for which `predicate` is true."""
        texts = self.get_texts(path)
        return sum(bool(predicate(text[:300])) for text in texts) / len(texts) if texts else 0

    def is_number(self, path: str) -> bool:
        return (
            self.get_share(path, lambda t: NUMBER.fullmatch(unicodedata.normalize("NFKC", t))) > 0.5
        )

    def is_integer(self, path: str) -> bool:
        return self.get_share(path, re.compile(r"\d[\d,]*(?:\.0)?").fullmatch) == 1

    def is_boolean(self, path: str) -> bool:
        return self.get_share(path, BOOLEAN.fullmatch) == 1

    def is_identifier(self, path: str) -> bool:
        return self.is_number(path) or self.get_share(path, IDENTIFIER_VALUE.fullmatch) > 0.9

    def is_text(self, path: str) -> bool:
        is_scalar = 2 * len(self.get_texts(path)) > len(self.get_values(path))
        return is_scalar and not (self.is_number(path) or self.is_boolean(path))

    def is_prose(self, path: str) -> bool:
        """Return True if the distinct values read like sentences, and not like labels."""
        texts = {text[:300] for text in self.get_texts(path)}
        return sum(bool(SENTENCE.search(text)) for text in texts) > 0.2 * len(texts)

    def is_free_text(self, path: str) -> bool:
        """Return True for prose, and for phrases that seldom repeat, such as short answers."""
        texts = self.get_texts(path)
        is_varied = len(texts) >= 30 and len(set(texts)) > 0.8 * len(texts)
        has_spaces = self.get_share(path, lambda text: " " in text) > 0.3
        return self.is_prose(path) or (is_varied and has_spaces)

    def is_unique(self, path: str) -> bool:
        """Return True if no two records have the same value. The rows of one record may."""
        pairs = {(record.line, paths.get_text(record.cells, path)) for record in self.records}
        values = [value for _line, value in pairs if value]
        return len(set(values)) == len(values) > 0

    def holds(self, path: str, value_type: type) -> bool:
        values = self.get_values(path)
        return bool(values) and all(isinstance(value, value_type) for value in values)

    def is_serialized(self, path: str) -> bool:
        """Return True if the file has the field's objects as text, not as nested JSON."""
        steps = paths.parse_steps(path)
        values = (v for cells in self.raw_sample for v in paths.iter_matches(cells, steps))
        return any(isinstance(value, str) and value for value in values)

    def holds_model_names(self, path: str) -> bool:
        pattern = re.compile(r"[\w./:-]*(?:\d+b|[-/.:]v?\d)[\w./:-]*", re.I)
        return not self.is_prose(path) and (
            self.get_share(
                path, lambda t: pattern.fullmatch(t) or names.MODEL_FAMILY.search(t.lower())
            )
            > 0.5
        )

    def holds_responses(self, path: str) -> bool:
        """Return True for the responses of an LLM API, and for assistant messages."""
        values = self.get_values(path)[:50]
        if path == ".":
            values = [cells for cells in values if not cells.keys().isdisjoint(RESPONSE_MARKERS)]
        return any(isinstance(read_response(value), Reply) for value in values)

    def holds_documents(self, path: str) -> bool:
        lists = (
            paths.get_value(value, LIST_PATHS) if isinstance(value, dict) else value
            for value in self.get_values(path)
        )
        entries = [value[0] for value in lists if isinstance(value, list) and value]
        return bool(entries) and all(map(is_document, entries))

    def holds_rankings(self, path: str) -> bool:
        def is_ranking(value: Any) -> bool:
            if isinstance(value, dict):
                has_scores = all(NUMBER.fullmatch(str(score)) for score in value.values())
                return has_scores and PARSE_KEYS.isdisjoint(value)
            return isinstance(value, list)

        values = self.get_values(path)
        return bool(values) and all(map(is_ranking, values))

    def find_platform(self, path: str) -> str:
        """Return the key of the NLU platform whose responses are at `path`, or ""."""
        if any(isinstance(value, dict) for value in self.get_values(path)):
            for key, platform in PLATFORMS.items():
                signature = paths.join_paths(path, platform.signature or platform.marker)
                if key != CHAT_PLATFORM and self.get_values(signature):
                    return key
        return ""


_profiles: WeakKeyDictionary[Source, Profile] = WeakKeyDictionary()


def get_profile(source: Source) -> Profile:
    """Return the profile of the source's current sample, which is computed once per rewrite."""
    if source not in _profiles or _profiles[source].records != source.sample:
        _profiles[source] = Profile(source.sample, source.header)
    return _profiles[source]
