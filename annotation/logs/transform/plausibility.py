"""Notes on a transformed file whose first rows suggest that a column was misread."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from django.utils.translation import gettext_noop

from annotation.logs import schema
from annotation.logs.database import open_connection
from annotation.logs.errors import format_names
from annotation.logs.literals import decode_container
from annotation.logs.mapping.events import EventKind
from annotation.logs.mapping.files import Files
from annotation.logs.mapping.messages import read_events
from annotation.logs.mapping.profile import IDENTIFIER_VALUE
from annotation.logs.mapping.responses import read_response
from annotation.logs.mapping.spec import Mapping
from annotation.logs.notes import Note
from annotation.logs.sql import fetch_records
from annotation.logs.transform.parquet import read_parquet
from annotation.outputs.types import Reply

INSPECTED_ROW_COUNT = 50


def inspect_values(table: Path, files: Files, mapping: Mapping) -> Iterator[Note]:
    model_columns = {name: schema.ModelColumns(index) for index, name in enumerate(mapping.models)}
    names = [schema.QUERY, *(n for c in model_columns.values() for n in (c.reply, c.intent))]
    sql = f"""SELECT COLUMNS(lambda name: name IN {names}) FROM {read_parquet(table)}
        WHERE {schema.POSITION} < {INSPECTED_ROW_COUNT}"""
    with open_connection(table.parent) as connection:
        records = fetch_records(connection, sql)

    def holds_mostly(column: str, predicate: Callable[[str], object]) -> bool:
        texts = [text for record in records if (text := record.get(column))]
        return 2 * sum(bool(predicate(text)) for text in texts) > len(texts)

    if holds_mostly(schema.QUERY, lambda text: _is_json(text) or IDENTIFIER_VALUE.fullmatch(text)):
        message = gettext_noop(
            "Most queries are ids or JSON. If the text is in another field, name it with "
            "--query or --messages, or in the preview."
        )
        yield Note(message)
    json_models = [
        name
        for name, columns in model_columns.items()
        if holds_mostly(columns.reply, _is_json) or holds_mostly(columns.intent, _is_json)
    ]
    if json_models:
        message = gettext_noop(
            "Most outputs of these models are JSON, which was kept whole: %(models)s. To read one "
            "field, give its path with --model NAME=PATH, or under Models in the preview."
        )
        yield Note(message, models=format_names(json_models))
    if not mapping.exact and (unread_paths := _find_unread_replies(files)):
        message = gettext_noop(
            "These fields hold an assistant's messages, and were kept as metadata: %(columns)s. "
            "--model or --messages reads them as outputs."
        )
        yield Note(message, columns=format_names(unread_paths))


def _is_json(text: str) -> bool:
    """Return True for an object, or a list with objects or lists. "[1]" is likelier to be text."""
    value = decode_container(text)
    entries = value if isinstance(value, list) else [value]
    return any(isinstance(entry, dict | list) for entry in entries)


def _find_unread_replies(files: Files) -> list[str]:
    def has_reply(values: Sequence[object]) -> bool:
        return any(
            (isinstance(value, dict) and isinstance(read_response(value), Reply))
            or any(event.kind == EventKind.BOT for event in read_events(value))
            for value in values[:10]
        )

    profile = files.tables[None].profile
    return [p for p in files.metadata_paths[None].values() if has_reply(profile.get_values(p))]
