"""Which outputs a study's judgements found wrong, and on what share of the traffic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from itertools import batched
from operator import attrgetter
from typing import NamedTuple

from django.db.models import QuerySet, Value

from annotation.outputs.registry import load_output
from annotation.outputs.types import Output, OutputType
from annotation.studies.models import Item, Study
from annotation.studies.selectors import ItemAnswers, get_counted_answers
from evalsite.core.versioned_cache import VersionedCache
from metrics.cases.causes import suggest_cause
from metrics.cases.models import Cause, compute_case_key
from metrics.results.caching import (
    MAX_CACHED_STUDY_COUNT,
    cache_with_results,
    get_results,
    get_study_key,
)
from metrics.results.loading import StudyResults, convert_answers
from metrics.stats.precision import get_outcome
from metrics.stats.sample import JudgedItem

BATCH_SIZE = 500


class ItemVerdict(NamedTuple):
    """What an item's deciding answers say. An unjudged item has no model in either field."""

    wrong_indexes: tuple[int, ...] = ()  # includes outputs for an out-of-scope query
    correct_index: int | None = None  # the first model with a correct output
    in_scope: bool = True
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ItemError:
    item_id: int
    key: str
    query: str
    parsed: Sequence[bool]  # per model
    parses: Sequence[Output]  # per model; empty for other output types, which are long
    verdict: ItemVerdict
    share: float  # of the study's traffic

    def is_declined(self, model_index: int) -> bool:
        return not self.parsed[model_index]

    def suggest_cause(self, model_index: int, correction: Output | None = None) -> Cause:
        """Without a `correction`, compare with another model's parse that was judged correct."""
        if not self.verdict.in_scope:
            return Cause.NEW_REQUEST
        if not self.parses:
            return Cause.UNSORTED
        if correction is None and self.verdict.correct_index is not None:
            correction = self.parses[self.verdict.correct_index]
        return suggest_cause(self.parses[model_index], correction)


_errors = VersionedCache[list[ItemError]](MAX_CACHED_STUDY_COUNT)


@lru_cache(maxsize=32_768)  # most items have the same answers as many others
def get_verdict(item: JudgedItem) -> ItemVerdict:
    """An output is wrong unless over half of the deciding answers call it a true positive."""
    outcomes = {
        index: outcome for index in range(len(item.parsed)) if (outcome := get_outcome(item, index))
    }
    wrong_indexes = tuple(index for index, (_, b, _) in outcomes.items() if b <= 0.5)
    return ItemVerdict(
        wrong_indexes=wrong_indexes,
        correct_index=next((index for index in outcomes if index not in wrong_indexes), None),
        in_scope=all(b + c >= 0.5 for _, b, c in outcomes.values()),
        tags=tuple(sorted({tag for index in wrong_indexes for tag in _get_tags(item, index)})),
    )


def _get_tags(item: JudgedItem, model_index: int) -> list[str]:
    """Return the tags of at least half of the deciding answers that tagged the output."""
    tag_sets = [answer.tags[model_index] for answer in item.deciding_answers if answer.tags]
    counts = Counter(tag for tags in tag_sets for tag in tags)
    return [tag for tag, count in counts.items() if 2 * count >= sum(map(bool, tag_sets))]


def load_verdicts(items: Iterable[Item]) -> dict[int, ItemVerdict]:
    """Return each item's verdict by primary key. Select the items with their studies."""
    items_by_study = defaultdict(list)
    for item in items:
        items_by_study[item.study].append(item)
    verdicts = {}
    for study, study_items in items_by_study.items():
        answers_by_item = get_counted_answers(study, [item.pk for item in study_items])
        convert = partial(convert_answers, study)
        for item in study_items:
            votes, _, final, _ = answers_by_item.get(item.pk, ItemAnswers())
            answers = tuple(map(convert, votes)), None if final is None else convert(final)
            verdicts[item.pk] = get_verdict(JudgedItem(*answers, tuple(item.parsed)))
    return verdicts


def has_errors(study: Study) -> bool:
    return any(get_verdict(item).wrong_indexes for item in get_results(study).sample)


@cache_with_results
def get_findings(results: StudyResults) -> dict[int, tuple[ItemVerdict, float]]:
    """Return the verdict and traffic share of each item with a wrong output, by primary key."""
    shares = results.get_traffic_shares()
    verdicts = ((item.pk, get_verdict(item.judged)) for item in results.items)
    return {pk: (verdict, shares[pk]) for pk, verdict in verdicts if verdict.wrong_indexes}


def get_errors(results: StudyResults) -> list[ItemError]:
    """As `find_errors`, but reads only the items whose finding changed since the last call."""
    findings = get_findings(results)

    def update_errors(previous: list[ItemError] | None) -> list[ItemError]:
        kept = [e for e in previous or () if findings.get(e.item_id) == (e.verdict, e.share)]
        added = find_errors(results, skipped_ids={error.item_id for error in kept})
        return sorted([*kept, *added], key=attrgetter("item_id"))

    return _errors.get_value(get_study_key(results.study), findings, update_errors)


def find_errors(results: StudyResults, skipped_ids: Set[int] = frozenset()) -> Iterator[ItemError]:
    study, findings = results.study, get_findings(results)
    parsed = {item.pk: item.judged.parsed for item in results.items}
    outputs_field = "outputs" if study.output_type == OutputType.PARSE else Value("")
    items = Item.objects.order_by("pk").values_list("pk", "query", "context", outputs_field)
    for item_ids in batched(sorted(findings.keys() - skipped_ids), BATCH_SIZE, strict=False):
        for pk, query, context, outputs in items.filter(pk__in=item_ids):
            key = compute_case_key(query, context, study.output_type)
            parses = tuple(map(load_output, outputs))
            yield ItemError(pk, key, query, parsed[pk], parses, *findings[pk])


def filter_comparable_studies(study: Study) -> QuerySet[Study]:
    """Return the studies with the project and output type of `study`."""
    return Study.objects.filter(log__project=study.log.project_id, output_type=study.output_type)


def get_first_answer_times(study: Study, queries: set[str]) -> dict[str, datetime]:
    """Return when each case of `queries` was first answered in any study of `study`'s project.

    An out-of-scope query that was answered and is now declined has been fixed. One that has
    always been declined is a request for a new feature, and stays open.
    """
    if not queries:
        return {}
    items = Item.objects.filter(study__in=filter_comparable_studies(study), query__in=queries)
    rows = items.order_by("-study__log__period_start").values_list(
        "query", "context", "output_summaries", "study__log__period_start"
    )
    return {
        compute_case_key(query, context, study.output_type): period_start
        for query, context, summaries, period_start in rows
        if any(is_parsed for is_parsed, *_ in summaries)
    }
