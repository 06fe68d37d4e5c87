"""Chooses a file's conversations and turns, and rewrites it as one record per query."""

from dataclasses import dataclass, field
from functools import cached_property

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from annotation.logs import paths
from annotation.logs.errors import AmbiguityError, MappingChoice, format_names
from annotation.logs.mapping import names
from annotation.logs.mapping.conversations import (
    ConversationSplitter,
    Exchange,
    has_unknown_speakers,
    read_exchanges,
)
from annotation.logs.mapping.events import EventKind
from annotation.logs.mapping.messages import (
    read_events,
    read_text,
)
from annotation.logs.mapping.outputs import find_outputs
from annotation.logs.mapping.profile import Profile, get_field_name, get_profile
from annotation.logs.mapping.responses import build_reply
from annotation.logs.mapping.roles import find_query
from annotation.logs.mapping.spec import ALL_TURNS, LAST_TURN, Mapping
from annotation.logs.mapping.structure import PROBE_SIZE, find_message_paths
from annotation.logs.notes import Note
from annotation.logs.readers.source import Cells, Source
from evalsite.core.errors import InputError

REPLY_KEY, LOGGED_REPLY_KEY = "reply", "logged_reply"
TURN_ANSWERS_PATH = "choices[0].turns|turns"  # an answer file of MT-Bench


@dataclass
class InputTable:
    """A file whose conversations have been split, so that it has one record per row."""

    source: Source
    reply_columns: list[str] = field(default_factory=list)  # those that splitting added
    has_other_answers: bool = True  # other columns may hold outputs too
    has_own_histories: bool = False  # each model continued its own conversation

    @cached_property
    def profile(self) -> Profile:
        """The fields as inference saw them, before any normalization."""
        return get_profile(self.source)


def split_conversations(
    source: Source, mapping: Mapping, *, has_joined_answers: bool = False
) -> InputTable:
    """Resolve `mapping.messages` and `mapping.turns`, and rewrite `source` accordingly."""
    profile = get_profile(source)
    candidates = find_message_paths(profile) if mapping.messages != "" else []
    if mapping.messages is None:
        mapping.messages = _choose_message_path(profile, candidates, mapping)
    if not mapping.messages:
        mapping.turns = ""
        return InputTable(source)
    path = mapping.messages = profile.resolve_path(mapping.messages)
    if not any(read_exchanges(cells, path) for cells in profile.sample):
        raise InputError(
            _("There is no conversation with a user turn at “%s” (--messages).") % path
        )
    _note_unnamed_speakers(source, profile, path)
    parallel_paths = _find_parallel_paths(profile, path, candidates)
    conversations = {
        path: [read_exchanges(cells, path) for cells in profile.sample[:PROBE_SIZE]]
        for path in parallel_paths
    }
    answering_paths = _get_distinct_answering_paths(conversations) or [path]
    reply_paths = {paths.format_name(p).replace(".", "_"): p for p in answering_paths}
    if len(answering_paths) == 1:
        key = LOGGED_REPLY_KEY if REPLY_KEY in profile.column_names else REPLY_KEY
        reply_paths = {key: answering_paths[0]}

    is_open = [not exchanges[-1].answer for exchanges in conversations[path] if exchanges]
    has_other_answers = _has_other_answers(profile, parallel_paths, mapping, is_open)
    histories = [
        [[build_reply(e.answer) for e in exchanges[:-1]] for exchanges in conversations[other]]
        for other in answering_paths
    ]
    has_own_histories = any(history != histories[0] for history in histories)
    is_request = all(is_open) and bool(names.REQUEST.search(paths.format_name(path).lower()))
    is_last_only = (
        has_other_answers
        or has_joined_answers
        or is_request
        or (len(parallel_paths) > 1 and not has_own_histories)
    )
    mapping.turns = mapping.turns or (LAST_TURN if is_last_only else ALL_TURNS)
    if mapping.context == "context" and not profile.has_path("context"):
        mapping.context = ""  # how release 0.1.0 named a conversation's earlier turns
    source.rewrite(
        ConversationSplitter(path, reply_paths, parallel_paths, mapping.turns == LAST_TURN)
    )
    return InputTable(source, [*reply_paths], has_other_answers, has_own_histories)


def _note_unnamed_speakers(source: Source, profile: Profile, path: str) -> None:
    lists = [value for value in profile.get_values(path)[:PROBE_SIZE] if isinstance(value, list)]
    conversations = [read_events(value) for value in lists if len(value) > 1]
    if not all(conversations) and get_field_name(path) not in names.USER_TURNS:
        message = gettext_noop(
            "The entries of “%(path)s” name no speaker. They were read as alternating turns, "
            "the user's first."
        )
        source.notes["speakers"] = Note(message, path=path)
    elif any(map(has_unknown_speakers, conversations)):
        message = gettext_noop(
            "The speakers in “%(path)s” have unknown names. The first of each conversation was "
            "read as the user."
        )
        source.notes["speakers"] = Note(message, path=path)


