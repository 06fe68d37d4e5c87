"""Field paths as SQL. Each JSON text is parsed once, however many fields are read from it."""

import re
from collections.abc import Sequence

from annotation.logs import paths
from annotation.logs.sql import format_select_list, quote_literal

type Steps = tuple[paths.Step, ...]


class Select:
    """A query built in layers, so that a value that is used twice is computed once."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.values: list[object] = []

    def add_value(self, sql: object) -> str:
        """Return the name of a column that holds `sql`, which is converted to text last."""
        self.values.append(sql)
        return f"v{len(self.values)}"

    def build_sql(self, columns: dict[str, str]) -> str:
        layers = [f"s0 AS (FROM {self.source})"] + [
            f"s{number} AS (SELECT *, {value} AS v{number} FROM s{number - 1})"
            for number, value in enumerate(self.values, 1)
        ]
        select_list = format_select_list(columns)
        return f"WITH {', '.join(layers)} SELECT {select_list} FROM s{len(self.values)}"


class Fields:
    """Builds SQL that reads paths from a record."""

    def select_steps(self, steps: Steps) -> str:
        raise NotImplementedError

    def test_steps(self, steps: Steps) -> str:
        raise NotImplementedError

    def select_text(self, path: str) -> str:
        """The result is NULL where the record has no value."""
        if not path:
            return "NULL::VARCHAR"
        pieces = paths.split_template(path)
        if len(pieces) > 1:
            values = [self.select_text(piece) for piece in pieces[1::2]]
            pieces[::2], pieces[1::2] = map(quote_literal, pieces[::2]), values
            return f"if(concat({', '.join(values)}) = '', '', concat({', '.join(pieces)}))"
        alternatives = paths.split_alternatives(path) or ["."]
        *first, last = [self.select_steps(paths.parse_steps(simple)) for simple in alternatives]
        if not first:
            return last
        return f"coalesce({', '.join(f'''nullif({value}, '')''' for value in first)}, {last})"

    def test_exists(self, path: str) -> str:
        """The result is true for a field that is present, even if it is null."""
        tests = (self.test_steps(paths.parse_steps(p)) for p in paths.get_simple_paths(path))
        return f"coalesce({' OR '.join(tests) or 'false'}, false)"

    def test_condition(self, text: str) -> str:
        """Test `path=value` or `path!=value`. `*` matches any text, and case is ignored."""
        condition = paths.parse_condition(text)
        if condition is None:
            return "false"
        pattern = quote_literal(re.sub(r"[%_\\]", r"\\\g<0>", condition.value).replace("*", "%"))
        operator = "ILIKE" if condition.is_equality else "NOT ILIKE"
        value = f"clean(coalesce({self.select_text(condition.path)}, ''))"
        return f"({value} {operator} {pattern} ESCAPE '\\')"


class JSONFields(Fields):
    """A JSON text. Unless `is_valid`, it may be any text, and then has no fields."""

    def __init__(
        self, select: Select, json: str, *, is_valid: bool = False, sample: Sequence[object] = ()
    ) -> None:
        self.select, self.json, self.is_valid, self.sample = select, json, is_valid, sample
        self.json_paths: list[str] = []
        self.name = select.add_value(self)

    def __str__(self) -> str:
        return self._call("json_extract_string", f"[{', '.join(self.json_paths)}]::VARCHAR[]")

    def _call(self, function: str, path: str) -> str:
        call = f"{function}({self.json}, {path})"
        return call if self.is_valid else f"CASE WHEN is_json({self.json}) THEN try({call}) END"

    def select_steps(self, steps: Steps) -> str:
        if not steps:
            return f"{self.json}::VARCHAR"
        for length in range(1, len(steps)):
            # JSON that was logged as a string is parsed again. The sample shows where that is.
            values = (
                v for record in self.sample for v in paths.iter_matches(record, steps[:length])
            )
            if any(isinstance(value, str) and value[:1] in ("{", "[") for value in values):
                inner = self.select.add_value(self.select_steps(steps[:length]))
                return JSONFields(self.select, inner).select_steps(steps[length:])
        path = _build_json_path(steps)
        if None in steps and "" not in steps and "*" not in steps:
            return f"join_lines({self._call('json_extract_string', path)})"
        if path not in self.json_paths:
            self.json_paths.append(path)
        return f"{self.name}[{self.json_paths.index(path) + 1}]"

    def test_steps(self, steps: Steps) -> str:
        steps = steps[: steps.index(None)] if None in steps else steps
        exists = self._call("json_exists", _build_json_path(steps))
        return f"CASE WHEN {self.select_steps(steps)} IS NULL THEN {exists} ELSE true END"


class ColumnFields(Fields):
    """A row under a header. Its cells may hold JSON."""

    def __init__(self, select: Select, header: list[str]) -> None:
        self.select, self.header = select, header
        self.cell_fields: dict[str, JSONFields] = {}

    def select_steps(self, steps: Steps) -> str:
        if not steps or steps[0] not in self.header:
            return "NULL::VARCHAR"
        column = f"c{self.header.index(str(steps[0]))}"
        if len(steps) == 1:
            return f"coalesce({column}, '')"
        if column not in self.cell_fields:
            self.cell_fields[column] = JSONFields(self.select, column)
        return self.cell_fields[column].select_steps(steps[1:])

    def test_steps(self, steps: Steps) -> str:
        return "true"  # an empty cell is an empty output, not an absent one


def _build_json_path(steps: Steps) -> str:
    if "" in steps or "*" in steps:  # keys that JSONPath cannot spell
        return quote_literal(paths.format_pointer(steps))

    def format_step(step: paths.Step) -> str:
        if isinstance(step, str):
            return '."' + step.replace("\\", "\\\\").replace('"', '\\"') + '"'
        return "[*]" if step is None else f"[#{step}]" if step < 0 else f"[{step}]"

    return quote_literal("$" + "".join(map(format_step, steps)))
