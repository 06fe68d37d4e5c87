"""Passes a change in one study on to the unsigned studies that can reuse it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import batched

from django.db import connection

from annotation.studies.locking import StudyUnavailableError
from annotation.studies.models import Item, Study
from annotation.studies.reuse import queries
from annotation.studies.reuse.copying import apply_reuse
from annotation.studies.sql import MAX_IDS_PER_QUERY


def is_awaited_elsewhere(item: Item) -> bool:
    """Return whether another unfinished study has an item with the same input."""
    return queries.get_unfinished_twin_id(item.input_hash, item.study_id) is not None


def propagate_changes(study: Study, item_ids: Sequence[int]) -> None:
    """Update all copies after a change to these items. Idempotent; takes one lock at a time."""
    revision = study.revision  # a later change stays pending, as it may not be read below
    dependent_ids = defaultdict(set)  # of items, by study id
    for batch in batched(item_ids, MAX_IDS_PER_QUERY, strict=False):
        input_hashes = queries.fetch_input_hashes(batch)
        for item_id, study_id in queries.fetch_dependent_items(study, batch, input_hashes):
            dependent_ids[study_id].add(item_id)
    for dependent in queries.fetch_studies(dependent_ids) if dependent_ids else ():
        with suppress(StudyUnavailableError):
            changed_ids = apply_reuse(dependent, sorted(dependent_ids[dependent.pk]))
            if changed_ids and queries.get_child_id(dependent):
                propagate_changes(dependent, changed_ids)
    for batch in batched(item_ids, MAX_IDS_PER_QUERY, strict=False):
        if pending_ids := queries.fetch_pending_ids(batch):
            _clear_pending(pending_ids, revision)


def _clear_pending(item_ids: Sequence[int], revision: int) -> None:
    """Plain SQL, since it runs on every save that another study reuses."""
    placeholders = ", ".join(["%s"] * len(item_ids))
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE studies_item SET pending_revision = NULL "
            f"WHERE id IN ({placeholders}) AND pending_revision <= %s",
            [*item_ids, revision],
        )
