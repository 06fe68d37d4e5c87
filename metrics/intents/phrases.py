"""Phrases, their expected intents and each model's outputs, as parallel arrays.

Logs and train sets are both loaded into this form, so they share one report and its pages.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from metrics.stats.intent_outcomes import NO_INTENT, Predictions
from metrics.stats.intent_slots import SlotCounts
from metrics.stats.numeric import BoolArray, FloatArray, IntArray

StringArray = NDArray[np.object_]


@dataclass(frozen=True)
class ModelOutputs:
    """`probabilities` has the score of each expected intent, or NaN if it was not ranked."""

    model: str
    answered: BoolArray
    failed: BoolArray  # neither answered nor failed means not asked
    predictions: Predictions
    probabilities: FloatArray | None = None
    folds: StringArray | None = None
    slot_counts: SlotCounts | None = None

    def get_predicted(self, threshold: float | None) -> IntArray:
        return self.predictions.get_candidates(threshold)[0]

    def get_slot_counts(self, threshold: float | None) -> SlotCounts | None:
        parsed = self.get_predicted(threshold) != NO_INTENT
        return self.slot_counts and self.slot_counts.apply_masks(self.answered, parsed)


@dataclass(frozen=True)
class PhraseTexts:
    """The phrases' texts, and their slots as JSON or '', where slots are tested."""

    texts: StringArray
    expected_slots: StringArray | None = None
    slots: dict[str, StringArray] = field(default_factory=dict)  # by model


@dataclass(frozen=True)
class Phrases:
    """`intents` and `slot_names` give the name of each code."""

    row_numbers: IntArray
    load_texts: Callable[[], PhraseTexts]  # lazy: no figure needs the texts
    expected: IntArray
    intents: list[str]
    outputs: list[ModelOutputs]
    slot_names: list[str] = field(default_factory=list)

    def find_differences(
        self, correct: ModelOutputs, incorrect: ModelOutputs, threshold: float | None
    ) -> BoolArray:
        """Select the phrases that both models answered and only `correct` predicted correctly."""
        return np.asarray(
            (correct.answered & (correct.get_predicted(threshold) == self.expected))
            & (incorrect.answered & (incorrect.get_predicted(threshold) != self.expected))
        )
