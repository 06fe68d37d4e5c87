"""A backup is a ZIP file of the rows, as an SQLite database, and of the files that they name.

Whichever database a site uses, the backup's is SQLite. Migrations can then bring an old backup up
to date before the site is touched, and one transaction fills the site.
"""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import SuspiciousFileOperation
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.files.utils import validate_file_name
from django.db import DatabaseError, OperationalError, transaction

from evalsite.core.batches import update_statistics
from evalsite.core.errors import InputError
from evalsite.ops import database_copy
from evalsite.ops.database_copy import COPY, LIVE

DATABASE_FILE_NAME = "evalsite.sqlite3"


def is_backup(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return DATABASE_FILE_NAME in archive.namelist()


def create_backup(path: Path) -> list[str]:
    """Returns the names of any files that are missing from storage, and so from the backup."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_backup(path))):
        raise InputError(f"{path} exists and is not a backup. Choose another name.")
    if not path.parent.is_dir():
        raise InputError(f"The directory {path.parent} does not exist.")
    with TemporaryDirectory(prefix=".evalsite-", dir=path.parent) as directory:
        database, temporary_archive = (
            Path(directory, DATABASE_FILE_NAME),
            Path(directory, "backup.zip"),
        )
        with database_copy.open_sqlite_copy(database):
            with database_copy.open_snapshot_transaction(), transaction.atomic(COPY):
                database_copy.copy_rows(LIVE, COPY)
            names = database_copy.get_stored_file_names(COPY)
        temporary_archive.touch(mode=0o600)  # it holds people's queries and password hashes
        with temporary_archive.open("wb") as stream:
            with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(database, DATABASE_FILE_NAME)
                missing_names = [name for name in sorted(names) if not _add_file(name, archive)]
            stream.flush()
            os.fsync(stream.fileno())
        if missing_names and set(missing_names) - database_copy.get_stored_file_names(LIVE):
            raise InputError("A file was deleted while the backup was being made. Run it again.")
        temporary_archive.replace(path)
    return missing_names


def _add_file(name: str, archive: ZipFile) -> bool:
    try:
        source = default_storage.open(name)
    except FileNotFoundError:
        return False
    with source, archive.open(f"files/{name}", "w", force_zip64=True) as target:
        shutil.copyfileobj(source, target, 2**20)
    return True


def restore_backup(path: Path) -> None:
    _require_empty_site()
    with (
        _open_backup(path) as archive,
        TemporaryDirectory(dir=settings.HOME) as directory,
        database_copy.open_sqlite_copy(Path(archive.extract(DATABASE_FILE_NAME, directory))),
        ExitStack() as rollback,
    ):
        archived_names = set(archive.namelist())
        for name in sorted(database_copy.get_stored_file_names(COPY)):
            validate_file_name(name, allow_relative_path=True)
            if f"files/{name}" in archived_names:
                _restore_file(name, archive, rollback)
        with transaction.atomic():
            _require_empty_site()
            database_copy.copy_rows(COPY, LIVE)
        rollback.pop_all()
    cache.clear()  # the restored studies will reach the cached revisions again, with other data
    update_statistics(*database_copy.get_site_models())


def _require_empty_site() -> None:
    if not database_copy.is_site_empty():
        raise InputError(
            "This site is not empty, and nothing was changed. Restore into a new one: "
            "set EVALSITE_HOME to a new directory, or DATABASE_URL to a new database."
        )


@contextmanager
def _open_backup(path: Path) -> Iterator[ZipFile]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        if not is_backup(path):
            raise InputError(f"{path} is not an Evalsite backup, or not a whole one.")
        with ZipFile(path) as archive:
            yield archive
    except OperationalError:
        raise  # such as a full disk, which does not mean an invalid backup
    except (BadZipFile, DatabaseError, EOFError, SuspiciousFileOperation, zlib.error) as error:
        cause = " ".join(str(error).split())  # PostgreSQL's message has several lines
        raise InputError(f"Cannot restore {path}, and nothing was changed: {cause}") from error


def _restore_file(name: str, archive: ZipFile, rollback: ExitStack) -> None:
    """An identical stored file, as remains if only the database was lost, is kept."""
    with archive.open(f"files/{name}") as source:
        if not default_storage.exists(name):
            rollback.callback(default_storage.delete, name)
            default_storage.save(name, File(source))
            return
        with default_storage.open(name) as present:
            first, second = (hashlib.file_digest(f, "sha256").digest() for f in (source, present))  # type: ignore[arg-type]
    if first != second:
        raise InputError(f"The site's storage holds another file named {name}. Move it away first.")
