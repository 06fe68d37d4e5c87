"""The sections of a log's leaderboard."""

from collections.abc import Iterator
from itertools import pairwise

from django.urls import reverse
from django.utils.translation import gettext as _

from evalsite.core.tags import NO_VALUE, percent
from metrics.reports.document import Cell, Section, Table
from metrics.reports.formatting import (
    format_change,
    format_conditions,
    format_period,
    format_points,
)
from metrics.reports.intervals import IntervalChart, IntervalRow, get_change_tone
from metrics.reports.leaderboard import LeaderboardEntry, Ranking
from metrics.reports.wording import get_verdict_badge


def build_section(ranking: Ranking) -> Section:
    rows: list[list[Cell | str]] = [
        [
            entry.model,
            _format_verdict(entry),
            ", ".join(other.model for other in ranking.get_ties(entry)) or NO_VALUE,
            format_change(entry.gain),
            format_change(entry.net),
            percent(entry.diff_ratio),
        ]
        for entry in ranking.entries
    ]
    columns = [_("Model"), _("Verdict"), _("Cannot be told from"), _("Gain"), _("Net GSB")]
    return Section(
        _format_title(ranking),
        points=list(_get_remarks(ranking)),
        intervals=IntervalChart(
            _("Gain over %(model)s") % {"model": ranking.baseline.model},
            [
                IntervalRow(e.model, e.gain, format_points(e.gain), get_change_tone(e.gain))
                for e in ranking.entries
            ],
        ),
        table=Table([*columns, _("Diff ratio")], rows, text_column_count=3),
        help=_(
            "Gain is good minus bad per 100 rows of all traffic: net GSB times the diff ratio. "
            "Two candidates cannot be told apart when the difference between their gains could be "
            "chance. A study of one against the other is a sharper test."
        ),
    )


def _format_title(ranking: Ranking) -> str:
    baseline = ranking.baseline
    title = _("Candidates against %(model)s") % {"model": baseline.model}
    limits = [
        format_conditions(dict(baseline.where)),
        format_period(baseline.since, baseline.until),
    ]
    if baseline.guidelines:
        limits.append(_("guidelines of %(study)s") % {"study": ranking.entries[0].study.name})
    return f"{title} ({', '.join(filter(None, limits))})" if any(limits) else title


def _format_verdict(entry: LeaderboardEntry) -> Cell:
    study = entry.study
    label, _tone = get_verdict_badge(entry.decision, entry.has_excess_failures)
    note = study.name
    if not study.is_complete:
        note = _("%(study)s, still being labelled") % {"study": study.name}
    return Cell(label, reverse("reports:detail", args=[study.name]), note)


def _get_remarks(ranking: Ranking) -> Iterator[str]:
    for entry, runner_up in pairwise(ranking.entries):
        if entry.is_tied_with(runner_up):
            yield _("%(first)s and %(second)s cannot be told apart.") % {
                "first": entry.model,
                "second": runner_up.model,
            }
