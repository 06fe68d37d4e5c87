"""The verdict in words: what it is, why, and what to do next."""

from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from evalsite.core.tags import number, percent
from metrics.reports.figures.comparison import Comparison
from metrics.reports.formatting import format_change, format_gsb, format_p_value, format_rate
from metrics.reports.report import Report
from metrics.reports.sections import ratings
from metrics.reports.terms import get_terms
from metrics.stats.estimates import Estimate
from metrics.stats.verdict import EARLY_ROUND_SIZE, Constraint, Decision

DECISION_LABELS = {
    Decision.SHIP: gettext_lazy("Ship"),
    Decision.HOLD: gettext_lazy("Hold"),
    Decision.TRADE_OFF: gettext_lazy("Trade-off"),
    Decision.UNDECIDED: gettext_lazy("Undecided"),
    Decision.NO_CHANGE: gettext_lazy("No change"),
}
DECISION_TONES = {Decision.SHIP: "good", Decision.HOLD: "bad", Decision.TRADE_OFF: "warn"}


def get_verdict_badge(decision: Decision, has_excess_failures: bool) -> tuple[str, str]:
    """The label and the CSS class of a verdict, wherever it is shown."""
    label = str(DECISION_LABELS[decision])
    if has_excess_failures:
        return _("Failed outputs; otherwise: %(decision)s") % {"decision": label}, "bad"
    return label, DECISION_TONES.get(decision, "same")


def get_headline(report: Report) -> str:
    """The result in one plain sentence."""
    if report.comparison and report.comparison.has_excess_failures:
        x_rate, y_rate = (percent(report.basis.failure_rates[name]) for name in report.models)
        sentence = _(
            "%(y)s failed to give an output on %(y_rate)s of the rows that it was asked, against "
            "%(x_rate)s for %(x)s, so it cannot ship without a sign-off."
        )
        return sentence % {"x_rate": x_rate, "y_rate": y_rate, **report.model_roles}
    if report.comparison:
        return _get_verdict_message(report, report.comparison) % report.model_roles
    if report.ratings:
        return ratings.get_headline(report.ratings)
    if not report.traffic or not report.traffic.row_count:
        return _("Nothing has been judged yet.")
    [accuracy], terms = report.traffic.accuracies, get_terms(report.output_type)
    if not accuracy.precision:
        sentence = terms.no_output_headline
    elif not accuracy.recall:
        sentence = _("None of the judged queries was in scope for %(model)s.")
    else:
        sentence = terms.headline
    return sentence % {
        "model": report.models[0],
        "precision": format_rate(accuracy.precision).text,
        "recall": format_rate(accuracy.recall).text,
    }


def _get_verdict_message(report: Report, comparison: Comparison) -> str:
    net = comparison.latest.net
    is_vetoed = comparison.constraint == Constraint.VETO
    match comparison.decision:
        case Decision.NO_CHANGE if comparison.has_excess_failures:
            return _("%(y)s answers just as %(x)s does.")
        case Decision.NO_CHANGE:
            return _("%(y)s answers every row just as %(x)s does, so users would see no change.")
        case Decision.SHIP if comparison.has_excess_failures:
            return _("%(y)s is better than %(x)s.")
        case Decision.SHIP if comparison.is_large_change:
            return _("%(y)s is better than %(x)s, but the change is large enough to need sign-off.")
        case Decision.SHIP:
            return _("%(y)s is better than %(x)s and may replace it.")
        case Decision.TRADE_OFF if is_vetoed:
            return _(
                "%(y)s serves users better than %(x)s on balance, but is behind on a veto "
                "dimension, so an engineer must decide."
            )
        case Decision.TRADE_OFF:
            return _(
                "%(y)s serves users better than %(x)s on balance, but loses precision or recall, "
                "so an engineer must decide."
            )
        case Decision.HOLD if is_vetoed:
            return _("%(y)s is worse on a veto dimension and should not replace %(x)s.")
        case Decision.HOLD if net and net.high < 0:
            return _("%(y)s is worse than %(x)s and should not replace it.")
        case Decision.HOLD:
            return _("%(y)s loses precision or recall and should not replace %(x)s.")
    if report.is_complete:
        return _("This study cannot tell whether %(y)s is better than %(x)s.")
    return _("It is too early to tell whether %(y)s is better than %(x)s.")


def get_reasons(report: Report, comparison: Comparison) -> Iterator[str]:
    latest = comparison.latest
    if comparison.has_excess_failures:
        yield _("On the %(rows)s rows that both models answered: %(verdict)s") % {
            "rows": number(report.row_count),
            "verdict": _get_verdict_message(report, comparison) % report.model_roles,
        }
    if comparison.decision == Decision.NO_CHANGE:
        yield _("None of the %(rows)s rows differs.") % {"rows": number(report.row_count)}
    elif report.is_provisional:
        yield _("There is no verdict until the first round is judged.")
    elif latest.net is None:
        yield _("Every differing item so far has been excluded.")
    else:
        yield _get_balance_message(comparison, latest.net) % {
            "gsb": format_gsb(comparison.overall.gsb)
        }
        if name := report.basis.judge_name:
            yield _("Net GSB is %(net)s, assisted by the model judge %(name)s.") % {
                "net": format_change(latest.net),
                "name": name,
            }
        for sentence, change in (
            (_("Precision changes by %(change)s."), latest.change.precision),
            (_("Recall changes by %(change)s."), latest.change.recall),
        ):
            if change:
                yield sentence % {"change": format_change(change)}
        yield from _get_constraint_reasons(comparison)
    if comparison.is_large_change:
        yield _(
            "%(ratio)s of traffic gets a different result. Over %(limit)s is a large change."
        ) % {"ratio": percent(comparison.diff_ratio), "limit": format_threshold(comparison)}


