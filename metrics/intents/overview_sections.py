"""The report sections that compare the models."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from evalsite.core.tags import NO_VALUE, decimal, number, percent
from metrics.intents import terms
from metrics.intents.cross_validation import CrossValidation
from metrics.intents.report import IntentReport
from metrics.intents.tables import Row, build_count_cell, build_heading_cell
from metrics.reports.document import Cell, Section, Table
from metrics.stats.numeric import safe_divide


def build_outcomes_section(report: IntentReport) -> Section:
    def build_cell(model: int, key: str) -> Cell:
        totals = report.models[model].totals
        value = getattr(totals, key)
        if isinstance(value, int):
            share = percent(safe_divide(value, totals.count_all))
            return build_count_cell(report, value, share, model=model, outcome=key)
        phrases = build_count_cell(
            report, round((value or 0) * totals.count_all), model=model, outcome=key
        )
        return Cell(percent(value), phrases.url, phrases.text)

    rows = [
        [build_heading_cell(term), *(build_cell(model, key) for model in range(len(report.models)))]
        for key, term in terms.OUTCOMES.items()
    ]
    notes = [
        _("Phrases left out because %(model)s was not asked: %(phrases)s.")
        % {"model": model_report.model, "phrases": number(model_report.not_asked_count)}
        for model_report in report.models
        if model_report.not_asked_count
    ]
    if any(model_report.failed_count for model_report in report.models):
        counts = [
            build_count_cell(report, model_report.failed_count, model=index, outcome="failed")
            for index, model_report in enumerate(report.models)
        ]
        rows.append([build_heading_cell(terms.FAILED), *counts])
    return _build_section_by_model(_("Outcomes"), report, rows, notes)


def build_scores_section(report: IntentReport) -> Section:
    models = report.models
    rows: list[Row] = [
        [
            build_heading_cell(term),
            *(format_value(getattr(model_report, key), digits) for model_report in models),
        ]
        for group, format_value, digits in [(terms.RATES, percent, 1), (terms.SCORES, decimal, 3)]
        for key, term in group.items()
        if any(getattr(model_report, key) is not None for model_report in models)
    ]
    if slots := [model_report.slots for model_report in models if model_report.slots]:
        exact_match = Cell(_("Exact match"), note=_("the intent and every slot are right"))
        rows += [
            [_("Slot precision"), *(percent(scores.total.precision) for scores in slots)],
            [_("Slot recall"), *(percent(scores.total.recall) for scores in slots)],
            [_("Slot F1"), *(decimal(scores.total.f1, 3) for scores in slots)],
            [exact_match, *(percent(scores.exact_match) for scores in slots)],
        ]
    if any(curves := [model_report.thresholds for model_report in models]):
        best = Cell(_("Best threshold"), note=_("by F1 of precision and recall"))
        rows.append([best, *(str(curve.best.threshold) if curve else NO_VALUE for curve in curves)])
    notes = [
        _(
            "Phrases whose expected intent %(model)s gave no score: %(phrases)s. Log loss takes"
            " that as a probability of almost 0; log the full ranking for a fair figure."
        )
        % {"model": model_report.model, "phrases": number(model_report.unscored_count)}
        for model_report in models
        if model_report.unscored_count
    ]
    return _build_section_by_model(
        _("Scores"), report, rows or [[NO_VALUE] * (len(models) + 1)], notes
    )


def build_differences_section(report: IntentReport) -> Section:
    def build_cell(correct: int, incorrect: int) -> Cell:
        if correct == incorrect:
            return Cell(NO_VALUE)
        return build_count_cell(
            report, report.difference_counts[correct, incorrect], model=correct, wrong=incorrect
        )

    names = [model_report.model for model_report in report.models]
    rows: list[Row] = [
        [
            _("%s is right") % name,
            *(build_cell(correct, incorrect) for incorrect in range(len(names))),
        ]
        for correct, name in enumerate(names)
    ]
    columns = [_("Phrases"), *(_("%s is wrong") % name for name in names)]
    return Section(_("Where the models differ"), table=Table(columns, rows))


def build_cross_validation_sections(report: IntentReport) -> list[Section]:
    return [
        _build_cross_validation_section(model_report.model, model_report.cross_validation)
        for model_report in report.models
        if model_report.cross_validation
    ]


def _build_cross_validation_section(model: str, result: CrossValidation) -> Section:
    rows: list[Row] = []
    for key, term in terms.FOLD_SCORES.items():
        summary = getattr(result, key)
        margin = NO_VALUE if summary.ci95 is None else f"± {decimal(summary.ci95, 3)}"
        rows.append(
            [build_heading_cell(term), decimal(summary.mean, 3), decimal(summary.sd, 3), margin]
        )
    notes = (
        [terms.format_sparse_intents_note(result.sparse_intents)] if result.sparse_intents else []
    )
    if result.log_loss.mean is None:
        notes.append(_("Log loss needs a probability for every intent, which this model lacks."))
    if result.excluded_count:
        notes.append(
            _("Phrases left out because they are out of scope or in no fold: %s.")
            % number(result.excluded_count)
        )
    title = _("%(model)s: %(folds)s-fold cross-validation")
    # xgettext:no-python-format
    interval = _("95% interval")
    columns = [_("Measure"), _("Average"), _("Standard deviation"), interval]
    return Section(
        title % {"model": model, "folds": len(result.folds)},
        points=notes,
        table=Table(columns, rows),
        help=_("The likeliest intent counts as the prediction, whatever the threshold."),
    )


def _build_section_by_model(
    title: str, report: IntentReport, rows: Sequence[Row], notes: list[str]
) -> Section:
    columns = [_("Measure"), *(model_report.model for model_report in report.models)]
    return Section(title, table=Table(columns, rows), help=" ".join(notes))
