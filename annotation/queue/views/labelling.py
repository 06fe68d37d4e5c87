"""The labelling page.

A POST has `assignment`, an optional `action` (skip or undo) and the fields of `Submission`. Its
response is the next screen. On a slow connection the script adds `prefetch`, and the response
also has the item after that; the script displays it at the next key without waiting, and names
it in `displayed`. A resent answer from an earlier page has `background`, and claims nothing.
"""

from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from annotation.logs.models import Intent
from annotation.outputs.markdown import render_markdown
from annotation.quality.audits import filter_returned_items, resolve_returned_item
from annotation.queue import assignments, selectors, services
from annotation.queue.members import Member, get_member, lock_study_for_member
from annotation.queue.models import Assignment
from annotation.queue.progress import get_progress, get_traffic_share
from annotation.queue.screen import build_screen
from annotation.queue.status import get_idle_status
from annotation.queue.submissions import Submission, accepts_submissions, parse_integer
from annotation.studies.questions.item_form import ItemForm
from evalsite.accounts.access import Request, login_required
from evalsite.core.errors import InputError


@dataclass
class QueueState:
    current: Assignment | None = None
    last_action: Assignment | None = None
    upcoming: Assignment | None = None
    keeps_displayed: bool = False  # the page keeps the item that it is displaying
    needs_reload: bool = False


@accepts_submissions
@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def label_items(request: Request, study: str) -> HttpResponse:
    is_post = request.method == "POST"
    with lock_study_for_member(study, request.user) as member:
        state = _apply_action(member, request.POST) if is_post else _open_queue(member, request.GET)
    if member.needs_qualification:
        url = reverse("quality:qualification", args=[member.study.log.project.name])
        return (HttpResponseClientRedirect if request.htmx else redirect)(url)
    if state.needs_reload:
        return HttpResponseClientRedirect(request.path)
    is_idle = state.current is None and not state.keeps_displayed
    if is_post and is_idle and (next_study := selectors.find_next_candidate_study(member)):
        url = reverse("queue:label", args=[next_study.name], query={"previous": study})
        return HttpResponseClientRedirect(url)
    context = _get_screen_context(member, state)
    if request.htmx:  # without context processors, which a fragment does not need
        return HttpResponse(render_to_string("queue/screen.html", context))
    context["guidelines"] = render_markdown(member.study.get_guidelines())
    context["previous_action"] = _get_previous_study_action(member, request.GET.get("previous"))
    return render(request, "queue/label.html", context)


def _open_queue(member: Member, query: QueryDict) -> QueueState:
    if member.denial:
        return QueueState()
    is_revising = "item" in query and assignments.is_revisable(member.study)
    item_id = parse_integer(query.get("item", ""))
    if is_revising and (revision := services.open_revision(member, item_id)):
        return QueueState(revision)
    current = services.open_returned_item(member) or assignments.resume_queue(member)
    return QueueState(current, services.get_last_action(member))


def _apply_action(member: Member, data: QueryDict) -> QueueState:
    if member.denial:
        raise InputError(member.denial)
    assignment = services.open_own_assignment(member, parse_integer(data.get("assignment", "")))
    action, was_claimed = data.get("action"), assignments.is_claimed(assignment)
    if action == "undo":
        current = services.undo_action(member, assignment, data.get("version", ""))
        state = QueueState(current, services.get_last_action(member))
    else:
        submit = services.skip_item if action == "skip" else services.submit_answer
        is_revision = assignment.state == Assignment.State.JUDGED
        submit(assignment, Submission.from_data(data))
        if is_revision:
            resolve_returned_item(assignment.item_id, member.user)
        if assignment.is_check and get_member(member.study.name, member.user).denial:
            assignments.release_claims(member)  # this answer has paused the member
            return QueueState(needs_reload=True)
        last_action = assignment if was_claimed else services.get_last_action(member)
        if "background" in data:
            return QueueState(last_action=last_action, keeps_displayed=True)
        displayed_id = parse_integer(data.get("displayed", ""))
        current = services.open_returned_item(member) if is_revision else None
        current = current or _assign_next_item(member, displayed_id, was_claimed=was_claimed)
        keeps_displayed = current is not None and current.pk == displayed_id
        state = QueueState(current, last_action, keeps_displayed=keeps_displayed)
    if current and "prefetch" in data:
        state.upcoming = assignments.claim_next_item(member, excluded_id=current.item_id)
    return state


def _assign_next_item(
    member: Member, displayed_id: int | None, *, was_claimed: bool
) -> Assignment | None:
    displayed = services.get_study_assignment(member.study, displayed_id) if displayed_id else None
    if displayed and (renewed := assignments.renew_claim(member, displayed)):
        return renewed
    # After a repeated or late request, the member may hold another item already.
    return assignments.claim_next_item(member) if was_claimed else assignments.resume_queue(member)


def _get_previous_study_action(member: Member, study_name: str | None) -> Assignment | None:
    """After moving on to the next candidate's queue, Undo still reaches the last answer."""
    try:
        return services.get_last_action(get_member(study_name, member.user)) if study_name else None
    except Http404:
        return None


def _get_screen_context(member: Member, state: QueueState) -> dict[str, Any]:
    context = {
        "study": member.study,
        "member": member,
        "progress": get_progress(member.study),
        "last_action": state.last_action if assignments.is_revisable(member.study) else None,
        "upcoming": _get_task_context(member, state.upcoming) if state.upcoming else None,
    }
    if state.keeps_displayed:
        return context
    if state.current:
        return context | {"task": _get_task_context(member, state.current)}
    next_queue = selectors.find_next_queue(member)
    return context | {"idle": get_idle_status(member), "next_study": next_queue}


def _get_task_context(member: Member, assignment: Assignment) -> dict[str, Any]:
    study, item, sides = member.study, assignment.item, assignment.sides
    masker = member.create_masker()
    context: dict[str, Any] = {
        "id": str(assignment.pk),
        "screen": build_screen(study, item, sides, project_id=member.project_id, masker=masker),
        "comment": assignment.comment,
        "flagged": assignment.flagged,
        "can_skip": True,
        "item_url": f"../items/{item.pk}/" if assignment.final else f"?item={item.pk}",
    }
    is_revision = assignment.state == Assignment.State.JUDGED
    if is_revision and (earlier := services.get_current_judgement(assignment)):
        context["replaces"] = earlier
        returned = filter_returned_items(member.user).filter(vote__item=item).first()
        context["reviewer_note"] = masker(returned.note) if returned else ""
        context["earlier_answer"] = ItemForm(study, item, sides).describe(earlier.answers)
    elif assignment.final:
        vote = services.get_vote(item, member.user)
        context["confirmation"] = {
            "traffic_share": get_traffic_share(study, item),
            "vote": vote and ItemForm(study, item, sides).describe(vote.answers),
        }
    return context


@login_required
def list_intents(request: Request, study: str) -> HttpResponse:
    member = get_member(study, request.user)
    intents = Intent.objects.filter(project=member.project_id).values_list("name", "meaning")
    context = {"intents": member.create_masker().mask_json(list(intents))}
    return render(request, "queue/intents.html", context)
