"""Makes a judge's calls, stores each outcome as it arrives, and publishes the predictions."""

from collections.abc import Iterator, Mapping
from functools import partial

from django.db import transaction
from django.utils.translation import gettext as _

from annotation.endpoints import client
from annotation.endpoints.chat import parse_chat_response
from annotation.endpoints.models import Endpoint
from annotation.endpoints.pool import CallOutcome
from annotation.endpoints.requests import Payload
from annotation.judges.models import Judge, JudgeCall, PredictionSet
from annotation.judges.planning import (
    JudgePlan,
    PlannedItem,
    get_stored_calls,
    plan_judge,
)
from annotation.judges.predictions import RowPrediction, store_predictions
from annotation.judges.prompts import build_requests, parse_reply, remove_unstorable
from annotation.logs.models import Log
from annotation.outputs.types import Failed
from annotation.studies.locking import validate_open
from annotation.studies.questions.item_form import ItemForm
from annotation.studies.sampling import iterate_items
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress

type CallKey = tuple[str, ItemForm]  # the request's hash, and the form that its reply answers


def run_judge(judge: Judge, progress: Progress = ignore_progress) -> PredictionSet:
    """Makes the calls that have no stored response, so it also resumes."""
    assert judge.endpoint is not None
    validate_open(judge.study)
    endpoint = Endpoint.get_available(judge.endpoint.name, judge.study.log.project)
    judge.acquire_run_token()
    plan = plan_judge(judge)

    def report_progress(completed_count: int) -> None:
        judge.check_run_token()
        done_count = plan.stored_count + completed_count
        progress(*client.format_call_progress(done_count, len(plan.request_hashes)))

    if plan.call_count:
        store_outcomes = partial(_store_outcomes, judge.study.log_id)
        stream = client.CallStream(
            judge.name, endpoint, _iterate_calls(plan), store_outcomes, _get_response_error
        )
        client.send_calls([stream], report_progress)
    progress(0.95, _("Storing the predictions"))
    calls = get_stored_calls(judge, plan.request_hashes)
    rows = [row for planned in plan.items for row in _read_calls(planned, calls)]
    check_run_token = partial(judge.check_run_token, lock=True)
    return store_predictions(judge, plan.pool, rows, before_publish=check_run_token)


def _iterate_calls(plan: JudgePlan) -> Iterator[client.Call[CallKey]]:
    """New calls first, then those that failed in an earlier run."""
    new_hashes = plan.pending_hashes - plan.failed_hashes
    for unsent, has_failed_before in ((new_hashes, False), (set(plan.failed_hashes), True)):
        row_numbers = [
            planned.row_numbers[0]
            for planned in plan.items
            if any(request.hash in unsent for request in planned.requests)
        ]
        for _row_number, item in iterate_items(plan.judge.study, row_numbers):
            for request_hash, body_fields, form in build_requests(plan.judge, item):
                if request_hash in unsent:
                    unsent.remove(request_hash)
                    payload = Payload(body_fields=body_fields)
                    yield client.Call((request_hash, form), payload, has_failed_before)


def _get_response_error(key: CallKey, response: str) -> str:
    output = parse_chat_response(response)
    if isinstance(output, Failed):
        return output.reason
    try:
        parse_reply(key[1], output.text)
    except InputError as error:
        return str(error)
    return ""


@transaction.atomic
def _store_outcomes(log_id: int, outcomes: dict[CallKey, CallOutcome]) -> None:
    """An unusable response is stored as answered too: it was paid for."""
    if not Log.objects.select_for_update(no_key=True).filter(pk=log_id).exists():
        return
    calls = []
    for (request_hash, _form), (response, error) in outcomes.items():
        reply = "" if error else remove_unstorable(parse_chat_response(response).to_text())
        fields = {"is_answered": bool(response), "error": error, "reply": reply}
        calls.append(JudgeCall(log_id=log_id, request_hash=request_hash, **fields))
    hashes = [call.request_hash for call in calls]
    JudgeCall.objects.filter(log=log_id, request_hash__in=hashes, is_answered=False).delete()
    JudgeCall.objects.bulk_create(calls, ignore_conflicts=True)


def _read_calls(planned: PlannedItem, calls: Mapping[str, JudgeCall]) -> list[RowPrediction]:
    """A row needs a usable reply in every order: one order alone would carry position bias."""
    row = RowPrediction(0, planned.item.pk, planned.item.parsed)
    if errors := [error for request in planned.requests if (error := calls[request.hash].error)]:
        row = row._replace(error=errors[0])
    else:
        (answers, rationale), *swapped = (
            parse_reply(request.form, calls[request.hash].reply) for request in planned.requests
        )
        swapped_answers = swapped[0][0] if swapped else None
        row = row._replace(answers=answers, swapped_answers=swapped_answers, rationale=rationale)
    return [row._replace(row_number=number) for number in planned.row_numbers]
