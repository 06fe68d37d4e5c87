"""Selects the phrases behind a count by query string."""

from dataclasses import dataclass

import numpy as np
from django.http import QueryDict
from django.utils.translation import gettext as _

from metrics.intents.phrases import Phrases
from metrics.intents.terms import FAILED, OUTCOMES, format_expected_intent, format_predicted_intent
from metrics.stats.intent_outcomes import Outcome, classify_outcomes
from metrics.stats.numeric import BoolArray, IntArray

ERRORS = [Outcome.FALSE_MATCH, Outcome.FALSE_UNKNOWN]
MATCHES = [Outcome.TRUE_MATCH_SINGLE, Outcome.TRUE_MATCH_FIRST]
OUTCOMES_BY_KEY = {outcome.name.lower(): [outcome] for outcome in Outcome} | {
    "accuracy_strict": MATCHES,
    "accuracy_lenient": [outcome for outcome in Outcome if outcome not in ERRORS],
    "error": ERRORS,
    "true_match": MATCHES,
    "count_all": list(Outcome),
}


@dataclass(frozen=True)
class PhraseSelection:
    indexes: IntArray
    conditions: list[str]


def select_phrases(
    phrases: Phrases, model: int, threshold: float | None, filters: QueryDict
) -> PhraseSelection:
    """Select the phrases that meet every condition in `filters`, for one model."""
    outputs = phrases.outputs[model]
    expected, predicted = phrases.expected, outputs.get_predicted(threshold)

    def match_intents(codes: IntArray, *names: str) -> BoolArray:
        return np.isin(codes, [code for code, name in enumerate(phrases.intents) if name in names])

    masks: dict[str, BoolArray] = {}
    if (key := filters.get("outcome", "")) in OUTCOMES_BY_KEY:
        outcomes = classify_outcomes(expected, outputs.predictions, threshold)
        masks[str(OUTCOMES[key].name)] = np.isin(outcomes, OUTCOMES_BY_KEY[key])
    if (name := filters.get("expected")) is not None:
        masks[_("Expected: %s") % format_expected_intent(name)] = match_intents(expected, name)
    if (name := filters.get("predicted")) is not None:
        masks[_("Predicted: %s") % format_predicted_intent(name)] = match_intents(predicted, name)
    if pair := filters.getlist("between"):
        is_confused = (
            match_intents(expected, *pair)
            & match_intents(predicted, *pair)
            & (expected != predicted)
        )
        masks[_("Confused: %s") % " ↔ ".join(pair)] = is_confused
    for other_index, other in enumerate(phrases.outputs):
        if filters.get("wrong") == str(other_index):
            is_different = phrases.find_differences(outputs, other, threshold)
            masks[_("Right where %s is wrong") % other.model] = is_different
    if (name := filters.get("slot")) is not None and (counts := outputs.get_slot_counts(threshold)):
        code = phrases.slot_names.index(name) if name in phrases.slot_names else -1
        wrong = np.isin(
            np.arange(len(expected)), counts.get_mismatched_indexes(code if name else None)
        )
        masks[_("Wrong slot: %s") % name if name else _("Wrong slots")] = wrong
    if key == "failed":
        masks[str(FAILED.name)] = outputs.failed
    selected = np.logical_and.reduce([outputs.answered | (key == "failed"), *masks.values()])
    return PhraseSelection(np.flatnonzero(selected), list(masks))
