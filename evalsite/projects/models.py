from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from evalsite.accounts.models import User
from evalsite.core.hiding import Hideable

DEFAULT_PROJECT_NAME = "default"


class Project(Hideable):
    """One dialogue system."""

    mask_personal_data = models.BooleanField(_("mask personal data for annotators"), default=True)
    large_change = models.FloatField(_("diff ratio of a large change"), default=0.1)
    is_example = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("project")
        verbose_name_plural = _("projects")

    def get_absolute_url(self) -> str:
        return reverse("pages:project", args=[self.name])

    def hide(self) -> None:
        super().hide()
        self.memberships.all().delete()


class ProjectRole(models.IntegerChoices):
    """Each role includes the permissions of the lower ones."""

    ANNOTATOR = 1, _("Annotator")
    REVIEWER = 2, _("Reviewer")
    ENGINEER = 3, _("Engineer")

    @property
    def is_reviewer(self) -> bool:
        return self >= ProjectRole.REVIEWER

    @property
    def is_engineer(self) -> bool:
        return self >= ProjectRole.ENGINEER


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    # The unique constraint starts with `user`, and so serves as its index.
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships", db_index=False)
    role = models.PositiveSmallIntegerField(_("role"), choices=ProjectRole)

    class Meta:
        verbose_name_plural = _("memberships")
        constraints = [
            models.UniqueConstraint(fields=["user", "project"], name="one_membership_per_project")
        ]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"

    @property
    def is_reviewer(self) -> bool:
        return ProjectRole(self.role).is_reviewer
