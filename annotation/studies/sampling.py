"""Draws a study's samples from its log, and counts what can be counted exactly."""

import pickle
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import IO

from django.utils.translation import gettext as _

from annotation.logs.selectors import Row, Selection, count_rows, iter_rows, sample_rows
from annotation.outputs.turns import SYSTEM, dump_turns
from annotation.outputs.types import OutputType
from annotation.studies.hashing import hash_input, summarize_outputs
from annotation.studies.models import Item, Study
from annotation.studies.models.item import CONTENT_FIELDS
from annotation.studies.opinions import SECOND_OPINION_WEIGHT
from annotation.studies.schedule import plan_rounds
from evalsite.core.errors import InputError

MAX_ITEM_COUNT = 200_000
MAX_CONTENT_IN_MEMORY = 32 * 2**20  # bytes


@dataclass
class DrawnItem:
    item: Item  # not stored yet, and without its content
    content_span: tuple[int, int]  # offset and length in `Sample.contents`
    # (row number, traffic rank, difference rank)
    rows: list[tuple[int, int | None, int | None]] = field(default_factory=list)


class Sample:
    """A study's items in random order. Their long fields wait in a temporary file."""

    def __init__(self) -> None:
        self.items: list[DrawnItem] = []
        self.contents: IO[bytes] = SpooledTemporaryFile(MAX_CONTENT_IN_MEMORY)  # noqa: SIM115

    def move_content_out(self, item: Item) -> DrawnItem:
        data = pickle.dumps([getattr(item, name) for name in CONTENT_FIELDS])
        offset = self.contents.tell()
        length = self.contents.write(data)
        clear_content(item)
        return DrawnItem(item, (offset, length))

    def load_content(self, drawn: DrawnItem) -> Item:
        offset, length = drawn.content_span
        self.contents.seek(offset)
        values = pickle.loads(self.contents.read(length))
        for name, value in zip(CONTENT_FIELDS, values, strict=True):
            setattr(drawn.item, name, value)
        return drawn.item

    def close(self) -> None:
        self.contents.close()


def clear_content(item: Item) -> None:
    for name in CONTENT_FIELDS:
        setattr(item, name, None)


def get_selection(study: Study) -> Selection:
    """Return the rows that the study may draw, and the outputs that it compares."""
    return Selection(
        models=study.model_names,
        as_replies=study.output_type != OutputType.PARSE,
        top_k=study.top_k,
        since=study.since,
        until=study.until,
        where=study.where,
        answered=True,
    )


def get_row_order(study: Study, limit: int | None, *, differing: bool = False) -> list[int]:
    """Return the first `limit` row numbers of the study's random order."""
    if limit == 0:
        return []
    selection = replace(get_selection(study), differing=differing)
    return sample_rows(study.log, selection, seed=study.seed, limit=limit)


def build_first_item(study: Study) -> Item:
    """Return the unsaved item that comes first in the random order, a differing one if any."""
    _set_counts(study)
    row_numbers = get_row_order(study, 1, differing=study.differing_count > 0)
    [(_row_number, item)] = iterate_items(study, row_numbers)
    return item


def draw_sample(study: Study) -> Sample:
    """Set the exact counts and the rounds of an unsaved study, and draw its items."""
    _set_counts(study)
    _set_schedule(study)
    traffic_ranks = _get_ranks(get_row_order(study, study.traffic_sizes[-1]))
    difference_ranks = _get_ranks(get_row_order(study, study.round_sizes[-1], differing=True))
    # Both samples are prefixes of one order, so this lists all drawn rows in that order.
    positions = _get_ranks(dict.fromkeys([*traffic_ranks, *difference_ranks]))
    sample, total_length = Sample(), 0
    items: dict[Hashable, DrawnItem] = {}
    for row_number, item in iterate_items(study, positions):
        identity = item.get_identity()
        if identity not in items:
            if len(items) == MAX_ITEM_COUNT:
                raise InputError(
                    _("A study holds at most %(most)s distinct items. Choose a smaller size.")
                    % {"most": f"{MAX_ITEM_COUNT:,}"}
                )
            total_length += _get_displayed_length(item)
            items[identity] = sample.move_content_out(item)
        ranks = traffic_ranks.get(row_number), difference_ranks.get(row_number)
        items[identity].rows.append((row_number, *ranks))
    sample.items = sorted(items.values(), key=lambda d: min(positions[row[0]] for row in d.rows))
    for drawn in sample.items:
        _set_weights(study, drawn)
    study.mean_item_length = total_length // max(len(items), 1)
    return sample


