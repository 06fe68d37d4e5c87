"""Compares gold and audit answers with the answers that they are measured against."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import comb
from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from annotation.quality.models import AuditItem, GoldAnswer
from annotation.studies.models import Judgement, Study

# Strict, because the test is repeated after every gold answer.
PAUSE_SIGNIFICANCE = 0.01


class Score(NamedTuple):
    correct_count: int = 0
    answer_count: int = 0

    @property
    def accuracy(self) -> float | None:
        return self.correct_count / self.answer_count if self.answer_count else None

    def is_passing(self, pass_percent: int) -> bool:
        return 100 * self.correct_count >= pass_percent * self.answer_count

    def is_significantly_below(self, pass_percent: int) -> bool:
        """The exact one-sided binomial test, in integers so that long records cannot overflow."""
        n = self.answer_count
        tail: int = sum(
            comb(n, k) * pass_percent**k * (100 - pass_percent) ** (n - k)
            for k in range(self.correct_count + 1)
        )
        return bool(tail / 100**n < PAUSE_SIGNIFICANCE)


def score_gold_answers(answers: QuerySet[GoldAnswer], key: str = "user") -> dict[int, Score]:
    """Scores by the field `key`. An item without a final judgement is left out."""
    finals = Judgement.objects.current().filter(item=OuterRef("gold__item"), final=True)
    annotated = answers.annotate(expected=Subquery(finals.values("answers")))
    return _sum_scores(annotated.values_list(key, "gold__item__study", "expected", "answers"))


def score_audit_items(items: QuerySet[AuditItem], key: str = "audit") -> dict[int, Score]:
    """Scores by the field `key`. A vote is scored as sampled, even if it was revised since."""
    return _sum_scores(items.values_list(key, "vote__item__study", "answers", "vote__answers"))


def _sum_scores(rows: Iterable[tuple[Any, ...]]) -> dict[int, Score]:
    scores: dict[int, Score] = defaultdict(Score)
    for key, is_correct in _compare_answers([row for row in rows if None not in row]):
        correct_count, answer_count = scores[key]
        scores[key] = Score(correct_count + is_correct, answer_count + 1)
    return scores


def _compare_answers(rows: list[tuple[Any, ...]]) -> Iterator[tuple[int, bool]]:
    """Each row is (key, study id, expected answers, actual answers)."""
    studies = Study.objects.in_bulk({study_id for _, study_id, _, _ in rows})
    for key, study_id, expected, actual in rows:
        yield key, studies[study_id].questionnaire.matches(expected, actual)
