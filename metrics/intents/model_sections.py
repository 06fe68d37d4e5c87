"""The report sections about a single model."""

from django.utils.translation import gettext as _

from evalsite.core.charts import Chart, Point, Series
from evalsite.core.tags import decimal, number, percent
from metrics.intents import terms
from metrics.intents.report import IntentReport
from metrics.intents.tables import Row, build_count_cell, build_table_section
from metrics.reports.document import Section
from metrics.stats.classification import RetrievalScores
from metrics.stats.intent_thresholds import ThresholdCurve

MAX_CONFUSION_COUNT = 10


def build_sections(report: IntentReport, model: int) -> list[Section]:
    curve, slots = report.models[model].thresholds, report.models[model].slots
    return [
        *([_build_threshold_section(curve)] if curve else []),
        _build_confusion_section(report, model),
        _build_intent_section(report, model),
        *([_build_slot_section(report, model, slots.by_name)] if slots else []),
    ]


def _build_threshold_section(curve: ThresholdCurve) -> Section:
    def build_series(key: str) -> Series:
        values = [(point.threshold, getattr(point, key)) for point in curve.points]
        points = [Point(x, y) for x, y in values if y is not None]
        return Series(str(terms.RATES[key].name), points, dots=False)

    best = curve.best
    text = _(
        "F1 is highest at a threshold of %(threshold)s, with precision %(precision)s, recall"
        " %(recall)s and coverage %(coverage)s."
    ) % {
        "threshold": best.threshold,
        "precision": percent(best.precision),
        "recall": percent(best.recall),
        "coverage": percent(best.coverage),
    }
    chart = Chart(
        title=_("By threshold"),
        series=[build_series(key) for key in ("precision", "recall", "coverage")],
        x_label=_("Threshold"),
        percent=True,
        marks=[(best.threshold, _("best: %s") % best.threshold)],
    )
    caution = _("It was chosen on these phrases, so expect a little less on new ones.")
    return Section(_("Best threshold"), text, chart=chart, help=caution)


def _build_confusion_section(report: IntentReport, model: int) -> Section:
    rows: list[Row] = [
        [
            terms.format_expected_intent(confusion.expected),
            terms.format_predicted_intent(confusion.predicted),
            build_count_cell(
                report,
                confusion.phrase_count,
                model=model,
                expected=confusion.expected,
                predicted=confusion.predicted,
            ),
        ]
        for confusion in report.models[model].confusions[:MAX_CONFUSION_COUNT]
    ]
    columns = [_("Expected"), _("Predicted"), _("Phrases")]
    return build_table_section(_("Commonest mistakes"), columns, rows, text_column_count=2)


def _build_intent_section(report: IntentReport, model: int) -> Section:
    rows: list[Row] = [
        [
            terms.format_expected_intent(name),
            build_count_cell(report, scores.expected, model=model, expected=name),
            build_count_cell(report, scores.predicted, model=model, predicted=name),
            *_format_rates(scores),
        ]
        for name, scores in _sort_by_errors(report.models[model].intents)
    ]
    columns = [_("Intent"), _("Expected"), _("Predicted"), _("Precision"), _("Recall"), "F1"]
    return build_table_section(_("Intents, most mistakes first"), columns, rows)


def _build_slot_section(
    report: IntentReport, model: int, by_name: dict[str, RetrievalScores]
) -> Section:
    rows: list[Row] = [
        [
            name,
            number(scores.expected),
            number(scores.predicted),
            build_count_cell(report, _count_errors(scores), model=model, slot=name),
            *_format_rates(scores),
        ]
        for name, scores in _sort_by_errors(by_name)
    ]
    counts = [_("Expected"), _("Predicted"), _("Missed or extra")]
    columns = [_("Slot"), *counts, _("Precision"), _("Recall"), "F1"]
    return build_table_section(_("Slots, most mistakes first"), columns, rows)


def _count_errors(scores: RetrievalScores) -> int:
    return scores.expected + scores.predicted - 2 * scores.correct


def _sort_by_errors(scores: dict[str, RetrievalScores]) -> list[tuple[str, RetrievalScores]]:
    return sorted(scores.items(), key=lambda item: -_count_errors(item[1]))


def _format_rates(scores: RetrievalScores) -> list[str]:
    return [percent(scores.precision), percent(scores.recall), decimal(scores.f1, 3)]
