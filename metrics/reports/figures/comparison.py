"""The figures of the pairwise questions: the verdict on Y against X, and what would settle it."""

from dataclasses import dataclass
from math import ceil

from annotation.outputs.types import OutputType
from annotation.studies.models import Study
from annotation.studies.opinions import SECOND_OPINION_WEIGHT
from metrics.results.caching import cache_with_results
from metrics.results.decision import analyze_rounds, has_excess_failures, is_awaiting_first_round
from metrics.results.loading import StudyResults
from metrics.stats.estimates import Estimate
from metrics.stats.gsb import Gsb, count_gsb, estimate_net, get_preference
from metrics.stats.sample import SAME, Answer, Sample, map_answers
from metrics.stats.verdict import Constraint, Decision, InterimAnalysis


@dataclass(frozen=True)
class Balance:
    """The human judgements on one pairwise question."""

    gsb: Gsb  # averaged over raters
    majority: Gsb
    net: Estimate | None


@dataclass(frozen=True)
class Dimension:
    name: str
    is_veto: bool
    balance: Balance


@dataclass(frozen=True)
class Comparison:
    differing_count: int
    diff_ratio: float
    large_change_threshold: float | None  # a diff ratio; None unless parses are compared
    has_excess_failures: bool
    decision: Decision
    constraint: Constraint | None
    futility_bound: float
    analyses: list[InterimAnalysis]  # one per complete round, or else a provisional one
    overall: Balance
    dimensions: list[Dimension]
    confirmation_count: int  # frequent items whose final judgements would help more than new rows
    second_try_size: int | None  # None when every differing row is drawn

    @property
    def latest(self) -> InterimAnalysis:
        return self.analyses[-1]

    @property
    def is_large_change(self) -> bool:
        threshold = self.large_change_threshold
        return threshold is not None and self.diff_ratio > threshold

    @property
    def has_significant_lead(self) -> bool:
        """Whether people's counts support a lead for either model."""
        is_assisted = self.latest.net != self.overall.net
        is_supported = self.overall.majority.get_supported_sign(is_assisted) != SAME
        return is_supported and self.constraint != Constraint.SETTLEMENT_BIAS

    @property
    def is_candidate_leading(self) -> bool:
        """A trade-off with Constraint.LOSS has a lead at 95%, though `net` may contain 0."""
        net = self.latest.net
        is_above_zero = net is not None and net.low > 0 and self.has_significant_lead
        return is_above_zero or self.decision == Decision.TRADE_OFF

    @property
    def is_futile(self) -> bool:
        return self.constraint == Constraint.FUTILITY

    @property
    def vetoes(self) -> list[Dimension]:
        return [dimension for dimension in self.dimensions if dimension.is_veto]


def build_comparison(results: StudyResults) -> Comparison:
    study, sample = results.study, results.sample
    analyses = analyze_rounds(results, range(1, results.round_number + 1))
    latest = analyses[-1]
    z = latest.critical_value
    frequent_count = sum(
        item_count
        for item, item_count in sample.items()
        if item.difference_weight >= SECOND_OPINION_WEIGHT and not item.final
    )
    # Nearly every reply or result list differs, so their diff ratio says nothing about risk.
    limits_diff_ratio = study.measures_correctness and study.output_type == OutputType.PARSE
    is_provisional = is_awaiting_first_round(study)
    return Comparison(
        differing_count=study.differing_count,
        diff_ratio=study.differing_count / study.row_count,
        large_change_threshold=study.log.project.large_change if limits_diff_ratio else None,
        has_excess_failures=has_excess_failures(study),
        decision=Decision.UNDECIDED if is_provisional else latest.decision,
        constraint=None if is_provisional else latest.constraint,
        futility_bound=study.futility_bounds[results.round_number - 1],
        analyses=analyses,
        overall=_build_study_balance(results, z, None),
        dimensions=[
            Dimension(dimension.key, dimension.veto, _build_study_balance(results, z, index))
            for index, dimension in enumerate(study.questionnaire.dimensions)
        ],
        confirmation_count=frequent_count if latest.is_limited_by_noise else 0,
        second_try_size=_get_second_try_size(study, latest),
    )


@cache_with_results
def _build_study_balance(results: StudyResults, z: float, dimension: int | None) -> Balance:
    return build_balance(results.sample, z, dimension)


def build_balance(sample: Sample, critical_value: float, dimension: int | None = None) -> Balance:
    sample = map_answers(
        sample, lambda answer: Answer(preference=get_preference(answer, dimension))
    )
    mean = estimate_net(sample)
    net = mean.get_interval(critical_value) if mean else None
    return Balance(*count_gsb(sample), net)


def _get_second_try_size(study: Study, latest: InterimAnalysis) -> int | None:
    """What the lead so far requires, from two to five times the size, in whole hundreds."""
    if study.size is None or study.round_sizes[-1] >= study.differing_count:
        return None
    required_size = ceil((latest.required_row_count or 0) / 100) * 100
    return min(max(required_size, 2 * study.size), 5 * study.size, study.differing_count)
