"""Directories for temporary files, which are removed even if their process is killed."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH_PREFIX = "evalsite-scratch-"


@contextmanager
def open_scratch_directory() -> Iterator[Path]:
    """Yield a temporary directory. It is locked while in use, so an unlocked one is stale."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX) as name, _lock_directory(Path(name)):
        yield Path(name)


def remove_stale_scratch_directories() -> None:
    """Remove the scratch directories of processes that were killed."""
    for directory in Path(tempfile.gettempdir()).glob(SCRATCH_PREFIX + "*"):
        with suppress(OSError):
            if directory.stat().st_mtime < time.time() - 5:  # a new one may not be locked yet
                with _lock_directory(directory):
                    shutil.rmtree(directory)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
