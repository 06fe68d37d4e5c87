from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from annotation.logs.models import Log
from annotation.studies import creation, deletion, services
from annotation.studies.forms import EnlargeForm, LabelsForm, NewStudyForm, SettingsForm
from annotation.studies.labels import get_label_columns
from annotation.studies.members import get_known_raters
from annotation.studies.models import Study
from annotation.studies.planning import open_plans
from annotation.studies.uploads import import_labels_upload, import_uploaded_file
from annotation.studies.workload import get_notes, get_summary
from evalsite.core.forms import capture_error_messages, capture_form_errors
from evalsite.projects.access import ProjectRequest, member_required
from evalsite.projects.deletion import confirm_deletion

COPYABLE_STUDY_COUNT = 50
LISTED_EVENT_COUNT = 50


@member_required(Log)
def create_study(request: ProjectRequest, log: Log) -> HttpResponse:
    """htmx posts the form as it changes, to show the plan; only a plain POST stores it."""
    form = NewStudyForm(log, request.POST or None, request.GET)
    context = {"log": log, "form": form}
    if form.is_valid():
        with capture_form_errors(form), open_plans(log, form.get_options()) as plans:
            if not request.htmx:
                studies = creation.store_plans(plans, form.cleaned_data["name"], request.user)
                if len(studies) > 1:
                    names = ", ".join(f"{s.name} ({s.model_names[1]})" for s in studies)
                    messages.success(request, _("Studies created: %(names)s.") % {"names": names})
                return redirect(studies[0])
            context["summaries"] = {plan.study.model_names[-1]: get_summary(plan) for plan in plans}
            context["notes"] = get_notes(plans)
    if request.htmx:
        return render(request, "studies/plan.html", context)
    earlier = Study.objects.filter(log__project=log.project_id).values_list("name", flat=True)
    context["earlier_names"] = earlier[:COPYABLE_STUDY_COUNT]
    return render(request, "studies/new.html", context)


@member_required(Study)
def edit_settings(request: ProjectRequest, study: Study) -> HttpResponse:
    form = SettingsForm(study, request.POST or None)
    if form.is_valid():
        with capture_form_errors(form):
            services.update_study(study, request.user, **form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect(study)
    events = study.events.select_related("user")[:LISTED_EVENT_COUNT]
    context = {"study": study, "form": form, "events": events}
    return render(request, "studies/settings.html", context)


@member_required(Study)
def upload_labels(request: ProjectRequest, study: Study) -> HttpResponse:
    form = LabelsForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with capture_form_errors(form):
            file = form.cleaned_data["file"]
            return import_uploaded_file(request, import_labels_upload, study, file)
    context = {"study": study, "form": form, "columns": get_label_columns(study)}
    return render(request, "studies/labels.html", context)


@member_required(Study)
@require_POST
def enlarge_study(request: ProjectRequest, study: Study) -> HttpResponse:
    form = EnlargeForm(request.POST)
    with capture_error_messages(request):
        size = form.cleaned_data["size"] if form.is_valid() else None
        study = creation.enlarge_study(study, request.user, size)
    return redirect(study)


@member_required(Study)
@require_POST
def resume_study(request: ProjectRequest, study: Study) -> HttpResponse:
    with capture_error_messages(request):
        services.resume_study(study, request.user)
    return redirect(study)


@member_required(Study)
@require_POST
def exclude_rater(request: ProjectRequest, study: Study, pk: int) -> HttpResponse:
    rater = get_object_or_404(get_known_raters(study), pk=pk)
    with capture_error_messages(request):
        excluded = request.POST.get("left_out") == "yes"
        services.set_rater_excluded(study, rater, request.user, excluded=excluded)
    return redirect("reports:people", study.name)


@member_required(Study)
@require_POST
def archive_study(request: ProjectRequest, study: Study) -> HttpResponse:
    with capture_error_messages(request):
        services.set_study_archived(study, archived=request.POST.get("archived") == "yes")
    return redirect(study)


@member_required(Study)
def delete_study(request: ProjectRequest, study: Study) -> HttpResponse:
    success_url = study.log.get_absolute_url()
    return confirm_deletion(request, study, success_url=success_url, delete=deletion.delete_study)
