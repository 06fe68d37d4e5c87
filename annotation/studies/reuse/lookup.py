"""Finds what other studies already know about items, by the indexed hash of each subject."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from itertools import batched
from typing import Any, NamedTuple

from django.utils import timezone

from annotation.studies.hashing import SubjectHasher
from annotation.studies.models import Item, Source, Study
from annotation.studies.questions.answers import Answers, freeze_value
from annotation.studies.questions.base import Subject
from annotation.studies.reuse.queries import (
    fetch_answers,
    fetch_blocked_rater_ids,
    fetch_cutoffs,
    fetch_excluded_raters,
    fetch_exclusions,
)
from annotation.studies.sql import MAX_IDS_PER_QUERY
from evalsite.core.errors import InputError

MAX_VOTE_AGE = timedelta(days=90)  # at the creation of the study that reuses it
NO_CUTOFF = datetime.min.replace(tzinfo=UTC)

type SubjectKey = tuple[str, Subject]  # with the key of its question


class EarlierAnswer(NamedTuple):
    value: Any
    judgement_id: int
    item_id: int
    user_id: int
    final: bool
    created_at: datetime
    disabled_at: datetime | None
    is_void: bool  # it does not count in its own study


type KnownAnswers = dict[SubjectKey, EarlierAnswer]


@dataclass(frozen=True)
class KnownJudgement:
    user_id: int
    final: bool
    answers: Answers
    source_ids: frozenset[int]
    answered_at: datetime  # of its latest source


class ReuseLookup:
    """Reads the earlier answers on `items`, which need not be stored."""

    def __init__(self, study: Study, items: Iterable[Item]) -> None:
        self.study, self.questionnaire = study, study.questionnaire
        self.hasher = SubjectHasher(self.questionnaire, study.guidelines)
        self.oldest_vote_time = (study.created_at or timezone.now()) - MAX_VOTE_AGE
        hashes = {value for item in items for value in self.hash_subjects(item).values()}
        self.answers_by_hash = _get_earlier_answers(study, hashes if study.reuse else ())
        self.cutoffs = get_cutoffs(study.log.project_id) if self.answers_by_hash else {}

    def hash_subjects(self, item: Item) -> dict[SubjectKey, int]:
        return {
            (question.key, subject): self.hasher.hash_subject(question, item, subject)
            for question in self.questionnaire.questions
            for subject in question.get_subjects(item)
        }

    def find_judgements(
        self,
        item: Item,
        *,
        source_item_ids: Collection[int] | None = None,
        linked_ids: Collection[int] = (),
    ) -> list[KnownJudgement]:
        """Return each person's vote, and the final judgement, that earlier answers add up to.

        `source_item_ids` restricts the sources. `linked_ids` are the judgements that the item
        reuses already, which stay available after their reuse is disabled, or their author is
        paused, or excluded from a study other than theirs.
        """
        if not self.answers_by_hash:
            return []
        votes, finals = self._select_answers(item, source_item_ids, linked_ids)
        final = self._combine_answers(item, finals) if finals else None
        if final is None:
            _drop_overruled_votes(votes, finals)
        combined = [self._combine_answers(item, by_key) for by_key in votes]
        return [judgement for judgement in [*combined, final] if judgement]

    def find_intact_ids(
        self, item: Item, *, source_item_ids: Collection[int] | None, linked_ids: Collection[int]
    ) -> set[int]:
        """Return the ids of the judgements whose answers on `item` are all still reusable."""
        votes, finals = self._select_answers(item, source_item_ids, linked_ids)
        _drop_overruled_votes(votes, finals)
        selected = {(key, a.judgement_id) for known in (*votes, finals) for key, a in known.items()}
        superseded_ids = {
            answer.judgement_id
            for key, subject_hash in self.hash_subjects(item).items()
            for answer in self.answers_by_hash.get(subject_hash, ())
            if (key, answer.judgement_id) not in selected
        }
        return {judgement_id for _key, judgement_id in selected} - superseded_ids

    def _select_answers(
        self, item: Item, source_item_ids: Collection[int] | None, linked_ids: Collection[int]
    ) -> tuple[list[KnownAnswers], KnownAnswers]:
        """Return the latest reusable answers of each voter, and those of final judgements."""
        finals: KnownAnswers = {}
        votes: dict[int, KnownAnswers] = defaultdict(dict)
        for key, subject_hash in self.hash_subjects(item).items():
            for answer in self._get_enabled_answers(subject_hash, linked_ids):
                if source_item_ids is not None and answer.item_id not in source_item_ids:
                    continue
                if not answer.final:
                    if self._is_vote_reusable(answer, linked_ids):
                        votes[answer.user_id][key] = answer
                elif answer.is_void:  # the latest final judgement decides, even by its absence
                    finals.pop(key, None)
                else:
                    finals[key] = answer
        return list(votes.values()), finals

    def _is_vote_reusable(self, vote: EarlierAnswer, linked_ids: Collection[int]) -> bool:
        if vote.is_void or vote.created_at < self.oldest_vote_time:
            return False
        if vote.judgement_id in linked_ids:
            return True
        if vote.user_id in self._blocked_rater_ids:
            return False
        excluded_at = self._exclusion_times.get(vote.user_id)
        return excluded_at is None or vote.created_at > excluded_at

    @cached_property
    def _blocked_rater_ids(self) -> set[int]:
        return set(fetch_blocked_rater_ids(self.study.log.project_id))

    @cached_property
    def _exclusion_times(self) -> dict[int, datetime]:
        """By user id, the latest exclusion that is in force in any study of the project.

        A rater cannot be excluded from a signed-off study, whose votes are still sources.
        """
        return dict(fetch_exclusions(self.study.log.project_id))

    def _get_enabled_answers(
        self, subject_hash: int, linked_ids: Collection[int]
    ) -> Sequence[EarlierAnswer]:
        answers = self.answers_by_hash.get(subject_hash, ())
        cutoffs = [self.cutoffs.get(None), *(answer.disabled_at for answer in answers)]
        cutoff = max(filter(None, cutoffs), default=NO_CUTOFF)
        return [
            answer
            for answer in answers
            if answer.created_at > max(cutoff, self.cutoffs.get(answer.user_id, NO_CUTOFF))
            or answer.judgement_id in linked_ids
        ]

    def _combine_answers(self, item: Item, known: KnownAnswers) -> KnownJudgement | None:
        used: list[EarlierAnswer] = []
        values: dict[str, Any] = {}
        for question in self.questionnaire.questions:

            def get_value(subject: Subject, question_key: str = question.key) -> Any:
                if answer := known.get((question_key, subject)):
                    used.append(answer)
                return answer and answer.value

            if (combined := question.combine_values(item, get_value, values)) is None:
                return None
            values |= combined
        try:
            answers = self.questionnaire.validate(item, values)
        except InputError:  # the sources contradict each other, so a person must be asked
            return None
        if not used:
            return None
        latest = max(used, key=lambda answer: answer.created_at)
        source_ids = frozenset(answer.judgement_id for answer in used)
        return KnownJudgement(latest.user_id, latest.final, answers, source_ids, latest.created_at)


def _drop_overruled_votes(votes: Iterable[KnownAnswers], finals: KnownAnswers) -> None:
    """Where the final judgement is not reused, a vote that it overruled would decide the item."""
    for by_key in votes:
        for key in by_key.keys() & finals.keys():
            if by_key[key].value != finals[key].value:
                del by_key[key]


def get_cutoffs(project_id: int) -> dict[int | None, datetime]:
    """Return the latest cutoff of each rater by user id, and that for everyone under None."""
    return dict(fetch_cutoffs(project_id))


def _get_earlier_answers(study: Study, hashes: Iterable[int]) -> dict[int, list[EarlierAnswer]]:
    """Return the answers of other studies by subject hash, oldest first."""
    batches = batched(hashes, MAX_IDS_PER_QUERY, strict=False)
    rows = [row for batch in batches for row in fetch_answers(batch)]
    other_study_ids = {row[-1] for row in rows} - {study.pk}
    if not other_study_ids:
        return {}
    excluded_raters = set(fetch_excluded_raters(other_study_ids))
    study_ids = {study_id for study_id, _user_id in excluded_raters}
    decode_value = cache(lambda text: freeze_value(json.loads(text)))
    answers = defaultdict(list)
    for subject_hash, value, *fields, withdrawn_at, staging_id, source, excluded, study_id in rows:
        if study_id in study_ids and not staging_id and source != Source.SIMULATED:
            judgement_id, item_id, user_id, final, created_at, disabled_at = fields
            is_uncounted = excluded or (not final and (study_id, user_id) in excluded_raters)
            is_void = bool(withdrawn_at or is_uncounted)
            answers[subject_hash].append(
                EarlierAnswer(
                    decode_value(value),
                    judgement_id,
                    item_id,
                    user_id,
                    final,
                    created_at,
                    disabled_at,
                    is_void,
                )
            )
    for subject_answers in answers.values():
        subject_answers.sort(key=lambda answer: (answer.created_at, answer.judgement_id))
    return answers
