"""The human metric: how well each automatic score follows people's averaged ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from annotation.logs import schema
from annotation.logs.models import Log
from annotation.logs.table import open_log
from annotation.studies.models import Study
from evalsite.core.errors import InputError
from metrics.results.caching import get_results
from metrics.results.grades import load_grades
from metrics.scoring.definitions import HUMAN_SCORES
from metrics.scoring.replies import validate_choices
from metrics.scoring.score_columns import get_score_indexes, get_score_names
from metrics.scoring.scores import Columns
from metrics.stats.correlation import (
    Correlation,
    LinearCombination,
    correlate,
    fit_linear_combination,
)
from metrics.stats.numeric import FloatArray

ByModel = Mapping[str, FloatArray]  # a value for each row of the log; NaN where there is none


@dataclass(frozen=True)
class Ratings:
    name: str  # of the scale or the column
    log: Log
    by_model: ByModel
    is_column: bool


@dataclass(frozen=True)
class HumanMetric:
    name: str
    models: list[str]
    ratings: FloatArray  # one for each rated reply
    scores: Mapping[str, FloatArray]
    correlations: Mapping[str, Correlation]
    combination: LinearCombination | None

    def to_json(self) -> dict[str, Any]:
        return {
            "ratings": self.name,
            "models": self.models,
            "replies": len(self.ratings),
            "correlations": {
                name: asdict(correlation) for name, correlation in self.correlations.items()
            },
            "combination": asdict(self.combination) if self.combination else None,
        }


def load_ratings(source: Study | Log, name: str | None, models: Sequence[str] = ()) -> Ratings:
    """A study's mean grades on the scale `name` (by default its last), or a log's column."""
    validate_choices(models, source.model_names)
    if isinstance(source, Study):
        return _load_study_ratings(source, name, models or source.model_names)
    return _load_log_ratings(source, name or "", models or source.model_names)


def _load_study_ratings(study: Study, scale: str | None, models: Sequence[str]) -> Ratings:
    if not study.questionnaire.scales:
        raise InputError(_("The study “%s” has no scale to take ratings from.") % study.name)
    results = get_results(study)
    grades = load_grades(results)
    scale = scale or list(grades)[-1]
    validate_choices([scale], list(grades))
    row_numbers = dict(study.items.values_list("pk", "row_number"))
    row_indexes = [row_numbers[item.pk] - 1 for item in results.items]
    ratings = {model: np.full(study.log.row_count, np.nan) for model in models}
    for model, means in zip(study.model_names, grades[scale].means.T, strict=True):
        if model in ratings:
            ratings[model][row_indexes] = means
    return Ratings(scale, study.log, ratings, is_column=False)


def _load_log_ratings(log: Log, column: str, models: Sequence[str]) -> Ratings:
    validate_choices([column], get_score_names(log))
    ratings = _load_score_columns(log, models).get(column)
    if ratings is None:
        message = _("Choose the one model whose replies the ratings in “%s” are about.")
        raise InputError(message % column)
    return Ratings(column, log, ratings, is_column=True)


def compute_human_metric(
    ratings_source: Ratings, computed_scores: Mapping[str, Columns], without: Sequence[str] = ()
) -> HumanMetric:
    """Correlate the ratings with the log's score columns and `computed_scores`, by model."""
    validate_choices(without, [*HUMAN_SCORES, *get_score_names(ratings_source.log)])
    log_scores = _load_score_columns(ratings_source.log, list(ratings_source.by_model))
    if ratings_source.is_column:
        del log_scores[ratings_source.name]
    available = _expand_to_rows(computed_scores, ratings_source.log.row_count) | log_scores
    is_rated = {model: np.isfinite(ratings) for model, ratings in ratings_source.by_model.items()}
    absent = np.full(ratings_source.log.row_count, np.nan)

    def select_rated(values: ByModel) -> FloatArray:
        return np.concatenate([values.get(model, absent)[rows] for model, rows in is_rated.items()])

    ratings = select_rated(ratings_source.by_model)
    scores = {
        name: select_rated(values) for name, values in available.items() if name not in without
    }
    # Replies to one query are alike, so cross-validation keeps them in one fold.
    [queries] = _read_numbers(
        ratings_source.log, [f"min({schema.ROW}) OVER (PARTITION BY hash({schema.QUERY}))"]
    )
    return HumanMetric(
        name=ratings_source.name,
        models=list(is_rated),
        ratings=ratings,
        scores=scores,
        correlations={name: correlate(values, ratings) for name, values in scores.items()},
        combination=fit_linear_combination(
            scores, ratings, select_rated(dict.fromkeys(is_rated, queries))
        ),
    )


def _load_score_columns(log: Log, models: Sequence[str]) -> dict[str, ByModel]:
    indexes = get_score_indexes(log, models)
    return {
        name: dict(
            zip(
                columns,
                _read_numbers(log, [*map(schema.get_score_column, columns.values())]),
                strict=True,
            )
        )
        for name, columns in indexes.items()
    }


def _read_numbers(log: Log, expressions: Sequence[str]) -> list[FloatArray]:
    selected = ", ".join(f"coalesce(({sql})::DOUBLE, 'nan')" for sql in expressions)
    with open_log(log) as connection:
        arrays = connection.execute(
            f"SELECT {selected} FROM log ORDER BY {schema.ROW}"
        ).fetchnumpy()
    return [np.asarray(values) for values in arrays.values()]


def _expand_to_rows(computed_scores: Mapping[str, Columns], row_count: int) -> dict[str, ByModel]:
    """Index each score by log row, with NaN for rows that were not scored."""
    expanded: dict[str, dict[str, FloatArray]] = {}
    for model, columns in computed_scores.items():
        if "perplexity" in columns:  # raw perplexity has outliers that would dominate the fit
            columns = columns | {"log_perplexity": np.log(columns["perplexity"])}
        for name in filter(columns.__contains__, HUMAN_SCORES):
            values = expanded.setdefault(name, {})[model] = np.full(row_count, np.nan)
            values[columns["row"] - 1] = columns[name]
    return dict(expanded)
