"""A study's counted judgements, read into the samples that `metrics.stats` works on."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast

from annotation.studies.models import Study
from annotation.studies.questions.answers import (
    BOTH_BAD,
    CORRECT,
    IN_SCOPE,
    PREFERENCE,
    TAGS,
    Answers,
    Preference,
)
from annotation.studies.selectors import ItemAnswers, get_counted_answers
from metrics.stats.precision import Population
from metrics.stats.sample import BAD, GOOD, SAME, Answer, JudgedItem, Sample

PREFERENCE_VALUES: dict[str, int] = {
    Preference.GOOD.value: GOOD,
    Preference.SAME.value: SAME,
    Preference.BAD.value: BAD,
}
PREFERENCE_NAMES: dict[int | None, str] = {v: name for name, v in PREFERENCE_VALUES.items()}
CORRECTNESS_NAMES = {1: "correct", 0: "wrong"}
UNJUDGED = ItemAnswers()

RoundWeights = tuple[tuple[int, int], ...]  # per round: (traffic weight, difference weight)


class ItemResult(NamedTuple):
    """An item that is not excluded, judged or not."""

    pk: int
    judged: JudgedItem
    rater_ids: tuple[int, ...]  # the author of each of `judged.votes`
    round_weights: RoundWeights
    intents: tuple[str, ...]  # per model; empty if unparsed, or not a parse
    output_lengths: tuple[int, ...]  # per model, in characters

    def set_weights(self, traffic_weight: int, difference_weight: int) -> ItemResult:
        if self.judged[4:] == (traffic_weight, difference_weight):
            return self
        return self._replace(judged=JudgedItem(*self.judged[:4], traffic_weight, difference_weight))


@dataclass(frozen=True)
class StudyResults:
    study: Study
    round_number: int  # the round whose weights `items` have
    excluded_ids: set[int]  # of the items that `items` omits
    items: list[ItemResult]
    answers_by_item: dict[int, ItemAnswers]  # as stored; only judged items
    sample: Sample
    derived: dict[Hashable, Any] = field(default_factory=dict)  # see `caching`

    @property
    def population(self) -> Population:
        study = self.study
        parsed_counts = tuple(study.parsed_counts) if study.measures_correctness else ()
        return Population(study.row_count, study.differing_count, parsed_counts)

    def get_sample(self, round_number: int) -> Sample:
        if round_number == self.round_number:
            return self.sample
        sample: Counter[JudgedItem] = Counter()
        keys = [(item.judged, item.round_weights[round_number - 1]) for item in self.items]
        for (judged, weights), item_count in Counter(keys).items():
            sample[JudgedItem(*judged[:4], *weights)] += item_count
        return sample

    def get_traffic_shares(self) -> dict[int, float]:
        """Each item's share of the study's rows, by primary key.

        Differing rows are oversampled, so each stratum is scaled to its exact size.
        """
        weights = {
            pk: (
                judged.differs,
                judged.difference_weight if judged.differs else judged.traffic_weight,
            )
            for pk, judged, *_ in self.items
        }
        drawn_counts = {True: 0, False: 0}
        for differs, weight in weights.values():
            drawn_counts[differs] += weight
        diff_ratio = self.study.differing_count / self.study.row_count
        stratum_shares = {True: diff_ratio, False: 1 - diff_ratio}
        return {
            pk: weight and weight / drawn_counts[differs] * stratum_shares[differs]
            for pk, (differs, weight) in weights.items()
        }


def load_results(study: Study, previous: StudyResults | None = None) -> StudyResults:
    """Reads no query or output text, so its cost does not depend on their length.

    With the `previous` results of the study, only the items whose answers changed are rebuilt.
    """
    round_number = get_analyzed_round(study)
    excluded_ids = set(study.items.filter(excluded=True).values_list("pk", flat=True))
    answers_by_item = get_counted_answers(study)
    if previous and (previous.round_number, previous.excluded_ids) == (round_number, excluded_ids):
        items, previous_answers = previous.items.copy(), previous.answers_by_item
    else:
        items, previous_answers = _load_unjudged_items(study, round_number, excluded_ids), {}
    convert = cache(partial(convert_answers, study))

    @cache  # most items have the same answers and weights as many others
    def set_answers(
        judged: JudgedItem, votes: tuple[Answers, ...], final: Answers | None
    ) -> JudgedItem:
        final_answer = None if final is None else convert(final)
        return JudgedItem(tuple(map(convert, votes)), final_answer, *judged[2:])

    for index, item in enumerate(items):
        given = answers_by_item.get(item.pk, UNJUDGED)
        if given != previous_answers.get(item.pk, UNJUDGED):
            judged = set_answers(item.judged, given.votes, given.final)
            items[index] = ItemResult(item.pk, judged, given.user_ids, *item[3:])
    sample = build_sample(items)
    return StudyResults(study, round_number, excluded_ids, items, answers_by_item, sample)


def _load_unjudged_items(
    study: Study, round_number: int, excluded_ids: set[int]
) -> list[ItemResult]:
    """Reads only columns that never change."""

    @cache
    def decode_weights(*columns: str) -> RoundWeights:
        return tuple(zip(*map(json.loads, columns), strict=True))

    build_item = cache(partial(JudgedItem, (), None))
    columns = map(_cast_to_text, ("output_summaries", "traffic_weights", "difference_weights"))
    rows = study.items.order_by("pk").values_list("pk", "differs", *columns)
    all_summaries = json.loads(f"[{','.join([row[2] for row in rows])}]")
    items = []
    for (pk, differs, _, *weight_columns), summaries in zip(rows, all_summaries, strict=True):
        if pk not in excluded_ids:
            parsed, intents, lengths = zip(*summaries, strict=True)
            weights = decode_weights(*weight_columns)
            judged = build_item(parsed, differs, *weights[round_number - 1])
            items.append(ItemResult(pk, judged, (), weights, intents, lengths))
    return items


def convert_answers(study: Study, answers: Answers) -> Answer:
    """Scale grades are omitted; `metrics.results.grades` reads those."""
    questionnaire = study.questionnaire
    tags = answers.get(TAGS) or [None] * len(study.model_names)
    return Answer(
        correct=answers.get(CORRECT, ()),
        in_scope=answers.get(IN_SCOPE),
        preference=PREFERENCE_VALUES.get(answers.get(PREFERENCE, "")),
        both_bad=answers.get(BOTH_BAD, False),
        dimensions=tuple(
            PREFERENCE_VALUES.get(answers.get(dimension.key, ""))
            for dimension in questionnaire.dimensions
        ),
        tags=tuple(frozenset(names or ()) for names in tags) if questionnaire.tags else (),
    )


def get_analyzed_round(study: Study) -> int:
    """The last complete round. Before there is one it is 1, and the figures are provisional."""
    return max(study.completed_round_count, 1)


def build_sample(items: Iterable[ItemResult]) -> Sample:
    return Counter([item.judged for item in items])


def _cast_to_text(column: str) -> Cast:
    """A JSON column as text, since Django would decode its values one by one."""
    return Cast(column, TextField())
