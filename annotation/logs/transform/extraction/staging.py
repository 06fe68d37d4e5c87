"""Writes one file's records as Parquet rows, and reports the first bad record as an error."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
lazy import duckdb
lazy from duckdb import DuckDBPyConnection

from annotation.logs import limits, paths, schema
from annotation.logs.mapping import names, spec
from annotation.logs.mapping.files import Files, name_file_in_errors
from annotation.logs.mapping.joined_files import find_joined_query
from annotation.logs.mapping.spec import Mapping
from annotation.logs.mapping.validation import create_missing_column_error
from annotation.logs.notes import Note
from annotation.logs.sql import quote_literal
from annotation.logs.transform.extraction.cells import Problem, RowCheck
from annotation.logs.transform.extraction.row_query import FilePlan, RowQuery, build_row_query
from evalsite.core.errors import InputError

type Writer = Callable[[RowQuery, Path], str]  # writes the rows as Parquet; returns SQL for them

PROBLEM_MESSAGES = {
    Problem.NOT_AN_OBJECT: gettext_noop("Line %(line)d is not a JSON object."),
    Problem.TOO_LONG: gettext_noop(
        "Line %(line)d has a cell of more than %(limit)d characters in “%(column)s”."
    ),
    Problem.NUMBER: gettext_noop(
        "Line %(line)d: “%(value)s” is not a number (column “%(column)s”)."
    ),
    Problem.COUNT: gettext_noop(
        "Line %(line)d: “%(value)s” is not a whole number (column “%(column)s”)."
    ),
    Problem.TIME: gettext_noop(
        "Line %(line)d: “%(value)s” is not a time such as 2025-01-31 14:05 (column “%(column)s”)."
    ),
    Problem.SLOTS: gettext_noop(
        "Line %(line)d: “%(value)s” is not a list of slots, each with a name (column “%(column)s”)."
    ),
    Problem.RANKING: gettext_noop(
        "Line %(line)d: “%(value)s” is not a ranking of intents (column “%(column)s”). "
        "If it is a reply or a result list, give --output-type."
    ),
}


def prepare_connection(connection: DuckDBPyConnection) -> None:
    connection.execute(Path(__file__).with_name("macros.sql").read_text(encoding="utf-8"))
    connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")


def stage_file(
    connection: DuckDBPyConnection, files: Files, mapping: Mapping, model: str | None, write: Writer
) -> str:
    """Return SQL for the rows of `model`'s joined file, or of the main file if it is None.

    An inferred score or count that is no number further down the file becomes metadata, which
    changes `mapping`.
    """
    with name_file_in_errors(model):
        plan = _create_plan(files, mapping, model)
        source = plan.source
        _check_paths(plan)
        while True:
            rows, checks = _write_rows(connection, plan, write)
            bad_row = connection.execute(f"""SELECT {schema.POSITION}, {schema.PROBLEM} FROM {rows}
                WHERE {schema.PROBLEM} IS NOT NULL ORDER BY 1 LIMIT 1""").fetchone()
            if not bad_row:
                return _exclude_total(connection, plan, rows) if plan.mapping.count else rows
            index, value = bad_row[1].split(":", 1)
            check = checks[int(index)]
            line = source.get_line_number(bad_row[0])
            problem = Note(
                PROBLEM_MESSAGES[check.problem],
                line=line,
                value=value,
                column=check.path,
                limit=limits.CELL_CHARACTERS,
            )
            if model is not None or check.path not in files.optional_paths or not check.path:
                raise problem.to_error()
            _demote_to_metadata(files, mapping, check.path, problem)
            plan = replace(_create_plan(files, mapping, model), is_normalized=plan.is_normalized)


def _create_plan(files: Files, mapping: Mapping, model: str | None) -> FilePlan:
    table = files.tables[model]
    own_mapping = mapping
    if model is not None:
        query = find_joined_query(table, files.tables[None], mapping)
        no_roles = dict.fromkeys(spec.ROW_FIELDS, "") | {"query": query}
        own_mapping = replace(mapping, **no_roles, scores={}, skip=[], messages="", turns="")  # type: ignore[arg-type]
    is_joined_by_id = files.joined and mapping.join_on not in (spec.POSITION, spec.QUERY)
    return FilePlan(
        table,
        own_mapping,
        models={
            index: name
            for index, name in enumerate(mapping.models)
            if (name if name in files.joined else None) == model
        },
        metadata={
            index: path
            for index, (name, path) in enumerate(mapping.metadata.items())
            if name in files.metadata_paths[model]
        },
        key=table.profile.resolve_path(mapping.join_on) if is_joined_by_id else "",
    )


def _write_rows(
    connection: DuckDBPyConnection, plan: FilePlan, write: Writer
) -> tuple[str, list[RowCheck]]:
    """Let DuckDB read the file as it is; if that fails, read it in Python first."""

    def run_query() -> tuple[str, list[RowCheck]]:
        query = build_row_query(connection, plan)
        return write(query, plan.source.directory / "staged"), query.checks

    if not plan.is_normalized:
        if plan.source.header and not (plan.source.sql or plan.needs_python):
            plan.source.write_clean_copy()
        if plan.source.sql and not plan.needs_python:
            try:
                return run_query()
            except duckdb.InvalidInputException:
                pass  # Python reads a file that is merely irregular, and locates an error
        plan.normalize()
        plan.source.write_clean_copy()
    try:
        return run_query()
    except duckdb.InvalidInputException as error:
        message = _("A record of the file is longer than %d MB.")
        raise InputError(message % (limits.RECORD_BYTES // limits.MB)) from error


def _check_paths(plan: FilePlan) -> None:
    """Refuse a path that no record has."""
    fields = (paths.get_template_fields(path) or [path] for path in plan.get_required_paths())
    for path in dict.fromkeys(field for group in fields for field in group):
        if path in plan.table.reply_columns or plan.table.profile.has_path(path):
            continue
        is_nested = any(len(paths.parse_steps(p)) > 1 for p in paths.get_simple_paths(path))
        records = plan.source.read() if is_nested else ()  # the sample has every column
        if all(paths.get_value(cells, path) is paths.ABSENT for _line, cells in records):
            raise create_missing_column_error(path, plan.table)


def _demote_to_metadata(files: Files, mapping: Mapping, path: str, problem: Note) -> None:
    files.optional_paths.remove(path)
    mapping.scores = {name: other for name, other in mapping.scores.items() if other != path}
    mapping.count = "" if mapping.count == path else mapping.count
    files.assign_metadata(mapping)
    message = gettext_noop("%(problem)s The column is kept as metadata.")
    files.main.notes[f"demoted {path}"] = Note(message, problem=problem)


def _exclude_total(connection: DuckDBPyConnection, plan: FilePlan, rows: str) -> str:
    """Give the count 0 to the total that a pivot table has in its first or last row."""
    labels = ", ".join(map(quote_literal, names.TOTAL_LABELS))
    total = connection.execute(f"""
        SELECT {schema.POSITION} FROM (
            SELECT {schema.POSITION}, lower(trim({schema.QUERY}[:50])) AS label,
                2 * {schema.COUNT} = sum({schema.COUNT}) OVER () AS is_sum,
                {schema.POSITION} = max({schema.POSITION}) OVER () AS is_last
            FROM {rows})
        WHERE (label IN ({labels}) AND (is_sum OR is_last)) OR (label = '' AND is_sum AND is_last)
        LIMIT 1""").fetchone()
    if not total:
        return rows
    message = gettext_noop("Line %(line)d is a total, and was left out.")
    plan.source.notes["total"] = Note(message, line=plan.source.get_line_number(total[0]))
    count = f"if({schema.POSITION} = {total[0]}, 0, {schema.COUNT})"
    return f"(SELECT * REPLACE ({count} AS {schema.COUNT}) FROM {rows})"
