"""A report as JSON, text, Markdown or one HTML file."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from evalsite.core.json_output import dump_json
from metrics.reports import document, layout
from metrics.reports.report import Report
from metrics.reports.serializers import serialize_report

STYLESHEETS = "core/site.css", "reports/report.css"


class Format(NamedTuple):
    extension: str
    content_type: str
    render: Callable[[Report], str]


def _render_json(report: Report) -> str:
    return dump_json(serialize_report(report))


def _render_text(report: Report) -> str:
    return document.render_text(_get_title(report), layout.build_plain_sections(report))


def _render_markdown(report: Report) -> str:
    return document.render_markdown(_get_title(report), layout.build_plain_sections(report))


def _render_html(report: Report) -> str:
    """One file that fetches nothing: the site's stylesheets are inlined, without their URLs."""
    css = "".join(Path(str(finders.find(name))).read_text("utf-8") for name in STYLESHEETS)
    context = {**layout.get_html_context(report), "styles": re.sub(r"url\(.*?\)", "none", css)}
    return render_to_string("reports/file.html", context)


def _get_title(report: Report) -> str:
    return _("Report: %(study)s") % {"study": report.study_name}


FORMATS = {
    "text": Format("txt", "text/plain; charset=utf-8", _render_text),
    "json": Format("json", "application/json", _render_json),
    "markdown": Format("md", "text/markdown; charset=utf-8", _render_markdown),
    "html": Format("html", "text/html; charset=utf-8", _render_html),
}
