"""The regression set, its check on a log, and a report's bad case summary."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.logs.models import Log
from annotation.studies.models import Study
from evalsite.core.forms import capture_form_errors
from evalsite.projects.access import ProjectRequest, member_required
from evalsite.projects.models import Project
from metrics.cases.causes import CauseShares
from metrics.cases.errors import has_errors
from metrics.cases.forms import SaveSetForm
from metrics.cases.regression import CheckStatus, check_log, count_checks
from metrics.cases.selectors import get_cause_shares, load_current_cases
from metrics.cases.services import save_regression_set
from metrics.cases.summary import get_summary_context

PAGE_SIZE = 50
PREVIEW_SIZE = 5


@member_required(Project)
def show_regression_set(request: ProjectRequest, project: Project) -> HttpResponse:
    """With `?all`, it also lists the stored cases that have no correction."""
    corrected = project.bad_cases.corrected()
    output_types = list(
        corrected.order_by("output_type").values_list("output_type", flat=True).distinct()
    )
    name = f"{project.name[:70]}-regression-{timezone.localdate()}"
    data = request.POST if request.method == "POST" else None
    form = SaveSetForm(data, output_types, initial={"name": name})
    if form.is_valid():
        with capture_form_errors(form):
            name = form.cleaned_data["name"]
            log = save_regression_set(project, name, request.user, form.get_output_type())
            messages.success(request, _("Saved. Replay it on a model, or export it."))
            return redirect(log)
    cases = project.bad_cases.all() if "all" in request.GET else corrected
    page = Paginator(cases.order_by("-changed_at", "pk"), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    context = {
        "project": project,
        "form": form,
        "output_types": output_types,
        "page": page,
        "cases": load_current_cases(page),
        "stored_count": project.bad_cases.count(),
    }
    return render(request, "cases/set.html", context)


@member_required(Study)
def show_study_summary(request: ProjectRequest, study: Study) -> HttpResponse:
    if not study.measures_correctness:
        return HttpResponse(status=204)
    causes = get_cause_shares(study)
    context = _get_check_context(study.log, study.model_names, causes)
    has_cases = bool(causes) or has_errors(study)
    return _render_fragment(request, context | {"study": study, "has_cases": has_cases})


@member_required(Log)
def show_log_summary(request: ProjectRequest, log: Log) -> HttpResponse:
    return _render_fragment(request, _get_check_context(log, log.model_names))


@member_required(Log)
def list_checks(request: ProjectRequest, log: Log) -> HttpResponse:
    context = _get_check_context(log, log.model_names)
    page = Paginator(context["checks"], PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "cases/checks.html", context | {"page": page, "shown_checks": page})


def _get_check_context(
    log: Log, model_names: list[str], causes: dict[str, CauseShares] | None = None
) -> dict[str, Any]:
    checks = check_log(log, model_names)
    return get_summary_context(causes, count_checks(checks, model_names)) | {
        "log": log,
        "checks": checks,
        "shown_checks": checks[:PREVIEW_SIZE],
        "has_unjudged": any(check.status == CheckStatus.UNJUDGED for check in checks),
    }


def _render_fragment(request: ProjectRequest, context: dict[str, Any]) -> HttpResponse:
    if not any(map(context.get, ("has_cases", "checks"))):
        return HttpResponse(status=204)
    return render(request, "cases/summary.html", context)
