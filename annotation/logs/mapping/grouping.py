"""Tables in which several records make one row: one per message, per search hit or per model."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing
from itertools import groupby, zip_longest

from django.utils.translation import gettext_noop

from annotation.logs import limits, paths
from annotation.logs.mapping import documents, names
from annotation.logs.mapping.messages import is_wrapped_message
from annotation.logs.mapping.outputs import find_outputs
from annotation.logs.mapping.profile import Profile, get_profile
from annotation.logs.mapping.roles import find_query
from annotation.logs.mapping.spec import Mapping
from annotation.logs.mapping.structure import (
    find_speaker_column,
    find_wrapper_column,
    get_speaker_key,
)
from annotation.logs.mapping.trees import MESSAGES_KEY
from annotation.logs.notes import Note
from annotation.logs.readers.headers import normalize_name
from annotation.logs.readers.scan import may_have_other_values
from annotation.logs.readers.source import Cells, Omission, Record, Source
from annotation.logs.readers.unpacking import create_long_record_error
from annotation.outputs.json_text import encode_text

RESULTS_KEY, MODELS_KEY = "results", "models"
HIT_PREFIX = re.compile(r"^(?:result|hit|doc(?:ument)?|item|page|passage|product)_|^结果")
SORTABLE = re.compile(r"\d+(?:\.\d+)?|\d{4}-\d\d-\d\d.*")


def group_records(source: Source, given: Mapping) -> None:
    """Do nothing if `given` shows that the user reads the records as they are."""
    profile = get_profile(source)
    has_column = profile.has_column
    filtered = set(map(profile.resolve_path, given.get_filter_paths()))
    is_open = given.messages in (None, MESSAGES_KEY) and not has_column(given.query)
    if is_open and (wrapper := find_wrapper_column(profile)):
        _group_events(source, profile, wrapper)
        return
    if speaker := find_speaker_column(profile):
        if is_open and profile.resolve_path(speaker) not in filtered:
            _group_messages(source, profile, speaker)
        return
    query = profile.resolve_path(given.query) if given.query else find_query(profile)
    given_paths = [path for name in given.models for path in given.get_output(name).paths]
    if (
        has_column(query)
        and not any(map(has_column, given_paths))
        and (given_paths or not given.exact)
    ):
        if _sample_later_models(source, profile, query):
            profile = get_profile(source)
        model_path = _find_model_path(profile)
        if _group_hits(source, profile, query, model_path):
            profile = get_profile(source)
        if model_path and model_path not in filtered:
            _group_models(source, profile, query, model_path)


def _find_column(profile: Profile, candidates: Iterable[str], excluded: str = "") -> str:
    columns = {normalize_name(c): c for c in reversed(profile.column_names) if c != excluded}
    return next((columns[name] for name in candidates if name in columns), "")


def _group_events(source: Source, profile: Profile, wrapper: str) -> None:
    """An agent's session log is in order, and has other events between its messages."""
    message = gettext_noop(
        "Records that hold no message, which are left out: %(count)d, first on line %(line)d."
    )
    source.rewrite(
        lambda cells: [
            cells if is_wrapped_message(paths.get_value(cells, wrapper)) else Omission(message)
        ]
    )
    _group_by_conversation(source, _find_column(profile, names.CONVERSATION_ID), list)


def _group_messages(source: Source, profile: Profile, speaker: str) -> None:
    text_column = _find_column(profile, names.MESSAGE_TEXT, speaker)
    order_column = _find_column(profile, (*names.MESSAGE_ORDER, *names.ROLES["time"]))
    renamed = {speaker: get_speaker_key(normalize_name(speaker)), text_column: "content"}

    def build_messages(records: list[Cells]) -> list[Cells]:
        return [
            {renamed.get(key, key): value for key, value in cells.items()}
            for cells in _sort_records(records, order_column)
        ]

    if text_column:
        id_column = _find_column(profile, names.CONVERSATION_ID, speaker)
        _group_by_conversation(source, id_column, build_messages)


