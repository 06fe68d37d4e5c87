"""All writes of bad cases."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.logs.models import Log
from annotation.logs.rows import Row
from annotation.logs.services import create_log
from annotation.outputs.turns import load_turns
from annotation.outputs.types import Output, OutputStatus, OutputType, Parse
from annotation.studies.models import Item
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.projects.models import Project
from metrics.cases.errors import ItemVerdict, load_verdicts
from metrics.cases.models import BadCase, State
from metrics.cases.selectors import get_item_case

ORIGIN_FIELDS = "item", "query", "context", "output_type", "output", "top_k"

type Changes = dict[str, Any]
type Action = Callable[[BadCase, Item, ItemVerdict], Changes]


def update_case(case: BadCase, user: User, **changes: Any) -> BadCase:
    """Write only `changes` and the case's origin, so that concurrent edits of others survive."""
    if "state" in changes:
        changes["fixed_at"] = timezone.now() if changes["state"] == State.FIXED else None
    values = {field: getattr(case, field) for field in ORIGIN_FIELDS} | changes
    stored, _is_new = BadCase.objects.update_or_create(
        project=case.project, key=case.key, defaults=values | {"changed_by": user}
    )
    return stored


def apply_action(
    project: Project, items: Sequence[Item], user: User, action: Action
) -> list[BadCase]:
    """Update the case of each item, all or none. The result is in the order of `items`."""
    verdicts = load_verdicts(items)
    cases = [get_item_case(project, item, verdicts[item.pk]) for item in items]
    changes = [
        action(case, item, verdicts[item.pk]) for case, item in zip(cases, items, strict=True)
    ]
    with transaction.atomic():
        return [update_case(case, user, **each) for case, each in zip(cases, changes, strict=True)]


def set_fields(**changes: Any) -> Action:
    return lambda case, item, verdict: changes


def set_tag(tag: str, *, is_present: bool) -> Action:
    def get_changes(case: BadCase, item: Item, verdict: ItemVerdict) -> Changes:
        tags = set(verdict.tags if case.tags is None else case.tags)
        return {"tags": sorted(tags | {tag} if is_present else tags - {tag})}

    return get_changes


def set_intent(intent: str) -> Action:
    """An empty `intent` means out of scope. Slots are only kept from a parse of that intent."""

    def get_changes(case: BadCase, item: Item, verdict: ItemVerdict) -> Changes:
        if case.output_type != OutputType.PARSE:
            raise InputError(_("“%s” has no intent to correct: its output is not a parse.") % case)
        if isinstance(current := case.get_correction(), Parse) and current.intent == intent:
            return {}
        if (
            isinstance(correct := get_correct_output(item, verdict), Parse)
            and correct.intent == intent
        ):
            return build_correction(case, correct)
        if intent and case.output["intent"] == intent:
            message = _(
                "The output for “%(query)s” already has the intent “%(intent)s”. Edit its slots."
            )
            raise InputError(message % {"query": case, "intent": intent})
        return build_correction(case, Parse(intent), intent_only=bool(intent))

    return get_changes


def accept_correct_output(case: BadCase, item: Item, verdict: ItemVerdict) -> Changes:
    if not (output := get_correct_output(item, verdict)):
        raise InputError(_("No model’s output for “%s” was judged correct.") % case)
    return build_correction(case, output)


def get_correct_output(item: Item, verdict: ItemVerdict) -> Output | None:
    return None if verdict.correct_index is None else item.get_outputs()[verdict.correct_index]


def build_correction(case: BadCase, output: Output | None, *, intent_only: bool = False) -> Changes:
    if output and output.status == OutputStatus.OK and output == case.get_output():
        raise InputError(_("The correction is the same as the wrong output."))
    if isinstance(output, Parse):
        output = replace(output, reply="", ranking=())
    return {"correction": output and output.to_json(), "intent_only": intent_only}


def save_regression_set(project: Project, name: str, user: User, output_type: str) -> Log:
    """Store the corrected cases of `output_type` as a test set without models, for replay."""
    cases = project.bad_cases.corrected().filter(output_type=output_type)
    if not cases.exists():
        raise InputError(_("No case has been corrected yet."))
    rows = _build_rows(cases.iterator(chunk_size=200))
    return create_log(rows, name=name, project=project, kind=Log.Kind.TEST_SET, user=user)


def _build_rows(cases: Iterable[BadCase]) -> Iterable[Row]:
    for case in cases:
        row = Row(query=case.query, context=load_turns(case.context))
        if isinstance(correction := case.get_correction(), Parse):
            yield replace(row, expected=correction)
        elif correction:
            yield replace(row, reference=correction.to_text())
