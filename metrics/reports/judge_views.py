"""The pages that compare a study's model judges with people, and with each other."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.judges.selectors import get_convertible_annotators
from annotation.studies.models import Study
from evalsite.jobs.services import fail_abandoned_jobs
from evalsite.projects.access import ProjectRequest, member_required
from metrics.reports.figures.judges import build_judge, build_judges
from metrics.reports.sections.judges import build_comparison_section, build_judge_sections
from metrics.results.caching import get_results

MAX_LISTED_DISAGREEMENT_COUNT = 200


@member_required(Study)
def list_judges(request: ProjectRequest, study: Study) -> HttpResponse:
    fail_abandoned_jobs()
    judges = list(study.judges.select_related("job", "endpoint", "prediction_set"))
    has_predictions = any(judge.prediction_set for judge in judges)
    figures = build_judges(get_results(study)) if has_predictions else []
    context = {
        "study": study,
        "judges": judges,
        "comparison": build_comparison_section(study.name, figures) if figures else None,
        "has_assistant": any(judge.assists for judge in judges),
        "can_convert": get_convertible_annotators(study).exists(),
    }
    return render(request, "reports/judges.html", context)


@member_required(Study)
def show_judge(request: ProjectRequest, study: Study, judge: int) -> HttpResponse:
    fail_abandoned_jobs()
    instance = get_object_or_404(study.judges, pk=judge)
    sections = []
    if instance.prediction_set:
        figures = build_judge(get_results(study), instance, MAX_LISTED_DISAGREEMENT_COUNT)
        sections = list(build_judge_sections(study.name, figures, is_complete=study.is_complete))
    context = {
        "study": study,
        "judge": instance,
        # The long list of disagreements goes last.
        "sections": sections[:2] + sorted(sections[2:], key=lambda section: not section.is_detail),
    }
    return render(request, "reports/judge.html", context)
