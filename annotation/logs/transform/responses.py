"""Reads the JSON responses of an NLU endpoint as an import reads the cells of a file."""

from collections.abc import Iterable, Iterator, Sequence

from django.utils.translation import gettext as _

from annotation.logs import schema
from annotation.logs.database import open_connection
from annotation.logs.mapping.spec import Mapping, OutputPaths
from annotation.logs.rows import decode_output
from annotation.logs.scratch import open_scratch_directory
from annotation.logs.selection import SelectedModel
from annotation.logs.selectors import iter_batches
from annotation.logs.sql import fetch_records, format_select_list
from annotation.logs.transform.extraction import staging
from annotation.logs.transform.extraction.cells import CellReader
from annotation.logs.transform.extraction.parses import read_parse
from annotation.logs.transform.extraction.select import JSONFields, Select
from annotation.logs.transform.parquet import write_parquet, write_records
from annotation.outputs.types import Failed, OutputType, Parse


def parse_responses(
    responses: Iterable[tuple[str, str]],
    paths: OutputPaths,
    *,
    unparsed: Sequence[str] = (),
    slot_keys: Sequence[str] = (),
    threshold: float | None = None,
) -> Iterator[Parse | Failed]:
    """Yield one output for each pair of a query and a JSON text, in order."""
    model = SelectedModel("", schema.ModelColumns(0), OutputType.PARSE, None)
    with open_scratch_directory() as directory, open_connection(directory) as connection:
        staging.prepare_connection(connection)
        records = ({"query": query, "response": response} for query, response in responses)
        types = {"query": "VARCHAR", "response": "VARCHAR"}
        select = Select(write_records(connection, records, types, directory / "responses"))
        mapping = Mapping(unparsed=[*unparsed], slot_keys=[*slot_keys])
        reader = CellReader(select, JSONFields(select, "response"), mapping)
        values = {
            getattr(model.columns, part): sql
            for part, sql in read_parse(reader, paths, "query", threshold=threshold).items()
        }
        values[schema.PROBLEM] = " OR ".join(f"({check.condition})" for check in reader.checks)
        rows = write_parquet(connection, select.build_sql(values), directory / "outputs")
        connection.execute(f"CREATE VIEW log AS SELECT *, 0 AS {schema.HISTORY_SIZE} FROM {rows}")
        columns = format_select_list(model.columns.get_view_values(values, "true"))
        unreadable = Failed(_("The reply's intent, slots, confidence or ranking cannot be read."))
        for batch in iter_batches(connection, "true"):
            sql = f"SELECT {schema.PROBLEM}, {columns} FROM log file WHERE {batch}"
            for record in fetch_records(connection, sql):
                output = decode_output(model, record)
                yield (
                    unreadable
                    if record[schema.PROBLEM] or not isinstance(output, Parse)
                    else output
                )
