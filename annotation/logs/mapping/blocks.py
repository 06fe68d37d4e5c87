"""Reads the content of one message, in any vendor's format: text, tool calls and attachments."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from annotation.logs import paths
from annotation.logs.mapping.events import Event, EventKind
from annotation.logs.mapping.message_formats import (
    ANSWER_OBJECT_KEYS,
    ATTACHMENTS,
    BLOCK_FORMATS,
    BLOCK_TEXT_PATHS,
    KEYED_BLOCK_TYPES,
)
from annotation.outputs.json_text import encode_text

THINK_START, THINK_END = "<think>", "</think>"
THINK_TAG = re.compile(r"\s*<(think|thinking)>")
CALL_ID_KEYS = "tool_use_id|tool_call_id|call_id|toolCallId|toolUseId|id"


def split_reasoning(text: str) -> Iterator[Event]:
    """Separate the <think> or <thinking> block that a model put before its reply."""
    # A token limit may have cut the closing tag, and a chat template supplied the opening one.
    if tag := THINK_TAG.match(text):
        reasoning, _end, answer = text[tag.end() :].partition(f"</{tag[1]}>")
    else:
        reasoning, _end, answer = text.partition(THINK_END)
    if tag or (answer[:1] == "\n" and THINK_START not in reasoning):
        yield Event(EventKind.REASONING, reasoning.strip())
        text = answer.strip()
    yield Event(EventKind.BOT, text)


def read_content(content: Any, kind: EventKind) -> Iterator[Event]:
    if isinstance(content, dict) and isinstance(content.get("parts"), list):
        content = content["parts"]
    elif isinstance(content, dict) and content and content.keys() <= ANSWER_OBJECT_KEYS:
        if content.get("thought"):
            yield Event(EventKind.REASONING, encode_text(content["thought"]))
        content = content.get("answer")
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict):
            yield from read_block(block, kind)
        elif isinstance(block, str) and kind == EventKind.BOT:
            yield from split_reasoning(block)
        elif block is not None:
            yield Event(kind, encode_text(block))


def read_block(block: dict[str, Any], kind: EventKind) -> Iterator[Event]:
    block_type, block = _unwrap_block(block)
    match get_block_kind(block_type):
        case "text" if block.get("thought"):
            yield Event(EventKind.REASONING, get_field(block, "text"))
        case "text":
            yield from read_content(_get_block_text(block_type, block), kind)
        case "call":
            yield (call := read_call({"type": block_type} | block))
            if result := get_field(block, "output|results"):  # a tool that the vendor hosts
                yield replace(call, kind=EventKind.RESULT, text=result)
        case "result":
            result = join_text(get_raw(block, "content", "output", "response", "result"))
            yield Event(
                EventKind.RESULT, result, get_field(block, "name"), get_field(block, CALL_ID_KEYS)
            )
        case "reasoning" | "refusal" | "system" as block_kind:
            yield Event(EventKind(block_kind), _get_block_text(block_type, block))
        case "ignored":
            pass
        case _ if block_type in ATTACHMENTS:
            yield Event(kind, f"[{ATTACHMENTS[block_type]}]")
        case _:
            yield Event(kind, encode_text(block))


def _unwrap_block(block: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the block's type and fields. Gemini and Bedrock name the type by a key."""
    block = {key.removeprefix("message_content."): value for key, value in block.items()}
    if isinstance(block_type := get_raw(block, "type", "content_type"), str):
        return block_type, block
    for key, value in block.items():
        if isinstance(value, dict) and (key in KEYED_BLOCK_TYPES or key in ATTACHMENTS):
            return key, value
    return "text" if isinstance(block.get("text"), str) else "", block


def get_block_kind(block_type: str) -> str | None:
    if block_type in BLOCK_FORMATS:
        return BLOCK_FORMATS[block_type]
    if block_type.endswith(("_tool_result", "_call_output")):
        return "result"
    return "call" if block_type.endswith(("_tool_use", "_call")) else None


def _get_block_text(block_type: str, block: dict[str, Any]) -> str:
    if path := BLOCK_TEXT_PATHS.get(block_type):
        return paths.get_text(block, path).strip()
    return join_text(get_raw(block, block_type, "summary", "text", "content"))


def read_call(call: Any) -> Event:
    if not isinstance(call, dict):
        return Event(EventKind.CALL, "", encode_text(call))
    fields = {key.rpartition(".")[2]: value for key, value in call.items()}
    for key in ("tool_call", "function", "custom", "request"):
        if isinstance(inner := fields.get(key), dict):
            return read_call({"id": fields.get("id")} | inner)
    arguments = get_field(fields, "arguments|input|args|parameters|action|queries|code")
    name = get_field(fields, "name|toolName|tool_name|api_name|function_name|function|type")
    return Event(EventKind.CALL, arguments, name, get_field(fields, CALL_ID_KEYS))


def get_raw(block: dict[str, Any], *keys: str) -> Any:
    return next((block[key] for key in keys if block.get(key) not in (None, "", [])), None)


def get_field(block: Any, keys: str) -> str:
    """Return the first value, as text, of the keys in `a|b`."""
    return encode_text(get_raw(block, *keys.split("|"))) if isinstance(block, dict) else ""


def join_text(content: Any) -> str:
    """Join text blocks. Any other structure, such as a tool's JSON result, stays whole."""
    if isinstance(content, dict) and isinstance(content.get("parts"), list):
        content = content["parts"]
    blocks = [content] if isinstance(content, dict) and "content_type" in content else content
    if isinstance(blocks, list) and all(map(_is_text_block, blocks)):
        return "\n".join(event.text for event in read_content(blocks, EventKind.UNKNOWN))
    return encode_text(content)


def _is_text_block(block: Any) -> bool:
    if not isinstance(block, dict):
        return isinstance(block, str)
    has_one_key = sum(value is not None for value in block.values()) == 1
    if not (has_one_key or "type" in block or "content_type" in block):
        return False
    block_type = _unwrap_block(block)[0]
    return BLOCK_FORMATS.get(block_type) in ("text", "ignored") or block_type in ATTACHMENTS
