"""The answers to a study's scale questions, as arrays by item and model."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

lazy import numpy as np
lazy from numpy.typing import NDArray

from annotation.studies.models import Judgement
from annotation.studies.questions.answers import Answers
from metrics.results.loading import StudyResults
from metrics.stats.numeric import FloatArray
from metrics.stats.ratings import compute_z_scores

type Integers = NDArray[np.int64]
type Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class JudgementIndex:
    """One entry per counted judgement, in the order of `StudyResults.items`."""

    item_count: int
    item_indexes: Integers
    rater_ids: Integers
    is_final: Flags


@dataclass(frozen=True)
class ScaleGrades:
    """NaN marks a missing grade: a labels file may grade only some outputs."""

    index: JudgementIndex
    grades: FloatArray  # by judgement and model

    @cached_property
    def means(self) -> FloatArray:
        """By item and model: the final grade, or else the mean of the votes."""
        return self._average_deciding(self.grades)

    def compute_mean_z_scores(self) -> FloatArray:
        """As `means`, after standardising each grade among its rater's own grades."""
        z_scores = np.empty_like(self.grades)
        for rater_id in np.unique(self.index.rater_ids):
            is_own = self.index.rater_ids == rater_id
            z_scores[is_own] = compute_z_scores(self.grades[is_own])
        return self._average_deciding(z_scores)

    def count_vote_patterns(self, is_equal: Flags) -> Counter[tuple[Hashable, ...]]:
        """How many outputs have each tuple of votes. `is_equal` is from `compare_outputs`.

        An output that several models share counts once, for the last of them that has a grade.
        """
        is_graded = ~np.isnan(self.means)
        is_included = ~(np.triu(is_equal, 1) & is_graded[:, None, :]).any(axis=2)
        is_vote = ~self.index.is_final
        item_indexes = self.index.item_indexes[is_vote]
        positions = np.arange(len(item_indexes)) - np.searchsorted(item_indexes, item_indexes)
        votes = np.full((*is_included.shape, positions.max(initial=0) + 1), np.nan)
        votes[item_indexes, :, positions] = self.grades[is_vote]
        patterns = np.sort(votes[is_included])
        labels = patterns.astype(object)
        labels[np.isnan(patterns)] = None
        return Counter(map(tuple, labels.tolist()))

    def _average_deciding(self, values: FloatArray) -> FloatArray:
        is_final = self.index.is_final[:, None]
        has_final = self._sum_by_item(is_final & ~np.isnan(self.grades)) > 0
        is_deciding = (is_final == has_final[self.index.item_indexes]) & ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            totals = self._sum_by_item(np.where(is_deciding, values, 0))
            return totals / self._sum_by_item(is_deciding)

    def _sum_by_item(self, values: FloatArray | Flags) -> FloatArray:
        index = self.index
        columns = [np.bincount(index.item_indexes, column, index.item_count) for column in values.T]
        return np.column_stack(columns).astype(np.float64)


def load_grades(results: StudyResults) -> dict[str, ScaleGrades]:
    """By scale. The items are `results.items`."""
    study = results.study
    finals = Judgement.objects.counted(study).filter(final=True)
    has_finals = any(item.final for item in results.sample)
    final_author_ids = dict(finals.values_list("item", "user")) if has_finals else {}
    answers: list[Answers] = []
    rater_ids: list[int] = []
    final_positions, judgement_counts = [], []
    for item in results.items:
        start = len(answers)
        if given := results.answers_by_item.get(item.pk):
            answers += given.votes
            rater_ids += given.user_ids
            if given.final is not None:
                final_positions.append(len(answers))
                answers.append(given.final)
                rater_ids.append(final_author_ids.get(item.pk, 0))
        judgement_counts.append(len(answers) - start)
    index = JudgementIndex(
        len(results.items),
        np.repeat(np.arange(len(results.items)), judgement_counts),
        np.array(rater_ids, dtype=np.int64),
        np.isin(np.arange(len(answers)), final_positions),
    )
    # Many judgements have equal answers, so each distinct one is converted once.
    codes: dict[Answers, int] = {}
    judgement_codes = [codes.setdefault(entry, len(codes)) for entry in answers]
    no_grades = (None,) * len(study.model_names)
    grades = {}
    for scale in study.questionnaire.scales:
        distinct = np.array([entry.get(scale.key, no_grades) for entry in codes], dtype=np.float64)
        grades[scale.key] = ScaleGrades(
            index, distinct.reshape(-1, len(no_grades))[judgement_codes]
        )
    return grades


def get_traffic_weights(results: StudyResults) -> FloatArray:
    return np.array([item.judged.traffic_weight for item in results.items], dtype=np.float64)


def compare_outputs(results: StudyResults) -> Flags:
    """By item and two models: whether their outputs are equal."""
    hashes_by_item = dict(results.study.items.values_list("pk", "output_hashes"))
    hashes = np.array([hashes_by_item[item.pk] for item in results.items], dtype=object)
    hashes = hashes.reshape(-1, len(results.study.model_names))
    is_equal: Flags = hashes[:, :, None] == hashes[:, None, :]
    return is_equal
