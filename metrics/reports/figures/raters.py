"""How far a study's raters agree, and what the result would be by each of them alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

from evalsite.accounts.models import User
from metrics.results.caching import cache_with_results
from metrics.results.loading import (
    CORRECTNESS_NAMES,
    PREFERENCE_NAMES,
    PREFERENCE_VALUES,
    StudyResults,
)
from metrics.stats.agreement import Agreement, compute_agreement, compute_cohen_kappa
from metrics.stats.gsb import Gsb, count_gsb, get_preference
from metrics.stats.precision import Accuracy, estimate_accuracy
from metrics.stats.sample import Answer, JudgedItem

# Where alpha and AC1 are both under LOW_AGREEMENT, the raters do not measure the same thing.
LOW_AGREEMENT, GOOD_AGREEMENT = 0.4, 0.667
MIN_ITEM_COUNT = 10


@dataclass(frozen=True)
class RaterPair:
    names: tuple[str, str]
    item_count: int
    kappa: float | None


@dataclass(frozen=True)
class QuestionAgreement:
    overall: Agreement
    pairs: list[RaterPair]  # by descending item count
    match_rates: dict[str, float]  # how often each rater's label matches another's

    @property
    def strength(self) -> float | None:
        """The higher of alpha and AC1: alpha alone falls to 0 when one label dominates."""
        if self.overall.item_count < MIN_ITEM_COUNT:
            return None
        return max(value for value in (self.overall.alpha, self.overall.ac1) if value is not None)


@dataclass(frozen=True)
class Rater:
    pk: int
    name: str
    item_count: int
    gsb: Gsb | None
    accuracies: list[Accuracy]


@dataclass(frozen=True)
class Raters:
    """A question has no agreement until two people have answered it on one item."""

    people: list[Rater]
    preference: QuestionAgreement | None
    correctness: QuestionAgreement | None
    dimensions: dict[str, QuestionAgreement]

    @property
    def strength(self) -> float | None:
        """The lower strength of agreement, of preference and of correctness."""
        strengths = (
            question.strength for question in (self.preference, self.correctness) if question
        )
        return min((strength for strength in strengths if strength is not None), default=None)


# The number of items with each set of answers and tuple of raters.
RaterCounts = Counter[tuple[JudgedItem, tuple[int, ...]]]
# For each thing that raters can agree on in an item, their labels in the order of its votes.
LabelReader = Callable[[JudgedItem], list[tuple[Hashable, ...]]]


@cache_with_results
def build_raters(results: StudyResults) -> Raters:
    study = results.study
    counts = Counter([(item.judged, item.rater_ids) for item in results.items])
    samples = _split_by_rater(counts)
    names = dict(User.objects.filter(pk__in=samples).values_list("pk", "username"))
    model_indexes = range(len(study.model_names) if study.measures_correctness else 0)
    people = [
        Rater(
            pk,
            name,
            item_count=samples[pk].total(),
            gsb=count_gsb(samples[pk])[0] if study.is_comparison else None,
            accuracies=[estimate_accuracy(samples[pk], index) for index in model_indexes],
        )
        for pk, name in names.items()
    ]
    compare = partial(_build_agreement, counts, names)
    preferences = list(PREFERENCE_VALUES)
    dimensions = {
        dimension.key: compare(partial(_read_preferences, dimension=index), preferences)
        for index, dimension in enumerate(study.questionnaire.dimensions)
    }
    return Raters(
        people,
        preference=compare(_read_preferences, preferences),
        correctness=compare(_read_correctness, list(CORRECTNESS_NAMES.values()))
        if study.measures_correctness
        else None,
        dimensions={name: agreement for name, agreement in dimensions.items() if agreement},
    )


def _split_by_rater(counts: RaterCounts) -> dict[int, Counter[JudgedItem]]:
    """For each rater, the sample that their votes alone give."""
    vote_counts: Counter[tuple[int, Answer, tuple[Any, ...]]] = Counter()
    for (judged, rater_ids), item_count in counts.items():
        for rater_id, vote in zip(rater_ids, judged.votes, strict=True):
            vote_counts[rater_id, vote, judged[2:]] += item_count
    samples: dict[int, Counter[JudgedItem]] = defaultdict(Counter)
    for (rater_id, vote, item_fields), item_count in vote_counts.items():
        samples[rater_id][JudgedItem((vote,), None, *item_fields)] = item_count
    return samples


def _read_preferences(item: JudgedItem, dimension: int | None = None) -> list[tuple[Hashable, ...]]:
    if not item.differs:
        return []
    return [tuple([PREFERENCE_NAMES.get(get_preference(vote, dimension)) for vote in item.votes])]


def _read_correctness(item: JudgedItem) -> list[tuple[Hashable, ...]]:
    """An output that both models share is compared once."""
    return [
        tuple([CORRECTNESS_NAMES[bool(vote.correct[index])] for vote in item.votes])
        for index in range(1 + item.differs)
    ]


def _build_agreement(
    counts: RaterCounts, names: dict[int, str], read_labels: LabelReader, categories: list[str]
) -> QuestionAgreement | None:
    ratings: Counter[tuple[Hashable, ...]] = Counter()
    label_pairs: dict[tuple[int, int], Counter[tuple[Hashable, ...]]] = defaultdict(Counter)
    patterns: Counter[tuple[tuple[Hashable, ...], tuple[int, ...]]] = Counter()
    for (judged, rater_ids), item_count in counts.items():
        for labels in read_labels(judged):
            patterns[labels, rater_ids] += item_count
    for (labels, rater_ids), item_count in patterns.items():
        ratings[labels] += item_count
        answered = [index for index, label in enumerate(labels) if label is not None]
        for i, j in combinations(answered, 2):
            label_pairs[rater_ids[i], rater_ids[j]][labels[i], labels[j]] += item_count
    if not label_pairs:
        return None
    match_counts: dict[str, int] = defaultdict(int)
    comparison_counts: dict[str, int] = defaultdict(int)
    pairs = []
    for (first_id, second_id), pair_counts in label_pairs.items():
        pair_names, item_count = (names[first_id], names[second_id]), pair_counts.total()
        pairs.append(RaterPair(pair_names, item_count, compute_cohen_kappa(pair_counts)))
        match_count = sum(count for (a, b), count in pair_counts.items() if a == b)
        for name in pair_names:
            match_counts[name] += match_count
            comparison_counts[name] += item_count
    return QuestionAgreement(
        compute_agreement(ratings, categories),
        sorted(pairs, key=lambda pair: (-pair.item_count, pair.names)),
        {name: match_counts[name] / count for name, count in sorted(comparison_counts.items())},
    )
