"""The queues of one user."""

from dataclasses import dataclass, replace

from django.db.models import Exists, OuterRef, Q

from annotation.quality.audits import filter_returned_items
from annotation.queue import assignments
from annotation.queue.members import Member, get_member
from annotation.queue.models import Assignment
from annotation.queue.progress import StudyProgress, get_progress
from annotation.studies.members import get_user_studies
from annotation.studies.models import Study
from evalsite.accounts.models import User
from evalsite.projects.access import filter_for_member
from evalsite.projects.models import Project, ProjectRole

MAX_FINISHED_COUNT = 20


@dataclass(frozen=True)
class Queue:
    study: Study
    has_work: bool
    is_started: bool
    has_returned_items: bool = False  # sent back by a reviewer

    @property
    def progress(self) -> StudyProgress:
        return get_progress(self.study)


def get_user_queues(user: User) -> list[Queue]:
    """One for each open study in which `user` may judge; of the finished, only the newest."""
    in_study = {"study": OuterRef("pk")}
    studies = get_user_studies(user).filter(archived=False, closed_at=None)
    returned_ids = set(filter_returned_items(user).values_list("vote__item__study", flat=True))
    newest = studies.filter(finished=True).values_list("pk", flat=True)[:MAX_FINISHED_COUNT]
    studies = studies.filter(Q(finished=False) | Q(pk__in=[*newest, *returned_ids]))
    annotated = studies.select_related("log__project").annotate(
        has_votable=Exists(assignments.filter_votable_items(user).filter(**in_study)),
        has_confirmable=Exists(assignments.filter_confirmable_items(user).filter(**in_study)),
        is_started=Exists(Assignment.objects.filter(user=user, **in_study)),
    )
    reviewed_projects = filter_for_member(Project, user, ProjectRole.REVIEWER)
    reviewed_ids = set(reviewed_projects.values_list("pk", flat=True))
    queues = []
    for study in annotated:
        can_confirm = study.has_confirmable and study.log.project_id in reviewed_ids
        has_work = (study.has_votable or can_confirm) and not study.is_paused
        is_returned = study.pk in returned_ids
        queues.append(Queue(study, has_work or is_returned, study.is_started, is_returned))
    return queues


def find_next_candidate_study(member: Member) -> Study | None:
    """An unfinished study of the same candidate group that has an item for the member now."""
    if member.study.candidate_group is None:
        return None
    group = get_user_studies(member.user).filter(candidate_group=member.study.candidate_group)
    for study in group.filter(finished=False).exclude(pk=member.study.pk).order_by("pk"):
        if assignments.find_next_item(replace(member, study=study))[0]:
            return study
    return None


def find_next_queue(member: Member) -> Study | None:
    """Where a member without an item can go on: the next candidate, or any unfinished study."""
    if not member.denial and (study := find_next_candidate_study(member)):
        return study
    studies = (queue.study for queue in get_user_queues(member.user) if queue.has_work)
    studies = (s for s in studies if s != member.study and not s.is_complete)
    if member.denial:  # a quality check blocks every study of the project
        studies = (s for s in studies if _can_start(get_member(s.name, member.user)))
    return next(studies, None)


def _can_start(member: Member) -> bool:
    return member.needs_qualification or not member.denial
