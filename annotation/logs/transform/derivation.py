"""Writes Parquet files from Python objects: new rows, or new outputs for a stored log."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

lazy from duckdb import DuckDBPyConnection

from annotation.logs import schema
from annotation.logs.database import open_connection
from annotation.logs.models import Log
from annotation.logs.rows import Row, encode_output, encode_row
from annotation.logs.schema import POSITION, ModelColumns
from annotation.logs.sql import get_column_names
from annotation.logs.table import open_log
from annotation.logs.transform.assembly import Part, assemble_table
from annotation.logs.transform.parquet import write_records
from annotation.outputs.types import Output

type NumberedOutputs = Iterable[tuple[Sequence[int], Output]]  # each with its row numbers


def write_rows(log: Log, rows: Iterable[Row], target: Path) -> None:
    """Write `rows`, whose models, scores and metadata are those that `log` names."""
    text_columns = [
        schema.ID,
        schema.QUERY,
        schema.CONTEXT,
        schema.EXPECTED_INTENT,
        schema.EXPECTED_SLOTS,
        schema.FOLD,
        schema.REFERENCE,
        *map(schema.get_metadata_column, range(len(log.metadata_names))),
    ]
    types = dict.fromkeys(text_columns, "VARCHAR") | {schema.TIME: "TIMESTAMP"}
    types |= dict.fromkeys(map(schema.get_score_column, range(len(log.score_names))), "DOUBLE")
    for index in range(len(log.model_names)):
        types |= ModelColumns(index).types
    with open_connection(target.parent) as connection:
        write_records(connection, (encode_row(log, row) for row in rows), types, target)


def write_outputs(
    source: Log, model_names: Sequence[str], outputs: Mapping[str, NumberedOutputs], target: Path
) -> None:
    """Write the rows of `source` with `outputs`. `model_names` starts with the source's."""
    with open_log(source) as connection:
        values = get_copied_values(connection, source)
        parts = [Part("source", "log")]
        plan = f"(SELECT {POSITION} AS ordinal, {POSITION} AS source_position FROM log)"
        for model, model_outputs in outputs.items():
            index = model_names.index(model)
            columns, name = ModelColumns(index), f"outputs_{index}"
            records = (
                {"numbers": [*numbers]} | encode_output(columns, output)
                for numbers, output in model_outputs
            )
            types = {"numbers": "BIGINT[]"} | columns.types
            rows = write_records(connection, records, types, target.with_name(name))
            parts.append(Part(name, rows))
            plan = f"""(FROM {plan} LEFT JOIN (
                SELECT number - 1 AS ordinal, max({POSITION}) AS {name}_position
                FROM (SELECT unnest(numbers) AS number, {POSITION} FROM {rows}) GROUP BY 1
            ) USING (ordinal))"""
            values.setdefault(columns.asked, "false")
            for column in columns.types:
                default = values.get(column, "NULL")
                values[column] = f"if({name}.{POSITION} IS NULL, {default}, {name}.{column})"
        connection.execute(f"CREATE TEMP TABLE planned_rows AS FROM {plan} ORDER BY ordinal")
        assemble_table(connection, "planned_rows", parts, values, target)


def get_copied_values(connection: DuckDBPyConnection, log: Log) -> dict[str, str]:
    """Return SQL that copies each stored column from the view `log`, aliased as `source`."""
    values = {
        name: f"source.{name}"
        for name in get_column_names(connection, "log")
        if name not in (POSITION, schema.ROW) and not schema.is_index_column(name)
    }
    # The view repeats the intent as the reply and the ranking; the file stores it once.
    for columns in map(ModelColumns, range(len(log.model_names))):
        intent, ranking = values[columns.intent], values[columns.ranking]
        values[columns.reply] = f"nullif({values[columns.reply]}, {intent})"
        values[columns.ranking] = f"nullif({ranking}, {schema.get_default_ranking(intent)})"
    return values
