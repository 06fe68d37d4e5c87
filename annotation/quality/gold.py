"""Gold items: marking them, choosing one for a queue, and scoring the answer."""

import secrets
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.quality import admission
from annotation.quality.models import GoldAnswer, GoldItem, RaterStatus
from annotation.quality.scoring import score_gold_answers
from annotation.studies.models import Item, Judgement, Study
from annotation.studies.questions.answers import Answers
from evalsite.accounts.models import User
from evalsite.core.errors import InputError

MAX_EXPLANATION_LENGTH = 2000


def mark_gold(item: Item, *, explanation: str, user: User) -> GoldItem:
    """Also changes the explanation of an item that is gold already."""
    if not item.has_final or item.excluded:
        raise InputError(_("Only an item with a final judgement can be a gold item."))
    explanation = explanation.replace("\0", "").strip()
    if not 0 < len(explanation) <= MAX_EXPLANATION_LENGTH:
        message = _("The explanation must have 1 to %(limit)d characters.")
        raise InputError(message % {"limit": MAX_EXPLANATION_LENGTH})
    values = {"explanation": explanation, "retired": False, "created_by": user}
    return GoldItem.objects.update_or_create(item=item, defaults=values)[0]


def retire_gold(item: Item) -> None:
    GoldItem.objects.filter(item=item).update(retired=True)


def filter_active_gold(project_id: int) -> QuerySet[GoldItem]:
    is_active = _build_item_condition("item", project_id, has_final=True, excluded=False)
    return GoldItem.objects.filter(is_active, retired=False)


def filter_gold_answers(project_id: int) -> QuerySet[GoldAnswer]:
    return GoldAnswer.objects.filter(_build_item_condition("gold__item", project_id))


def _build_item_condition(field: str, project_id: int, **lookups: bool) -> Exists:
    """A join would make SQLite read every item of the project, not the few gold ones."""
    return Exists(
        Item.objects.filter(pk=OuterRef(field), study__log__project=project_id, **lookups)
    )


def filter_unseen_gold(project_id: int, user: User) -> QuerySet[GoldItem]:
    return filter_active_gold(project_id).filter(
        ~Exists(GoldAnswer.objects.filter(gold=OuterRef("pk"), user=user)),
        ~Exists(Judgement.objects.filter(item=OuterRef("item"), user=user)),
    )


def choose_check_item(study: Study, candidates: QuerySet[GoldItem]) -> Item | None:
    """A random candidate that cannot be told from the items of `study` by what it asks."""
    rows = list(candidates.values_list("item", "item__study"))
    signature = _get_signature(study)
    sources = Study.objects.filter(pk__in={study_id for _, study_id in rows})
    study_ids = {source.pk for source in sources if _get_signature(source) == signature}
    item_ids = [item_id for item_id, study_id in rows if study_id in study_ids]
    return Item.objects.get(pk=secrets.choice(item_ids)) if item_ids else None


def record_check_answer(
    project_id: int, item: Item, user: User, answers: Answers, **details: Any
) -> Answers:
    """Stores the first answer to an unmarked gold item, and pauses a failing annotator."""
    status = admission.lock_status(project_id, user.pk)
    stored, _created = GoldAnswer.objects.get_or_create(
        gold=item.gold,
        user=user,
        attempt=status.attempt,
        defaults={"is_qualification": False, "answers": answers, "changed_at": timezone.now()}
        | details,
    )
    checks = filter_gold_answers(project_id).filter(
        user=user, attempt=status.attempt, is_qualification=False
    )
    score = score_gold_answers(checks)[user.pk]
    if score.is_significantly_below(admission.get_policy(project_id).pass_percent):
        admission.set_state(status, RaterStatus.State.PAUSED)
    stored_answers: Answers = stored.answers
    return stored_answers


def delete_check_answer(item: Item, user: User) -> None:
    """For Undo, which must work on a gold item as on any other."""
    GoldAnswer.objects.filter(gold__item=item, user=user, is_qualification=False).delete()


def _get_signature(study: Study) -> tuple[Any, ...]:
    questions = [(q.type, q.key, q.options) for q in study.questionnaire.questions]
    evidence = study.output_type, len(study.model_names), study.shown_columns, study.top_k
    return questions, evidence, study.get_guidelines().split()
