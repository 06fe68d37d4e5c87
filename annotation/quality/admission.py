"""A project's quality policy, and which annotators it admits to the queues."""

from functools import partial

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from annotation.quality.models import QualityPolicy, RaterStatus
from annotation.studies.models import Judgement, Source, Study
from annotation.studies.refreshing import refresh_confirmations
from annotation.studies.services import set_rater_excluded
from evalsite.accounts.models import User
from evalsite.projects.models import Project, ProjectRole
from evalsite.projects.selectors import get_project_users

State = RaterStatus.State


def get_policy(project_id: int) -> QualityPolicy:
    policy = QualityPolicy.objects.filter(project=project_id).first()
    return policy or QualityPolicy(project_id=project_id)


@transaction.atomic
def save_policy(policy: QualityPolicy) -> None:
    """Turning the qualification on admits those who have worked in the project already."""
    previous = get_policy(policy.project_id)
    policy.pk = previous.pk
    policy.save()
    if policy.qualification_size and not previous.qualification_size:
        votes = Judgement.objects.filter(
            item__study__log__project=policy.project_id, source=Source.QUEUE
        )
        for user_id in votes.values_list("user", flat=True).distinct():
            status = lock_status(policy.project_id, user_id)
            if status.state == State.UNQUALIFIED:
                set_state(status, State.ADMITTED)


def lock_status(project_id: int, user_id: int) -> RaterStatus:
    """Locks the row until the transaction ends."""
    statuses = RaterStatus.objects.select_for_update()
    return statuses.get_or_create(project_id=project_id, user_id=user_id)[0]


def set_state(status: RaterStatus, state: RaterStatus.State) -> None:
    if (state in RaterStatus.BLOCKED_STATES) != (status.state in RaterStatus.BLOCKED_STATES):
        # After the commit, since the caller may hold the lock of a study.
        transaction.on_commit(partial(refresh_confirmations, status.project_id), robust=True)
    status.state = state
    status.save(update_fields=["state"])


@transaction.atomic
def start_new_attempt(project: Project, rater: User, state: RaterStatus.State) -> None:
    """Admits `rater`, or has them qualify again. Earlier gold answers no longer pause them."""
    status = lock_status(project.pk, rater.pk)
    if status.state != state:
        RaterStatus.objects.filter(pk=status.pk).update(attempt=F("attempt") + 1)
        set_state(status, state)


def exclude_rater_from_project(project: Project, rater: User, *, user: User) -> int:
    """Leaves out the rater's votes in every study that is not signed off. Returns their number.

    The votes in signed-off studies stay there, but are no longer reused.
    """
    project.reuse_cutoffs.create(user=user, rater=rater)
    votes = Judgement.objects.current().filter(user=rater, final=False)
    studies = Study.objects.filter(log__project=project, closed_at=None)
    affected = list(studies.filter(pk__in=votes.values("item__study")).order_by("pk"))
    for study in affected:
        set_rater_excluded(study, rater, user, excluded=True)
    return len(affected)


def filter_blocked_raters(project_id: int) -> QuerySet[User]:
    """The annotators who cannot judge until an engineer changes their state."""
    statuses = RaterStatus.objects.filter(project=project_id, state__in=RaterStatus.BLOCKED_STATES)
    reviewers = get_project_users(project_id, ProjectRole.REVIEWER)
    return User.objects.filter(pk__in=statuses.values("user")).exclude(pk__in=reviewers)


def needs_qualification(state: str | None, qualification_size: int | None) -> bool:
    return bool(qualification_size) and state in (None, State.UNQUALIFIED)


def get_denial_message(state: str | None, qualification_size: int | None) -> str:
    """Why an annotator cannot judge in the project; empty if they can."""
    if needs_qualification(state, qualification_size):
        return _("This project starts with a short qualification.")
    if state == State.FAILED:
        return _("You did not pass this project's qualification. An engineer can let you retry.")
    if state == State.PAUSED:
        return _("Your work in this project is paused after quality checks. Ask an engineer.")
    return ""
