from datetime import date, datetime
from typing import Any, Literal

from django.db.models import QuerySet
from ninja import Field, File, Router, Schema, UploadedFile

from annotation.logs.models import Log
from annotation.studies import creation, labels, members, planning
from annotation.studies.models import Study
from annotation.studies.presets import Kind
from evalsite.accounts.access import Request
from evalsite.api.lookups import get_named_object, get_referenced_object
from evalsite.api.schemas import Input, LinkedOut, Size, paginate_list
from evalsite.core.uploads import open_upload_path
from evalsite.projects.access import filter_for_member

router = Router()


class StudyIn(Input):
    name: str
    log: str
    kind: Kind
    models: list[str] = Field([], description="X first; by default the log's, in order")
    size: Size = planning.DEFAULT_SIZE
    raters: int | None = None
    seed: int | None = None
    since: date | None = None
    until: date | None = None
    scales: list[str] = Field([], description="For ratings: `name`, or `name:1-5`")
    where: dict[str, str] = Field({}, description="Sample only rows with these metadata values")
    dimensions: list[str] = Field([], description="Each `name`, or `name=description`")
    vetoes: list[str] = Field([], description="Dimensions on which Y must not lose")
    tags: list[str] = Field([], description="Each `name`, or `name=description`")
    show: list[str] = Field([], description="The metadata columns that annotators see")
    top_k: int | None = Field(None, description="Result lists are cut to this length")
    reuse: Literal["auto", "none"] = "auto"
    members: list[str] = Field([], max_length=500, description="By default everyone")
    guidelines: str = Field("", description="Markdown")


class StudyOut(LinkedOut):
    project: str = Field(alias="log.project.name")
    log: str = Field(alias="log.name")
    kind: Kind
    models: list[str] = Field(alias="model_names")
    size: int | None = Field(description="Null is every row")
    raters: int = Field(alias="rater_count")
    rows: int = Field(alias="row_count", description="Rows that every model answered")
    missing: list[int] = Field(
        alias="missing_counts", description="For each model, the rows that it did not answer"
    )
    complete: bool = Field(alias="is_complete", description="No more judgements are needed")
    rounds: int = Field(alias="round_count")
    rounds_done: int = Field(alias="completed_round_count")
    planned: list[int] = Field(alias="planned_counts", description="Judgements in each round")
    needed: list[int] = Field(
        alias="remaining_counts", description="Those of them that are still to come"
    )
    closed_at: datetime | None
    archived: bool
    created_at: datetime


class LabelsIn(Input):
    labels: list[dict[str, str | bool | int | float | None]] = Field(
        description="Each has the columns of one line of a labels file",
        examples=[[{"row": 1, "annotator": "ann", "x_correct": False, "y_correct": True}]],
    )


class LabelsOut(Schema):
    added: int
    replaced: int
    unchanged: int
    outside_sample: int
    unanswered: int
    left_out: int


@router.get("studies", response=list[StudyOut])
@paginate_list
def list_studies(request: Request, project: str = "") -> QuerySet[Study]:
    """Newest first."""
    studies = (
        filter_for_member(Study, request.user).select_related("log__project").defer("log__summary")
    )
    return studies.filter(log__project__name=project) if project else studies


@router.post("studies", response={201: StudyOut})
def create_study(request: Request, body: StudyIn) -> Study:
    """With several candidates, the studies are named NAME-1, NAME-2…; this returns the first."""
    log = get_referenced_object(request, Log, body.log)
    return creation.create_study(
        user=request.user,
        log=log,
        model_names=body.models,
        size=None if body.size == "all" else body.size,
        shown_columns=body.show,
        reuse=body.reuse == "auto",
        members=members.get_users_by_name(log.project_id, body.members),
        **body.model_dump(exclude={"log", "models", "size", "show", "reuse", "members"}),
    )


@router.get("studies/{name}", response=StudyOut)
def get_study(request: Request, name: str) -> Study:
    """Includes the progress of labelling."""
    return get_named_object(request, Study, name)


@router.post("studies/{name}/labels", response=LabelsOut)
def add_labels(request: Request, name: str, body: LabelsIn) -> labels.ImportCounts:
    """Stores all or none. An error's line is the label's index in the list, from 1."""
    return labels.add_labels(
        get_named_object(request, Study, name), enumerate(map(_format_cells, body.labels), 1)
    )


@router.post("studies/{name}/labels-file", response=LabelsOut)
def upload_labels(request: Request, name: str, file: File[UploadedFile]) -> labels.ImportCounts:
    study = get_named_object(request, Study, name)
    with open_upload_path(file) as path:
        return labels.import_labels(study, path)


def _format_cells(label: dict[str, Any]) -> dict[str, str]:
    return {column: "" if value is None else str(value) for column, value in label.items()}
