"""Builds a reply from an LLM API's response, or from the events that follow a user's turn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from annotation.logs import paths
from annotation.logs.literals import decode_container
from annotation.logs.mapping import message_formats as formats
from annotation.logs.mapping.events import Event, EventKind
from annotation.logs.mapping.messages import read_events
from annotation.outputs.json_text import encode_text
from annotation.outputs.turns import BOT, Turn
from annotation.outputs.types import Failed, NotAsked, Reply, ToolCall

SPOKEN_KINDS = (
    EventKind.USER,
    EventKind.SYSTEM,
    EventKind.UNKNOWN,
    EventKind.RESTART,
)  # no part of a reply


def read_response(value: Any) -> Reply | Failed | NotAsked | None:
    """Return None if `value` is no response in a known format."""
    value = decode_container(value)
    if not isinstance(value, dict | list):
        return None
    for path, reason_path in formats.RESPONSE_FORMATS.items():
        if events := _read_payload(value, path):
            reason = paths.get_text(value, reason_path).lower()
            return _apply_finish_reason(build_reply(get_last_answer(events)), reason)
    if not isinstance(value, dict):
        return None
    if reason := paths.get_text(value, formats.EMPTY_RESPONSE_REASONS).lower():
        is_complete = reason in ("stop", *formats.TRUNCATED_REASONS)
        return _apply_finish_reason(Reply(), reason) if is_complete else Failed(reason)
    for path in formats.RESPONSE_ENVELOPES:
        body = paths.get_value(value, path)
        if isinstance(body, dict) and (response := read_response(body)) is not None:
            return response
    if isinstance(error := value.get("error"), dict) and error:
        return Failed(paths.get_text(error, "message|error.message") or encode_text(error))
    if value.get("type") in ("canceled", "expired"):  # Anthropic batch results
        return Failed(value["type"])
    return None


def _read_payload(response: Any, path: str) -> list[Event]:
    payload = next(paths.iter_matches(response, paths.parse_steps(path)), None)
    if isinstance(payload, str):
        payload = {"content": payload} if path.startswith("choices") else None
    if isinstance(payload, dict):
        payload = [{"role": "assistant"} | payload if "[0]" in path else payload]
    return (
        read_events(payload) if isinstance(payload, list) and all(map(_is_message, payload)) else []
    )


def _is_message(entry: Any) -> bool:
    """A reply that is JSON of the model's own must not pass for a message."""
    if not isinstance(entry, dict):
        return False
    keys = {key.removeprefix("message.") for key in entry}
    has_content = not keys.isdisjoint((*formats.CONTENT_KEYS, *formats.TOOL_CALL_KEYS, "refusal"))
    return "type" in keys or (has_content and not keys.isdisjoint(("role", "from", "message")))


def _apply_finish_reason(reply: Reply | NotAsked, reason: str) -> Reply | Failed | NotAsked:
    if not isinstance(reply, Reply):
        return reply
    if reason in formats.FILTERED_REASONS:
        return Failed(reason)
    is_truncated = reason in formats.TRUNCATED_REASONS
    return replace(reply, truncated=is_truncated, refusal=reply.refusal or reason == "refusal")


def get_last_answer(events: Sequence[Event]) -> Sequence[Event]:
    """Return the events after the last user turn."""
    starts = [index + 1 for index, event in enumerate(events) if event.kind == EventKind.USER]
    return events[max(starts, default=0) :]


def build_reply(events: Iterable[Event]) -> Reply | NotAsked:
    """Text before a tool call is that call's preamble; the text after the last is the reply."""
    calls: list[ToolCall] = []
    pending: dict[str | int, int] = {}  # indexes of the calls that have no result yet, by call id
    texts: list[str] = []
    reasoning: list[str] = []
    is_refusal = is_answered = False
    for event in events:
        is_answered |= event.kind not in SPOKEN_KINDS
        if event.kind == EventKind.CALL:
            has_unique_id = event.call_id and event.call_id not in pending
            pending[event.call_id if has_unique_id else len(calls)] = len(calls)
            calls.append(ToolCall(event.name, event.text, preamble="\n".join(texts)))
            texts = []
        elif event.kind == EventKind.RESULT and pending:
            index = pending.pop(event.call_id if event.call_id in pending else next(iter(pending)))
            calls[index] = replace(calls[index], result=event.text)
        elif event.kind == EventKind.RESULT:  # the log does not have the call
            calls.append(ToolCall(event.name or "tool", "", event.text, "\n".join(texts)))
            texts = []
        elif event.text and event.kind not in SPOKEN_KINDS:
            (reasoning if event.kind == EventKind.REASONING else texts).append(event.text)
            is_refusal |= event.kind == EventKind.REFUSAL
    if not is_answered:
        return NotAsked()
    return Reply("\n".join(texts), tuple(calls), refusal=is_refusal, reasoning="\n".join(reasoning))


def build_turns(events: Iterable[Event]) -> list[Turn]:
    """Return the events as context. Reasoning is left out."""
    turns = []
    for is_spoken, group in groupby(events, lambda event: event.kind in SPOKEN_KINDS):
        if is_spoken:
            turns += [
                Turn(e.kind.value, e.text) for e in group if e.kind != EventKind.RESTART and e.text
            ]
        elif isinstance(reply := build_reply(group), Reply) and (reply.text or reply.tool_calls):
            turns.append(Turn(BOT, reply.text, reply.tool_calls))
    return turns
