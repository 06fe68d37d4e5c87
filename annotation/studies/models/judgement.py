from typing import Any, ClassVar, Self
from uuid import NIL

from django.db import models
from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.studies.fields import AnswersField
from annotation.studies.models.item import Item
from annotation.studies.models.study import Question, Study
from evalsite.accounts.models import User
from evalsite.projects.models import Project

type UniqueKey = tuple[int, int | None]


def get_unique_key(item_id: int, user_id: int, *, final: bool) -> UniqueKey:
    """An item has at most one current vote per person, and one final judgement."""
    return item_id, None if final else user_id


class Source(models.TextChoices):
    QUEUE = "queue", _("in the browser")
    IMPORTED = "imported", _("imported")
    SIMULATED = "simulated", _("simulated")
    CARRIED = "carried", _("reused from another study")


class JudgementQuerySet(models.QuerySet["Judgement"]):
    def current(self) -> Self:
        return self.filter(withdrawn_at=None)

    def on_included_items(self, **item_lookups: Any) -> Self:
        """Reads only indexes, where `item__excluded=False` would read each item's long row."""
        return self.exclude(item__in=Item.objects.filter(excluded=True, **item_lookups))


class PublishedJudgementManager(models.Manager["Judgement"]):
    def get_queryset(self) -> models.QuerySet[Judgement]:
        return super().get_queryset().filter(staging_id=None)

    def unpublished(self, study: Study) -> JudgementQuerySet:
        """The staged judgements that the study has committed. It is stale while there are any."""
        judgements = JudgementQuerySet(self.model, using=self._db)
        if study.stale_since is None or study.committed_staging_id is None:
            return judgements.none()
        return judgements.filter(staging_id=study.committed_staging_id)

    def current_in(self, study: Study) -> JudgementQuerySet:
        """The study's current judgements, including all of a partly published bulk write."""
        judgements = JudgementQuerySet(self.model, using=self._db)
        if not self.unpublished(study).exists():
            return judgements.current().filter(staging_id=None, item__study=study)
        # Unlike the column, an expression has no index, which would be scanned once per row.
        staging_id = Coalesce("staging_id", Value(NIL))
        is_committed = Q(Exact(staging_id, study.committed_staging_id))
        has_same_key = Q(final=True) | Q(user=OuterRef("user"))
        replacements = judgements.filter(
            is_committed, has_same_key, item=OuterRef("item"), final=OuterRef("final")
        )
        is_kept = Q(~Exists(replacements), withdrawn_at=None)
        return judgements.filter(is_committed | is_kept, item__study=study)

    def counted(self, study: Study) -> JudgementQuerySet:
        """What the figures rest on: final judgements, and the votes of raters not excluded."""
        return (
            self.current_in(study)
            .on_included_items(study=study)
            .filter(Q(final=True) | ~Q(user__in=study.excluded_raters.all()))
        )


JudgementManager = PublishedJudgementManager.from_queryset(JudgementQuerySet)


class Judgement(models.Model):
    """One person's answers on one item. Append-only: a correction withdraws it and adds another."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="judgements")
    user = models.ForeignKey(User, models.PROTECT, related_name="judgements")
    final = models.BooleanField(default=False)
    source = models.CharField(max_length=10, choices=Source, default=Source.QUEUE)
    answers = AnswersField()

    sides = models.JSONField(null=True)  # the models' indexes as displayed, from the left
    seconds = models.FloatField(null=True)
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    withdrawn_at = models.DateTimeField(null=True)
    # Null for a reused judgement that was withdrawn because its source changed
    withdrawn_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )

    is_reused = models.BooleanField(default=False)
    sources: models.ManyToManyField[Judgement, ReuseLink] = models.ManyToManyField(
        "self", through="ReuseLink", through_fields=("copy", "source"), symmetrical=False
    )
    # It still holds in its own study, but neither it nor older answers on its subjects are reused.
    reuse_disabled_at = models.DateTimeField(null=True)
    reuse_disabled_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )

    # Set, together with `withdrawn_at`, until its bulk write is published; see `staging`
    staging_id = models.UUIDField(null=True)

    objects: ClassVar = JudgementManager()

    class Meta:
        verbose_name_plural = _("judgements")
        constraints = [
            models.UniqueConstraint(
                fields=["item", "user"],
                condition=Q(withdrawn_at=None, final=False),
                name="one_vote_per_person",
            ),
            models.UniqueConstraint(
                fields=["item"],
                condition=Q(withdrawn_at=None, final=True),
                name="one_final_judgement",
            ),
        ]
        indexes = [
            models.Index(
                fields=["staging_id"], condition=Q(staging_id__isnull=False), name="staged"
            )
        ]

    def __str__(self) -> str:
        return f"{self.user} on {self.item}"

    @property
    def unique_key(self) -> UniqueKey:
        return get_unique_key(self.item_id, self.user_id, final=self.final)


class Answer(models.Model):
    """A judgement's answer to one question about one output or pair, indexed for reuse.

    Reused judgements have none, so that reuse always leads to what a person answered.
    """

    judgement = models.ForeignKey(Judgement, models.CASCADE, related_name="answer_rows")
    # A question is deleted only with its study, which deletes these rows through the judgements.
    question = models.ForeignKey(
        Question, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    output_index = models.PositiveSmallIntegerField()
    other_output_index = models.PositiveSmallIntegerField(null=True)
    value = models.TextField()  # JSON
    subject_hash = models.BigIntegerField(db_index=True)  # see `hashing.SubjectHasher`

    class Meta:
        verbose_name_plural = _("answers")

    def __str__(self) -> str:
        return self.value


class ReuseLink(models.Model):
    """A reused judgement can combine several sources, such as one on X and one on Y."""

    copy = models.ForeignKey(Judgement, models.CASCADE, related_name="source_links")
    source = models.ForeignKey(Judgement, models.CASCADE, related_name="copy_links")

    class Meta:
        verbose_name_plural = _("links between reused judgements and their sources")

    def __str__(self) -> str:
        return f"{self.copy_id} from {self.source_id}"


class ReuseCutoff(models.Model):
    """No judgement of the project that precedes this is reused, as after a change of scope."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="reuse_cutoffs")
    # Limits it to the judgements of one person
    rater = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = _("withdrawals of all judgements from reuse")

    def __str__(self) -> str:
        return f"{self.project} at {self.created_at}"
