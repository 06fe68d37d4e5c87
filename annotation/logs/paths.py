"""Field paths, which address a value in a record.

result.intent     a column, then keys inside the JSON that it holds
intents[0].name   an entry of a list; [-1] is the last
actions[].say     every entry, joined by line breaks
data["a.b"]       a key that contains punctuation; a quotation mark in it is doubled
text|transcript   the first of these that is not empty
{domain}_{act}    a template: several fields formatted into one text
.                 the whole record
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from annotation.logs.literals import decode_container
from annotation.outputs.json_text import encode_text

type Step = str | int | None  # a key, an index, or every entry

QUOTED_KEY = r'\["(?:[^"]|"")*+"\]'
STEP = re.compile(rf"(?P<quoted>{QUOTED_KEY})|\[(?P<index>-?\d{{1,9}})?\]|(?P<key>[^.\[]+)")
# A quoted key is matched only so that the braces in it are skipped.
TEMPLATE_PART = re.compile(rf"{QUOTED_KEY}|\{{(?P<field>(?:{QUOTED_KEY}|[^{{}}])++)\}}")
# The suffix of a path inside a parse. If only the suffix is absent, the model did answer.
INSIDE_ANSWER = re.compile(r"(?:(?:^|\.)(?:intents?|name|display_?name|label)|\[-?\d*\])+$", re.I)
ABSENT: Any = object()


class Condition(NamedTuple):
    path: str
    is_equality: bool
    value: str


@lru_cache(maxsize=4096)
def parse_steps(path: str) -> tuple[Step, ...]:
    return tuple(map(_parse_step, STEP.finditer(path)))


def _parse_step(match: re.Match[str]) -> Step:
    if match["quoted"]:
        return match["quoted"][2:-2].replace('""', '"')
    return int(match["index"]) if match["index"] else match["key"]


def format_steps(steps: Sequence[Step]) -> str:
    path = ""
    for step in steps:
        if isinstance(step, str):
            path = get_child_path(path, step)
        else:
            path += f"[{'' if step is None else step}]"
    return path


def format_pointer(steps: Sequence[Step]) -> str:
    """Return the JSON Pointer of keys and indexes."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def format_name(path: str) -> str:
    """Return the path's keys joined by dots, without quoting or indexes."""
    return ".".join(step for step in parse_steps(path) if isinstance(step, str))


@lru_cache(maxsize=4096)
def split_alternatives(path: str) -> list[str]:
    return re.findall(rf"(?:{QUOTED_KEY}|[^|])+", path)


def split_template(path: str) -> list[str]:
    """Return literal texts alternating with fields; only `path` if it is no template."""
    pieces, position = [], 0
    for match in TEMPLATE_PART.finditer(path):
        if match["field"]:
            pieces += [path[position : match.start()], match["field"]]
            position = match.end()
    return [*pieces, path[position:]]


@lru_cache(maxsize=4096)
def get_template_fields(path: str) -> list[str]:
    return split_template(path)[1::2]


@lru_cache(maxsize=4096)
def get_simple_paths(path: str) -> list[str]:
    """Return the paths in a template or a list of alternatives."""
    fields = get_template_fields(path) or [path]
    return [simple for field in fields for simple in split_alternatives(field)]


def get_child_path(parent: str, key: str) -> str:
    if not key or re.search(r"[.\[\]|{}]", key):
        return f'{parent}["{key.replace('"', '""')}"]'
    return f"{parent}.{key}" if parent else key


def join_paths(parent: str, path: str) -> str:
    """Return `path` relative to the value at `parent`."""
    if parent == ".":
        return path
    return "|".join(f"{parent}.{simple}" for simple in split_alternatives(path))


def parse_condition(text: str) -> Condition | None:
    """Parse `path=value` or `path!=value`."""
    match = re.fullmatch(r"(.+?)(!?=)(.*)", text, re.DOTALL)
    return Condition(match[1].strip(), match[2] == "=", match[3].strip()) if match else None


def iter_matches(value: Any, steps: Sequence[Step]) -> Iterator[Any]:
    """Yield every value that `steps` address: several only if a step is "every entry"."""
    for position, step in enumerate(steps):
        value = decode_container(value)
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step is None:
            for entry in value:
                yield from iter_matches(entry, steps[position + 1 :])
            return
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return
    yield value


def get_matches(record: Any, path: str) -> list[Any]:
    """Return the values of the first alternative that has a non-empty one."""
    empty_matches: list[Any] = []
    for simple in get_simple_paths(path):
        matches = list(iter_matches(record, parse_steps(simple)))
        if any(match not in (None, "") for match in matches):
            return matches
        empty_matches = empty_matches or matches
    return empty_matches


def get_value(record: Any, path: str) -> Any:
    """Return the first value at `path`, decoded if it serializes a container, or ABSENT."""
    return decode_container(next(iter(get_matches(record, path)), ABSENT))


def get_text(record: Any, path: str) -> str:
    """Return the text at `path`: "" if absent, and JSON for a value that is no string."""
    if not get_template_fields(path):
        return "\n".join(filter(None, map(encode_text, get_matches(record, path))))
    pieces = split_template(path)
    pieces[1::2] = [get_text(record, field) for field in pieces[1::2]]
    return "".join(pieces) if any(pieces[1::2]) else ""


def iter_fields(
    record: dict[str, Any], parent: str = "", depth: int = 5
) -> Iterator[tuple[str, Any]]:
    """Yield the path and the decoded value of each field, and of the fields of nested objects."""
    for key, value in record.items():
        path, value = get_child_path(parent, key), decode_container(value)
        yield path, value
        if depth and isinstance(value, dict):
            yield from iter_fields(value, path, depth - 1)


def remove_field(record: dict[str, Any], steps: Sequence[Step]) -> dict[str, Any]:
    """Return a copy of `record` without the field. A list on the way to it is removed whole."""
    result = dict(record)
    if steps and (key := str(steps[0])) in result:
        child = decode_container(result[key]) if steps[1:] else None
        result[key] = remove_field(child, steps[1:]) if isinstance(child, dict) else None
        if not result[key]:
            del result[key]
    return result
