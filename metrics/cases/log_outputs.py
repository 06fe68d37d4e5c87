"""What a model answered to given queries in a log. A log never changes, so this is cached."""

from functools import lru_cache
from typing import NamedTuple

from annotation.logs.models import Log
from annotation.logs.selection import Selection
from annotation.logs.selectors import iter_distinct_rows, keep_log_open
from annotation.outputs.turns import dump_turns
from annotation.outputs.types import NotAsked, Output
from metrics.cases.models import compute_case_key

MAX_CACHED_MODEL_COUNT = 24  # one check reads up to eleven logs per model


class LogOutput(NamedTuple):
    case_key: str
    output: Output
    row_count: int


def find_outputs(log: Log, model: str, queries: set[str]) -> list[LogOutput]:
    """Return each distinct output of `model` for each of `queries` in each of its contexts."""
    outputs_by_query = _get_cached_outputs(log.table.name, model)
    if missing := {query for query in queries if query not in outputs_by_query}:
        outputs_by_query |= _read_outputs(log, model, missing)
    return [output for query in queries for output in outputs_by_query[query]]


@lru_cache(maxsize=MAX_CACHED_MODEL_COUNT)
def _get_cached_outputs(file_name: str, model: str) -> dict[str, list[LogOutput]]:
    return {}


def _read_outputs(log: Log, model: str, queries: set[str]) -> dict[str, list[LogOutput]]:
    outputs_by_query: dict[str, list[LogOutput]] = {query: [] for query in queries}
    with keep_log_open(log):
        for row, row_count in iter_distinct_rows(log, queries, Selection(models=[model])):
            key = compute_case_key(row.query, dump_turns(row.context), log.output_types[model])
            if not isinstance(output := row.outputs[0], NotAsked):
                outputs_by_query[row.query].append(LogOutput(key, output, row_count))
    return outputs_by_query
