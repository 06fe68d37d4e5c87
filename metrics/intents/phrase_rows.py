"""Each phrase with every model's outcome on it, for a page or a file."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from metrics.intents.phrases import ModelOutputs, Phrases, StringArray
from metrics.intents.selection import ERRORS
from metrics.intents.terms import OUTCOMES
from metrics.stats.intent_outcomes import NO_INTENT, Outcome, classify_outcomes
from metrics.stats.numeric import IntArray


@dataclass(frozen=True)
class PhraseResult:
    """One model's outcome on one phrase. `predictions` includes those under the threshold."""

    outcome: str  # a key of OUTCOMES, "failed", or "missing" if the model was not asked
    predicted: str | None
    predictions: list[tuple[str, float | None]]
    slots: list[dict[str, str]]

    @property
    def label(self) -> str:
        absent = {"failed": _("call failed"), "missing": _("not asked")}
        return absent.get(self.outcome) or str(OUTCOMES[self.outcome].name)

    @property
    def tone(self) -> str:
        if self.outcome == "missing":
            return ""
        if self.outcome in ("true_match_second", "failed"):
            return "warn"
        return "bad" if Outcome[self.outcome.upper()] in ERRORS else "good"


@dataclass(frozen=True)
class PhraseRow:
    number: int
    text: str
    expected: str
    slots: list[dict[str, str]]
    results: list[PhraseResult]  # one per model


def iter_phrase_rows(
    phrases: Phrases, indexes: IntArray, threshold: float | None
) -> Iterator[PhraseRow]:
    texts = phrases.load_texts()
    results = [
        _iter_results(phrases, outputs, texts.slots.get(outputs.model), indexes, threshold)
        for outputs in phrases.outputs
    ]
    for index, *model_results in zip(indexes.tolist(), *results, strict=True):
        yield PhraseRow(
            number=int(phrases.row_numbers[index]),
            text=texts.texts[index],
            expected=phrases.intents[phrases.expected[index]],
            slots=_load_slots(texts.expected_slots, index),
            results=model_results,
        )


def _iter_results(
    phrases: Phrases,
    outputs: ModelOutputs,
    slots_column: StringArray | None,
    indexes: IntArray,
    threshold: float | None,
) -> Iterator[PhraseResult]:
    predictions, names = outputs.predictions, phrases.intents
    outcomes = classify_outcomes(phrases.expected, predictions, threshold)
    predicted = outputs.get_predicted(threshold)
    ranks = [
        (predictions.first, predictions.first_score),
        (predictions.second, predictions.second_score),
    ]
    keys = [outcome.name.lower() for outcome in Outcome]
    for index in indexes.tolist():
        top_intents = [
            (names[intent[index]], None if math.isnan(score[index]) else float(score[index]))
            for intent, score in ranks
            if intent[index] != NO_INTENT
        ]
        slots = _load_slots(slots_column, index) if predicted[index] else []
        if outputs.answered[index]:
            yield PhraseResult(keys[outcomes[index]], names[predicted[index]], top_intents, slots)
        else:
            yield PhraseResult("failed" if outputs.failed[index] else "missing", None, [], [])


def _load_slots(column: StringArray | None, index: int) -> list[dict[str, str]]:
    return json.loads(column[index]) if column is not None and column[index] else []


def build_phrase_table(
    phrases: Phrases, threshold: float | None, indexes: IntArray | None = None
) -> tuple[list[str], Iterator[list[Any]]]:
    """Return the columns and rows of a table with one row per phrase."""
    parts = ["outcome", "predicted", "first", "first_score", "second", "second_score"]
    columns = [f"{outputs.model}_{part}" for outputs in phrases.outputs for part in parts]

    def get_cells(result: PhraseResult) -> list[Any]:
        first, second, *_rest = *result.predictions, (None, None), (None, None)
        return [result.outcome, result.predicted, *first, *second]

    selected = np.arange(len(phrases.row_numbers)) if indexes is None else indexes
    return ["row", "query", "expected", *columns], (
        [
            row.number,
            row.text,
            row.expected,
            *(cell for result in row.results for cell in get_cells(result)),
        ]
        for row in iter_phrase_rows(phrases, selected, threshold)
    )
