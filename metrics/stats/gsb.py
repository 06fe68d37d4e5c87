"""Good : same : bad, which compares model Y with model X on the rows where they differ.

A `dimension` is an index into `Answer.dimensions`; None is the overall preference.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import exp, lgamma, log

from metrics.stats.estimates import Mean, estimate_mean
from metrics.stats.numeric import safe_divide
from metrics.stats.sample import (
    BAD,
    GOOD,
    SAME,
    Answer,
    JudgedItem,
    Sample,
    get_difference_weight,
    get_observations,
)

SIGN_TEST_LEVEL = 0.05  # two-sided, so 0.025 in each direction
MIN_ASSISTED_UNTIED_COUNT = 20
VOTE_ATTENUATION = 0.75  # the part of a true lead that is assumed to survive the raters' errors


@dataclass(frozen=True)
class Gsb:
    good: float = 0
    same: float = 0
    bad: float = 0

    @property
    def row_count(self) -> int:
        return round(self.good + self.same + self.bad)

    @property
    def net(self) -> float | None:
        """(G - B) / (G + S + B). Equal models give 0."""
        return safe_divide(self.good - self.bad, self.good + self.same + self.bad)

    @property
    def ratio(self) -> float | None:
        """(G + S) / (B + S). Equal models give 1."""
        return safe_divide(self.good + self.same, self.bad + self.same)

    @property
    def win_rate(self) -> float | None:
        """G / (G + B). Equal models give 0.5."""
        return safe_divide(self.good, self.good + self.bad)

    @property
    def p_value(self) -> float | None:
        """Of the sign test. Use it on counts by majority, which are whole numbers."""
        return compute_sign_test(round(self.good), round(self.bad))

    @property
    def significant_sign(self) -> int:
        """GOOD or BAD if the sign test finds a lead in that direction, and else SAME."""
        if (p_value := self.p_value) is None or p_value > SIGN_TEST_LEVEL:
            return SAME
        return GOOD if self.good > self.bad else BAD

    def get_supported_sign(self, is_assisted: bool) -> int:
        """The lead that people's counts support, which net GSB's interval must agree with.

        The sign test guards tiny samples. On a larger one it would cancel a model judge's saving,
        so there the direction suffices.
        """
        if is_assisted and self.good + self.bad >= MIN_ASSISTED_UNTIED_COUNT:
            return (self.good > self.bad) - (self.good < self.bad)
        return self.significant_sign


def get_preference(answer: Answer, dimension: int | None = None) -> int | None:
    return answer.preference if dimension is None else answer.dimensions[dimension]


@lru_cache(maxsize=32_768)  # a report asks several times about each of up to 20,000 items
def get_preference_shares(item: JudgedItem, dimension: int | None = None) -> Gsb | None:
    """How one of the item's rows divides between good, same and bad. None if unjudged."""
    for answers in (item.deciding_answers, item.votes):
        labels = [label for a in answers if (label := get_preference(a, dimension)) is not None]
        if labels:
            return Gsb(*(labels.count(label) / len(labels) for label in (GOOD, SAME, BAD)))
    return None


def get_majority(shares: Gsb) -> Gsb:
    """The whole row for the label that more than half gave; without one, for *same*."""
    good, bad = shares.good > 0.5, shares.bad > 0.5
    return Gsb(int(good), int(not good and not bad), int(bad))


def sum_gsb(weighted_shares: Iterable[tuple[Gsb, float]]) -> Gsb:
    good: float = 0
    same: float = 0
    bad: float = 0
    for shares, weight in weighted_shares:
        good += weight * shares.good
        same += weight * shares.same
        bad += weight * shares.bad
    return Gsb(good, same, bad)


def count_gsb(sample: Sample, dimension: int | None = None) -> tuple[Gsb, Gsb]:
    """The rows of the differences sample: averaged over raters, and by majority."""
    judged = [
        (shares, item_count * item.difference_weight)
        for item, item_count in sample.items()
        if item.difference_weight and (shares := get_preference_shares(item, dimension))
    ]
    return sum_gsb(judged), sum_gsb((get_majority(shares), weight) for shares, weight in judged)


def estimate_net(sample: Sample, dimension: int | None = None) -> Mean | None:
    """The mean of good = +1, same = 0 and bad = -1 on the differences sample."""
    return estimate_mean(
        get_observations(
            sample, get_difference_weight, lambda _, answer: get_preference(answer, dimension)
        )
    )


def estimate_settlement_bias(sample: Sample) -> float:
    """How much net GSB falls when rows with a final judgement weigh VOTE_ATTENUATION.

    Raters' errors attenuate the net of voted rows, but not that of settled ones, which therefore
    count for more than their share. The bias is 0 if no row is settled, or every row.
    """
    settled = estimate_net({item: count for item, count in sample.items() if item.final})
    overall = estimate_net(sample)
    if settled is None or overall is None:
        return 0
    discount = (1 - VOTE_ATTENUATION) * settled.row_count
    return discount * (settled.value - overall.value) / (overall.row_count - discount)


def compute_sign_test(good_count: int, bad_count: int) -> float | None:
    """The exact two-sided p-value of G against B, with ties dropped."""
    n, k = good_count + bad_count, min(good_count, bad_count)
    if not n:
        return None
    # Sum the tail as multiples of its largest term, whose logarithm cannot overflow.
    log_largest = lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * log(2)
    tail = term = 1.0
    for i in range(k, 0, -1):
        term *= i / (n - i + 1)
        tail += term
    return min(1.0, 2 * tail * exp(log_largest))
