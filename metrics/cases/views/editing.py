"""The page of one bad case."""

from dataclasses import replace

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.outputs.types import Output, OutputType, Reply
from evalsite.core.forms import capture_form_errors
from evalsite.projects.access import ProjectRequest, member_required
from evalsite.projects.deletion import confirm_deletion
from evalsite.projects.models import Project
from metrics.cases.case_forms import CASE_FORMS
from metrics.cases.errors import ItemVerdict, load_verdicts
from metrics.cases.listing import get_item_listing
from metrics.cases.models import BadCase, State
from metrics.cases.selectors import get_case_items, get_item_case, get_tag_names, set_origin
from metrics.cases.services import get_correct_output, update_case


@member_required(Project)
def edit_item_case(request: ProjectRequest, project: Project, pk: int) -> HttpResponse:
    """Opened from the list, whose filters are in the query string."""
    item = get_object_or_404(get_case_items(project), pk=pk)
    verdict = load_verdicts([item])[pk]
    filters = request.GET.copy()
    filters.pop("draft", None)
    return_url = f"{reverse('cases:list', args=[project.name])}?{filters.urlencode()}#case-{pk}"
    return _edit_case(request, get_item_case(project, item, verdict), verdict, return_url)


@member_required(Project)
def edit_stored_case(request: ProjectRequest, project: Project, pk: int) -> HttpResponse:
    """Opened from the regression set, which outlives the studies that it came from."""
    case = get_object_or_404(project.bad_cases, pk=pk)
    verdict = load_verdicts([case.item])[case.item.pk] if case.item else ItemVerdict()
    if case.item and verdict.wrong_indexes:
        set_origin(case, case.item, verdict)
    return _edit_case(request, case, verdict, reverse("cases:regression_set", args=[project.name]))


@member_required(Project)
def delete_case(request: ProjectRequest, project: Project, pk: int) -> HttpResponse:
    success_url = reverse("cases:regression_set", args=[project.name])
    return confirm_deletion(
        request, get_object_or_404(project.bad_cases, pk=pk), success_url=success_url
    )


def _edit_case(
    request: ProjectRequest, case: BadCase, verdict: ItemVerdict, return_url: str
) -> HttpResponse:
    studies = [case.item.study] if case.item else []
    listed = case.item and get_item_listing(case.item, verdict, case.key)
    tags = verdict.tags if case.tags is None else case.tags
    state = State.OPEN if listed and listed.is_broken_again else case.state
    drafts = _get_drafts(case, verdict)
    form = CASE_FORMS[case.output_type](
        request.POST if request.method == "POST" else None,
        case=case,
        draft=drafts.get(request.GET.get("draft", ""), (None, None))[1],
        initial={"cause": case.cause, "state": state, "note": case.note, "tags": list(tags)},
        tag_names=[*get_tag_names(case.project, studies), *tags],
    )
    if form.is_valid():
        with capture_form_errors(form):
            update_case(case, request.user, **form.get_changes())
            return redirect(return_url)
    context = {
        "project": case.project,
        "case": case,
        "listed": listed,
        "outputs": _get_labelled_outputs(case, verdict),
        "drafts": [(name, label) for name, (label, _output) in drafts.items()],
        "form": form,
        "return_url": return_url,
    }
    return render(request, "cases/case.html", context)


def _get_drafts(case: BadCase, verdict: ItemVerdict) -> dict[str, tuple[str, Output]]:
    """Return the outputs that a correction can start from, with their labels, by name."""
    drafts, output = {}, case.get_output()
    if case.item and (correct := get_correct_output(case.item, verdict)) and verdict.wrong_indexes:
        drafts["correct"] = _("The correct output"), correct
    if case.item and case.item.reference and case.output_type == OutputType.REPLY:
        reply = replace(Reply.from_json(case.output), text=case.item.reference)
        drafts["reference"] = _("The reference"), reply
    if output.to_text():
        drafts["output"] = _("The wrong output"), output
    return drafts


def _get_labelled_outputs(
    case: BadCase, verdict: ItemVerdict
) -> list[tuple[str, Output, bool | None]]:
    """Return each distinct output with its model's name, and whether it was judged correct."""
    if not case.item:
        return [(_("Output"), case.get_output(), False)]
    is_judged = verdict != ItemVerdict()
    outputs = case.item.get_outputs()[: None if case.item.differs else 1]
    return [
        (
            case.item.study.model_names[i],
            output,
            i not in verdict.wrong_indexes if is_judged else None,
        )
        for i, output in enumerate(outputs)
    ]
