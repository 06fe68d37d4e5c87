"""Modules that load numpy are imported lazily."""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.logs.models import Log
from annotation.studies.models import Judgement, Source, Study
from annotation.studies.questions.base import QuestionType
from evalsite.core.forms import capture_error_messages, capture_form_errors
from evalsite.core.tables import FORMATS, create_table_response
from evalsite.projects.access import ProjectRequest, member_required
from evalsite.projects.deletion import confirm_deletion
from evalsite.projects.models import Project
from metrics.scoring.definitions import SCORES
from metrics.scoring.forms import FilesForm, HumanMetricForm, LogForm
from metrics.scoring.models import TextRun
from metrics.scoring.sections import build_score_sections
from metrics.scoring.selectors import get_scorers, has_replies
from metrics.scoring.services import start_scoring
lazy from metrics.scoring import human_metric, sentences
lazy from metrics.scoring.human_metric_sections import (
    build_human_metric_sections,
    build_scatter_plots,
)

RUNS_PER_PAGE = 10


@member_required(Project)
def score_files(request: ProjectRequest, project: Project) -> HttpResponse:
    return _render_scoring_form(request, project, None)


@member_required(Log)
def score_log(request: ProjectRequest, log: Log) -> HttpResponse:
    return _render_scoring_form(request, log.project, log)


def _render_scoring_form(
    request: ProjectRequest, project: Project, log: Log | None
) -> HttpResponse:
    latest_run = project.text_runs.filter(summary__pass_marks__has_key="perplexity").first()
    thresholds = latest_run.summary["pass_marks"] if latest_run else None
    scorers = get_scorers(project, request.user)
    form = (LogForm if log else FilesForm)(
        request.POST or None, request.FILES or None, initial=thresholds, scorers=scorers
    )
    can_score = log is None or has_replies(log)
    if can_score and form.is_valid():
        with capture_form_errors(form):
            options = {"scorer": form.cleaned_data["scorer"], "thresholds": form.get_thresholds()}
            return redirect(
                start_scoring(
                    form.get_uploads(), project=project, log=log, user=request.user, **options
                )
            )
    runs = (log or project).text_runs.select_related("log", "created_by")
    context = {
        "project": project,
        "log": log,
        "form": form if can_score else None,
        "page": Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page")),
        "scorers": scorers,
    }
    return render(request, "scoring/start.html", context)


@member_required(TextRun, parameter="run")
def show_text_run(request: ProjectRequest, run: TextRun) -> HttpResponse:
    model = _get_choice(request, "model", run.model_names)
    columns = sentences.load_columns(run, [model])[model]
    scores = {key: label for key, label in SCORES.items() if key in columns}
    order = _get_choice(request, "order", ["", *scores])
    page = Paginator(
        sentences.sort_worst_first(columns, order), sentences.get_page_size(run)
    ).get_page(request.GET.get("page"))
    # PostgreSQL does not keep the order of a JSON object's keys.
    summary = run.summary | {
        "models": {name: run.summary["models"][name] for name in run.model_names}
    }
    context = {
        "run": run,
        "project": run.project,
        "log": run.log,
        "studies": Study.objects.with_question(QuestionType.SCALE).filter(
            log=run.log, archived=False
        ),
        "sections": build_score_sections(summary),
        "model": model,
        "order": order,
        "scores": scores,
        "page": page,
        "sentences": sentences.load_sentences(run, columns, page),
    }
    return render(request, "scoring/run.html", context)


@member_required(TextRun, parameter="run")
def export_text_run(request: ProjectRequest, run: TextRun) -> HttpResponseBase:
    table = sentences.build_sentence_table(
        sentences.load_columns(run, run.model_names), sentences.load_texts(run)
    )
    format = _get_choice(request, "format", list(FORMATS))
    with capture_error_messages(request):
        return create_table_response(f"{run}-scores", *table, format)
    return redirect(run)


@member_required(TextRun, parameter="run")
def delete_text_run(request: ProjectRequest, run: TextRun) -> HttpResponse:
    success_url = reverse("scoring:text_scores", args=[run.project.name])
    return confirm_deletion(request, run, success_url=success_url)


@member_required(Project)
def delete_scorer(request: ProjectRequest, project: Project, pk: int) -> HttpResponse:
    scorer = get_object_or_404(get_scorers(project, request.user), pk=pk)
    success_url = reverse("scoring:text_scores", args=[project.name])
    return confirm_deletion(request, scorer, success_url=success_url)


@member_required(Log)
def show_log_human_metric(request: ProjectRequest, log: Log) -> HttpResponse:
    if not log.score_names:
        raise Http404
    return _render_human_metric(request, log, None)


@member_required(Study)
def show_study_human_metric(request: ProjectRequest, study: Study) -> HttpResponse:
    if not study.questionnaire.scales:
        raise Http404
    return _render_human_metric(request, study.log, study)


def _render_human_metric(request: ProjectRequest, log: Log, study: Study | None) -> HttpResponse:
    run = log.text_runs.first()
    form = HumanMetricForm(request.GET, log=log, study=study, run=run)
    context: dict[str, Any] = {"log": log, "study": study, "run": run, "form": form}
    if study:
        context["simulated"] = (
            Judgement.objects.counted(study).filter(source=Source.SIMULATED).exists()
        )
    if form.is_valid():
        with capture_form_errors(form):
            name, model = form.cleaned_data["ratings"], form.cleaned_data.get("model")
            ratings_source = human_metric.load_ratings(study or log, name, [model] if model else [])
            computed_scores = sentences.load_columns(run, run.model_names) if run else {}
            metric = human_metric.compute_human_metric(
                ratings_source, computed_scores, form.cleaned_data.get("without", ())
            )
            context |= {
                "metric": metric,
                "sections": build_human_metric_sections(metric),
                "plots": build_scatter_plots(metric),
            }
    return render(request, "scoring/human.html", context)


def _get_choice(request: ProjectRequest, name: str, choices: list[str]) -> str:
    """Return the query parameter `name` if it is in `choices`, else the first choice."""
    return value if (value := request.GET.get(name, "")) in choices else choices[0]
