"""Rebuilds a row's context from the earlier rows of its conversation."""

from collections.abc import Iterator

lazy from duckdb import DuckDBPyConnection

from annotation.logs.models import Log
from annotation.logs.rows import ColumnValues, decode_output, decode_turns, get_output_columns
from annotation.logs.schema import (
    CONTEXT,
    CONVERSATION_NUMBER,
    POSITION,
    QUERY,
    TURN_NUMBER,
    WINDOW_START,
)
from annotation.logs.selection import SelectedModel, Selection, get_selected_models
from annotation.logs.sql import fetch_records, join_integers
from annotation.outputs.turns import BOT, SYSTEM, USER, Turn
from annotation.outputs.types import Reply

# The context window holds the latest exchanges within both limits, and at least one.
MAX_WINDOW_EXCHANGES = 50
MAX_WINDOW_SIZE = 50_000

CONTEXT_COLUMNS = [CONTEXT, CONVERSATION_NUMBER, TURN_NUMBER, WINDOW_START]

type Turns = tuple[Turn, ...]


def read_contexts(
    connection: DuckDBPyConnection,
    log: Log,
    models: list[SelectedModel],
    records: list[ColumnValues],
    *,
    full: bool = False,
) -> list[list[Turns]]:
    """Return, for each record, one context, or one per model if each has its own history.

    Records need `CONTEXT_COLUMNS`. Unless `full`, a context is the system prompt and the window.
    """
    speakers = _get_speakers(log, models)
    windows = [
        range(0 if full else record[WINDOW_START], record[TURN_NUMBER]) for record in records
    ]
    exchanges = _read_exchanges(connection, speakers, records, windows)

    def iter_turns(record: ColumnValues, window: range, speaker: int) -> Iterator[Turn]:
        conversation = record[CONVERSATION_NUMBER]
        if window.start:
            first_exchange = exchanges[conversation, 0][speaker]
            yield from (turn for turn in first_exchange if turn.role == SYSTEM)
        for turn_number in window:
            yield from exchanges[conversation, turn_number][speaker]
        yield from decode_turns(record[CONTEXT])

    return [
        [tuple(iter_turns(record, window, index)) for index in range(len(speakers) or 1)]
        for record, window in zip(records, windows, strict=True)
    ]


def _get_speakers(log: Log, models: list[SelectedModel]) -> list[SelectedModel]:
    """Return the models whose replies are the history. A replayed model saw the first one's."""
    all_models = get_selected_models(log, Selection(as_replies=True))
    by_name = {model.name: model for model in all_models if model.name in log.own_history_models}
    speakers = [by_name.get(model.name, all_models[0]) for model in models] if by_name else []
    return speakers or all_models[:1]


def _read_exchanges(
    connection: DuckDBPyConnection,
    speakers: list[SelectedModel],
    records: list[ColumnValues],
    windows: list[range],
) -> dict[tuple[int, int], list[Turns]]:
    """Return the turns of each row in the windows, by conversation and turn number."""
    keys = {
        (record[CONVERSATION_NUMBER], turn_number)
        for record, window in zip(records, windows, strict=True)
        if window
        for turn_number in (0, *window)
    }
    if not keys:
        return {}
    # Two queries, so that the text is read only for the rows that need it.
    conversations = join_integers({conversation for conversation, _turn_number in keys})
    first_turn = min(window.start for window in windows if window)
    last_turn = max(window.stop for window in windows)
    candidates = connection.execute(f"""
        SELECT {CONVERSATION_NUMBER}, {TURN_NUMBER}, min({POSITION}) FROM log
        WHERE {CONVERSATION_NUMBER} IN ({conversations})
            AND ({TURN_NUMBER} = 0 OR {TURN_NUMBER} BETWEEN {first_turn} AND {last_turn})
        GROUP BY ALL""").fetchall()
    positions = join_integers(row[2] for row in candidates if row[:2] in keys)
    columns = {QUERY, *CONTEXT_COLUMNS}.union(*map(get_output_columns, speakers))
    sql = f"SELECT {', '.join(columns)} FROM log WHERE {POSITION} IN ({positions})"
    return {
        (record[CONVERSATION_NUMBER], record[TURN_NUMBER]): _decode_exchange(record, speakers)
        for record in fetch_records(connection, sql)
    }


def _decode_exchange(record: ColumnValues, speakers: list[SelectedModel]) -> list[Turns]:
    turns = decode_turns(record[CONTEXT])
    if record[QUERY]:
        turns += (Turn(USER, record[QUERY]),)
    outputs = [decode_output(speaker, record) for speaker in speakers]
    replies = [
        output if isinstance(output, Reply) else Reply(output.to_text()) for output in outputs
    ]
    return [
        (*turns, Turn(BOT, reply.text, reply.tool_calls))
        if reply.text or reply.tool_calls
        else turns
        for reply in replies
    ] or [turns]
