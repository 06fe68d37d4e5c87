from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
lazy from duckdb import DuckDBPyConnection

from annotation.logs.notes import Note
from annotation.outputs.types import OutputType
from evalsite.core.hiding import Hideable
from evalsite.jobs.models import Job
from evalsite.projects.models import Project


class Intent(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="intents")
    name = models.TextField()
    meaning = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = _("intents")
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_intent_name")]

    def __str__(self) -> str:
        return self.name


class Log(Hideable):
    """A batch of rows, which never change. They are in `table`, a Parquet file."""

    class Kind(models.TextChoices):
        TRAFFIC = "traffic", _("Live traffic")
        TEST_SET = "test_set", _("Test set")
        REPLAY = "replay", _("Replay")

    project = models.ForeignKey(Project, models.CASCADE, related_name="logs")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.TRAFFIC)
    file = models.FileField(blank=True)
    table = models.FileField()
    checksum = models.CharField(max_length=64)  # SHA-256
    row_count = models.PositiveIntegerField()
    model_names = models.JSONField(default=list)
    score_names = models.JSONField(default=list)
    threshold = models.FloatField(null=True)
    output_types = models.JSONField(default=dict)  # an OutputType by model name
    metadata_names = models.JSONField(default=list)
    has_ids = models.BooleanField(default=False)
    needs_upgrade = models.BooleanField(default=False)  # from release 0.1.0; see `upgrade`
    # Models whose context holds their own earlier replies, instead of the first model's.
    own_history_models = models.JSONField(default=list)
    # Release 0.1.0 did not store which rows a replay skipped: {model: {"seed", "size"}}.
    replay_samples = models.JSONField(default=dict)
    mapping = models.JSONField(default=dict)
    layout = models.CharField(max_length=64, blank=True)  # a digest of the file's column names
    format = models.CharField(max_length=50, blank=True)
    notes = models.JSONField(default=list)  # Note.to_json() values
    summary = models.JSONField(null=True)  # computed when its page is first opened
    period_start = models.DateTimeField()
    period_end = models.DateTimeField()
    archived = models.BooleanField(default=False)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    local_table: Path | None = None  # read instead of `table`, before the log is saved
    shared_connection: DuckDBPyConnection | None = None  # set by `keep_log_open`

    class Meta:
        ordering = ["-created_at"]
        verbose_name = _("log")
        verbose_name_plural = _("logs")

    def get_absolute_url(self) -> str:
        return reverse("logs:detail", args=[self.name])

    @property
    def reply_models(self) -> list[str]:
        """The models whose outputs are not parses."""
        return [name for name in self.model_names if self.output_types[name] != OutputType.PARSE]

    @property
    def has_parses(self) -> bool:
        return OutputType.PARSE in self.output_types.values()

    def get_notes(self) -> list[str]:
        return [str(Note.from_json(note)) for note in self.notes]

    def delete_files(self) -> None:
        self.file.delete(save=False)
        self.table.delete(save=False)


class Upload(models.Model):
    """A file that waits for its preview to be accepted, or for the worker."""

    file = models.FileField(blank=True)  # deleted when it has been imported
    name = models.TextField()  # the file's original name
    main = models.ForeignKey("self", models.CASCADE, null=True, related_name="joined")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    options = models.JSONField(null=True)  # the log's name, project and mapping, as last chosen
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")  # its last import
    result_url = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def get_backup_queryset(cls, uploads: models.QuerySet[Upload]) -> models.QuerySet[Upload]:
        """Leave out the previews that were not accepted, with their joined files."""
        previews = uploads.filter(options__isnull=False, job=None).values("pk")
        return uploads.exclude(pk__in=previews).exclude(main__in=previews)

    def delete_files(self) -> None:
        self.file.delete(save=False)


@receiver(post_delete, sender=Log)
@receiver(post_delete, sender=Upload)
def _delete_files(instance: Log | Upload, **signal: Any) -> None:
    transaction.on_commit(instance.delete_files)
