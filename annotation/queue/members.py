"""A user's access to the queue of a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.http import Http404
from django.utils.translation import gettext as _

from annotation.logs.models import Log
from annotation.outputs.masking import Masker, create_masker
from annotation.quality import admission
from annotation.quality.models import QualityPolicy, RaterStatus
from annotation.studies.models import Item, Study
from evalsite.accounts.models import User
from evalsite.core.prepared import PreparedQuery
from evalsite.projects.access import ProjectRequest, check_project_role
from evalsite.projects.models import ProjectRole

EXCERPT_LENGTH = 160


@dataclass(frozen=True)
class Member:
    """A member of the project of `study`."""

    study: Study
    user: User
    role: ProjectRole
    project_id: int
    is_project_masked: bool
    denial: str = ""  # why the user cannot judge in this study; empty if they can
    needs_qualification: bool = False
    check_percent: int = 0  # the share of gold items in their queue

    @classmethod
    def from_request(cls, request: ProjectRequest, study: Study) -> Self:
        """For pages under `member_required`, which do not depend on the study's raters."""
        project = study.log.project
        return cls(
            study, request.user, request.project_role, project.pk, project.mask_personal_data
        )

    def create_masker(self) -> Masker:
        return create_masker(self.is_project_masked and not self.role.is_engineer)

    def get_query_excerpt(self, item: Item) -> str:
        """Mask before truncating, since part of an address or number would not be recognised."""
        masked = self.create_masker()(item.query[: 10 * EXCERPT_LENGTH])
        return masked if len(masked) <= EXCERPT_LENGTH else masked[:EXCERPT_LENGTH] + "…"


def _filter_study(name: str, user: User) -> QuerySet[Study]:
    """Subqueries, not joins, so that FOR UPDATE locks the study's row alone."""
    log = Log.objects.filter(pk=OuterRef("log")).order_by()
    pair = {"study": OuterRef("pk"), "user": user}
    policy = QualityPolicy.objects.filter(project__logs=OuterRef("log"))
    status = RaterStatus.objects.filter(project__logs=OuterRef("log"), user=user)
    annotations = {
        "qualification_size": Subquery(policy.values("qualification_size")),
        "check_percent": Subquery(policy.values("check_percent")),
        "rater_state": Subquery(status.values("state")),
        "project_id": Subquery(log.values("project")),
        "is_masked": Subquery(log.values("project__mask_personal_data")),
        "is_listed": Exists(Study.members.through.objects.filter(**pair)),
        "is_excluded": Exists(Study.excluded_raters.through.objects.filter(**pair)),
    }
    return Study.objects.filter(name=name).annotate(**annotations).order_by()


get_study = PreparedQuery(_filter_study)
get_locked_study = PreparedQuery(
    lambda name, user: _filter_study(name, user).select_for_update(no_key=True)
)


def get_member(study_name: str, user: User) -> Member:
    return _create_member(get_study(study_name, user), user)


@contextmanager
def lock_study_for_member(study_name: str, user: User) -> Iterator[Member]:
    """Lock the study's row until the transaction ends, so that no item is assigned too often."""
    with transaction.atomic():
        yield _create_member(get_locked_study(study_name, user), user)


def _create_member(study: Any, user: User) -> Member:
    """`study` has the annotations of `_filter_study`, or is None."""
    if study is None:
        raise Http404
    role = check_project_role(user, study.project_id, ProjectRole.ANNOTATOR)
    denial = ""
    if study.is_excluded:
        denial = _("An engineer has taken you off this study. Your earlier answers are kept.")
    elif not (study.open_to_all or study.is_listed):
        denial = _("This study is for other people. An engineer can add you in its settings.")
    member = Member(study, user, role, study.project_id, study.is_masked, denial)
    if denial or role.is_reviewer:
        return member
    return replace(
        member,
        denial=admission.get_denial_message(study.rater_state, study.qualification_size),
        needs_qualification=admission.needs_qualification(
            study.rater_state, study.qualification_size
        ),
        check_percent=study.check_percent or 0,
    )
