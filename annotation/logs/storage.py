"""Files in Django's storage, which is a directory or an S3 bucket."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from annotation.logs.scratch import open_scratch_directory

UNIQUE_PREFIX = r"^[0-9a-f]{32}-"


class ScratchFile(File):  # type: ignore[type-arg]
    """A file that `FileSystemStorage` may move instead of copy."""

    def temporary_file_path(self) -> str:
        return str(self.name)


def save_file(directory: str, name: str, file: File[Any]) -> str:
    """Store `file` under a unique name that ends like `name`. Return the stored name."""
    suffix = re.sub(rf"{UNIQUE_PREFIX}|[^\w.-]+", "", name)[-50:]
    return default_storage.save(f"{directory}/{uuid4().hex}-{suffix}", file)


def get_original_name(stored_name: str) -> str:
    return re.sub(UNIQUE_PREFIX, "", Path(stored_name).name)


def compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def open_local_path(name: str) -> Iterator[Path]:
    """Yield the path of a stored file, or of a temporary copy if the storage is remote."""
    if isinstance(default_storage, FileSystemStorage):
        yield Path(default_storage.path(name))
        return
    with open_scratch_directory() as directory:
        path = directory / Path(name).name
        with default_storage.open(name) as stored, path.open("wb") as copy:
            shutil.copyfileobj(stored, copy)
        yield path
