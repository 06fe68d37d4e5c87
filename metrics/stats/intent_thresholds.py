"""Precision and recall as the confidence threshold moves."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

import numpy as np

from metrics.stats.classification import RetrievalScores
from metrics.stats.intent_outcomes import NO_INTENT, Predictions
from metrics.stats.numeric import FloatArray, IntArray, safe_divide

STEP_COUNT = 100


@dataclass(frozen=True)
class ThresholdPoint:
    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    coverage: float | None


@dataclass(frozen=True)
class ThresholdCurve:
    """Evenly spaced points for a chart, and the point of highest F1 among all thresholds."""

    points: list[ThresholdPoint]
    best: ThresholdPoint


def compute_threshold_curve(expected: IntArray, predictions: Predictions) -> ThresholdCurve | None:
    """Return None if there is no score or no in-scope phrase."""
    is_predicted = predictions.first != NO_INTENT
    # NaN sorts last, so a prediction without a score counts as above every threshold.
    scores = np.sort(predictions.first_score[is_predicted])
    correct_scores = np.sort(
        predictions.first_score[is_predicted & (predictions.first == expected)]
    )
    distinct_scores = np.unique(scores[np.isfinite(scores)])
    in_scope_count = int((expected != NO_INTENT).sum())
    if not len(distinct_scores) or not in_scope_count:
        return None

    def count_predictions(thresholds: FloatArray) -> tuple[IntArray, IntArray]:
        return (
            len(scores) - np.searchsorted(scores, thresholds),
            len(correct_scores) - np.searchsorted(correct_scores, thresholds),
        )

    def compute_point(threshold: float) -> ThresholdPoint:
        [predicted_count], [correct_count] = count_predictions(np.array([threshold]))
        retrieval = RetrievalScores.from_counts(in_scope_count, predicted_count, correct_count)
        coverage = safe_divide(predicted_count, len(expected))
        return ThresholdPoint(
            threshold, retrieval.precision, retrieval.recall, retrieval.f1, coverage
        )

    low, high = min(0.0, float(distinct_scores[0])), max(1.0, float(distinct_scores[-1]))
    predicted_count, correct_count = count_predictions(distinct_scores)
    best_index = int(np.argmax(correct_count / (predicted_count + in_scope_count)))
    best = (
        _find_shortest_decimal(
            float(distinct_scores[best_index - 1]), float(distinct_scores[best_index])
        )
        if best_index
        else low
    )
    return ThresholdCurve(
        points=[
            compute_point(low + (high - low) * step / STEP_COUNT) for step in range(STEP_COUNT + 1)
        ],
        best=compute_point(best),
    )


def _find_shortest_decimal(above: float, at_most: float) -> float:
    """Return the shortest decimal in (`above`, `at_most`]; all such thresholds are equivalent."""
    for precision in range(16):
        rounded = (
            Decimal(repr(at_most)).scaleb(precision).to_integral(ROUND_FLOOR).scaleb(-precision)
        )
        if float(rounded) > above:
            return float(rounded)
    return at_most
