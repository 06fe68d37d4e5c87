"""Template tags and filters that every page has, without `{% load %}`."""

from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html

from evalsite.core.charts import Chart

register = template.Library()

NO_VALUE = "–"


@register.filter
def percent(value: float | None, digits: int = 1) -> str:
    return f"{value:.{digits}%}" if isinstance(value, int | float) else NO_VALUE


@register.filter
def number(value: float | None, digits: int = 1) -> str:
    """With thousands separators, and decimals only where the value has any."""
    if not isinstance(value, int | float):
        return NO_VALUE
    return f"{value:,.{0 if round(value, digits) == round(value) else digits}f}"


@register.filter
def decimal(value: float | None, digits: int = 2) -> str:
    return f"{value:z.{digits}f}" if isinstance(value, int | float) else NO_VALUE


@register.simple_tag(takes_context=True)
def tab(
    context: template.Context, label: str, url_name: str, *args: Any, subpages: str = ""
) -> str:
    """A navigation link, current on its page and on URL names with a prefix in `subpages`."""
    url = reverse(url_name, args=args)
    view_name = getattr(context["request"].resolver_match, "view_name", "")
    is_current = view_name == url_name or view_name.startswith(tuple(subpages.split()))
    current = "page" if is_current else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, current, label)


@register.inclusion_tag("components/chart.html")
def chart(chart: Chart) -> dict[str, Any]:
    return chart.compute_layout()
