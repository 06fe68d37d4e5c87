"""The state that replays and judges share: a run that a job or a command can resume."""

from collections.abc import Callable
from typing import Any, Self
from uuid import uuid4

from django.db import models, transaction
from django.utils.translation import gettext as _

from evalsite.core.errors import InputError
from evalsite.jobs.models import Job
from evalsite.jobs.runner import JobResult
from evalsite.jobs.services import fail_abandoned_jobs, start_job


class ResumableRun(models.Model):
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # the latest
    run_token = models.UUIDField(null=True)  # of the latest run; an earlier run then stops

    class Meta:
        abstract = True

    @property
    def is_running(self) -> bool:
        return self.job is not None and not self.job.is_over

    def start_job_once(self, function: Callable[..., JobResult], **job_options: Any) -> Job:
        """Returns the active job, or else starts one."""
        fail_abandoned_jobs()
        with transaction.atomic():
            current = self._get_row().select_for_update().first()
            if current is None:
                raise InputError(_("“%(name)s” was deleted.") % {"name": self})
            if current.job and current.is_running:
                return current.job
            self.job = start_job(function, long_running=True, **job_options)
            self._get_row().update(job=self.job)
        return self.job

    def acquire_run_token(self) -> None:
        """Takes over from any other run."""
        self.run_token = uuid4()
        self._get_row().update(run_token=self.run_token)

    def has_run_token(self, *, lock: bool = False) -> bool:
        row = self._get_row().filter(run_token=self.run_token)
        return (row.select_for_update() if lock else row).exists()

    def check_run_token(self, *, lock: bool = False) -> None:
        if not self.has_run_token(lock=lock):
            raise InputError(_("“%(name)s” was resumed elsewhere, or deleted.") % {"name": self})

    def _get_row(self) -> models.QuerySet[Self]:
        return type(self)._default_manager.filter(pk=self.pk)