def _get_balance_message(comparison: Comparison, net: Estimate) -> str:
    if comparison.is_candidate_leading:
        return _("Where they differ, good : same : bad is %(gsb)s, a lead beyond chance.")
    if net.high < 0 and comparison.has_significant_lead:
        return _("Where they differ, good : same : bad is %(gsb)s, a loss beyond chance.")
    return _("Where they differ, good : same : bad is %(gsb)s, which could be chance.")


def _get_constraint_reasons(comparison: Comparison) -> Iterator[str]:
    for veto in comparison.vetoes:
        values = {"name": veto.name, "gsb": format_gsb(veto.balance.gsb)}
        if veto.balance.net is None:
            yield _("No judgement answers the veto dimension “%(name)s”.") % values
        elif veto.balance.net.value < 0:
            yield _("On the veto dimension “%(name)s”, good : same : bad is %(gsb)s.") % values
    match comparison.constraint:
        case Constraint.SIGN_TEST:
            yield _(
                "Too few rows are better or worse: the sign test gives p = %(p)s, and a verdict "
                "needs 0.05 or less."
            ) % {"p": format_p_value(comparison.overall.majority.p_value or 1)}
        case Constraint.SETTLEMENT_BIAS:
            yield _(
                "The lead rests on items with a final judgement. Raters' errors are removed from "
                "those alone, so they count for more than their share, and allowing for that "
                "leaves too small a lead. More rows, or final judgements on the other items, would "
                "settle it."
            )
        case Constraint.LOSS if comparison.decision == Decision.TRADE_OFF:
            yield _(
                "Precision or recall falls beyond chance, so the lead needs no allowance for "
                "repeated rounds or several candidates. The interval shown includes that allowance."
            )
        case Constraint.LOSS:
            yield _(
                "Precision or recall falls beyond chance, but good outnumbers bad so far. Further "
                "rounds decide between a hold and a trade-off."
            )
        case Constraint.EARLY_GUARD:
            yield _(
                "Under %(rows)d differing rows, a verdict also needs clear evidence on precision, "
                "recall and each veto dimension."
            ) % {"rows": EARLY_ROUND_SIZE}
        case Constraint.FUTILITY:
            yield _("Any lead, either way, is smaller than %(points)s points.") % {
                "points": number(100 * comparison.futility_bound, 0)
            }


def format_threshold(comparison: Comparison) -> str:
    return f"{(comparison.large_change_threshold or 0) * 100:g}%"


def has_skipped_rounds(report: Report) -> bool:
    """Whether the study stopped for futility, with rounds that an engineer can still request."""
    basis = report.basis
    is_futile = report.comparison is not None and report.comparison.is_futile
    return is_futile and report.is_complete and basis.completed_round_count < len(basis.round_sizes)


def get_next_step(report: Report) -> str:
    """What the study waits for, or what would settle it. Empty when there is nothing to do."""
    comparison, basis = report.comparison, report.basis
    if report.signature or (comparison and comparison.decision != Decision.UNDECIDED):
        return ""
    if has_skipped_rounds(report):
        return _("Labelling has stopped, as the remaining rounds are unlikely to find a lead.")
    steps = []
    if not report.is_complete:
        sentence = ngettext(
            "Round %(round)d of %(rounds)d needs %(needed)s more judgement.",
            "Round %(round)d of %(rounds)d needs %(needed)s more judgements.",
            basis.remaining_count,
        )
        rounds = {"round": basis.completed_round_count + 1, "rounds": len(basis.round_sizes)}
        steps.append(sentence % {"needed": number(basis.remaining_count), **rounds})
    net = comparison.latest.net if comparison and not report.is_provisional else None
    if comparison and net and net.low <= 0 <= net.high and comparison.constraint != Constraint.LOSS:
        steps.append(_get_settling_advice(comparison))
    return " ".join(steps)


def _get_settling_advice(comparison: Comparison) -> str:
    if comparison.confirmation_count:
        return ngettext(
            "Most of the doubt is in %(count)d frequent item: an engineer should confirm it.",
            "Most of the doubt is in %(count)d frequent items: an engineer should confirm them.",
            comparison.confirmation_count,
        ) % {"count": comparison.confirmation_count}
    row_count = comparison.latest.required_row_count
    if row_count is None:
        return _("Good and bad are level so far, so more rows may well show no difference.")
    if row_count > comparison.differing_count:
        sentence = _(
            "A gap this size would take about %(rows)s differing rows: more than this log has."
        )
    else:
        sentence = _("A gap this size would take about %(rows)s differing rows to settle.")
    return sentence % {"rows": number(float(f"{row_count:.2g}"))}
