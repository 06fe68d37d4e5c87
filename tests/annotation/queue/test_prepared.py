from importlib import import_module
from inspect import signature
from itertools import product
from pkgutil import walk_packages

import pytest
from django.db import transaction
from django.db.models import Model
from django.utils import timezone

import annotation.queue
import annotation.studies
import evalsite.projects
from annotation.quality.models import RaterStatus
from annotation.queue.assignments import MAX_CLAIM_TIMEOUT
from annotation.queue.models import Assignment
from annotation.studies.creation import create_study
from annotation.studies.models import Answer, Item, Judgement, Study
from annotation.studies.services import set_rater_excluded
from evalsite.core.prepared import PreparedQuery, PreparedRows

PREPARED_QUERIES = {
    name: value
    for package in (annotation.queue, annotation.studies, evalsite.projects)
    for module in walk_packages(package.__path__, f"{package.__name__}.")
    for name, value in vars(import_module(module.name)).items()
    if isinstance(value, PreparedQuery | PreparedRows)
}


def get_values(row):
    if isinstance(row, Model):
        return {name: value for name, value in vars(row).items() if name != "_state"}
    return row


def test_every_prepared_query_equals_its_queryset(make_study, open_queue, engineer):
    study = make_study([(f"q{n}", "pay", "book") for n in range(4)])
    ann, bo = open_queue("ann"), open_queue("bo")
    ann.post(correct=1)
    bo.post(action="skip")
    project = study.log.project
    child = create_study("child", log=study.log, kind=study.kind)
    Study.objects.filter(pk=child.pk).update(parent=study)
    set_rater_excluded(study, bo.user, engineer, excluded=True)
    project.reuse_cutoffs.create(user=engineer, rater=bo.user)
    RaterStatus.objects.create(project=project, user=bo.user, state=RaterStatus.State.PAUSED)
    study.items.update(pending_revision=1)
    items = list(study.items.all())

    def list_subsets(model, field="pk"):
        values = list(model.objects.values_list(field, flat=True))
        return [values, values[:1], [0], []]

    values_by_parameter = {
        "study": [study, child],
        "study_id": [study.pk, 0],
        "study_ids": list_subsets(Study),
        "name": ["s", "pay", "absent"],
        "user": [ann.user, bo.user],
        "user_id": [ann.user.pk],
        "item": items,
        "item_id": [item.pk for item in items] + [0],
        "item_ids": list_subsets(Item),
        "excluded_id": [item.pk for item in items],
        "input_hash": [items[0].input_hash, 0],
        "input_hashes": list_subsets(Item, "input_hash"),
        "subject_hashes": list_subsets(Answer, "subject_hash"),
        "copy_ids": list_subsets(Judgement),
        "assignment_id": [int(ann.assignment_id), 0],
        "project_id": [project.pk, 0],
        "max_round": [0, 1],
        "final": [False, True],
        "cutoff": [timezone.now(), timezone.now() - MAX_CLAIM_TIMEOUT],
    }
    assert len(PREPARED_QUERIES) >= 26
    for name, query in PREPARED_QUERIES.items():
        parameters = signature(query.build_queryset).parameters
        outcomes = set()
        for arguments in product(*(values_by_parameter[parameter] for parameter in parameters)):
            with transaction.atomic():
                actual, expected = query(*arguments), query.build_queryset(*arguments)
                if isinstance(query, PreparedQuery):
                    actual, expected = [] if actual is None else [actual], expected[:1]
                assert [*map(get_values, actual)] == [*map(get_values, expected)], (name, arguments)
            outcomes.add(bool(actual))
        assert outcomes == {True, False}, name


@pytest.mark.parametrize(
    "arguments", [(None,), (Study(),), ([None],), (1.5,), (), (1, 2)], ids=repr
)
def test_unsupported_arguments_are_refused(db, arguments):
    with pytest.raises(TypeError, match="Expected"):
        PreparedQuery(lambda study: Item.objects.filter(study=study))(*arguments)


@pytest.mark.parametrize(
    "build_queryset",
    [
        lambda pk: Assignment.objects.filter(pk=pk).select_related("item"),
        lambda pk: Assignment.objects.filter(pk=pk).prefetch_related("item"),
        lambda pk: Assignment.objects.filter(pk=pk).values("pk"),
        lambda pk: Assignment.objects.filter(flagged=bool(pk)),
    ],
)
def test_unsupported_querysets_are_refused(db, build_queryset):
    with pytest.raises(TypeError, match="prepared query"):
        PreparedQuery(build_queryset)(1)
