"""The lists of items that need a reviewer, and the final judgements that settle them."""

from collections.abc import Iterable
from random import Random

from django.db.models import Count, Q, QuerySet
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation.queue import status
from annotation.queue.members import Member
from annotation.queue.submissions import Submission, validate_accepts_answers
from annotation.studies.judgements import record_judgement, withdraw_judgement
from annotation.studies.locking import lock_study
from annotation.studies.models import Item, Judgement, Study
from annotation.studies.opinions import SECOND_OPINION_WEIGHT
from annotation.studies.questions.item_form import ItemForm
from annotation.studies.selectors import get_final_judgement
from annotation.studies.staging import publish_item
from evalsite.core.errors import InputError

LIST_LABELS = {
    "disputed": gettext_lazy("Disputed"),
    "flagged": gettext_lazy("Flagged or commented"),
    "stuck": gettext_lazy("Nobody can judge"),
    "skipped": gettext_lazy("Skipped"),
    "unconfirmed": gettext_lazy("To confirm"),
    "frequent": gettext_lazy("Frequent"),
    "settled": gettext_lazy("Settled"),
    "excluded": gettext_lazy("Excluded"),
    "all": gettext_lazy("All"),
}
ACTION_LISTS = ("disputed", "flagged", "stuck", "unconfirmed")
REVIEW_ORDER = ("-differs", "-weight", "pk")  # by influence on the verdict
UNSETTLED = Q(has_final=False, excluded=False)
DISPUTED = UNSETTLED & Q(disputed=True)


def _get_condition(study: Study, list_name: str) -> Q:
    match list_name:
        case "flagged":
            pending = study.assignments.filter(remark_pending=True).values("item")
            commented = Judgement.objects.counted(study).exclude(comment="").values("item")
            return Q(excluded=False, pk__in=pending) | (UNSETTLED & Q(pk__in=commented))
        case "stuck":
            return Q(pk__in=status.filter_stuck_items(study).values("pk"))
        case "skipped":
            return UNSETTLED & Q(pk__in=status.filter_skips(study).values("item"))
    return {
        "disputed": DISPUTED,
        "unconfirmed": Q(needs_confirmation=True),
        "frequent": UNSETTLED & Q(weight__gte=SECOND_OPINION_WEIGHT),
        "settled": Q(has_final=True),
        "excluded": Q(excluded=True),
        "all": Q(),
    }[list_name]


def filter_list(study: Study, list_name: str) -> QuerySet[Item]:
    return study.items.filter(_get_condition(study, list_name)).order_by(*REVIEW_ORDER)


def count_lists(study: Study) -> dict[str, int]:
    counts = {
        f"{name}_count": Count("pk", filter=_get_condition(study, name)) for name in LIST_LABELS
    }
    return dict(zip(LIST_LABELS, study.items.aggregate(**counts).values(), strict=True))


def count_disputes(studies: Iterable[Study]) -> dict[int, int]:
    """By study id. Studies without a dispute are absent."""
    items = Item.objects.filter(DISPUTED, study__in=studies)
    return dict(items.values_list("study").annotate(Count("pk")))


def find_next_item_id(item: Item, list_name: str) -> int | None:
    """The item that follows `item` in a list, whether or not `item` is still in it."""
    following = (
        Q(differs__lt=item.differs)
        | Q(differs=item.differs, weight__lt=item.weight)
        | Q(differs=item.differs, weight=item.weight, pk__gt=item.pk)
    )
    return filter_list(item.study, list_name).filter(following).values_list("pk", flat=True).first()


def get_review_sides(member: Member, item: Item) -> list[int]:
    """Model order for engineers. For reviewers, a stable order that they cannot predict."""
    sides = list(range(len(item.outputs)))
    if not member.role.is_engineer:
        Random(salted_hmac(__name__, str(item.pk), algorithm="sha256").digest()).shuffle(sides)
    return sides


def settle_item(member: Member, item_id: int, submission: Submission) -> None:
    study = member.study
    with lock_study(study):
        validate_accepts_answers(study)
        item = study.items.get(pk=item_id)
        publish_item(study, item)
        sides = get_review_sides(member, item)
        form, current = ItemForm(study, item, sides), get_final_judgement(item)
        answers = form.parse(submission.keys)
        if current and submission.is_stale(current):
            if submission.is_repeat_of(current, answers):
                return
            message = _("%(user)s has settled this item meanwhile. That answer stands: %(answer)s.")
            details = {"user": current.user, "answer": form.describe(current.answers)}
            raise InputError(message % details)
        record_judgement(
            study,
            item,
            member.user,
            answers,
            earlier=current,
            final=True,
            sides=sides,
            comment=submission.comment,
        )
        item.assignments.filter(remark_pending=True).update(remark_pending=False)


def unsettle_item(member: Member, item_id: int, judgement_id: int | None) -> None:
    """`judgement_id` is the final judgement that the page showed."""
    study = member.study
    with lock_study(study):
        validate_accepts_answers(study)
        item = study.items.get(pk=item_id)
        publish_item(study, item)
        if (final := get_final_judgement(item)) is None:
            return
        if final.pk != judgement_id:
            raise InputError(_("The final judgement has changed meanwhile, so it was kept."))
        withdraw_judgement(study, item, final, member.user)
