"""The sections that say where the difference between two models comes from."""

from collections.abc import Iterator
from heapq import nlargest

from django.urls import reverse
from django.utils.translation import gettext as _

from evalsite.core.tags import NO_VALUE, number, percent
from metrics.reports.document import Cell, Section, Table
from metrics.reports.figures.explanation import (
    MAX_LISTED_COUNT,
    Explanation,
    IntentChange,
    Regression,
    ReplyOutcomes,
    Transition,
)
from metrics.reports.formatting import (
    format_gsb,
    format_intent,
    format_output,
    format_signed,
    truncate_text,
)
from metrics.reports.links import get_cases_url
from metrics.reports.report import Report
from metrics.stats.numeric import safe_divide


def build_sections(report: Report, explanation: Explanation) -> Iterator[Section]:
    if explanation.intent_changes:
        yield from _build_intent_sections(report, explanation.intent_changes)
    if explanation.transitions:
        yield _build_transitions(report, explanation.transitions)
    judged_count = report.comparison.overall.gsb.row_count if report.comparison else 0
    if explanation.reply_outcomes and judged_count:
        yield _build_reply_outcomes(report, explanation.reply_outcomes, judged_count)
    if explanation.regressions:
        yield _build_regressions(report, explanation.regressions)


def _build_intent_sections(report: Report, changes: list[IntentChange]) -> Iterator[Section]:
    """Every intent that got worse is among the findings; Details lists the rest."""
    largest = nlargest(MAX_LISTED_COUNT, changes, key=lambda change: abs(change.net))
    shown = [change for change in changes if change.net < 0 or change in largest]
    others = [change for change in changes if change.net >= 0 and change not in largest]
    text = _(
        "Those that moved most, and all that got worse: %(shown)d of %(all)d. "
        "The others are in the details."
    ) % {"shown": len(shown), "all": len(changes)}
    help_text = _(
        "Rows of the differences sample. Gained: only %(y)s was right. Lost: only %(x)s was."
    )
    yield Section(
        _("Intents that gained and lost"),
        text if others else "",
        table=_build_intent_table(report, shown),
        help=help_text % report.model_roles,
    )
    if others:
        table = _build_intent_table(report, others)
        yield Section(_("Other intents that moved"), table=table, is_detail=True)


def _build_intent_table(report: Report, changes: list[IntentChange]) -> Table:
    study_name = report.study_name
    rows: list[list[Cell | str]] = [
        [
            change.intent or _("(rightly declined)"),
            Cell(number(change.gained), get_cases_url(study_name, "gained", y=change.intent)),
            Cell(number(change.lost), get_cases_url(study_name, "lost", x=change.intent)),
            format_signed(round(change.net, 1), "g"),
        ]
        for change in changes
    ]
    return Table([_("Intent"), _("Gained"), _("Lost"), _("Net")], rows)


def _build_transitions(report: Report, transitions: list[Transition]) -> Section:
    rows: list[list[Cell | str]] = []
    for transition in transitions:
        x, y, gsb = transition.x_intent, transition.y_intent, transition.gsb
        url = get_cases_url(report.study_name, "differences", x=x, y=y)
        rows.append(
            [
                format_intent(x),
                _("(other slots)") if x == y else format_intent(y),
                number(transition.row_count),
                percent(transition.share),
                Cell(format_gsb(gsb), url) if gsb.row_count else NO_VALUE,
            ]
        )
    columns = [*report.models, _("Rows"), _("Share of traffic"), "G : S : B"]
    return Section(
        _("Commonest changes"),
        table=Table(columns, rows, text_column_count=2),
        help=_("Rows and shares are counted on the whole log, and G : S : B on the sample."),
    )


def _build_reply_outcomes(report: Report, outcomes: ReplyOutcomes, judged_count: int) -> Section:
    won_count = outcomes.longer_won + outcomes.shorter_won
    rows: list[list[Cell | str]] = [
        [
            name,
            Cell(number(row_count), get_cases_url(report.study_name, show)),
            percent(safe_divide(row_count, total)),
        ]
        for name, show, row_count, total in (
            (_("Both replies were bad"), "both_bad", outcomes.both_bad, judged_count),
            (_("The longer reply won"), "longer_won", outcomes.longer_won, won_count),
            (_("The shorter reply won"), "shorter_won", outcomes.shorter_won, won_count),
        )
    ]
    return Section(
        _("The replies"),
        table=Table([_("Outcome"), _("Rows"), _("Share")], rows),
        help=_(
            "Longer and shorter are shares of the rows that had a winner and replies of unequal "
            "length. If the longer one nearly always wins, raters may be rewarding length."
        ),
        is_detail=True,
    )


def _build_regressions(report: Report, regressions: list[Regression]) -> Section:
    rows: list[list[Cell | str]] = [
        [
            Cell(
                truncate_text(regression.query) or "…",
                reverse("queue:item", args=[report.study_name, regression.item_id]),
            ),
            *map(format_output, regression.outputs),
            number(regression.row_count),
        ]
        for regression in regressions
    ]
    return Section(
        _("Worst regressions"),
        table=Table([_("Query"), *report.models, _("Rows")], rows, text_column_count=3),
        help=_("The items judged worse that stand for the most rows of the differences sample."),
    )
