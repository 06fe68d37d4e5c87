"""A row with many dependents is hidden while they are written or deleted in batches."""

from typing import ClassVar, Self
from uuid import uuid7

from django.db import models
from django.utils import timezone

from evalsite.core.names import Named


def create_hidden_name() -> str:
    """No user can choose such a name, and the row's own is free meanwhile."""
    return f"~{uuid7()}"


class VisibleManager[M: models.Model](models.Manager[M]):
    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(hidden_at=None)


class Hideable(Named):
    hidden_at = models.DateTimeField(null=True)

    objects: ClassVar[VisibleManager[Self]] = VisibleManager()

    class Meta:
        abstract = True

    def hide(self) -> None:
        """The first step of deletion. The worker purges a row that stays hidden."""
        self.name, self.hidden_at = create_hidden_name(), timezone.now()
        self.save(update_fields=["name", "hidden_at"])
