"""A member's actions in the queue. Each is idempotent, and runs in `lock_study_for_member`."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.quality.audits import filter_returned_items, resolve_returned_item
from annotation.quality.gold import delete_check_answer
from annotation.queue import assignments
from annotation.queue.checks import record_check
from annotation.queue.members import Member
from annotation.queue.models import Assignment
from annotation.queue.submissions import Submission, validate_accepts_answers
from annotation.studies.judgements import record_judgement, withdraw_judgement
from annotation.studies.models import Item, Judgement, Source, Study
from annotation.studies.questions.answers import Answers
from annotation.studies.questions.item_form import ItemForm
from annotation.studies.selectors import get_final_judgement
from annotation.studies.sql import update_row
from annotation.studies.staging import publish_item
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.core.prepared import PreparedQuery


@PreparedQuery
def get_study_assignment(study: Study, assignment_id: int) -> QuerySet[Assignment]:
    return Assignment.objects.filter(study=study, pk=assignment_id)


@PreparedQuery
def get_item(item_id: int) -> QuerySet[Item]:
    return Item.objects.filter(pk=item_id)


@PreparedQuery
def get_vote(item: Item, user: User) -> QuerySet[Judgement]:
    return Judgement.objects.current().filter(item=item, user=user, final=False)


def open_own_assignment(member: Member, assignment_id: int | None) -> Assignment:
    """Return the assignment for an action, with its item's judgements up to date."""
    assignment = get_study_assignment(member.study, assignment_id) if assignment_id else None
    if assignment is None or (item := get_item(assignment.item_id)) is None:
        raise Http404
    if assignment.user_id != member.user.pk or (assignment.final and not member.role.is_reviewer):
        raise PermissionDenied
    assignment.study, assignment.item, assignment.user = member.study, item, member.user
    publish_item(member.study, item)
    return assignment


def get_current_judgement(assignment: Assignment) -> Judgement | None:
    """The judgement that an answer to `assignment` would replace."""
    if assignment.is_check:
        return None
    item = assignment.item
    return get_final_judgement(item) if assignment.final else get_vote(item, assignment.user)


def get_last_action(member: Member) -> Assignment | None:
    """The assignment that Undo applies to."""
    own = member.study.assignments.filter(user=member.user)
    return own.exclude(state=Assignment.State.HELD).order_by("-changed_at").first()


def submit_answer(assignment: Assignment, submission: Submission) -> None:
    form = ItemForm(assignment.study, assignment.item, assignment.sides)
    answers, current = form.parse(submission.keys), get_current_judgement(assignment)
    if current and submission.is_stale(current):
        if not submission.is_repeat_of(current, answers):
            raise _create_stale_error(assignment, current.answers)
        if assignment.state == Assignment.State.JUDGED:
            if submission.flagged:
                _update_assignment(assignment, flagged=True, remark_pending=True)
            return
    validate_accepts_answers(assignment.study)
    now, seconds = timezone.now(), None
    if assignments.is_claimed(assignment):
        seconds = round((now - assignment.changed_at).total_seconds(), 2)
    if assignment.is_check:
        if (stored := record_check(assignment, answers, seconds)) != answers:
            raise _create_stale_error(assignment, stored)
    else:
        _record_answers(assignment, answers, current, comment=submission.comment, seconds=seconds)
    changes = {"state": Assignment.State.JUDGED, "changed_at": now, "replaced_judgement": current}
    _update_assignment(assignment, **changes, **_get_remark_changes(assignment, submission))


def skip_item(assignment: Assignment, submission: Submission) -> None:
    """Skipping an item that is already judged keeps the answer, and stores the remarks."""
    validate_accepts_answers(assignment.study)
    changes = _get_remark_changes(assignment, submission)
    current = get_current_judgement(assignment)
    if current is None or assignment.state != Assignment.State.JUDGED:
        if assignment.state != Assignment.State.SKIPPED:
            changes |= {"state": Assignment.State.SKIPPED, "changed_at": timezone.now()}
    elif submission.is_stale(current):
        if changes and (submission.comment or submission.flagged):
            raise _create_stale_error(assignment, current.answers)
        return
    elif current.source == Source.QUEUE and current.comment != submission.comment:
        _record_answers(assignment, current.answers, current, comment=submission.comment)
    _update_assignment(assignment, **changes)


