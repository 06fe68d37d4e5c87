from collections import Counter

import pytest

from metrics.stats.estimates import Z_95, Adjustment
from metrics.stats.gsb import Gsb, count_gsb, estimate_settlement_bias
from metrics.stats.precision import Population, estimate_accuracy
from metrics.stats.sample import BAD, GOOD, SAME, Answer, JudgedItem
from metrics.stats.verdict import RoundRule, analyze_round

FIXED, BROKEN = Answer((False, True), True, GOOD), Answer((True, False), True, BAD)
REPLIES = Population(row_count=1000, differing_count=1000)
ONLY_ROUND = RoundRule(1, Z_95, size=200)
LAST_ROUND = RoundRule(8, 2.31, size=200)
EARLY_ROUND = RoundRule(1, 2.71, size=40, is_last=False)
MIDDLE_ROUND = RoundRule(4, 2.48, size=100, is_last=False, futility_bound=0.198)
# The answer and the models' `parsed` flags of each class of row.
ROW_CLASSES = {
    "fixed": (FIXED, (True, True)),
    "broken": (BROKEN, (True, True)),
    "recovered": (FIXED, (False, True)),
    "declined": (BROKEN, (True, False)),
    "rejected": (Answer((False, True), False, GOOD), (True, False)),
    "guessed": (Answer((False, False), True, SAME), (False, True)),
    "right": (Answer((True, True), True), (True, True)),
    "wrong": (Answer((False, False), False), (True, True)),
    "missed": (Answer((False, False), True), (False, False)),
}


def create_item(*labels, weight=1, final=None, veto=None):
    votes = tuple(Answer(preference=label, dimensions=(veto,)) for label in labels)
    return JudgedItem(votes, final, differs=True, difference_weight=weight)


def create_preferences(good, same, bad):
    return {create_item(GOOD): good, create_item(SAME): same, create_item(BAD): bad}


def create_release(**row_counts):
    """A sample of every row of a log, and that log's population."""
    sample = Counter()
    for name, count in row_counts.items():
        answer, parsed = ROW_CLASSES[name]
        differs = answer.preference is not None
        sample[JudgedItem((answer,), None, parsed, differs, 1, int(differs))] = count
    parsed_counts = [sum(n * item.parsed[index] for item, n in sample.items()) for index in (0, 1)]
    differing_count = sum(n * item.differs for item, n in sample.items())
    return sample, Population(sample.total(), differing_count, tuple(parsed_counts))


def get_outcome(*arguments):
    analysis = analyze_round(*arguments)
    return analysis.decision, analysis.constraint


@pytest.mark.parametrize(
    ("row_counts", "decision"),
    [
        ({"right": 9}, "no_change"),
        ({"broken": 30, "fixed": 5, "right": 100}, "hold"),
        ({"broken": 5, "fixed": 30, "right": 100}, "ship"),
        ({"rejected": 30, "declined": 1, "right": 199}, "ship"),
        ({"rejected": 30, "declined": 2, "right": 198}, "trade_off"),
        ({"guessed": 40, "fixed": 3, "broken": 3, "right": 100}, "hold"),
        ({"fixed": 18, "broken": 20, "right": 100}, "undecided"),
    ],
)
def test_decision_follows_net_gsb_and_the_changes(row_counts, decision):
    assert get_outcome(*create_release(**row_counts), ONLY_ROUND) == (decision, None)


@pytest.mark.parametrize(
    ("row_counts", "outcome"),
    [
        ({"fixed": 4}, ("undecided", "sign_test")),
        ({"fixed": 5}, ("undecided", "sign_test")),
        ({"fixed": 6}, ("ship", None)),
        ({"broken": 5}, ("undecided", "sign_test")),
        ({"broken": 6}, ("hold", None)),
    ],
)
def test_a_lead_in_a_tiny_sample_needs_the_sign_test(row_counts, outcome):
    assert get_outcome(*create_release(**row_counts, right=6), ONLY_ROUND) == outcome


