"""Stops the reuse of judgements that no longer hold, as after a change of scope."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date

from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.studies.counters import mark_stale
from annotation.studies.locking import StudyUnavailableError, lock_study
from annotation.studies.models import Answer, Judgement, ReuseLink, Source, Study
from annotation.studies.refreshing import refresh_study
from annotation.studies.reuse.lookup import get_cutoffs
from evalsite.accounts.models import User
from evalsite.core.batches import BATCH_SIZE, iterate_write_batches
from evalsite.projects.models import Project


def get_reusable_finals(project: Project) -> QuerySet[Judgement]:
    """Return the project's final judgements that other studies may reuse, newest first."""
    finals = Judgement.objects.current().filter(
        final=True,
        is_reused=False,
        reuse_disabled_at=None,
        item__study__in=Study.objects.filter(log__project=project),
    )
    for rater_id, cutoff in get_cutoffs(project.pk).items():
        finals = finals.exclude(Q(user=rater_id) if rater_id else Q(), created_at__lte=cutoff)
    return finals.on_included_items().exclude(source=Source.SIMULATED).order_by("-pk")


def disable_reuse(final_ids: Collection[int], user: User, since: date | None = None) -> None:
    """Stop reusing these final judgements, and all earlier answers on their subjects.

    Their items are asked again in unfinished studies, and in those of traffic from `since` on.
    Older studies keep their figures, which were right at the time.
    """
    enabled = Judgement.objects.filter(pk__in=final_ids, reuse_disabled_at=None)
    enabled.update(reuse_disabled_at=timezone.now(), reuse_disabled_by=user)
    hashes = Answer.objects.filter(judgement__in=final_ids).values("subject_hash")
    source_ids = Answer.objects.filter(subject_hash__in=hashes).values("judgement")
    copy_ids = ReuseLink.objects.filter(source__in=source_ids).values("copy")
    copies = Judgement.objects.filter(pk__in=copy_ids)
    _withdraw_copies(Study.objects.filter(pk__in=copies.values("item__study")), copies, user, since)


def disable_all_reuse(project: Project, user: User, since: date | None = None) -> None:
    """The same for every vote and final judgement that the project has so far."""
    project.reuse_cutoffs.create(user=user)
    studies = Study.objects.filter(log__project=project)
    _withdraw_copies(studies, Judgement.objects.all(), user, since)


def disable_rater_reuse(project: Project, rater: User, user: User) -> None:
    """Stop reusing the rater's judgements so far, and withdraw their copies in unsigned studies."""
    project.reuse_cutoffs.create(user=user, rater=rater)
    copy_ids = ReuseLink.objects.filter(source__user=rater).values("copy")
    copies = Judgement.objects.filter(Q(user=rater) | Q(pk__in=copy_ids))
    _withdraw_copies(Study.objects.filter(log__project=project), copies, user, date.min)


def _withdraw_copies(
    studies: QuerySet[Study], judgements: QuerySet[Judgement], user: User, since: date | None
) -> None:
    for study in studies.filter(closed_at=None).select_related("log"):
        last_day = min(timezone.localdate(study.log.period_end), study.until or date.max)
        if study.is_complete and not (since and last_day >= since):
            continue
        copies = judgements.filter(item__study=study, source=Source.CARRIED, withdrawn_at=None)
        if item_ids_by_copy := dict(copies.order_by("pk").values_list("pk", "item")):
            with suppress(StudyUnavailableError):
                _withdraw_in_batches(study, item_ids_by_copy, user)


def _withdraw_in_batches(study: Study, item_ids_by_copy: dict[int, int], user: User) -> None:
    """After an interruption the worker recounts the study, and a repeat withdraws the rest."""
    stale_flags = []
    for batch in iterate_write_batches(item_ids_by_copy, BATCH_SIZE):
        with lock_study(study):
            copies = Judgement.objects.current().filter(pk__in=batch)
            copies.update(withdrawn_at=timezone.now(), withdrawn_by=user)
            stale_flags.append(mark_stale(study))
    was_stale = stale_flags[0]
    refresh_study(study, None if was_stale else sorted(set(item_ids_by_copy.values())))
