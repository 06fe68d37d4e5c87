"""The pass in Python, for the cells that SQL does not read: API responses, Python literals…"""

from collections.abc import Collection
from dataclasses import dataclass

from annotation.logs import paths
from annotation.logs.literals import decode_container
from annotation.logs.mapping.conversations import CONTEXT_KEY
from annotation.logs.mapping.events import Event, EventKind
from annotation.logs.mapping.messages import read_history
from annotation.logs.mapping.output_values import read_output
from annotation.logs.mapping.profile import PRIVATE_PREFIX
from annotation.logs.mapping.responses import build_turns
from annotation.logs.mapping.spec import Mapping
from annotation.logs.readers.source import Cells
from annotation.outputs.turns import dump_turns
from annotation.outputs.types import Failed, NotAsked, Output, OutputType, Reply, ResultList


def get_output_key(index: int) -> str:
    return f"{PRIVATE_PREFIX}output_{index}"


@dataclass
class Normalizer:
    """A `Rewriter` that adds the replies and the context in their stored form."""

    mapping: Mapping
    models: dict[int, str]  # the names of this file's models, by their index in the log
    reply_columns: Collection[str]  # absent from a row if its turn has no reply
    sql_paths: Collection[str]  # what SQL reads afterwards; other columns are removed
    structured_paths: Collection[str]  # those of `sql_paths` that may hold an object or a list

    def __post_init__(self) -> None:
        self.outputs = {
            index: (self.mapping.get_output(name), self.mapping.output_types[name])
            for index, name in self.models.items()
            if self.mapping.output_types[name] != OutputType.PARSE
        }
        self.kept_columns = _get_columns(self.sql_paths)
        nested_paths = [p for p in self.sql_paths if len(paths.parse_steps(p)) > 1]
        self.decoded_columns = _get_columns([*self.structured_paths, *nested_paths])

    def __call__(self, cells: Cells) -> list[Cells]:
        row = {
            key: decode_container(value) if key in self.decoded_columns else value
            for key, value in cells.items()
            if key in self.kept_columns or "." in self.sql_paths or key.startswith(PRIVATE_PREFIX)
        }
        for index, (output_paths, output_type) in self.outputs.items():
            output = read_output(cells, output_paths, output_type)
            absent = NotAsked() if output_paths.path in self.reply_columns else Failed()
            row[get_output_key(index)] = _encode_output(output or absent)
        if self.mapping.context or self.mapping.system:
            events = [Event(EventKind.SYSTEM, paths.get_text(cells, self.mapping.system or ""))]
            events += read_history(paths.get_text(cells, self.mapping.context or ""))
            row[CONTEXT_KEY] = [*dump_turns(build_turns(events)), *cells.get(CONTEXT_KEY, ())]
        return [row]


def _encode_output(output: Output) -> Cells:
    match output:
        case Reply():
            details = output.get_evidence() or None
            return {"text": output.text, "details": details, "reasoning": output.reasoning or None}
        case ResultList():
            return {"text": "", "details": output.to_json() if output.entries else None}
        case Failed():
            return {"error": output.reason[:200] or None}
    assert isinstance(output, NotAsked)
    return {"asked": False}


def _get_columns(field_paths: Collection[str]) -> set[paths.Step]:
    simple_paths = (simple for path in field_paths for simple in paths.get_simple_paths(path))
    return {step for simple in simple_paths for step in paths.parse_steps(simple)[:1]}
