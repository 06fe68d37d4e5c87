"""Makes the reused judgements of a study's items equal to what their sources now say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from annotation.studies.counters import (
    clear_stale,
    mark_stale,
    recount_item,
    recount_items,
    recount_study,
)
from annotation.studies.locking import lock_study
from annotation.studies.models import Item, Judgement, ReuseLink, Source, Study
from annotation.studies.models.judgement import UniqueKey
from annotation.studies.reuse.lookup import ReuseLookup
from annotation.studies.reuse.queries import fetch_current_or_reused, fetch_items, fetch_links
from annotation.studies.sql import insert_rows
from annotation.studies.writing import insert_judgements
from evalsite.core.batches import iterate_write_batches

BATCH_SIZE = 50  # items, each of which may get several copies under the lock


@dataclass
class Copy:
    judgement: Judgement  # not stored yet
    source_ids: frozenset[int]
    answered_at: datetime


@dataclass
class ExistingJudgements:
    """What a batch of items has already."""

    current: dict[UniqueKey, Judgement] = field(default_factory=dict)
    rejected_at: dict[UniqueKey, datetime] = field(default_factory=dict)  # a copy, by a person
    source_ids: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))  # by copy
    # By item: the sources of its current copies, and the source items of all its copies
    linked_ids: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    source_item_ids: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))

    def get_allowed_item_ids(self, study: Study, item: Item) -> set[int] | None:
        """The source items that `item` may reuse. None allows any."""
        return self.source_item_ids[item.pk] if study.finished else None


def get_shared_item_ids(study: Study) -> list[int]:
    """Return the items for which `apply_reuse` can have anything to do."""
    shared = Q(parent_item__isnull=False)
    if study.reuse:
        twins = Item.objects.filter(input_hash=OuterRef("input_hash")).exclude(study=study)
        shared |= Q(Exists(twins))
    return list(study.items.filter(shared).order_by("pk").values_list("pk", flat=True))


def apply_reuse(study: Study, item_ids: Sequence[int]) -> list[int]:
    """Add, replace and withdraw copies on these items. Returns the ids of those that changed.

    A finished study follows only the items that it has reused, so that its figures change with
    corrections and not with later studies.
    """
    changed_ids: list[int] = []
    stale_since = None
    for batch in iterate_write_batches(item_ids, BATCH_SIZE):
        with lock_study(study):
            items = {item.pk: item for item in fetch_items(batch)}
            changed = _update_copies(study, list(items.values()))
            if changed and len(item_ids) == 1:
                recount_item(study, items[changed[0]])
            elif changed:
                recount_items(study, changed)
                if not study.stale_since:
                    mark_stale(study)
                    stale_since = study.stale_since
            changed_ids += changed
    if changed_ids and len(item_ids) > 1:
        recount_study(study)
        clear_stale(study, stale_since)
    return changed_ids


def _update_copies(study: Study, items: list[Item]) -> list[int]:
    existing = _get_existing_judgements([item.pk for item in items])
    lookup, items_by_id = ReuseLookup(study, items), {item.pk: item for item in items}
    # The parent's judgements come last, and so take precedence.
    copies = [*_find_copies(lookup, items, existing), *_copy_from_parent(study, items)]
    expected = {copy.judgement.unique_key: copy for copy in copies}
    for key, rejected_at in existing.rejected_at.items():
        if key in expected and expected[key].answered_at <= rejected_at:
            del expected[key]
    obsolete = []
    for key, current in existing.current.items():
        copy, source_ids = expected.get(key), existing.source_ids[current.pk]
        if not current.is_reused or (copy and copy.source_ids == source_ids):
            expected.pop(key, None)
        elif copy or _has_changed_source(lookup, items_by_id[key[0]], source_ids, existing):
            obsolete.append(current)
    if obsolete:
        obsolete_ids = [judgement.pk for judgement in obsolete]
        Judgement.objects.filter(pk__in=obsolete_ids).update(withdrawn_at=timezone.now())
    added = [copy.judgement for copy in expected.values()]
    insert_judgements(study, added)
    links = ((copy.judgement.pk, pk) for copy in expected.values() for pk in copy.source_ids)
    insert_rows(ReuseLink, ("copy", "source"), links)
    return sorted({judgement.item_id for judgement in [*obsolete, *added]})


def _has_changed_source(
    lookup: ReuseLookup, item: Item, source_ids: set[int], existing: ExistingJudgements
) -> bool:
    """A copy outlives the deletion of a source's study, and still follows its other sources."""
    return not source_ids <= lookup.find_intact_ids(
        item,
        source_item_ids=existing.get_allowed_item_ids(lookup.study, item),
        linked_ids=existing.linked_ids[item.pk],
    )


def _get_existing_judgements(item_ids: Sequence[int]) -> ExistingJudgements:
    existing = ExistingJudgements()
    copies = {}
    for judgement in fetch_current_or_reused(item_ids):
        if judgement.is_reused:
            copies[judgement.pk] = judgement
        if judgement.withdrawn_at is None:
            existing.current[judgement.unique_key] = judgement
        elif judgement.withdrawn_by_id:
            existing.rejected_at[judgement.unique_key] = judgement.withdrawn_at
    for copy_id, source_id, source_item_id in fetch_links(copies) if copies else ():
        item_id = copies[copy_id].item_id
        existing.source_ids[copy_id].add(source_id)
        existing.source_item_ids[item_id].add(source_item_id)
        if copies[copy_id].withdrawn_at is None:
            existing.linked_ids[item_id].add(source_id)
    return existing


def _find_copies(
    lookup: ReuseLookup, items: list[Item], existing: ExistingJudgements
) -> Iterator[Copy]:
    for item in items:
        for known in lookup.find_judgements(
            item,
            source_item_ids=existing.get_allowed_item_ids(lookup.study, item),
            linked_ids=existing.linked_ids[item.pk],
        ):
            judgement = Judgement(
                item_id=item.pk,
                user_id=known.user_id,
                final=known.final,
                answers=known.answers,
                source=Source.CARRIED,
                is_reused=True,
            )
            yield Copy(judgement, known.source_ids, known.answered_at)


def _copy_from_parent(study: Study, items: list[Item]) -> Iterator[Copy]:
    """An enlarged study takes all of its parent's judgements as they are, whatever their age."""
    if study.parent is None:
        return
    uncounted_raters = study.parent.excluded_raters.exclude(pk__in=study.excluded_raters.all())
    originals = Judgement.objects.current().filter(
        Q(final=True) | ~Q(user__in=uncounted_raters),
        item__in=[item.parent_item_id for item in items],
    )
    by_item = defaultdict(list)
    fields = ("user_id", "final", "answers", "source", "sides", "seconds", "comment", "created_at")
    for values in originals.values("pk", "item", "item__excluded", *fields):
        by_item[values["item"]].append(values)
    for item in items:
        for values in by_item[item.parent_item_id]:
            if item.excluded or not values["item__excluded"]:
                judgement = Judgement(
                    item_id=item.pk, is_reused=True, **{f: values[f] for f in fields}
                )
                yield Copy(judgement, frozenset([values["pk"]]), judgement.created_at)
