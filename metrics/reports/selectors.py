"""Builds a study's report, or loads the one that was signed."""

from dataclasses import replace
from enum import IntEnum
from typing import Any

from django.utils import timezone

from annotation.outputs.types import OutputType
from annotation.studies.models import Study
from metrics.cases.regression import get_regression_counts
from metrics.cases.selectors import get_cause_shares
from metrics.reports.figures.basis import build_basis
from metrics.reports.figures.explanation import build_explanation
from metrics.reports.figures.judges import build_judges
from metrics.reports.figures.raters import build_raters
from metrics.reports.figures.slices import build_slicing
from metrics.reports.models import SignOff
from metrics.reports.registry import REPORT_PARTS
from metrics.reports.report import Report, Signature
from metrics.reports.stored_reports import load_report
from metrics.results.caching import get_results
from metrics.results.loading import StudyResults


class Scope(IntEnum):
    """How much of a report to build. Each includes the ones before it."""

    RESULT = 1  # the figures of each question: enough for the headline and the gate
    PAGE = 2  # the explanation, the raters and the model judges
    FULL = 3  # bad cases, which read the log; the page loads them in a second request


def get_report(study: Study, scope: Scope = Scope.FULL, slice_column: str = "") -> Report:
    """The signed report if there is one, and else the figures as they stand."""
    sign_off = SignOff.objects.filter(study=study).select_related("user").first()
    results = None
    if sign_off:
        signature = Signature(
            sign_off.decision, sign_off.note, sign_off.user.username, sign_off.created_at
        )
        report = replace(load_report(sign_off.report), signature=signature)
    else:
        results = get_results(study)
        report = build_report(results, scope)
    if slice_column:
        return replace(report, slicing=build_slicing(results or get_results(study), slice_column))
    return report


def build_report(results: StudyResults, scope: Scope = Scope.FULL) -> Report:
    study = results.study
    question_types = {question.type for question in study.questionnaire.questions}
    parts: dict[str, Any] = {
        part.field: part.build_figures(results)
        for question_type, part in REPORT_PARTS.items()
        if question_type in question_types
    }
    if scope >= Scope.PAGE and study.is_comparison:
        parts["explanation"] = build_explanation(results)
    if scope >= Scope.PAGE and (study.is_comparison or study.measures_correctness):
        parts["raters"] = build_raters(results)
    if scope >= Scope.PAGE:
        parts["judges"] = build_judges(results) or None
    if scope >= Scope.FULL:
        parts |= {"causes": get_cause_shares(study), "regression": get_regression_counts(study)}
    return Report(
        study_name=study.name,
        kind=study.kind,
        output_type=OutputType(study.output_type),
        models=study.model_names,
        row_count=study.row_count,
        is_complete=study.is_complete,
        created_at=timezone.now(),
        basis=build_basis(results),
        **parts,
    )
