"""The cache is off inside a transaction, so these tests commit."""

import pytest
from django.db import transaction

from annotation.studies.models import Study
from annotation.studies.services import set_item_excluded, set_rater_excluded
from evalsite.projects.models import Project
from metrics.reports.selectors import get_report
from metrics.results.caching import get_results
from metrics.results.loading import load_results
from tests.support.answers import ONLY_X_CORRECT, ONLY_Y_CORRECT

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def study(create_dated_study, judge_items):
    rows = [(f"query {index}", "A", "B") for index in range(8)]
    return judge_items(create_dated_study("next", rows, kind="release"), lambda _: ONLY_Y_CORRECT)


def get_counts():
    gsb = get_report(Study.get_by_name("next")).comparison.overall.gsb
    return gsb.good, gsb.bad


def test_results_are_read_once_per_revision(study, django_assert_num_queries):
    first = get_results(study)
    with django_assert_num_queries(1):
        assert get_results(study).items is first.items


def test_report_follows_each_kind_of_change(study, judge_items, engineer):
    assert get_counts() == (8, 0)
    judge_items(study, {"query 0": ONLY_X_CORRECT})
    assert get_counts() == (7, 1)
    set_item_excluded(study.items.get(query="query 1"), engineer, excluded=True)
    assert get_counts() == (6, 1)
    set_rater_excluded(study, engineer, engineer, excluded=True)
    assert get_counts() == (0, 0)


def test_report_follows_a_project_setting(study):
    assert get_report(Study.get_by_name("next")).comparison.is_large_change
    Project.objects.update(large_change=1)
    assert not get_report(Study.get_by_name("next")).comparison.is_large_change


def test_an_outdated_instance_reads_current_judgements(study, judge_items):
    outdated = Study.get_by_name("next")
    get_report(outdated)
    judge_items(study, {"query 0": ONLY_X_CORRECT})
    assert get_report(outdated).comparison.overall.gsb.bad == 1


def test_rolled_back_judgements_are_not_cached(study, judge_items):
    with transaction.atomic():
        judge_items(study, lambda _: ONLY_X_CORRECT)
        assert get_counts() == (0, 8)
        transaction.set_rollback(True)
    study.refresh_from_db()
    judge_items(study, {"query 0": ONLY_X_CORRECT})
    assert get_counts() == (7, 1)


def test_updated_results_equal_those_loaded_from_scratch(study, judge_items, engineer, reviewer):
    first, second = study.items.order_by("pk")[:2]
    for change in [
        lambda: judge_items(study, {"query 0": ONLY_X_CORRECT}, user=reviewer),
        lambda: judge_items(study, {"query 2": ONLY_X_CORRECT}, final=True),
        lambda: set_item_excluded(first, engineer, excluded=True),
        lambda: set_item_excluded(second, engineer, excluded=True),
        lambda: set_item_excluded(first, engineer, excluded=False),
        lambda: set_rater_excluded(study, engineer, engineer, excluded=True),
    ]:
        previous = get_results(Study.get_by_name("next"))
        items_before = previous.items.copy()
        change()
        current = Study.get_by_name("next")
        assert get_results(current) == load_results(current)
        assert previous.items == items_before != get_results(current).items
