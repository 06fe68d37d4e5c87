"""The import use case: store a log, then start its project's routine study."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.logs import imports, limits, uploads
from annotation.logs.mapping.spec import Mapping
from annotation.logs.models import Log, Upload
from annotation.logs.services import validate_names
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress
from evalsite.jobs.models import Job
from evalsite.jobs.runner import JobResult
from evalsite.jobs.services import cancel_job, dismiss_job, start_job
from evalsite.projects.models import DEFAULT_PROJECT_NAME, Project
from metrics.trends.services import start_routine_study

MAX_INLINE_BYTES = 3 * limits.MB  # a larger upload is imported by the worker


@dataclass
class ImportOptions:
    """What the user chose for an upload. Its JSON is also the arguments of `run_import_job`."""

    name: str = ""
    project: str = ""
    kind: str = ""
    mapping: Mapping = field(default_factory=Mapping)
    joins: uploads.Joins = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"mapping": self.mapping.to_json(), "joins": [*self.joins.items()]}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        mapping, joins = Mapping.from_json(data.get("mapping", {})), dict(data.get("joins", ()))
        return replace(cls(**data), mapping=mapping, joins=joins)


def import_log(path: Path | str, **options: Any) -> Log:
    """`options` are those of `annotation.logs.imports.import_log`."""
    log = imports.import_log(path, **options)
    start_routine_study(log)
    return log


def save_options(upload: Upload, options: ImportOptions) -> None:
    Upload.objects.filter(pk=upload.pk).update(options=options.to_json())


@transaction.atomic
def discard_upload(upload: Upload) -> None:
    if upload.job:
        cancel_job(upload.job)
        dismiss_job(upload.job)
    upload.delete()


def is_small(upload: Upload) -> bool:
    return uploads.estimate_size(upload) < MAX_INLINE_BYTES


def accept_upload(upload: Upload, options: ImportOptions) -> str:
    """Import a small upload, or start a job. Return the URL of the log or the job."""
    if not is_small(upload):
        return start_import_job(upload, options).get_absolute_url()
    if upload.job:
        dismiss_job(upload.job)
    return import_upload(upload, options)


def import_upload(
    upload: Upload, options: ImportOptions, progress: Progress = ignore_progress
) -> str:
    """Return the log's URL. Idempotent: an upload gives one log."""

    def complete_import(log: Log) -> None:
        if not Upload.objects.filter(pk=upload.pk, result_url="").select_for_update().exists():
            raise InputError(_("The upload was cancelled. Upload the file again."))
        uploads.complete_upload(upload, log.get_absolute_url())

    try:
        with uploads.open_upload_paths(upload, options.joins) as (path, joins):
            log = import_log(
                path,
                name=options.name,
                project=options.project,
                kind=options.kind,
                joins=joins,
                user=upload.user,
                progress=progress,
                on_create=complete_import,
                **vars(options.mapping),
            )
    except Exception:
        # A concurrent request may have taken the name and deleted the file.
        if result_url := uploads.get_result_url(upload):
            return result_url
        raise
    return log.get_absolute_url()


@transaction.atomic
def start_import_job(upload: Upload, options: ImportOptions) -> Job:
    """Idempotent: returns the upload's job if that has not failed or been cancelled."""
    upload = Upload.objects.select_for_update().get(pk=upload.pk)
    if upload.job and upload.job.state not in Job.RETRYABLE_STATES:
        return upload.job
    project_name = options.project or DEFAULT_PROJECT_NAME
    validate_names(options.name, project_name, upload.user)
    if upload.job:
        dismiss_job(upload.job)
    job = start_job(
        run_import_job,
        title=_("Importing %s") % options.name,
        user=upload.user,
        project=Project.objects.filter(name=project_name).first(),
        return_url=reverse("pages:preview_upload", args=[upload.pk]),
        arguments={"upload": upload.pk} | options.to_json(),
    )
    Upload.objects.filter(pk=upload.pk).update(job=job, options=options.to_json())
    return job


def run_import_job(progress: Progress, upload: int, **options: Any) -> JobResult:
    """A failure leaves the upload and its options, for the preview and for a retry."""
    instance = Upload.objects.filter(pk=upload).first()
    if instance is None:
        raise InputError(_("The uploaded file has expired or was removed. Upload it again."))
    url = instance.result_url or import_upload(instance, ImportOptions.from_json(options), progress)
    return JobResult(url)
