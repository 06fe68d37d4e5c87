"""The section of the correctness question."""

from collections.abc import Iterator
from functools import partial

from django.utils.translation import gettext as _

from evalsite.core.tags import number, percent
from metrics.reports.document import Cell, Section, Table
from metrics.reports.figures.traffic import Traffic
from metrics.reports.formatting import format_rate
from metrics.reports.links import get_cases_url
from metrics.reports.report import Report
from metrics.reports.terms import get_terms


def build_sections(report: Report, traffic: Traffic) -> Iterator[Section]:
    if not traffic.row_count:
        return
    rows: list[list[Cell | str]] = []
    for index, accuracy in enumerate(traffic.accuracies):
        get_url = partial(get_cases_url, report.study_name, model=index)
        rows.append(
            [
                report.models[index],
                format_rate(accuracy.precision, get_url("ab")),
                format_rate(accuracy.recall, get_url("bc")),
                Cell(number(accuracy.a), get_url("a")),
                Cell(number(accuracy.b), get_url("b")),
                Cell(number(accuracy.c), get_url("c")),
                percent(traffic.parsed_counts[index] / report.row_count),
            ]
        )
    yield Section(
        _("Precision and recall"),
        _("Rows judged in the traffic sample: %(rows)s.") % {"rows": number(traffic.row_count)},
        table=Table([_("Model"), _("Precision"), _("Recall"), "A", "B", "C", _("Coverage")], rows),
        help=get_terms(report.output_type).counts_help,
    )
