"""Converts a variant's stored responses to typed outputs."""

import json
from collections.abc import Iterator
from itertools import batched

from django.db.models import F
from django.utils.translation import gettext as _

from annotation.endpoints.chat import parse_chat_response
from annotation.logs.mapping.spec import OutputPaths
from annotation.logs.selectors import iter_rows
from annotation.logs.transform.responses import parse_responses
from annotation.outputs.registry import TYPE_KEYS, load_output
from annotation.outputs.types import Failed, Output, OutputType, Parse, Reply
from annotation.replay.calls import WITHOUT_OUTPUTS, CallPlan
from annotation.replay.models import Variant
from evalsite.core.batches import BATCH_SIZE
from evalsite.core.errors import InputError

INSPECTED_RESPONSE_COUNT = 100


def get_response_error(variant: Variant, response: str) -> str:
    output = parse_chat_response(response) if variant.endpoint.has_chat_responses else None
    return output.reason if isinstance(output, Failed) else ""


def get_output_type(variant: Variant) -> OutputType:
    log, endpoint = variant.replay.log, variant.endpoint
    if variant.name in log.output_types:  # a retry
        return OutputType(log.output_types[variant.name])
    calls = variant.calls.filter(error="").values_list("response", flat=True)
    responses = calls[:INSPECTED_RESPONSE_COUNT]
    if endpoint.is_chat:
        # A chat model that is prompted to classify replies with the project's intent names.
        texts = [parse_chat_response(response).to_text().strip() for response in responses]
        intents = set(log.project.intents.values_list("name", flat=True))
        is_classifier = log.has_parses and 2 * sum(text in intents for text in texts) > len(texts)
        return OutputType.PARSE if is_classifier else OutputType.REPLY
    if endpoint.paths:
        is_reply = endpoint.has_chat_responses or endpoint.paths.keys() == {"reply"}
        return OutputType.REPLY if is_reply else OutputType.PARSE
    keys = {key for response in responses for key in json.loads(response)}
    if keys & {"slots", "ranking"}:
        return OutputType.PARSE
    return next((TYPE_KEYS[key] for key in TYPE_KEYS if key in keys), OutputType.PARSE)


def iter_outputs(
    variant: Variant, plan: CallPlan, output_type: OutputType
) -> Iterator[tuple[list[int], Output]]:
    """Yields each call's rows and output. A response that cannot be read becomes a failed call."""
    failed_calls = variant.calls.exclude(error="").values_list("row_number", "error")
    errors = {number: error for number, error in failed_calls if number in plan.row_groups}
    for row_number, error in errors.items():
        yield plan.row_groups[row_number], Failed(error)

    row_numbers = sorted(plan.row_groups.keys() - errors.keys())
    unreadable: dict[str, list[int]] = {}
    outputs = _read_responses(variant, row_numbers, output_type)
    for row_number, output in zip(row_numbers, outputs, strict=True):
        if isinstance(output, Failed):
            unreadable.setdefault(output.reason, []).append(row_number)
        yield plan.row_groups[row_number], output
    for error, numbers in unreadable.items():
        _mark_failed(variant, numbers, error)

    if plan.row_groups and len(row_numbers) == sum(map(len, unreadable.values())):
        raise InputError(
            _("Every call to “%(name)s” failed. %(reason)s")
            % {"name": variant.name, "reason": variant.get_failure_groups()[0].error}
        )


def _read_responses(
    variant: Variant, row_numbers: list[int], output_type: OutputType
) -> Iterator[Output]:
    endpoint, responses = variant.endpoint, _iter_responses(variant, row_numbers)
    if endpoint.has_chat_responses:
        replies = map(parse_chat_response, responses)
        if output_type == OutputType.REPLY:
            return replies
        return (_convert_to_parse(variant, reply) for reply in replies)
    if not endpoint.paths and output_type != OutputType.PARSE:
        return (_load_response(response, output_type) for response in responses)
    parses = _parse_with_paths(variant, row_numbers, responses)
    if output_type == OutputType.PARSE:
        return parses
    return (parse.to_reply() if isinstance(parse, Parse) else parse for parse in parses)


def _iter_responses(variant: Variant, row_numbers: list[int]) -> Iterator[str]:
    """In small batches, since a response may have 1 MB."""
    for batch in batched(row_numbers, 100, strict=False):
        calls = variant.calls.filter(row_number__in=batch).order_by("row_number")
        responses = list(calls.values_list("response", flat=True))
        if len(responses) < len(batch):
            variant.replay.check_run_token()
        yield from responses


def _parse_with_paths(
    variant: Variant, row_numbers: list[int], responses: Iterator[str]
) -> Iterator[Parse | Failed]:
    log, endpoint = variant.replay.log, variant.endpoint
    paths = OutputPaths(**endpoint.paths)
    if not endpoint.paths:  # read like a log's cell that contains a parse
        paths, responses = OutputPaths("cell"), (f'{{"cell":{text}}}' for text in responses)
    rows = iter_rows(log, WITHOUT_OUTPUTS, numbers=row_numbers, with_context=False)
    return parse_responses(
        zip((row.query for row in rows), responses, strict=True),
        paths,
        unparsed=_get_unparsed_values(variant),
        slot_keys=endpoint.slot_keys,
        threshold=log.threshold,
    )


def _convert_to_parse(variant: Variant, reply: Reply | Failed) -> Parse | Failed:
    if isinstance(reply, Failed):
        return reply
    intent = reply.text.strip()
    unparsed_values = {value.strip().lower() for value in _get_unparsed_values(variant)}
    return Parse("" if intent.lower() in unparsed_values else intent)


def _load_response(response: str, output_type: OutputType) -> Output:
    """Reads a reply or a result list in the JSON form of `export log`."""
    try:
        output = load_output(json.loads(response))
    except ValueError, TypeError, AttributeError, KeyError:
        output = None
    if output is not None and getattr(output, "type", None) == output_type:
        return output
    return Failed(_("The response is not an output of the type %(type)s.") % {"type": output_type})


def _get_unparsed_values(variant: Variant) -> list[str]:
    return [*variant.replay.log.mapping.get("unparsed", []), *variant.endpoint.unparsed]


def _mark_failed(variant: Variant, row_numbers: list[int], error: str) -> None:
    for batch in batched(row_numbers, BATCH_SIZE, strict=False):
        variant.calls.filter(row_number__in=batch).update(response="", error=error)
    answered_count = F("answered_count") - len(row_numbers)
    Variant.objects.filter(pk=variant.pk).update(answered_count=answered_count)
