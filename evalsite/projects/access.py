"""The one rule through which everything that belongs to a project is fetched.

A non-member gets the same 404 as for an object that does not exist. A member whose role is too
low gets 403. An admin is an engineer in every project.
"""

from collections.abc import Callable
from functools import cache, wraps
from operator import attrgetter
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpResponseBase

from evalsite.accounts.access import Request, View, login_required, user_test_required
from evalsite.accounts.models import User
from evalsite.core.prepared import PreparedQuery
from evalsite.projects.models import Membership, Project, ProjectRole


class ProjectRequest(Request):
    """The request of a view under `member_required`."""

    project_role: ProjectRole


@PreparedQuery
def get_membership_role(user_id: int, project_id: int) -> QuerySet[Membership, int]:
    memberships = Membership.objects.filter(user=user_id, project=project_id)
    return memberships.order_by().values_list("role", flat=True)


def get_project_role(user: User, project_id: int) -> ProjectRole | None:
    if user.is_admin:
        return ProjectRole.ENGINEER
    role = get_membership_role(user.pk, project_id)
    return None if role is None else ProjectRole(role)


def check_project_role(user: User, project_id: int, role: ProjectRole) -> ProjectRole:
    """Return the user's role in the project, which must be at least `role`."""
    actual_role = get_project_role(user, project_id)
    if actual_role is None:
        raise Http404
    if actual_role < role:
        raise PermissionDenied
    return actual_role


def filter_for_member[M: Model](
    source: type[M] | QuerySet[M], user: User, role: ProjectRole = ProjectRole.ENGINEER
) -> QuerySet[M]:
    """The objects of the projects in which `user` has at least `role`."""
    queryset = _get_queryset(source)
    if user.is_admin:
        return _exclude_hidden_projects(queryset)
    project_ids = Membership.objects.filter(user=user, role__gte=role).values("project")
    lookup = "__".join([*_get_project_path(queryset.model), "pk", "in"])
    return queryset.filter(**{lookup: project_ids})


def get_object_for_member[M: Model](
    source: type[M] | QuerySet[M],
    user: User,
    role: ProjectRole = ProjectRole.ENGINEER,
    **lookup: Any,
) -> M:
    return _get_object_and_role(source, user, role, lookup)[0]


def member_required(
    model: type[Model], role: ProjectRole = ProjectRole.ENGINEER, *, parameter: str = ""
) -> Callable[[View], View]:
    """Replace a URL parameter by the instance of `model` that it identifies, if `role` allows.

    `parameter` defaults to the model's lower-case name. An integer is the primary key, and a
    string is the name.
    """
    parameter = parameter or model.__name__.lower()

    def decorate(view: View) -> View:
        @login_required
        @wraps(view)
        def check_member(request: ProjectRequest, **kwargs: Any) -> HttpResponseBase:
            key = kwargs[parameter]
            lookup = {"pk" if isinstance(key, int) else "name": key}
            kwargs[parameter], request.project_role = _get_object_and_role(
                model, request.user, role, lookup
            )
            return view(request, **kwargs)

        return check_member

    return decorate


def is_engineer_anywhere(user: User) -> bool:
    return user.is_engineer or user.memberships.filter(role=ProjectRole.ENGINEER).exists()


any_engineer_required = user_test_required(is_engineer_anywhere)


def _get_object_and_role[M: Model](
    source: type[M] | QuerySet[M], user: User, role: ProjectRole, lookup: dict[str, Any]
) -> tuple[M, ProjectRole]:
    queryset = _get_queryset(source)
    if path := _get_project_path(queryset.model):
        queryset = queryset.select_related("__".join(path))
    try:
        instance = _exclude_hidden_projects(queryset).get(**lookup)
    except ObjectDoesNotExist:
        raise Http404 from None  # without a message, as for a non-member
    project_id = attrgetter(f"{'.'.join(path)}_id" if path else "pk")(instance)
    return instance, check_project_role(user, project_id, role)


def _exclude_hidden_projects[M: Model](queryset: QuerySet[M]) -> QuerySet[M]:
    """A project that is being deleted has no members, but an admin needs no membership."""
    return queryset.filter(**{"__".join([*_get_project_path(queryset.model), "hidden_at"]): None})


def _get_queryset[M: Model](source: type[M] | QuerySet[M]) -> QuerySet[M]:
    return source.all() if isinstance(source, QuerySet) else source._default_manager.all()


@cache
def _get_project_path(model: type[Model]) -> tuple[str, ...]:
    """The shortest chain of foreign keys to `Project`; only the last may be nullable."""
    candidates: list[tuple[Any, tuple[str, ...]]] = [(model, ())]
    for candidate, path in candidates:
        if candidate is Project:
            return path
        candidates += [
            (field.related_model, (*path, field.name))
            for field in candidate._meta.fields
            if field.related_model is Project or (field.is_relation and not field.null)
        ]
    raise TypeError(f"{model.__name__} has no chain of foreign keys to Project.")
