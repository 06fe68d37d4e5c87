"""The human metric as report sections and scatter plots."""

import numpy as np
from django.utils.translation import gettext as _

from evalsite.core.charts import Chart, Point, Series
from evalsite.core.tags import decimal, number
from metrics.reports.document import Section, Table
from metrics.scoring.definitions import HUMAN_SCORES
from metrics.scoring.human_metric import HumanMetric
from metrics.stats.correlation import LinearCombination, fit_least_squares
from metrics.stats.numeric import FloatArray

MAX_POINTS = 400


def build_human_metric_sections(metric: HumanMetric) -> list[Section]:
    best_first = sorted(metric.correlations.items(), key=lambda pair: -abs(pair[1].pearson or 0))
    rows = [
        [
            _get_label(name),
            number(correlation.n),
            *(
                decimal(r, 3)
                for r in (correlation.pearson, correlation.spearman, correlation.kendall)
            ),
        ]
        for name, correlation in best_first
    ]
    correlations = Section(
        _("How well each score follows “%s”") % metric.name,
        text="" if rows else _("There is no automatic score to compare with the ratings."),
        table=Table([_("Score"), _("Replies"), "Pearson", "Spearman", "Kendall"], rows)
        if rows
        else None,
        help=_(
            "Each runs from -1 to 1, and 0 is no relation. Pearson measures a straight line; "
            "Spearman and Kendall (tau-b) only the order. Lower perplexity is better, so there "
            "a negative figure means agreement."
        ),
    )
    return [
        correlations,
        *([_build_combination_section(metric.combination)] if metric.combination else []),
    ]


def _build_combination_section(combination: LinearCombination) -> Section:
    terms = [
        [_get_label(name), f"{weight:z.4g}"] for name, weight in combination.coefficients.items()
    ]
    figures = {
        "unseen": decimal(combination.cross_validated_r_squared, 3),
        "fitted": decimal(combination.r_squared, 3),
        "replies": number(combination.n),
    }
    left_out = _("Left out, as constant or determined by the others: %s.")
    return Section(
        _("Best linear combination"),
        text=_(
            "Cross-validated R² is %(unseen)s. On the %(replies)s replies that it was fitted to, "
            "R² is %(fitted)s."
        )
        % figures,
        points=[left_out % ", ".join(map(_get_label, combination.left_out))]
        if combination.left_out
        else [],
        table=Table(
            [_("Score"), _("Weight")], [*terms, [_("Constant"), f"{combination.intercept:z.4g}"]]
        ),
        help=_(
            "The weighted sum predicts a reply's rating. Cross-validated R² is the share of the "
            "ratings' variance that it explains on queries it has not seen; at or under 0 it does "
            "no better than always guessing the mean."
        ),
    )


def build_scatter_plots(metric: HumanMetric) -> list[Chart]:
    """One for each score that varies, and one for the combination of several."""
    scores = {
        _get_label(name): values
        for name, values in metric.scores.items()
        if metric.correlations[name].pearson is not None
    }
    if (combination := metric.combination) and len(combination.coefficients) > 1:
        terms = [metric.scores[name] * weight for name, weight in combination.coefficients.items()]
        scores[_("Best linear combination")] = np.sum(terms, axis=0) + combination.intercept
    return [_build_scatter_plot(label, values, metric) for label, values in scores.items()]


def _build_scatter_plot(label: str, values: FloatArray, metric: HumanMetric) -> Chart:
    is_finite = np.isfinite(values)
    x, y = values[is_finite], metric.ratings[is_finite]
    sampled = np.random.default_rng(0).permutation(len(x))[:MAX_POINTS]
    counts = {"drawn": number(len(sampled)), "all": number(len(x))}
    name = _("%(drawn)s of %(all)s replies") % counts
    points = list(map(Point, x[sampled].tolist(), y[sampled].tolist(), strict=True))
    series = [Series(name, points, line=False)]
    if fit := fit_least_squares(x[:, None], y):
        ends = np.array([x[sampled].min(), x[sampled].max()])
        line = list(map(Point, ends.tolist(), fit.predict(ends[:, None]).tolist(), strict=True))
        series.append(Series(_("Fitted line"), line, dots=False))
    return Chart(label, series, x_label=label, y_label=metric.name)


def _get_label(name: str) -> str:
    return str(HUMAN_SCORES.get(name, name))