def undo_action(member: Member, assignment: Assignment, version: str) -> Assignment | None:
    """Revert the member's last answer, revision or skip. Return the assignment to display."""
    validate_accepts_answers(member.study)
    if assignment.state == Assignment.State.HELD:  # a repeated request
        return assignments.resume_queue(member)
    if assignment != get_last_action(member) or assignment.version != version:
        raise InputError(_("You have answered in another tab or browser, so nothing was undone."))
    assignments.release_claims(member)
    if assignment.state == Assignment.State.SKIPPED:
        expired_at = timezone.now() - assignments.MAX_CLAIM_TIMEOUT
        _update_assignment(assignment, state=Assignment.State.HELD, changed_at=expired_at)
        return assignments.renew_claim(member, assignment) or assignments.resume_queue(member)
    current, replaced = get_current_judgement(assignment), assignment.replaced_judgement
    if current and current.user_id != member.user.pk:
        raise _create_stale_error(assignment, current.answers)
    if replaced:
        _record_answers(assignment, replaced.answers, current, comment=replaced.comment)
        changes = {"replaced_judgement": None, "comment": replaced.comment}
        _update_assignment(assignment, **changes, changed_at=timezone.now())
        return assignment
    if current:
        withdraw_judgement(member.study, assignment.item, current, member.user)
    elif assignment.is_check:
        delete_check_answer(assignment.item, member.user)
    return assignments.claim_item(
        member, assignment.item, final=assignment.final, is_check=assignment.is_check
    )


def open_revision(member: Member, item_id: int | None) -> Assignment | None:
    """Return the assignment for revising the member's vote on an item; None if there is no vote."""
    item = get_item(item_id) if item_id else None
    if item is None or item.study_id != member.study.pk:
        if item and member.study.assignments.filter(item=item, user=member.user).exists():
            return None  # a gold item of another study, linked from a rejected answer
        raise Http404
    if (vote := get_vote(item, member.user)) is None:
        return None
    assignment = assignments.get_or_build_assignment(member, item, final=False)
    if assignment.state != Assignment.State.JUDGED or assignment.is_check:  # imported or reused
        assignment.is_check = False
        assignment.state, assignment.changed_at = Assignment.State.JUDGED, vote.created_at
        assignment.comment, assignment.replaced_judgement = vote.comment, vote
        assignment.save()
    return assignment


def open_returned_item(member: Member) -> Assignment | None:
    """Return the assignment for revising an item that a reviewer has sent back."""
    returned = filter_returned_items(member.user).filter(vote__item__study=member.study)
    for item_id in returned.values_list("vote__item", flat=True):
        if revision := open_revision(member, item_id):
            return revision
        resolve_returned_item(item_id, member.user)  # the vote has been withdrawn
    return None


def _record_answers(
    assignment: Assignment, answers: Answers, earlier: Judgement | None, **details: Any
) -> None:
    study, item, user = assignment.study, assignment.item, assignment.user
    details |= {"final": assignment.final, "sides": assignment.sides}
    record_judgement(study, item, user, answers, earlier=earlier, **details)


def _get_remark_changes(assignment: Assignment, submission: Submission) -> dict[str, Any]:
    comment, flagged = submission.comment, submission.flagged
    if (comment, flagged) == (assignment.comment, assignment.flagged):
        return {}
    return {"comment": comment, "flagged": flagged, "remark_pending": flagged or bool(comment)}


def _update_assignment(assignment: Assignment, **changes: Any) -> None:
    for name, value in changes.items():
        setattr(assignment, name, value)
    if changes:
        update_row(assignment, tuple(changes))


def _create_stale_error(assignment: Assignment, stored: Answers) -> InputError:
    form = ItemForm(assignment.study, assignment.item, assignment.sides)
    message = _("This item was answered in another tab or browser. That answer stands: %(answer)s.")
    return InputError(message % {"answer": form.describe(stored)})
