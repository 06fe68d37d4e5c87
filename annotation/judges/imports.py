"""Predictions from a file, or from judgements that were imported under an annotator's name."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation.judges.models import Judge
from annotation.judges.pools import get_covered_pool, iterate_pool_items
from annotation.judges.predictions import RowPrediction, store_predictions
from annotation.judges.selectors import get_convertible_annotators
from annotation.studies.bulk import withdraw_judgements
from annotation.studies.labels import create_line_error, read_lines
from annotation.studies.locking import validate_open
from annotation.studies.models import Judgement, Study
from annotation.studies.questions.answers import Answers, load_answers, merge_answers
from annotation.studies.questions.cells import LabelCells
from annotation.studies.reuse.disabling import disable_rater_reuse
from annotation.studies.selectors import get_item_ids_by_row
from annotation.studies.staging import publish_staged
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.core.names import validate_name_input
from evalsite.core.progress import Progress, ignore_progress
from evalsite.jobs.runner import JobResult


class GivenPrediction(NamedTuple):
    """Unvalidated answers. They are empty for a line whose answer cells are blank."""

    values: Answers
    rationale: str
    line_number: int


@dataclass(frozen=True)
class ImportSummary:
    judge: Judge
    stored_count: int
    blank_count: int
    skipped_count: int  # rows outside the pool and the sample

    def __str__(self) -> str:
        if self.judge.study.closed_at:
            return _(
                "The study is signed off, so it keeps the judgements of “%(name)s”. They are no "
                "longer reused, and their copies in unsigned studies are withdrawn."
            ) % {"name": self.judge.name}
        return _(
            "Predictions of “%(judge)s”: %(stored_count)d stored, %(blank_count)d rows blank, "
            "%(skipped_count)d rows skipped as outside the study's sample and the judge's pool."
        ) % vars(self)


def import_predictions(
    study: Study, path: Path, *, name: str, progress: Progress = ignore_progress
) -> ImportSummary:
    """Replaces any earlier import under `name`."""
    judge = _build_judge(study, name)
    return _store_given(judge, _read_file(study, path), progress)


def import_predictions_upload(study: Study, path: Path, progress: Progress, name: str) -> JobResult:
    summary = import_predictions(study, path, name=name, progress=progress)
    return JobResult(summary.judge.get_absolute_url(), str(summary))


def convert_annotator(
    study: Study, username: str, *, user: User | None = None, name: str = ""
) -> ImportSummary:
    """Withdraws the annotator's judgements in `study`, and stores them as a judge's predictions.

    It also stops their reuse in the project, which is all that a signed-off study allows.
    """
    annotator = get_convertible_annotators(study).filter(username=username).first()
    if annotator is None:
        raise InputError(
            _("“%(name)s” has no judgements in this study, or made some in the browser.")
            % {"name": username}
        )
    if study.closed_at:
        disable_rater_reuse(study.log.project, annotator, user or annotator)
        return ImportSummary(Judge(study=study, name=username), 0, 0, 0)
    judge = _build_judge(study, name or username)
    publish_staged(study)
    judgements = Judgement.objects.current().filter(item__study=study, user=annotator)
    # In this order an interruption loses nothing, and a second attempt completes the conversion.
    summary = _store_given(judge, _read_judgements(judgements))
    # A copy withdrawn without `withdrawn_by` would be reused again.
    withdraw_judgements(study, judgements, user or annotator)
    disable_rater_reuse(study.log.project, annotator, user or annotator)
    return summary


def _build_judge(study: Study, name: str) -> Judge:
    validate_open(study)
    validate_name_input(name)
    if study.judges.filter(name=name).exclude(endpoint=None).exists():
        raise InputError(
            _("The judge “%(name)s” runs an endpoint. Give another name.") % {"name": name}
        )
    return Judge(study=study, name=name)


def _read_judgements(judgements: QuerySet[Judgement]) -> dict[int, GivenPrediction]:
    """A final judgement replaces a vote on the same item."""
    rows = judgements.order_by("final").values_list("item__row_number", "answers", "comment")
    return {number: GivenPrediction(answers, comment, 0) for number, answers, comment in rows}


def _read_file(study: Study, path: Path) -> dict[int, GivenPrediction]:
    predictions: dict[int, GivenPrediction] = {}
    for line_number, line in read_lines(study, path, ["rationale"]):
        try:
            cells = LabelCells(line)
            row_number = cells.get_row_number(study.log.row_count)
            values = load_answers(study.questionnaire.read_cells(cells))
            given = GivenPrediction(values, cells.get_text("rationale"), line_number)
            earlier = predictions.get(row_number)
            predictions[row_number] = _merge_lines(earlier, given) if earlier else given
        except InputError as error:
            raise create_line_error(line_number, error) from error
    if not any(given.values for given in predictions.values()):
        raise InputError(
            _("No line has an answer. This study's predictions have the columns: %(columns)s.")
            % {"columns": ", ".join(["row", *study.questionnaire.columns])}
        )
    return predictions


def _merge_lines(earlier: GivenPrediction, later: GivenPrediction) -> GivenPrediction:
    """A row may take several lines, such as one per model, if they do not conflict."""
    values = merge_answers(earlier.values, later.values)
    if values != merge_answers(later.values, earlier.values):
        raise InputError(
            _("It contradicts line %(line)d, on the same row.") % {"line": earlier.line_number}
        )
    rationale = "\n".join(dict.fromkeys(filter(None, [earlier.rationale, later.rationale])))
    return GivenPrediction(values, rationale, earlier.line_number)


def _store_given(
    judge: Judge, given: Mapping[int, GivenPrediction], progress: Progress = ignore_progress
) -> ImportSummary:
    study = judge.study
    by_row = _extend_to_equal_rows(study, given)
    pool = get_covered_pool(study, {number for number, entry in by_row.items() if entry.values})
    rows = []
    for row_number, item in iterate_pool_items(study, pool):
        answers, rationale = None, ""
        if (entry := by_row.get(row_number)) and entry.values:
            try:
                answers = study.questionnaire.validate(item, entry.values, partial=True)
            except InputError as error:
                raise create_line_error(entry.line_number, error) from error
            rationale = entry.rationale
        rows.append(RowPrediction(row_number, item.pk, item.parsed, answers, rationale=rationale))
    progress(0.5, _("Storing the predictions"))
    check_cancellation = partial(progress, 1, "")
    prediction_set = store_predictions(judge, pool, rows, before_publish=check_cancellation)
    answered = {number for number, entry in given.items() if entry.values}
    blank_count, skipped_count = len(given) - len(answered), len(answered - pool.row_numbers)
    return ImportSummary(judge, prediction_set.predicted_row_count, blank_count, skipped_count)


def _extend_to_equal_rows(
    study: Study, given: Mapping[int, GivenPrediction]
) -> dict[int, GivenPrediction]:
    """A drawn row without a line takes that of another row of its item."""
    item_ids = get_item_ids_by_row(study)
    by_item = {
        item_ids[row]: entry for row, entry in given.items() if entry.values and row in item_ids
    }
    copies = {row: by_item[item_id] for row, item_id in item_ids.items() if item_id in by_item}
    return copies | dict(given)
