"""Averages of graded replies. The item is the unit: more raters do not make more items.

NaN marks a missing value.
"""

from math import inf, sqrt

lazy import numpy as np
lazy from scipy.special import stdtrit

from metrics.stats.estimates import Estimate
from metrics.stats.numeric import FloatArray


def compute_z_scores(scores: FloatArray) -> FloatArray:
    """One rater's scores in their own standard deviations. NaN unless two of them differ."""
    known = scores[~np.isnan(scores)]
    if not known.size or known.min() == known.max():
        return np.full_like(scores, np.nan)
    return (scores - float(known.mean())) / float(known.std(ddof=1))


def estimate_item_mean(
    values: FloatArray, weights: FloatArray, low: float = -inf, high: float = inf
) -> Estimate | None:
    """The weighted mean with a 95% interval, clipped to `low` and `high`.

    With equal weights this is Student's t interval. Otherwise the variance is the jackknife's
    and the degrees of freedom come from Kish's effective size, so one heavy item widens it.
    """
    is_counted = ~np.isnan(values) & (weights > 0)
    values, weights = values[is_counted], weights[is_counted]
    if values.size < 2:
        return Estimate(float(values[0]), low, high) if values.size and high - low < inf else None
    total = weights.sum()
    mean = float((values * weights).sum() / total)
    shifts = weights * (values - mean) / (total - weights)
    variance = (shifts**2).sum() * (values.size - 1) / values.size
    effective_size = total**2 / (weights**2).sum()
    margin = float(stdtrit(max(effective_size - 1, 1), 0.975)) * sqrt(variance)
    return Estimate(mean, max(mean - margin, low), min(mean + margin, high))
