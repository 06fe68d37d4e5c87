"""Derives the counters of items and studies from the judgements.

Callers hold the study's lock, except where a function says otherwise.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import batched
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from annotation.studies.locking import lock_study
from annotation.studies.members import get_unreviewed_rater_ids
from annotation.studies.models import Item, Judgement, Source, Study
from annotation.studies.opinions import get_target_vote_count
from annotation.studies.questions.answers import Answers
from annotation.studies.sql import MAX_IDS_PER_QUERY, update_row
from evalsite.core.prepared import PreparedRows

ITEM_COUNTERS = (
    "weight",
    "vote_count",
    "has_final",
    "disputed",
    "needs_confirmation",
    "remaining_assignment_count",
)
ITEM_INPUTS = (
    "round",
    "frequent_round",
    "excluded",
    "differs",
    "traffic_weights",
    "difference_weights",
)
STUDY_COUNTERS = ("remaining_counts", "revision", "decided", "finished", "mean_seconds")


class CountedJudgement(NamedTuple):
    user_id: int
    final: bool
    source: str
    answers: Answers


def recount_item(study: Study, item: Item, only_vote: Judgement | None = None) -> None:
    """Update the counters after a change to one item, at the same cost for any size of study.

    `only_vote` saves a query if it is known to be the item's only counted judgement.
    """
    completed_round_count, current_round = study.completed_round_count, study.current_round
    if only_vote:
        judgements = [
            CountedJudgement(only_vote.user_id, False, only_vote.source, only_vote.answers)
        ]
    else:
        judgements = _get_counted_judgements(study, [item.pk])[item.pk]
    _add_remaining_counts(study, item, -1)
    _set_item_counters(study, item, judgements, partial(get_unreviewed_rater_ids, study))
    set_weight(study, item, current_round)
    _add_remaining_counts(study, item, 1)
    update_row(item, (*ITEM_COUNTERS, "pending_revision"))
    has_new_round = study.completed_round_count != completed_round_count
    if has_new_round:
        _update_weights(study)
    if has_new_round or (item.round <= completed_round_count and _can_pause(study)):
        study.decided = _should_stop(study)
    _save_study(study)


def recount_items(study: Study, item_ids: Sequence[int]) -> None:
    """Update the counters of these items only. `recount_study` must follow."""
    judgements = _get_counted_judgements(study, item_ids)
    get_rater_ids = cache(partial(get_unreviewed_rater_ids, study))
    current_round = study.current_round

    def set_counters(item: Item) -> None:
        _set_item_counters(study, item, judgements[item.pk], get_rater_ids)
        set_weight(study, item, current_round)

    _update_items(Item.objects.filter(pk__in=item_ids), set_counters)


def recount_study(study: Study) -> None:
    """Update the study's counters from those of its items, and apply the stopping rule.

    This takes the lock itself, and evaluates the rule outside it, since that reads every judgement.
    """
    with lock_study(study):
        _sum_item_counters(study)
        _update_weights(study)
        _save_study(study)
    revision, decided = study.revision, _should_stop(study)
    with lock_study(study):
        if decided != study.decided:
            study.decided = decided if study.revision == revision else _should_stop(study)
            _save_study(study)


def _sum_item_counters(study: Study) -> None:
    study.planned_counts = [0] * study.round_count
    study.remaining_counts = [0] * study.round_count
    fields = ("round", "frequent_round", "vote_count", "has_final", "needs_confirmation")
    for values in study.items.filter(excluded=False).values(*fields).annotate(count=Count("*")):
        count = values.pop("count")
        study.planned_counts[values["round"] - 1] += count * study.rater_count
        _add_remaining_counts(study, Item(**values), count)
    update_row(study, ("planned_counts",))


def mark_stale(study: Study) -> bool:
    """Let the worker finish the recount if it is interrupted. Returns whether it was stale."""
    was_stale = study.stale_since is not None
    study.stale_since, study.revision = timezone.now(), study.revision + 1
    update_row(study, ("stale_since", "revision"))
    return was_stale


def clear_stale(study: Study, stale_since: datetime | None) -> None:
    """Does nothing if the study has been marked again since `stale_since`."""
    studies = Study._base_manager.filter(pk=study.pk, stale_since=stale_since)
    if stale_since and studies.update(stale_since=None):
        study.stale_since = None


def set_weight(study: Study, item: Item, current_round: int) -> None:
    item.weight = item.get_weight(max(item.round, current_round))
    is_open = not item.has_final and not item.excluded
    target = get_target_vote_count(item.weight, study.rater_count) if is_open else 0
    item.remaining_assignment_count = max(0, target - item.vote_count)


@PreparedRows
def fetch_counted_judgements(study: Study, item_ids: Sequence[int]) -> QuerySet[Judgement, Any]:
    # Not `counted`, whose filter on the study would make SQLite scan all of the study's items.
    excluded_ids = Study.excluded_raters.through.objects.filter(study=study).values("user")
    judgements = Judgement.objects.filter(
        Q(final=True) | ~Q(user__in=excluded_ids), item__in=item_ids, withdrawn_at=None
    )
    return judgements.values_list("item", "user", "final", "source", "answers")


def _get_counted_judgements(
    study: Study, item_ids: Sequence[int]
) -> dict[int, list[CountedJudgement]]:
    by_item = defaultdict(list)
    for item_id, *values in fetch_counted_judgements(study, item_ids):
        by_item[item_id].append(CountedJudgement(*values))
    return by_item


def _set_item_counters(
    study: Study,
    item: Item,
    judgements: Sequence[CountedJudgement],
    get_rater_ids: Callable[[], set[int]],
) -> None:
    judgements = () if item.excluded else judgements
    votes = [judgement for judgement in judgements if not judgement.final]
    item.vote_count, item.has_final = len(votes), len(votes) < len(judgements)
    item.disputed = not item.has_final and study.questionnaire.is_disputed(
        [vote.answers for vote in votes]
    )
    item.needs_confirmation = (
        item.frequent_round is not None
        and len(judgements) == len(votes) == study.rater_count == 1
        and _is_confirmable(item, votes[0])
        and votes[0].user_id in get_rater_ids()
    )


def _is_confirmable(item: Item, vote: CountedJudgement) -> bool:
    """Whether the vote was given in a queue. A reused one counts only where the models differ."""
    if vote.source != Source.CARRIED or not item.differs:
        return vote.source == Source.QUEUE
    copies = Judgement.objects.current().filter(item=item.pk, user=vote.user_id, final=False)
    return copies.filter(sources__source=Source.QUEUE).exists()


def _add_remaining_counts(study: Study, item: Item, factor: int) -> None:
    if not item.has_final and not item.excluded:
        missing_vote_count = max(0, study.rater_count - item.vote_count)
        study.remaining_counts[item.round - 1] += factor * missing_vote_count
    if item.needs_confirmation and item.frequent_round:
        study.remaining_counts[item.frequent_round - 1] += factor


def _update_weights(study: Study) -> None:
    """The weight of an item with several rows grows from round to round."""
    if study.round_count > 1:
        current_round = study.current_round
        items = study.items.filter(row_count__gt=1)
        _update_items(items, lambda item: set_weight(study, item, current_round))


def _update_items(items: QuerySet[Item], set_counters: Callable[[Item], None]) -> None:
    changed_ids = defaultdict(list)
    for item in items.only("study", *ITEM_INPUTS, *ITEM_COUNTERS):
        before = _get_counters(item)
        set_counters(item)
        if (after := _get_counters(item)) != before:
            changed_ids[after].append(item.pk)
    # Many items share few distinct values, so this is much faster than `bulk_update`.
    for values, item_ids in changed_ids.items():
        for batch in batched(item_ids, MAX_IDS_PER_QUERY, strict=False):
            Item.objects.filter(pk__in=batch).update(
                **dict(zip(ITEM_COUNTERS, values, strict=True))
            )


def _get_counters(item: Item) -> tuple[Any, ...]:
    return tuple(getattr(item, name) for name in ITEM_COUNTERS)


def _can_pause(study: Study) -> bool:
    """Whether the stopping rule, which reads every judgement, has any work left to withhold."""
    if study.completed_round_count < study.round_count:
        return True
    return study.items.filter(remaining_assignment_count__gt=0).exists()


def _should_stop(study: Study) -> bool:
    can_stop = study.completed_round_count > 0 or not study.differing_count
    # The rule is in `metrics`, which `annotation` must not import.
    return bool(study.stopping_rule and can_stop and import_string(settings.STOPPING_RULE)(study))


def _save_study(study: Study) -> None:
    study.revision += 1
    study.finished = study.is_complete
    update_row(study, STUDY_COUNTERS)
