"""Rebuilds the indexes of a project's traffic before anyone waits for them.

The worker calls this periodically.
"""

from django.core.cache import cache
from django.db.models import Count, Sum

from annotation.studies.models import Study
from annotation.studies.questions.base import QuestionType
from evalsite.projects.models import Project
from metrics.cases.index import get_case_index
from metrics.cases.selectors import RECENT_STUDY_COUNT, get_traffic_studies, split_by_output_type
from metrics.results.periods import COVERS_TRAFFIC


def mark_list_used(project_id: int, output_type: str) -> None:
    """The mark expires with the cache's timeout, and the next view renews it."""
    cache.add(_get_usage_key(project_id, output_type), True)


def refresh_case_indexes() -> None:
    """Skips a list that is not in use, and one whose studies changed since the last call."""
    studies = Study.objects.with_question(QuestionType.CORRECTNESS)
    rows = studies.filter(COVERS_TRAFFIC, finished=True).values_list("log__project", "output_type")
    for project_id, output_type, *totals in rows.order_by().annotate(Count("pk"), Sum("revision")):
        if (usage_key := _get_usage_key(project_id, output_type)) not in cache:
            continue
        key = f"{usage_key}:refreshed"
        previous_totals, is_refreshed = cache.get(key, (None, False))
        if totals != previous_totals:
            cache.set(key, (totals, False))
        elif not is_refreshed:
            cache.set(key, (totals, True))
            _build_indexes(project_id, output_type)


def _get_usage_key(project_id: int, output_type: str) -> str:
    return f"case-list-used:{project_id}:{output_type}"


def _build_indexes(project_id: int, output_type: str) -> None:
    for project in Project.objects.filter(pk=project_id):
        if studies := split_by_output_type(get_traffic_studies(project)).get(output_type):
            get_case_index(studies[:RECENT_STUDY_COUNT])
            get_case_index(studies)
