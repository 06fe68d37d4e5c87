"""The columns of a log's Parquet file, and of the view that presents any such file.

A file omits the columns that it does not need, and files of release 0.1.0 have no index columns.
The view supplies a default or computes the value, so queries never depend on a file's age.
"""

import re
from collections.abc import Collection, Mapping

from annotation.outputs.types import OutputStatus

# Not stored: the row's offset in the file, and its number, from 1. Filter on POSITION, which
# lets DuckDB skip row groups.
POSITION = "position"
ROW = "row"

ID = "id"
QUERY = "query"
CONTEXT = "context"  # '' or JSON turns, without the exchanges that are rows of their own
TIME = "time"  # UTC
EXPECTED_INTENT = "expected_intent"  # '' for out of scope
EXPECTED_SLOTS = "expected_slots"
FOLD = "fold"
REFERENCE = "reference"

# The rows of a conversation refer to each other instead of each copying its history.
CONVERSATION_NUMBER = "conversation_number"
TURN_NUMBER = "turn_number"  # from 0
WINDOW_START = "window_start"  # the TURN_NUMBER at which the row's context window begins
HISTORY_SIZE = "history_size"  # bytes of text in all earlier exchanges
HISTORY_DIGEST = "history_digest"  # of all earlier rows; 0 if there is none

ROW_SIZE = "row_size"  # an index column: bytes of text, to bound the memory of a batch

# Only in staged files.
KEPT = "kept"
JOIN_KEY = "key"
CONVERSATION_KEY = "conversation"
COUNT = "count"
PROBLEM = "problem"
STAGING_COLUMNS = {POSITION, KEPT, JOIN_KEY, CONVERSATION_KEY, COUNT, PROBLEM}

ROW_DEFAULTS = {
    ID: "NULL::VARCHAR",
    QUERY: "''",
    CONTEXT: "''",
    TIME: "NULL::TIMESTAMP",
    EXPECTED_INTENT: "NULL::VARCHAR",
    EXPECTED_SLOTS: "''",
    FOLD: "NULL::VARCHAR",
    REFERENCE: "NULL::VARCHAR",
    CONVERSATION_NUMBER: "NULL::BIGINT",
    TURN_NUMBER: "0",
    WINDOW_START: "0",
    HISTORY_SIZE: "0",
    HISTORY_DIGEST: "0::UBIGINT",
}


def get_score_column(index: int) -> str:
    return f"score_{index}"


def get_metadata_column(index: int) -> str:
    return f"metadata_{index}"


class ModelColumns:
    """The columns of the model at `index`. `intent` and `reply` are both NULL without an answer."""

    def __init__(self, index: int) -> None:
        self.intent = f"intent_{index}"  # '' if unparsed; 0.1.0 stored a reply's text here
        self.slots = f"slots_{index}"  # '' or a sorted JSON list of {"name", "value"}
        self.slot_texts = f"slot_texts_{index}"  # '' or each slot's span of the query, as JSON
        self.ranking = f"ranking_{index}"  # best first, before the threshold
        self.reply = f"reply_{index}"  # in the view, defaults to the intent
        self.details = f"details_{index}"  # JSON: Reply.get_evidence() or ResultList.to_json()
        self.reasoning = f"reasoning_{index}"
        self.error = f"error_{index}"
        self.asked = f"asked_{index}"
        # Index columns: status and identity as a reply or result list, without reading the text.
        self.reply_status = f"reply_status_{index}"
        self.digest = f"digest_{index}"  # comparable only within one file

    @property
    def types(self) -> dict[str, str]:
        """The SQL type of each column that is not an index column."""
        text_columns = (self.intent, self.slots, self.slot_texts, self.reply, self.details)
        return dict.fromkeys((*text_columns, self.reasoning, self.error), "VARCHAR") | {
            self.ranking: "STRUCT(intent VARCHAR, score DOUBLE)[]",
            self.asked: "BOOLEAN",
        }

    def get_stored_values(self, stored: Collection[str]) -> dict[str, str]:
        return {
            name: f"{f'file.{name}' if name in stored else 'NULL'}::{sql_type}"
            for name, sql_type in self.types.items()
        }

    def get_index_values(self, values: Mapping[str, str]) -> dict[str, str]:
        """Return SQL for the index columns. The digest mirrors `get_key` of the output types."""
        text, details = (
            f"coalesce({values[self.reply]}, {values[self.intent]})",
            values[self.details],
        )
        has_entries = (
            f"json_exists({details}, '$.tool_calls') OR json_exists({details}, '$.results')"
        )
        return {
            self.reply_status: f"""CASE
                WHEN {text} IS NULL THEN {get_absent_status(values[self.asked])}
                WHEN {text} <> '' THEN '{OutputStatus.OK}'
                WHEN {has_entries} THEN '{OutputStatus.OK}' ELSE '{OutputStatus.UNPARSED}' END""",
            self.digest: f"""CASE WHEN {text} IS NOT NULL
                THEN hash({text}, json_normalize({details})::VARCHAR) END""",
        }

    def get_view_values(self, stored: Collection[str], asked: str) -> dict[str, str]:
        """`asked` is SQL for whether the model was asked, used if the file does not say."""
        values = self.get_stored_values(stored)
        values[self.asked] = f"coalesce({values[self.asked]}, {asked})"
        index = {
            name: f"file.{name}" if name in stored else sql
            for name, sql in self.get_index_values(values).items()
        }
        intent = values[self.intent]
        defaults = {
            self.slots: "''",
            self.slot_texts: "''",
            self.reply: intent,
            self.ranking: get_default_ranking(intent),
        }
        return (
            values
            | index
            | {name: f"coalesce({values[name]}, {sql})" for name, sql in defaults.items()}
        )


