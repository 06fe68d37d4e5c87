"""Validates a replay's options, and counts its calls before any is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.utils.translation import gettext as _

from annotation.endpoints.models import Endpoint
from annotation.logs import limits
from annotation.logs.mapping.validation import MAX_NAME_LENGTH, RESERVED_NAMES
from annotation.logs.models import Log
from annotation.replay.calls import plan_calls
from annotation.replay.models import Replay, Variant
from annotation.studies import planning as study_planning
from evalsite.core.errors import InputError
from evalsite.core.names import validate_name_input

DEFAULT_CHAT_SIZE = 200
MAX_VARIANT_COUNT = 8

type Size = int | Literal["all"] | None


@dataclass(frozen=True)
class VariantOptions:
    """A model to add to the log. `name` defaults to the endpoint's."""

    endpoint: str
    name: str = ""
    chat_model: str = ""
    system_prompt: str = ""


@dataclass(frozen=True)
class ReplayPlan:
    """An unsaved replay."""

    replay: Replay
    variants: list[Variant]

    @property
    def call_count(self) -> int:
        return sum(variant.call_count for variant in self.variants)

    @property
    def withheld_row_count(self) -> int:
        return max(variant.withheld_row_count for variant in self.variants)

    def has_settings_of(self, replay: Replay) -> bool:
        stored_settings = _get_settings(replay, list(replay.variants.all()))
        return _get_settings(self.replay, self.variants) == stored_settings


def plan_replay(
    source: Log, options: Sequence[VariantOptions], *, name: str, size: Size = None, seed: int = 0
) -> ReplayPlan:
    """`size` defaults to every row, or to DEFAULT_CHAT_SIZE if an endpoint is a chat API."""
    if not 1 <= len(options) <= MAX_VARIANT_COUNT:
        raise InputError(
            _("A replay takes from 1 to %(limit)d models; got %(count)d.")
            % {"limit": MAX_VARIANT_COUNT, "count": len(options)}
        )
    if isinstance(size, int) and size < 1:
        raise InputError(_("`size` must be above 0; got %(size)d.") % {"size": size})
    if not 0 <= seed < 2**63:
        raise InputError(_("`seed` must be from 0 to 2⁶³ − 1; got %(seed)d.") % {"seed": seed})
    replay = Replay(name=name, project=source.project, source=source, seed=seed)
    variants = [_build_variant(replay, variant_options) for variant_options in options]
    _validate_model_names(source, [variant.name for variant in variants])
    if size is None and any(variant.endpoint.is_chat for variant in variants):
        size = DEFAULT_CHAT_SIZE
    replay.size = size if isinstance(size, int) and size < source.row_count else None
    plan = _count_calls(replay, variants)
    for variant in variants:
        if not variant.call_count:
            raise InputError(_get_no_calls_message(variant))
    return plan


def plan_retry(earlier: Replay, *, name: str) -> ReplayPlan:
    """Plans the failed and withheld calls of `earlier`, into another log."""
    log = earlier.result
    if log is None or not (earlier.failed_count or earlier.withheld_row_count):
        raise InputError(
            _("“%(name)s” is not a finished replay with failed calls.") % {"name": earlier.name}
        )
    replay = Replay(
        name=name, project=log.project, source=log, size=earlier.size, seed=earlier.seed
    )
    variants = [
        Variant(
            replay=replay,
            name=variant.name,
            endpoint=Endpoint.get_available(variant.endpoint.name, log.project),
            chat_model=variant.chat_model,
            system_prompt=variant.system_prompt,
        )
        for variant in earlier.variants.all()
    ]
    if not _count_calls(replay, variants).call_count:
        raise InputError(_get_no_calls_message(max(variants, key=lambda v: v.withheld_row_count)))
    return ReplayPlan(replay, [variant for variant in variants if variant.call_count])


def parse_size(text: str) -> Size:
    if not text:
        return None
    size = study_planning.parse_size(text)
    return "all" if size is None else size


def _build_variant(replay: Replay, options: VariantOptions) -> Variant:
    endpoint = Endpoint.get_available(options.endpoint, replay.project)
    endpoint.validate_chat_options(options.chat_model, options.system_prompt)
    return Variant(
        replay=replay,
        name=options.name or endpoint.name,
        endpoint=endpoint,
        chat_model=options.chat_model or endpoint.chat_model,
        system_prompt=options.system_prompt,
    )


def _validate_model_names(source: Log, names: list[str]) -> None:
    if len(source.model_names) + len(names) > limits.MODELS:
        raise InputError(_("A log holds at most %d models.") % limits.MODELS)
    for name in names:
        if name in RESERVED_NAMES or name in source.score_names or len(name) > MAX_NAME_LENGTH:
            raise InputError(_("“%s” cannot be the name of a model.") % name[:MAX_NAME_LENGTH])
        validate_name_input(name)
        if [*source.model_names, *names].count(name) > 1:
            raise InputError(
                _("Two models would be named “%(name)s”. Give the new one another name.")
                % {"name": name}
            )


def _count_calls(replay: Replay, variants: list[Variant]) -> ReplayPlan:
    # An unfinished replay may be resumed although a log has since taken its name.
    if not Replay.objects.filter(name=replay.name, result=None).exists():
        Log.validate_new_name(replay.name)
    for variant in variants:
        plan = plan_calls(variant)
        variant.call_count = len(plan.row_groups)
        variant.withheld_row_count = plan.withheld_row_count
    return ReplayPlan(replay, variants)


def _get_no_calls_message(variant: Variant) -> str:
    if not variant.withheld_row_count:
        return _("The log has no query to send.")
    return _(
        "Every row to send contains personal data, and the endpoint “%(name)s” "
        "was not registered with --send-personal-data."
    ) % {"name": variant.endpoint.name}


def _get_settings(replay: Replay, variants: list[Variant]) -> object:
    models = [(v.name, v.endpoint_id, v.chat_model, v.system_prompt) for v in variants]
    return replay.source_id, replay.size, replay.seed, models
