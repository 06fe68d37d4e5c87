"""Makes any number of judgements current, all or none, in short transactions.

1. They are inserted as staged rows, which no reader sees.
2. `commit_staged` writes their staging id to the study. From then on they count, even if the
   process is killed: `Judgement.objects.current_in` reads them in place of those they replace.
3. `publish_staged` makes them ordinary rows, in batches. The study is stale until then, so the
   worker or a sign-off finishes this step after a kill.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.studies.counters import mark_stale
from annotation.studies.locking import lock_study
from annotation.studies.models import Answer, Item, Judgement, Study
from annotation.studies.models.judgement import UniqueKey, get_unique_key
from annotation.studies.sql import update_row
from evalsite.core.batches import delete_in_batches, iterate_write_batches, update_statistics

BATCH_SIZE = 250


def commit_staged(study: Study, staging_id: UUID) -> bool:
    """Returns whether the study was stale already."""
    while True:
        with lock_study(study):
            if not Judgement.objects.unpublished(study).exists():
                study.committed_staging_id = staging_id
                update_row(study, ("committed_staging_id",))
                return mark_stale(study)
        publish_staged(study)  # an earlier bulk write, whose staging id would be overwritten


def publish_staged(study: Study) -> None:
    """Idempotent, and safe to run in several processes at once."""
    judgement_ids = sorted(Judgement.objects.unpublished(study).values_list("pk", flat=True))
    for batch in iterate_write_batches(judgement_ids, BATCH_SIZE):
        with lock_study(study):
            _publish_batch(batch)
    if len(judgement_ids) >= BATCH_SIZE:
        update_statistics(Judgement, Answer)


def publish_item(study: Study, item: Item) -> None:
    """Call this under the study's lock before a save, which an earlier import must not replace."""
    if study.stale_since and study.committed_staging_id:
        rows = Judgement._base_manager.filter(item=item).values_list("pk", "staging_id")
        _publish_batch([pk for pk, staging_id in rows if staging_id == study.committed_staging_id])


def delete_uncommitted(staged: QuerySet[Judgement]) -> None:
    """Delete those of the `staged` judgements that `commit_staged` has not committed."""
    studies = Study._base_manager.filter(committed_staging_id__isnull=False)
    delete_in_batches(staged.exclude(staging_id__in=studies.values("committed_staging_id")))


def _publish_batch(judgement_ids: Sequence[int]) -> None:
    judgements = Judgement._base_manager.all()
    rows = judgements.values_list("pk", "item", "user", "final", "staging_id", named=True)
    # Not a filter on `staging_id`, whose index would be scanned in full for each batch.
    staged = {_get_unique_key(r): r for r in rows.filter(pk__in=judgement_ids) if r.staging_id}
    replaced_ids = defaultdict(list)  # by the author of a final judgement; votes are under None
    for current in rows.filter(item__in={row.item for row in staged.values()}, withdrawn_at=None):
        if row := staged.get(_get_unique_key(current)):
            replaced_ids[row.user if row.final else None].append(current.pk)
    for user_id, ids in replaced_ids.items():
        replaced = judgements.filter(pk__in=ids)
        replaced.update(withdrawn_at=timezone.now(), withdrawn_by=user_id or F("user"))
    published = judgements.filter(pk__in=[row.pk for row in staged.values()])
    published.update(staging_id=None, withdrawn_at=None)


def _get_unique_key(row: Any) -> UniqueKey:
    return get_unique_key(row.item, row.user, final=row.final)
