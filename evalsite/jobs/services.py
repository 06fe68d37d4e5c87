"""Starts, cancels and recovers jobs."""

from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from evalsite.accounts.models import User
from evalsite.jobs.models import HEARTBEAT_TIMEOUT, Job
from evalsite.jobs.runner import JobResult, run_job
from evalsite.projects.models import Project


@transaction.atomic
def start_job(
    function: Callable[..., JobResult],
    *,
    title: str,
    user: User,
    project: Project | None,
    return_url: str,
    arguments: Mapping[str, Any] | None = None,
    long_running: bool = False,
) -> Job:
    """Has the worker call `function(progress=…, **arguments)`."""
    job = Job.objects.create(
        title=title,
        function=get_function_path(function),
        arguments=arguments or {},
        long_running=long_running,
        language=translation.get_language() or settings.LANGUAGE_CODE,
        user=user,
        project=project,
        return_url=return_url,
    )
    _enqueue_job(job)
    return job


@transaction.atomic
def retry_job(job: Job) -> None:
    """Runs a failed or cancelled job again with the same arguments. Idempotent."""
    if Job.objects.filter(pk=job.pk, state__in=Job.RETRYABLE_STATES).update(
        state=Job.State.WAITING,
        progress=0,
        message="",
        dismissed=False,
        is_executing=False,
        heartbeat_at=timezone.now(),
    ):
        _enqueue_job(job)


def cancel_job(job: Job) -> None:
    active = Job.objects.filter(pk=job.pk, state__in=Job.ACTIVE_STATES)
    active.update(state=Job.State.CANCELLED, message="")


def dismiss_job(job: Job) -> None:
    Job.objects.filter(pk=job.pk, state=Job.State.FAILED).update(dismissed=True)


def requeue_lost_jobs() -> None:
    """Recovers from a worker killed between taking a task and starting its job.

    Idempotent: a duplicate task is a no-op.
    """
    cutoff = timezone.now() - HEARTBEAT_TIMEOUT
    for job in Job.objects.filter(state=Job.State.WAITING, heartbeat_at__lt=cutoff):
        _enqueue_job(job)
        Job.objects.filter(pk=job.pk).update(heartbeat_at=timezone.now())


def fail_abandoned_jobs() -> None:
    """A killed worker cannot report its own failure, but its heartbeat stops."""
    cutoff = timezone.now() - HEARTBEAT_TIMEOUT
    abandoned = Job.objects.filter(state=Job.State.RUNNING, heartbeat_at__lt=cutoff)
    if abandoned.exists():  # an UPDATE would take SQLite's write lock on every page view
        abandoned.update(
            state=Job.State.FAILED, message=_("The worker stopped before it had finished.")
        )


def get_function_path(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


def _enqueue_job(job: Job) -> None:
    run_job.using(queue_name="long" if job.long_running else "default").enqueue(job.pk)
