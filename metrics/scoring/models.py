from typing import Any

from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from annotation.logs.models import Log
from evalsite.accounts.models import User
from evalsite.projects.models import Project


class StoredScorer(models.Model):
    """The models trained on one corpus. Rows with the same checksum share one file."""

    # Null if `score_text` trained it without a project; then only admins see it.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="scorers")
    name = models.TextField()  # of the corpus file
    checksum = models.CharField(max_length=64)  # SHA-256 of the corpus text
    line_count = models.PositiveBigIntegerField()
    file = models.FileField(upload_to="scorers/")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]
        verbose_name_plural = _("Trained scorers")
        constraints = [
            models.UniqueConstraint(fields=["checksum", "project"], name="unique_project_scorer")
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.created_at:%Y-%m-%d})"

    def delete_files(self) -> None:
        if not StoredScorer.objects.filter(file=self.file.name).exists():
            self.file.delete(save=False)


class TextRun(models.Model):
    """The stored scores of a file or a log."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="text_runs")
    log = models.ForeignKey(Log, models.CASCADE, null=True, related_name="text_runs")
    model_names = models.JSONField()  # for a file, its name
    summary = models.JSONField()  # the JSON output of `score_text`
    # Per-sentence data is in files, to keep the database small.
    numbers = models.FileField(upload_to="text-scores/")
    texts = models.FileField(upload_to="text-scores/")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]
        verbose_name_plural = _("Text scores")

    def __str__(self) -> str:
        return self.log.name if self.log else str(self.model_names[0])

    def get_absolute_url(self) -> str:
        return reverse("scoring:text_run", args=[self.pk])

    def hide(self) -> None:
        """Called when its log is deleted. It has no dependents, so it is deleted at once."""
        self.delete()

    def delete_files(self) -> None:
        self.numbers.delete(save=False)
        self.texts.delete(save=False)


@receiver(post_delete, sender=StoredScorer)
@receiver(post_delete, sender=TextRun)
def delete_files_on_commit(instance: StoredScorer | TextRun, **kwargs: Any) -> None:
    """The files contain user text. A cascade does not call `delete()`, but sends this signal."""
    transaction.on_commit(instance.delete_files)
