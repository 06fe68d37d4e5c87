"""JSON values as text: verbatim, or as an outline for readers who are not programmers."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

MAX_DEPTH = 12  # deeper documents stay JSON, since indentation would grow quadratically
MAX_INLINE_LENGTH = 160
INDENT = "  "


def encode_text(value: object) -> str:
    """Return a string unchanged, None as "", and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def format_json_text(text: str) -> str:
    """Text that is not a JSON object or array is returned unchanged."""
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            if value := json.loads(text, parse_float=str, parse_int=str):  # keeps every digit
                outline = "\n".join(_iter_lines(value, depth=0))
                return outline.encode(errors="replace").decode()  # lone surrogates
    return text


def _iter_lines(container: dict[str, Any] | list[Any], depth: int) -> Iterator[str]:
    if depth > MAX_DEPTH:
        raise ValueError(f"The document is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(container, dict):
        entries = [(f"{key}:", value) for key, value in container.items()]
    else:
        entries = [("-", value) for value in container]
    for label, value in entries:
        if (inline := _format_inline(value)) is not None:
            yield f"{INDENT * depth}{label} {inline}"
        elif isinstance(container, list):  # the first line shares the bullet's
            lines = _iter_lines(value, depth + 1)
            yield f"{INDENT * depth}{label} {next(lines).removeprefix(INDENT * (depth + 1))}"
            yield from lines
        else:
            yield f"{INDENT * depth}{label}"
            yield from _iter_lines(value, depth + 1)


def _format_inline(value: Any) -> str | None:
    """None for a container that is nested or longer than MAX_INLINE_LENGTH."""
    if not isinstance(value, dict | list):
        return _format_scalar(value)
    members = value.values() if isinstance(value, dict) else value
    if any(isinstance(member, dict | list) for member in members):
        return None
    if isinstance(value, dict):
        inline = "{" + ", ".join(f"{k}: {_format_scalar(v)}" for k, v in value.items()) + "}"
    else:
        inline = "[" + ", ".join(map(_format_scalar, value)) + "]"
    return inline if len(inline) <= MAX_INLINE_LENGTH else None


def _format_scalar(value: object) -> str:
    return value if value and isinstance(value, str) else json.dumps(value)
