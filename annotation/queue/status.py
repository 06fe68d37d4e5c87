"""What a study, or a member without an item, is waiting for."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Value
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.quality.admission import filter_blocked_raters
from annotation.queue import assignments
from annotation.queue.members import Member
from annotation.queue.models import Assignment
from annotation.studies.members import get_available_raters, get_raters, get_shortage_message
from annotation.studies.models import Item, Judgement, Study
from evalsite.accounts.models import User


@dataclass(frozen=True)
class StudyStatus:
    name: str
    text: str


def filter_unfinished_items(study: Study) -> QuerySet[Item]:
    return study.items.filter(vote_count__lt=study.rater_count, has_final=False, excluded=False)


def filter_skips(study: Study) -> QuerySet[Assignment]:
    """Skips by users who have no vote on that item."""
    votes = _filter_votes().filter(item=OuterRef("item"), user=OuterRef("user"))
    return study.assignments.filter(
        ~Exists(votes), state=Assignment.State.SKIPPED, final=False, is_check=False
    )


def filter_stuck_items(study: Study) -> QuerySet[Item]:
    """Items that too few raters are left to finish.

    A skipped item is stuck once the raters who have worked on the study cannot finish it. By
    default every member of the project is a rater, including those who never open the queue.
    """
    actions = study.assignments.filter(user=OuterRef("pk")).exclude(state=Assignment.State.HELD)
    raters = dict(get_available_raters(study).values_list("pk", Exists(actions)))
    active_ids = [user_id for user_id, is_active in raters.items() if is_active]
    condition = Q(pk__in=filter_skips(study).values("item")) & _lacks_raters(study, active_ids)
    if len(raters) < study.rater_count:
        condition |= _lacks_raters(study, raters)
    return filter_unfinished_items(study).filter(condition)


def _filter_votes() -> QuerySet[Judgement]:
    return Judgement.objects.current().filter(final=False)


def _lacks_raters(study: Study, user_ids: Collection[int]) -> Q:
    """The item stays short of votes even if each of `user_ids` who still can judges it."""
    if not user_ids:
        return Q(vote_count__lt=study.rater_count)
    lookups = {"item": OuterRef("pk"), "user__in": list(user_ids)}
    vote_count = assignments.count_subquery(_filter_votes().filter(**lookups))
    skip_count = assignments.count_subquery(filter_skips(study).filter(**lookups))
    return Q(vote_count__lt=Value(study.rater_count - len(user_ids)) + vote_count + skip_count)


def get_study_status(study: Study) -> StudyStatus:
    """For reviewers and engineers."""
    if closed_status := _get_closed_status(study):
        return closed_status
    if shortage := get_shortage_message(study):
        return StudyStatus("short", shortage)
    if count := filter_stuck_items(study).filter(round=study.current_round).count():
        text = ngettext(
            "Nobody is left to judge %(count)d item. An engineer must settle or exclude it.",
            "Nobody is left to judge %(count)d items. An engineer must settle or exclude them.",
            count,
        )
        return StudyStatus("stuck", text % {"count": count} + _describe_blocked_raters(study))
    count = study.remaining_counts[study.current_round - 1]
    if raters := _get_awaited_raters(study):
        text = ngettext(
            "Waiting for %(count)d judgement, from: %(people)s.",
            "Waiting for %(count)d judgements, from: %(people)s.",
            count,
        )
        names = ", ".join(rater.username for rater in raters)
        return StudyStatus("labelling", text % {"count": count, "people": names})
    text = ngettext(
        "%(count)d frequent item has only one opinion, and needs a final judgement.",
        "%(count)d frequent items have only one opinion, and need a final judgement.",
        count,
    )
    return StudyStatus("unconfirmed", text % {"count": count})


def _describe_blocked_raters(study: Study) -> str:
    """A sentence with a leading space, or an empty string."""
    blocked = get_raters(study).filter(pk__in=filter_blocked_raters(study.log.project_id))
    names = ", ".join(rater.username for rater in blocked)
    text = _("Blocked by quality checks until an engineer admits them: %(people)s.")
    return f" {text % {'people': names}}" if names else ""


def _get_awaited_raters(study: Study) -> list[User]:
    """The raters who have neither judged nor skipped some unfinished item of the current round."""
    items = filter_unfinished_items(study).filter(round=study.current_round)
    handled_counts: Counter[int] = Counter()
    for actions in (_filter_votes(), filter_skips(study)):
        counts = actions.filter(item__in=items).values_list("user").annotate(Count("pk"))
        handled_counts.update(dict(counts))
    item_count, raters = items.count(), get_available_raters(study)
    return [rater for rater in raters if handled_counts[rater.pk] < item_count]


def get_idle_status(member: Member) -> StudyStatus:
    """For a member who was assigned no item."""
    study = member.study
    if member.denial:
        return StudyStatus("denied", member.denial)
    if closed := _get_closed_status(study):
        finished_text = _("Finished. No more judgements are needed here. Thank you!")
        return StudyStatus(closed.name, closed.text if study.archived else finished_text)
    max_round = assignments.get_max_claimable_round(study)
    items = assignments.filter_votable_items(member.user)
    if items.filter(study=study, round__lte=max_round).exists():
        text = _("The remaining items are held by others. Any that they leave will appear here.")
        return StudyStatus("held", text)
    if member.role.is_reviewer and (status := get_study_status(study)).name != "labelling":
        return status
    return StudyStatus(
        "waiting", _("You have done your part for now. The rest waits for other people.")
    )


def _get_closed_status(study: Study) -> StudyStatus | None:
    if study.closed_at:
        return StudyStatus("over", _("The study is signed off."))
    if study.archived:
        return StudyStatus("over", _("The study is archived, so its queue is closed."))
    if study.is_paused and study.completed_round_count < study.round_count:
        return StudyStatus("paused", _("The verdict is in, so the queue is paused."))
    return StudyStatus("over", _("All the judgements are in.")) if study.is_complete else None
