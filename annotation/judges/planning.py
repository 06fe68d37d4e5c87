"""Validates a judge's options, and counts its calls before any is made."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import batched

from django.utils.translation import gettext as _

from annotation.endpoints.models import Endpoint
from annotation.judges.models import DEFAULT_POOL_SIZE, Judge, JudgeCall
from annotation.judges.pools import Pool, get_fixed_pool, iterate_pool_items
from annotation.judges.prompts import JudgeRequest, build_requests, get_default_prompt
from annotation.studies.locking import validate_open
from annotation.studies.models import Item, Study
from annotation.studies.sampling import clear_content
from evalsite.core.batches import BATCH_SIZE
from evalsite.core.errors import InputError
from evalsite.core.names import validate_name_input

MAX_POOL_SIZE = 20_000


@dataclass
class PlannedItem:
    """The equal rows of the pool, which share their requests."""

    item: Item  # without its content
    row_numbers: list[int]
    requests: list[JudgeRequest]  # without their bodies


@dataclass(frozen=True)
class JudgePlan:
    judge: Judge
    pool: Pool
    items: list[PlannedItem]
    request_hashes: set[str]
    pending_hashes: set[str]  # those without a stored response
    failed_hashes: set[str]  # those of them that were tried before
    character_count: int  # of the pending requests' messages
    example_messages: list[dict[str, str]]

    @property
    def call_count(self) -> int:
        return len(self.pending_hashes)

    @property
    def stored_count(self) -> int:
        return len(self.request_hashes) - self.call_count


def build_judge(
    study: Study,
    *,
    endpoint: str,
    name: str = "",
    chat_model: str = "",
    prompt: str = "",
    pool_size: int = DEFAULT_POOL_SIZE,
) -> Judge:
    """Returns an unsaved judge. `name` and `chat_model` default to the endpoint's."""
    validate_open(study)
    registered = Endpoint.get_available(endpoint, study.log.project)
    if not registered.is_chat:
        raise InputError(
            _("A judge needs a chat API, and “%(name)s” is not one.") % {"name": endpoint}
        )
    if not 1 <= pool_size <= MAX_POOL_SIZE:
        raise InputError(
            _("`pool_size` must be from 1 to %(limit)d; got %(size)d.")
            % {"limit": MAX_POOL_SIZE, "size": pool_size}
        )
    registered.validate_chat_options(chat_model, prompt)
    judge = Judge(
        study=study,
        name=name or registered.name,
        endpoint=registered,
        chat_model=chat_model or registered.chat_model,
        prompt=(prompt.replace("\r\n", "\n") or get_default_prompt(study)).strip(),
        pool_size=pool_size,
    )
    validate_name_input(judge.name)
    validate_no_conflict(judge)
    return judge


def validate_no_conflict(judge: Judge) -> None:
    """A name that has predictions keeps its endpoint, model and prompt."""
    fields = "endpoint_id", "chat_model", "prompt"
    same_name = judge.study.judges.filter(name=judge.name).exclude(prediction_set=None)
    if same_name.exclude(**{field: getattr(judge, field) for field in fields}).exists():
        raise InputError(
            _("The judge “%(name)s” has another endpoint, model or prompt. Give another name.")
            % {"name": judge.name}
        )


def plan_judge(judge: Judge) -> JudgePlan:
    pool = get_fixed_pool(judge.study, judge.pool_size)
    items: dict[object, PlannedItem] = {}
    lengths: dict[str, int] = {}
    example_messages: list[dict[str, str]] = []
    for row_number, item in iterate_pool_items(judge.study, pool):
        if (identity := item.get_identity()) not in items:
            items[identity] = PlannedItem(item, [], [])
            for request in build_requests(judge, item):
                messages = request.body_fields["messages"]
                lengths[request.hash] = sum(len(message["content"]) for message in messages)
                example_messages = example_messages or messages
                items[identity].requests.append(request._replace(body_fields={}))
            clear_content(item)
        items[identity].row_numbers.append(row_number)
    stored = get_stored_calls(judge, lengths)
    failed_hashes = {key for key, call in stored.items() if not call.is_answered}
    pending_hashes = (lengths.keys() - stored.keys()) | failed_hashes
    return JudgePlan(
        judge,
        pool,
        list(items.values()),
        set(lengths),
        pending_hashes,
        failed_hashes,
        sum(lengths[key] for key in pending_hashes),
        example_messages,
    )


def get_stored_calls(judge: Judge, request_hashes: Collection[str]) -> dict[str, JudgeCall]:
    """The project's calls by request hash. An answered one takes precedence over a failed one."""
    calls = JudgeCall.objects.filter(log__project=judge.study.log.project_id)
    return {
        call.request_hash: call
        for batch in batched(request_hashes, BATCH_SIZE, strict=False)
        for call in calls.filter(request_hash__in=batch).order_by("is_answered")
    }
