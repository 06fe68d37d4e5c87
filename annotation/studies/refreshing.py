"""Brings derived data up to date after a change of any size, in short transactions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from annotation.studies.counters import clear_stale, mark_stale, recount_items, recount_study
from annotation.studies.locking import StudyUnavailableError, lock_study
from annotation.studies.models import Study
from annotation.studies.reuse.propagation import propagate_changes
from annotation.studies.staging import publish_staged
from evalsite.core.batches import iterate_write_batches

BATCH_SIZE = 500


@contextmanager
def change_study(study: Study, item_ids: Sequence[int] | None = None) -> Iterator[None]:
    """Lock the study for a change that affects `item_ids`, or any item; then refresh it."""
    with lock_study(study):
        yield
        was_stale = mark_stale(study)
    refresh_study(study, None if was_stale else item_ids)


def refresh_confirmations(project_id: int) -> None:
    """After a change in who can judge, updates which frequent items need a final judgement."""
    studies = Study.objects.filter(log__project=project_id, finished=False, rater_count=1)
    for study in studies.comparisons():
        items = study.items.filter(frequent_round__isnull=False, vote_count=1, has_final=False)
        if item_ids := list(items.values_list("pk", flat=True)):
            with suppress(StudyUnavailableError), change_study(study, item_ids):
                pass  # the change is outside the study, which only needs the recount


def refresh_study(study: Study, item_ids: Sequence[int] | None = None) -> None:
    """Recount `item_ids` or all items, apply the stopping rule, and update reused judgements.

    With no item ids it only applies the stopping rule and increments the revision.
    """
    stale_since = study.stale_since
    if item_ids is None:
        item_ids = list(study.items.values_list("pk", flat=True))
    with suppress(StudyUnavailableError):
        publish_staged(study)
        for batch in iterate_write_batches(item_ids, BATCH_SIZE):
            with lock_study(study):
                recount_items(study, batch)
        recount_study(study)
    propagate_changes(study, item_ids)
    clear_stale(study, stale_since)
