"""A study's figures for each value of a metadata column. They do not affect the verdict."""

from collections import Counter
from dataclasses import dataclass, replace
from statistics import NormalDist

lazy import numpy as np

from annotation.logs.selectors import RowCounts, count_rows_by, keep_log_open
from annotation.studies.models import Study
from annotation.studies.sampling import get_selection
from metrics.reports.figures.comparison import Balance, build_balance
from metrics.reports.figures.traffic import Traffic, build_traffic
from metrics.results.caching import cache_with_results
from metrics.results.grades import ScaleGrades, load_grades
from metrics.results.loading import ItemResult, StudyResults, build_sample
from metrics.results.slicing import split_items
from metrics.stats.estimates import Z_95, Estimate, get_drop_score
from metrics.stats.gsb import estimate_net
from metrics.stats.multiple_testing import get_holm_rejections
from metrics.stats.precision import estimate_accuracy
from metrics.stats.ratings import estimate_item_mean
from metrics.stats.sample import BAD, Sample

MAX_SLICE_COUNT = 50
MIN_JUDGED_ROW_COUNT = 20
ONE_SIDED_LEVEL = 0.025

MeanGrades = dict[str, dict[str, Estimate | None]]  # by scale, then by model


@dataclass(frozen=True)
class Slice:
    value: str
    row_count: int  # exact, as is `differing_count`
    differing_count: int | None
    judged_count: int  # rows behind the slice's main estimate
    traffic: Traffic | None
    balance: Balance | None
    grades: MeanGrades | None
    is_worse: bool = False  # than X, or in a study of one model, than the other slices

    @property
    def diff_ratio(self) -> float | None:
        return None if self.differing_count is None else self.differing_count / self.row_count

    @property
    def is_undersampled(self) -> bool:
        """Whether it has too few judgements, and a study of its own could have more."""
        available = self.row_count if self.differing_count is None else self.differing_count
        return self.judged_count < min(MIN_JUDGED_ROW_COUNT, available)


@dataclass(frozen=True)
class Slicing:
    column: str
    slices: list[Slice]  # largest first
    omitted_count: int  # values past MAX_SLICE_COUNT


@cache_with_results
def build_slicing(results: StudyResults, column: str) -> Slicing:
    study = results.study
    with keep_log_open(study.log):
        items = split_items(results, column)
        all_counts = count_rows_by(study.log, column, get_selection(study))
    counts = [(value, entry) for value, entry in all_counts.items() if entry.answered_count]
    scales = load_grades(results) if study.questionnaire.scales else {}
    all_slices = Counter(item.judged for group in items.values() for item in group)
    slices, p_values = [], {}
    for value, row_counts in counts[:MAX_SLICE_COUNT]:
        sample = build_sample(items.get(value, ()))
        grades = _estimate_grades(results, scales, items.get(value, [])) if scales else None
        slices.append(_build_slice(study, value, row_counts, sample, grades))
        if study.is_comparison:
            p_values[value] = _test_net(sample, slices[-1])
        elif study.measures_correctness:
            p_values[value] = _test_rates(sample, all_slices - Counter(sample))
    worse = get_holm_rejections(p_values, ONE_SIDED_LEVEL)
    marked = [replace(entry, is_worse=entry.value in worse) for entry in slices]
    return Slicing(column, marked, len(counts) - len(slices))


def _build_slice(
    study: Study, value: str, counts: RowCounts, sample: Sample, grades: MeanGrades | None
) -> Slice:
    balance = build_balance(sample, Z_95) if study.is_comparison else None
    traffic_count = sum(i.traffic_weight * n for i, n in sample.items() if i.deciding_answers)
    return Slice(
        value=value,
        row_count=counts.answered_count,
        differing_count=counts.differing_count if balance else None,
        judged_count=balance.gsb.row_count if balance else traffic_count,
        traffic=build_traffic(sample, counts.ok_counts) if study.measures_correctness else None,
        balance=balance,
        grades=grades,
    )


def _estimate_grades(
    results: StudyResults, grades: dict[str, ScaleGrades], items: list[ItemResult]
) -> MeanGrades:
    study = results.study
    weights_by_item = {item.pk: item.judged.traffic_weight for item in items}
    weights = np.array([weights_by_item.get(item.pk, 0) for item in results.items], np.float64)
    return {
        scale.key: {
            model: estimate_item_mean(means, weights, scale.low, scale.high)
            for model, means in zip(study.model_names, grades[scale.key].means.T, strict=True)
        }
        for scale in study.questionnaire.scales
    }


def _test_net(sample: Sample, entry: Slice) -> float:
    """The one-sided p-value of Y being worse than X. Like a verdict, it needs the sign test."""
    is_behind = entry.balance is not None and entry.balance.majority.significant_sign == BAD
    mean = estimate_net(sample) if is_behind else None
    return NormalDist().cdf(mean.centre / mean.standard_error) if mean else 1


def _test_rates(sample: Sample, other_rows: Sample) -> float:
    """The one-sided p-value of precision or recall being lower than on the other rows."""
    own, others = estimate_accuracy(sample, 0), estimate_accuracy(other_rows, 0)
    scores = {
        get_drop_score(other_rate, rate)
        for other_rate, rate in ((others.precision, own.precision), (others.recall, own.recall))
        if other_rate and rate
    }
    # Bonferroni's correction for testing both. They coincide if every row is answered and in scope.
    return min(1, len(scores) * NormalDist().cdf(min(scores))) if scores else 1
