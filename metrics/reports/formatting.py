"""Figures as text, the same in every format."""

from datetime import date
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from annotation.outputs.registry import load_output
from evalsite.core.tags import NO_VALUE, decimal, number, percent
from metrics.reports.document import Cell
from metrics.stats.estimates import Estimate
from metrics.stats.gsb import Gsb

MAX_EXCERPT_LENGTH = 160


def format_signed(value: float, format_spec: str) -> str:
    return f"{value:+z{format_spec}}".replace("-", "−")


def format_difference(value: float | None) -> str:
    """A difference of two shares, in percentage points, without the unit."""
    return NO_VALUE if value is None else format_signed(value * 100, ".1f")


def format_points(change: Estimate | float | None) -> str:
    if change is None:
        return NO_VALUE
    value = change.value if isinstance(change, Estimate) else change
    return _("%(number)s points") % {"number": format_difference(value)}


def format_range(low: str, high: str) -> str:
    return _("%(low)s to %(high)s") % {"low": low, "high": high}


def format_change(change: Estimate | None, url: str = "") -> Cell:
    if change is None:
        return Cell(NO_VALUE)
    interval = format_range(format_difference(change.low), format_difference(change.high))
    return Cell(format_points(change), url, interval)


def format_rate(rate: Estimate | None, url: str = "") -> Cell:
    if rate is None:
        return Cell(NO_VALUE)
    return Cell(percent(rate.value), url, format_range(percent(rate.low), percent(rate.high)))


def format_grade(grade: Estimate | None) -> Cell:
    if grade is None:
        return Cell(NO_VALUE)
    return Cell(decimal(grade.value), note=format_range(decimal(grade.low), decimal(grade.high)))


def format_gsb(gsb: Gsb) -> str:
    return " : ".join(number(count) for count in (gsb.good, gsb.same, gsb.bad))


def format_p_value(p_value: float | None) -> str:
    if p_value is None:
        return NO_VALUE
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_intent(intent: str) -> str:
    return intent or _("(not understood)")


def format_output(data: dict[str, Any]) -> str:
    return truncate_text(load_output(data).to_text()) or _("(no answer)")


def format_conditions(where: dict[str, str]) -> str:
    return ", ".join(f"{column} = {value}" for column, value in where.items())


def format_period(since: date | None, until: date | None) -> str:
    return f"{since or '…'} – {until or '…'}" if since or until else ""


def truncate_text(text: str) -> str:
    # Sliced first, because Truncator normalises all of its input.
    return Truncator(text[: 2 * MAX_EXCERPT_LENGTH]).chars(MAX_EXCERPT_LENGTH)