@pytest.mark.parametrize(("name", "bound"), [("fixed", 1), ("broken", -1)])
def test_change_intervals_stay_within_range(name, bound):
    change = analyze_round(*create_release(**{name: 4}, wrong=1), ONLY_ROUND).change
    for estimate in (change.precision, change.recall):
        assert -1 <= estimate.low <= estimate.value <= estimate.high <= 1
        assert bound in (estimate.low, estimate.high)


@pytest.mark.parametrize(
    ("row_counts", "early_outcome", "last_decision"),
    [
        ({"fixed": 35, "broken": 5}, ("ship", None), "ship"),
        ({"rejected": 34, "fixed": 3, "declined": 3}, ("undecided", "early_guard"), "ship"),
        ({"rejected": 33, "fixed": 3, "declined": 4}, ("undecided", "early_guard"), "trade_off"),
        ({"rejected": 31, "declined": 9}, ("trade_off", None), "trade_off"),
        ({"guessed": 40}, ("undecided", None), "hold"),
        ({"fixed": 5, "broken": 35}, ("hold", None), "hold"),
    ],
)
def test_an_early_round_stops_only_on_clear_evidence(row_counts, early_outcome, last_decision):
    release = create_release(**row_counts, right=100)
    assert get_outcome(*release, EARLY_ROUND) == early_outcome
    assert analyze_round(*release, EARLY_ROUND._replace(is_last=True)).decision == last_decision


def test_a_study_stops_for_futility_when_any_lead_is_small():
    level = analyze_round(create_preferences(35, 30, 35), REPLIES, MIDDLE_ROUND)
    assert (level.decision, level.constraint, level.should_stop) == ("undecided", "futility", True)
    assert not analyze_round(create_preferences(40, 30, 30), REPLIES, MIDDLE_ROUND).should_stop
    without_bound = MIDDLE_ROUND._replace(futility_bound=0)
    assert not analyze_round(create_preferences(35, 30, 35), REPLIES, without_bound).should_stop


@pytest.mark.parametrize(
    ("overall", "veto_counts", "outcome"),
    [
        (GOOD, {SAME: 40}, ("ship", None)),
        (GOOD, {SAME: 39, BAD: 1}, ("trade_off", "veto")),
        (GOOD, {SAME: 20, BAD: 20}, ("hold", "veto")),
        (SAME, {SAME: 20, BAD: 20}, ("hold", "veto")),
        (SAME, {SAME: 39, BAD: 1}, ("undecided", None)),
        (GOOD, {None: 40}, ("undecided", "unanswered_veto")),
    ],
)
def test_a_veto_dimension_overrules_the_overall_lead(overall, veto_counts, outcome):
    sample = {create_item(overall, veto=label): count for label, count in veto_counts.items()}
    assert get_outcome(sample, REPLIES, ONLY_ROUND._replace(veto_dimensions=(0,))) == outcome
    assert get_outcome(sample, REPLIES, ONLY_ROUND)[0] == ("ship" if overall else "undecided")


def test_an_early_ship_needs_a_clear_lead_on_each_veto():
    rule = EARLY_ROUND._replace(veto_dimensions=(0,))
    assert get_outcome({create_item(GOOD, veto=SAME): 40}, REPLIES, rule)[1] == "early_guard"
    assert get_outcome({create_item(GOOD, veto=GOOD): 40}, REPLIES, rule)[0] == "ship"


def test_repeated_analyses_need_a_larger_lead_unless_an_adjustment_reduces_the_variance():
    sample = create_preferences(44, 30, 26)
    assert analyze_round(sample, REPLIES, ONLY_ROUND).decision == "ship"
    assert analyze_round(sample, REPLIES, LAST_ROUND).decision == "undecided"
    assert analyze_round(sample, REPLIES, LAST_ROUND, Adjustment(0, 0.7)).decision == "ship"