def _get_ranks(row_numbers: Iterable[int]) -> dict[int, int]:
    return {row_number: rank for rank, row_number in enumerate(row_numbers, 1)}


def _set_counts(study: Study) -> None:
    counts = count_rows(study.log, replace(get_selection(study), answered=False))
    if not counts.row_count:
        conditions = ", ".join(f"{column}={value}" for column, value in study.where.items())
        raise InputError(
            _("No row of the log matches: %(conditions)s.") % {"conditions": conditions}
            if study.where
            else _("No row of the log has a time within those dates.")
        )
    if not counts.answered_count:
        raise InputError(
            _("No row of the log has an output from each of: %(models)s.")
            % {"models": ", ".join(study.model_names)}
        )
    study.selected_count, study.row_count = counts.row_count, counts.answered_count
    study.differing_count = counts.differing_count if study.is_comparison else 0
    study.parsed_counts = list(counts.ok_counts)
    study.unparsed_counts = [statuses.unparsed for statuses in counts.statuses]
    study.failed_counts = [statuses.failed for statuses in counts.statuses]
    study.not_asked_counts = [statuses.not_asked for statuses in counts.statuses]


def _set_schedule(study: Study) -> None:
    """Without a stopping rule there is one round."""
    staged_size = study.size if study.stopping_rule else None
    schedule = plan_rounds(staged_size, study.differing_count, study.candidate_count)
    study.round_sizes = schedule.round_sizes
    study.critical_values = schedule.critical_values
    study.futility_bounds = schedule.futility_bounds
    study.rule_version = schedule.rule_version
    limit = study.row_count if study.preset.samples_traffic else 0
    study.traffic_sizes = [
        min(size, limit) for size in schedule.traffic_sizes or [study.size or study.row_count]
    ]


def iterate_items(study: Study, row_numbers: Iterable[int]) -> Iterator[tuple[int, Item]]:
    """Yield an unsaved item for each eligible row, by row number and in bounded memory."""
    for row in iter_rows(study.log, get_selection(study), numbers=row_numbers):
        yield row.number, _build_item(study, row)


def _build_item(study: Study, row: Row) -> Item:
    output_hashes = [output.get_hash() for output in row.outputs]
    item = Item(
        study=study,
        row_number=row.number,
        row_id=row.id or "",
        query=row.query,
        context=dump_turns(row.context),
        model_contexts=row.model_contexts and [dump_turns(turns) for turns in row.model_contexts],
        reference=row.reference or "",
        metadata={column: row.metadata[column] for column in study.shown_columns},
        outputs=[output.to_json() for output in row.outputs],
        output_hashes=output_hashes,
        output_summaries=summarize_outputs(row.outputs),
        differs=study.is_comparison and len(set(output_hashes)) > 1,
    )
    item.input_hash = hash_input(study.log.project_id, item)
    return item


def _get_displayed_length(item: Item) -> int:
    """In UTF-8 bytes, so that one reading speed fits both English and Chinese."""
    texts = [item.query, item.reference]
    texts += [turn["text"] for turn in item.context if turn["role"] != SYSTEM]
    texts += {output.to_text() for output in item.get_outputs()}
    return sum(len(text.encode()) for text in texts)


def _set_weights(study: Study, drawn: DrawnItem) -> None:
    item = drawn.item
    traffic_ranks = sorted(rank for _number, rank, _other in drawn.rows if rank)
    difference_ranks = sorted(rank for _number, _other, rank in drawn.rows if rank)
    item.row_count = len(drawn.rows)
    item.traffic_weights = [bisect_right(traffic_ranks, size) for size in study.traffic_sizes]
    item.difference_weights = [bisect_right(difference_ranks, size) for size in study.round_sizes]
    weights = [item.get_weight(number) for number in range(1, study.round_count + 1)]
    item.round = 1 + weights.count(0)
    if study.stopping_rule and weights[-1] >= SECOND_OPINION_WEIGHT:
        item.frequent_round = 1 + sum(weight < SECOND_OPINION_WEIGHT for weight in weights)
