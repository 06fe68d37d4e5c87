"""A model judge's answers against people's, on the rows that both judged.

Each row has weight 1, split evenly over the pairs of a human answer and one of the judge's orders.
Agreement between people is computed on the same rows, so the two figures are comparable.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from statistics import fmean

from django.utils.text import Truncator

from annotation.outputs.masking import create_masker
from annotation.studies.questions.answers import CORRECT
from metrics.results.assistance import (
    NET_VARIABLE,
    JudgedRow,
    JudgeResults,
    Variable,
    get_mean_value,
    get_values,
)
from metrics.results.loading import CORRECTNESS_NAMES, PREFERENCE_NAMES
from metrics.stats.agreement import compute_table_kappa
from metrics.stats.numeric import safe_divide

MIN_DISAGREEMENT = 0.5  # a larger difference between the human and the predicted value is listed
MAX_QUERY_LENGTH = 200
MAX_RATIONALE_LENGTH = 500

type PairCounts = dict[tuple[str, str], float]


@dataclass(frozen=True)
class JudgeAgreement:
    question: str  # its key
    row_count: int
    item_count: int
    raw: float | None
    kappa: float | None
    human_raw: float | None  # between two people
    human_kappa: float | None
    bias: float | None  # the judge's mean value minus people's
    is_grade: bool  # `bias` is then in grades, and otherwise a share
    confusion: dict[str, dict[str, float]]  # rows by the human label, then by the judge's


@dataclass(frozen=True)
class Disagreement:
    item_id: int
    row_number: int
    query: str
    model: str  # empty for a pairwise question
    human_labels: list[str]
    predicted_labels: list[str]
    rationale: str


def compare_with_people(
    judge_results: JudgeResults, variables: Sequence[Variable]
) -> JudgeAgreement:
    """`variables` are those of one question."""
    rows = list(_iterate_compared_rows(judge_results, variables))
    patterns = Counter(
        (
            get_values(variable, row.human.deciding),
            get_values(variable, row.human.votes),
            get_values(variable, row.predicted),
        )
        for variable, row in rows
    )
    variable = variables[0]
    table: PairCounts = defaultdict(float)
    human_table: PairCounts = defaultdict(float)
    bias_sum = 0.0
    for (deciding, votes, predicted), count in patterns.items():
        _add_pairs(table, variable, list(product(deciding, predicted)), count)
        _add_pairs(human_table, variable, list(permutations(votes, 2)), count)
        bias_sum += count * (fmean(predicted) - fmean(deciding))
    labels = _get_all_labels(judge_results, variable)
    return JudgeAgreement(
        question=variable.key,
        row_count=len({row.row_number for _variable, row in rows}),
        item_count=len({row.item_id for _variable, row in rows}),
        raw=_get_match_rate(table),
        kappa=compute_table_kappa(table),
        human_raw=_get_match_rate(human_table),
        human_kappa=compute_table_kappa(human_table),
        bias=safe_divide(bias_sum, len(rows)),
        is_grade=not variable.is_pairwise and variable.key != CORRECT,
        confusion={a: {b: round(table.get((a, b), 0), 6) for b in labels} for a in labels},
    )


def find_disagreements(
    judge_results: JudgeResults, variables: Sequence[Variable], limit: int
) -> tuple[int, list[Disagreement]]:
    """Their number, counting an item once, and the `limit` that move the figures most."""
    gaps: dict[tuple[Variable, int], float] = defaultdict(float)
    first_rows: dict[tuple[Variable, int], JudgedRow] = {}
    for variable, row in _iterate_compared_rows(judge_results, variables):
        human, predicted = (get_values(variable, a) for a in (row.human.deciding, row.predicted))
        if (gap := abs(fmean(human) - fmean(predicted))) > MIN_DISAGREEMENT:
            gaps[variable, row.item_id] += gap
            first_rows.setdefault((variable, row.item_id), row)
    largest = sorted(gaps, key=lambda key: (-gaps[key], key[1]))[:limit]
    rows = [(key[0], first_rows[key]) for key in largest]
    return len(gaps), _describe_disagreements(judge_results, rows) if rows else []


def get_longer_rates(judge_results: JudgeResults) -> tuple[float | None, float | None]:
    """How often the judge, and people, prefer the longer output when they prefer one."""
    lengths = {item.pk: item.output_lengths for item in judge_results.results.items}
    counts: tuple[Counter[bool], Counter[bool]] = Counter(), Counter()
    for variable, row in _iterate_compared_rows(judge_results, [NET_VARIABLE]):
        x_length, y_length = lengths[row.item_id]
        for counter, answers in zip(counts, (row.predicted, row.human.deciding), strict=True):
            if direction := (get_mean_value(variable, answers) or 0) * (y_length - x_length):
                counter[direction > 0] += 1
    predicted, human = (safe_divide(counter[True], counter.total()) for counter in counts)
    return predicted, human


def _iterate_compared_rows(
    judge_results: JudgeResults, variables: Sequence[Variable]
) -> Iterator[tuple[Variable, JudgedRow]]:
    for variable in variables:
        for row in judge_results.get_judged_rows(variable, judge_results.results.round_number):
            if get_values(variable, row.predicted) and get_values(variable, row.human.deciding):
                yield variable, row


def _describe_disagreements(
    judge_results: JudgeResults, rows: Sequence[tuple[Variable, JudgedRow]]
) -> list[Disagreement]:
    """Masked, since a report is downloaded and shared."""
    study = judge_results.results.study
    items = study.items.filter(pk__in=[row.item_id for _variable, row in rows])
    queries = dict(items.values_list("pk", "query"))
    predictions = judge_results.prediction_set.predictions.filter(
        row_number__in=[row.row_number for _variable, row in rows]
    )
    rationales = dict(predictions.values_list("row_number", "rationale"))
    disagreements = []
    for variable, row in rows:
        mask = create_masker(study.log.project.mask_personal_data)
        query, rationale = mask(queries[row.item_id]), mask(rationales.get(row.row_number, ""))
        human_labels, predicted_labels = (
            [_get_label(variable, value) for value in get_values(variable, answers)]
            for answers in (row.human.deciding, row.predicted)
        )
        model = "" if variable.model_index is None else study.model_names[variable.model_index]
        disagreements.append(
            Disagreement(
                row.item_id,
                row.row_number,
                Truncator(query).chars(MAX_QUERY_LENGTH),
                model,
                human_labels,
                predicted_labels,
                Truncator(rationale).chars(MAX_RATIONALE_LENGTH),
            )
        )
    return disagreements


def _get_label(variable: Variable, value: float) -> str:
    if variable.is_pairwise:
        return PREFERENCE_NAMES[int(value)]
    return CORRECTNESS_NAMES[int(value)] if variable.key == CORRECT else str(int(value + 0.5))


def _get_all_labels(judge_results: JudgeResults, variable: Variable) -> list[str]:
    if variable.is_pairwise:
        return list(PREFERENCE_NAMES.values())
    for scale in judge_results.results.study.questionnaire.scales:
        if scale.key == variable.key:
            return [str(grade) for grade in range(scale.low, scale.high + 1)]
    return list(CORRECTNESS_NAMES.values())


def _add_pairs(
    table: PairCounts, variable: Variable, pairs: Sequence[tuple[float, ...]], weight: int
) -> None:
    for first, second in pairs:
        table[_get_label(variable, first), _get_label(variable, second)] += weight / len(pairs)


def _get_match_rate(table: PairCounts) -> float | None:
    match_count = sum(count for (a, b), count in table.items() if a == b)
    return safe_divide(match_count, sum(table.values()))
