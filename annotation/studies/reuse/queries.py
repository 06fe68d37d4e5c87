"""The queries of reuse. They are prepared, since a save runs them for each study that reuses it."""

from collections.abc import Collection
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from annotation.studies.members import get_blocked_raters
from annotation.studies.models import Answer, Event, Item, Judgement, ReuseCutoff, ReuseLink, Study
from annotation.studies.models.item import CONTENT_FIELDS
from evalsite.accounts.models import User
from evalsite.core.prepared import PreparedQuery, PreparedRows


@PreparedQuery
def get_unfinished_twin_id(input_hash: int, study: Study) -> QuerySet[Item, int]:
    """An item with the same input in another unfinished study."""
    twins = Item.objects.filter(input_hash=input_hash, study__finished=False, study__archived=False)
    return twins.exclude(study=study).values_list("pk", flat=True)


@PreparedRows
def fetch_pending_ids(item_ids: Collection[int]) -> QuerySet[Item, int]:
    pending = Item.objects.filter(pk__in=item_ids, pending_revision__isnull=False)
    return pending.values_list("pk", flat=True)


@PreparedRows
def fetch_input_hashes(item_ids: Collection[int]) -> QuerySet[Item, int]:
    return Item.objects.filter(pk__in=item_ids).values_list("input_hash", flat=True)


@PreparedRows
def fetch_dependent_items(
    study: Study, item_ids: Collection[int], input_hashes: Collection[int]
) -> QuerySet[Item, tuple[int, int]]:
    """The id and study id of each item that may reuse `item_ids`, which are those of `study`.

    Studies that are still being created are included, or they could miss a correction. With a
    subquery for `input_hashes`, PostgreSQL would scan every item of the site.
    """
    has_copies = Exists(Judgement.objects.filter(item=OuterRef("pk"), is_reused=True))
    items = Item.objects.filter(
        Q(input_hash__in=input_hashes) | Q(parent_item__in=item_ids)
    ).filter(
        Q(study__finished=False, study__archived=False) | has_copies,
        Q(study__reuse=True) | Q(study__parent=study),
        study__closed_at=None,
    )
    return items.exclude(study=study).values_list("pk", "study")


@PreparedRows
def fetch_studies(study_ids: Collection[int]) -> QuerySet[Study]:
    return Study._base_manager.filter(pk__in=study_ids)


@PreparedQuery
def get_child_id(study: Study) -> QuerySet[Study, int]:
    return Study.objects.filter(parent=study).order_by().values_list("pk", flat=True)


@PreparedRows
def fetch_items(item_ids: Collection[int]) -> QuerySet[Item]:
    return Item.objects.defer(*CONTENT_FIELDS).filter(pk__in=item_ids)


@PreparedRows
def fetch_current_or_reused(item_ids: Collection[int]) -> QuerySet[Judgement]:
    judgements = Judgement.objects.filter(
        Q(withdrawn_at=None) | Q(is_reused=True), item__in=item_ids
    )
    fields = ("item", "user", "final", "is_reused", "withdrawn_at", "withdrawn_by")
    return judgements.only(*fields).order_by("pk")


@PreparedRows
def fetch_links(copy_ids: Collection[int]) -> QuerySet[ReuseLink, Any]:
    # A hidden study is being deleted, and its links with it.
    links = ReuseLink.objects.filter(copy__in=copy_ids, source__item__study__hidden_at=None)
    return links.values_list("copy", "source", "source__item")


@PreparedRows
def fetch_answers(subject_hashes: Collection[int]) -> QuerySet[Answer, Any]:
    # Filtering on the hash alone ensures that its index is used. It includes the project.
    return Answer.objects.filter(subject_hash__in=subject_hashes).values_list(
        "subject_hash",
        "value",
        "judgement",
        "judgement__item",
        "judgement__user",
        "judgement__final",
        "judgement__created_at",
        "judgement__reuse_disabled_at",
        "judgement__withdrawn_at",
        "judgement__staging_id",
        "judgement__source",
        "judgement__item__excluded",
        "judgement__item__study",
    )


@PreparedRows
def fetch_excluded_raters(study_ids: Collection[int]) -> QuerySet[Study, Any]:
    """Pairs of study id and user id. The latter is None for a study that excludes nobody."""
    return Study.objects.filter(pk__in=study_ids).order_by().values_list("pk", "excluded_raters")


@PreparedRows
def fetch_exclusions(project_id: int) -> QuerySet[Event, Any]:
    """The user id and time of each exclusion that is in force, oldest first."""
    events = Event.objects.filter(
        study__log__project=project_id,
        action=Event.Action.RATER_EXCLUDED,
        study__excluded_raters__username=F("detail"),
    )
    return events.order_by("created_at").values_list("study__excluded_raters", "created_at")


@PreparedRows
def fetch_blocked_rater_ids(project_id: int) -> QuerySet[User, int]:
    return get_blocked_raters(project_id).values_list("pk", flat=True)


@PreparedRows
def fetch_cutoffs(project_id: int) -> QuerySet[ReuseCutoff, Any]:
    cutoffs = ReuseCutoff.objects.filter(project=project_id).order_by("created_at")
    return cutoffs.values_list("rater", "created_at")
