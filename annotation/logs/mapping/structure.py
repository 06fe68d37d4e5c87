"""Recognises what a file's records are: rows, single messages or conversations."""

from typing import Any

from annotation.logs.mapping import names
from annotation.logs.mapping.conversations import (
    has_unknown_speakers,
)
from annotation.logs.mapping.events import EventKind
from annotation.logs.mapping.message_formats import (
    DIALOGUE_SPEAKER_KEYS,
    MESSAGE_WRAPPERS,
    NAMED_SPEAKER_KEYS,
)
from annotation.logs.mapping.messages import (
    find_speaker,
    is_wrapped_message,
    read_events,
)
from annotation.logs.mapping.outputs import find_outputs, parse_column_name
from annotation.logs.mapping.profile import Profile, get_field_name
from annotation.logs.mapping.roles import find_query
from annotation.logs.mapping.trees import find_tree
from annotation.logs.readers.source import Cells, Record

PROBE_SIZE = 50


def score_records(path: str, records: list[Cells], *, needs_query: bool = True) -> int:
    """Return how well the `records` at `path` would serve as a file's rows; 0 if they would not."""
    profile = Profile([Record(line, cells) for line, cells in enumerate(records)])
    are_messages = path and any(find_speaker(cells)[0] in NAMED_SPEAKER_KEYS for cells in records)
    if not records or are_messages or _is_part_of_output(path) or find_speaker_column(profile):
        return 0
    if any(map(find_tree, records)):
        return 5  # above its nodes, which each hold a message
    if find_message_paths(profile) or profile.find_platform(".") or profile.holds_responses("."):
        return 4
    query = find_query(profile)
    has_outputs = bool(find_outputs(profile, {query}).models)
    if not query:
        return int(has_outputs and not needs_query)
    return 2 + has_outputs + (get_field_name(query) in names.QUERY and has_outputs)


def _is_part_of_output(path: str) -> bool:
    return parse_column_name(get_field_name(path))[1] in ("slots", "ranking", "passages")


def find_speaker_column(profile: Profile) -> str:
    """Return the column that names the speaker, if each record is one message."""
    for column, path in zip(profile.column_names, profile.columns, strict=True):
        if (name := get_field_name(path)) in names.SPEAKER:
            key = get_speaker_key(name)
            kinds = [find_speaker({key: cells.get(column)})[1] for cells in profile.sample]
            if {EventKind.USER, EventKind.BOT} <= set(kinds) and kinds.count(None) < 0.7 * len(
                kinds
            ):
                return column
    return ""


def find_wrapper_column(profile: Profile) -> str:
    """Return the column that holds the message, if each record is one event of a session."""
    for column in MESSAGE_WRAPPERS:
        messages = filter(is_wrapped_message, profile.get_values(column))
        if {EventKind.USER, EventKind.BOT} <= {find_speaker(message)[1] for message in messages}:
            return column
    return ""


def get_speaker_key(column_name: str) -> str:
    """Return the key under which a message has the value of a table's speaker column."""
    return column_name if column_name in DIALOGUE_SPEAKER_KEYS else "role"


def find_message_paths(profile: Profile) -> list[str]:
    """Return the fields that hold conversations, likeliest first."""
    message_paths = [path for path in profile.fields if _holds_conversations(profile, path)]
    return sorted(message_paths, key=lambda path: get_field_name(path) != "messages")


def _holds_conversations(profile: Profile, path: str) -> bool:
    name = get_field_name(path)
    if _is_part_of_output(path):
        return False

    def is_conversation(value: Any) -> bool:
        if isinstance(value, list) and names.CONVERSATION.fullmatch(name):
            events = read_events(value)
            has_user_turn = any(e.kind == EventKind.USER for e in events) or has_unknown_speakers(
                events
            )
            is_script = name in names.USER_TURNS and not events
            return has_user_turn or is_script or all(isinstance(entry, str) for entry in value)
        if isinstance(value, list):  # under any other name, the entries must name their speaker
            value = [entry for entry in value if _names_speaker(entry)]
        return any(event.kind == EventKind.USER for event in read_events(value))

    values = profile.get_values(path)[:PROBE_SIZE]
    if profile.holds(path, str):  # transcripts; one in a column of plain queries is a query
        return all(map(is_conversation, values))
    return any(map(is_conversation, values))


def _names_speaker(entry: Any) -> bool:
    if isinstance(entry, list):  # the messages of one turn
        return any(map(_names_speaker, entry))
    if not isinstance(entry, dict):
        return False
    inner = entry.get("message")
    return (
        bool(find_speaker(inner if isinstance(inner, dict) else entry)[1])
        or "message.role" in entry
    )
