"""The sections of the pairwise questions."""

from collections.abc import Iterator
from dataclasses import astuple

from django.utils.translation import gettext as _

from evalsite.core.charts import Chart, Point, Series
from evalsite.core.tags import decimal, number, percent
from metrics.reports.document import Cell, Section, Table
from metrics.reports.figures.comparison import Balance, Comparison
from metrics.reports.formatting import format_change, format_gsb, format_p_value
from metrics.reports.links import get_cases_url
from metrics.reports.report import Report
from metrics.results.loading import PREFERENCE_VALUES


def build_sections(report: Report, comparison: Comparison) -> Iterator[Section]:
    if not comparison.overall.gsb.row_count:
        return
    if comparison.dimensions:
        yield _build_dimensions(report, comparison)
    yield _build_other_forms(report, comparison.overall)


def _build_dimensions(report: Report, comparison: Comparison) -> Section:
    rows: list[list[Cell | str]] = []
    for dimension in comparison.dimensions:
        counts = zip(PREFERENCE_VALUES, astuple(dimension.balance.gsb), strict=True)
        cells = [
            Cell(number(count), get_cases_url(report.study_name, label, dimension=dimension.name))
            for label, count in counts
        ]
        name = Cell(dimension.name, note=_("veto") if dimension.is_veto else "")
        rows.append([name, *cells, format_change(dimension.balance.net)])
    veto_help = _("A veto dimension stops a release if %(y)s loses on it.") % report.model_roles
    return Section(
        _("Dimensions"),
        _("How %(y)s did against %(x)s on each, in rows that differ.") % report.model_roles,
        table=Table([_("Dimension"), _("Good"), _("Same"), _("Bad"), _("Net GSB")], rows),
        help=veto_help if comparison.vetoes else "",
    )


def _build_other_forms(report: Report, balance: Balance) -> Section:
    rows: list[list[Cell | str]] = [
        [_("Net GSB"), _("(G − B) / (G + S + B). Level is 0."), format_change(balance.net)],
        [_("GSB ratio"), _("(G + S) / (B + S). Level is 1."), decimal(balance.gsb.ratio)],
        [_("Win rate"), _("G / (G + B). Level is a half."), percent(balance.gsb.win_rate)],
        [
            _("By majority"),
            _("Each item goes to the label that most raters gave, or else to same."),
            Cell(format_gsb(balance.majority), get_cases_url(report.study_name, "differences")),
        ],
        [
            _("Sign test"),
            _(
                "The two-sided p-value of G against B, by majority. A lead needs 0.05 or less, "
                "as well as an interval of net GSB that leaves out 0."
            ),
            format_p_value(balance.majority.p_value),
        ],
    ]
    table = Table([_("Form"), _("Meaning"), _("Value")], rows, text_column_count=2)
    return Section(_("Other forms of GSB"), table=table, is_detail=True)


def build_rounds_chart(report: Report) -> Chart | None:
    sizes = report.basis.round_sizes
    if report.is_provisional or not report.comparison or len(sizes) < 2:
        return None
    points = []
    for analysis in report.comparison.analyses:
        if net := analysis.net:
            scaled, size = net.scale(100), sizes[analysis.round_number - 1]
            points.append(
                Point(size, scaled.value, scaled.low, scaled.high, str(format_change(net)))
            )
    return Chart(
        _("Net GSB after each round"),
        [Series(_("Net GSB"), points)],
        x_label=_("Differing rows judged"),
        x_ticks=[(size, number(size)) for size in sizes],
        level=0,
    )
