"""Simulated raters. They know the correct answers; on parses and grades they add random errors."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

lazy from rapidfuzz.fuzz import ratio

from annotation.logs.selectors import Row
from annotation.outputs.types import Parse
from annotation.studies.bulk import record_judgements
from annotation.studies.models import Item, Judgement, Source, Study
from annotation.studies.questions.answers import CORRECT, IN_SCOPE, TAGS
from evalsite.accounts.models import User
from evalsite.demo import assistant
from metrics.cases.services import apply_action, set_fields

USERNAMES = ("simulated-1", "simulated-2", "simulated-3")
ERROR_RATE = 0.04
CORRECTED_CASE_COUNT = 10


def judge_parses(study: Study, rows: Sequence[Row]) -> None:
    """`rows` are those of the study's log, with their expected parses."""

    def get_answers(item: Item, rng: Random) -> dict[str, Any]:
        outputs, expected = item.get_outputs(), rows[item.row_number - 1].expected
        if rng.random() < ERROR_RATE:
            expected = rng.choice(outputs)  # type: ignore[assignment]
        correct = tuple(output == expected for output in outputs)
        return {CORRECT: correct, IN_SCOPE: expected != Parse()}

    complete_study(study, get_answers)


def judge_replies(study: Study) -> None:
    def get_answers(item: Item, rng: Random) -> dict[str, Any]:
        tags = [assistant.get_error_tag(output, item.reference) for output in item.get_outputs()]
        x_correct, y_correct = correct = tuple(not tag for tag in tags)
        return {
            CORRECT: correct,
            IN_SCOPE: True,
            assistant.GROUNDING: ("bad", "same", "good")[1 + y_correct - x_correct],
            TAGS: tuple((tag,) if tag else None for tag in tags),
        }

    complete_study(study, get_answers)


def rate_replies(study: Study) -> None:
    def get_answers(item: Item, rng: Random) -> dict[str, Any]:
        means = [7 - (100 - ratio(item.reference, o.to_text())) / 9 for o in item.get_outputs()]
        return {
            scale.key: tuple(min(7, max(1, round(rng.gauss(mean, 0.8)))) for mean in means)
            for scale in study.questionnaire.scales
        }

    complete_study(study, get_answers)


def complete_study(study: Study, get_answers: Callable[[Item, Random], dict[str, Any]]) -> None:
    """Gives each item of a round the votes that it needs, until the study is complete."""
    rng, raters = Random(study.name), _get_or_create_raters()
    for round_number in range(1, study.round_count + 1):
        if study.is_complete:
            return
        votes = Judgement.objects.current().filter(item__study=study)
        voted, judgements = set(votes.values_list("item", "user")), []
        for item in study.items.filter(round__lte=round_number).order_by("pk"):
            available = [rater for rater in raters if (item.pk, rater.pk) not in voted]
            for rater in rng.sample(available, item.remaining_assignment_count):
                answers = study.questionnaire.validate(item, get_answers(item, rng))
                judgements.append(
                    Judgement(item=item, user=rater, answers=answers, source=Source.SIMULATED)
                )
        record_judgements(study, judgements)


def correct_bad_cases(study: Study, rows: Sequence[Row]) -> None:
    """Corrects the most frequent wrong parses, which starts the regression set."""
    rater = _get_or_create_raters()[0]
    pairs = (
        (item, rows[item.row_number - 1].expected) for item in study.items.order_by("-weight", "pk")
    )
    wrong = [
        (item, expected)
        for item, expected in pairs
        if expected and item.get_outputs()[0] != expected
    ]
    for item, expected in wrong[:CORRECTED_CASE_COUNT]:
        action = set_fields(correction=expected.to_json(), note="Simulated.")
        apply_action(study.log.project, [item], rater, action)


def _get_or_create_raters() -> list[User]:
    existing = User.objects.in_bulk(USERNAMES, field_name="username")
    return [existing.get(name) or User.objects.create_user(name) for name in USERNAMES]
