"""Imports a file uploaded to a study. A large one would slow a web process, so it gets a job."""

from collections.abc import Callable
from pathlib import Path

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from annotation.logs.models import Upload
from annotation.logs.storage import open_local_path
from annotation.logs.uploads import create_upload
from annotation.studies.labels import import_labels
from annotation.studies.models import Study
from evalsite.accounts.access import Request
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress
from evalsite.core.uploads import open_upload_path
from evalsite.jobs.runner import JobResult
from evalsite.jobs.services import get_function_path, start_job

MAX_INLINE_BYTES = 100_000


def import_uploaded_file(
    request: Request,
    function: Callable[..., JobResult],
    study: Study,
    file: UploadedFile[bytes],
    **arguments: str,
) -> HttpResponse:
    """Calls `function(study, path, progress, **arguments)`, in the request or in a job."""
    if (file.size or 0) <= MAX_INLINE_BYTES:
        with open_upload_path(file) as path:
            result = function(study, path, ignore_progress, **arguments)
        messages.success(request, result.message)
        return redirect(result.url)
    upload = create_upload(file, user=request.user)
    job = start_job(
        run_import_job,
        title=_("Importing %s") % upload.name,
        user=request.user,
        project=study.log.project,
        return_url=request.path,
        arguments={
            "function": get_function_path(function),
            "study_id": study.pk,
            "upload_id": upload.pk,
            **arguments,
        },
    )
    Upload.objects.filter(pk=upload.pk).update(job=job)
    return redirect(job)


def run_import_job(
    progress: Progress, function: str, study_id: int, upload_id: int, **arguments: str
) -> JobResult:
    """The upload survives a failure, so that the job can be retried."""
    study = Study.objects.filter(pk=study_id).first()
    upload = Upload.objects.filter(pk=upload_id).first()
    if study is None:
        raise InputError(_("The study was deleted."))
    if upload is None:
        raise InputError(_("The upload was cancelled. Upload the file again."))
    progress(0, _("Reading %s") % upload.name)
    with open_local_path(str(upload.file.name)) as path:
        result: JobResult = import_string(function)(study, path, progress, **arguments)
    upload.delete()
    return result


def import_labels_upload(study: Study, path: Path, progress: Progress) -> JobResult:
    return JobResult(study.get_absolute_url(), str(import_labels(study, path, progress)))
