"""Where the difference between two models comes from."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from heapq import nlargest
from typing import Any

from annotation.logs.selectors import count_intents
from annotation.outputs.types import OutputType
from annotation.studies.models import Study
from annotation.studies.sampling import get_selection
from metrics.reports import case_shares
from metrics.reports.models import CommonTransitions
from metrics.results.caching import cache_with_results
from metrics.results.loading import ItemResult, StudyResults
from metrics.stats.gsb import Gsb, get_preference_shares, sum_gsb
from metrics.stats.sample import JudgedItem

MAX_LISTED_COUNT = 10


@dataclass(frozen=True)
class IntentChange:
    intent: str  # empty: correctly left unparsed
    gained: float  # rows that only Y got right
    lost: float

    @property
    def net(self) -> float:
        return self.gained - self.lost


@dataclass(frozen=True)
class Transition:
    x_intent: str
    y_intent: str
    row_count: int  # in the whole log
    share: float
    gsb: Gsb


@dataclass(frozen=True)
class Regression:
    item_id: int
    query: str
    outputs: list[dict[str, Any]]
    row_count: int


@dataclass(frozen=True)
class ReplyOutcomes:
    both_bad: float
    longer_won: float
    shorter_won: float


@dataclass(frozen=True)
class Explanation:
    intent_changes: list[IntentChange]
    transitions: list[Transition]
    regressions: list[Regression]
    reply_outcomes: ReplyOutcomes | None


IntentCounts = Counter[tuple[tuple[str, ...], JudgedItem]]


@cache_with_results
def build_explanation(results: StudyResults) -> Explanation:
    study = results.study
    items = [item for item in results.items if item.judged.difference_weight]
    regressions = _get_regressions(results)
    if study.output_type == OutputType.PARSE:
        counts = Counter((item.intents, item.judged) for item in items)
        changes = _get_intent_changes(counts) if study.measures_correctness else []
        return Explanation(changes, _get_transitions(study, counts), regressions, None)
    outcomes = _count_reply_outcomes(items) if study.output_type == OutputType.REPLY else None
    return Explanation([], [], regressions, outcomes)


def _count_reply_outcomes(items: list[ItemResult]) -> ReplyOutcomes:
    # Items with equal answers and the same longer reply count alike, so one stands for each group.
    groups = defaultdict(list)
    for item in items:
        x_length, y_length = item.output_lengths
        groups[item.judged, x_length < y_length, x_length > y_length].append(item)
    row_counts = [
        (group[0], len(group) * key[0].difference_weight) for key, group in groups.items()
    ]
    shares = (
        case_shares.get_both_bad_share,
        case_shares.select_winner_length(longer=True),
        case_shares.select_winner_length(longer=False),
    )
    return ReplyOutcomes(*(sum(n * share(item) for item, n in row_counts) for share in shares))


def _get_intent_changes(counts: IntentCounts) -> list[IntentChange]:
    """Every intent that moved, from the largest gain to the largest loss."""
    gained: dict[str, float] = defaultdict(float)
    lost: dict[str, float] = defaultdict(float)
    for ((x_intent, y_intent), judged), item_count in counts.items():
        row_count = item_count * judged.difference_weight
        lost[x_intent] += row_count * case_shares.get_sole_correct_share(judged, 0)
        gained[y_intent] += row_count * case_shares.get_sole_correct_share(judged, 1)
    changes = [IntentChange(name, gained[name], lost[name]) for name in {*gained, *lost}]
    moved = [change for change in changes if change.gained or change.lost]
    return sorted(moved, key=lambda change: (-change.net, change.intent))


def _get_transitions(study: Study, counts: IntentCounts) -> list[Transition]:
    weighted_shares = defaultdict(list)
    for (intents, judged), item_count in counts.items():
        if shares := get_preference_shares(judged):
            weighted_shares[intents].append((shares, item_count * judged.difference_weight))
    return [
        Transition(x, y, row_count, row_count / study.row_count, sum_gsb(weighted_shares[x, y]))
        for x, y, row_count in _get_common_transitions(study)
    ]


def _get_common_transitions(study: Study) -> list[tuple[str, str, int]]:
    """Counts them on the whole log at first use, and stores the result."""
    stored = CommonTransitions.objects.filter(study=study).first()
    if stored is None:
        selection = replace(get_selection(study), differing=True)
        counts = count_intents(study.log, study.model_names, selection)
        ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
        rows = [[*intents, row_count] for intents, row_count in ranked[:MAX_LISTED_COUNT]]
        stored, _ = CommonTransitions.objects.get_or_create(study=study, defaults={"counts": rows})
    return [(x, y, row_count) for x, y, row_count in stored.counts]


def _get_regressions(results: StudyResults) -> list[Regression]:
    losses = {
        judged: judged.difference_weight * (shares.bad - shares.good)
        for judged in results.sample
        if judged.difference_weight
        and (shares := get_preference_shares(judged))
        and shares.bad > shares.good
    }
    worse = (item for item in results.items if item.judged in losses)
    worst = nlargest(MAX_LISTED_COUNT, worse, key=lambda item: losses[item.judged])
    items = results.study.items.only("study", "query", "outputs").in_bulk([i.pk for i in worst])
    return [
        Regression(pk, items[pk].query, items[pk].outputs, judged.difference_weight)
        for pk, judged, *_ in worst
    ]
