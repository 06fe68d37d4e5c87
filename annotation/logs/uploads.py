"""Files that were uploaded through a browser or the API, until they are imported or expire."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotation.logs import limits
from annotation.logs.models import Upload
from annotation.logs.readers.unpacking import check_size
from annotation.logs.storage import open_local_path, save_file
from evalsite.accounts.models import User
from evalsite.jobs.models import Job

PREVIEW_LIFETIME = timedelta(days=1)
FAILED_IMPORT_LIFETIME = timedelta(days=7)
COMPRESSED_SUFFIXES = (".gz", ".xlsx", ".parquet")
COMPRESSION_RATIO = 10

type Joins = dict[str, int]  # the primary keys of the uploads that hold outputs, by model name


def create_upload(
    file: UploadedFile[bytes],
    joined_files: Sequence[UploadedFile[bytes]] = (),
    *,
    user: User,
    options: dict[str, Any] | None = None,
) -> Upload:
    for uploaded in (file, *joined_files):
        check_size(uploaded.size or 0, limits.FILE_BYTES)

    def save_upload(uploaded: UploadedFile[bytes], **fields: Any) -> Upload:
        name = uploaded.name or ""
        stored_name = save_file("uploads", name, uploaded)
        return Upload.objects.create(file=stored_name, name=name, user=user, **fields)

    upload = save_upload(file, options=options)
    for uploaded in joined_files:
        save_upload(uploaded, main=upload)
    return upload


def complete_upload(upload: Upload, result_url: str) -> None:
    """Delete the files. The row remains, so that the preview's URL leads to `result_url`."""
    Upload.objects.filter(pk=upload.pk).update(file="", result_url=result_url)
    upload.joined.all().delete()
    transaction.on_commit(upload.delete_files)


def get_result_url(upload: Upload) -> str | None:
    """Read the row again. Return "" if the upload is not imported yet, and None if it is gone."""
    return Upload.objects.filter(pk=upload.pk).values_list("result_url", flat=True).first()


def delete_expired_uploads() -> None:
    now = timezone.now()
    is_recent_failure = Q(
        job__state=Job.State.FAILED,
        job__dismissed=False,
        created_at__gt=now - FAILED_IMPORT_LIFETIME,
    )
    expired = Upload.objects.filter(main=None, created_at__lt=now - PREVIEW_LIFETIME).exclude(
        Q(job__state__in=Job.ACTIVE_STATES) | is_recent_failure
    )
    if expired.exists():  # a DELETE would take SQLite's write lock
        expired.delete()


def estimate_size(upload: Upload) -> int:
    """Return the approximate uncompressed size of the upload's files, in bytes."""
    return sum(
        part.file.size
        * (COMPRESSION_RATIO if part.name.lower().endswith(COMPRESSED_SUFFIXES) else 1)
        for part in (upload, *upload.joined.all())
    )


def get_stem(upload: Upload) -> str:
    """Return the file's name as a valid name for a log or a model."""
    name = Path(upload.name.removesuffix(".gz")).stem
    return re.sub(r"[^\w .+-]+", "", name)[:80].strip(" .+-") or "log"


def get_default_joins(upload: Upload) -> Joins:
    joins: Joins = {}
    for joined in upload.joined.all():
        name = get_stem(joined)
        joins[f"{name}-{len(joins) + 1}" if name in joins else name] = joined.pk
    return joins


@contextmanager
def open_upload_paths(upload: Upload, joins: Joins) -> Iterator[tuple[Path, dict[str, Path]]]:
    stored_names = dict(upload.joined.values_list("pk", "file"))
    with ExitStack() as stack:
        yield (
            stack.enter_context(open_local_path(upload.file.name or "")),
            {
                model: stack.enter_context(open_local_path(stored_names[pk]))
                for model, pk in joins.items()
            },
        )
