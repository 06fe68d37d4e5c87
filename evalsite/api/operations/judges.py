from typing import Literal

from django.db.models import QuerySet
from django.http import FileResponse, Http404
from ninja import Field, File, Form, Router, Schema, UploadedFile

from annotation.judges import imports, services
from annotation.judges.exports import get_predictions_table
from annotation.judges.models import DEFAULT_POOL_SIZE, Judge
from annotation.judges.planning import JudgePlan, build_judge, plan_judge
from annotation.judges.selectors import get_judge
from annotation.studies.models import Study
from evalsite.accounts.access import Request
from evalsite.api.lookups import get_named_object
from evalsite.api.operations.jobs import JobOut
from evalsite.api.schemas import FILE_RESPONSES, Input, LinkedOut, TableFormat, paginate_list
from evalsite.core.errors import InputError
from evalsite.core.tables import create_table_response
from evalsite.core.uploads import open_upload_path
from evalsite.jobs.models import Job
from evalsite.jobs.services import fail_abandoned_jobs

router = Router()


class JudgeIn(Input):
    endpoint: str = Field(description="A registered chat API")
    name: str = Field("", description="By default the endpoint's")
    chat_model: str = Field("", description="By default the endpoint's")
    prompt: str = Field("", description="By default built from the study's guidelines")
    pool_size: int = Field(DEFAULT_POOL_SIZE, description="Rows to predict in each sample")


class JudgePlanOut(Schema):
    calls: int = Field(alias="call_count")
    stored_calls: int = Field(alias="stored_count", description="Answered before, and not repeated")
    characters: int = Field(alias="character_count")
    prompt: str = Field(alias="judge.prompt")
    example_messages: list[dict[str, str]]


class JudgeOut(LinkedOut):
    state: Literal["running", "unfinished", "done"]
    assists: bool
    endpoint: str | None = Field(None, alias="endpoint.name", description="Null if imported")
    chat_model: str
    prompt: str
    job: int | None = Field(alias="job_id")
    rows: int = Field(0, alias="prediction_set.predicted_row_count", description="Predicted")
    errors: list[tuple[str, int]] = Field(
        [], alias="prediction_set.errors", description="Why rows have no prediction, and how many"
    )


class PredictionsOut(Schema):
    judge: str = Field(alias="judge.name")
    stored: int = Field(alias="stored_count")
    blank: int = Field(alias="blank_count")
    skipped: int = Field(alias="skipped_count", description="Outside the sample and the pool")


class AnnotatorConversionIn(Input):
    annotator: str
    judge: str = Field("", description="By default the annotator's name")


class AssistingJudgeIn(Input):
    judge: str | None = Field(description="Null: human judgements alone")


@router.get("studies/{name}/judges", response=list[JudgeOut])
@paginate_list
def list_judges(request: Request, name: str) -> QuerySet[Judge]:
    """Their figures are in the report, under `judge`."""
    study = get_named_object(request, Study, name)
    fail_abandoned_jobs()
    return study.judges.select_related("job", "endpoint", "prediction_set")


@router.post("studies/{name}/judge-plans", response=JudgePlanOut)
def count_judge_calls(request: Request, name: str, body: JudgeIn) -> JudgePlan:
    """How many calls this judge would make. Nothing is called or stored."""
    return plan_judge(build_judge(get_named_object(request, Study, name), **body.model_dump()))


@router.post("studies/{name}/judges", response={202: JobOut})
def start_judge(request: Request, name: str, body: JudgeIn) -> Job:
    """The same request again resumes the judge."""
    judge = build_judge(get_named_object(request, Study, name), **body.model_dump())
    return services.start_judge(services.save_judge(judge), request.user)


@router.delete("studies/{name}/judges/{judge}", response={204: None})
def delete_judge(request: Request, name: str, judge: str) -> None:
    services.delete_judge(_get_judge_or_404(request, name, judge))


@router.get("studies/{name}/judges/{judge}/predictions", openapi_extra=FILE_RESPONSES)
def export_predictions(
    request: Request, name: str, judge: str, format: TableFormat = "csv"
) -> FileResponse:
    table = get_predictions_table(_get_judge_or_404(request, name, judge))
    return create_table_response(f"{name}-{judge}", *table, format)


@router.post("studies/{name}/predictions-file", response=PredictionsOut)
def upload_predictions(
    request: Request, name: str, judge: Form[str], file: File[UploadedFile]
) -> imports.ImportSummary:
    """Stores all or none, and replaces an earlier import of the same judge."""
    study = get_named_object(request, Study, name)
    with open_upload_path(file) as path:
        return imports.import_predictions(study, path, name=judge)


@router.post("studies/{name}/annotator-conversions", response=PredictionsOut)
def convert_annotator(
    request: Request, name: str, body: AnnotatorConversionIn
) -> imports.ImportSummary:
    """Withdraws an annotator's imported judgements, and stores them as predictions."""
    study = get_named_object(request, Study, name)
    return imports.convert_annotator(study, body.annotator, user=request.user, name=body.judge)


@router.put("studies/{name}/assisting-judge", response={204: None})
def set_assisting_judge(request: Request, name: str, body: AssistingJudgeIn) -> None:
    study = get_named_object(request, Study, name)
    services.set_assisting_judge(
        study, None if body.judge is None else get_judge(study, body.judge)
    )


def _get_judge_or_404(request: Request, study_name: str, name: str) -> Judge:
    try:
        return get_judge(get_named_object(request, Study, study_name), name)
    except InputError as error:
        raise Http404(error) from error
