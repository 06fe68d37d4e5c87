"""Scores of a classifier whose classes are numbered from 0. An undefined value is None."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import SupportsInt

import numpy as np

from metrics.stats.numeric import FloatArray, IntArray, safe_divide

MIN_PROBABILITY = 1e-15


@dataclass(frozen=True)
class RetrievalScores:
    """Precision, recall and F1, with the counts behind them."""

    expected: int
    predicted: int
    correct: int
    precision: float | None
    recall: float | None
    f1: float | None

    @classmethod
    def from_counts(
        cls, expected: SupportsInt, predicted: SupportsInt, correct: SupportsInt
    ) -> RetrievalScores:
        expected, predicted, correct = int(expected), int(predicted), int(correct)
        return cls(
            expected,
            predicted,
            correct,
            precision=safe_divide(correct, predicted),
            recall=safe_divide(correct, expected),
            f1=safe_divide(2 * correct, expected + predicted),
        )


def compute_class_scores(expected: IntArray, predicted: IntArray) -> dict[int, RetrievalScores]:
    """The scores of each class that is expected or predicted at least once."""
    size = max(expected.max(initial=0), predicted.max(initial=0)) + 1
    columns = (expected, predicted, expected[expected == predicted])
    counts = np.column_stack([np.bincount(column, minlength=size) for column in columns])
    return {
        code: RetrievalScores.from_counts(*row)
        for code, row in enumerate(counts.tolist())
        if any(row)
    }


def compute_weighted_f1(classes: Sequence[RetrievalScores]) -> float | None:
    return safe_divide(
        sum(scores.expected * (scores.f1 or 0) for scores in classes),
        sum(scores.expected for scores in classes),
    )


def compute_mcc(classes: Sequence[RetrievalScores]) -> float | None:
    """Gorodkin's multiclass form of the Matthews correlation coefficient."""
    total = sum(scores.expected for scores in classes)
    covariance = total * sum(scores.correct for scores in classes) - sum(
        scores.expected * scores.predicted for scores in classes
    )
    expected_variance = total**2 - sum(scores.expected**2 for scores in classes)
    predicted_variance = total**2 - sum(scores.predicted**2 for scores in classes)
    return safe_divide(covariance, math.sqrt(expected_variance * predicted_variance))


def count_confusions(expected: IntArray, predicted: IntArray) -> list[tuple[int, int, int]]:
    """Return (expected, predicted, count) of each off-diagonal cell, most frequent first."""
    is_error = expected != predicted
    size = predicted.max(initial=0) + 1
    cells, counts = np.unique(expected[is_error] * size + predicted[is_error], return_counts=True)
    table = np.column_stack([*np.divmod(cells, size), counts])
    return [tuple(row) for row in table[np.argsort(-counts, kind="stable")].tolist()]


def compute_log_loss(probabilities: FloatArray) -> float | None:
    """`probabilities` has the predicted probability of each example's true class."""
    losses = -np.log(probabilities.clip(MIN_PROBABILITY, 1))
    return safe_divide(losses.sum(), len(losses))
