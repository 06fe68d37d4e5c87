from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from annotation.outputs.registry import load_output
from annotation.outputs.turns import Turn, load_turns
from annotation.outputs.types import Output
from annotation.studies.models.study import Study
from evalsite.accounts.models import User

# The fields that can be long. Defer them wherever many items are read.
CONTENT_FIELDS = ("query", "context", "model_contexts", "reference", "metadata", "outputs")


class Item(models.Model):
    """A distinct input with its outputs. It stands for every drawn row that is equal to it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="items")
    parent_item = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    row_number = models.PositiveIntegerField(default=0)  # of its first drawn row
    row_id = models.TextField(blank=True)  # that row's own id
    row_count = models.PositiveIntegerField(default=1)

    input_hash = models.BigIntegerField(db_index=True)  # see `hashing.hash_input`
    output_hashes = models.JSONField(default=list)
    output_summaries = models.JSONField(default=list)  # per model, [is_parsed, intent, length]
    differs = models.BooleanField()

    # Its rows in each sample, after each round
    traffic_weights = models.JSONField(default=list)
    difference_weights = models.JSONField()
    round = models.PositiveSmallIntegerField()  # the first that it is in
    # The round from which it needs a second opinion or a final judgement, if any
    frequent_round = models.PositiveSmallIntegerField(null=True)
    excluded = models.BooleanField(default=False)

    # Derived from the judgements by `counters`
    weight = models.PositiveIntegerField(default=1)
    vote_count = models.PositiveIntegerField(default=0)
    has_final = models.BooleanField(default=False)
    disputed = models.BooleanField(default=False)
    needs_confirmation = models.BooleanField(default=False)
    remaining_assignment_count = models.PositiveSmallIntegerField(default=0)
    # The study's revision at a change that has yet to reach other studies
    pending_revision = models.PositiveIntegerField(null=True)

    # On SQLite, reading a column walks every page of those before it, so keep these last.
    query = models.TextField()
    context = models.JSONField(default=list)
    model_contexts = models.JSONField(null=True)  # per model, if each has its own conversation
    reference = models.TextField(blank=True)
    metadata = models.JSONField(default=dict)  # only the study's `shown_columns`
    outputs = models.JSONField()  # per model, `Output.to_json()`

    class Meta:
        verbose_name_plural = _("items")
        indexes = [
            models.Index(
                fields=["study", "round", "-weight", "id"],
                condition=Q(remaining_assignment_count__gt=0),
                name="queue_order",
            ),
            models.Index(fields=["study"], condition=Q(excluded=True), name="excluded_items"),
            models.Index(
                fields=["study"], condition=Q(pending_revision__isnull=False), name="reuse_pending"
            ),
            models.Index(fields=["study"], condition=Q(disputed=True), name="disputed_items"),
        ]

    def __str__(self) -> str:
        return self.query

    def get_outputs(self) -> tuple[Output, ...]:
        return tuple(map(load_output, self.outputs))

    def get_context(self) -> tuple[Turn, ...]:
        return load_turns(self.context)

    def get_identity(self) -> tuple[int, tuple[str, ...]]:
        """Rows with equal identities are one item."""
        return self.input_hash, tuple(self.output_hashes)

    def get_weight(self, round_number: int) -> int:
        """Return its rows in the larger of the two samples, after `round_number`."""
        index = round_number - 1
        return int(max(self.traffic_weights[index], self.difference_weights[index]))

    @property
    def traffic_weight(self) -> int:
        """Its rows in the whole traffic sample."""
        return int(self.traffic_weights[-1])

    @property
    def parsed(self) -> list[bool]:
        return [summary[0] for summary in self.output_summaries]


class SampledRow(models.Model):
    """A drawn row. A rank counts from 1 along the random order, and is null outside its sample."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="sampled_rows")
    row_number = models.PositiveIntegerField()
    traffic_rank = models.PositiveIntegerField(null=True)
    difference_rank = models.PositiveIntegerField(null=True)

    class Meta:
        verbose_name_plural = _("sampled rows")

    def __str__(self) -> str:
        return str(self.row_number)


class Event(models.Model):
    """A change to a study other than a judgement: who made it, and when."""

    class Action(models.TextChoices):
        ITEM_EXCLUDED = "excluded", _("excluded an item")
        ITEM_INCLUDED = "included", _("put an item back")
        RATER_EXCLUDED = "left_out", _("left out a person's judgements")
        RATER_INCLUDED = "counted", _("counted a person's judgements again")
        RATER_COUNT_CHANGED = "raters", _("set the raters per item")
        MEMBERS_CHANGED = "members", _("changed the members")
        GUIDELINES_CHANGED = "guidelines", _("changed the guidelines")
        RESUMED = "keep_going", _("asked for the remaining rounds")

    study = models.ForeignKey(Study, models.CASCADE, related_name="events")
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="events")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    action = models.CharField(max_length=10, choices=Action)
    detail = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]
        verbose_name_plural = _("recorded changes")

    def __str__(self) -> str:
        return f"{self.user} {self.get_action_display()}"
