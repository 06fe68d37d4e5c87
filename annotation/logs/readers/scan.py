"""Finds the fields that have no value in a file's first records, wherever they first appear."""

from collections.abc import Iterator
from contextlib import suppress

lazy import duckdb

from annotation.logs import limits
from annotation.logs.database import open_connection
from annotation.logs.paths import format_pointer
from annotation.logs.readers.source import SAMPLE_SIZE, Cells, Record, Source
from annotation.logs.readers.unpacking import check_column_count
from annotation.logs.sql import quote_literal

MAX_OBJECT_KEYS = 30  # an object with more keys is a map, whose keys are data
EXAMPLES_PER_FIELD = 10
BLANK_VALUES: tuple[object, ...] = (None, "", "[]", "{}", [], {})

type Field = tuple[str, ...]  # a column, or a column and a key of its object


def get_object_keys(source: Source) -> dict[str, list[str]]:
    """Return the keys of each column that always holds an object with a fixed set of keys."""
    keys: dict[str, dict[str, None]] = {}
    other_columns = set()
    for record in source.sample:
        for column, value in record.cells.items():
            if isinstance(value, dict):
                keys.setdefault(column, {}).update(dict.fromkeys(value))
            elif value not in (None, ""):
                other_columns.add(column)
    return {
        column: [*names]
        for column, names in keys.items()
        if column not in other_columns and 0 < len(names) <= MAX_OBJECT_KEYS
    }


def extend_sample(source: Source) -> None:
    """Append to `source.sample` some records for each field that has no value in it."""
    objects = get_object_keys(source)

    def iter_fields(cells: Cells) -> Iterator[tuple[Field, bool]]:
        for column, value in cells.items():
            yield (column,), value not in BLANK_VALUES
            if column in objects and isinstance(value, dict):
                for key, child in value.items():
                    yield (column, key), child not in BLANK_VALUES

    fields = {pair for record in source.sample for pair in iter_fields(record.cells)}
    filled = {field for field, has_value in fields if has_value}
    blank = {field for field, _has_value in fields} - filled
    if (source.header and not blank) or not _may_have_new_fields(source, objects, filled, blank):
        return
    head_size, columns = len(source.sample), set(source.columns)
    example_counts: dict[Field, int] = {}
    for position, (line, cells) in enumerate(source.read()):
        new_fields = [
            field
            for field, has_value in iter_fields(cells)
            if has_value
            and field not in filled
            and example_counts.get(field, 0) < EXAMPLES_PER_FIELD
        ]
        has_room = len(source.sample) < head_size + SAMPLE_SIZE
        if new_fields and position >= head_size and (has_room or not columns.issuperset(cells)):
            source.sample.append(Record(line, source.sanitize(cells, line)))
            example_counts |= {field: example_counts.get(field, 0) + 1 for field in new_fields}
            columns.update(cells)
            check_column_count(len(columns))


def may_have_other_values(source: Source, column: str) -> bool:
    """Return False if DuckDB finds one value of `column` in the whole file."""
    if not source.sql:
        return True
    pointer = quote_literal(format_pointer((column,)))
    value = f"c{source.header.index(column)}" if source.header else f"json->>{pointer}"
    with suppress(duckdb.Error), open_connection(source.directory) as connection:
        query = f"SELECT 1 FROM {source.sql} HAVING min({value}) <> max({value})"
        return connection.execute(query).fetchone() is not None
    return True


def _may_have_new_fields(
    source: Source, objects: dict[str, list[str]], filled: set[Field], blank: set[Field]
) -> bool:
    """Ask DuckDB, so that a uniform file needs no pass in Python."""
    if not source.sql:
        return True
    if source.header:
        values = [f"c{source.header.index(column)}" for (column,) in blank]
        conditions = [f"{value} NOT IN ('', '[]', '{{}}')" for value in values]
    else:
        parents: list[Field] = [(), *((column,) for column in objects)]
        filled_keys = [[f[-1] for f in filled | blank if f[:-1] == parent] for parent in parents]
        known = ", ".join(f"[{', '.join(map(quote_literal, keys))}]" for keys in filled_keys)
        conditions = [
            f"""list_bool_or(list_transform(json_keys(json, {_build_json_paths(parents)}),
                lambda keys, i: NOT list_has_all([{known}][i], keys)))"""
        ]
        if blank:
            conditions.append(
                f"""list_bool_or(list_transform(
                    json_extract_string(json, {_build_json_paths([*blank][: limits.COLUMNS])}),
                    lambda value: value NOT IN ('', '[]', '{{}}')))"""
            )
    # A file that DuckDB cannot read is left to Python, which reports the line of the error.
    with suppress(duckdb.Error), open_connection(source.directory) as connection:
        query = f"SELECT 1 FROM {source.sql} WHERE {' OR '.join(conditions)} LIMIT 1"
        return connection.execute(query).fetchone() is not None
    return True


def _build_json_paths(fields: list[Field]) -> str:
    """Return an SQL list of JSON Pointers."""
    return f"[{', '.join(quote_literal(format_pointer(field) or '$') for field in fields)}]"
