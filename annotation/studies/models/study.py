from collections.abc import Iterable
from datetime import datetime
from functools import cached_property, lru_cache
from typing import ClassVar, Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from annotation.logs.models import Log
from annotation.studies.presets import PRESETS, TRACKING_KIND, Kind, Preset, StoppingRule
from annotation.studies.questions.base import QuestionType
from annotation.studies.questions.questionnaire import Questionnaire
from annotation.studies.questions.registry import QUESTION_CLASSES
from evalsite.accounts.models import User
from evalsite.core.hiding import Hideable, VisibleManager


class StudyQuerySet(models.QuerySet["Study"]):
    def with_question(self, question_type: QuestionType) -> Self:
        kinds = [kind for kind, preset in PRESETS.items() if question_type in preset.question_types]
        return self.filter(kind__in=kinds)

    def comparisons(self) -> Self:
        return self.with_question(QuestionType.PAIRWISE)

    def tracking(self) -> Self:
        return self.filter(kind=TRACKING_KIND)


StudyManager = VisibleManager.from_queryset(StudyQuerySet)


class Study(Hideable):
    """A sample of one log, a list of questions and a stopping rule."""

    log = models.ForeignKey(Log, models.CASCADE, related_name="studies")
    kind = models.CharField(max_length=10, choices=Kind)
    model_names = models.JSONField()  # X first
    output_type = models.CharField(max_length=10, default="parse")
    top_k = models.PositiveSmallIntegerField(null=True)  # result lists are cut to this length
    shown_columns = models.JSONField(default=list)  # the metadata that annotators see
    guidelines = models.TextField(_("guidelines"), blank=True)  # blank: the questions' defaults
    reuse = models.BooleanField(default=True)  # takes judgements from other studies

    # The sample
    size = models.PositiveIntegerField(null=True)  # null: every row
    seed = models.BigIntegerField()
    since = models.DateField(null=True)
    until = models.DateField(null=True)
    where = models.JSONField(default=dict)  # metadata values by column
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    candidate_group = models.UUIDField(null=True)  # shared by the studies created together
    candidate_count = models.PositiveSmallIntegerField(default=1)

    # The stopping rule. Each list has one entry per round; see `schedule.Schedule`.
    stopping_rule = models.CharField(max_length=10, choices=StoppingRule, blank=True)
    round_sizes = models.JSONField()
    traffic_sizes = models.JSONField(default=list)
    critical_values = models.JSONField(default=list)
    futility_bounds = models.JSONField(default=list)
    rule_version = models.PositiveSmallIntegerField(default=1)

    # Counted exactly on the log. Each list has one entry per model.
    selected_count = models.PositiveIntegerField(default=0)  # rows within the dates and `where`
    row_count = models.PositiveIntegerField()  # those that every model answered
    differing_count = models.PositiveIntegerField()
    parsed_counts = models.JSONField()  # among `row_count`
    unparsed_counts = models.JSONField(default=list)  # this and the next two: among all selected
    failed_counts = models.JSONField(default=list)
    not_asked_counts = models.JSONField(default=list)
    mean_item_length = models.PositiveIntegerField(default=0)  # UTF-8 bytes; 0 if unknown

    # Who judges
    rater_count = models.PositiveSmallIntegerField(_("raters per item"), default=1)
    open_to_all = models.BooleanField(_("everyone is a member"), default=True)
    members = models.ManyToManyField(User, blank=True, related_name="+")
    excluded_raters = models.ManyToManyField(User, blank=True, related_name="+")

    # Derived from the judgements by `counters`
    planned_counts = models.JSONField(default=list)  # judgements per round
    remaining_counts = models.JSONField(default=list)
    mean_seconds = models.FloatField(null=True)  # per judgement, as a moving average
    revision = models.PositiveIntegerField(default=0)  # increases whenever the figures may change
    decided = models.BooleanField(default=False)  # the stopping rule says stop
    finished = models.BooleanField(default=False)  # `is_complete`, for queries
    stale_since = models.DateTimeField(null=True)  # a bulk change awaits `refresh_study`
    committed_staging_id = models.UUIDField(null=True)  # of the latest bulk write; see `staging`

    ignore_stopping_rule = models.BooleanField(default=False)
    closed_at = models.DateTimeField(null=True)  # signed off: immutable from then on
    archived = models.BooleanField(default=False)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar = StudyManager()
    deletion_note = _(
        "A study’s bad cases leave the project’s list with it, as does its point in the trend."
    )

    class Meta:
        ordering = ["-created_at"]
        verbose_name = _("study")
        verbose_name_plural = _("studies")
        constraints = [
            models.CheckConstraint(condition=Q(rater_count__gte=1), name="rater_count_positive")
        ]

    def get_absolute_url(self) -> str:
        return reverse("queue:overview", args=[self.name])

    def get_deletion_error(self) -> str:
        if not self.closed_at:
            return ""
        message = gettext("The study “%(name)s” is signed off, so it cannot be deleted.")
        return message % {"name": self.name}

    def hide(self) -> None:
        super().hide()
        # So that no change is propagated to it
        self.finished, self.reuse, self.parent = True, False, None
        self.save(update_fields=["finished", "reuse", "parent"])

    def get_guidelines(self) -> str:
        return self.guidelines or self.questionnaire.get_default_guidelines()

    @cached_property
    def questionnaire(self) -> Questionnaire:
        """Assign this on a study that is not stored yet."""
        model_names = tuple(self.model_names)
        return _load_questionnaire(self.pk, self.created_at, model_names, self.output_type)

    @property
    def preset(self) -> Preset:
        return PRESETS[self.kind]

    @property
    def is_comparison(self) -> bool:
        return self.preset.is_comparison

    @property
    def measures_correctness(self) -> bool:
        return self.preset.measures_correctness

    @property
    def is_tracking(self) -> bool:
        return self.kind == TRACKING_KIND

    @property
    def asked_counts(self) -> list[int]:
        return [self.selected_count - count for count in self.not_asked_counts]

    @property
    def missing_counts(self) -> list[int]:
        return [sum(pair) for pair in zip(self.failed_counts, self.not_asked_counts, strict=True)]

    @property
    def round_count(self) -> int:
        return len(self.round_sizes)

    @property
    def completed_round_count(self) -> int:
        """A round is complete only if all earlier ones are."""
        incomplete = (index for index, count in enumerate(self.remaining_counts) if count)
        return next(incomplete, self.round_count)

    @property
    def current_round(self) -> int:
        return min(self.completed_round_count + 1, self.round_count)

    @property
    def is_paused(self) -> bool:
        return self.decided and not self.ignore_stopping_rule

    @property
    def is_complete(self) -> bool:
        """No more judgements are needed."""
        is_fully_judged = self.completed_round_count == self.round_count
        return self.is_paused or self.closed_at is not None or is_fully_judged


class Question(models.Model):
    """Immutable once its study is created. The class of its `type` defines its `options`."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="questions", db_index=False)
    key = models.TextField()
    type = models.CharField(max_length=20, choices=QuestionType)
    options = models.JSONField(default=dict)
    position = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ["position"]
        verbose_name_plural = _("questions")
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="unique_question_key")]

    def __str__(self) -> str:
        return self.key


def build_questionnaire(
    questions: Iterable[Question], model_names: Iterable[str], output_type: str
) -> Questionnaire:
    names = tuple(model_names)
    return Questionnaire(
        QUESTION_CLASSES[q.type](q.key, q.options, q.position, names, output_type, q.pk)
        for q in questions
    )


@lru_cache(maxsize=1024)
def _load_questionnaire(
    study_id: int, created_at: datetime, model_names: tuple[str, ...], output_type: str
) -> Questionnaire:
    """`created_at` is part of the cache key, since a rolled-back study's id can be used again."""
    return build_questionnaire(Question.objects.filter(study=study_id), model_names, output_type)
