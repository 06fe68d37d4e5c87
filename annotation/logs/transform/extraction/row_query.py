"""Builds the query that reads one file's records as rows of a log."""

from dataclasses import dataclass

lazy from duckdb import DuckDBPyConnection

from annotation.logs import paths, schema
from annotation.logs.mapping import conversations
from annotation.logs.mapping.message_formats import SPEAKERS
from annotation.logs.mapping.platforms import PLATFORMS
from annotation.logs.mapping.spec import ALL_TURNS, Mapping, OutputPaths
from annotation.logs.mapping.splitting import InputTable
from annotation.logs.readers.source import Source
from annotation.logs.sql import quote_literal
from annotation.logs.transform.extraction import replies
from annotation.logs.transform.extraction.cells import CellReader, Problem, RowCheck
from annotation.logs.transform.extraction.normalization import Normalizer, get_output_key
from annotation.logs.transform.extraction.parses import read_parse
from annotation.logs.transform.extraction.select import ColumnFields, Fields, JSONFields, Select
from annotation.logs.transform.extraction.times import select_time
from annotation.outputs.types import OutputType

# Context that is more than a list of texts or of {"role", "content"} objects.
COMPLEX_CONTEXT = (
    r'^\[\s*\[|^\s*Human:|"(?:tool_calls|type|parts|tool|function_call|observation)"'
    r'|"(?:user|human|input|query|question|prompt|sender|author|message)"\s*:'
)


@dataclass(frozen=True)
class RowQuery:
    sql: str
    column_names: list[str]
    checks: list[RowCheck]  # a bad row's `problem` is "INDEX OF THE CHECK:VALUE"


@dataclass
class FilePlan:
    """What is read from one file."""

    table: InputTable
    mapping: Mapping  # its row fields are paths into this file
    models: dict[int, str]  # names by index in the log
    metadata: dict[int, str]  # paths by index in the log
    key: str  # the path that joins files
    is_normalized: bool = False

    @property
    def source(self) -> Source:
        return self.table.source

    @property
    def needs_python(self) -> bool:
        """True if the mapping or the sample shows it. Otherwise the query may still find out."""
        profile = self.table.profile
        return bool(self.mapping.system) or not all(
            output_type == OutputType.PARSE or replies.is_plain_text(profile, output, output_type)
            for output, output_type in self.get_outputs().values()
        )

    def get_outputs(self) -> dict[int, tuple[OutputPaths, str]]:
        return {
            index: (self.mapping.get_output(name), self.mapping.output_types[name])
            for index, name in self.models.items()
        }

    def get_required_paths(self) -> list[str]:
        outputs = (output for output, _type in self.get_outputs().values())
        required = [*self.mapping.get_row_paths(), *self.mapping.get_filter_paths(), self.key]
        return [*filter(None, required), *(path for output in outputs for path in output.paths)]

    def normalize(self) -> None:
        mapping, outputs = self.mapping, self.get_outputs().values()
        structured_paths = [mapping.expected or "", mapping.expected_slots or ""]
        structured_paths += [
            path for output, type in outputs if type == OutputType.PARSE for path in output.paths
        ]
        sql_paths = {*mapping.get_row_paths(), *mapping.get_filter_paths()} - {mapping.context}
        sql_paths |= {*structured_paths, *self.metadata.values(), self.key}
        sql_paths |= {
            path for output, _type in outputs for path in (output.error, output.confidence)
        }
        reply_columns = self.table.reply_columns
        self.source.rewrite(
            Normalizer(mapping, self.models, reply_columns, sql_paths, structured_paths)
        )
        self.is_normalized = True


def _create_fields(source: Source) -> tuple[Select, Fields]:
    select = Select(source.sql)
    if source.header:
        return select, ColumnFields(select, source.header)
    sample = [record.cells for record in source.sample]
    return select, JSONFields(select, "json", is_valid=True, sample=sample)


def build_row_query(connection: DuckDBPyConnection, plan: FilePlan) -> RowQuery:
    """The query raises `InvalidInputException` at a cell that needs `plan.normalize`."""
    mapping = plan.mapping
    reader = CellReader(*_create_fields(plan.source), mapping)
    if not plan.source.header:
        reader.checks.append(RowCheck("NOT starts_with(json::VARCHAR, '{')", Problem.NOT_AN_OBJECT))
    query = reader.add_value(f"coalesce({reader.read_cell(mapping.query or '')}, '')")
    columns = {schema.QUERY: query} | _select_row_fields(connection, reader, plan, query)
    for index, path in plan.metadata.items():
        text = reader.add_value(reader.fields.select_text(path))
        columns[schema.get_metadata_column(index)] = f"nullif(storable({text}), '')"
    for index, (output, output_type) in plan.get_outputs().items():
        parts = _select_output(reader, plan, index, output, output_type, query)
        model_columns = schema.ModelColumns(index)
        columns |= {getattr(model_columns, part): sql for part, sql in parts.items()}

    filters = [f"NOT {reader.fields.test_condition(text)}" for text in mapping.skip]
    columns[schema.KEPT] = reader.add_value(" AND ".join(["true", *filters]))
    cases = [f"WHEN NOT {columns[schema.KEPT]} THEN NULL"]
    if not plan.is_normalized:
        conditions = [*reader.python_conditions, *_test_python_parents(reader, plan)]
        cases += [f"WHEN {condition} THEN error('needs normalization')" for condition in conditions]
    cases += [
        f"WHEN {check.condition} THEN '{index}:' || {check.value}[:60]"
        for index, check in enumerate(reader.checks)
    ]
    columns[schema.PROBLEM] = f"CASE {' '.join(cases)} END::VARCHAR"
    return RowQuery(reader.select.build_sql(columns), [*columns], reader.checks)


