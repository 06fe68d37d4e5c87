"""Correlation and regression of ratings on automatic scores. None and NaN are missing values."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from metrics.stats.numeric import FloatArray

FOLD_COUNT = 10


@dataclass(frozen=True)
class Correlation:
    n: int
    pearson: float | None
    spearman: float | None
    kendall: float | None  # tau-b


def correlate(x: ArrayLike, y: ArrayLike) -> Correlation:
    """Over the complete pairs. Undefined if a side is constant."""
    pairs = np.array([x, y], dtype=float)
    x, y = pairs[:, np.isfinite(pairs).all(axis=0)]
    if _is_constant(x) or _is_constant(y):
        return Correlation(len(x), None, None, None)
    measures = (stats.pearsonr, stats.spearmanr, stats.kendalltau)
    return Correlation(len(x), *(float(measure(x, y).statistic) for measure in measures))


@dataclass(frozen=True)
class LinearFit:
    intercept: float
    coefficients: list[float]
    r_squared: float | None

    def predict(self, x: FloatArray) -> FloatArray:
        weighted: FloatArray = x @ self.coefficients
        return weighted + self.intercept


def fit_least_squares(x: ArrayLike, y: ArrayLike) -> LinearFit | None:
    """Fit `y` to the columns of `x` and an intercept. Return None if `x` is rank-deficient."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if any(map(_is_constant, x.T)):
        return None
    # In standard units, the rank does not depend on whether a score runs to 1 or to a million.
    means, deviations = x.mean(axis=0), x.std(axis=0)
    solution, _, rank, _ = np.linalg.lstsq((x - means) / deviations, y - y.mean(), rcond=1e-9)
    if rank < x.shape[1]:
        return None
    slopes = solution / deviations
    intercept = float(y.mean() - means @ slopes)
    return LinearFit(intercept, slopes.tolist(), _compute_r_squared(y, x @ slopes + intercept))


def cross_validate_r_squared(x: FloatArray, y: FloatArray, groups: ArrayLike) -> float | None:
    """Return the R² of out-of-fold predictions. Rows of one group share a fold."""
    names, group = np.unique(groups, return_inverse=True)
    folds = (np.random.default_rng(0).permutation(len(names)) % FOLD_COUNT)[group]
    predicted = np.empty(len(y))
    for fold in np.unique(folds):
        is_test = folds == fold
        if is_test.all():
            return None
        # A score may vary only within this fold; the others then predict without it.
        columns = _find_independent_columns(x[~is_test], y[~is_test])
        fit = fit_least_squares(x[~is_test][:, columns], y[~is_test])
        assert fit is not None
        predicted[is_test] = fit.predict(x[is_test][:, columns])
    return _compute_r_squared(y, predicted)


@dataclass(frozen=True)
class LinearCombination:
    n: int
    intercept: float
    coefficients: dict[str, float]
    r_squared: float | None
    cross_validated_r_squared: float | None
    left_out: list[str]  # scores that are constant, or that the others determine


def fit_linear_combination(
    scores: Mapping[str, FloatArray], ratings: FloatArray, groups: ArrayLike
) -> LinearCombination | None:
    """The weighted sum of scores that best predicts the ratings, on rows that have them all."""
    names = [name for name in scores if not _is_constant(_select_rated(scores[name], ratings))]
    if not names:
        return None
    table = np.column_stack([*(scores[name] for name in names), ratings])
    complete = np.isfinite(table).all(axis=1)
    x, y = table[complete, :-1], table[complete, -1]
    columns = _find_independent_columns(x, y)
    if not columns or len(y) <= len(columns) + 1:  # so few rows fit anything exactly
        return None
    x, names = x[:, columns], [names[column] for column in columns]
    fit = fit_least_squares(x, y)
    assert fit is not None
    return LinearCombination(
        n=len(y),
        intercept=fit.intercept,
        coefficients=dict(zip(names, fit.coefficients, strict=True)),
        r_squared=fit.r_squared,
        cross_validated_r_squared=cross_validate_r_squared(x, y, np.asarray(groups)[complete]),
        left_out=[name for name in scores if name not in names],
    )


def _select_rated(score: FloatArray, ratings: FloatArray) -> FloatArray:
    return score[np.isfinite(score) & np.isfinite(ratings)]


def _find_independent_columns(x: FloatArray, y: FloatArray) -> list[int]:
    """Return the columns that are linearly independent of the preceding ones."""
    if fit_least_squares(x, y):
        return list(range(x.shape[1]))
    independent: list[int] = []
    for column in range(x.shape[1]):
        if fit_least_squares(x[:, [*independent, column]], y):
            independent.append(column)
    return independent


def _compute_r_squared(y: FloatArray, predicted: FloatArray) -> float | None:
    if _is_constant(y):
        return None
    return float(1 - np.sum((y - predicted) ** 2) / np.sum((y - y.mean()) ** 2))


def _is_constant(values: FloatArray) -> bool:
    """By comparison: in floating point, equal values need not have a variance of 0."""
    return bool((values == values[:1]).all())