def test_a_final_judgement_on_a_frequent_item_removes_its_noise():
    others = create_preferences(20, 20, 20)
    before = analyze_round({**others, create_item(GOOD, weight=40): 1}, REPLIES, LAST_ROUND)
    assert before.decision == "undecided" and before.is_limited_by_noise
    confirmed = create_item(GOOD, weight=40, final=Answer(preference=GOOD))
    assert analyze_round({**others, confirmed: 1}, REPLIES, LAST_ROUND).decision == "ship"


@pytest.mark.parametrize(("label", "decision"), [(GOOD, "ship"), (BAD, "hold")])
def test_a_lead_must_hold_without_the_bias_of_settled_items(label, decision):
    settled = {create_item(label, weight=22, final=Answer(preference=label)): 1}
    sample = create_preferences(26, 26, 26) | settled
    # 22 of 100 rows, against 16.5 of 94.5.
    assert estimate_settlement_bias(sample) == pytest.approx(label * (22 / 100 - 16.5 / 94.5))
    assert get_outcome(sample, REPLIES, LAST_ROUND) == ("undecided", "settlement_bias")
    assert get_outcome(sample, REPLIES, LAST_ROUND._replace(version=1)) == (decision, None)

    all_settled = {item._replace(final=item.votes[0]): count for item, count in sample.items()}
    assert get_outcome(all_settled, REPLIES, LAST_ROUND) == (decision, None)


@pytest.mark.parametrize(
    ("rejected_count", "interim_outcome", "last_outcome"),
    [
        (40, ("hold", None), ("hold", None)),
        (42, ("undecided", "loss"), ("hold", None)),
        (62, ("trade_off", "loss"), ("trade_off", "loss")),
    ],
)
def test_a_loss_of_recall_waits_for_a_possible_trade_off(
    rejected_count, interim_outcome, last_outcome
):
    release = create_release(rejected=rejected_count, declined=40, right=100)
    assert get_outcome(*release, MIDDLE_ROUND) == interim_outcome
    assert get_outcome(*release, LAST_ROUND) == last_outcome
    assert get_outcome(*release, MIDDLE_ROUND._replace(version=1)) == ("hold", None)


def test_required_row_count_decides_a_constant_lead():
    def analyze(row_count):
        sample = create_preferences(0.4 * row_count, 0.3 * row_count, 0.3 * row_count)
        return analyze_round(sample, REPLIES, LAST_ROUND)

    row_count = analyze(200).required_row_count
    assert not analyze(200).is_limited_by_noise
    assert analyze(row_count).decision == "ship"
    assert analyze(0.9 * row_count).decision == "undecided"
    assert (
        analyze_round(create_preferences(9, 0, 9), REPLIES, ONLY_ROUND).required_row_count is None
    )


def test_a_split_vote_is_averaged_and_has_no_majority():
    sample = {create_item(GOOD, BAD, weight=2): 1, create_item(GOOD, GOOD, GOOD, SAME): 4}
    assert count_gsb(sample) == (Gsb(4, 1, 1), Gsb(4, 2, 0))


def test_judging_every_row_gives_the_plain_differences():
    sample, population = create_release(
        fixed=30, recovered=7, declined=12, rejected=9, right=100, wrong=15, missed=5
    )
    x, y = estimate_accuracy(sample, 0), estimate_accuracy(sample, 1)
    change = analyze_round(sample, population, ONLY_ROUND).change
    assert change.precision.value == pytest.approx(y.precision.value - x.precision.value)
    assert change.recall.value == pytest.approx(y.recall.value - x.recall.value)


def test_a_model_that_parses_nothing_has_no_change_in_precision():
    analysis = analyze_round(*create_release(recovered=50), ONLY_ROUND)
    assert (analysis.change.precision, analysis.change.recall.value) == (None, 1)
    assert analysis.decision == "ship"
