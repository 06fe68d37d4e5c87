"""What the SQL for every column shares: reading a cell, and the checks that its row must pass."""

from enum import StrEnum
from typing import NamedTuple

from annotation.logs import limits
from annotation.logs.mapping.output_values import ERROR_CELL
from annotation.logs.mapping.spec import Mapping
from annotation.logs.sql import quote_literal
from annotation.logs.transform.extraction.select import Fields, Select

MAX_MARKER_BYTES = 1000  # a longer text is never a marker such as an `--unparsed` value


class Problem(StrEnum):
    NOT_AN_OBJECT = "record"
    TOO_LONG = "long"
    NUMBER = "number"
    COUNT = "count"
    TIME = "time"
    SLOTS = "slots"
    RANKING = "ranking"


class RowCheck(NamedTuple):
    condition: str  # SQL that is true for a bad row
    problem: Problem
    value: str = "''"  # SQL for the bad value
    path: str = ""


class CellReader:
    def __init__(self, select: Select, fields: Fields, mapping: Mapping) -> None:
        self.select, self.fields, self.mapping = select, fields, mapping
        self.add_value = select.add_value
        self.checks: list[RowCheck] = []
        self.python_conditions: list[str] = []  # SQL that is true if `normalize_source` is needed

    def read_cell(self, path: str, name: str = "") -> str:
        """`name` replaces `path` in an error message."""
        value = self.add_value(f"storable({self.fields.select_text(path)})")
        limit = limits.CELL_CHARACTERS
        is_too_long = f"CASE WHEN strlen({value}) > {limit} THEN length({value}) > {limit} END"
        if path and path != ".":
            self.checks.append(RowCheck(is_too_long, Problem.TOO_LONG, path=name or path))
        return value

    def read_structured_cell(self, path: str) -> str:
        """Read a cell that may hold an object or a list. SQL reads only JSON."""
        value = self.read_cell(path)
        if path:
            self.python_conditions.append(f"is_python_literal({value})")
        return value

    def read_number(self, text: str, path: str) -> str:
        value = self.add_value(f"CASE WHEN {text} <> '' THEN parse_number({text}) END")
        is_bad = f"CASE WHEN {value} IS NULL AND {text} <> '' THEN NOT is_blank({text}) END"
        self.checks.append(RowCheck(is_bad, Problem.NUMBER, text, path))
        return value

    def test_unparsed(self, text: str, platform_values: tuple[str, ...] = ()) -> str:
        kept = {intent.lower() for intent in self.mapping.intents}
        values = [*self.mapping.unparsed, *(v for v in platform_values if v.lower() not in kept)]
        if not values:
            return f"({text} = '')"
        lowered = ", ".join(f"lower({quote_literal(value.strip())})" for value in ("", *values))
        return f"if(strlen({text}) < {MAX_MARKER_BYTES}, lower({text}) IN ({lowered}), false)"

    def read_error(self, text: str, error_path: str, is_empty: str) -> str:
        """Return SQL for why the call failed: its error column, or an output that is an error."""
        exempt = ", ".join(map(quote_literal, ("", *self.mapping.intents, *self.mapping.unparsed)))
        is_error = f"regexp_matches({text}, {quote_literal(ERROR_CELL.pattern)})"
        cases = f"WHEN {is_error} AND {text} NOT IN ({exempt}) THEN {text}[:200]"
        if error_path:
            error = self.add_value(f"storable({self.fields.select_text(error_path)})")
            is_set = f"NOT is_blank({error}) AND lower({error}) NOT IN ('false', '0', 'ok', '{{}}')"
            cases += f" WHEN {is_empty} AND {is_set} THEN {error}[:200]"
        return self.add_value(f"CASE {cases} END")
