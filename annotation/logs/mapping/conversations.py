"""Splits a record that holds a conversation into one row per user turn.

No row repeats the history. Each has its conversation's key, and as its context only the turns
that are no row's query or reply, so the output grows linearly with the conversation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from django.utils.translation import gettext_noop

from annotation.logs import paths
from annotation.logs.mapping import names
from annotation.logs.mapping.events import Event, EventKind
from annotation.logs.mapping.message_formats import CLIENT_MESSAGE_PREFIXES, SYSTEM_PROMPT_PATHS
from annotation.logs.mapping.messages import read_events, read_text
from annotation.logs.mapping.profile import PRIVATE_PREFIX, get_field_name
from annotation.logs.mapping.responses import SPOKEN_KINDS, build_reply, build_turns
from annotation.logs.readers.headers import normalize_name
from annotation.logs.readers.source import Cells, Omission
from annotation.outputs.json_text import encode_text
from annotation.outputs.turns import dump_turns
from annotation.outputs.types import Reply

QUERY_KEY, TURN_KEY = "query", "turn"
CONTEXT_KEY = f"{PRIVATE_PREFIX}context"
CONVERSATION_KEY = f"{PRIVATE_PREFIX}conversation"
EARLIER_TURN_KEY = f"{PRIVATE_PREFIX}is_earlier_turn"  # the record's other fields do not answer it

# A field whose copies on a conversation's rows would exceed this is kept only on the last row.
MAX_REPEATED_CHARACTERS = 500_000
MIN_FIELD_CHARACTERS = 1000  # a shorter field is on every row

NO_USER_TURN = Omission(
    gettext_noop(
        "Conversations in which the user said nothing give no row: "
        "%(count)d, first on line %(line)d."
    )
)
UNKNOWN_SPEAKER = Omission(
    gettext_noop(
        "Messages with an unknown speaker, which are neither a query nor a reply: "
        "%(count)d, first on line %(line)d."
    )
)
NOT_TYPED = Omission(
    gettext_noop(
        "Button presses and external events, which are left out: %(count)d, first on line %(line)d."
    )
)


@dataclass
class Exchange:
    """A user turn and the events that answer it."""

    query: Event
    preceding: list[Event]  # since the previous exchange: a system prompt, a greeting, a restart
    answer: list[Event] = field(default_factory=list)
    unknown_count: int = 0  # of the messages after the query whose speaker is not known

    @property
    def is_typed(self) -> bool:
        """Rasa logs a button's payload and an external trigger as user events."""
        text, attributes = self.query.text, self.query.attributes
        if "parse_data" in attributes:
            return not text.startswith(("/", "EXTERNAL: "))
        is_from_client = attributes.get("isMeta") or text.startswith(CLIENT_MESSAGE_PREFIXES)
        return bool(self.answer) or not is_from_client


def read_exchanges(cells: Cells, path: str) -> list[Exchange]:
    exchanges: list[Exchange] = []
    preceding: list[Event] = []
    has_restarted = False
    for event in _read_conversation(cells, path):
        if event.kind == EventKind.USER:
            exchanges.append(Exchange(event, preceding))
            preceding, has_restarted = [], False
        elif event.kind in SPOKEN_KINDS or has_restarted or not exchanges:
            preceding.append(event)
            has_restarted |= event.kind == EventKind.RESTART
        else:
            exchanges[-1].answer.append(event)
        if event.kind == EventKind.UNKNOWN and exchanges:
            exchanges[-1].unknown_count += 1
    return exchanges


def has_unknown_speakers(events: list[Event]) -> bool:
    """Return True for a dialogue of two speakers, neither of whose names is known."""
    is_unknown = all(event.kind == EventKind.UNKNOWN for event in events)
    return is_unknown and len({event.name for event in events}) == 2


def _read_conversation(cells: Cells, path: str) -> list[Event]:
    """Read the first alternative of `path` that has a user turn. A plain value is one turn."""
    values = {simple: paths.get_value(cells, simple) for simple in paths.split_alternatives(path)}
    values = {k: v for k, v in values.items() if v not in (paths.ABSENT, None, "", [], {})}
    has_messages = False
    for simple, value in values.items():
        events = read_events(value)
        if has_unknown_speakers(events):
            user = events[0].name
            events = [
                Event(EventKind.USER if e.name == user else EventKind.BOT, e.text) for e in events
            ]
        has_messages |= bool(events)
        if any(event.kind == EventKind.USER for event in events):
            parent = paths.format_steps(paths.parse_steps(simple)[:-1]) or "."
            system = paths.get_value(cells, paths.join_paths(parent, SYSTEM_PROMPT_PATHS))
            has_system = system not in (paths.ABSENT, None) and events[0].kind != EventKind.SYSTEM
            return [Event(EventKind.SYSTEM, read_text(system)), *events] if has_system else events
    if has_messages or not values:
        return []
    simple, value = [*values.items()][-1]
    if isinstance(value, list):  # no entry names its speaker
        is_script = get_field_name(simple) in names.USER_TURNS
        return [
            Event(
                EventKind.USER if is_script or index % 2 == 0 else EventKind.BOT, read_text(entry)
            )
            for index, entry in enumerate(value)
        ]
    if isinstance(value, dict):
        fields = {normalize_name(key): child for key, child in value.items()}
        value = next((fields[k] for k in (*names.QUERY, *names.WEAK_QUERY) if k in fields), value)
    return [Event(EventKind.USER, encode_text(value))]


