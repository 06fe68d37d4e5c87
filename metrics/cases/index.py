"""The bad cases of a set of studies, merged by query, grouped by similarity and cached.

Entries hold no text and no triage, so they stay valid until a study's judgements change.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from itertools import batched

from annotation.outputs.hashing import hash_json
from annotation.studies.models import Item, Study
from annotation.studies.sql import MAX_IDS_PER_QUERY
from evalsite.core.versioned_cache import VersionedCache
from metrics.cases.entries import CACHE_PREFIX, CaseEntry, get_study_entries, get_version
from metrics.cases.errors import filter_comparable_studies, get_first_answer_times
from metrics.cases.grouping import group_similar
from metrics.results.caching import get_study_key
from metrics.results.periods import get_output_time, get_period_start

index_cache = VersionedCache[list[CaseEntry]](2, f"{CACHE_PREFIX}:index")


def get_case_index(studies: Sequence[Study]) -> list[CaseEntry]:
    """`studies` have one project and output type and come latest first. Entries come by share.

    A change of judgements moves no case to another group, unless it finishes a study.
    """
    key = hash_json([[get_study_key(study), study.finished] for study in studies])
    versions = list(map(get_version, studies)), _list_earlier_periods(studies)
    return index_cache.get_value(key, versions, partial(_build_index, studies))


def _list_earlier_periods(studies: Sequence[Study]) -> list[tuple[int, datetime]]:
    """`was_answered` depends on every study whose log starts before the outputs of `studies`."""
    last_time = max(get_output_time(study.log, get_period_start(study)) for study in studies)
    earlier = filter_comparable_studies(studies[0]).filter(log__period_start__lte=last_time)
    return list(earlier.order_by("pk").values_list("pk", "log__period_start"))


def _build_index(studies: Sequence[Study], previous: list[CaseEntry] | None) -> list[CaseEntry]:
    """A study weighs by its row count."""
    study_entries = list(map(get_study_entries, studies))
    total_row_count = sum(each.row_count for each in study_entries)
    latest: dict[str, CaseEntry] = {}
    shares: defaultdict[str, float] = defaultdict(float)
    for row_count, entries in study_entries:
        for entry in entries:
            latest.setdefault(entry.key, entry)
            shares[entry.key] += entry.share * row_count / total_row_count
    ordered = sorted(latest.values(), key=lambda entry: -shares[entry.key])
    answered_keys = _find_answered_keys(studies[0], ordered)
    group_numbers = _assign_groups(ordered, previous or [])
    return [
        entry._replace(
            share=shares[entry.key], was_answered=entry.key in answered_keys, group_number=number
        )
        for entry, number in zip(ordered, group_numbers, strict=True)
    ]


def _find_answered_keys(study: Study, entries: Sequence[CaseEntry]) -> set[str]:
    """Return the declined, out-of-scope cases that the project's models answered earlier."""
    declined = [entry for entry in entries if entry.is_declined and not entry.verdict.in_scope]
    times = get_first_answer_times(study, set(_load_queries(declined)))
    return {e.key for e in declined if e.key in times and times[e.key] <= e.output_time}


def _assign_groups(entries: Sequence[CaseEntry], previous: Sequence[CaseEntry]) -> list[int]:
    """A group is triaged as a whole, so it never mixes in-scope and out-of-scope queries."""
    known = {(entry.key, entry.verdict.in_scope): entry.group_number for entry in previous}
    numbers = [known.get((entry.key, entry.verdict.in_scope), -1) for entry in entries]
    first_number = max(numbers, default=-1) + 1
    for in_scope in True, False:
        indexes = [i for i, entry in enumerate(entries) if entry.verdict.in_scope == in_scope]
        if all(numbers[index] >= 0 for index in indexes):
            continue
        queries = _load_queries(entries[index] for index in indexes)
        fixed = {q: numbers[i] for q, i in zip(queries, indexes, strict=True) if numbers[i] >= 0}
        groups = group_similar(queries, fixed)
        for number, group in enumerate(groups, first_number):
            for position in group:
                numbers[indexes[position]] = number
        first_number += len(groups)
    return numbers


def _load_queries(entries: Iterable[CaseEntry]) -> list[str]:
    """The query of an item that has just been deleted is empty."""
    item_ids = [entry.item_id for entry in entries]
    queries: dict[int, str] = {}
    for batch in batched(item_ids, MAX_IDS_PER_QUERY, strict=False):
        queries.update(Item.objects.filter(pk__in=batch).values_list("pk", "query"))
    return [queries.get(pk, "") for pk in item_ids]
