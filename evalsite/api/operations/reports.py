from datetime import date
from typing import Any, Literal

from django.http import HttpResponse
from ninja import Field, Router, Schema

from annotation.logs.models import Log
from annotation.studies.models import Study
from evalsite.accounts.access import Request
from evalsite.api.lookups import get_named_object
from metrics.reports import gate, leaderboard, selectors, wording
from metrics.reports.formats import FORMATS
from metrics.stats.verdict import Decision

router = Router()

REPORT_RESPONSE = {"description": "The report", "content": {"application/json": {}, "text/*": {}}}


class GateOut(Schema):
    status: Literal["pass", "fail", "wait"]
    exit_code: int = Field(description="As `report --gate`: 0, 3 or 4")
    summary: str


class EstimateOut(Schema):
    value: float
    low: float
    high: float


class CandidateOut(Schema):
    model: str
    baseline: str
    study: str
    decision: Decision
    net: EstimateOut | None = Field(description="Net GSB, on the rows that differ")
    gain: EstimateOut | None = Field(description="`net` times `diff_ratio`; the ranking goes by it")
    diff_ratio: float
    complete: bool = Field(description="No more judgements are needed")
    excess_failures: bool = Field(description="It fails to answer more often than the baseline")
    where: dict[str, str] = Field(description="The metadata that the study is limited to")
    since: date | None
    until: date | None
    guidelines: str = Field(description="Empty for the defaults. Each text has its own ranking")
    tied_with: list[str] = Field(description="The candidates that it cannot be told from")


@router.get("studies/{name}/report", openapi_extra={"responses": {200: REPORT_RESPONSE}})
def get_report(
    request: Request,
    name: str,
    format: Literal["json", "text", "markdown", "html"] = "json",
    by: str = "",
) -> HttpResponse:
    """What the `report` command prints. `by` is a metadata column to slice the figures by."""
    report = selectors.get_report(get_named_object(request, Study, name), slice_column=by)
    return HttpResponse(FORMATS[format].render(report), content_type=FORMATS[format].content_type)


@router.get("studies/{name}/gate", response=GateOut)
def get_gate(request: Request, name: str) -> dict[str, Any]:
    """Whether Y may replace X. The status is in the body: the reply is 200 in all three cases."""
    report = selectors.get_report(get_named_object(request, Study, name), selectors.Scope.RESULT)
    result = gate.get_gate(report)
    summary = wording.get_headline(report)
    return {"status": result.name.lower(), "exit_code": result.value, "summary": summary}


@router.get("logs/{name}/leaderboard", response=list[CandidateOut])
def get_leaderboard(request: Request, name: str) -> list[dict[str, Any]]:
    """The candidates that the log's studies compared with a baseline, best first."""
    rankings = leaderboard.build_leaderboard(get_named_object(request, Log, name))
    return leaderboard.serialize_leaderboard(rankings)
