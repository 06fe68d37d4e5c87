"""A study's judged items, reduced to what the estimates need."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from metrics.stats.estimates import Observation

GOOD, SAME, BAD = 1, 0, -1


class Answer(NamedTuple):
    """One person's judgement. None is a question that they did not answer."""

    correct: tuple[bool | None, ...] = ()  # per model: the right output, or rightly unparsed
    in_scope: bool | None = None
    preference: int | None = None  # GOOD, SAME or BAD, for Y
    both_bad: bool = False
    dimensions: tuple[int | None, ...] = ()  # per dimension, as `preference`
    tags: tuple[frozenset[str], ...] = ()  # per model


class JudgedItem(NamedTuple):
    """An item's answers, and its row counts in the two samples of one round."""

    votes: tuple[Answer, ...]
    final: Answer | None = None
    parsed: tuple[bool, ...] = ()  # per model
    differs: bool = False
    traffic_weight: int = 0
    difference_weight: int = 0

    @property
    def deciding_answers(self) -> tuple[Answer, ...]:
        """The answers whose mean is the item's value."""
        return (self.final,) if self.final else self.votes


# The number of items equal to each key. Most items are alike, so a large study has few keys.
Sample = Mapping[JudgedItem, int]
Weight = Callable[[JudgedItem], int]
Measure = Callable[[JudgedItem, Answer], float | None]

get_traffic_weight: Weight = attrgetter("traffic_weight")
get_difference_weight: Weight = attrgetter("difference_weight")


def map_answers(sample: Sample, transform: Callable[[Answer], Answer]) -> Sample:
    """Use this to drop the answers that an estimate ignores, which leaves far fewer keys."""
    convert = cache(transform)
    counts: Counter[tuple[Any, ...]] = Counter()
    for item, item_count in sample.items():
        final = item.final
        counts[tuple(map(convert, item.votes)), final and convert(final), item[2:]] += item_count
    return {JudgedItem(votes, final, *rest): n for (votes, final, rest), n in counts.items()}


def get_observations(sample: Sample, get_weight: Weight, measure: Measure) -> Iterator[Observation]:
    """`measure` of each answer on the items that have weight. None omits an answer."""
    for item, item_count in sample.items():
        if weight := get_weight(item):
            votes = [value for vote in item.votes if (value := measure(item, vote)) is not None]
            final = measure(item, item.final) if item.final else None
            if final is not None or votes:
                yield Observation(weight, votes, final, item_count)
