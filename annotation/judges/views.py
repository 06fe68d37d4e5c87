"""The actions on judges. Their figures are on the pages `reports:judges` and `reports:judge`."""

from typing import Any

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from annotation.judges import imports, services
from annotation.judges.exports import get_predictions_table
from annotation.judges.forms import ConversionForm, JudgeForm, PredictionsForm
from annotation.judges.planning import plan_judge
from annotation.judges.selectors import get_judge
from annotation.studies.models import Study
from annotation.studies.uploads import import_uploaded_file
from evalsite.core.forms import capture_error_messages, capture_form_errors
from evalsite.core.tables import create_table_response
from evalsite.projects.access import ProjectRequest, member_required


@member_required(Study)
def create_judge(request: ProjectRequest, study: Study) -> HttpResponse:
    """`?copy=NAME` starts from the settings of another judge of the study."""
    initial: dict[str, Any] = {}
    if original := study.judges.filter(name=request.GET.get("copy")).first():
        initial = {field: getattr(original, field) for field in services.SETTING_FIELDS}
        initial["name"] = f"{original.name}-2"
    form = JudgeForm(request.POST or None, study=study, initial=initial)
    plan = None
    if form.is_valid():
        with capture_form_errors(form):
            plan = plan_judge(form.build_judge())
            # Calls cost money, so a run starts only with the count that the user has seen.
            if request.POST.get("calls") == str(plan.call_count):
                return redirect(services.start_judge(services.save_judge(plan.judge), request.user))
    context = {"study": study, "form": form, "plan": None if form.errors else plan}
    return render(request, "judges/create.html", context)


@member_required(Study)
def import_predictions(request: ProjectRequest, study: Study) -> HttpResponse:
    form = PredictionsForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with capture_form_errors(form):
            file, name = form.cleaned_data["file"], form.cleaned_data["name"]
            return import_uploaded_file(
                request, imports.import_predictions_upload, study, file, name=name
            )
    return render(request, "judges/import.html", {"study": study, "form": form})


@member_required(Study)
def convert_annotator(request: ProjectRequest, study: Study) -> HttpResponse:
    form = ConversionForm(request.POST or None, study=study)
    if form.is_valid():
        with capture_form_errors(form):
            username = form.cleaned_data["annotator"].username
            summary = imports.convert_annotator(study, username, user=request.user)
            messages.success(request, str(summary))
            if study.closed_at:
                return redirect("reports:judges", study.name)
            return redirect(summary.judge)
    return render(request, "judges/convert.html", {"study": study, "form": form})


@member_required(Study)
@require_POST
def set_assisting_judge(request: ProjectRequest, study: Study) -> HttpResponse:
    with capture_error_messages(request):
        name = request.POST.get("judge")
        services.set_assisting_judge(study, get_judge(study, name) if name else None)
    return redirect("reports:judges", study.name)


@member_required(Study)
@require_POST
def resume_judge(request: ProjectRequest, study: Study, judge: int) -> HttpResponse:
    instance = get_object_or_404(study.judges, pk=judge)
    with capture_error_messages(request):
        return redirect(services.start_judge(instance, request.user))
    return redirect(instance)


@member_required(Study)
@require_POST
def delete_judge(request: ProjectRequest, study: Study, judge: int) -> HttpResponse:
    instance = get_object_or_404(study.judges, pk=judge)
    with capture_error_messages(request):
        services.delete_judge(instance)
        messages.success(request, _("“%s” was deleted.") % instance.name)
    return redirect("reports:judges", study.name)


@member_required(Study)
def export_predictions(request: ProjectRequest, study: Study, judge: int) -> FileResponse:
    instance = get_object_or_404(study.judges, pk=judge)
    return create_table_response(
        f"{study.name}-{instance.name}", *get_predictions_table(instance), "csv"
    )
