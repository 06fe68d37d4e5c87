"""The outcome of each phrase with an expected intent, at a confidence threshold.

Intents are numbered from 1. `NO_INTENT` means out of scope when expected, and unparsed when
predicted.
"""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from metrics.stats.numeric import BoolArray, FloatArray, IntArray, safe_divide

NO_INTENT = 0


class Outcome(IntEnum):
    TRUE_MATCH_SINGLE = 0
    TRUE_MATCH_FIRST = 1
    TRUE_MATCH_SECOND = 2
    FALSE_MATCH = 3
    TRUE_UNKNOWN = 4
    FALSE_UNKNOWN = 5


@dataclass(frozen=True)
class Predictions:
    """A model's top two intents for each phrase; no outcome depends on a third.

    A missing score is NaN, which passes every threshold.
    """

    first: IntArray
    first_score: FloatArray
    second: IntArray
    second_score: FloatArray

    def __getitem__(self, mask: BoolArray) -> Predictions:
        return Predictions(*(getattr(self, field.name)[mask] for field in fields(self)))

    @property
    def has_scores(self) -> bool:
        return not np.isnan(self.first_score).all()

    def get_candidates(self, threshold: float | None) -> tuple[IntArray, IntArray]:
        """The first and the second candidate. The first is the model's prediction."""
        if threshold is None:
            return self.first, self.second
        return (
            np.where(self.first_score < threshold, NO_INTENT, self.first),
            np.where(self.second_score < threshold, NO_INTENT, self.second),
        )


@dataclass(frozen=True)
class OutcomeTotals:
    count_all: int
    true_match: int
    true_match_single: int
    true_match_first: int
    true_match_second: int
    false_match: int
    true_unknown: int
    false_unknown: int
    accuracy_strict: float | None
    accuracy_lenient: float | None
    error: float | None


def classify_outcomes(
    expected: IntArray, predictions: Predictions, threshold: float | None
) -> IntArray:
    first, second = predictions.get_candidates(threshold)
    conditions = {
        Outcome.TRUE_UNKNOWN: (first == NO_INTENT) & (expected == NO_INTENT),
        Outcome.FALSE_UNKNOWN: first == NO_INTENT,
        Outcome.TRUE_MATCH_SINGLE: (first == expected) & (second == NO_INTENT),
        Outcome.TRUE_MATCH_FIRST: first == expected,
        Outcome.TRUE_MATCH_SECOND: (second == expected) & (expected != NO_INTENT),
    }
    return np.select(list(conditions.values()), list(conditions), Outcome.FALSE_MATCH)


def count_outcomes(outcomes: IntArray) -> OutcomeTotals:
    counts = np.bincount(outcomes, minlength=len(Outcome))
    count = {outcome.name.lower(): int(counts[outcome]) for outcome in Outcome}
    matches = count["true_match_single"] + count["true_match_first"]
    errors = count["false_match"] + count["false_unknown"]
    return OutcomeTotals(
        count_all=len(outcomes),
        true_match=matches,
        accuracy_strict=safe_divide(matches, len(outcomes)),
        accuracy_lenient=safe_divide(len(outcomes) - errors, len(outcomes)),
        error=safe_divide(errors, len(outcomes)),
        **count,
    )