@dataclass
class ConversationSplitter:
    """A `Rewriter`. The conversation at `path` gives the queries and their context."""

    path: str
    reply_paths: dict[str, str]  # a new column: the conversation whose replies it holds
    consumed_paths: Sequence[str]
    is_last_only: bool
    _numbers: Iterator[int] = field(default_factory=count)

    def __call__(self, cells: Cells) -> Iterator[Cells | Omission]:
        conversations = {
            path: read_exchanges(cells, path) for path in {self.path, *self.reply_paths.values()}
        }
        exchanges = conversations[self.path]
        if not exchanges:
            yield NO_USER_TURN
            return
        yield from [UNKNOWN_SPEAKER] * sum(exchange.unknown_count for exchange in exchanges)
        other_fields = self._get_other_fields(cells)
        repeated_fields = (
            {}
            if self.is_last_only
            else _remove_long_fields(other_fields, MAX_REPEATED_CHARACTERS // len(exchanges))
        )
        key = next(self._numbers)
        context: list[Event] = []
        for index, exchange in enumerate(exchanges):
            for event in exchange.preceding:
                if event.kind == EventKind.RESTART:
                    key, context = next(self._numbers), []
                context.append(event)
            is_last = index == len(exchanges) - 1
            if not exchange.is_typed or (self.is_last_only and not is_last):
                context += [exchange.query, *exchange.answer]
                if not exchange.is_typed:
                    yield NOT_TYPED
                continue
            row = (other_fields if is_last else repeated_fields) | {QUERY_KEY: exchange.query.text}
            row[CONTEXT_KEY] = dump_turns(build_turns(context))
            turn = exchange.query.attributes
            if not self.is_last_only:
                row |= {CONVERSATION_KEY: key, EARLIER_TURN_KEY: not is_last}
                row |= _get_turn_references(other_fields, index, len(exchanges))
                turn = turn | {"number": index + 1}
            if fields := [event.attributes for event in exchange.answer if event.attributes]:
                turn = turn | {"assistant": fields if len(fields) > 1 else fields[0]}
            if turn and TURN_KEY not in row:
                row[TURN_KEY] = turn
            for column, path in self.reply_paths.items():
                answered = (
                    conversations[path][-1:] if is_last else conversations[path][index : index + 1]
                )
                if answered and isinstance(reply := build_reply(answered[0].answer), Reply):
                    row[column] = _encode_reply(reply)
            yield row
            context = []

    def _get_other_fields(self, cells: Cells) -> Cells:
        for path in self.consumed_paths:
            for simple in paths.split_alternatives(path):
                steps = paths.parse_steps(simple)
                cells = paths.remove_field(cells, steps)
                for system_path in paths.split_alternatives(SYSTEM_PROMPT_PATHS):
                    cells = paths.remove_field(
                        cells, (*steps[:-1], paths.parse_steps(system_path)[0])
                    )
        # A field named like a generated column is kept under another name.
        taken = {QUERY_KEY, *self.reply_paths}
        return {f"record_{key}" if key in taken else key: value for key, value in cells.items()}


def _remove_long_fields(fields: Cells, max_length: int) -> Cells:
    max_length = max(max_length, MIN_FIELD_CHARACTERS)
    return {
        key: _remove_long_fields(value, max_length) if isinstance(value, dict) else value
        for key, value in fields.items()
        if isinstance(value, dict) or len(encode_text(value)) <= max_length
    }


def _get_turn_references(fields: Cells, index: int, turn_count: int) -> Cells:
    """A list with one reference per turn is distributed; a single one belongs to the last turn."""
    references: dict[str, Any] = {}
    for key, value in fields.items():
        if key in names.ROLES["reference"] or names.REFERENCE_PREFIX.search(key.lower()):
            if isinstance(value, list) and len(value) == turn_count > 1:
                references[key] = value[index]
            elif index < turn_count - 1:
                references[key] = None
    return references


def _encode_reply(reply: Reply) -> str | Cells:
    is_plain = not (reply.get_evidence() or reply.reasoning)
    return reply.text if is_plain and not reply.text.startswith(("{", "[")) else reply.to_json()
