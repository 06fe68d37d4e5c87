"""Runs a job in the worker, and stores its progress and outcome."""

import errno
import logging
import os
import threading
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.tasks import task
from django.utils import timezone, translation
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from evalsite.core.errors import InputError
from evalsite.jobs.models import Job

logger = logging.getLogger(__name__)

HEARTBEAT_INTERVAL = timedelta(seconds=1)


class JobCancelledError(Exception):
    """Raised inside a cancelled job by its `progress` callback."""


class JobResult(NamedTuple):
    """What a job's function returns: the page of its result, and a message to show there."""

    url: str
    message: str = ""


class _Heartbeat(threading.Thread):
    """Stores a job's progress on its own connection, so that it shows during a transaction."""

    def __init__(self, job: Job) -> None:
        super().__init__(daemon=True)
        self.job = _filter_run(job)
        self.running_job = self.job.filter(state=Job.State.RUNNING)
        self.changes: dict[str, Any] = {}
        self.cancelled = False
        self.stopped = threading.Event()

    def report_progress(self, fraction: float, step: str) -> None:
        if self.cancelled:
            raise JobCancelledError
        self.changes = {"progress": fraction, "message": step}

    def run(self) -> None:
        while not self.stopped.wait(HEARTBEAT_INTERVAL.total_seconds()):
            with suppress(DatabaseError):  # retried after the next interval
                if not self.running_job.update(heartbeat_at=timezone.now(), **self.changes):
                    self.cancelled = True
                    self.job.filter(is_executing=True).update(heartbeat_at=timezone.now())
            connection.close()


@task()
def run_job(job_id: int) -> None:
    job = Job.objects.filter(pk=job_id, state=Job.State.WAITING).first()
    if job is None or not _claim_job(job):
        return
    heartbeat = _Heartbeat(job)
    heartbeat.start()
    with translation.override(job.language):
        outcome = _call_function(job, heartbeat)
    heartbeat.stopped.set()
    heartbeat.join()
    if outcome["state"] == Job.State.DONE:  # its result exists, even after a cancellation
        _filter_run(job).update(**outcome)
    else:
        heartbeat.running_job.update(**outcome)
    _filter_run(job).update(is_executing=False)


def _claim_job(job: Job) -> bool:
    """Returns False if the job was cancelled or claimed since it was read."""
    waiting = _filter_run(job).filter(state=Job.State.WAITING)
    job.run_count += 1
    changes = {"state": Job.State.RUNNING, "is_executing": True, "heartbeat_at": timezone.now()}
    return bool(waiting.update(run_count=job.run_count, **changes))


def _filter_run(job: Job) -> QuerySet[Job]:
    """The job's row, unless a retry has started since."""
    return Job.objects.filter(pk=job.pk, run_count=job.run_count)


def _call_function(job: Job, heartbeat: _Heartbeat) -> dict[str, Any]:
    """Returns the fields to update."""
    try:
        function = import_string(job.function)
        url, message = function(progress=heartbeat.report_progress, **job.arguments)
    except JobCancelledError:
        return {"state": Job.State.CANCELLED}
    except InputError as error:
        return {"state": Job.State.FAILED, "message": str(error)}
    except (Exception, SystemExit) as error:
        return {"state": Job.State.FAILED, "message": _describe_error(job, error)}
    return {"state": Job.State.DONE, "progress": 1, "message": message, "result_url": url}


def _describe_error(job: Job, error: BaseException) -> str:
    """DuckDB reports a signal or a full disk only in the text of its exception."""
    if isinstance(error, SystemExit) or str(error) == "Query interrupted":
        return _("The worker stopped before it had finished.")
    logger.error("Job %s failed", job.pk, exc_info=error)
    if os.strerror(errno.ENOSPC) in str(error):
        return _("The server's disk is full.")
    return _("Something went wrong on the server. Its log has the details.")
