import json
from datetime import UTC, datetime

import pytest

from annotation.logs.models import Log
from annotation.logs.rows import Row
from annotation.logs.selectors import iter_rows
from annotation.outputs.turns import Turn
from annotation.outputs.types import Failed, NotAsked, Parse
from metrics.cases.models import BadCase
from tests.metrics.cases.conftest import get_statuses
from tests.support.answers import build_parse


@pytest.fixture
def first_study(create_dated_study, correct_case):
    study = create_dated_study("first", [("退货", ""), ("price", "BUY"), ("sing", "BUY")])
    for query, expected in ("退货", "REFUND"), ("price", "PRICE"), ("sing", ""):
        correct_case(query, expected)
    return study


def test_new_log_is_checked_without_labels(first_study, create_dated_log, engineer_client):
    log = create_dated_log(
        "second", [("退货", "REFUND"), ("price", "BUY"), ("sing", ""), ("new", "A")], 8
    )

    assert get_statuses(log) == {"退货": "fixed", "price": "still_wrong", "sing": "fixed"}
    counts = engineer_client.get("/logs/second/regression/").context["regression"]
    assert counts == {"x": {"fixed": 2, "still_wrong": 1, "broken_again": 0}}
    assert "退货" in engineer_client.get("/logs/second/regression/cases/").text


def test_case_is_broken_again_if_correct_when_last_asked(first_study, create_dated_log):
    weeks = [("price", "PRICE"), ("other", "A"), ("price", ""), ("price", "")]
    logs = [create_dated_log(f"day-{day}", [row], day) for day, row in enumerate(weeks, 2)]
    assert [get_statuses(log).get("price") for log in logs] == [
        "fixed",
        None,
        "broken_again",
        "still_wrong",
    ]


def test_fixed_state_applies_to_later_traffic_only(first_study, create_dated_log, correct_case):
    correct_case("price", "PRICE", state="fixed")
    BadCase.objects.filter(state="fixed").update(fixed_at=datetime(2026, 3, 5, tzinfo=UTC))
    correct_case("sing", "", state="wont_fix")

    late_upload = create_dated_log("uploaded-late", [("price", "BUY")], 3)
    assert get_statuses(late_upload) == {"price": "still_wrong"}
    assert get_statuses(first_study.log) == {"退货": "still_wrong", "price": "still_wrong"}
    assert get_statuses(create_dated_log("second", [("price", "BUY")], 8)) == {
        "price": "broken_again"
    }


def test_release_report_counts_cases_that_new_model_breaks(
    first_study, create_dated_study, run_command
):
    rows = [("退货", "REFUND", "BUY"), ("price", "BUY", "PRICE"), ("sing", "A", "B")]
    create_dated_study("release", rows, 8, "release")

    assert json.loads(run_command("report", "release", "--format", "json"))["regression"] == {
        "x": {"fixed": 1, "still_wrong": 2, "broken_again": 0},
        "y": {"fixed": 1, "still_wrong": 1, "broken_again": 1},
    }


def test_one_wrong_row_decides_and_a_failed_call_is_not_a_decline(first_study, create_dated_log):
    rows = [("price", "PRICE"), ("price", "ZZZ"), ("退货", NotAsked()), ("sing", Failed("timeout"))]
    log = create_dated_log("second", rows, 8)
    assert get_statuses(log) == {"price": "still_wrong", "sing": "failed"}


def test_intent_only_correction_accepts_any_slots(first_study, create_dated_log, post_triage):
    post_triage("price", correct="intent", intent="COST")
    rows = [
        ("price", build_parse("COST", item="pillow")),
        ("退货", build_parse("REFUND", item="pillow")),
    ]
    assert get_statuses(create_dated_log("second", rows, 8)) == {
        "price": "fixed",
        "退货": "still_wrong",
    }


def test_slots_and_context_must_match(create_dated_study, create_dated_log, correct_case):
    def build_row(output, context='去哪里？ "Where" \\ to?'):
        return Row(
            query="it's NYC", outputs=(output,), context=(Turn("bot", context),) if context else ()
        )

    create_dated_study("first", [build_row(Parse())])
    correct_case("it's NYC", build_parse("FLY", to="纽约", day="today"))

    expected, wrong = build_parse("FLY", day="today", to="纽约"), build_parse("FLY", to="纽约")
    assert get_statuses(create_dated_log("wrong", [build_row(wrong)], 2)) == {
        "it's NYC": "still_wrong"
    }
    assert get_statuses(
        create_dated_log("right", [build_row(expected), build_row(wrong, "")], 3)
    ) == {"it's NYC": "fixed"}
    assert (
        get_statuses(create_dated_log("elsewhere", [build_row(expected, "From where?")], 4)) == {}
    )


def test_set_is_saved_as_test_set_with_expected_outputs(
    create_dated_study, correct_case, engineer_client
):
    expected = build_parse("FLY", to="纽约", day='"today"')
    rows = [
        Row(query="去纽约", outputs=(Parse("BUY"),), context=(Turn("bot", "你好"),)),
        ("sing", "A"),
    ]
    create_dated_study("first", rows)
    correct_case("去纽约", expected)
    correct_case("sing", "")

    assert (
        engineer_client.post("/projects/shop/cases/corrected/", {"name": "set"}).url == "/logs/set/"
    )
    saved = Log.get_by_name("set")
    assert (saved.kind, saved.model_names) == ("test_set", [])
    assert [(row.query, row.context, row.expected) for row in iter_rows(saved)] == [
        ("去纽约", rows[0].context, expected),
        ("sing", (), Parse()),
    ]
    assert "in use" in engineer_client.post("/projects/shop/cases/corrected/", {"name": "set"}).text
