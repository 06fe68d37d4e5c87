"""May Y replace X? The interim analysis at the end of a round."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import ceil
from typing import NamedTuple, Protocol

from metrics.stats.estimates import NO_ADJUSTMENT, Z_95, Adjustment, Estimate, Mean
from metrics.stats.gsb import count_gsb, estimate_net, estimate_settlement_bias
from metrics.stats.precision import Population, estimate_changes
from metrics.stats.sample import BAD, GOOD, SAME, Sample

CHANGE_TOLERANCE = -0.005  # precision or recall that falls no further than this is level
VETO_TOLERANCE = 0.0
EARLY_ROUND_SIZE = 100  # an interim round with fewer differing rows is guarded
GUARD_CRITICAL_VALUE = 1.5
FUTILITY_CRITICAL_VALUE = 1.645
MIN_ROWS_FOR_CHANGE = 10  # on fewer rows the normal interval of a change is unreliable


class Decision(StrEnum):
    SHIP = "ship"
    HOLD = "hold"
    TRADE_OFF = "trade_off"
    UNDECIDED = "undecided"
    NO_CHANGE = "no_change"


class Constraint(StrEnum):
    """The rule that changed the decision from what net GSB and the changes alone give."""

    SIGN_TEST = "sign_test"
    EARLY_GUARD = "early_guard"
    FUTILITY = "futility"
    VETO = "veto"
    UNANSWERED_VETO = "unanswered_veto"
    SETTLEMENT_BIAS = "settlement_bias"
    LOSS = "loss"  # precision or recall falls beyond chance, which leaves `hold` or `trade_off`


class RoundRule(NamedTuple):
    """The parameters of one round's analysis."""

    number: int
    critical_value: float
    size: int  # planned rows of the differences sample
    is_last: bool = True
    futility_bound: float = 0  # stop when any lead is below this; 0 disables the stop
    veto_dimensions: tuple[int, ...] = ()
    version: int = 2  # 1 has neither Constraint.SETTLEMENT_BIAS nor Constraint.LOSS

    @property
    def is_early(self) -> bool:
        return self.size < EARLY_ROUND_SIZE and not self.is_last


class Schedule(Protocol):
    """A study, or the plan for one. Each sequence has one entry per round."""

    @property
    def round_sizes(self) -> Sequence[int]: ...
    @property
    def critical_values(self) -> Sequence[float]: ...
    @property
    def futility_bounds(self) -> Sequence[float]: ...
    @property
    def rule_version(self) -> int: ...


@dataclass(frozen=True)
class Change:
    """Y minus X."""

    precision: Estimate | None
    recall: Estimate | None


@dataclass(frozen=True)
class InterimAnalysis:
    round_number: int
    critical_value: float
    mean: Mean | None  # of good +1, same 0 and bad -1
    net: Estimate | None
    change: Change
    decision: Decision
    constraint: Constraint | None = None

    @property
    def should_stop(self) -> bool:
        return self.decision != Decision.UNDECIDED or self.constraint == Constraint.FUTILITY

    @property
    def is_limited_by_noise(self) -> bool:
        """Whether final judgements on the frequent items would help more than new rows."""
        return self.mean is not None and self.mean.noise > self.mean.variance / 2

    @property
    def required_row_count(self) -> int | None:
        """About how many rows would make the interval exclude 0, if the lead stays as it is."""
        mean = self.mean
        if mean is None or abs(mean.centre) < 1e-9:
            return None
        return ceil(mean.row_count * self.critical_value**2 * mean.variance / mean.centre**2)


Outcome = tuple[Decision, Constraint | None]


def build_round_rule(
    schedule: Schedule, round_number: int, veto_dimensions: tuple[int, ...] = ()
) -> RoundRule:
    index = round_number - 1
    return RoundRule(
        number=round_number,
        critical_value=schedule.critical_values[index],
        size=schedule.round_sizes[index],
        is_last=round_number == len(schedule.round_sizes),
        futility_bound=schedule.futility_bounds[index],
        veto_dimensions=veto_dimensions,
        version=schedule.rule_version,
    )


def analyze_round(
    sample: Sample, population: Population, rule: RoundRule, adjustment: Adjustment = NO_ADJUSTMENT
) -> InterimAnalysis:
    """The estimates and the decision on one round's sample. `adjustment` applies to net GSB."""
    z = rule.critical_value
    mean = estimate_net(sample)
    mean = mean.apply_adjustment(adjustment) if mean else None
    changes = estimate_changes(sample, population)
    outcome: Outcome = Decision.NO_CHANGE, None
    if population.differing_count:
        is_assisted = adjustment != NO_ADJUSTMENT
        outcome = _decide_verdict(
            sample, mean, [change for change in changes if change], rule, is_assisted
        )
    intervals = Change(*(change.get_interval(z) if change else None for change in changes))
    net = mean.get_interval(z) if mean else None
    return InterimAnalysis(rule.number, z, mean, net, intervals, *outcome)


