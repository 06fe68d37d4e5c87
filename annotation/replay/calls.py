"""Which rows a variant sends, which of them share a call, and each call's payload."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from annotation.endpoints.chat import build_messages
from annotation.endpoints.requests import Payload
from annotation.logs.selectors import Row, Selection, group_rows_by_query, iter_rows, sample_rows
from annotation.outputs.masking import contains_personal_data
from annotation.outputs.turns import SYSTEM, Turn, dump_turns
from annotation.replay.models import Variant

WITHOUT_OUTPUTS = Selection(models=())


@dataclass(frozen=True)
class CallPlan:
    row_groups: dict[int, list[int]]  # the rows of each call, by the first of them
    withheld_row_count: int


def plan_calls(variant: Variant) -> CallPlan:
    """Rows outside the sample stay not asked, even if an equal row is answered.

    Filling them in would bias the sample towards frequent queries.
    """
    replay, endpoint, log = variant.replay, variant.endpoint, variant.replay.log
    sampled = None
    if replay.size:
        selection = Selection(has_query=True)
        sampled = sample_rows(
            log, selection, seed=replay.seed, limit=replay.size, numeric_order=True
        )
    groups = group_rows_by_query(log, numbers=sampled, with_context=endpoint.takes_context)
    row_groups = {group[0]: group for group in groups}

    if variant.name in log.model_names:  # a retry
        selection = Selection(models=(variant.name,))
        for row in iter_rows(log, selection, numbers=list(row_groups), with_context=False):
            if row.outputs[0].is_answered:
                del row_groups[row.number]

    withheld_row_count = 0
    if endpoint.is_chat and replay.project.mask_personal_data and not endpoint.send_personal_data:
        for row_number in _find_personal_rows(variant, row_groups):
            withheld_row_count += len(row_groups.pop(row_number))
    return CallPlan(row_groups, withheld_row_count)


def _find_personal_rows(variant: Variant, row_numbers: Iterable[int]) -> list[int]:
    """Return the rows whose query or context contains personal data."""
    results: dict[int, bool] = {}  # by hash: a turn is in the context of many rows

    def is_personal(turn: Turn) -> bool:
        if (key := hash(turn)) not in results:
            results[key] = contains_personal_data(turn.to_json())
        return results[key]

    return [
        row.number
        for row in _read_rows(variant, row_numbers)
        if contains_personal_data(row.query)
        or any(map(is_personal, _get_logged_context(variant, row)))
    ]


def iter_payloads(variant: Variant, row_numbers: Iterable[int]) -> Iterator[tuple[int, Payload]]:
    endpoint = variant.endpoint
    for row in _read_rows(variant, row_numbers):
        context = _get_logged_context(variant, row)
        body_fields: dict[str, object] = {}
        if endpoint.is_chat:
            prompt = [Turn(SYSTEM, variant.system_prompt)] if variant.system_prompt else []
            body_fields["messages"] = build_messages([*prompt, *context], row.query)
            if variant.chat_model:
                body_fields["model"] = variant.chat_model
        turns = dump_turns(context) if endpoint.has_context_placeholder else []
        yield row.number, Payload(row.query, turns, body_fields)


def _read_rows(variant: Variant, row_numbers: Iterable[int]) -> Iterator[Row]:
    return iter_rows(
        variant.replay.log,
        WITHOUT_OUTPUTS,
        numbers=list(row_numbers),
        with_context=variant.endpoint.takes_context,
        full_context=True,
    )


def _get_logged_context(variant: Variant, row: Row) -> list[Turn]:
    """The variant's system prompt replaces a logged one."""
    return [turn for turn in row.context if not (variant.system_prompt and turn.role == SYSTEM)]
