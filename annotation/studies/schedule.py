"""The rounds of a study that compares two models: sample sizes and stopping boundaries."""

from dataclasses import dataclass
from math import ceil, sqrt
from statistics import NormalDist

ROUND_FRACTIONS = (0.2, 0.3, 0.4, 0.5, 0.625, 0.75, 0.875)
MIN_ROUND_SIZE = 40
MIN_TRAFFIC_SIZE = 100

SINGLE_ROUND_CRITICAL_VALUE = 1.959963984540054
LAST_ROUND_CRITICAL_VALUE = 2.31
BOUNDARY_EXPONENT = 0.1
# A sample of n rows has 80% power for a lead of about FUTILITY_FACTOR / sqrt(n).
FUTILITY_FACTOR = 2.8
RULE_VERSION = 2  # see `metrics.stats.verdict.RoundRule`


@dataclass(frozen=True)
class Schedule:
    """A study stores this, so changing the constants does not affect it. Lists are by round."""

    round_sizes: list[int]  # rows of the differences sample
    traffic_sizes: list[int] | None  # None: every row
    critical_values: list[float]
    futility_bounds: list[float]  # stop when any lead is below this; 0 disables the stop
    rule_version: int = RULE_VERSION


def plan_rounds(size: int | None, differing_count: int, candidate_count: int = 1) -> Schedule:
    """A `size` of None takes every row, in one round."""
    single_round = [_correct_for_candidates(SINGLE_ROUND_CRITICAL_VALUE, candidate_count)]
    if size is None:
        return Schedule([differing_count], None, single_round, [0])
    last_size = min(size, differing_count)
    interim_sizes = (ceil(round(fraction * size, 6)) for fraction in ROUND_FRACTIONS)
    round_sizes = [*(n for n in interim_sizes if MIN_ROUND_SIZE <= n < last_size), last_size]
    traffic_sizes = [min(max(n, MIN_TRAFFIC_SIZE), size) for n in round_sizes]
    if len(round_sizes) == 1:
        return Schedule(round_sizes, traffic_sizes, single_round, [0])
    boundary = (LAST_ROUND_CRITICAL_VALUE * (size / n) ** BOUNDARY_EXPONENT for n in round_sizes)
    return Schedule(
        round_sizes,
        traffic_sizes,
        [_correct_for_candidates(z, candidate_count) for z in boundary],
        [FUTILITY_FACTOR / sqrt(size) if 2 * n >= size else 0 for n in round_sizes],
    )


def _correct_for_candidates(critical_value: float, candidate_count: int) -> float:
    """The Bonferroni correction: divides the one-sided error rate among the candidates."""
    if candidate_count == 1:
        return critical_value
    normal = NormalDist()
    return -normal.inv_cdf(normal.cdf(-critical_value) / candidate_count)
