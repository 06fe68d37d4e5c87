"""How much each person did in a project during a period, and how accurately."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

from django.core.cache import cache
from django.db.models import Aggregate, Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Least
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.quality.gold import filter_gold_answers
from annotation.quality.models import AuditItem, RaterStatus
from annotation.quality.scoring import Score, score_audit_items, score_gold_answers
from annotation.studies.models import Judgement, Source, Study
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.projects.models import Project
from metrics.stats.estimates import Estimate, get_wilson_interval

MAX_ACTIVE_SECONDS = 300.0  # per answer; the rest of a longer one is taken for a break
ACTIVE_SECONDS = Sum(Least("seconds", MAX_ACTIVE_SECONDS), filter=~Q(seconds=None), default=0)
COLUMNS = (
    *("annotator", "judgements", "final_judgements", "imported_judgements", "gold_answers"),
    *("audit_answers", "active_seconds", "gold_correct", "gold_accuracy"),
    *("audited", "audit_correct", "audit_accuracy", "status"),
)

type UserTotal = tuple[int, str, Any]  # a user's id, a field of `Workload`, and a term of its sum


@dataclass(frozen=True)
class Workload:
    user: User
    status: RaterStatus | None
    gold: Score
    audit: Score  # of this person's votes
    vote_count: int = 0
    final_count: int = 0
    imported_count: int = 0
    gold_answer_count: int = 0
    audit_answer_count: int = 0  # given as a reviewer
    active_seconds: float = 0

    @property
    def active_minutes(self) -> float:
        return self.active_seconds / 60

    @property
    def audit_interval(self) -> Estimate | None:
        return get_score_interval(self.audit)


def get_score_interval(score: Score) -> Estimate | None:
    accuracy = score.accuracy
    return None if accuracy is None else get_wilson_interval(accuracy, score.answer_count)


def get_workloads(
    project: Project, since: date | None = None, until: date | None = None, user: User | None = None
) -> list[Workload]:
    """One for each member and former contributor, or for `user` alone. Both dates are inclusive."""
    if since and until and since > until:
        message = _("since (%(since)s) is after until (%(until)s).")
        raise InputError(message % {"since": since, "until": until})
    is_selected = Q(user=user.pk) if user else Q()
    is_answered = ~Q(answers=None) & _build_period_filter("changed_at", since, until)
    gold_answers = filter_gold_answers(project.pk).filter(is_selected, is_answered)
    if user:  # a live score would reveal which item was gold, and invite an Undo
        is_settled = Q(changed_at__lt=_get_day_start(timezone.localdate()))
        gold_answers = gold_answers.filter(is_settled | Q(is_qualification=True))
    audit_items = AuditItem.objects.filter(audit__project=project)
    audit_answers = (
        audit_items.filter(is_answered).annotate(user=F("audit__reviewer")).filter(is_selected)
    )
    audited = audit_items.filter(_build_period_filter("vote__created_at", since, until))

    member_ids = project.memberships.filter(is_selected).values_list("user", flat=True)
    totals: dict[int, Counter[str]] = defaultdict(Counter, {pk: Counter() for pk in member_ids})
    for user_id, name, value in chain(
        _get_judgement_totals(project, since, until, user),
        _sum_by_user(gold_answers, "gold_answer_count", Count("pk")),
        _sum_by_user(audit_answers, "audit_answer_count", Count("pk")),
        *(
            _sum_by_user(rows, "active_seconds", ACTIVE_SECONDS)
            for rows in (gold_answers, audit_answers)
        ),
    ):
        totals[user_id][name] += value
    gold_scores = score_gold_answers(gold_answers.filter(is_qualification=False))
    audit_scores = score_audit_items(audited, key="audit__rater")
    statuses = {status.user_id: status for status in RaterStatus.objects.filter(project=project)}
    return [
        Workload(u, statuses.get(u.pk), gold_scores[u.pk], audit_scores[u.pk], **totals[u.pk])
        for u in User.objects.filter(pk__in=totals).order_by("username")
    ]


def get_workload_table(
    project: Project, since: date | None = None, until: date | None = None
) -> tuple[tuple[str, ...], list[tuple[Any, ...]]]:
    return COLUMNS, [
        (
            *(w.user.username, w.vote_count, w.final_count, w.imported_count, w.gold_answer_count),
            *(w.audit_answer_count, round(w.active_seconds), w.gold.correct_count, w.gold.accuracy),
            *(w.audit.answer_count, w.audit.correct_count, w.audit.accuracy),
            w.status.state if w.status else "",
        )
        for w in get_workloads(project, since, until)
    ]


def _get_judgement_totals(
    project: Project, since: date | None, until: date | None, user: User | None
) -> list[UserTotal]:
    """Each study's totals are cached until its revision changes."""
    # `created_at` is included because SQLite may reuse an id.
    studies = Study.objects.filter(log__project=project)
    versions = list(studies.values_list("pk", "created_at", "revision"))
    key = f"workload:{project.pk}:{since}:{until}:{timezone.get_current_timezone_name()}"
    totals = cache.get(key, {})
    if totals.keys() != set(versions):
        stale_ids = [version[0] for version in versions if version not in totals]
        counted = _count_judgements(_build_period_filter("created_at", since, until), stale_ids)
        totals = {v: totals[v] if v in totals else counted[v[0]] for v in versions}
        cache.set(key, totals)
    return [row for rows in totals.values() for row in rows if not user or row[0] == user.pk]


