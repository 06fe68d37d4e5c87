"""A study's sample, labels and results as tables."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from annotation.logs.selectors import Row, iter_rows
from annotation.outputs.masking import create_masker
from annotation.outputs.turns import dump_turns
from annotation.outputs.types import Output, Parse
from annotation.studies.labels import DETAIL_COLUMNS, get_label_columns
from annotation.studies.models import Judgement, SampledRow, Study
from annotation.studies.questions.cells import format_boolean
from annotation.studies.sampling import get_selection
from annotation.studies.selectors import ItemAnswers, fetch_consistent_rows, get_counted_answers
from evalsite.core.tables import NestedColumn, Table


def get_output_cell(output: Output) -> Any:
    """Return what annotators judge of `output`: text if that is all, and else an object."""
    if isinstance(output, Parse):
        slots = [{"name": slot.name, "value": slot.value} for slot in output.slots]
        return {"intent": output.intent, "slots": slots} if slots else output.intent
    data = output.to_json()
    data.pop("reasoning", None)
    return data["reply"] if data.keys() == {"reply"} else data


def get_sample_table(study: Study, *, unmasked: bool = False) -> Table:
    """One line per drawn row, with what an annotator would see of it."""
    sampled_rows = _get_sampled_rows(study)
    is_masked = study.log.project.mask_personal_data and not unmasked
    has_context = study.items.exclude(context=[]).exists()
    has_model_contexts = study.items.filter(model_contexts__isnull=False).exists()
    has_reference = study.items.exclude(reference="").exists()
    models = _get_model_columns(study, ["round"])
    columns = ["row", "query", *models, *["context"] * has_context, "id", "round"]
    columns += ["reference"] * has_reference + _get_metadata_columns(study.shown_columns)
    if has_model_contexts:
        columns += [f"context.{name}" for name in study.model_names]

    def get_line(row: Row) -> list[Any]:
        sampled = sampled_rows[row.number]
        line = [row.query, *map(get_output_cell, row.outputs)]
        line += [dump_turns(row.context)] * has_context + [row.id, _get_round(study, sampled)]
        line += [row.reference] * has_reference + [row.metadata[c] for c in study.shown_columns]
        if has_model_contexts:
            line += map(dump_turns, row.model_contexts or [row.context] * len(row.outputs))
        return [row.number, *create_masker(is_masked).mask_json(line)]

    return columns, map(get_line, iter_rows(study.log, get_selection(study), numbers=sampled_rows))


def get_labels_table(study: Study) -> Table:
    """One line per current judgement, or per model in it where each model has its own line."""
    excluded_rater_ids = set(study.excluded_raters.values_list("pk", flat=True))
    columns = [*get_label_columns(study), *study.questionnaire.optional_columns]
    rows = fetch_consistent_rows(study, _select_label_values)
    write_cells, time_zone = cache(study.questionnaire.write_cells), timezone.get_current_timezone()
    answer_columns = [
        column
        for column in columns[2:]
        if column in study.questionnaire.columns
        or any(column in cells for row in rows for cells in write_cells(row[0]))
    ]

    def iterate_lines() -> Iterator[list[Any]]:
        for answers, row_number, username, user_id, final, comment, *rest in rows:
            item_id, created_at, seconds, source, excluded = rest
            time = created_at.astimezone(time_zone).isoformat(timespec="seconds")
            is_left_out = not final and user_id in excluded_rater_ids
            details = [format_boolean(final), comment, item_id, time, seconds, source]
            details += [format_boolean(is_left_out), format_boolean(excluded)]
            for cells in write_cells(answers):
                yield [row_number, username, *map(cells.get, answer_columns), *details]

    return [*columns[:2], *answer_columns, *DETAIL_COLUMNS], iterate_lines()


def _select_label_values(study: Study) -> QuerySet[Any, Any]:
    judgements = Judgement.objects.current_in(study).order_by("item__row_number", "pk")
    return judgements.values_list(
        *("answers", "item__row_number", "user__username", "user", "final", "comment"),
        *("item", "created_at", "seconds", "source", "item__excluded"),
    )


def get_results_table(study: Study) -> Table:
    """One line per drawn row, with the mean of its deciding answers to each question."""
    sampled_rows, counted = _get_sampled_rows(study), get_counted_answers(study)
    excluded_ids = set(study.items.filter(excluded=True).values_list("pk", flat=True))
    summarize = cache(study.questionnaire.summarize)
    columns = ["row", "id", *_get_metadata_columns(study.log.metadata_names), "query"]
    value_columns = ["item", "round", "in_traffic", "in_differences", "excluded", "judgements"]
    value_columns += ["final", *summarize(())]
    models = _get_model_columns(study, value_columns)

    def get_line(row: Row) -> list[Any]:
        sampled = sampled_rows[row.number]
        answers = counted.get(sampled.item_id, ItemAnswers())
        has_final = answers.final is not None
        return [
            *(row.number, row.id, *row.metadata.values(), row.query),
            *map(get_output_cell, row.outputs),
            *(sampled.item_id, _get_round(study, sampled)),
            *(sampled.traffic_rank is not None, sampled.difference_rank is not None),
            *(sampled.item_id in excluded_ids, len(answers.votes) + has_final, has_final),
            *summarize(answers.deciding).values(),
        ]

    rows = iter_rows(study.log, get_selection(study), numbers=sampled_rows, with_context=False)
    return [*columns, *models, *value_columns], map(get_line, rows)


def _get_sampled_rows(study: Study) -> dict[int, SampledRow]:
    return {row.row_number: row for row in SampledRow.objects.filter(item__study=study)}


def _get_round(study: Study, row: SampledRow) -> int:
    """Return the first round that draws `row`."""
    samples = (study.traffic_sizes, row.traffic_rank), (study.round_sizes, row.difference_rank)
    return 1 + min(bisect_left(sizes, rank) for sizes, rank in samples if rank)


def _get_model_columns(study: Study, other_columns: Sequence[str]) -> list[str]:
    """A model can have the name of another column, such as `round` or a dimension."""
    return [f"output.{name}" if name in other_columns else name for name in study.model_names]


def _get_metadata_columns(names: Sequence[str]) -> list[str]:
    return [NestedColumn("metadata", name) for name in names]
