"""Keeps a study's results, and the figures derived from them, until its revision changes.

The cache is in each process's memory, since figures can hold users' text.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Concatenate

from django.db import connection

from annotation.studies.models import Study
from evalsite.core.versioned_cache import VersionedCache
from metrics.results.loading import StudyResults, load_results

MAX_CACHED_STUDY_COUNT = 6

_results = VersionedCache[StudyResults](MAX_CACHED_STUDY_COUNT)


def get_results(study: Study) -> StudyResults:
    """As `load_results`, but shared between requests: do not modify what it returns."""
    # A transaction may be rolled back, and its revision number then given to other changes.
    if connection.in_atomic_block or not _is_current(study):
        return load_results(study)
    results = _results.get_value(get_study_key(study), study.revision, partial(load_results, study))
    return replace(results, study=study)


def get_study_key(study: Study) -> str:
    """`created_at` is in the key because SQLite may reuse an id."""
    return f"{study.pk}:{study.created_at.timestamp()}"


def _is_current(study: Study) -> bool:
    return Study.objects.filter(pk=study.pk, revision=study.revision, stale_since=None).exists()


def cache_with_results[**P, T](
    function: Callable[Concatenate[StudyResults, P], T],
) -> Callable[Concatenate[StudyResults, P], T]:
    """For a function of the judgements, of hashable arguments and of data that never changes."""

    @wraps(function)
    def get_value(results: StudyResults, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key: Hashable = function, args, frozendict[str, Any](kwargs)
        if key not in results.derived:
            results.derived[key] = function(results, *args, **kwargs)
        value: T = results.derived[key]
        return value

    return get_value
