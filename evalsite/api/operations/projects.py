from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from ninja import Router

from evalsite.accounts.access import Request
from evalsite.api.lookups import get_named_object
from evalsite.api.schemas import Input, LinkedOut, paginate_list
from evalsite.projects import services
from evalsite.projects.access import filter_for_member
from evalsite.projects.models import Project
from metrics.trends import selectors as trends

router = Router()


class ProjectIn(Input):
    name: str


class ProjectOut(LinkedOut):
    large_change: float


@router.get("projects", response=list[ProjectOut])
@paginate_list
def list_projects(request: Request) -> QuerySet[Project]:
    return filter_for_member(Project, request.user)


@router.post("projects", response={201: ProjectOut})
def create_project(request: Request, body: ProjectIn) -> Project:
    """The token's owner, who must be an engineer on the site, becomes its only member."""
    if not request.user.is_engineer:
        raise PermissionDenied
    return services.create_project(body.name, creator=request.user)


@router.get("projects/{name}/trend", response=list[dict[str, Any]])
@paginate_list
def get_trend(request: Request, name: str) -> list[dict[str, Any]]:
    """Precision and recall of each tracking study, oldest first, as `trend` prints them."""
    return [point.to_json() for point in trends.get_trend(get_named_object(request, Project, name))]
