"""A confusion matrix that can be read however many intents there are."""

import math
from dataclasses import dataclass

from metrics.intents import terms
from metrics.intents.report import IntentReport
from metrics.intents.tables import build_count_cell
from metrics.reports.document import Cell

SHADE_COUNT = 4


@dataclass(frozen=True)
class MatrixCell:
    count: Cell
    title: str
    is_correct: bool
    shade: int  # by its share of the row


@dataclass(frozen=True)
class ConfusionMatrix:
    columns: list[str]
    rows: list[tuple[str, list[MatrixCell | None], int]]  # with the omitted columns' sum
    intent_count: int


def build_confusion_matrix(report: IntentReport, model: int, size: int) -> ConfusionMatrix:
    """The `size` most confused intents, ordered so that those confused are neighbours."""
    intents, confusions = report.models[model].intents, report.models[model].confusions
    confused_names = [
        name for confusion in confusions for name in (confusion.expected, confusion.predicted)
    ]
    names = list(dict.fromkeys([*confused_names, *intents]))[:size]
    counts = {
        (confusion.expected, confusion.predicted): confusion.phrase_count
        for confusion in confusions
    }
    counts |= {(name, name): intents[name].correct for name in names}

    def build_cell(expected: str, predicted: str) -> MatrixCell | None:
        if not (phrase_count := counts.get((expected, predicted))):
            return None
        return MatrixCell(
            build_count_cell(
                report, phrase_count, model=model, expected=expected, predicted=predicted
            ),
            title=" → ".join(
                [terms.format_expected_intent(expected), terms.format_predicted_intent(predicted)]
            ),
            is_correct=expected == predicted,
            shade=math.ceil(SHADE_COUNT * phrase_count / intents[expected].expected),
        )

    rows = [
        (
            terms.format_expected_intent(name),
            [build_cell(name, other) for other in names],
            intents[name].expected - sum(counts.get((name, other), 0) for other in names),
        )
        for name in names
    ]
    return ConfusionMatrix(
        [terms.format_predicted_intent(name) for name in names], rows, len(intents)
    )
