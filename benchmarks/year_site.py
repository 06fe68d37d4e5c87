"""Fills a site with a year of simulated use. It runs inside the site: see `benchmarks.everything`.

At scale 1 there are 50 projects, 300 studies, 100 people, and 20,000 final judgements in the
project "main". A few studies are created and judged through the services; the rest are SQL copies
of those, with other queries and periods.
"""

import json
import random
from datetime import timedelta
from itertools import count, cycle

from django.apps import apps
from django.contrib.admindocs.views import extract_views_from_urlpatterns
from django.contrib.auth.hashers import make_password
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Max, Min
from django.urls import get_resolver
from django.utils import timezone

from annotation.logs.models import Log
from annotation.logs.services import create_log
from annotation.outputs.types import Parse, Reply
from annotation.quality.audits import create_audit
from annotation.quality.gold import mark_gold
from annotation.studies.bulk import record_judgements
from annotation.studies.creation import create_study
from annotation.studies.models import Answer, Item, Judgement, Question, SampledRow, Study
from benchmarks.traffic import METADATA_NAMES, WORDS, generate_rows
from evalsite.accounts.models import Role, User
from evalsite.projects.models import Membership, Project, ProjectRole
from metrics.cases.errors import find_errors
from metrics.cases.services import apply_action, set_fields
from metrics.results.loading import load_results
from metrics.trends.models import Snapshot
from metrics.trends.snapshots import get_snapshot_figures
from tests.support.site import PASSWORD

REAL_WEEK_COUNT = 8
TAGS = ["made-up", "incomplete", "wrong-tool", "too-long"]
# Each copied table, parents first, with the lookup from it to its study.
STUDY_LOOKUPS = {
    Question: "study",
    Item: "study",
    SampledRow: "item__study",
    Judgement: "item__study",
    Answer: "judgement__item__study",
}
# The model, field and filter that give the id after a path segment.
ID_SOURCES = {
    "items": ("studies.Item", "pk", {"study__name": "release"}),
    "item": ("studies.Item", "pk", {"study__name": "week-0"}),
    "cases": ("cases.BadCase", "pk", {}),
    "people": ("accounts.User", "pk", {"username": "rater-0"}),
    "workload": ("accounts.User", "pk", {"username": "rater-0"}),
    "withdraw": ("studies.Judgement", "pk", {"final": True}),
    "judges": ("judges.Judge", "pk", {"study__name": "preference"}),
    "replays": ("replay.Replay", "name", {}),
    "train-sets": ("intents.TrainSet", "pk", {}),
    "text-scores": ("scoring.TextRun", "pk", {}),
    "audits": ("quality.Audit", "pk", {}),
    "jobs": ("jobs.Job", "pk", {}),
    "upload": ("logs.Upload", "pk", {"job": None, "result_url": ""}),
}


def fill_site(output_type, scale):
    projects, users = create_projects_and_users(scale)
    builder = StudyBuilder(output_type, users[:3], User.objects.get(username="lead"))
    weeks = [
        builder.create_study(f"week-{week}", "main", "tracking", 200, week, final=True)
        for week in range(REAL_WEEK_COUNT)
    ]
    final_count = Judgement.objects.filter(final=True).count()
    small = builder.create_study("small", projects[1].name, "tracking", 50, week=0)
    builder.create_study("release", "main", "release", 2000 * scale, week=0, raters=3)
    builder.create_study("preference", "main", "preference", 200, week=1)
    builder.create_study("rating", "main", "rating", 200, week=2)
    builder.create_study("open", "main", "release", 200, week=3, is_judged=False)
    if output_type == "parse":
        builder.create_log("large", "main", 10_000 * scale, 0, "xy")
    else:
        copy_instance(Log.get_by_name("release"), name="large")

    with transaction.atomic():
        copier = StudyCopier([*weeks, small])
        for week, template in zip(count(REAL_WEEK_COUNT), cycle(weeks)):
            if final_count >= 20_000 * scale:
                break
            final_count += copier.copy_study(template, projects[0], week)
        for index in range(300 * scale - Study.objects.count()):
            project_index, week = index % (len(projects) - 1), index // (len(projects) - 1)
            copier.copy_study(small, projects[1 + project_index], week)
        copier.reset_sequences()
        builder.correct_cases(projects[0], 200 * scale)
    for item in weeks[0].items.all()[:20]:
        mark_gold(item, explanation="Simulated.", user=builder.engineer)
    create_audit(projects[0], rater=users[0], reviewer=builder.engineer, size=20)


