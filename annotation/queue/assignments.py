"""Chooses and claims a member's next item. Functions that write need the study locked.

A claim is an assignment in the state HELD. It expires by time alone, so nothing cleans up.
"""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, F, Func, OuterRef, QuerySet, Subquery
from django.utils import timezone

from annotation.queue.checks import draw_check_item
from annotation.queue.members import Member
from annotation.queue.models import Assignment
from annotation.queue.progress import READING_BYTES_PER_SECOND
from annotation.studies.models import Item, Judgement, Study
from annotation.studies.questions.steps import draw_sides
from annotation.studies.sql import insert_instances, update_row
from evalsite.accounts.models import User
from evalsite.core.prepared import PreparedQuery

MIN_CLAIM_TIMEOUT = timedelta(minutes=5)
MAX_CLAIM_TIMEOUT = timedelta(minutes=30)
NO_ITEM_ID = 0
QUEUE_ORDER = ("round", "-weight", "pk")


def get_claim_cutoff(study: Study) -> datetime:
    """Claims made before this have expired. Long items are held for longer."""
    timeout = timedelta(seconds=2 * study.mean_item_length / READING_BYTES_PER_SECOND)
    return timezone.now() - min(max(timeout, MIN_CLAIM_TIMEOUT), MAX_CLAIM_TIMEOUT)


def is_revisable(study: Study) -> bool:
    return not (study.closed_at or study.archived)


def get_max_claimable_round(study: Study) -> int:
    """Members may work one round ahead instead of waiting. 0 if the queue is closed."""
    return study.current_round + 1 if is_revisable(study) and not study.is_paused else 0


def filter_claims(cutoff: datetime) -> QuerySet[Assignment]:
    return Assignment.objects.filter(state=Assignment.State.HELD, changed_at__gt=cutoff)


def is_claimed(assignment: Assignment) -> bool:
    is_held = assignment.state == Assignment.State.HELD
    return is_held and assignment.changed_at > get_claim_cutoff(assignment.study)


def count_subquery(rows: QuerySet[Any]) -> Subquery:
    return Subquery(rows.values(count=Func(F("pk"), function="COUNT")))


def _is_skipped_by(user: User, *, final: bool) -> Exists:
    skips = Assignment.objects.filter(state=Assignment.State.SKIPPED, final=final, is_check=False)
    return Exists(skips.filter(item=OuterRef("pk"), user=user))


def _filter_other_claims(user: User, cutoff: datetime) -> QuerySet[Assignment]:
    return filter_claims(cutoff).filter(item=OuterRef("pk")).exclude(user=user)


def filter_votable_items(user: User) -> QuerySet[Item]:
    """Items that need more votes, and that `user` has neither judged nor skipped."""
    votes = Judgement.objects.current().filter(final=False, item=OuterRef("pk"), user=user)
    return Item.objects.filter(
        ~Exists(votes), ~_is_skipped_by(user, final=False), remaining_assignment_count__gt=0
    )


def filter_confirmable_items(user: User) -> QuerySet[Item]:
    """Frequent items with a single vote, for `user` to give the final judgement on."""
    return Item.objects.filter(~_is_skipped_by(user, final=True), needs_confirmation=True)


def _filter_free_votable_items(
    study: Study, user: User, max_round: int, cutoff: datetime
) -> QuerySet[Item]:
    claim_count = count_subquery(_filter_other_claims(user, cutoff))
    return filter_votable_items(user).filter(
        study=study, round__lte=max_round, remaining_assignment_count__gt=claim_count
    )


@PreparedQuery
def get_next_votable_item(
    study: Study, user: User, max_round: int, cutoff: datetime, excluded_id: int
) -> QuerySet[Item]:
    items = _filter_free_votable_items(study, user, max_round, cutoff)
    return items.exclude(pk=excluded_id).order_by(*QUEUE_ORDER)


@PreparedQuery
def get_votable_item(
    study: Study, user: User, max_round: int, cutoff: datetime, item_id: int
) -> QuerySet[Item]:
    return _filter_free_votable_items(study, user, max_round, cutoff).filter(pk=item_id)


