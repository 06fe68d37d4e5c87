"""Maps each question type to its part of the report."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from annotation.studies.questions.base import QuestionType
from metrics.reports.document import Section
from metrics.reports.figures.comparison import build_comparison
from metrics.reports.figures.ratings import build_ratings
from metrics.reports.figures.tags import build_tag_shares
from metrics.reports.figures.traffic import build_study_traffic
from metrics.reports.report import Report
from metrics.reports.sections import accuracy, comparison, ratings, tags
from metrics.results.loading import StudyResults


class ReportPart(NamedTuple):
    field: str  # the attribute of `Report` that holds the figures
    build_figures: Callable[[StudyResults], Any]
    build_sections: Callable[[Report, Any], Iterable[Section]]


# In the order in which a report shows them.
REPORT_PARTS: dict[str, ReportPart] = {
    QuestionType.PAIRWISE: ReportPart("comparison", build_comparison, comparison.build_sections),
    QuestionType.CORRECTNESS: ReportPart("traffic", build_study_traffic, accuracy.build_sections),
    QuestionType.SCALE: ReportPart("ratings", build_ratings, ratings.build_sections),
    QuestionType.TAGS: ReportPart("tags", build_tag_shares, tags.build_sections),
}
