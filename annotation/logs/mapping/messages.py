"""Reads a list of chat messages, in any vendor's format, as a flat sequence of events."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import batched, pairwise
from typing import Any, TypeGuard

from annotation.logs import paths
from annotation.logs.literals import decode_container
from annotation.logs.mapping.blocks import (
    get_block_kind,
    get_field,
    get_raw,
    join_text,
    read_block,
    read_call,
    read_content,
    split_reasoning,
)
from annotation.logs.mapping.events import Event, EventKind
from annotation.logs.mapping.message_formats import (
    CONTENT_KEYS,
    DIALOGUE_SPEAKER_KEYS,
    DIALOGUE_SPEAKERS,
    EXCHANGE_CALLS_PATH,
    MESSAGE_WRAPPERS,
    NAMED_SPEAKER_KEYS,
    PAIR_KEYS,
    REASONING_KEYS,
    SPEAKER_KEYS,
    SPEAKERS,
    TOOL_CALL_KEYS,
)
from annotation.logs.readers.scan import BLANK_VALUES
from annotation.outputs.json_text import encode_text

BOT_MESSAGE_KEYS = (*REASONING_KEYS, *TOOL_CALL_KEYS, "refusal", "observation")
TRANSCRIPT_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")


def read_events(value: Any) -> list[Event]:
    """Return the events of a list of messages or of a transcript, and none for other values."""
    value = decode_container(value)
    if isinstance(value, str) and TRANSCRIPT_SPEAKER.match(value):
        pairs = batched(TRANSCRIPT_SPEAKER.split(value)[1:], 2, strict=True)
        value = [{"role": speaker, "content": text} for speaker, text in pairs]
    if not isinstance(value, list):
        return []
    if _is_snapshot_list(value):
        value = value[-1]
    return [event for entry in value for event in read_message(entry)]


def _is_snapshot_list(entries: list[Any]) -> bool:
    """Return True if each entry is the conversation so far, which the next one extends."""
    return len(entries) > 1 and all(
        isinstance(first, list)
        and isinstance(second, list)
        and len(first) < len(second)
        and first == second[: len(first)]
        for first, second in pairwise(entries)
    )


def read_message(entry: Any) -> Iterator[Event]:
    if isinstance(entry, list) and all(isinstance(message, dict) for message in entry):
        yield from read_events(entry)
    elif isinstance(entry, list) and len(entry) == 2:
        yield from _read_pair(*entry)
    if not isinstance(entry, dict):
        return
    if entry.keys() == {"role", "content"} and isinstance(text := entry["content"], str):
        if entry["role"] == "user":  # most messages have this form, which needs no search
            yield Event(EventKind.USER, text)
            return
        if entry["role"] == "assistant":
            yield from split_reasoning(text)
            return
    message = _unwrap_message(entry)
    speaker_key, kind = find_speaker(message)
    if kind is None:
        yield from _read_unattributed(message)
        return
    content_key = _find_content_key(message, speaker_key, kind)
    content = message.get(content_key)
    if kind == EventKind.RESULT:
        call_id = get_field(message, "tool_call_id|call_id")
        yield Event(kind, join_text(content), paths.get_text(message, "name|author.name"), call_id)
    elif kind == EventKind.CALL:  # ShareGPT: the content is one call or a list of calls, as JSON
        calls = decode_container(content) if content else message
        for call in calls if isinstance(calls, list) else [calls]:
            yield read_call(call)
    elif kind == EventKind.BOT and message.get("recipient") not in (None, "all", "user"):  # ChatGPT
        yield Event(EventKind.CALL, join_text(content), encode_text(message["recipient"]))
    elif kind == EventKind.BOT:
        yield from _read_bot_message(message, content)
        read_keys = (*SPEAKER_KEYS, speaker_key, *CONTENT_KEYS, *BOT_MESSAGE_KEYS)
        unread_keys = [key for key in message if key not in read_keys]
        if attributes := {k: message[k] for k in unread_keys if message[k] not in BLANK_VALUES}:
            yield Event(kind, attributes=attributes)
    else:
        attributes = {
            key: value
            for key, value in message.items()
            if key not in (speaker_key, content_key) and (key not in CONTENT_KEYS or value)
        }
        events = list(read_content(content, kind))
        yield from (event for event in events if event.kind != kind)
        texts = [event.text for event in events if event.kind == kind]
        if texts or not events:  # a user message that only carries tool results is no turn
            yield Event(kind, "\n".join(filter(None, texts)), attributes=attributes)


def find_speaker(message: dict[str, Any]) -> tuple[str, EventKind | None]:
    """Return the key that names the speaker, and the kind of message."""
    known_keys = [key for key in SPEAKER_KEYS if key in message]
    for key in known_keys or [key for key in message if key not in CONTENT_KEYS]:
        value = message[key]
        name = value.get("role") if isinstance(value, dict) and known_keys else value
        if isinstance(name, str) and len(name) < 30 and (kind := _get_speaker_kind(key, name)):
            return key, EventKind(kind)
    return "", None


@lru_cache(maxsize=256)
def _get_speaker_kind(key: str, name: str) -> str | None:
    name = unicodedata.normalize("NFKC", name).strip(" .:").lower()
    return (SPEAKERS | DIALOGUE_SPEAKERS if key in DIALOGUE_SPEAKER_KEYS else SPEAKERS).get(name)


def read_history(value: Any) -> list[Event]:
    """Read a context cell, in which entries need not name their speaker."""
    entries = decode_container(value)
    if not isinstance(entries, list):
        text = encode_text(value)
        return read_events(text) or ([Event(EventKind.UNKNOWN, text)] if text.strip() else [])
    return [
        event
        for entry in entries
        for event in list(read_message(entry)) or [Event(EventKind.UNKNOWN, read_text(entry))]
    ]


def read_text(entry: Any) -> str:
    """Return the text of a list entry that is a string or has a content key."""
    content = get_raw(entry, *CONTENT_KEYS) if isinstance(entry, dict) else None
    return join_text(entry if content is None else content)


def _unwrap_message(entry: dict[str, Any]) -> dict[str, Any]:
    """Remove an envelope: `{"message": {…}}`, or OpenInference's `message.` prefix on keys."""
    message = {key.removeprefix("message."): value for key, value in entry.items()}
    for key in MESSAGE_WRAPPERS:
        if is_wrapped_message(inner := message.get(key)):
            if "lc" in message and isinstance(message.get("id"), list):  # LangChain's class path
                message["type"] = next(reversed(message["id"]), "")
            return {k: v for k, v in message.items() if k != key} | inner
    return message