def get_default_ranking(intent: str) -> str:
    return f"if({intent} <> '', [{{intent: {intent}, score: NULL::DOUBLE}}], [])"


def get_absent_status(asked: str) -> str:
    return f"if({asked} IS FALSE, '{OutputStatus.NOT_ASKED}', '{OutputStatus.FAILED}')"


def get_row_size(stored: Collection[str]) -> str:
    """Return SQL for the bytes of text in a row of `file`, which has the columns `stored`."""
    sizes = [
        f"coalesce(CASE typeof({column}) WHEN 'VARCHAR' THEN strlen({column}::VARCHAR) END, 0)"
        for column in (f'file."{name}"' for name in stored)
    ]
    return f"({' + '.join(['0', *sizes])})::INTEGER"


def is_index_column(name: str) -> bool:
    return name == ROW_SIZE or name.startswith(("reply_status_", "digest_"))


def get_index_values(stored: Collection[str]) -> dict[str, str]:
    """Return SQL for the index columns of `file`, for each model that it has columns of."""
    values = {ROW_SIZE: get_row_size(stored)}
    matches = (re.fullmatch(r"(?:intent|reply)_(\d+)", name) for name in stored)
    for columns in map(ModelColumns, sorted({int(match[1]) for match in matches if match})):
        values |= columns.get_index_values(columns.get_stored_values(stored))
    return values


def get_view_values(
    stored: Collection[str], asked: list[str], score_count: int, metadata_count: int
) -> dict[str, str]:
    """Return SQL for each column of the view. `asked` has one condition per model."""
    defaults = ROW_DEFAULTS | {ROW_SIZE: get_row_size(stored)}
    defaults |= {get_metadata_column(index): "NULL::VARCHAR" for index in range(metadata_count)}
    values = {POSITION: "file_row_number", ROW: "(file_row_number + 1)::INTEGER"}
    values |= {name: f"file.{name}" if name in stored else sql for name, sql in defaults.items()}
    values |= {name: f"{name}::DOUBLE" for name in map(get_score_column, range(score_count))}
    for index, condition in enumerate(asked):
        values |= ModelColumns(index).get_view_values(stored, condition)
    return values


def get_order_key(seed: int, row: str = ROW, *, numeric: bool = False) -> str:
    """Return SQL for the seeded random order: the MD5 of "seed:row", which any tool can compute.

    Studies sort it as hexadecimal text, and replays as a number.
    """
    return f"{'md5_number' if numeric else 'md5'}('{seed:d}:' || {row})"
