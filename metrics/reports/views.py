from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_http_methods

from annotation.logs.models import Log
from annotation.studies.models import Study
from evalsite.core.forms import capture_form_errors
from evalsite.projects.access import ProjectRequest, member_required
from metrics.reports import layout
from metrics.reports.case_list import CaseFilterForm, load_case_rows
from metrics.reports.formats import FORMATS
from metrics.reports.forms import SignOffForm
from metrics.reports.gate import get_note_required_message
from metrics.reports.leaderboard import build_leaderboard
from metrics.reports.models import SignOff
from metrics.reports.people import get_rater_activities
from metrics.reports.sections import comparison, leaderboard
from metrics.reports.selectors import Scope, get_report
from metrics.reports.services import sign_off
from metrics.results.caching import get_results

CASES_PER_PAGE = 50


@member_required(Study)
@require_http_methods(["GET", "POST"])
def show_report(request: ProjectRequest, study: Study) -> HttpResponse:
    form = SignOffForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with capture_form_errors(form):
            sign_off(study, user=request.user, **form.cleaned_data)
            return redirect("reports:detail", study.name)
    report = get_report(study, Scope.PAGE, _get_slice_column(request, study))
    if report.comparison:
        message = get_note_required_message(report.comparison, SignOff.Decision.SHIP)
        form.fields["note"].help_text = message
    context = {"study": study, "form": form, **layout.get_html_context(report)}
    return render(request, "reports/report.html", context)


@member_required(Study)
@require_GET
def download_report(request: ProjectRequest, study: Study) -> HttpResponse:
    if not (format := FORMATS.get(request.GET.get("format", "html"))):
        raise Http404
    report = get_report(study, slice_column=_get_slice_column(request, study))
    disposition = content_disposition_header(True, f"{study.name}.{format.extension}")
    headers = {"Content-Disposition": disposition}
    return HttpResponse(format.render(report), format.content_type, headers=headers)


@member_required(Study)
@require_GET
def show_analyses(request: ProjectRequest, study: Study) -> HttpResponse:
    """The fragment on a study's overview."""
    if not study.completed_round_count and not study.is_complete:
        return HttpResponse(status=204)
    report = get_report(study, Scope.RESULT)
    context = {"study": study, "rounds_chart": comparison.build_rounds_chart(report)}
    return render(request, "reports/analyses.html", context | layout.get_verdict_context(report))


@member_required(Study)
@require_GET
def list_cases(request: ProjectRequest, study: Study) -> HttpResponse:
    form = CaseFilterForm(get_results(study), request.GET)
    if not form.is_valid():
        raise Http404
    title, cases = form.get_case_list()
    page = Paginator(cases, CASES_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "study": study,
        "form": form,
        "title": title,
        "row_count": sum(row_count for _, row_count in cases),
        "page": page,
        "cases": list(load_case_rows(study, list(page))),
    }
    return render(request, "reports/cases.html", context)


@member_required(Study)
@require_GET
def list_people(request: ProjectRequest, study: Study) -> HttpResponse:
    context = {"study": study, "activities": get_rater_activities(study)}
    return render(request, "reports/people.html", context)


@member_required(Log)
@require_GET
def show_leaderboard(request: ProjectRequest, log: Log) -> HttpResponse:
    sections = [leaderboard.build_section(ranking) for ranking in build_leaderboard(log)]
    return render(request, "reports/leaderboard.html", {"log": log, "sections": sections})


def _get_slice_column(request: ProjectRequest, study: Study) -> str:
    column = request.GET.get("by", "")
    if column and column not in study.log.metadata_names:
        raise Http404
    return column
