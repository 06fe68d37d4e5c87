"""Slot scores. Only slots are counted, so phrases without slots do not inflate them."""

from dataclasses import dataclass

import numpy as np

from metrics.stats.classification import RetrievalScores
from metrics.stats.numeric import BoolArray, IntArray


@dataclass(frozen=True)
class SlotCounts:
    """For each name and value in each phrase: how often it is expected and predicted there."""

    phrase: IntArray
    name: IntArray
    expected: IntArray
    predicted: IntArray

    def apply_masks(self, scored: BoolArray, parsed: BoolArray) -> SlotCounts:
        """Zero all counts where `scored` is false, and predicted ones where `parsed` is."""
        return SlotCounts(
            self.phrase,
            self.name,
            self.expected * scored[self.phrase],
            self.predicted * (scored & parsed)[self.phrase],
        )

    def compute_total_scores(self) -> RetrievalScores:
        return RetrievalScores.from_counts(*(column.sum() for column in self._get_columns()))

    def compute_scores_by_name(self) -> dict[int, RetrievalScores]:
        counts = np.column_stack([np.bincount(self.name, column) for column in self._get_columns()])
        return {
            name: RetrievalScores.from_counts(*row)
            for name, row in enumerate(counts.tolist())
            if any(row)
        }

    def get_mismatched_indexes(self, name: int | None = None) -> IntArray:
        is_mismatched = self.expected != self.predicted
        return self.phrase.compress(
            is_mismatched if name is None else is_mismatched & (self.name == name)
        )

    def _get_columns(self) -> tuple[IntArray, IntArray, IntArray]:
        return self.expected, self.predicted, np.minimum(self.expected, self.predicted)
