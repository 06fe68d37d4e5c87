"""The section of the tags question."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from metrics.reports.document import Cell, Section, Table
from metrics.reports.figures.tags import TagShares
from metrics.reports.formatting import format_rate
from metrics.reports.links import get_cases_url
from metrics.reports.report import Report


def build_sections(report: Report, shares: TagShares) -> Iterator[Section]:
    """Tags are ordered by their share for the last model, which is the candidate."""
    order = {tag: share.value for tag, share in shares[report.models[-1]].items() if share}
    if not order:
        return
    show = "traffic" if report.traffic else "differences"
    rows: list[list[Cell | str]] = [
        [
            tag,
            *(
                format_rate(
                    shares[model][tag], get_cases_url(report.study_name, show, tag=tag, model=index)
                )
                for index, model in enumerate(report.models)
            ),
        ]
        for tag in sorted(order, key=lambda tag: (-order[tag], tag))
    ]
    yield Section(
        _("Reasons for wrong or worse outputs"),
        table=Table([_("Tag"), *report.models], rows),
        help=_(
            "The share of all traffic with each tag, and its interval (95%). "
            "An output can have several tags, or none."
        ),
    )
