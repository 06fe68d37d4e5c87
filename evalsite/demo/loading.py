"""Loads the example project through the same services that users call."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.logs.models import Intent, Log
from annotation.logs.selectors import Row
from annotation.logs.services import create_log
from annotation.outputs.types import OutputType, Reply
from annotation.studies.creation import create_study
from annotation.studies.presets import Kind
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.core.progress import Progress, ignore_progress
from evalsite.demo import assistant, bike_hire, simulated_raters
from evalsite.jobs.runner import JobResult
from evalsite.projects.deletion import delete_instance
from evalsite.projects.models import Project, ProjectRole
from evalsite.projects.services import add_member
from metrics.scoring.definitions import PassThresholds
from metrics.scoring.replies import load_log_replies
from metrics.scoring.scores import compute_scores
from metrics.scoring.services import create_text_run

PROJECT_NAME = "demo"
WEEK_COUNT = 5
ROWS_PER_WEEK = 1500


def load_demo(progress: Progress = ignore_progress, user_id: int | None = None) -> JobResult:
    """The user `user_id` becomes an engineer in the project."""
    project, created = Project.objects.get_or_create(
        name=PROJECT_NAME, defaults={"is_example": True}
    )
    if not created:
        raise InputError(_("There is already a project named “demo”."))
    steps = (_add_weeks, _add_candidates, _add_ratings, _add_assistant)
    try:
        for index, add_example in enumerate(steps):
            progress(index / len(steps), "")
            add_example(project)
    except BaseException:
        delete_instance(project)
        raise
    if user_id:
        add_member(project, User.objects.get(pk=user_id), ProjectRole.ENGINEER)
    return JobResult(project.get_absolute_url())


def _add_weeks(project: Project) -> None:
    """Five weeks of one model's traffic. A new request lowers its precision in the last."""
    Intent.objects.bulk_create(
        Intent(project=project, name=name, meaning=text) for name, text in bike_hire.INTENTS.items()
    )
    for week in range(1, WEEK_COUNT + 1):
        name, start = f"demo-week-{week}", timezone.now() - timedelta(weeks=WEEK_COUNT + 1 - week)
        rows = _generate_parse_rows(week, ["v1"])
        traffic = (
            replace(row, expected=None, time=start + timedelta(weeks=index / len(rows)))
            for index, row in enumerate(rows)
        )
        log = create_log(traffic, name=name, project=project, output_types={"v1": OutputType.PARSE})
        study = create_study(name, log=log, kind=Kind.TRACKING, seed=week)
        simulated_raters.judge_parses(study, rows)
        if week == 1:
            simulated_raters.correct_bad_cases(study, rows)


def _add_candidates(project: Project) -> None:
    models = list(bike_hire.ERROR_RATES)
    rows = _generate_parse_rows(WEEK_COUNT - 1, models)
    log = _create_test_set(rows, "demo-candidates", project, models, OutputType.PARSE)
    options: dict[str, Any] = {"log": log, "kind": Kind.RELEASE, "seed": 1}
    simulated_raters.judge_parses(
        create_study("demo-release", model_names=models[:2], **options), rows
    )
    create_study("demo-to-label", model_names=models[1:], reuse=False, **options)


def _add_ratings(project: Project) -> None:
    utterances = [u for u in bike_hire.generate_traffic(80, seed=1) if u.truth.intent]
    replies = [bike_hire.generate_replies(utterance) for utterance in utterances]
    rows = [
        Row(query=u.query, outputs=tuple(map(Reply, texts.values())), reference=texts["original"])
        for u, texts in zip(utterances, replies, strict=True)
    ]
    log = _create_test_set(rows, "demo-replies", project, list(replies[0]), OutputType.REPLY)
    simulated_raters.rate_replies(
        create_study("demo-ratings", log=log, kind=Kind.RATING, size=None, raters=3)
    )
    scores = compute_scores(load_log_replies(log), None, PassThresholds())
    create_text_run(scores, project=project, log=log, user=None)


def _add_assistant(project: Project) -> None:
    rows, models = assistant.generate_rows(400, seed=1), list(assistant.ERROR_RATES)
    log = _create_test_set(rows, "demo-assistant", project, models, OutputType.REPLY)
    options: dict[str, Any] = {
        "log": log,
        "kind": Kind.RELEASE,
        "vetoes": [f"{assistant.GROUNDING}=Says only what the passages or tool results say"],
        "tags": [assistant.WRONG_TOOL_USE, assistant.UNSUPPORTED],
        "shown_columns": ["channel"],
    }
    simulated_raters.judge_replies(create_study("demo-assistant-release", seed=1, **options))
    create_study("demo-assistant-to-label", seed=2, reuse=False, **options)


def _generate_parse_rows(week: int, models: list[str]) -> list[Row]:
    utterances = bike_hire.generate_traffic(ROWS_PER_WEEK, week, new_request=week == WEEK_COUNT)
    return [
        Row(
            query=utterance.query,
            outputs=tuple(bike_hire.simulate_parse(model, utterance) for model in models),
            expected=utterance.truth,
        )
        for utterance in utterances
    ]


def _create_test_set(
    rows: list[Row], name: str, project: Project, models: list[str], output_type: OutputType
) -> Log:
    return create_log(
        rows,
        name=name,
        project=project,
        kind=Log.Kind.TEST_SET,
        output_types=dict.fromkeys(models, output_type),
        metadata_names=list(rows[0].metadata),
    )
