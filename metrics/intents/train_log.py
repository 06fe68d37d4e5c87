"""The train log: an intent test as text."""

from django.http import QueryDict
from django.utils.translation import gettext as _

from metrics.intents import model_sections, phrase_rows, selection, terms
from metrics.intents.results import Results
from metrics.reports import document
from metrics.reports.document import Section, Table


def render_text(results: Results, *, with_errors: bool = False) -> str:
    report = results.report
    threshold = _("none") if report.threshold is None else report.threshold
    summary = Section(_("Threshold: %s") % threshold, points=results.get_notes())
    text = document.render_text(
        _("Train log: %s") % results.name, [summary, *results.build_sections()]
    )
    for model, model_report in enumerate(report.models):
        errors = [_build_error_section(results, model)] if with_errors else []
        text += "\n" + document.render_text(
            model_report.model, [*model_sections.build_sections(report, model), *errors]
        )
    return text


def _build_error_section(results: Results, model: int) -> Section:
    phrases, threshold = results.phrases, results.report.threshold
    errors = selection.select_phrases(phrases, model, threshold, QueryDict("outcome=error"))
    rows = [
        [
            str(row.number),
            row.results[model].label,
            terms.format_expected_intent(row.expected),
            terms.format_predicted_intent(row.results[model].predicted or ""),
            row.text,
        ]
        for row in phrase_rows.iter_phrase_rows(phrases, errors.indexes, threshold)
    ]
    columns = [_("Row"), _("Outcome"), _("Expected"), _("Predicted"), _("Phrase")]
    return Section(_("Errors"), table=Table(columns, rows, text_column_count=len(columns)))
