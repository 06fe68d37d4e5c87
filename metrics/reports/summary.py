"""The top of a report: key figures, the checklist and the G : S : B bar."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _

from annotation.outputs.types import OutputType
from evalsite.core.tags import number, percent
from metrics.reports.document import Cell
from metrics.reports.figures.comparison import Comparison
from metrics.reports.formatting import format_change, format_gsb, format_rate
from metrics.reports.intervals import Axis, Strip, get_centred_axis, get_change_tone, get_strip
from metrics.reports.links import get_cases_url
from metrics.reports.report import Report
from metrics.reports.terms import get_terms
from metrics.reports.wording import format_threshold
from metrics.stats.estimates import Estimate
from metrics.stats.verdict import VETO_TOLERANCE, Constraint, is_within_tolerance


@dataclass(frozen=True)
class KeyFigure:
    name: str
    cell: Cell
    meaning: str
    strip: Strip | None
    tone: str = ""


class ChecklistEntry(NamedTuple):
    rule: str
    is_met: bool | None  # None: not known yet
    value: str


class BarSegment(NamedTuple):
    key: str
    name: str
    row_count: str
    url: str
    start: str
    width: str


def get_key_figures(report: Report) -> Iterator[KeyFigure]:
    if report.comparison:
        yield from _get_comparison_figures(report, report.comparison)
    elif report.traffic and report.traffic.row_count:
        [accuracy], terms = report.traffic.accuracies, get_terms(report.output_type)
        for name, rate, meaning, show in (
            (_("Precision"), accuracy.precision, terms.precision, "ab"),
            (_("Recall"), accuracy.recall, terms.recall, "bc"),
        ):
            cell = format_rate(rate, get_cases_url(report.study_name, show))
            yield KeyFigure(name, cell, meaning, get_strip(rate, Axis()))


def _get_comparison_figures(report: Report, comparison: Comparison) -> Iterator[KeyFigure]:
    latest, terms = comparison.latest, get_terms(report.output_type)
    url = get_cases_url(report.study_name, "differences")
    net_name = _("Net GSB, judge-assisted") if report.basis.judge_name else _("Net GSB")
    lead_checks = Constraint.SIGN_TEST, Constraint.SETTLEMENT_BIAS
    is_inconclusive = report.is_provisional or comparison.constraint in lead_checks
    for name, change, meaning in (
        (net_name, latest.net, _("Good minus bad, per 100 rows that differ.")),
        (_("Change in precision"), latest.change.precision, terms.precision_change),
        (_("Change in recall"), latest.change.recall, terms.recall_change),
    ):
        if change and comparison.differing_count:
            strip = get_strip(change, get_centred_axis([change]))
            tone = "" if is_inconclusive else get_change_tone(change)
            yield KeyFigure(name, format_change(change, url), meaning, strip, tone)
    if report.output_type == OutputType.PARSE:
        ratio = comparison.diff_ratio
        counts = _("%(differing)s of %(rows)s rows") % {
            "differing": number(comparison.differing_count),
            "rows": number(report.row_count),
        }
        yield KeyFigure(
            _("Diff ratio"),
            Cell(percent(ratio), url, counts),
            _("The share of traffic that gets a different result."),
            get_strip(Estimate(ratio, 0, ratio), Axis()),
            "warn" if comparison.is_large_change else "",
        )


def get_checklist(report: Report, comparison: Comparison) -> Iterator[ChecklistEntry]:
    gsb, net, change = comparison.overall.gsb, comparison.latest.net, comparison.latest.change
    if comparison.has_excess_failures:
        rates = " : ".join(percent(rate) for rate in report.basis.failure_rates.values())
        yield ChecklistEntry(
            _("%(y)s fails no more often than %(x)s") % report.model_roles, False, rates
        )
    is_ahead = gsb.good > gsb.bad if gsb.row_count else None
    yield ChecklistEntry(_("More good than bad"), is_ahead, format_gsb(gsb))
    is_significant = None
    if net and not report.is_provisional:
        is_significant = comparison.is_candidate_leading
    yield ChecklistEntry(_("The lead is beyond chance"), is_significant, str(format_change(net)))
    if report.traffic:
        for rule, delta in (
            (_("Precision is level or better"), change.precision),
            (_("Recall is level or better"), change.recall),
        ):
            is_level = is_within_tolerance(delta.value) if delta else None
            yield ChecklistEntry(rule, is_level, str(format_change(delta)))
    for veto in comparison.vetoes:
        delta = veto.balance.net
        is_level = is_within_tolerance(delta.value, VETO_TOLERANCE) if delta else None
        rule = _("No loss on “%(name)s”") % {"name": veto.name}
        yield ChecklistEntry(rule, is_level, str(format_change(delta)))
    if comparison.large_change_threshold is not None:
        rule = _("At most %(limit)s of traffic changes") % {"limit": format_threshold(comparison)}
        yield ChecklistEntry(rule, not comparison.is_large_change, percent(comparison.diff_ratio))


def get_bar_segments(report: Report, comparison: Comparison) -> Iterator[BarSegment]:
    gsb, start = comparison.overall.gsb, 0.0
    segments = (
        ("good", _("Good"), gsb.good),
        ("same", _("Same"), gsb.same),
        ("bad", _("Bad"), gsb.bad),
    )
    for key, name, row_count in segments if gsb.row_count else ():
        share, url = row_count / gsb.row_count, get_cases_url(report.study_name, key)
        yield BarSegment(key, name, number(row_count), url, f"{start:.2%}", percent(share))
        start += share