@PreparedQuery
def get_item_assignment(item: Item, user: User, final: bool) -> QuerySet[Assignment]:
    return Assignment.objects.filter(item=item, user=user, final=final)


def _filter_free_confirmable_items(member: Member) -> QuerySet[Item]:
    study, user = member.study, member.user
    if not member.role.is_reviewer or not get_max_claimable_round(study):
        return Item.objects.none()
    return filter_confirmable_items(user).filter(
        ~Exists(_filter_other_claims(user, get_claim_cutoff(study))),
        study=study,
        frequent_round__lte=study.current_round,
    )


def find_next_item(member: Member, excluded_id: int = NO_ITEM_ID) -> tuple[Item | None, bool]:
    """Return the item, and whether it needs a final judgement instead of a vote.

    The order is: votes of the current round, its confirmations, votes of the next round.
    """
    study = member.study
    max_round, cutoff = get_max_claimable_round(study), get_claim_cutoff(study)
    item = get_next_votable_item(study, member.user, max_round, cutoff, excluded_id)
    if item is None or item.round > study.current_round:
        confirmable = _filter_free_confirmable_items(member).exclude(pk=excluded_id)
        if unconfirmed := confirmable.order_by("-weight", "pk").first():
            return unconfirmed, True
    return item, False


def claim_next_item(member: Member, excluded_id: int = NO_ITEM_ID) -> Assignment | None:
    item, final = find_next_item(member, excluded_id)
    if item and (check_item := draw_check_item(member, get_claim_cutoff(member.study))):
        return claim_item(member, check_item, final=False, is_check=True)
    return claim_item(member, item, final=final) if item else None


def renew_claim(member: Member, assignment: Assignment) -> Assignment | None:
    """Claim the item of `assignment` again, unless it no longer needs this member."""
    study, item_id = member.study, assignment.item_id
    if assignment.user_id != member.user.pk:
        return None
    if assignment.is_check:
        is_held = assignment.state == Assignment.State.HELD and get_max_claimable_round(study)
        return claim_item(member, assignment.item, final=False, is_check=True) if is_held else None
    if assignment.final:
        item = _filter_free_confirmable_items(member).filter(pk=item_id).first()
    else:
        max_round, cutoff = get_max_claimable_round(study), get_claim_cutoff(study)
        item = get_votable_item(study, member.user, max_round, cutoff, item_id)
    return claim_item(member, item, final=assignment.final) if item else None


def resume_queue(member: Member) -> Assignment | None:
    """Return the member's oldest claim, so that a reload shows the same item, or a new one."""
    claim = _filter_own_claims(member).order_by("changed_at").first()
    if claim is None:
        return claim_next_item(member)
    release_claims(member)
    return renew_claim(member, claim) or claim_next_item(member)


def claim_item(member: Member, item: Item, *, final: bool, is_check: bool = False) -> Assignment:
    assignment = get_or_build_assignment(member, item, final=final)
    assignment.state, assignment.changed_at = Assignment.State.HELD, timezone.now()
    assignment.is_check = is_check
    if assignment.pk:
        update_row(assignment, ("study", "state", "changed_at", "is_check"))
    else:
        insert_instances(Assignment, [assignment])
    return assignment


def get_or_build_assignment(member: Member, item: Item, *, final: bool) -> Assignment:
    """Sides are drawn once per user and item."""
    user = member.user
    assignment = get_item_assignment(item, user, final)
    if assignment is None:
        vote_assignment = get_item_assignment(item, user, False) if final else None
        assignment = Assignment(final=final, changed_at=timezone.now())
        assignment.sides = vote_assignment.sides if vote_assignment else draw_sides(item)
    assignment.study, assignment.item, assignment.user = member.study, item, user
    return assignment


def release_claims(member: Member) -> None:
    """The rows remain, so an answer that still arrives from an open tab is stored."""
    expired_at = timezone.now() - MAX_CLAIM_TIMEOUT
    _filter_own_claims(member).update(changed_at=expired_at)


def _filter_own_claims(member: Member) -> QuerySet[Assignment]:
    claims = filter_claims(get_claim_cutoff(member.study))
    return claims.filter(study=member.study, user=member.user)
