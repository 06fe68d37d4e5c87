from typing import Literal

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _
from ninja import Field, Router, Schema

from evalsite.accounts.access import Request
from evalsite.accounts.models import User
from evalsite.accounts.services import get_or_create_user
from evalsite.api.lookups import get_named_object
from evalsite.api.schemas import Input, paginate_list
from evalsite.projects import services
from evalsite.projects.models import Membership, Project, ProjectRole
from evalsite.projects.selectors import get_visible_users

router = Router()

type RoleName = Literal["annotator", "reviewer", "engineer"]


class MemberIn(Input):
    role: RoleName


class MemberOut(Schema):
    name: str = Field(alias="user.username")
    role: RoleName
    can_sign_in: bool = Field(alias="user.can_sign_in")

    @staticmethod
    def resolve_role(membership: Membership) -> str:
        return ProjectRole(membership.role).name.lower()


@router.get("projects/{name}/members", response=list[MemberOut])
@paginate_list
def list_members(request: Request, name: str) -> QuerySet[Membership]:
    project = get_named_object(request, Project, name)
    return project.memberships.select_related("user").order_by("user__username")


@router.put("projects/{name}/members/{path:username}", response=MemberOut)
@transaction.atomic
def add_member(request: Request, name: str, username: str, body: MemberIn) -> Membership:
    """Adds the user, or changes their role.

    With an admin's token, an unknown user is created, and cannot sign in until invited.
    An engineer can add the members of their other projects.
    """
    project = get_named_object(request, Project, name)
    if request.user.is_admin:
        user = get_or_create_user(username)
    else:
        user = _get_user(get_visible_users(request.user), username)
    services.add_member(project, user, ProjectRole[body.role.upper()])
    return project.memberships.get(user=user)


@router.delete("projects/{name}/members/{path:username}", response={204: None})
def remove_member(request: Request, name: str, username: str) -> None:
    """Their judgements stay, and still count."""
    project = get_named_object(request, Project, name)
    members = User.objects.filter(memberships__project=project)
    services.remove_member(project, _get_user(members, username))


def _get_user(users: QuerySet[User], username: str) -> User:
    if user := users.filter(username=username).first():
        return user
    raise Http404(_("Nobody is named “%(name)s”.") % {"name": username})
