from typing import Literal

from django.db.models import QuerySet
from ninja import Field, Router, Schema

from annotation.endpoints.models import Endpoint
from annotation.logs.models import Log
from annotation.replay import services
from annotation.replay.models import Replay
from annotation.replay.planning import (
    DEFAULT_CHAT_SIZE,
    ReplayPlan,
    VariantOptions,
    plan_replay,
    plan_retry,
)
from evalsite.accounts.access import Request
from evalsite.api.lookups import get_named_object, get_referenced_object
from evalsite.api.operations.jobs import JobOut
from evalsite.api.schemas import Input, LinkedOut, Size, paginate_list
from evalsite.jobs.models import Job
from evalsite.jobs.services import fail_abandoned_jobs
from evalsite.projects.access import filter_for_member
from evalsite.projects.models import Project

router = Router()

WITHHELD_DESCRIPTION = "Rows that are not sent to a chat API, as they contain personal data"


class EndpointOut(Schema):
    name: str
    kind: Literal["rasa", "openai", "http"]
    chat_model: str


class ModelIn(Input):
    endpoint: str
    name: str = Field("", description="In the new log; by default the endpoint's")
    chat_model: str = ""
    system_prompt: str = ""


class RetryIn(Input):
    name: str = Field(description="Of the new log")


class ReplayIn(RetryIn):
    log: str
    models: list[ModelIn]
    size: Size | None = Field(
        None, description=f"By default all rows; {DEFAULT_CHAT_SIZE} for a chat API"
    )
    seed: int = 0

    def build_plan(self, request: Request) -> ReplayPlan:
        options = [VariantOptions(**model.model_dump()) for model in self.models]
        log = get_referenced_object(request, Log, self.log)
        return plan_replay(log, options, name=self.name, size=self.size, seed=self.seed)


class PlanOut(Schema):
    calls: int = Field(alias="call_count")
    withheld_rows: int = Field(alias="withheld_row_count", description=WITHHELD_DESCRIPTION)
    size: int | None = Field(alias="replay.size", description="Random rows; null is all")


class FailureOut(Schema):
    error: str
    count: int = Field(alias="call_count")
    first_row: int


class ModelOut(Schema):
    name: str
    endpoint: str = Field(alias="endpoint.name")
    chat_model: str
    system_prompt: str
    calls: int = Field(alias="call_count")
    answered: int = Field(alias="answered_count")
    withheld_rows: int = Field(alias="withheld_row_count", description=WITHHELD_DESCRIPTION)
    failures: list[FailureOut] = Field(
        alias="get_failure_groups", description="The most frequent errors"
    )


class ReplayOut(LinkedOut):
    log: str | None = Field(None, alias="source.name", description="Null once it is deleted")
    result: str | None = Field(None, alias="result.name", description="The new log")
    state: Literal["running", "unfinished", "done"]
    job: int | None = Field(alias="job_id")
    size: int | None
    calls: int = Field(alias="call_count")
    answered: int = Field(alias="answered_count")


class ReplayDetailOut(ReplayOut):
    failed: int = Field(alias="failed_count")
    models: list[ModelOut] = Field(alias="variants")


@router.get("endpoints", response=list[EndpointOut])
@paginate_list
def list_endpoints(request: Request) -> QuerySet[Endpoint]:
    """Those that the operator has registered with `add_endpoint`."""
    return Endpoint.objects.available_to(*filter_for_member(Project, request.user))


@router.post("replay-plans", response=PlanOut)
def count_calls(request: Request, body: ReplayIn) -> ReplayPlan:
    """How many calls this replay would make. Nothing is called or stored."""
    return body.build_plan(request)


@router.get("replays", response=list[ReplayOut])
@paginate_list
def list_replays(request: Request) -> QuerySet[Replay]:
    fail_abandoned_jobs()
    return (
        filter_for_member(Replay, request.user)
        .select_related("source", "result", "job")
        .prefetch_related("variants")
    )


@router.post("replays", response={202: JobOut})
def start_replay(request: Request, body: ReplayIn) -> Job:
    """Makes a new log: the old one, with these models added."""
    replay = services.create_replay(body.build_plan(request), request.user)
    return services.start_replay(replay, request.user)


@router.get("replays/{name}", response=ReplayDetailOut)
def get_replay(request: Request, name: str) -> Replay:
    fail_abandoned_jobs()
    return get_named_object(request, Replay, name)


@router.delete("replays/{name}", response={204: None})
def discard_replay(request: Request, name: str) -> None:
    """Deletes an unfinished replay and its responses."""
    services.discard_replay(get_named_object(request, Replay, name))


@router.post("replays/{name}/resume", response={202: JobOut})
def resume_replay(request: Request, name: str) -> Job:
    """Makes only the calls that have no response yet."""
    return services.start_replay(get_named_object(request, Replay, name), request.user)


@router.post("replays/{name}/retry", response={202: JobOut})
def retry_failed_calls(request: Request, name: str, body: RetryIn) -> Job:
    """Repeats the failed and withheld calls of a finished replay, into another log."""
    plan = plan_retry(get_named_object(request, Replay, name), name=body.name)
    return services.start_replay(services.create_replay(plan, request.user), request.user)