def _select_row_fields(
    connection: DuckDBPyConnection, reader: CellReader, plan: FilePlan, query: str
) -> dict[str, str]:
    mapping, columns = plan.mapping, {}
    if mapping.time:
        examples = plan.table.profile.get_texts(mapping.time)
        columns[schema.TIME] = select_time(connection, reader, examples)
    if mapping.context or mapping.system or mapping.messages:
        columns[schema.CONTEXT] = _select_context(reader, plan)
    if mapping.expected or (mapping.expected_slots and _has_only_slots(mapping)):
        output = OutputPaths(mapping.expected or "", slots=mapping.expected_slots or "")
        unparsed = tuple(v for key in mapping.platforms.values() for v in PLATFORMS[key].unparsed)
        expected = read_parse(reader, output, query, unparsed=unparsed)
        columns[schema.EXPECTED_INTENT] = expected["intent"]
        columns[schema.EXPECTED_SLOTS] = expected["slots"]
    own_conversation = conversations.CONVERSATION_KEY if mapping.turns == ALL_TURNS else ""
    text_paths = {
        schema.ID: mapping.id,
        schema.FOLD: mapping.fold,
        schema.REFERENCE: mapping.reference,
        schema.CONVERSATION_KEY: mapping.conversation or own_conversation,
        schema.JOIN_KEY: plan.key,
    }
    for name, path in text_paths.items():
        if path:
            columns[name] = f"nullif(trimmed({reader.read_cell(path)}), '')"
    if mapping.count:
        text = reader.read_cell(mapping.count)
        count = columns[schema.COUNT] = reader.add_value(f"parse_count({text})")
        reader.checks.append(
            RowCheck(f"{count} IS NULL", Problem.COUNT, f"coalesce({text}, '')", mapping.count)
        )
    for index, path in enumerate(mapping.scores.values()):
        columns[schema.get_score_column(index)] = reader.read_number(reader.read_cell(path), path)
    return columns


def _has_only_slots(mapping: Mapping) -> bool:
    outputs = [mapping.get_output(name) for name in mapping.models]
    return bool(outputs) and all(output.paths == [output.slots] for output in outputs)


def _select_context(reader: CellReader, plan: FilePlan) -> str:
    if plan.is_normalized:
        turns = reader.fields.select_text(conversations.CONTEXT_KEY)
        return f"coalesce(nullif({turns}, '[]'), '')"
    text = reader.add_value(reader.fields.select_text(plan.mapping.context or ""))
    reader.python_conditions.append(
        f"is_python_literal({text}) OR regexp_matches({text}, '{COMPLEX_CONTEXT}')"
    )
    roles = (
        f"{quote_literal(name)}: {quote_literal(kind)}"
        for name, kind in SPEAKERS.items()
        if kind in ("user", "bot", "system")
    )
    return f"parse_context({text}, MAP {{{', '.join(roles)}}})"


def _select_output(
    reader: CellReader,
    plan: FilePlan,
    index: int,
    output: OutputPaths,
    output_type: str,
    query: str,
) -> dict[str, str]:
    if output_type == OutputType.PARSE:
        parts = read_parse(reader, output, query, threshold=plan.mapping.threshold)
    elif plan.is_normalized:
        parts = replies.select_normalized_reply(reader, output, get_output_key(index))
    else:
        parts = replies.select_plain_reply(reader, output)
    turn_columns = {conversations.TURN_KEY, *plan.table.reply_columns}
    is_per_turn = all(
        not steps or steps[0] in turn_columns for steps in map(paths.parse_steps, output.paths[:1])
    ) and (output.path != "." or output_type == OutputType.PARSE)
    if plan.mapping.turns != ALL_TURNS or is_per_turn:
        return parts
    # An output beside the conversation answers only its last turn.
    is_earlier = reader.add_value(
        f"{reader.fields.select_text(conversations.EARLIER_TURN_KEY)} = 'true'"
    )
    parts = {part: f"CASE WHEN NOT {is_earlier} THEN {sql} END" for part, sql in parts.items()}
    return parts | {"asked": f"if({is_earlier}, false, {parts['asked']})"}


def _test_python_parents(reader: CellReader, plan: FilePlan) -> list[str]:
    """Return a test for each text cell that a path leads into."""
    field_paths = [*plan.get_required_paths(), *plan.metadata.values()]
    steps = (paths.parse_steps(s) for path in field_paths for s in paths.get_simple_paths(path))
    columns = {paths.format_steps(path_steps[:1]) for path_steps in steps if len(path_steps) > 1}
    return [
        f"is_python_literal({reader.add_value(reader.fields.select_text(column))})"
        for column in sorted(columns)
        if plan.table.profile.is_serialized(column)
    ]
