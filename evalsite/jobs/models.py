from datetime import timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from evalsite.projects.models import Project

HEARTBEAT_TIMEOUT = timedelta(seconds=30)


class Job(models.Model):
    """A function call that runs in the worker, with its progress and outcome."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    ACTIVE_STATES = (State.WAITING, State.RUNNING)
    RETRYABLE_STATES = (State.FAILED, State.CANCELLED)

    title = models.TextField()
    function = models.CharField(max_length=200)  # a dotted path; renaming it needs a migration
    arguments = models.JSONField()
    long_running = models.BooleanField(default=False)
    language = models.CharField(max_length=10)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="jobs")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    run_count = models.PositiveIntegerField(default=0)  # only the latest run may update the row
    is_executing = models.BooleanField(default=False)  # the latest run has not returned
    progress = models.FloatField(default=0)  # from 0 to 1
    message = models.TextField(blank=True)  # the current step, the error or a summary
    result_url = models.TextField(blank=True)
    return_url = models.TextField(blank=True)  # the next step after a failure or cancellation
    dismissed = models.BooleanField(default=False)  # a failure that is no longer listed
    created_at = models.DateTimeField(auto_now_add=True)
    heartbeat_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("job")
        verbose_name_plural = _("jobs")

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.pk])

    @property
    def is_over(self) -> bool:
        return self.state not in self.ACTIVE_STATES and not self.is_stopping

    @property
    def is_stopping(self) -> bool:
        """Whether it was cancelled but still runs. It may be past its last chance to stop."""
        is_alive = self.heartbeat_at > timezone.now() - HEARTBEAT_TIMEOUT
        return self.state == self.State.CANCELLED and self.is_executing and is_alive
