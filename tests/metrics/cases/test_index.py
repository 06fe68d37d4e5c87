from datetime import UTC, datetime

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.logs.services import update_log
from metrics.cases.entries import study_cache
from metrics.cases.index import index_cache
from metrics.cases.models import BadCase
from metrics.cases.refreshing import refresh_case_indexes
from tests.support.answers import CORRECT, OUT_OF_SCOPE, WRONG


@pytest.fixture
def add_week(create_dated_study, judge_items):
    def add_week(day):
        study = create_dated_study(f"day-{day}", [("hello", "A"), (f"day {day}", "A")], day)
        return judge_items(study, lambda _: WRONG)

    return add_week


def set_period(log, day):
    log.period_start = log.period_end = datetime(2026, 3, day, tzinfo=UTC)
    update_log(log, ["period_start", "period_end"])


def clear_memory():
    """As in a process that has just started."""
    index_cache.clear_memory()
    study_cache.clear_memory()


def clear_caches():
    cache.clear()
    clear_memory()


def count_study_reads(function):
    """Reading a study's answers is one query that aggregates its judgements."""
    with CaptureQueriesContext(connection) as queries:
        function()
    return sum('AS "lines"' in query["sql"] for query in queries)


def test_only_changed_studies_are_read_again(add_week, judge_items, list_cases):
    first, _, _ = add_week(1), add_week(2), add_week(3)
    assert count_study_reads(list_cases) == 3
    judge_items(first, lambda _: CORRECT, final=True)
    assert count_study_reads(list_cases) == 1
    shares = {query: case.entry.share for query, case in list_cases().items()}
    assert shares == pytest.approx({"hello": 2 / 6, "day 2": 1 / 6, "day 3": 1 / 6})


def test_updated_list_equals_one_built_from_scratch(
    create_dated_study, judge_items, engineer_client
):
    def get_groups():
        groups = engineer_client.get("/projects/shop/cases/").context["groups"]
        return [
            [(row.item.query, row.case.entry._replace(group_number=0)) for row in rows]
            for _, rows in groups
        ]

    queries = ["cancel my order", "cancel the order", "cancel order", "track a parcel", "a joke"]
    rows = [(query, "A") for count, query in enumerate(queries) for _ in range(2**count)]
    study = judge_items(create_dated_study("s", rows), lambda _: CORRECT)
    assert get_groups() == []
    for answers, group_sizes in [
        ({"cancel my order": WRONG, "a joke": WRONG}, [1, 1]),
        ({"cancel the order": WRONG, "cancel order": WRONG, "track a parcel": WRONG}, [1, 1, 3]),
        ({"cancel order": OUT_OF_SCOPE}, [1, 1, 1, 2]),
        ({"a joke": CORRECT}, [1, 1, 2]),
    ]:
        judge_items(study, answers, final=True)
        updated = get_groups()
        assert list(map(len, updated)) == group_sizes
        clear_caches()
        assert updated == get_groups()


def test_worker_rebuilds_a_list_in_use_once_its_studies_stop_changing(add_week, list_cases):
    def get_read_counts():
        return [count_study_reads(refresh_case_indexes) for _ in range(3)]

    clear_caches()
    add_week(1)
    assert get_read_counts() == [0, 0, 0]
    list_cases()
    add_week(2)
    assert get_read_counts() == [0, 1, 0]
    clear_memory()
    assert count_study_reads(list_cases) == 0
    assert set(list_cases()) == {"hello", "day 1", "day 2"}


def test_declined_case_follows_the_earlier_study_that_answered_it(
    create_dated_study, judge_items, list_cases
):
    def is_resolved():
        return list_cases(study="later", state="*")["a joke"].is_resolved

    judge_items(create_dated_study("later", [("a joke", "")], 8), lambda _: CORRECT)
    assert not is_resolved()
    earlier = create_dated_study("earlier", [("a joke", "BUY")], 1)
    assert is_resolved()
    for day, expected in (9, False), (2, True):
        set_period(earlier.log, day)
        assert is_resolved() == expected
    earlier.hide()  # the first step of a deletion
    assert not is_resolved()


def test_listed_case_follows_an_edited_period(
    create_dated_study, judge_items, correct_case, list_cases
):
    study = judge_items(create_dated_study("first", [("price", "BUY")]), {"price": WRONG})
    correct_case("price", "PRICE", state="fixed")
    BadCase.objects.update(fixed_at=datetime(2026, 3, 5, tzinfo=UTC))
    assert not list_cases()
    set_period(study.log, 9)
    assert list(list_cases()) == ["price"]
