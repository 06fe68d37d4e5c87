# The enums are built from the registry at run time.
# mypy: disable-error-code="valid-type"
from datetime import date
from enum import StrEnum
from typing import Any

from django.http import FileResponse
from ninja import Router

from annotation.logs.models import Log
from annotation.studies.models import Study
from evalsite.accounts.access import Request
from evalsite.api.lookups import get_named_object
from evalsite.api.schemas import FILE_RESPONSES
from evalsite.core.names import Named
from evalsite.pages.exports.registry import get_exports
from evalsite.projects.models import Project

router = Router()


def _create_enums(model: type[Named]) -> tuple[Any, Any]:
    """Return the names and the formats of a model's exports, for the API's schema."""
    exports = get_exports(model)
    formats = {format: format for export in exports.values() for format in export.formats}
    tables = {name: name for name in exports}
    return StrEnum(f"{model.__name__}Table", tables), StrEnum(f"{model.__name__}Format", formats)


_LogTable, LogFormat = _create_enums(Log)
StudyTable, StudyFormat = _create_enums(Study)
ProjectTable, ProjectFormat = _create_enums(Project)


@router.get("logs/{name}/export", openapi_extra=FILE_RESPONSES)
def export_log(request: Request, name: str, format: LogFormat = LogFormat.csv) -> FileResponse:
    return get_exports(Log)["log"].create_response(get_named_object(request, Log, name), format)


@router.get("studies/{name}/export/{table}", openapi_extra=FILE_RESPONSES)
def export_study(
    request: Request,
    name: str,
    table: StudyTable,
    format: StudyFormat = StudyFormat.csv,
    unmasked: bool = False,
) -> FileResponse:
    """Where the project masks personal data, `sample` is masked unless `unmasked` is true."""
    study = get_named_object(request, Study, name)
    return get_exports(Study)[table].create_response(study, format, unmasked=unmasked)


@router.get("projects/{name}/export/{table}", openapi_extra=FILE_RESPONSES)
def export_project(
    request: Request,
    name: str,
    table: ProjectTable,
    format: ProjectFormat = ProjectFormat.csv,
    unmasked: bool = False,
    since: date | None = None,
    until: date | None = None,
) -> FileResponse:
    """`since` and `until` apply to `workload`."""
    project = get_named_object(request, Project, name)
    return get_exports(Project)[table].create_response(
        project, format, unmasked=unmasked, since=since, until=until
    )
