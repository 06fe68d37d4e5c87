"""Records any number of judgements, all or none, without holding the write lock for long."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter
from typing import Literal
from uuid import uuid7

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.studies.locking import validate_open
from annotation.studies.models import Judgement, Source, Study
from annotation.studies.models.judgement import get_unique_key
from annotation.studies.refreshing import change_study, refresh_study
from annotation.studies.staging import commit_staged, delete_uncommitted
from annotation.studies.writing import insert_judgements
from evalsite.accounts.models import User
from evalsite.core.batches import iterate_write_batches
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress

BATCH_SIZE = 500
STAGING_SHARE = 0.6  # of the duration, for the progress bar

type Outcome = Literal["added", "replaced", "unchanged"]


def record_judgements(
    study: Study, judgements: Iterable[Judgement], progress: Progress = ignore_progress
) -> Counter[Outcome]:
    """Store unsaved judgements with validated answers, each replacing any with its `unique_key`."""
    validate_open(study)
    outcomes, changed = _compare_with_current(study, judgements)
    if not changed:
        return outcomes
    changed.sort(key=attrgetter("item_id", "user_id"))  # so that indexes are written in order
    staging_id, now = uuid7(), timezone.now()
    try:
        for index, batch in enumerate(iterate_write_batches(changed, BATCH_SIZE)):
            progress(STAGING_SHARE * index * BATCH_SIZE / len(changed), _("Storing the labels"))
            for judgement in batch:
                judgement.staging_id, judgement.withdrawn_at = staging_id, now
            with transaction.atomic():
                insert_judgements(study, batch)
        progress(STAGING_SHARE, _("Updating the study"))  # the last chance to cancel
        was_stale = commit_staged(study, staging_id)
    except BaseException as error:
        delete_uncommitted(Judgement._base_manager.filter(staging_id=staging_id))
        if isinstance(error, IntegrityError):
            message = _("The study changed during the import, so nothing was stored. Try again.")
            raise InputError(message) from error
        raise
    for judgement in changed:
        judgement.staging_id = judgement.withdrawn_at = None
    item_ids = sorted({judgement.item_id for judgement in changed})
    refresh_study(study, None if was_stale else item_ids)  # publishes them first
    return outcomes


def withdraw_judgements(study: Study, judgements: QuerySet[Judgement], user: User) -> None:
    """Withdraw those of `judgements` that are current. They all belong to `study`."""
    with change_study(study):
        judgements.filter(withdrawn_at=None).update(withdrawn_at=timezone.now(), withdrawn_by=user)


def _compare_with_current(
    study: Study, judgements: Iterable[Judgement]
) -> tuple[Counter[Outcome], list[Judgement]]:
    rows = Judgement.objects.current_in(study)
    current = {
        get_unique_key(item_id, user_id, final=final): values
        for item_id, user_id, final, *values in rows.values_list(
            "item", "user", "final", "answers", "comment", "is_reused"
        )
    }
    outcomes: Counter[Outcome] = Counter()
    changed = []
    for judgement in judgements:
        answers, comment, is_reused = current.get(judgement.unique_key, (None, "", False))
        is_exported_copy = judgement.source == Source.CARRIED
        is_equal = answers == judgement.answers and judgement.comment in ("", comment)
        # A label that equals a reused copy replaces it, or it would be withdrawn with its source.
        if is_equal and (is_exported_copy or not is_reused):
            outcomes["unchanged"] += 1
        else:
            judgement.source = Source.IMPORTED if is_exported_copy else judgement.source
            outcomes["added" if answers is None else "replaced"] += 1
            changed.append(judgement)
    return outcomes, changed
