import json
from dataclasses import asdict
from datetime import datetime
from typing import Literal

import pydantic
from django.db.models import QuerySet
from django.http import FileResponse
from django.utils.translation import gettext as _
from ninja import Field, File, Form, Router, UploadedFile

from annotation.logs.exports import get_original_response
from annotation.logs.mapping.spec import INPUT_FIELDS, Mapping
from annotation.logs.mapping.validation import validate_options
from annotation.logs.models import Log
from annotation.logs.services import validate_names
from annotation.logs.uploads import create_upload, get_default_joins
from evalsite.accounts.access import Request
from evalsite.api.lookups import get_named_object
from evalsite.api.operations.jobs import JobOut
from evalsite.api.schemas import FILE_RESPONSES, Input, LinkedOut, paginate_list
from evalsite.core.errors import InputError
from evalsite.jobs.models import Job
from evalsite.pages.imports.services import ImportOptions, start_import_job
from evalsite.projects.access import filter_for_member
from evalsite.projects.models import DEFAULT_PROJECT_NAME

router = Router()
MAPPING_ADAPTER = pydantic.TypeAdapter(Mapping)


class LogIn(Input):
    name: str
    project: str = Field("", description="Created if need be; by default `default`")
    kind: Literal["traffic", "test_set"] = "traffic"
    mapping: str = Field(
        "{}",
        description="A JSON object that says what the columns mean; the rest is guessed. Its keys: "
        + ", ".join(INPUT_FIELDS),
    )


class LogOut(LinkedOut):
    project: str = Field(alias="project.name")
    kind: str
    rows: int = Field(alias="row_count")
    models: list[str] = Field(alias="model_names")
    output_types: dict[str, str] = Field(description="parse, reply or results, by model")
    metadata: list[str] = Field(alias="metadata_names")
    notes: list[str] = Field(alias="get_notes", description="Remarks on the import")
    period_start: datetime
    period_end: datetime
    archived: bool
    created_at: datetime


@router.get("logs", response=list[LogOut])
@paginate_list
def list_logs(request: Request, project: str = "") -> QuerySet[Log]:
    """Newest first."""
    logs = filter_for_member(Log, request.user).select_related("project").defer("summary")
    return logs.filter(project__name=project) if project else logs


@router.post("logs", response={202: JobOut})
def upload_log(
    request: Request,
    body: Form[LogIn],
    file: File[UploadedFile],
    outputs: File[list[UploadedFile]] = [],  # noqa: B006 (ninja copies it)
) -> Job:
    """Takes any file that the upload page takes. The log exists once the job is done.

    Each of `outputs` is joined as a model that is named after the file.
    """
    if unknown := request.POST.keys() - LogIn.model_fields:  # ninja drops them from a form
        raise InputError(f"{min(unknown)}: " + _("No such field. Columns are named in “mapping”."))
    mapping = _parse_mapping(body.mapping)
    validate_options(mapping)
    validate_names(body.name, body.project or DEFAULT_PROJECT_NAME, request.user)
    upload = create_upload(file, outputs, user=request.user)
    options = ImportOptions(body.name, body.project, body.kind, mapping, get_default_joins(upload))
    return start_import_job(upload, options)


@router.get("logs/{name}", response=LogOut)
def get_log(request: Request, name: str) -> Log:
    return get_named_object(request, Log, name)


@router.get("logs/{name}/original", openapi_extra=FILE_RESPONSES)
def download_original(request: Request, name: str) -> FileResponse:
    """The file that the log was imported from."""
    return get_original_response(get_named_object(request, Log, name))


def _parse_mapping(text: str) -> Mapping:
    try:
        mapping = MAPPING_ADAPTER.validate_json(text, extra="forbid")
        json.dumps(Input.reject_nul(asdict(mapping)), allow_nan=False)
    except pydantic.ValidationError as error:
        detail = error.errors()[0]
        location = ".".join(map(str, ["mapping", *detail["loc"]]))
        raise InputError(f"{location}: {detail['msg']}") from error
    except ValueError as error:
        raise InputError(f"mapping: {error}") from error
    return mapping
