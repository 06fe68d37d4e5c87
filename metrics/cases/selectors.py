import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from annotation.outputs.registry import load_output
from annotation.outputs.types import Output, OutputStatus, OutputType, Parse, Reply
from annotation.studies.models import Item, Question, Study
from annotation.studies.questions.base import QuestionType
from evalsite.projects.models import Project
from metrics.cases.causes import CauseShares, suggest_cause, sum_by_cause
from metrics.cases.errors import (
    ItemError,
    ItemVerdict,
    get_errors,
    get_first_answer_times,
    load_verdicts,
)
from metrics.cases.models import BadCase, Cause, State, compute_case_key
from metrics.results.caching import get_results
from metrics.results.periods import (
    COVERS_TRAFFIC,
    PERIOD_FIELDS,
    get_output_time,
    get_period_start,
    order_by_period,
)

RECENT_STUDY_COUNT = 8  # that the list covers by default


class Triage(NamedTuple):
    """The fields of a `BadCase` that filtering and counting need."""

    cause: Cause | None = None
    state: State = State.OPEN
    fixed_at: datetime | None = None
    tags: list[str] | None = None
    correction: Output | None = None  # only of a parse
    suggested_cause: Cause | None = None  # by `correction`

    def is_decline_a_fix(self, in_scope: bool, was_answered: bool) -> bool:
        """Whether an unparsed output now resolves the case."""
        if self.correction:
            return self.correction.status == OutputStatus.UNPARSED
        return not in_scope and (was_answered or self.state == State.FIXED)


NO_TRIAGE = Triage()


def get_case_studies(project: Project) -> QuerySet[Study]:
    """Return the studies that can have bad cases, newest first, with only the fields for that."""
    fields = "name", "output_type", "revision", "finished", "created_at", *PERIOD_FIELDS
    return (
        Study.objects.with_question(QuestionType.CORRECTNESS)
        .filter(log__project=project)
        .select_related("log")
        .only(*fields, "log__project", "log__kind", "log__created_at")
        .order_by("-created_at")
    )


def get_traffic_studies(project: Project) -> list[Study]:
    """Return the finished studies of traffic, latest period first; else the newest study."""
    studies = get_case_studies(project)
    finished = order_by_period(studies.filter(COVERS_TRAFFIC, finished=True))
    return finished[::-1] or list(studies.filter(archived=False)[:1])


def split_by_output_type(studies: Iterable[Study]) -> dict[str, list[Study]]:
    studies_by_type: dict[str, list[Study]] = {}
    for study in studies:
        studies_by_type.setdefault(study.output_type, []).append(study)
    return studies_by_type


def get_case_items(project: Project) -> QuerySet[Item]:
    studies = get_case_studies(project).order_by().values("pk")
    return Item.objects.filter(study__in=studies).select_related("study")


def get_tag_names(project: Project, studies: Sequence[Study]) -> list[str]:
    """Return the tags that `studies` offer, newest study first, then those that engineers added."""
    questions = Question.objects.filter(study__in=studies, type=QuestionType.TAGS)
    options = questions.order_by("-study").values_list("options", flat=True)
    offered = [name for each in options for name in each["names"]]
    added = project.bad_cases.filter(tags__isnull=False).values_list("tags", flat=True).distinct()
    return list(dict.fromkeys([*offered, *sorted({tag for tags in added for tag in tags or ()})]))


def load_triage(project_id: int, output_type: str, **lookup: str) -> dict[str, Triage]:
    """Return the triage of a project's cases by key, without reading the text of replies."""
    records = BadCase.objects.filter(project=project_id, output_type=output_type, **lookup)
    parses = [Cast(field, TextField()) for field in ("output", "correction")]
    rows = records.values_list(
        "key",
        "cause",
        "state",
        "fixed_at",
        "tags",
        *(parses if output_type == OutputType.PARSE else []),
    )
    causes = {cause.value: cause for cause in Cause if cause != Cause.UNSORTED}
    states = {state.value: state for state in State}
    return {
        key: Triage(causes.get(cause), states[state], fixed_at, tags, *_compare_parses(*outputs))
        for key, cause, state, fixed_at, tags, *outputs in rows
    }


@lru_cache(maxsize=16_384)  # unchanged cases are not decoded again on each request
def _compare_parses(
    output_json: str = "", correction_json: str | None = None
) -> tuple[Output | None, Cause | None]:
    if correction_json is None:
        return None, None
    output, correction = (load_output(json.loads(text)) for text in (output_json, correction_json))
    return correction, suggest_cause(output, correction)


def get_cause_shares(study: Study) -> dict[str, CauseShares] | None:
    """Return each cause's share of traffic by model; None unless the study has wrong parses."""
    if not study.measures_correctness or study.output_type != OutputType.PARSE:
        return None
    if not (errors := get_errors(get_results(study))):
        return None
    triage_by_key = load_triage(study.log.project_id, study.output_type)
    declined_queries = {
        error.query
        for error in errors
        if not error.verdict.in_scope and any(map(error.is_declined, error.verdict.wrong_indexes))
    }
    answer_times = get_first_answer_times(study, declined_queries)
    output_time = get_output_time(study.log, get_period_start(study))

    def get_cause(error: ItemError, index: int) -> Cause | None:
        triage, in_scope = triage_by_key.get(error.key, NO_TRIAGE), error.verdict.in_scope
        was_answered = error.key in answer_times and answer_times[error.key] <= output_time
        if index not in error.verdict.wrong_indexes or (
            error.is_declined(index) and triage.is_decline_a_fix(in_scope, was_answered)
        ):
            return None
        return triage.cause or error.suggest_cause(index, triage.correction)

    return {
        model: sum_by_cause(
            (cause, error.share) for error in errors if (cause := get_cause(error, index))
        )
        for index, model in enumerate(study.model_names)
    }


def get_item_case(project: Project, item: Item, verdict: ItemVerdict) -> BadCase:
    """Return the stored case of `item`'s query, or a new one, with its origin set to `item`."""
    key = compute_case_key(item.query, item.context, item.study.output_type)
    case = project.bad_cases.filter(key=key).first() or BadCase(project=project, key=key)
    if verdict.wrong_indexes or not case.pk:
        set_origin(case, item, verdict)
    return case


def set_origin(case: BadCase, item: Item, verdict: ItemVerdict) -> None:
    case.item, case.query, case.context = item, item.query, item.context
    case.output_type, case.top_k = item.study.output_type, item.study.top_k
    case.output = item.outputs[verdict.wrong_indexes[0] if verdict.wrong_indexes else 0]


def load_current_cases(records: Iterable[BadCase]) -> list[BadCase]:
    """Return `records` with the wrong output that their items' current judgements give."""
    cases = list(records)
    item_ids = [case.item_id for case in cases if case.item_id]
    items = Item.objects.filter(differs=True).select_related("study").in_bulk(item_ids)
    verdicts = load_verdicts(items.values())
    for case in cases:
        if (item := items.get(case.item_id)) and verdicts[item.pk].wrong_indexes:
            set_origin(case, item, verdicts[item.pk])
    return cases


def get_corrections[T: (Parse, Reply)](
    project: Project, output_class: type[T]
) -> list[tuple[BadCase, T]]:
    """Return the cases of the regression set whose correction is an `output_class`."""
    records = project.bad_cases.corrected().filter(output_type=output_class.type)
    return [
        (case, correction)
        for case in load_current_cases(records)
        if isinstance(correction := case.get_correction(), output_class)
    ]
