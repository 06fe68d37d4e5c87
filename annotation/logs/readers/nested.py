"""Records that are nested inside a JSON document, or inside each record of a file."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from annotation.logs import limits, paths
from annotation.logs.errors import AmbiguityError, MappingChoice, format_names
from annotation.logs.literals import decode_container
from annotation.logs.notes import Note
from annotation.logs.readers.json_records import LIST_COLUMN
from annotation.logs.readers.large_documents import raise_size_error
from annotation.logs.readers.source import SAMPLE_SIZE, Cells, Omission, Source
from evalsite.core.errors import InputError

MAX_DEPTH = 5
MAX_CANDIDATES = 200
PROBE_SIZE = 20
MIN_INNER_SCORE = 3  # of a list inside each of several records: a query alone is too little
ID_KEY = re.compile(r"\d")
# In these formats the keys of a prediction hold the gold labels.
RENAMED_KEYS = {
    "rasa_nlu_data.common_examples": {"intent": "expected", "entities": "expected_slots"},
}

# Rates the records at a path; 0 if they are no rows.
type RecordScorer = Callable[[str, list[Cells]], int]


def find_record_paths(source: Source, score: RecordScorer) -> list[str]:
    """Return the paths of the collections that score best as rows; none if the file's own do."""
    head = [record.cells for record in source.sample[:PROBE_SIZE]]
    own_score = score("", head)
    if source.header or (own_score and len(head) > 1):
        return []
    scores = {
        path: score(path, list(islice(_iter_records(head[0], path), PROBE_SIZE)))
        for path in islice(dict.fromkeys(_iter_collection_paths(head[0])), MAX_CANDIDATES)
    }
    best_score = max(scores.values(), default=0)
    if best_score and scores.get(".") == best_score >= own_score:
        return ["."]  # the document's own score comes from one of its entries
    if best_score <= own_score or (len(head) > 1 and best_score < MIN_INNER_SCORE):
        return []
    best = [path for path in scores if scores[path] == best_score]
    depth = min(len(paths.parse_steps(path)) for path in best)
    return [path for path in best if len(paths.parse_steps(path)) == depth]


def choose_record_path(candidates: Sequence[str]) -> str:
    if len(candidates) > 1:
        message = _("The file has several lists of records: %s. Choose one with --records.")
        choices = [MappingChoice("records", path) for path in candidates]
        raise AmbiguityError(message % format_names(candidates), choices)
    return candidates[0] if candidates else ""


def get_record_columns(source: Source, path: str) -> list[str]:
    records = islice(_iter_records(source.sample[0].cells, path), SAMPLE_SIZE)
    return [*{key: None for cells in records for key in cells}]


def expand_records(source: Source, path: str) -> None:
    """Make the collection at `path` the source's records."""
    if len(source.sample) == 1 and not source.header:
        document = source.sample[0].cells
        source.replace_records(lambda: enumerate(_iter_document(source, document, path), 1))
    else:
        message = gettext_noop(
            "Records with no nested records give no row: %(count)d, first on line %(line)d."
        )
        source.rewrite(lambda cells: [*_iter_records(cells, path, cells)] or [Omission(message)])
        message = gettext_noop("Each entry of “%(path)s” was read as a row.")
        source.notes["records"] = Note(message, path=path)
    if not source.sample:
        raise InputError(_("There is no list of records at “%s” (--records).") % path)


def _iter_document(source: Source, document: Cells, path: str) -> Iterator[Cells]:
    steps = paths.parse_steps(path)
    list_keys = steps[: steps.index(None)] if None in steps else steps
    for keys, read_entries in source.long_lists.items():
        if keys == list_keys:
            for entry in read_entries():
                part: Any = [_convert_entry(entry)]  # the document, with this entry alone
                for key in reversed(keys):
                    part = {key: part}
                yield from _iter_records(part, path)
            return
        if keys[: len(list_keys)] == list_keys or list_keys[: len(keys)] == keys:
            raise_size_error()  # the records would come from a list's first entries only
    yield from _iter_records(document, path)


def _iter_collection_paths(value: Any, path: str = "", depth: int = MAX_DEPTH) -> Iterator[str]:
    is_collection = next(_iter_entries(value), None) is not None
    if is_collection:
        yield path or "."
    if depth and isinstance(value, dict):
        first = next(iter(value.values()), None)
        if is_collection and _has_id_keys(value) and isinstance(first, dict):
            yield from _iter_collection_paths(first, f"{path}[]", depth - 1)
            if len(value) > limits.MODELS:  # fewer keys may be the names of models or runs
                return
        for key, child in islice(value.items(), MAX_CANDIDATES):
            yield from _iter_collection_paths(child, paths.get_child_path(path, key), depth - 1)
    elif depth and is_collection:
        yield from _iter_collection_paths(value[0], f"{path}[]", depth - 1)


def _iter_records(record: Cells, path: str, parent: Cells | None = None) -> Iterator[Cells]:
    """Yield the entries at `path`, each with the other fields of the list entries above it."""
    steps = paths.parse_steps(path.removesuffix("[]"))
    renamed = RENAMED_KEYS.get(path, {})
    split = steps.index(None) if None in steps else len(steps)
    inherited = paths.remove_field(parent, steps[:split]) if parent and steps else {}
    for collection in paths.iter_matches(record, steps[:split]):
        for entry in _iter_entries(decode_container(collection)):
            nested_path = paths.format_steps(steps[split + 1 :])
            for cells in _iter_records(entry, nested_path, entry) if nested_path else [entry]:
                own = {renamed.get(key, key): value for key, value in cells.items()}
                yield own | {f"parent_{k}" if k in own else k: v for k, v in inherited.items()}


def _has_id_keys(value: Cells) -> bool:
    return len(value) > 1 and all(map(ID_KEY.search, islice(value, PROBE_SIZE)))


def _convert_entry(entry: Any) -> Cells:
    return entry if isinstance(entry, dict) else {"query": entry}


def _iter_entries(value: Any) -> Iterator[Cells]:
    """Yield the records of a list of objects, of an object keyed by id, or of a pandas table."""
    if isinstance(value, list):
        if any(isinstance(entry, dict) for entry in value):
            yield from map(_convert_entry, value)
        return
    if not (isinstance(value, dict) and value):
        return
    children = [*value.values()]
    columns, rows = value.get("columns"), value.get("data")
    has_ids = _has_id_keys(value)
    if isinstance(columns, list) and isinstance(rows, list):  # pandas, orient="split"
        names = [*map(str, columns)]
        yield from (dict(zip(names, row, strict=False)) for row in rows if isinstance(row, list))
    elif all(isinstance(child, list) for child in children):
        if has_ids:
            yield from ({"id": key, LIST_COLUMN: child} for key, child in value.items())
        elif len({*map(len, children)}) == 1 < len(children) and not all(
            any(_iter_entries(child)) for child in children
        ):  # one list per column
            yield from (dict(zip(value, row, strict=True)) for row in zip(*children, strict=True))
    elif all(isinstance(child, dict) and child for child in children):
        if all(key.isdigit() for key in children[0]):  # pandas, orient="columns"
            for index in children[0]:
                yield {column: cells.get(index) for column, cells in value.items()}
        elif has_ids or (len(children) > 3 and children[0].keys() == children[1].keys()):
            yield from ({"id": key} | child for key, child in value.items())
