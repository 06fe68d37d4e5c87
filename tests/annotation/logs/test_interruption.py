import os
import signal
import subprocess
import sys
import tempfile

import pytest
from django.core.management import call_command

from annotation.logs.models import Log
from annotation.logs.scratch import open_scratch_directory
from evalsite.jobs.runner import JobCancelledError

KILL_SCRIPT = """
import os, signal
from annotation.logs.scratch import open_scratch_directory
with open_scratch_directory() as directory:
    (directory / "half").write_text("a")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def scratch_directory(tmp_path, monkeypatch):
    directory = tmp_path / "scratch"
    directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


def test_import_removes_stale_scratch_directories_only(import_content, scratch_directory):
    subprocess.run(
        [sys.executable, "-c", KILL_SCRIPT], env=os.environ | {"TMPDIR": str(scratch_directory)}
    )
    with open_scratch_directory() as in_use:
        directories = [*scratch_directory.iterdir()]
        assert len(directories) == 2
        for directory in directories:
            os.utime(directory, (0, 0))
        import_content("query\nhi\n")
        assert [*scratch_directory.iterdir()] == [in_use]


def test_cancelled_import_stores_nothing(import_content, list_stored_files, scratch_directory):
    def progress(done, step):
        if done >= 0.9:
            raise JobCancelledError

    with pytest.raises(JobCancelledError):
        import_content("query\nhi\n", progress=progress)
    assert not (Log.objects.exists() or list_stored_files() or [*scratch_directory.iterdir()])


def test_command_restores_the_sigterm_handler(db, write_file):
    handler = signal.getsignal(signal.SIGTERM)
    call_command("import_log", write_file("log.csv", "query\nhi\n"), name="a")
    assert signal.getsignal(signal.SIGTERM) is handler