def describe_site():
    """Print the site's routes, and for each path segment the ids that can follow it."""
    routes = [f"/{view[1]}" for view in extract_views_from_urlpatterns(get_resolver().url_patterns)]
    ids = {
        segment: [*apps.get_model(model).objects.filter(**lookup).values_list(field, flat=True)[:1]]
        for segment, (model, field, lookup) in ID_SOURCES.items()
    }
    ids["judges"] += apps.get_model("judges.Judge").objects.values_list("name", flat=True)
    print(json.dumps({"routes": list(dict.fromkeys(routes)), "ids": ids | {"rows": [1]}}))


def create_projects_and_users(scale):
    names = ["main", *(f"project-{index}" for index in range(1, 50 * scale))]
    projects = Project.objects.bulk_create(Project(name=name) for name in names)
    password = make_password(PASSWORD)
    User.objects.create(username="lead", password=password, role=Role.ADMIN)
    users = User.objects.bulk_create(
        User(username=f"rater-{index}", password=password) for index in range(100 * scale - 1)
    )
    rng = random.Random(0)
    Membership.objects.bulk_create(
        Membership(user=user, project=project, role=ProjectRole.ANNOTATOR)
        for index, user in enumerate(users)
        for project in rng.sample(projects[1:], 3) + projects[: index < 20 * scale]
    )
    return projects, users


def get_week_period(week):
    end = timezone.now() - timedelta(weeks=week)
    return end - timedelta(days=6), end


class StudyBuilder:
    def __init__(self, output_type, raters, engineer):
        self.output_type, self.raters, self.engineer = output_type, raters, engineer
        self.rng = random.Random(0)

    def create_log(self, name, project, row_count, week, models):
        return create_log(
            generate_rows(self.output_type, row_count, len(models), seed=name),
            name=name,
            project=project,
            output_types=dict.fromkeys(models, self.output_type),
            metadata_names=METADATA_NAMES,
            period=get_week_period(week),
        )

    def create_study(
        self, name, project, kind, size, week, *, raters=1, final=False, is_judged=True
    ):
        models = "x" if kind == "tracking" else "xy"
        log = self.create_log(name, project, size, week, models)
        options = {}
        if self.output_type == "reply" and kind != "rating":
            options = {"tags": TAGS, "shown_columns": METADATA_NAMES[:1]}
            if kind != "tracking":
                options |= {"dimensions": ["tone"], "vetoes": ["safety"]}
        study = create_study(name, log=log, kind=kind, size=None, raters=raters, seed=0, **options)
        if is_judged:
            users = [self.engineer] if final else self.raters[:raters]
            judgements = [
                Judgement(item=item, user=user, final=final, answers=answers, seconds=8)
                for item in study.items.all()
                for user, answers in zip(users, self.iter_answers(study, item), strict=False)
            ]
            record_judgements(study, judgements)
        return Study.objects.get(pk=study.pk)

    def iter_answers(self, study, item):
        """Yield one rater's answers after another. Each repeats the first with probability 0.85."""
        first = self.draw_answers(study, item)
        while True:
            yield first if self.rng.random() < 0.85 else self.draw_answers(study, item)

    def draw_answers(self, study, item):
        questionnaire, rng = study.questionnaire, self.rng
        model_count = len(study.model_names)
        given = {scale.key: tuple(rng.choices(range(1, 8), k=2)) for scale in questionnaire.scales}
        if not item.differs:
            given = {key: grades[:1] * 2 for key, grades in given.items()}
        preference = rng.choice(["good", "same", "bad"])
        is_wrong = [preference == "good", preference == "bad"]
        if questionnaire.correctness:
            is_wrong = [rng.random() < 0.25] * model_count
            if item.differs:
                is_wrong = [preference != "bad", preference != "good"]
            given |= {"correct": tuple(not each for each in is_wrong), "in_scope": True}
            if all(is_wrong) and rng.random() < 0.2:
                given["in_scope"] = False
        if questionnaire.preference and item.differs:
            given["preference"] = preference
            given |= {
                each.key: rng.choice(["good", "same", "bad"]) for each in questionnaire.dimensions
            }
        if questionnaire.tags:
            tags = (rng.choice(TAGS),)
            given["tags"] = tuple(tags if each else None for each in is_wrong)
        return questionnaire.validate(item, given)

    def correct_cases(self, project, case_count):
        correction = Parse("intent_1") if self.output_type == "parse" else Reply("Right. " * 200)
        action = set_fields(correction=correction.to_json())
        for study in Study.objects.tracking().filter(log__project=project).order_by("pk"):
            item_ids = [error.item_id for error in find_errors(load_results(study))][:20]
            items = list(study.items.filter(pk__in=item_ids))
            apply_action(project, items, self.engineer, action)
            if project.bad_cases.count() >= case_count:
                return


