"""The gold items that an annotator answers, with feedback, before their first real item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from annotation.quality import admission, gold
from annotation.quality.answering import store_first_answer
from annotation.quality.models import GoldAnswer, GoldItem, RaterStatus
from annotation.quality.scoring import Score, score_gold_answers
from annotation.studies.questions.steps import draw_sides
from evalsite.accounts.models import User


@dataclass(frozen=True)
class Qualification:
    denial: str  # why the annotator cannot start; empty if they can
    size: int
    pass_percent: int
    score: Score
    pending: GoldAnswer | None  # the item to answer now


@transaction.atomic
def advance_qualification(project_id: int, user: User) -> Qualification:
    """Draws the next item or, after the last one, decides the state. Idempotent."""
    status, policy = admission.lock_status(project_id, user.pk), admission.get_policy(project_id)
    answers = filter_qualification_answers(project_id, user).filter(attempt=status.attempt)
    score = score_gold_answers(answers)[user.pk]
    size, pending = score.answer_count, None
    if admission.needs_qualification(status.state, policy.qualification_size):
        remaining = gold.filter_active_gold(project_id).exclude(
            pk__in=answers.exclude(answers=None).values("gold")
        )
        size = min(policy.qualification_size, size + remaining.count())
        if score.answer_count < size:
            pending = answers.filter(gold__in=remaining).first() or _draw_item(status, remaining)
        elif size:
            passed = score.is_passing(policy.pass_percent)
            admission.set_state(status, status.State.ADMITTED if passed else status.State.FAILED)
    denial = admission.get_denial_message(status.state, policy.qualification_size)
    if not size and admission.needs_qualification(status.state, policy.qualification_size):
        denial = _("The project has no gold items for its qualification. Ask an engineer.")
    return Qualification(denial, size, policy.pass_percent, score, pending)


def filter_qualification_answers(project_id: int, user: User) -> QuerySet[GoldAnswer]:
    answers = gold.filter_gold_answers(project_id).filter(user=user, is_qualification=True)
    return answers.select_related("gold__item__study")


def submit_answer(answer: GoldAnswer, keys: Mapping[str, Sequence[int]], comment: str) -> None:
    store_first_answer(answer, answer.gold.item, keys, comment)


def _draw_item(status: RaterStatus, candidates: QuerySet[GoldItem]) -> GoldAnswer:
    """A retry prefers items whose explanation the annotator has not seen."""
    is_seen = Exists(GoldAnswer.objects.filter(gold=OuterRef("pk"), user=status.user_id))
    chosen = candidates.order_by(is_seen, "?")[0]
    values = {"sides": draw_sides(chosen.item), "is_qualification": True, "answers": None}
    return GoldAnswer.objects.update_or_create(
        gold=chosen, user_id=status.user_id, attempt=status.attempt, defaults=values
    )[0]
