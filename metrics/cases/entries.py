"""Each study's errors without their text, cached until the study's judgements change."""

from collections.abc import Hashable, Iterable
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from annotation.studies.models import Study
from evalsite.core.versioned_cache import VersionedCache
from metrics.cases.errors import ItemError, ItemVerdict, find_errors, get_findings
from metrics.cases.models import Cause
from metrics.results.caching import get_results, get_study_key
from metrics.results.periods import get_output_time, get_period_start

CACHE_PREFIX = "cases-4"  # increment when CaseEntry or its computation changes
MAX_CACHED_STUDY_COUNT = 2000


class CaseEntry(NamedTuple):
    """A query in its context. In an index, fields other than `share` are of its latest error."""

    key: str
    item_id: int
    verdict: ItemVerdict
    suggested_cause: Cause
    is_declined: bool  # every wrong output is unparsed
    output_time: datetime
    share: float  # of traffic
    # Set by `index`
    was_answered: bool = False  # only computed for a declined, out-of-scope query
    group_number: int = 0  # of similar queries


class StudyEntries(NamedTuple):
    row_count: int
    entries: list[CaseEntry]  # one per item, in their order


study_cache = VersionedCache[StudyEntries](MAX_CACHED_STUDY_COUNT, f"{CACHE_PREFIX}:study")


def get_version(study: Study) -> Hashable:
    """A log's kind and period can be edited, and decide each entry's `output_time`."""
    return study.revision, study.log.kind, study.log.period_start


def get_study_entries(study: Study) -> StudyEntries:
    update = partial(_update_entries, study.pk)
    return study_cache.get_value(get_study_key(study), get_version(study), update)


def _update_entries(study_id: int, previous: StudyEntries | None) -> StudyEntries:
    """Reads the text of only those items whose entry has changed."""
    # The caller's instance may have deferred fields, which would each cost a query.
    if (study := Study.objects.filter(pk=study_id).select_related("log").first()) is None:
        return StudyEntries(0, [])
    results = get_results(study)
    findings = get_findings(results)
    output_time = get_output_time(study.log, get_period_start(study))
    kept = [
        entry
        for entry in (previous.entries if previous else ())
        if findings.get(entry.item_id) == (entry.verdict, entry.share)
        and entry.output_time == output_time
    ]
    added = build_entries(study, find_errors(results, skipped_ids={e.item_id for e in kept}))
    return StudyEntries(study.row_count, sorted([*kept, *added], key=attrgetter("item_id")))


def build_entries(study: Study, errors: Iterable[ItemError]) -> list[CaseEntry]:
    output_time = get_output_time(study.log, get_period_start(study))
    return [
        CaseEntry(
            key=error.key,
            item_id=error.item_id,
            verdict=error.verdict,
            suggested_cause=error.suggest_cause(error.verdict.wrong_indexes[0]),
            is_declined=all(map(error.is_declined, error.verdict.wrong_indexes)),
            output_time=output_time,
            share=error.share,
        )
        for error in errors
    ]
