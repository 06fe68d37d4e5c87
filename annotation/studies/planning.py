"""Validates the options of a new study and draws its sample. Nothing is stored here."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any
from uuid import uuid7

from django.utils.translation import gettext as _

from annotation.logs.models import Log
from annotation.logs.selection import get_metadata_value
from annotation.logs.selectors import keep_log_open
from annotation.outputs.types import OutputType
from annotation.studies.definitions import build_questions, get_definitions
from annotation.studies.members import count_available_raters
from annotation.studies.models import Question, Study
from annotation.studies.models.study import build_questionnaire
from annotation.studies.presets import PRESETS, Preset
from annotation.studies.sampling import Sample, draw_sample
from evalsite.accounts.models import User
from evalsite.core.errors import InputError

DEFAULT_SIZE = 200
USUAL_SIZES = range(100, 201)
DEFAULT_TOP_K = 10
MAX_TOP_K = 100
MAX_RATER_COUNT = 50
MAX_CANDIDATE_COUNT = 20


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    kind: str
    model_names: Sequence[str] = ()  # X first; by default the log's first models
    size: int | None = DEFAULT_SIZE  # None: every row
    raters: int | None = None
    seed: int | None = None
    since: date | None = None
    until: date | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    # These four take the syntax of `definitions`.
    scales: Sequence[str] = ()
    dimensions: Sequence[str] = ()
    vetoes: Sequence[str] = ()
    tags: Sequence[str] = ()
    shown_columns: Sequence[str] = ()
    top_k: int | None = None
    reuse: bool = True
    members: Sequence[User] = ()  # none: everyone in the project
    guidelines: str = ""


@dataclass(frozen=True)
class Plan:
    study: Study
    questions: list[Question]
    sample: Sample
    members: Sequence[User]


def get_setup(study: Study) -> dict[str, Any]:
    """Return the `StudyOptions` of `study` that can apply to another log."""
    return {
        "kind": study.kind,
        "model_names": study.model_names,
        "size": study.size,
        "raters": study.rater_count,
        "where": study.where,
        **get_definitions(study.questionnaire),
        "shown_columns": study.shown_columns,
        "top_k": study.top_k,
        "reuse": study.reuse,
        "members": list(study.members.all()),
        "guidelines": study.guidelines,
    }


@contextmanager
def open_plans(log: Log, options: StudyOptions, candidate_count: int = 0) -> Iterator[list[Plan]]:
    """Yield one plan, or one per candidate if a comparison has more than two models.

    `candidate_count` overrides the number that the critical values are corrected for.
    """
    with ExitStack() as stack:
        plans, studies = [], build_studies(log, options)
        with keep_log_open(log):
            for study, questions in studies:
                study.candidate_count = candidate_count or study.candidate_count
                sample = stack.enter_context(closing(draw_sample(study)))
                plans.append(Plan(study, questions, sample, options.members))
        yield plans


def build_studies(log: Log, options: StudyOptions) -> list[tuple[Study, list[Question]]]:
    """Return the unsaved studies that `options` define, each with its questions."""
    _validate_options(log, options)
    preset = PRESETS[options.kind]
    model_groups = _get_model_groups(log, preset, options.model_names)
    candidate_group = uuid7() if len(model_groups) > 1 else None
    rater_count = options.raters or _get_default_rater_count(log, preset, options.members)
    studies = []
    for model_names in model_groups:
        output_type = _get_output_type(log, preset, model_names)
        if options.top_k and output_type != OutputType.RESULTS:
            raise InputError(_("--top-k applies only to result lists."))
        study = Study(
            log=log,
            kind=options.kind,
            model_names=model_names,
            output_type=output_type,
            top_k=options.top_k or (DEFAULT_TOP_K if output_type == OutputType.RESULTS else None),
            shown_columns=list(dict.fromkeys(options.shown_columns)),
            guidelines=options.guidelines,
            reuse=options.reuse,
            size=options.size,
            seed=int(log.checksum[:8], 16) if options.seed is None else options.seed,
            since=options.since,
            until=options.until,
            where=dict(options.where),
            candidate_group=candidate_group,
            candidate_count=len(model_groups),
            stopping_rule=preset.stopping_rule,
            rater_count=rater_count,
            open_to_all=not options.members,
        )
        questions = build_questions(
            preset,
            scales=options.scales,
            dimensions=options.dimensions,
            vetoes=options.vetoes,
            tags=options.tags,
        )
        study.questionnaire = build_questionnaire(questions, model_names, output_type)
        studies.append((study, questions))
    return studies


def parse_size(text: str) -> int | None:
    if text.strip().lower() == "all":
        return None
    try:
        return int(text)
    except ValueError:
        raise _create_size_error(text) from None


def parse_conditions(conditions: Sequence[str]) -> dict[str, str]:
    """Parse values of `--where`."""
    where: dict[str, str] = {}
    for condition in conditions:
        column, separator, value = (part.strip() for part in condition.partition("="))
        if not separator or column in where:
            raise InputError(
                _("--where expects COLUMN=VALUE, once per column; got “%(condition)s”.")
                % {"condition": condition}
            )
        where[column] = value
    return where


def validate_rater_count(rater_count: int) -> None:
    if not 1 <= rater_count <= MAX_RATER_COUNT:
        raise _create_range_error("--raters", rater_count, 1, MAX_RATER_COUNT)


def _validate_options(log: Log, options: StudyOptions) -> None:
    if options.kind not in PRESETS:
        raise InputError(_("--kind must be one of: %(kinds)s.") % {"kinds": ", ".join(PRESETS)})
    if options.size is not None and not 1 <= options.size < 2**31:
        raise _create_size_error(str(options.size))
    if options.seed is not None and abs(options.seed) >= 2**63:
        raise _create_range_error("--seed", options.seed, 1 - 2**63, 2**63 - 1)
    if options.top_k is not None and not 1 <= options.top_k <= MAX_TOP_K:
        raise _create_range_error("--top-k", options.top_k, 1, MAX_TOP_K)
    if options.raters is not None:
        validate_rater_count(options.raters)
    for column in [*options.shown_columns, *options.where]:
        get_metadata_value(log, column)  # raises InputError for an unknown column


def _create_size_error(text: str) -> InputError:
    message = _("--size must be a number of rows from 1 up, or “all”; got “%(size)s”.")
    return InputError(message % {"size": text[:40]})


def _create_range_error(option: str, value: int, low: int, high: int) -> InputError:
    message = _("%(option)s must be from %(low)d to %(high)d; got %(value)s.")
    return InputError(message % {"option": option, "low": low, "high": high, "value": value})


def _get_default_rater_count(log: Log, preset: Preset, members: Sequence[User]) -> int:
    if preset.max_default_rater_count == 1:
        return 1
    member_count = count_available_raters(log.project_id, members)
    return max(1, min(preset.max_default_rater_count, member_count))


def _get_model_groups(log: Log, preset: Preset, chosen: Sequence[str]) -> list[list[str]]:
    """Return the model names of each study."""
    for name in chosen:
        if name not in log.model_names:
            raise InputError(
                _("The log has no model “%(name)s”. It has: %(names)s.")
                % {"name": name, "names": ", ".join(log.model_names) or "–"}
            )
        if chosen.count(name) > 1:
            raise InputError(_("The model “%(name)s” is chosen twice.") % {"name": name})
    has_fixed_count = preset.min_model_count == preset.max_model_count
    names = list(chosen or log.model_names[: preset.max_model_count if has_fixed_count else None])
    max_count = 1 + MAX_CANDIDATE_COUNT if preset.is_comparison else preset.max_model_count
    if not preset.min_model_count <= len(names) <= max_count:
        message = (
            _("This kind of study takes one model; got %(count)d.")
            if max_count == 1
            else _("This kind of study takes %(low)d to %(high)d models; got %(count)d.")
        )
        bounds = {"low": preset.min_model_count, "high": max_count}
        raise InputError(message % {"count": len(names), **bounds})
    return [[names[0], candidate] for candidate in names[1:]] if preset.is_comparison else [names]


def _get_output_type(log: Log, preset: Preset, model_names: Sequence[str]) -> str:
    """Parses are compared as such only for correctness. Otherwise their reply text is used."""
    output_types = {log.output_types[name] for name in model_names}
    if output_types == {OutputType.PARSE} and preset.measures_correctness:
        return OutputType.PARSE.value
    return (OutputType.RESULTS if output_types == {OutputType.RESULTS} else OutputType.REPLY).value
