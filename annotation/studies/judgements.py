"""Records and withdraws single judgements.

The caller holds the study's lock, and has read the item under it, then its earlier judgement after
`staging.publish_item`.
"""

from collections.abc import Sequence
from functools import partial

from django.db import transaction
from django.utils import timezone

from annotation.studies.counters import recount_item
from annotation.studies.locking import validate_open
from annotation.studies.models import Item, Judgement, Source, Study
from annotation.studies.questions.answers import Answers
from annotation.studies.reuse.disabling import disable_reuse
from annotation.studies.reuse.propagation import is_awaited_elsewhere, propagate_changes
from annotation.studies.writing import insert_judgements
from evalsite.accounts.models import User

# A time above both of these limits includes a break.
MAX_COUNTED_SECONDS = 120
MIN_BYTES_PER_SECOND = 10
SMOOTHING_FACTOR = 1 / 8


def record_judgement(
    study: Study,
    item: Item,
    user: User,
    answers: Answers,
    *,
    earlier: Judgement | None,
    final: bool = False,
    sides: Sequence[int] | None = None,
    seconds: float | None = None,
    comment: str = "",
) -> Judgement:
    """Store validated `answers` in place of `earlier`. Returns the judgement now current."""
    validate_open(study)
    if earlier:
        # Confirming a reused, imported or simulated answer makes it the person's own.
        is_own = earlier.source == Source.QUEUE and not earlier.is_reused
        if is_own and (earlier.answers, earlier.comment) == (answers, comment):
            return earlier
        _mark_withdrawn(earlier, user)
    elif seconds and not final:
        _update_mean_seconds(study, seconds)
    judgement = Judgement(
        item=item,
        user=user,
        final=final,
        answers=answers,
        sides=sides,
        seconds=seconds,
        comment=comment,
    )
    insert_judgements(study, [judgement])
    is_new_vote = not earlier and not final
    if not is_new_vote or is_awaited_elsewhere(item):
        _schedule_propagation(study, item)
    is_first = is_new_vote and not (item.vote_count or item.has_final or study.stale_since)
    recount_item(study, item, only_vote=judgement if is_first else None)
    return judgement


def withdraw_judgement(study: Study, item: Item, judgement: Judgement, user: User) -> None:
    """Withdrawing a reused final judgement also disables the reuse of its sources."""
    validate_open(study)
    _mark_withdrawn(judgement, user)
    _schedule_propagation(study, item)
    recount_item(study, item)
    if judgement.final and judgement.source == Source.CARRIED:
        source_ids = list(judgement.sources.values_list("pk", flat=True))
        transaction.on_commit(partial(disable_reuse, source_ids, user))


def _mark_withdrawn(judgement: Judgement, user: User) -> None:
    judgement.withdrawn_at, judgement.withdrawn_by = timezone.now(), user
    judgement.save(update_fields=["withdrawn_at", "withdrawn_by"])


def _update_mean_seconds(study: Study, seconds: float) -> None:
    seconds = min(seconds, max(MAX_COUNTED_SECONDS, study.mean_item_length / MIN_BYTES_PER_SECOND))
    mean = study.mean_seconds or seconds
    study.mean_seconds = mean + (seconds - mean) * SMOOTHING_FACTOR


def _schedule_propagation(study: Study, item: Item) -> None:
    """It runs after the commit, since holding the locks of two studies at once could deadlock.

    If it fails, the worker finds `pending_revision` and repeats it.
    """
    item.pending_revision = study.revision + 1  # `recount_item` then increments the revision
    transaction.on_commit(lambda: propagate_changes(study, [item.pk]), robust=True)