def _count_judgements(is_in_period: Q, study_ids: list[int]) -> dict[int, list[UserTotal]]:
    """An item counts once, on the day of its first answer, unless that answer was undone."""
    # The default manager omits the part of a committed import that is not yet published.
    staging_ids = Study.objects.filter(pk__in=study_ids).values("committed_staging_id")
    committed = Judgement._base_manager.filter(Q(staging_id=None) | Q(staging_id__in=staging_ids))
    judgements = committed.filter(is_in_period, item__study__in=study_ids, is_reused=False)
    # `+ 0` keeps SQLite on the index of `item`; that of `user` would make this quadratic.
    same_answer = committed.alias(author=F("user") + 0).filter(
        item=OuterRef("item"), author=OuterRef("user"), final=OuterRef("final"), is_reused=False
    )
    is_first = ~Exists(same_answer.filter(pk__lt=OuterRef("pk")))
    is_kept = Q(withdrawn_at=None) | Exists(same_answer.exclude(withdrawn_by=OuterRef("user")))
    groups = judgements.values_list("item__study", "user", "source", "final")
    # Those two tests are slow, and only an item with a withdrawn judgement can fail them.
    withdrawn = committed.exclude(withdrawn_at=None)
    uncounted = groups.filter(~(is_first & is_kept), item__in=withdrawn.values("item"))
    uncounted_counts = {row[:4]: row[4] for row in uncounted.annotate(Count("pk"))}
    totals: dict[int, list[UserTotal]] = {pk: [] for pk in study_ids}
    rows = groups.annotate(Count("pk"), total=ACTIVE_SECONDS)
    for study_id, user_id, source, final, count, seconds in rows:
        count -= uncounted_counts.get((study_id, user_id, source, final), 0)
        name = "final_count" if final else "vote_count"
        name = "imported_count" if source == Source.IMPORTED else name
        totals[study_id] += (user_id, name, count), (user_id, "active_seconds", seconds)
    return totals


def _sum_by_user(rows: QuerySet[Any], name: str, total: Aggregate) -> Iterator[UserTotal]:
    for user_id, value in rows.order_by().values_list("user").annotate(total=total):
        yield user_id, name, value


def _build_period_filter(field: str, since: date | None, until: date | None) -> Q:
    condition = Q()
    if since and since > date.min:
        condition &= Q(**{f"{field}__gte": _get_day_start(since)})
    if until and until < date.max:
        condition &= Q(**{f"{field}__lt": _get_day_start(until + timedelta(days=1))})
    return condition


def _get_day_start(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))
