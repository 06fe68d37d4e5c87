"""From opened files and their mapping to the Parquet file of a log."""

from collections.abc import Callable
from pathlib import Path

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
lazy import duckdb
lazy from duckdb import DuckDBPyConnection

from annotation.logs import limits, schema
from annotation.logs.database import open_connection
from annotation.logs.mapping.files import Files
from annotation.logs.mapping.spec import Mapping
from annotation.logs.notes import Note
from annotation.logs.schema import CONTEXT, COUNT, KEPT, POSITION, QUERY
from annotation.logs.sql import get_column_names
from annotation.logs.transform.assembly import Part, assemble_table
from annotation.logs.transform.conversations import LINK_COLUMNS, link_rows, write_skipped_turns
from annotation.logs.transform.extraction import staging
from annotation.logs.transform.joins import StagedFile, match_rows
from annotation.logs.transform.parquet import write_parquet
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress


def transform_files(
    files: Files, mapping: Mapping, progress: Progress = ignore_progress
) -> tuple[Path, list[Note]]:
    """Return a Parquet file in the main file's scratch directory, and notes on the rows."""
    step_count = len(files.joined) + 2

    def get_reporter(step: int) -> Callable[[float], None]:
        message = _("Reading the rows")
        return lambda fraction: progress(0.1 + 0.8 * (step + fraction) / step_count, message)

    def get_writer(step: int) -> staging.Writer:
        return lambda query, target: write_parquet(
            connection, query.sql, target, get_reporter(step), column_names=query.column_names
        )

    try:
        with open_connection(files.main.directory) as connection:
            staging.prepare_connection(connection)
            rows = staging.stage_file(connection, files, mapping, None, get_writer(0))
            main = StagedFile("main", rows, files.main)
            notes = [*files.main.notes.values(), *_inspect_rows(connection, main)]
            parts: list[Part] = [main]
            plan = f"(SELECT {POSITION} AS main_position FROM {rows} WHERE {KEPT})"
            for step, (model, source) in enumerate(files.joined.items(), 1):
                rows = staging.stage_file(connection, files, mapping, model, get_writer(step))
                parts.append(joined := StagedFile(f"joined_{step}", rows, source))
                pairs, join_notes = match_rows(connection, main, joined, mapping.join_on, model)
                plan = f"""(SELECT plan.*, {joined.name}_position
                    FROM {plan} plan JOIN {pairs} USING (main_position))"""
                notes += [
                    Note("%(model)s: %(note)s", model=model, note=note)
                    for note in source.notes.values()
                ]
                notes += join_notes
            staged_columns = set(get_column_names(connection, main.rows))
            if not (
                files.joined or mapping.skip or {COUNT, schema.CONVERSATION_KEY} & staged_columns
            ):
                return files.main.directory / "staged", notes
            target = files.main.directory / "table"
            _write_table(connection, plan, parts, mapping, target, get_reporter(step_count - 1))
            return target, notes
    except duckdb.OutOfMemoryException as error:
        raise InputError(_("The rows are too large to be read within the memory cap.")) from error


def _write_table(
    connection: DuckDBPyConnection,
    plan: str,
    parts: list[Part],
    mapping: Mapping,
    target: Path,
    progress: Callable[[float], None],
) -> None:
    """Write the rows of `plan`, linked into conversations and repeated by their count."""
    main = parts[0]
    staged_columns = get_column_names(connection, main.rows)
    values: dict[str, str] = {}
    for part in parts:
        for name in get_column_names(connection, part.rows):
            if name not in schema.STAGING_COLUMNS and not schema.is_index_column(name):
                values.setdefault(name, f"{part.name}.{name}")
    count = COUNT if COUNT in staged_columns else "1"
    plan = f"""(SELECT plan.*, copy_count FROM {plan} plan
        JOIN (SELECT {POSITION} AS main_position, {count} AS copy_count FROM {main.rows})
        USING (main_position) WHERE copy_count > 0)"""
    if schema.CONVERSATION_KEY in staged_columns:
        by_time = schema.TIME in staged_columns and not mapping.messages
        order = f"{schema.TIME}, {POSITION}" if by_time else POSITION
        plan = link_rows(connection, plan, parts, order)
        values |= {name: f"plan.{name}" for name in LINK_COLUMNS}
        if mapping.skip:
            skipped = write_skipped_turns(connection, main, order, target.with_name("skipped"))
            parts = [*parts, skipped]
            plan = f"""(SELECT plan.*, skipped_position FROM {plan} plan LEFT JOIN (
                SELECT main_position, {POSITION} AS skipped_position FROM {skipped.rows}
            ) USING (main_position))"""
            context = values.get(CONTEXT, "''")
            values[CONTEXT] = f"""if(skipped.turns IS NULL, {context},
                '[' || concat_ws(',', skipped.turns, nullif(({context})[2:-2], '')) || ']')"""
    connection.execute(f"""CREATE TEMP TABLE planned_rows AS
        SELECT *, row_number() OVER (ORDER BY main_position) - 1 AS ordinal
        FROM (SELECT *, unnest(range(copy_count)) FROM {plan}) ORDER BY ordinal""")
    assemble_table(connection, "planned_rows", parts, values, target, progress)


def _inspect_rows(connection: DuckDBPyConnection, main: StagedFile) -> list[Note]:
    """Refuse a file that would give no usable row, and note the rows that are unusual."""
    count = COUNT if COUNT in get_column_names(connection, main.rows) else "1"
    [(kept_count, skipped_count, row_count, blank_count, first_blank, last_total)] = (
        connection.execute(f"""
            SELECT count_if({KEPT}), count_if(NOT {KEPT}), sum({count}) FILTER ({KEPT}),
                count_if({KEPT} AND blank), min({POSITION}) FILTER ({KEPT} AND blank),
                max({POSITION}) FILTER (
                    {KEPT} AND {count} > 0 AND {QUERY} IN ('Total', 'TOTAL', '合计', '总计'))
            FROM (SELECT *, {QUERY} < '!' AND trim({QUERY}, e' \\t\\r\\n') = '' AS blank
                FROM {main.rows})""").fetchall()
    )
    if not kept_count:
        raise InputError(_("The filter leaves out every row."))
    if blank_count == kept_count:
        raise InputError(_("No row has a query."))
    if not 0 < row_count <= limits.ROWS:
        message = _("The log would have %(count)d rows; expected from 1 to %(limit)d.")
        raise InputError(message % {"count": row_count, "limit": limits.ROWS})
    notes = []
    if skipped_count:
        message = gettext_noop("Rows left out by the filter: %(count)d.")
        notes.append(Note(message, count=skipped_count))
    if row_count != kept_count:
        message = gettext_noop("The counts of %(count)d records expand to %(row_count)d rows.")
        notes.append(Note(message, count=kept_count, row_count=row_count))
    if blank_count:
        message = gettext_noop(
            "Rows without a query, which are kept: %(count)d, first on line %(line)d."
        )
        line = main.source.get_line_number(first_blank)
        notes.append(Note(message, count=blank_count, line=line))
    if last_total == kept_count + skipped_count - 1:
        message = gettext_noop(
            "The last row looks like a total. It is kept; a filter can leave it out."
        )
        notes.append(Note(message))
    return notes
