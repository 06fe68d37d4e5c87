from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, reselect, retarget

from annotation.logs import uploads
from annotation.logs.mapping.spec import Mapping
from annotation.logs.models import Log, Upload
from evalsite.accounts.access import Request
from evalsite.core.errors import InputError
from evalsite.core.forms import capture_form_errors
from evalsite.core.names import get_unused_name
from evalsite.pages.imports import services
from evalsite.pages.imports.forms import NewLogForm, TargetProjectForm, UploadForm
from evalsite.pages.imports.mapping_forms import (
    OUTPUT_TYPE_LABELS,
    LinesField,
    MappingForms,
    RowForm,
)
from evalsite.pages.imports.preview import Preview, check_readable, get_preview
from evalsite.pages.imports.services import ImportOptions
from evalsite.projects.access import any_engineer_required, filter_for_member
from evalsite.projects.models import Project
from evalsite.projects.selectors import get_default_project_name

# The options that do not say what a column means, so that a new inference keeps them.
VALUE_FIELDS = (
    "threshold",
    "unparsed",
    "intents",
    "skip",
    "drop",
    "slot_keys",
    "date_order",
    "time_zone",
)


@any_engineer_required
def upload_log(request: Request) -> HttpResponse:
    initial = {"project": request.GET.get("project") or get_default_project_name(request.user)}
    form = UploadForm(request.user, request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        with capture_form_errors(form):
            data = form.cleaned_data
            upload = uploads.create_upload(data["file"], data["others"], user=request.user)
            options = ImportOptions(
                project=data["project"], joins=uploads.get_default_joins(upload)
            )
            services.save_options(upload, options)
            try:
                if services.is_small(upload):
                    check_readable(upload)
            except InputError:
                upload.delete()
                raise
            return redirect("pages:preview_upload", upload.pk)
    return _render_page(request, "imports/upload.html", form=form)


@any_engineer_required
def preview_upload(request: Request, pk: int) -> HttpResponse:
    upload = get_object_or_404(Upload, pk=pk, user=request.user, main=None)
    job = upload.job
    if url := upload.result_url or (job and not job.is_over and job.get_absolute_url()):
        return _create_redirect(request, url)
    try:
        return (_submit_preview if request.method == "POST" else _show_preview)(request, upload)
    except Exception:
        # Another request may have imported or discarded the upload, which deletes its files.
        if (url := uploads.get_result_url(upload)) == "":
            raise
        return _create_redirect(request, url or reverse("pages:upload"))


@any_engineer_required
@require_POST
def discard_upload(request: Request, pk: int) -> HttpResponse:
    if upload := Upload.objects.filter(pk=pk, user=request.user, main=None).first():
        if upload.result_url:
            messages.info(request, _("This file has already been imported."))
            return redirect(upload.result_url)
        services.discard_upload(upload)
    return redirect("pages:upload")


def _create_redirect(request: Request, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def _show_preview(request: Request, upload: Upload) -> HttpResponse:
    options = ImportOptions.from_json(upload.options or {})
    if not TargetProjectForm(request.user, {"project": options.project}).is_valid():
        options.project = get_default_project_name(request.user)
    preview = get_preview(upload, options)
    initial = {
        "name": options.name or get_unused_name(uploads.get_stem(upload), Log),
        "project": options.project,
        "kind": options.kind or (preview.earlier_log or Log()).kind,
    }
    return _render_preview(request, upload, NewLogForm(request.user, initial=initial), preview)


def _submit_preview(request: Request, upload: Upload) -> HttpResponse:
    data = _apply_choice(request.POST)
    form, forms = NewLogForm(request.user, data), MappingForms(upload, data)
    is_named = form.is_valid()
    if not forms.is_valid():
        return _render_preview(request, upload, form, Preview(ImportOptions()), forms)
    mapping, joins = forms.get_mapping()
    options = ImportOptions(**form.cleaned_data, mapping=mapping, joins=joins)
    preview = _reinfer_mapping(upload, forms, options)
    is_refilled = preview is not None
    if preview is None:
        services.save_options(upload, options)
        if "import" in data and is_named:
            with capture_form_errors(form):
                return redirect(services.accept_upload(upload, options))
        preview = get_preview(upload, options)
    response = _render_preview(request, upload, form, preview)
    return reselect(retarget(response, "#mapping"), "#mapping") if is_refilled else response


def _reinfer_mapping(upload: Upload, forms: MappingForms, options: ImportOptions) -> Preview | None:
    """Return a preview with a new mapping, if the file's structure or its project was changed."""
    old = options.mapping
    joins = options.joins or uploads.get_default_joins(upload)
    structure: dict[str, Any] | None = forms.get_changed_structure()
    if structure is not None:
        mapping = Mapping(**structure, **{name: getattr(old, name) for name in VALUE_FIELDS})
    elif options.project != forms.row.cleaned_data["shown"].get("project", options.project):
        mapping = Mapping(encoding=old.encoding, sheet=old.sheet)
    else:
        return None
    options = replace(options, mapping=mapping, joins=joins)
    preview = get_preview(upload, options)
    if structure is None and not preview.earlier_log:
        return None
    services.save_options(upload, options)
    return preview


def _apply_choice(post: QueryDict) -> QueryDict:
    """A button that answers an `AmbiguityError` submits `choice=FIELD=VALUE`."""
    data = post.copy()
    name, _equals, value = post.get("choice", "").partition("=")
    if field := RowForm.base_fields.get(name):
        data[name] = f"{data.get(name, '')}\n{value}" if isinstance(field, LinesField) else value
    return data


def _render_preview(
    request: Request,
    upload: Upload,
    form: NewLogForm,
    preview: Preview,
    forms: MappingForms | None = None,
) -> HttpResponse:
    types = preview.options.mapping.output_types if preview.table else {}
    return _render_page(
        request,
        "imports/preview.html",
        upload=upload,
        form=form,
        forms=forms or MappingForms(upload, preview=preview),
        preview=preview,
        output_types={name: OUTPUT_TYPE_LABELS[value] for name, value in types.items()},
    )


def _render_page(request: Request, template: str, **context: Any) -> HttpResponse:
    projects = filter_for_member(Project, request.user).filter(is_example=False)
    return render(request, template, context | {"projects": projects})
