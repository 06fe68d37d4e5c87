"""Who may judge in a study."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from annotation.studies.models import Judgement, Study
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.projects.access import filter_for_member
from evalsite.projects.models import Project, ProjectRole
from evalsite.projects.selectors import get_project_users


def get_project_raters(project: Project | int) -> QuerySet[User]:
    """The project's users who can sign in."""
    return get_project_users(project) & User.objects.filter_can_sign_in()


def get_raters(study: Study) -> QuerySet[User]:
    raters = get_project_raters(study.log.project_id)
    if not study.open_to_all:
        raters = raters.filter(pk__in=study.members.all())
    return raters.exclude(pk__in=study.excluded_raters.all())


def get_blocked_raters(project_id: int) -> QuerySet[User]:
    """Those who failed the qualification or are paused by quality checks."""
    raters: QuerySet[User] = import_string(settings.BLOCKED_RATERS)(project_id)
    return raters


def get_available_raters(study: Study) -> QuerySet[User]:
    """Includes unqualified annotators, who can take the qualification at any time."""
    return get_raters(study).exclude(pk__in=get_blocked_raters(study.log.project_id))


def count_available_raters(project_id: int, members: Sequence[User]) -> int:
    """For a study that is not stored yet. With no `members`, it is open to the whole project."""
    raters = get_project_raters(project_id).exclude(pk__in=get_blocked_raters(project_id))
    return len(members) or raters.count()


def get_known_raters(study: Study) -> QuerySet[User]:
    """The project's users, and others whose judgements were imported or reused."""
    author_ids = Judgement.objects.filter(item__study=study).values("user")
    project_users = get_project_users(study.log.project_id)
    return User.objects.filter(Q(pk__in=project_users) | Q(pk__in=author_ids))


def get_unreviewed_rater_ids(study: Study) -> set[int]:
    """The raters whose lone vote on a frequent item must be confirmed within its round.

    They are those who can give the final judgement themselves, and a study's only available rater.
    """
    rater_ids = set(get_available_raters(study).values_list("pk", flat=True))
    if len(rater_ids) == 1:
        return rater_ids
    reviewers = get_project_users(study.log.project_id, ProjectRole.REVIEWER)
    return set(reviewers.values_list("pk", flat=True))


def get_user_studies(user: User) -> QuerySet[Study]:
    """The studies in which `user` may vote."""
    joined = Study.members.through.objects.filter(user=user).values("study")
    studies = filter_for_member(Study, user, ProjectRole.ANNOTATOR)
    return studies.filter(Q(open_to_all=True) | Q(pk__in=joined)).exclude(excluded_raters=user)


def get_users_by_name(project: Project | int, names: Sequence[str]) -> list[User]:
    users = get_project_users(project).in_bulk(names, field_name="username")
    if unknown := [name for name in names if name not in users]:
        raise InputError(_("The project has no member named “%(name)s”.") % {"name": unknown[0]})
    return list(users.values())


def get_shortage_message(study: Study) -> str:
    """Empty unless the study has too few members ever to finish."""
    member_count = get_raters(study).count()
    if member_count >= study.rater_count:
        return ""
    return _(
        "The study has too few members (%(members)d) for its raters per item (%(raters)d). "
        "Add people, lower the raters, or import labels."
    ) % {"members": member_count, "raters": study.rater_count}
