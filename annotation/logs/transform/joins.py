"""Matches the rows of a model's own file to those of the main file, one to one."""

from dataclasses import dataclass

from django.utils.translation import gettext_noop
lazy from duckdb import DuckDBPyConnection

from annotation.logs.mapping import spec
from annotation.logs.notes import Note
from annotation.logs.readers.source import Source
from annotation.logs.schema import JOIN_KEY, POSITION, QUERY
from annotation.logs.sql import has_row
from annotation.logs.transform.assembly import Part

NO_MATCH = gettext_noop("No row of the file of %(model)s matches the log by %(on)s.")
UNEQUAL_LENGTHS = gettext_noop(
    "The file of %(model)s has another number of rows than the log, so positions "
    "cannot be trusted. Join on an id or on the query."
)
DIFFERENT_QUERY = gettext_noop(
    "Joined by %(on)s, rows of the file of %(model)s have another query than the log: "
    "%(count)d, first on its line %(line)d."
)
UNMATCHED_IN_MAIN = gettext_noop(
    "Rows with no match in the file of %(model)s, stored as failed: %(count)d, "
    "first on line %(line)d."
)
UNMATCHED_IN_JOINED = gettext_noop(
    "Rows of the file of %(model)s that match none of the log, not stored: %(count)d, "
    "first on its line %(line)d."
)


@dataclass(frozen=True)
class StagedFile(Part):
    source: Source


def match_rows(
    connection: DuckDBPyConnection, main: StagedFile, joined: StagedFile, join_on: str, model: str
) -> tuple[str, list[Note]]:
    """Return a table of the two files' positions, and notes on the rows that did not match.

    Equal keys are paired in file order, so that no row is duplicated or lost.
    """
    query_digest = f"md5_number(nullif(clean({QUERY}), ''))"
    if join_on == spec.POSITION:
        key = POSITION
    elif join_on == spec.QUERY:
        key = query_digest
    else:
        key = rf"regexp_replace({JOIN_KEY}, '^(\d+)\.0$', '\1')"
    main_keys, joined_keys = (
        f"""(SELECT *, row_number() OVER (PARTITION BY match_key ORDER BY {POSITION}) AS occurrence
        FROM (SELECT {POSITION}, {key} AS match_key, {query_digest} AS digest FROM {file.rows}))"""
        for file in (main, joined)
    )
    pairs = f"{joined.name}_pairs"
    main_position, joined_position = f"{main.name}_position", f"{joined.name}_position"
    connection.execute(f"""CREATE TEMP TABLE {pairs} AS
        SELECT a.{POSITION} AS {main_position}, b.{POSITION} AS {joined_position},
            a.digest = b.digest AS same_query
        FROM {main_keys} a FULL JOIN {joined_keys} b
            ON a.match_key = b.match_key AND a.occurrence = b.occurrence""")

    def build_note(message: str, condition: str, file: StagedFile) -> Note | None:
        [(count, first)] = connection.execute(
            f"SELECT count(*), min({file.name}_position) FROM {pairs} WHERE {condition}"
        ).fetchall()
        if not count:
            return None
        line = file.source.get_line_number(first)
        return Note(message, model=model, on=join_on, count=count, line=line)

    if not has_row(connection, pairs, f"{main_position} + {joined_position} IS NOT NULL"):
        raise Note(NO_MATCH, model=model, on=join_on).to_error()
    different_query = build_note(DIFFERENT_QUERY, "NOT same_query", joined)
    unmatched = [
        build_note(UNMATCHED_IN_MAIN, f"{joined_position} IS NULL", main),
        build_note(UNMATCHED_IN_JOINED, f"{main_position} IS NULL", joined),
    ]
    if join_on == spec.POSITION:
        if any(unmatched) and not has_row(connection, pairs, "same_query IS NOT NULL"):
            raise Note(UNEQUAL_LENGTHS, model=model).to_error()
        if different_query:
            raise different_query.to_error()
    return pairs, [note for note in (different_query, *unmatched) if note]
