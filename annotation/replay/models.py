from functools import cached_property
from typing import Any, NamedTuple

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from annotation.endpoints.models import MAX_CHAT_MODEL_LENGTH, Endpoint
from annotation.endpoints.runs import ResumableRun
from annotation.logs.models import Log
from evalsite.core.hiding import Hideable
from evalsite.jobs.models import Job
from evalsite.projects.models import Project

MAX_LISTED_FAILURE_COUNT = 5


def cascade_if_unfinished(collector: Any, field: Any, replays: Any, using: str) -> None:
    """An `on_delete` handler. A finished replay belongs to its result, not to its source."""
    models.CASCADE(collector, field, replays.filter(result=None), using)
    models.SET_NULL(collector, field, replays.exclude(result=None), using)


class Replay(Hideable, ResumableRun):
    """A run of endpoints on a log. Its name is the one requested for the new log."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="replays")
    source = models.ForeignKey(Log, cascade_if_unfinished, null=True, related_name="replays")
    size = models.PositiveIntegerField(null=True)  # of the random sample; null: every row
    seed = models.BigIntegerField()
    result = models.OneToOneField(Log, models.CASCADE, null=True, related_name="made_by")
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]
        verbose_name = pgettext_lazy("noun", "replay")
        verbose_name_plural = _("replays")

    def get_absolute_url(self) -> str:
        return reverse("replay:detail", args=[self.name])

    def hide(self) -> None:
        """Its unfinished job is cancelled, or it would stay listed with a link to this replay."""
        super().hide()
        unfinished = Job.objects.filter(pk=self.job_id or 0).exclude(state=Job.State.DONE)
        unfinished.update(state=Job.State.CANCELLED, message="")

    @property
    def log(self) -> Log:
        """A log with the replay's rows: the result, or the source until there is one."""
        log = self.result or self.source
        assert log is not None
        return log

    @property
    def state(self) -> str:
        if self.result_id:
            return "done"
        return "running" if self.is_running else "unfinished"

    @property
    def call_count(self) -> int:
        return sum(variant.call_count for variant in self.variants.all())

    @property
    def answered_count(self) -> int:
        return sum(variant.answered_count for variant in self.variants.all())

    @property
    def withheld_row_count(self) -> int:
        return max(variant.withheld_row_count for variant in self.variants.all())

    @cached_property
    def failed_count(self) -> int:
        return Call.objects.filter(variant__replay=self).exclude(error="").count()


class FailureGroup(NamedTuple):
    error: str
    call_count: int
    first_row: int


class Variant(models.Model):
    """One model of the new log: an endpoint and, for a chat API, its model and prompt."""

    replay = models.ForeignKey(Replay, models.CASCADE, related_name="variants")
    name = models.CharField(max_length=100)
    endpoint = models.ForeignKey(Endpoint, models.PROTECT, related_name="+")
    chat_model = models.CharField(max_length=MAX_CHAT_MODEL_LENGTH, blank=True)
    system_prompt = models.TextField(blank=True)

    call_count = models.PositiveIntegerField(default=0)
    answered_count = models.PositiveIntegerField(default=0)
    withheld_row_count = models.PositiveIntegerField(default=0)  # not sent: personal data

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = _("replayed models")
        constraints = [models.UniqueConstraint(fields=["replay", "name"], name="one_variant_name")]

    def __str__(self) -> str:
        return self.name

    def get_failure_groups(self) -> list[FailureGroup]:
        """The most frequent errors."""
        groups = (
            self.calls.exclude(error="")
            .values_list("error")
            .annotate(call_count=models.Count("pk"), first_row=models.Min("row_number"))
            .order_by("-call_count", "first_row")
        )
        return [FailureGroup(*group) for group in groups[:MAX_LISTED_FAILURE_COUNT]]


class Call(models.Model):
    """The outcome of one call. A response is deleted once the new log contains it."""

    variant = models.ForeignKey(Variant, models.CASCADE, related_name="calls", db_index=False)
    row_number = models.PositiveIntegerField()  # the first of the rows that share the call
    response = models.TextField()  # JSON
    error = models.TextField()

    class Meta:
        verbose_name_plural = _("stored responses and errors of replays")
        constraints = [
            models.UniqueConstraint(fields=["variant", "row_number"], name="one_call_per_row")
        ]
        indexes = [
            models.Index(fields=["variant"], condition=~models.Q(error=""), name="failed_calls")
        ]

    def __str__(self) -> str:
        return f"{self.variant}, row {self.row_number}"
