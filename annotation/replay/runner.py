"""Makes a replay's calls, stores each outcome as it arrives, and creates the new log."""

from collections.abc import Iterator
from functools import partial

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from annotation.endpoints import client
from annotation.endpoints.models import Endpoint
from annotation.endpoints.pool import CallOutcome
from annotation.logs.models import Log
from annotation.logs.notes import Note
from annotation.logs.services import create_derived_log
from annotation.replay.calls import CallPlan, iter_payloads, plan_calls
from annotation.replay.models import Call, Replay, Variant
from annotation.replay.outputs import get_output_type, get_response_error, iter_outputs
from evalsite.core.batches import delete_in_batches
from evalsite.core.names import get_unused_name
from evalsite.core.progress import Progress, ignore_progress


def run_replay(replay: Replay, progress: Progress = ignore_progress) -> Log:
    """Makes the calls that have no response yet, so it also resumes."""
    replay.acquire_run_token()
    replay.refresh_from_db(fields=["result"])
    if replay.result:
        return replay.result
    plans = {variant: _refresh_plan(variant) for variant in replay.variants.all()}
    call_count = sum(variant.call_count for variant in plans)
    answered_count = sum(variant.answered_count for variant in plans)

    def report_progress(completed_count: int) -> None:
        replay.check_run_token()
        progress(*client.format_call_progress(answered_count + completed_count, call_count))

    client.send_calls([_build_stream(*entry) for entry in plans.items()], report_progress)
    replay.check_run_token()
    progress(0.95, _("Storing the new log"))
    log = _create_result(replay, plans)
    delete_in_batches(Call.objects.filter(variant__in=plans, error=""))
    return log


def _refresh_plan(variant: Variant) -> CallPlan:
    """The endpoint or the project's masking may have changed since the replay was planned."""
    variant.endpoint = Endpoint.get_available(variant.endpoint.name, variant.replay.project)
    plan = plan_calls(variant)
    answered = variant.calls.filter(error="").values_list("row_number", flat=True)
    variant.call_count = len(plan.row_groups)
    variant.answered_count = len(plan.row_groups.keys() & set(answered))
    variant.withheld_row_count = plan.withheld_row_count
    variant.save(update_fields=["call_count", "answered_count", "withheld_row_count"])
    return plan


def _build_stream(variant: Variant, plan: CallPlan) -> client.CallStream[int]:
    return client.CallStream(
        variant.name,
        variant.endpoint,
        _iter_calls(variant, plan),
        store_outcomes=partial(_store_outcomes, variant),
        get_response_error=lambda _row_number, response: get_response_error(variant, response),
    )


def _iter_calls(variant: Variant, plan: CallPlan) -> Iterator[client.Call[int]]:
    """New calls first, then those that failed in an earlier run."""
    attempted = set(variant.calls.values_list("row_number", flat=True))
    failed = set(variant.calls.exclude(error="").values_list("row_number", flat=True))
    for row_number, payload in iter_payloads(variant, plan.row_groups.keys() - attempted):
        yield client.Call(row_number, payload)
    for row_number, payload in iter_payloads(variant, plan.row_groups.keys() & failed):
        yield client.Call(row_number, payload, has_failed_before=True)


@transaction.atomic
def _store_outcomes(variant: Variant, outcomes: dict[int, CallOutcome]) -> None:
    if not variant.replay.has_run_token(lock=True):
        return
    calls = [
        Call(variant=variant, row_number=number, response="" if error else response, error=error)
        for number, (response, error) in outcomes.items()
    ]
    Call.objects.bulk_create(
        calls,
        update_conflicts=True,
        update_fields=["response", "error"],
        unique_fields=["variant", "row_number"],
    )
    answered_count = F("answered_count") + sum(not call.error for call in calls)
    Variant.objects.filter(pk=variant.pk).update(answered_count=answered_count)


def _create_result(replay: Replay, plans: dict[Variant, CallPlan]) -> Log:
    def link_result(log: Log) -> None:
        replay.check_run_token(lock=True)
        replay.result = log
        replay.save(update_fields=["result"])

    output_types = {variant.name: get_output_type(variant) for variant in plans}
    note = gettext_noop(
        "Rows withheld from “%(model)s” because they contain personal data: %(count)d. "
        "They count as not asked."
    )
    return create_derived_log(
        replay.log,
        # Another log may have taken the name during the run.
        name=get_unused_name(replay.name, Log),
        outputs={
            variant.name: iter_outputs(variant, plan, output_types[variant.name])
            for variant, plan in plans.items()
        },
        output_types=output_types,
        notes=[
            Note(note, model=variant.name, count=variant.withheld_row_count)
            for variant in plans
            if variant.withheld_row_count
        ],
        user=replay.created_by,
        on_create=link_result,
    )
