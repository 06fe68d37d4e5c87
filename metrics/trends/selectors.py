from bisect import bisect_right
from collections import defaultdict
from datetime import date, timedelta

from django.core.cache import cache
from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from annotation.logs.models import Log
from annotation.outputs.hashing import hash_json
from annotation.studies.models import Study
from evalsite.projects.models import Project
from metrics.reports.models import SignOff
from metrics.results.periods import COVERS_TRAFFIC, PERIOD_FIELDS, get_period_end
from metrics.trends.models import Routine
from metrics.trends.points import TrendPoint, build_points, get_main_points

# With hundreds of studies, decoding their other columns would take most of a page's time.
POINT_FIELDS = (
    *("name", "model_names", "output_type", "revision", "row_count", "parsed_counts"),
    *("failed_counts", "log__name", "log__model_names", "log__project", *PERIOD_FIELDS),
    *("snapshot__revision", "snapshot__figures"),
)
TIME_FIELDS = "created_at", "log__period_start", "log__period_end"
CACHE_TIMEOUT = 24 * 3600  # seconds


def get_traffic_logs(project: Project) -> QuerySet[Log]:
    """Return the traffic logs that have a model, latest period first."""
    logs = project.logs.filter(kind=Log.Kind.TRAFFIC, archived=False).exclude(model_names=[])
    return logs.order_by("-period_start", "-pk")


def get_tracking_studies(project: Project) -> QuerySet[Study]:
    return Study.objects.tracking().filter(COVERS_TRAFFIC, log__project=project)


def _select_finished(studies: QuerySet[Study]) -> QuerySet[Study]:
    """The queue does not serve items in random order, so a partial study would be biased."""
    return studies.filter(finished=True).select_related("log", "snapshot").only(*POINT_FIELDS)


def get_trend(project: Project) -> list[TrendPoint]:
    """Return the project's points, oldest first, with the releases shipped after each."""
    points = build_points(_select_finished(get_tracking_studies(project)))
    main_points = get_main_points(points)
    starts = [point.start for point in main_points]
    shipped = SignOff.objects.filter(study__log__project=project, decision=SignOff.Decision.SHIP)
    for name, time in shipped.order_by("created_at").values_list("study__name", "created_at"):
        if earlier_count := bisect_right(starts, time):
            main_points[earlier_count - 1].releases.append(name)
    return points


def get_latest_drops(projects: QuerySet[Project]) -> list[Study]:
    """Return each project's latest tracking study if it dropped, with its log and project."""
    studies = Study.objects.tracking().filter(COVERS_TRAFFIC, log__project__in=projects)
    # Building every project's trend is slow for an admin of hundreds, and seldom gives news.
    times = (Cast(name, TextField()) for name in TIME_FIELDS)
    versions = studies.filter(finished=True).order_by("pk").values_list("pk", "revision", *times)
    key = f"latest-drops:{hash_json(list(versions))}"
    dropped_ids = cache.get_or_set(key, lambda: _find_dropped_ids(studies), CACHE_TIMEOUT) or []
    return list(Study.objects.filter(pk__in=dropped_ids).select_related("log__project"))


def _find_dropped_ids(studies: QuerySet[Study]) -> list[int]:
    studies_by_project = defaultdict(list)
    for study in _select_finished(studies):
        studies_by_project[study.log.project_id].append(study)
    latest = [get_main_points(build_points(each))[-1] for each in studies_by_project.values()]
    return [point.study.pk for point in latest if point.dropped]


def get_routine(project: Project) -> Routine:
    return Routine.objects.filter(project=project).first() or Routine(project=project)


def get_next_due_date(project: Project) -> date | None:
    """Return the day after the next period ends; None if the project has no schedule."""
    interval_days = get_routine(project).interval_days
    studies = get_tracking_studies(project).select_related("log").only(*PERIOD_FIELDS)
    latest = studies.order_by("-log__period_end", F("until").desc(nulls_first=True)).first()
    if not interval_days or not latest:
        return None
    return timezone.localdate(get_period_end(latest)) + timedelta(days=interval_days + 1)


def get_untracked_log(project: Project) -> Log | None:
    """Return the latest traffic log if it has no tracking study."""
    latest = get_traffic_logs(project).only("name", "project").first()
    return None if Study.objects.tracking().filter(log=latest).exists() else latest