def is_wrapped_message(value: Any) -> TypeGuard[dict[str, Any]]:
    return isinstance(value, dict) and (
        not value.keys().isdisjoint(("role", "content", "tool_calls"))
        or get_block_kind(str(value.get("type"))) in ("call", "result", "reasoning")
    )


def _find_content_key(message: dict[str, Any], speaker_key: str, kind: EventKind) -> str:
    present = [key for key in CONTENT_KEYS if key in message]
    if present or kind not in (EventKind.USER, EventKind.BOT) or speaker_key in ("role", "event"):
        return next((key for key in present if message[key] not in (None, "", [])), "")
    texts = [key for key, value in message.items() if key != speaker_key and isinstance(value, str)]
    return max(texts, key=lambda key: len(message[key]), default="")


def _read_pair(first: Any, second: Any) -> Iterator[Event]:
    """Read `[speaker, text]` or `[query, reply]`."""
    if isinstance(first, str) and first.lower() in SPEAKERS:
        yield from read_message({"role": first, "content": second})
    elif isinstance(first, str) and isinstance(second, str | None):
        yield Event(EventKind.USER, first)
        if second is not None:
            yield Event(EventKind.BOT, second)


def _read_unattributed(message: dict[str, Any]) -> Iterator[Event]:
    """Read an item of the Responses API, or an exchange such as {"human": …, "assistant": …}."""
    block_type = str(message.get("type"))
    if get_block_kind(block_type) not in (None, "text"):
        yield from read_block(message, EventKind.BOT)
    elif _has_unknown_speaker(message):
        yield Event(
            EventKind.UNKNOWN, read_text(message), get_field(message, "|".join(SPEAKER_KEYS))
        )
    elif keys := next((pair for pair in PAIR_KEYS if pair[0] in message), None):
        if message.get("system"):
            yield Event(EventKind.SYSTEM, join_text(message["system"]))
        if keys[1] in message or len(message) == 1:
            attributes = {k: v for k, v in message.items() if k not in (*keys, "system")}
            attributes = paths.remove_field(attributes, paths.parse_steps(EXCHANGE_CALLS_PATH))
            yield Event(EventKind.USER, join_text(message[keys[0]]), attributes=attributes)
        if keys[1] in message:
            yield from map(read_call, paths.get_matches(message, EXCHANGE_CALLS_PATH))
            yield Event(EventKind.BOT, join_text(message[keys[1]]))


def _has_unknown_speaker(message: dict[str, Any]) -> bool:
    if not message.keys().isdisjoint(NAMED_SPEAKER_KEYS):
        return bool(get_raw(message, *CONTENT_KEYS))
    is_block = get_block_kind(str(message.get("type")))
    return bool("type" in message and message.get("content") and not is_block)


def _read_bot_message(message: dict[str, Any], content: Any) -> Iterator[Event]:
    if isinstance(extra_fields := message.get("additional_kwargs"), dict):  # LangChain
        message = extra_fields | {key: value for key, value in message.items() if value}
    for key in REASONING_KEYS:
        if message.get(key):
            yield Event(EventKind.REASONING, join_text(message[key]))
    events = list(read_content(content, EventKind.BOT)) or [Event(EventKind.BOT)]
    if isinstance(refusal := message.get("refusal"), str) and refusal:
        events.append(Event(EventKind.REFUSAL, refusal))
    # LangChain repeats the calls of the content blocks under `tool_calls`.
    calls = (
        [] if any(event.kind == EventKind.CALL for event in events) else list(_read_calls(message))
    )
    # The text of a message that has its calls' results was written after them.
    has_results = any(event.kind == EventKind.RESULT for event in calls)
    yield from calls + events if has_results else events + calls
    if "observation" in message:  # ATIF
        for entry in paths.get_matches(message, "observation.results[]"):
            yield Event(
                EventKind.RESULT, read_text(entry), call_id=get_field(entry, "source_call_id")
            )


def _read_calls(message: dict[str, Any]) -> Iterator[Event]:
    """Evalsite's own export has each call's preamble and result in the call."""
    calls = decode_container(next(filter(None, map(message.get, TOOL_CALL_KEYS)), []))
    for call in calls if isinstance(calls, list) else [calls]:
        if preamble := get_field(call, "preamble"):
            yield Event(EventKind.BOT, preamble)
        yield (event := read_call(call))
        if result := get_field(call, "result|response"):
            yield replace(event, kind=EventKind.RESULT, text=result)