def _choose_message_path(profile: Profile, candidates: list[str], given: Mapping) -> str:
    """Return "" if the file already has one record per query."""
    given_paths = [given.query or "", given.context or "", *given.models.values()]
    given_steps = [paths.parse_steps(s) for p in given_paths for s in paths.get_simple_paths(p)]
    if profile.has_column(given.query) or any(
        steps[: len(list_steps)] == list_steps
        for list_steps in map(paths.parse_steps, candidates)
        for steps in given_steps
    ):
        return ""
    query = find_query(profile)
    if query and not any(query in (path, _get_column(path)) for path in candidates):
        candidates = [path for path in candidates if _contains_queries(profile, path, query)]
    if not candidates:
        return ""
    first = candidates[0]
    parallel_paths = _find_parallel_paths(profile, first, candidates)
    others = [
        p for p in candidates if p not in parallel_paths and _get_column(p) != _get_column(first)
    ]
    if others and (get_field_name(first) != "messages" or get_field_name(others[0]) == "messages"):
        message = _("The file has several conversations: %s. Choose one with --messages.")
        choices = [MappingChoice("messages", path) for path in (first, *others)]
        raise AmbiguityError(message % format_names([first, *others]), choices)
    # In a trace, the input may be a list, an object with a list, or plain text, row by row.
    column = _get_column(first)
    is_mixed = len(profile.get_values(column)) > len(profile.get_values(first)) or (
        first == column and not profile.holds(column, list) and not profile.holds(column, str)
    )
    if is_mixed and names.REQUEST.search(column.lower()):
        nested_paths = [path for path in candidates if _get_column(path) == column != path]
        return "|".join([*nested_paths, column])
    return first


def _get_column(path: str) -> str:
    return paths.format_steps(paths.parse_steps(path)[:1])


def _contains_queries(profile: Profile, path: str, query: str) -> bool:
    """Return False if the conversation is the history of the record's own query."""
    name, is_nested = get_field_name(query), len(paths.parse_steps(query)) > 1
    if get_field_name(path) in names.ROLES["context"] or (name == "query" and not is_nested):
        return False
    if name not in names.QUERY or (name != "query" and is_nested):
        return True
    matches = [
        any(
            paths.get_text(cells, query).strip() in e.query.text
            for e in read_exchanges(cells, path)
        )
        for cells in profile.sample[:PROBE_SIZE]
    ]
    return 2 * sum(matches) > len(matches)


def _find_parallel_paths(profile: Profile, path: str, candidates: list[str]) -> list[str]:
    """Return `path`, and the other conversations that end in the same user turn."""

    def get_last_queries(path: str) -> list[str | None]:
        conversations = (read_exchanges(cells, path) for cells in profile.sample[:PROBE_SIZE])
        return [exchanges[-1].query.text if exchanges else None for exchanges in conversations]

    def is_parallel(other: str) -> bool:
        pairs = zip(queries, get_last_queries(other), strict=True)
        matches = [a == b for a, b in pairs if None not in (a, b)]
        return sum(matches) > 0.8 * len(matches)

    queries = get_last_queries(path)
    own_paths = paths.split_alternatives(path)
    return [path, *(p for p in candidates if p not in own_paths and is_parallel(p))]


def _get_distinct_answering_paths(conversations: dict[str, list[list[Exchange]]]) -> list[str]:
    """Drop the lists that only hold the request, and a `messages` that repeats another list."""
    replies = {
        path: [build_reply(exchanges[-1].answer) for exchanges in sample if exchanges]
        for path, sample in conversations.items()
    }
    answering = [path for path in replies if any(reply.is_answered for reply in replies[path])]
    return [
        path
        for index, path in enumerate(answering)
        if get_field_name(path) != "messages"
        or all(replies[path] != replies[other] for other in answering[index + 1 :])
    ]


def _has_other_answers(
    profile: Profile, message_paths: list[str], given: Mapping, is_open: list[bool]
) -> bool:
    """Return True if the record has outputs beside its conversation."""
    if given.models:
        outputs = (given.get_output(name) for name in given.models)
        given_paths = (profile.resolve_path(path) for output in outputs for path in output.paths)
        return any(
            path not in (".", *message_paths) and profile.has_path(path) for path in given_paths
        )
    used = {simple for path in message_paths for simple in paths.split_alternatives(path)}
    return any(
        all(is_open)
        or profile.holds_responses(output.path)
        or names.ANSWER_BESIDE.search(get_field_name(output.path))
        for output in find_outputs(profile, used).models.values()
        if output.path
    )


def has_turn_answers(source: Source) -> bool:
    """Return True for a file of outputs with one answer per turn of a conversation."""
    turns = paths.get_value(source.sample[0].cells, TURN_ANSWERS_PATH)
    return isinstance(turns, list) and not any(e.kind == EventKind.USER for e in read_events(turns))


def split_turn_answers(source: Source, *, is_last_only: bool) -> InputTable:
    def split_record(cells: Cells) -> list[Cells]:
        turns = paths.get_value(cells, TURN_ANSWERS_PATH)
        fields = {key: value for key, value in cells.items() if key not in ("choices", "turns")}
        texts = [*map(read_text, turns)] if isinstance(turns, list) else []
        return [fields | {REPLY_KEY: text} for text in (texts[-1:] if is_last_only else texts)]

    source.rewrite(split_record)
    return InputTable(
        source, [REPLY_KEY], has_other_answers=False, has_own_histories=not is_last_only
    )