def _group_by_conversation(
    source: Source, id_column: str, build_messages: Callable[[list[Cells]], list[Cells]]
) -> None:
    def combine_records(records: list[Cells]) -> list[Cells]:
        conversation = {id_column: records[0].get(id_column)} if id_column else {}
        messages = build_messages([paths.remove_field(cells, [id_column]) for cells in records])
        return [conversation | {MESSAGES_KEY: messages}]

    _replace_groups(source, "messages", lambda cells: cells.get(id_column), combine_records)
    message = gettext_noop("Each record is one message. They were grouped by “%(column)s”.")
    source.notes["messages"] = Note(message, column=id_column)
    if not id_column:
        message = gettext_noop("Each record is one message. They were read as one conversation.")
        source.notes["messages"] = Note(message)


def _group_hits(source: Source, profile: Profile, query: str, model_path: str) -> bool:
    """Return True if each record is one search hit, and they have been grouped."""
    fields = {c: HIT_PREFIX.sub("", normalize_name(c)) for c in profile.column_names if c != query}
    is_prefixed = {column: name != normalize_name(column) for column, name in fields.items()}
    hit_keys = (*documents.TEXT_KEYS, *documents.TITLE_KEYS, *documents.URL_KEYS)
    fields = {c: name for c, name in fields.items() if name in hit_keys or is_prefixed[c]}
    rank_column = _find_column(profile, names.RANK)
    queries = [paths.get_text(cells, query) for cells in profile.sample]
    is_repeated = len([*groupby(queries)]) <= 0.6 * len(queries)
    hit_names = set(fields.values())
    has_hits = hit_names & {"title", "标题", "url", "link", "链接"} or (rank_column and fields)
    other_outputs = find_outputs(profile, {query, *map(profile.resolve_path, fields)}).models
    if not (has_hits and is_repeated) or other_outputs:
        return False

    def combine_records(records: list[Cells]) -> Iterator[Cells]:
        # A query that was asked again repeats its ranks.
        occurrences: Counter[str] = Counter()
        lists: dict[int, list[Cells]] = {}
        for cells in records:
            rank = encode_text(cells.get(rank_column))
            occurrences[rank] += bool(rank)
            lists.setdefault(occurrences[rank], []).append(cells)
        for hits in lists.values():
            hits = _sort_records(hits, rank_column)
            entries = [{name: cells.get(c) for c, name in fields.items()} for cells in hits]
            common = {k: v for k, v in hits[0].items() if k not in fields and k != rank_column}
            common |= {k: [cells.get(k) for cells in hits] for k in varying if k in common}
            yield common | {RESULTS_KEY: entries}

    def get_key(cells: Cells) -> tuple[str, str]:
        return paths.get_text(cells, query), paths.get_text(cells, model_path)

    # Other columns of a hit, such as its score, are kept as lists.
    varying = _find_varying_columns(profile, get_key) - {_find_column(profile, names.ROLES["time"])}
    _replace_groups(source, "hits", get_key, combine_records)
    message = gettext_noop("Each record is one search result. They were grouped by query.")
    source.notes["hits"] = Note(message)
    return True


def _sample_later_models(source: Source, profile: Profile, query: str) -> bool:
    """Return True if records were added. A file sorted by model starts with one model alone."""
    column = next(profile.find_by_name(names.MODEL_NAME, set()), "")
    model_names = set(profile.get_texts(column)) if column in source.columns else set()
    if len(model_names) != 1 or not may_have_other_values(source, column):
        return False
    queries, sample_size = set(profile.get_texts(query)), len(source.sample)
    first_name, seen_names = min(model_names), set(model_names)
    for line, cells in source.read():
        name = paths.get_text(cells, column)
        if name not in seen_names or (
            name != first_name and paths.get_text(cells, query) in queries
        ):
            source.sample.append(Record(line, source.sanitize(cells, line)))
            seen_names.add(name)
        if len(source.sample) > sample_size * limits.MODELS:
            break
    return len(source.sample) > sample_size


def _find_model_path(profile: Profile) -> str:
    """Return the field that names several models, or ""."""
    for column in profile.find_by_name(names.MODEL_NAME, set()):
        path = (
            f"{column}.label|{column}.name|{column}.id" if profile.holds(column, dict) else column
        )
        if 1 < len(set(profile.get_texts(path))) <= limits.MODELS and not profile.is_prose(path):
            return path
    return ""


