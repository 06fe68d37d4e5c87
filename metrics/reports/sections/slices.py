"""The section that breaks a report down by a metadata column."""

import shlex
from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext as _

from evalsite.core.tags import NO_VALUE, decimal, number, percent
from metrics.reports.document import Cell, Section, Table
from metrics.reports.figures.slices import MAX_SLICE_COUNT, Slice, Slicing
from metrics.reports.formatting import (
    format_change,
    format_grade,
    format_gsb,
    format_points,
    format_rate,
    truncate_text,
)
from metrics.reports.intervals import Axis, IntervalChart, IntervalRow
from metrics.reports.links import get_cases_url
from metrics.reports.report import Report


def build_sections(report: Report) -> Iterator[Section]:
    if not (slicing := report.slicing):
        return
    cells = [_get_cells(report, slicing.column, entry) for entry in slicing.slices]
    columns = [slicing.column, *(heading for heading, _cell in cells[0])]
    rows: list[list[Cell | str]] = [
        [
            Cell(_format_value(entry), _get_slice_url(report, slicing.column, entry, "judged")),
            *(cell for _heading, cell in row_cells),
        ]
        for entry, row_cells in zip(slicing.slices, cells, strict=True)
    ]
    has_findings = any(entry.is_worse or entry.is_undersampled for entry in slicing.slices)
    if has_findings:
        columns.insert(1, _("Finding"))
        for row, entry in zip(rows, slicing.slices, strict=True):
            row.insert(1, _get_finding(report, slicing.column, entry))
    yield Section(
        _("Slices by %(column)s") % {"column": slicing.column},
        points=list(_get_remarks(slicing)),
        intervals=_build_chart(report, slicing),
        table=Table(columns, rows, text_column_count=1 + has_findings),
        help=_(
            "Rows are counted on the whole log. The estimates have intervals at 95%. A slice is "
            "marked as worse only after Holm's correction for the number of slices. Slices do not "
            "decide the verdict."
        ),
    )


def _get_cells(report: Report, column: str, entry: Slice) -> list[tuple[str, Cell | str]]:
    """Each with its column's heading."""
    cells: list[tuple[str, Cell | str]] = [(_("Rows"), number(entry.row_count))]
    if balance := entry.balance:
        url = _get_slice_url(report, column, entry, "differences")
        cells += [
            (_("Diff ratio"), percent(entry.diff_ratio)),
            ("G : S : B", Cell(format_gsb(balance.gsb), url) if entry.judged_count else NO_VALUE),
            (_("Net GSB"), format_change(balance.net)),
        ]
    else:
        cells.append((_("Judged"), number(entry.judged_count)))
    for index, accuracy in enumerate(entry.traffic.accuracies if entry.traffic else ()):
        rates = [(_("Precision of %(model)s"), accuracy.precision, "ab")]
        if not balance:
            rates.append((_("Recall of %(model)s"), accuracy.recall, "bc"))
        for heading, rate, show in rates:
            url = _get_slice_url(report, column, entry, show, model=index)
            cells.append((heading % {"model": report.models[index]}, format_rate(rate, url)))
    for scale, grades in (entry.grades or {}).items():
        cells += [(f"{scale}: {model}", format_grade(grade)) for model, grade in grades.items()]
    return cells


def _get_finding(report: Report, column: str, entry: Slice) -> Cell:
    if entry.is_worse and entry.balance:
        return Cell(_("%(y)s is worse here") % report.model_roles)
    if entry.is_worse:
        return Cell(_("Worse than the rest"))
    if entry.is_undersampled:
        query = {"copy": report.study_name, "where": f"{column}={entry.value}"}
        url = reverse("studies:create", args=[report.basis.log_name], query=query)
        return Cell(_("Too few judgements: study this slice"), url)
    return Cell(NO_VALUE)


def _get_remarks(slicing: Slicing) -> Iterator[str]:
    if slicing.omitted_count:
        yield _("The %(shown)d largest slices are shown, and %(omitted)s are not.") % {
            "shown": MAX_SLICE_COUNT,
            "omitted": number(slicing.omitted_count),
        }
    if example := next((entry for entry in slicing.slices if entry.is_undersampled), None):
        yield _(
            "A slice with too few judgements needs a study of its own: follow its link, or give "
            "create_study an option such as --where %(condition)s."
        ) % {"condition": shlex.quote(f"{slicing.column}={truncate_text(example.value)}")}


def _build_chart(report: Report, slicing: Slicing) -> IntervalChart:
    """Net GSB if there is one; else precision; else each model's grade on the last scale."""
    scale = next(reversed(report.ratings.scales), "") if report.ratings else ""
    rows = []
    for entry in slicing.slices:
        label, tone = _format_value(entry), "bad" if entry.is_worse else ""
        if entry.balance:
            net = entry.balance.net
            rows.append(IntervalRow(label, net, format_points(net), tone))
        elif entry.traffic:
            precision = entry.traffic.accuracies[0].precision
            rows.append(IntervalRow(label, precision, format_rate(precision).text, tone))
        elif entry.grades:
            rows += [
                IntervalRow(f"{label}: {model}", grade, decimal(grade.value if grade else None))
                for model, grade in entry.grades[scale].items()
            ]
    if report.comparison:
        return IntervalChart(_("Net GSB"), rows)
    if report.traffic or not report.ratings:
        return IntervalChart(_("Precision"), rows, Axis())
    limits = report.ratings.scales[scale]
    return IntervalChart(scale, rows, Axis(limits.low, limits.high))


def _get_slice_url(report: Report, column: str, entry: Slice, show: str, **filters: int) -> str:
    return get_cases_url(report.study_name, show, by=column, value=entry.value, **filters)


def _format_value(entry: Slice) -> str:
    return truncate_text(entry.value) or _("(empty)")
