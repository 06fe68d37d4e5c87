"""Runs the baseline classifier on a train set. The result can be stored as JSON."""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
from django.utils.translation import gettext as _

from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress
from evalsite.core.tags import number
from metrics.intents.phrases import ModelOutputs, Phrases, PhraseTexts, StringArray
from metrics.intents.train_sets import Example, normalize_phrase
from metrics.stats.intent_baseline import predict_splits, vectorize_phrases
from metrics.stats.intent_outcomes import Predictions
from metrics.stats.numeric import FloatArray, IntArray

MAX_INTENT_COUNT = 1_000
MAX_SCORE_COUNT = 25_000_000  # phrases × intents

# Keyed by "held_out" and "self_validation". Each phrase has its top intent's code and score, the
# second's code and score, and the expected intent's score.
type BaselinePredictions = dict[str, list[list[float]]]


def run_baseline(
    examples: Sequence[Example], progress: Progress = ignore_progress
) -> BaselinePredictions:
    intents, expected = _encode_intents(examples)
    intent_count, labels = len(intents) - 1, expected - 1
    _validate_size(len(examples), intent_count)
    features = vectorize_phrases([normalize_phrase(example.text) for example in examples])
    folds = np.array([example.fold for example in examples])
    fold_count = int(folds.max())
    indexes = np.arange(len(examples))
    splits = [(indexes[folds != fold], indexes[folds == fold]) for fold in range(1, fold_count + 1)]
    held_out = np.empty((len(examples), 5))
    with closing(
        predict_splits(features, labels, [*splits, (indexes, indexes)], class_count=intent_count)
    ) as results:
        for fold, (_train, test) in enumerate(splits, 1):
            message = _("Training fold %(fold)s of %(k)s") % {"fold": fold, "k": fold_count}
            progress((fold - 1) / (fold_count + 1), message)
            held_out[test] = _select_top_two(next(results), labels[test])
        progress(fold_count / (fold_count + 1), _("Training on every phrase"))
        self_validation = _select_top_two(next(results), labels)
    progress(1, "")
    return {"held_out": held_out.tolist(), "self_validation": self_validation.tolist()}


def build_phrases(examples: Sequence[Example], baseline: BaselinePredictions) -> Phrases:
    """Represent the baseline as two models: out-of-fold, and trained on every phrase."""
    intents, expected = _encode_intents(examples)

    def build_outputs(name: str, key: str, folds: StringArray | None) -> ModelOutputs:
        first, first_score, second, second_score, probabilities = np.array(baseline[key]).T
        return ModelOutputs(
            model=name,
            answered=np.ones(len(examples), bool),
            failed=np.zeros(len(examples), bool),
            predictions=Predictions(
                first.astype(int), first_score, second.astype(int), second_score
            ),
            probabilities=probabilities,
            folds=folds,
        )

    folds = np.array([str(example.fold) for example in examples], object)
    return Phrases(
        row_numbers=np.arange(1, len(examples) + 1),
        load_texts=lambda: PhraseTexts(np.array([example.text for example in examples], object)),
        expected=expected,
        intents=intents,
        outputs=[
            build_outputs(_("Held out"), "held_out", folds),
            build_outputs(_("Self-validation"), "self_validation", None),
        ],
    )


def _validate_size(phrase_count: int, intent_count: int) -> None:
    if intent_count > MAX_INTENT_COUNT or intent_count * phrase_count > MAX_SCORE_COUNT:
        raise InputError(
            _(
                "The baseline takes up to %(most)s intents, and up to %(scores)s phrases × intents."
                " This train set has %(phrases)s phrases and %(intents)s intents."
            )
            % {
                "most": number(MAX_INTENT_COUNT),
                "scores": number(MAX_SCORE_COUNT),
                "phrases": number(phrase_count),
                "intents": number(intent_count),
            }
        )


def _encode_intents(examples: Sequence[Example]) -> tuple[list[str], IntArray]:
    intents = ["", *sorted({example.intent for example in examples})]
    codes = {intent: code for code, intent in enumerate(intents)}
    return intents, np.array([codes[example.intent] for example in examples])


def _select_top_two(scores: FloatArray, labels: IntArray) -> FloatArray:
    rows = np.arange(len(scores))
    first, second = np.argsort(-scores, kind="stable")[:, :2].T
    return np.column_stack(
        [first + 1, scores[rows, first], second + 1, scores[rows, second], scores[rows, labels]]
    )