def _group_models(source: Source, profile: Profile, query: str, model_path: str) -> None:
    """Pivot a table in which the models answer the same queries, one record each."""
    outputs = find_outputs(profile, {query}).models
    if len(outputs) != 1:
        return
    [output] = outputs.values()
    output_columns = {step for path in output.paths for step in paths.parse_steps(path)[:1]}
    model_column = paths.parse_steps(paths.get_simple_paths(model_path)[0])[0]
    context = next(profile.find_by_name(names.ROLES["context"], set()), "")

    def get_key(cells: Cells) -> tuple[str, str]:
        return paths.get_text(cells, query), paths.get_text(cells, context)

    pairs = {(get_key(cells), paths.get_text(cells, model_path)) for cells in profile.sample}
    model_counts = Counter(key for key, _model in pairs)
    if not output_columns or sum(n > 1 for n in model_counts.values()) < 0.8 * len(model_counts):
        message = gettext_noop(
            "“%(column)s” names several models, whose outputs were read as one model's. "
            "--skip '%(column)s!=NAME' imports one of them."
        )
        source.notes["models"] = Note(message, column=model_path)
        return
    query_column = paths.parse_steps(query)[0]

    def combine_records(records: list[Cells]) -> Iterator[Cells]:
        by_model: dict[str, list[Cells]] = {}
        for cells in records:
            by_model.setdefault(paths.get_text(cells, model_path), []).append(cells)
        for answers in zip_longest(*by_model.values()):
            present = {name: cells for name, cells in zip(by_model, answers, strict=True) if cells}
            first = next(iter(present.values()))
            common = {
                key: value
                for key, value in first.items()
                if key == query_column
                or (key not in own_columns and all(c.get(key) == value for c in present.values()))
            }
            yield common | {
                MODELS_KEY: {
                    name: {k: v for k, v in cells.items() if k not in common and k != model_column}
                    for name, cells in present.items()
                }
            }

    own_columns = {*output_columns, model_column, *_find_varying_columns(profile, get_key)}
    _replace_groups(source, "models", get_key, combine_records)
    message = gettext_noop("Each value of “%(column)s” was read as a model.")
    source.notes["models"] = Note(message, column=str(model_column))


def _find_varying_columns(profile: Profile, get_key: Callable[[Cells], Hashable]) -> set[str]:
    """Return the columns that differ between the records of any group."""
    first_values: dict[tuple[Hashable, str], object] = {}
    return {
        column
        for cells in profile.raw_sample
        for key in [get_key(cells)]
        for column, value in cells.items()
        if first_values.setdefault((key, column), value) != value
    }


def _sort_records(records: list[Cells], column: str) -> list[Cells]:
    """Sort by a column of numbers or ISO times. Any other column keeps the file's order."""
    keys = [encode_text(cells.get(column)) for cells in records]
    if not all(map(SORTABLE.fullmatch, keys)):
        return records
    order = [(0.0, key) if "-" in key else (float(key), "") for key in keys]
    return [records[index] for index in sorted(range(len(records)), key=order.__getitem__)]


def _replace_groups(
    source: Source,
    name: str,
    get_key: Callable[[Cells], object],
    combine_records: Callable[[list[Cells]], Iterable[Cells]],
) -> None:
    """Groups may be interleaved, so they are sorted on disk, in order of first appearance."""
    database = source.directory / f"{name}.sqlite3"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("CREATE TABLE record (key, line, json)")
        rows = ((json.dumps(get_key(c)), line, json.dumps(c)) for line, c in source.read())
        connection.executemany("INSERT INTO record VALUES (?, ?, ?)", rows)
        connection.execute("""CREATE TABLE sequence AS
            SELECT min(rowid) OVER (PARTITION BY key) AS first, rowid AS own FROM record
            ORDER BY 1, 2""")

    def read_groups() -> Iterator[tuple[int, Cells]]:
        with closing(sqlite3.connect(database)) as connection:
            rows = connection.execute("""SELECT first, line, json
                FROM sequence CROSS JOIN record ON record.rowid = own ORDER BY sequence.rowid""")
            for _first, group in groupby(rows, lambda row: row[0]):
                lines, records, size = [], [], 0
                for _first, line, text in group:
                    lines.append(line)
                    records.append(json.loads(text))
                    if (size := size + len(text)) > limits.DOCUMENT_BYTES:
                        raise create_long_record_error(lines[0], limits.DOCUMENT_BYTES)
                yield from ((lines[0], cells) for cells in combine_records(records))

    source.replace_records(read_groups)
