"""Cross-validation: fold assignment, per-fold scores and their summary."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from metrics.stats.classification import compute_class_scores, compute_log_loss
from metrics.stats.numeric import FloatArray, IntArray, safe_divide


@dataclass(frozen=True)
class FoldScores:
    micro_accuracy: float | None
    macro_accuracy: float | None
    log_loss: float | None
    log_loss_reduction: float | None


@dataclass(frozen=True)
class FoldSummary:
    """One score over the `k` folds that have it. `ci95` is a half-width."""

    k: int
    mean: float | None
    sd: float | None
    ci95: float | None


def assign_stratified_folds(
    keys: Sequence[str], labels: Sequence[str], fold_count: int, seed: int
) -> list[int]:
    """Return a fold from 1 to `fold_count` for each example. Equal keys share a fold.

    Distinct keys are assigned round-robin, class by class, so even a small class is spread evenly.
    The result does not depend on the order of the examples.
    """
    labels_by_key = dict(sorted(zip(keys, labels, strict=True)))
    ordered_keys = list(labels_by_key)
    random.Random(seed).shuffle(ordered_keys)
    ordered_keys.sort(key=labels_by_key.__getitem__)
    folds_by_key = {key: index % fold_count + 1 for index, key in enumerate(ordered_keys)}
    return [folds_by_key[key] for key in keys]


def find_sparse_classes(labels: Sequence[str], folds: Sequence[int | str]) -> dict[str, int]:
    """Return the size of each class that is absent from at least one fold."""
    fold_count = len(set(folds))
    fold_counts = Counter(label for label, _ in set(zip(labels, folds, strict=True)))
    return {
        label: size
        for label, size in sorted(Counter(labels).items())
        if fold_counts[label] < fold_count
    }


def score_fold(
    labels: IntArray, predicted: IntArray, probabilities: FloatArray | None
) -> FoldScores:
    """`probabilities` has the predicted probability of each true class, if known."""
    present = [
        scores for scores in compute_class_scores(labels, predicted).values() if scores.expected
    ]
    prior = np.array([scores.expected for scores in present]) / len(labels)
    entropy = -float(prior @ np.log(prior))
    loss = None if probabilities is None else compute_log_loss(probabilities)
    return FoldScores(
        micro_accuracy=safe_divide(sum(scores.correct for scores in present), len(labels)),
        macro_accuracy=safe_divide(
            sum(scores.correct / scores.expected for scores in present), len(present)
        ),
        log_loss=loss,
        log_loss_reduction=None if loss is None else safe_divide(entropy - loss, entropy),
    )


def summarize_folds(per_fold: Iterable[float | None]) -> FoldSummary:
    values = [value for value in per_fold if value is not None]
    k = len(values)
    if k < 2:
        return FoldSummary(k, values[0] if values else None, None, None)
    sd = statistics.stdev(values)
    # ML.NET's convention, for comparability: not a t interval.
    return FoldSummary(k, statistics.mean(values), sd, 1.96 * sd / math.sqrt(k - 1))
