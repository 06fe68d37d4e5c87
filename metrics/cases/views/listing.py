"""The bad case list, and triage from it."""

from itertools import groupby
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBadRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.outputs.types import OutputType
from annotation.studies.models import Study
from evalsite.core.forms import capture_error_messages
from evalsite.core.tables import create_table_response
from evalsite.projects.access import ProjectRequest, member_required
from evalsite.projects.models import Project
from metrics.cases.causes import sum_by_cause
from metrics.cases.exports import build_project_case_table, build_study_case_table
from metrics.cases.filters import NO_TAG, FilterForm
from metrics.cases.forms import TriageForm
from metrics.cases.listing import Case, get_cases, group_cases, iter_details, sum_by_tag
from metrics.cases.models import Cause, State
from metrics.cases.refreshing import mark_list_used
from metrics.cases.selectors import get_tag_names
from metrics.cases.services import apply_action

PAGE_SIZE = 50
LONG_OUTPUT_PAGE_SIZE = 25
MAX_TAG_SHARES = 8


@member_required(Project)
@never_cache  # Back must not show the rows as they were before triage
def list_cases(request: ProjectRequest, project: Project) -> HttpResponse:
    form = FilterForm(request.GET, project)
    cases = get_cases(form.studies)
    mark_list_used(project.pk, form.output_type)
    has_parses = form.output_type == OutputType.PARSE
    context = {"project": project, "form": form, "has_cases": bool(cases), "has_parses": has_parses}
    context |= _get_share_context([case for case in cases if not case.is_resolved], has_parses)
    if request.htmx:
        return render(request, "cases/list.html#shares", context)
    groups = group_cases(form.filter_cases(cases), form.output_type)
    rows = [(group, case) for group in groups for case in group.cases]
    page_size = PAGE_SIZE if has_parses else LONG_OUTPUT_PAGE_SIZE
    page = Paginator(rows, page_size).get_page(request.GET.get("page"))
    context |= {
        "page": page,
        "can_accept": any(case.entry.verdict.correct_index is not None for _, case in page),
        "groups": _load_page_groups(project, page),
        "tag_names": [] if has_parses else get_tag_names(project, form.studies),
    }
    return render(request, "cases/list.html", context)


def _get_share_context(cases: list[Case], has_parses: bool) -> dict[str, Any]:
    shares = sum_by_cause((case.cause, case.entry.share) for case in cases)
    if has_parses:
        return {"cause_shares": [(cause, shares[cause]) for cause in Cause]}
    untagged_share = sum(case.entry.share for case in cases if not case.tags)
    return {
        "tag_shares": [*[*sum_by_tag(cases).items()][:MAX_TAG_SHARES], (NO_TAG, untagged_share)],
        "out_of_scope_share": shares[Cause.NEW_REQUEST],
    }


def _load_page_groups(project: Project, rows: Any) -> list[Any]:
    groups_by_key = {case.entry.key: group for group, case in rows}
    details = iter_details(project.pk, [case for _, case in rows])
    return [
        (group, list(members))
        for group, members in groupby(details, lambda each: groups_by_key[each.case.entry.key])
    ]


@member_required(Project)
@require_POST
def triage_cases(request: ProjectRequest, project: Project) -> HttpResponse:
    """A request of the page's script gets the changed cell of each case."""
    form = TriageForm(request.POST, project)
    list_url = f"{reverse('cases:list', args=[project.name])}?{request.GET.urlencode()}"
    if not form.is_valid():
        if request.htmx:
            return HttpResponseBadRequest()
        messages.error(request, str(next(iter(form.errors.values()))[0]))
        return redirect(list_url)
    items = list(form.cleaned_data["items"])
    with capture_error_messages(request):
        records = apply_action(project, items, request.user, form.get_action())
        if request.htmx:
            rows = [
                (item.pk, Cause(record.cause), State(record.state), record.tags)
                for item, record in zip(items, records, strict=True)
            ]
            return render(request, "cases/changed_cells.html", {"rows": rows})
        return redirect(f"{list_url}#case-{items[0].pk}")
    return redirect(list_url)


@member_required(Project)
def export_cases(request: ProjectRequest, project: Project, format: str) -> HttpResponseBase:
    """Download the cases of the studies that the list shows."""
    studies = FilterForm(request.GET, project).studies
    with capture_error_messages(request):
        if len(studies) == 1:
            table = build_study_case_table(Study.get_by_name(studies[0].name))
        else:
            table = build_project_case_table(project, studies)
        return create_table_response(f"{project}-bad-cases", *table, format)
    return redirect("cases:list", project.name)
