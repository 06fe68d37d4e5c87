"""The figures of an intent test. The page, the train log and the JSON are renderings of these."""

import math
from dataclasses import asdict, dataclass
from itertools import permutations
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from evalsite.core.errors import InputError
from metrics.intents.cross_validation import CrossValidation, cross_validate
from metrics.intents.phrases import ModelOutputs, Phrases
from metrics.stats import classification
from metrics.stats.classification import RetrievalScores
from metrics.stats.intent_outcomes import (
    NO_INTENT,
    OutcomeTotals,
    classify_outcomes,
    count_outcomes,
)
from metrics.stats.intent_thresholds import ThresholdCurve, compute_threshold_curve
from metrics.stats.numeric import safe_divide


@dataclass(frozen=True)
class Confusion:
    """An empty intent is out of scope when expected, and unparsed when predicted."""

    expected: str
    predicted: str
    phrase_count: int


@dataclass(frozen=True)
class SlotReport:
    total: RetrievalScores
    by_name: dict[str, RetrievalScores]
    exact_match: float | None  # the share of phrases with the intent and every slot right


@dataclass(frozen=True)
class ModelReport:
    model: str
    totals: OutcomeTotals
    failed_count: int
    not_asked_count: int
    precision: float | None
    recall: float | None
    f1: float | None
    coverage: float | None
    out_of_scope_recall: float | None
    weighted_f1: float | None
    mcc: float | None
    log_loss: float | None
    unscored_count: int  # in-scope phrases whose ranking omits the expected intent
    intents: dict[str, RetrievalScores]
    confusions: list[Confusion]
    slots: SlotReport | None
    thresholds: ThresholdCurve | None
    cross_validation: CrossValidation | None

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            **asdict(self.totals),
            "missing": self.failed_count + self.not_asked_count,
            "failed": self.failed_count,
            "not_asked": self.not_asked_count,
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "coverage": self.coverage,
            "out_of_scope_recall": self.out_of_scope_recall,
            "weighted_f1": self.weighted_f1,
            "mcc": self.mcc,
            "log_loss": self.log_loss,
            "unscored": self.unscored_count,
            "intents": {name: asdict(scores) for name, scores in self.intents.items()},
            "confusions": [
                {
                    "expected": cell.expected,
                    "predicted": cell.predicted,
                    "phrases": cell.phrase_count,
                }
                for cell in self.confusions
            ],
            "slots": self.slots and asdict(self.slots),
            "thresholds": self.thresholds and asdict(self.thresholds),
            "cross_validation": self.cross_validation and self.cross_validation.to_json(),
        }


@dataclass(frozen=True)
class IntentReport:
    threshold: float | None
    models: list[ModelReport]
    difference_counts: dict[tuple[int, int], int]  # by (correct, incorrect) model index

    def to_json(self) -> dict[str, Any]:
        models = {report.model: report.to_json() for report in self.models}
        names = list(models)
        return {
            "threshold": self.threshold,
            **models[names[0]],
            "models": models,
            "differences": [
                {"right": names[correct], "wrong": names[incorrect], "phrases": count}
                for (correct, incorrect), count in self.difference_counts.items()
            ],
        }


def build_report(phrases: Phrases, threshold: float | None) -> IntentReport:
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(_("The threshold must be a finite number; got %s.") % threshold)
    return IntentReport(
        threshold=threshold,
        models=[_build_model_report(phrases, outputs, threshold) for outputs in phrases.outputs],
        difference_counts={
            (i, j): int(phrases.find_differences(correct, incorrect, threshold).sum())
            for (i, correct), (j, incorrect) in permutations(enumerate(phrases.outputs), 2)
        },
    )


def _build_model_report(
    phrases: Phrases, outputs: ModelOutputs, threshold: float | None
) -> ModelReport:
    expected = phrases.expected[outputs.answered]
    predictions = outputs.predictions[outputs.answered]
    predicted, _second = predictions.get_candidates(threshold)
    classes = classification.compute_class_scores(expected, predicted)
    in_scope = expected != NO_INTENT
    parsed = RetrievalScores.from_counts(
        in_scope.sum(), (predicted != NO_INTENT).sum(), (in_scope & (predicted == expected)).sum()
    )
    log_loss, unscored_count = None, 0
    if outputs.probabilities is not None:
        probabilities = outputs.probabilities[outputs.answered][in_scope]
        log_loss = classification.compute_log_loss(np.nan_to_num(probabilities))
        unscored_count = int(np.isnan(probabilities).sum())
    names = phrases.intents
    return ModelReport(
        model=outputs.model,
        totals=count_outcomes(classify_outcomes(expected, predictions, threshold)),
        failed_count=int(outputs.failed.sum()),
        not_asked_count=int((~outputs.answered & ~outputs.failed).sum()),
        precision=parsed.precision,
        recall=parsed.recall,
        f1=parsed.f1,
        coverage=safe_divide(parsed.predicted, len(expected)),
        out_of_scope_recall=classes[NO_INTENT].recall if NO_INTENT in classes else None,
        weighted_f1=classification.compute_weighted_f1(list(classes.values())),
        mcc=classification.compute_mcc(list(classes.values())),
        log_loss=log_loss,
        unscored_count=unscored_count,
        intents={names[code]: scores for code, scores in classes.items()},
        confusions=[
            Confusion(names[expected_code], names[predicted_code], count)
            for expected_code, predicted_code, count in classification.count_confusions(
                expected, predicted
            )
        ],
        slots=_build_slot_report(phrases, outputs, threshold),
        thresholds=compute_threshold_curve(expected, predictions),
        cross_validation=cross_validate(phrases, outputs),
    )


def _build_slot_report(
    phrases: Phrases, outputs: ModelOutputs, threshold: float | None
) -> SlotReport | None:
    counts = outputs.get_slot_counts(threshold)
    if counts is None:
        return None
    exact = outputs.answered & (outputs.get_predicted(threshold) == phrases.expected)
    exact[counts.get_mismatched_indexes()] = False
    return SlotReport(
        total=counts.compute_total_scores(),
        by_name={
            phrases.slot_names[code]: scores
            for code, scores in counts.compute_scores_by_name().items()
        },
        exact_match=safe_divide(int(exact.sum()), int(outputs.answered.sum())),
    )