def is_within_tolerance(value: float, tolerance: float = CHANGE_TOLERANCE) -> bool:
    # Rounded, so that a fall of exactly one row in 200 is level despite floating-point error.
    return round(value, 12) >= tolerance


def _decide_verdict(
    sample: Sample, net: Mean | None, changes: Sequence[Mean], rule: RoundRule, is_assisted: bool
) -> Outcome:
    if net is None:
        return Decision.UNDECIDED, None
    z = rule.critical_value
    lead, lead_constraint = _find_lead(sample, net, rule, is_assisted)
    if lead == BAD:
        return Decision.HOLD, None
    vetoes = {index: estimate_net(sample, index) for index in rule.veto_dimensions}
    if (lead == GOOD or not rule.is_early) and any(
        veto
        and _get_interval_sign(veto, z) == BAD
        and count_gsb(sample, index)[1].significant_sign == BAD
        for index, veto in vetoes.items()
    ):
        return Decision.HOLD, Constraint.VETO
    if lead == GOOD:
        return _decide_on_lead(changes, list(vetoes.values()), rule)
    if not rule.is_early:
        has_loss = any(
            change.row_count >= MIN_ROWS_FOR_CHANGE and _get_interval_sign(change, z) == BAD
            for change in changes
        )
        if has_loss and rule.version > 1:
            # The larger critical values guard against false ships, and a loss cannot ship.
            if _find_lead(sample, net, rule._replace(critical_value=Z_95), is_assisted)[0] == GOOD:
                return Decision.TRADE_OFF, Constraint.LOSS
            if net.value > 0 and not rule.is_last:
                return Decision.UNDECIDED, Constraint.LOSS
        if has_loss and _get_interval_sign(net, z) != GOOD:
            return Decision.HOLD, None
        if abs(net.centre) + FUTILITY_CRITICAL_VALUE * net.standard_error < rule.futility_bound:
            return Decision.UNDECIDED, Constraint.FUTILITY
    return Decision.UNDECIDED, lead_constraint


def _find_lead(
    sample: Sample, net: Mean, rule: RoundRule, is_assisted: bool
) -> tuple[int, Constraint | None]:
    """GOOD if Y leads and BAD if X does. Else SAME, with the check that the lead failed, if any."""
    sign = _get_interval_sign(net, rule.critical_value)
    if sign == SAME:
        return SAME, None
    if count_gsb(sample)[1].get_supported_sign(is_assisted) != sign:
        return SAME, Constraint.SIGN_TEST
    if rule.version > 1:
        unbiased = net.apply_adjustment(Adjustment(shift=-estimate_settlement_bias(sample)))
        if _get_interval_sign(unbiased, rule.critical_value) != sign:
            return SAME, Constraint.SETTLEMENT_BIAS
    return sign, None


def _decide_on_lead(
    changes: Sequence[Mean], vetoes: Sequence[Mean | None], rule: RoundRule
) -> Outcome:
    """Y leads on net GSB: ship, unless a change or a veto dimension is below its tolerance."""
    z = GUARD_CRITICAL_VALUE if rule.is_early else 0
    change_signs = {_compare_with_tolerance(change, CHANGE_TOLERANCE, z) for change in changes}
    veto_signs = {_compare_with_tolerance(veto, VETO_TOLERANCE, z) for veto in vetoes if veto}
    if BAD in change_signs:
        return Decision.TRADE_OFF, None
    if BAD in veto_signs:
        return Decision.TRADE_OFF, Constraint.VETO
    if None in vetoes:
        return Decision.UNDECIDED, Constraint.UNANSWERED_VETO
    if SAME in change_signs | veto_signs:
        return Decision.UNDECIDED, Constraint.EARLY_GUARD
    return Decision.SHIP, None


def _get_interval_sign(mean: Mean, critical_value: float) -> int:
    """GOOD if the interval is above 0, BAD if it is below, and SAME if it contains 0."""
    margin = critical_value * mean.standard_error
    return GOOD if mean.centre > margin else BAD if mean.centre < -margin else SAME


def _compare_with_tolerance(mean: Mean, tolerance: float, critical_value: float) -> int:
    """GOOD or BAD if the value is `critical_value` standard errors above or below `tolerance`."""
    margin = critical_value * mean.standard_error
    if is_within_tolerance(mean.value - margin, tolerance):
        return GOOD
    return SAME if is_within_tolerance(mean.value + margin, tolerance) else BAD
