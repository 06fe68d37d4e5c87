"""The figures of the scale questions: each model's mean grade, their differences, agreement."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import astuple, dataclass
from itertools import combinations

lazy import numpy as np

from metrics.results.caching import cache_with_results
from metrics.results.grades import compare_outputs, get_traffic_weights, load_grades
from metrics.results.loading import StudyResults
from metrics.stats.agreement import compute_agreement, compute_krippendorff_alpha
from metrics.stats.estimates import Estimate
from metrics.stats.numeric import FloatArray
from metrics.stats.ratings import estimate_item_mean

# A few items may all differ equally by chance, and their interval then has no width.
MIN_ITEMS_FOR_SIGNIFICANCE = 10


@dataclass(frozen=True)
class ModelRating:
    item_count: int
    mean: Estimate | None
    scaled: Estimate | None  # the scale's lowest grade is 0 and its highest 1
    standardised: Estimate | None


@dataclass(frozen=True)
class RatingDifference:
    """`model` minus `baseline`, on the items where both have a grade."""

    model: str
    baseline: str
    item_count: int
    mean: Estimate | None
    is_significant: bool


@dataclass(frozen=True)
class GradeAgreement:
    reply_count: int  # those graded at least twice
    raw: float | None
    ac1: float | None
    alpha_ordinal: float | None
    alpha_interval: float | None


@dataclass(frozen=True)
class ScaleRatings:
    low: float
    high: float
    models: dict[str, ModelRating]
    differences: list[RatingDifference]
    agreement: GradeAgreement

    @property
    def ranking(self) -> list[tuple[str, Estimate]]:
        """The models that have a grade, best first."""
        graded = [(name, model.mean) for name, model in self.models.items() if model.mean]
        return sorted(graded, key=lambda pair: -pair[1].value)


@dataclass(frozen=True)
class Ratings:
    scales: dict[str, ScaleRatings]


@cache_with_results
def build_ratings(results: StudyResults) -> Ratings:
    study, grades_by_scale = results.study, load_grades(results)
    weights, is_equal = get_traffic_weights(results), compare_outputs(results)
    scales = {}
    for scale in study.questionnaire.scales:
        grades, low, high = grades_by_scale[scale.key], scale.low, scale.high
        means = dict(zip(study.model_names, grades.means.T, strict=True))
        z_scores = dict(zip(study.model_names, grades.compute_mean_z_scores().T, strict=True))
        scales[scale.key] = ScaleRatings(
            low,
            high,
            {
                name: _build_rating(means[name], z_scores[name], weights, low, high)
                for name in means
            },
            [
                _build_difference(
                    model, baseline, means[model] - means[baseline], weights, high - low
                )
                for baseline, model in combinations(study.model_names, 2)
            ],
            _build_agreement(grades.count_vote_patterns(is_equal), range(low, high + 1)),
        )
    return Ratings(scales)


def _build_rating(
    means: FloatArray, z_scores: FloatArray, weights: FloatArray, low: int, high: int
) -> ModelRating:
    mean = estimate_item_mean(means, weights, low, high)
    scaled = Estimate(*((end - low) / (high - low) for end in astuple(mean))) if mean else None
    return ModelRating(_count_known(means), mean, scaled, estimate_item_mean(z_scores, weights))


def _build_difference(
    model: str, baseline: str, differences: FloatArray, weights: FloatArray, scale_range: int
) -> RatingDifference:
    mean = estimate_item_mean(differences, weights, -scale_range, scale_range)
    item_count = _count_known(differences)
    is_significant = (
        mean is not None
        and item_count >= MIN_ITEMS_FOR_SIGNIFICANCE
        and not mean.low <= 0 <= mean.high
    )
    return RatingDifference(model, baseline, item_count, mean, is_significant)


def _build_agreement(votes: Counter[tuple[Hashable, ...]], grades: Sequence[int]) -> GradeAgreement:
    exact = compute_agreement(votes, grades)
    return GradeAgreement(
        exact.item_count,
        exact.raw,
        exact.ac1,
        compute_krippendorff_alpha(votes, "ordinal"),
        compute_krippendorff_alpha(votes, "interval"),
    )


def _count_known(values: FloatArray) -> int:
    return int((~np.isnan(values)).sum())
