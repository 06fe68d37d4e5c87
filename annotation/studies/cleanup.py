"""Finishes what a killed process left undone. The worker calls this periodically."""

from collections import defaultdict
from datetime import timedelta

from django.utils import timezone

from annotation.studies.models import Item, Judgement, Study
from annotation.studies.refreshing import refresh_study
from annotation.studies.reuse.propagation import propagate_changes
from annotation.studies.staging import delete_uncommitted

REFRESH_TIMEOUT = timedelta(minutes=1)
STAGING_TIMEOUT = timedelta(hours=2)


def finish_interrupted_writes() -> None:
    now = timezone.now()
    for study in Study.objects.filter(stale_since__lt=now - REFRESH_TIMEOUT):
        refresh_study(study)
    pending_ids = defaultdict(list)
    pending = Item.objects.filter(pending_revision__isnull=False)
    for study_id, item_id in pending.values_list("study", "pk"):
        pending_ids[study_id].append(item_id)
    for study in Study.objects.filter(pk__in=pending_ids):
        propagate_changes(study, pending_ids[study.pk])
    staged = Judgement._base_manager.filter(staging_id__isnull=False)
    delete_uncommitted(staged.filter(withdrawn_at__lt=now - STAGING_TIMEOUT))
