"""What an engineer can do to an existing study."""

from collections.abc import Sequence
from itertools import batched

from django.utils import timezone

from annotation.studies.counters import recount_items, recount_study
from annotation.studies.locking import lock_study
from annotation.studies.models import Event, Item, Judgement, Source, Study
from annotation.studies.planning import validate_rater_count
from annotation.studies.refreshing import change_study
from annotation.studies.reuse.copying import apply_reuse, get_shared_item_ids
from annotation.studies.reuse.propagation import propagate_changes
from annotation.studies.sql import MAX_IDS_PER_QUERY
from annotation.studies.staging import publish_staged
from evalsite.accounts.models import User


def update_study(
    study: Study, user: User, *, raters: int, members: Sequence[User], guidelines: str
) -> None:
    """With no `members`, the study is open to everyone in its project."""
    validate_rater_count(raters)
    with change_study(study):
        if raters != study.rater_count:
            _record_event(study, user, Event.Action.RATER_COUNT_CHANGED, str(raters))
        if set(members) != set(study.members.all()):
            names = ", ".join(member.username for member in members)
            _record_event(study, user, Event.Action.MEMBERS_CHANGED, names)
        if guidelines.split() != study.guidelines.split():
            _record_event(study, user, Event.Action.GUIDELINES_CHANGED)
            _withdraw_orphaned_copies(study)
        study.rater_count, study.open_to_all, study.guidelines = raters, not members, guidelines
        study.members.set(members)
        study.save(update_fields=["rater_count", "open_to_all", "guidelines"])
    _update_reused_judgements(study)


def set_rater_excluded(study: Study, rater: User, user: User, *, excluded: bool) -> None:
    """An excluded rater's votes stay stored but do not count, so their items are offered again."""
    with change_study(study):
        if study.excluded_raters.contains(rater) != excluded:
            (study.excluded_raters.add if excluded else study.excluded_raters.remove)(rater)
            action = Event.Action.RATER_EXCLUDED if excluded else Event.Action.RATER_INCLUDED
            _record_event(study, user, action, rater.username)
    _update_reused_judgements(study)


def set_item_excluded(item: Item, user: User, *, excluded: bool) -> None:
    with change_study(item.study, [item.pk]):
        if Item.objects.filter(pk=item.pk, excluded=not excluded).update(excluded=excluded):
            action = Event.Action.ITEM_EXCLUDED if excluded else Event.Action.ITEM_INCLUDED
            item.study.events.create(user=user, item=item, action=action)


def resume_study(study: Study, user: User) -> None:
    """Have the remaining rounds judged, although the stopping rule says stop."""
    with change_study(study, []):
        if not study.ignore_stopping_rule:
            study.ignore_stopping_rule = True
            study.save(update_fields=["ignore_stopping_rule"])
            _record_event(study, user, Event.Action.RESUMED)
    _update_reused_judgements(study)


def set_study_archived(study: Study, *, archived: bool) -> None:
    study.archived = archived
    study.save(update_fields=["archived"])
    if not archived and not study.closed_at:
        _update_reused_judgements(study)


def close_study(study: Study) -> None:
    """Make the study immutable. It stays locked until the caller's transaction ends."""
    with lock_study(study):
        if study.stale_since:
            publish_staged(study)
            item_ids = study.items.values_list("pk", flat=True)
            for batch in batched(item_ids, MAX_IDS_PER_QUERY, strict=False):
                recount_items(study, batch)
            recount_study(study)
        study.closed_at, study.finished, study.revision = timezone.now(), True, study.revision + 1
        study.save(update_fields=["closed_at", "finished", "revision"])


def _record_event(study: Study, user: User, action: Event.Action, detail: str = "") -> None:
    study.events.create(user=user, action=action, detail=detail)


def _withdraw_orphaned_copies(study: Study) -> None:
    """Withdraw the copies whose sources were deleted, which `apply_reuse` never withdraws."""
    copies = Judgement.objects.current().filter(item__study=study, source=Source.CARRIED)
    copies.filter(source_links__isnull=True).update(withdrawn_at=timezone.now())


def _update_reused_judgements(study: Study) -> None:
    """A study that has reopened takes what others have learnt since it finished."""
    propagate_changes(study, apply_reuse(study, get_shared_item_ids(study)))