class StudyCopier:
    """Copies a study and its log. The copy of a log shares its Parquet file."""

    def __init__(self, templates):
        self.id_ranges = {
            (study.pk, model): model.objects.filter(**{lookup: study}).aggregate(
                low=Min("pk"), high=Max("pk")
            )
            for study in templates
            for model, lookup in STUDY_LOOKUPS.items()
        }
        self.next_ids = {
            model: model.objects.aggregate(id=Max("pk"))["id"] + 1 for model in STUDY_LOOKUPS
        }
        self.numbers, self.rng = count(1), random.Random(0)

    def copy_study(self, template, project, week):
        """Return the number of judgements copied."""
        number = next(self.numbers)
        start, end = get_week_period(week)
        name = f"copy-{number}"
        log = copy_instance(
            template.log, name=name, project_id=project.pk, period_start=start, period_end=end
        )
        study = copy_instance(template, name=name, log_id=log.pk)
        # A year of page views has stored each study's snapshot.
        Snapshot.objects.create(
            study=study, revision=study.revision, figures=get_snapshot_figures(template)
        )
        Log.objects.filter(pk=log.pk).update(created_at=end)
        Study.objects.filter(pk=study.pk).update(created_at=end)
        suffix = " ".join(self.rng.sample(WORDS, 2))
        overrides = {
            "study_id": str(study.pk),
            "query": f"CASE WHEN id % 3 = 0 THEN query ELSE query || ' {suffix}' END",
            "input_hash": f"input_hash / 2 + {number}",
            "subject_hash": f"subject_hash / 2 + {number}",
        }
        row_counts = {}
        for model in STUDY_LOOKUPS:
            low, high = self.id_ranges[template.pk, model].values()
            offset = self.next_ids[model] - low
            self.next_ids[model] = high + offset + 1
            overrides["id"] = f"id + {offset}"
            row_counts[model] = copy_rows(model, low, high, overrides)
            foreign_key = f"{model.__name__.lower()}_id"
            overrides[foreign_key] = f"{foreign_key} + {offset}"
        return row_counts[Judgement]

    def reset_sequences(self):
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), STUDY_LOOKUPS):
                cursor.execute(statement)


def copy_instance(instance, **changes):
    fields = instance._meta.concrete_fields
    values = {field.attname: getattr(instance, field.attname) for field in fields}
    return type(instance).objects.create(**values | changes | {"id": None})


def copy_rows(model, low, high, overrides):
    """Copy the rows with ids from `low` to `high`. `overrides` has SQL by column name."""
    quote, table = connection.ops.quote_name, model._meta.db_table
    columns = [field.column for field in model._meta.concrete_fields]
    values = ", ".join(overrides.get(column, quote(column)) for column in columns)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({', '.join(map(quote, columns))})"
            f" SELECT {values} FROM {table} WHERE id BETWEEN {low} AND {high}"
        )
        return cursor.rowcount
