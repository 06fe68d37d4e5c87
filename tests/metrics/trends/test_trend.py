import json
from datetime import UTC, date, datetime

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.logs.models import Log
from annotation.logs.rows import Row
from annotation.logs.services import create_log
from annotation.outputs.types import Failed, NotAsked, Parse
from annotation.studies.creation import create_study, enlarge_study
from annotation.studies.models import Study
from evalsite.projects.models import Project
from metrics.reports.models import SignOff
from metrics.reports.services import sign_off
from metrics.trends.selectors import get_latest_drops
from tests.support.answers import CORRECT, ONLY_X_CORRECT, ONLY_Y_CORRECT, WRONG


@pytest.fixture
def create_judged_study(create_dated_study, judge_items):
    """A judged study of `correct_count` right parses among `row_count`, none of them repeated."""

    def create_judged_study(name, day, correct_count, row_count=100, **options):
        study = create_dated_study(name, [(str(n), "A") for n in range(row_count)], day, **options)
        return judge_items(
            study, lambda item: CORRECT if int(item.query) < correct_count else WRONG
        )

    return create_judged_study


@pytest.fixture
def get_trend_json(run_command):
    return lambda: json.loads(run_command("trend", "shop", "--format", "json"))


@pytest.fixture
def get_project_page(engineer_client):
    return lambda path="": engineer_client.get(f"/projects/shop/{path}")


def test_trend_matches_report(shared_directory, run_command, get_trend_json, write_file):
    hint3 = shared_directory / "data" / "hint3"
    run_command("import_log", hint3 / "release.csv", "--name", "log", "--project", "shop")
    run_command("create_study", "s", "--log", "log", "--kind", "tracking", "--size", "all")
    labels = (hint3 / "release-labels.csv").read_text().replace("x_correct", "correct")
    run_command(
        "import_labels", "s", write_file("labels.csv", labels.replace("y_correct", "unused"))
    )
    expected = json.loads((hint3 / "expected.json").read_text())["x"]
    report = json.loads(run_command("report", "s", "--format", "json"))["traffic"]["models"]["x"]

    [point] = get_trend_json()
    for name in "precision", "recall":
        assert point[name] == pytest.approx(report[name])
        assert point[name]["value"] == pytest.approx(expected[name])
    assert point["parse_rate"] == pytest.approx((expected["a"] + expected["b"]) / 397)
    assert point["out_of_scope"]["value"] == pytest.approx(
        1 - (expected["b"] + expected["c"]) / 397
    )


def test_drop_requires_significant_decrease(
    create_judged_study, get_trend_json, get_project_page, run_command
):
    create_judged_study("third", 15, correct_count=60)  # made first, but the latest by period
    create_judged_study("first", 1, correct_count=90)
    create_judged_study("second", 8, correct_count=84)

    assert [(point["study"], point["dropped"]) for point in get_trend_json()] == [
        ("first", False),
        ("second", False),
        ("third", True),
    ]
    assert "Quality dropped in third" in get_project_page().text
    assert run_command("trend", "shop").count("precision dropped") == 1
    assert [study.name for study in get_latest_drops(Project.objects.all())] == ["third"]


def test_other_model_on_the_same_log_is_no_drop(
    create_dated_log, create_judged_study, judge_items, get_trend_json, get_project_page
):
    log = create_dated_log("both", [(str(n), "A", "B") for n in range(100)])
    for model, correct_count in ("x", 90), ("y", 50):
        study = create_study(model, log=log, kind="tracking", model_names=[model], size=None)
        judge_items(study, {str(n): CORRECT if n < correct_count else WRONG for n in range(100)})
    assert "Quality dropped" not in get_project_page().text
    assert get_project_page().context["latest"].model == "x"
    assert not get_latest_drops(Project.objects.all())

    create_judged_study("successor", 8, correct_count=60, models=["v2"])
    assert [point["dropped"] for point in get_trend_json()] == [False, False, True]


def test_failed_calls_are_reported_and_slices_are_left_out(
    create_dated_log, judge_items, get_trend_json, get_project_page
):
    outputs = [Parse("A"), Parse(), Parse("A"), Failed("timeout"), NotAsked()]
    rows = [Row(query="q", outputs=(output,), metadata={"app": "ios"}) for output in outputs]
    log = create_dated_log("log", rows, metadata_names=["app"])
    for name, where in ("whole", {}), ("slice", {"app": "ios"}):
        judge_items(create_study(name, log=log, kind="tracking", where=where), {"q": CORRECT})

    [point] = get_trend_json()
    assert (point["parse_rate"], point["failure_rate"]) == (2 / 3, 1 / 4)
    assert "25.0% of the calls in whole failed" in get_project_page().text


def test_trend_has_only_finished_tracking_studies_of_traffic(
    create_judged_study, create_dated_study, judge_items, get_trend_json, run_command
):
    create_judged_study("counts", 1, correct_count=9, row_count=10)
    create_judged_study("test-set", 2, correct_count=1, row_count=10, log_kind="test_set")
    create_judged_study("other", 3, correct_count=1, row_count=10, project="bank")
    create_judged_study("archived", 4, correct_count=1, row_count=10)
    Study.objects.filter(name="archived").update(archived=True)
    judge_items(create_dated_study("half", [("a", "A"), ("b", "B")], 5), {"a": WRONG})
    judge_items(
        create_dated_study("release", [("a", "A", "B")], 6, "release"), {"a": ONLY_X_CORRECT}
    )

    assert [point["study"] for point in get_trend_json()] == ["counts"]
    assert "half" in run_command.notes


def test_date_ranges_of_one_log_are_in_order(create_dated_log, judge_items, get_trend_json):
    rows = [
        Row(query="q", outputs=(Parse("A"),), time=datetime(2026, 3, day, 10, tzinfo=UTC))
        for day in (2, 9, 16)
    ]
    log = create_log(rows, name="month", project="shop", output_types={"x": "parse"})
    for name, first in ("late", 15), ("early", 1), ("middle", 8):
        since, until = date(2026, 3, first), date(2026, 3, first + 6)
        study = create_study(name, log=log, kind="tracking", since=since, until=until)
        judge_items(study, {"q": CORRECT})

    assert [point["study"] for point in get_trend_json()] == ["early", "middle", "late"]


def test_finished_enlarged_study_replaces_its_parent(
    create_judged_study, engineer, judge_items, get_trend_json
):
    larger = enlarge_study(
        create_judged_study("small", 1, correct_count=20, row_count=20, size=5), engineer, 10
    )
    assert [point["study"] for point in get_trend_json()] == ["small"]
    judge_items(larger, lambda item: CORRECT)
    assert [point["study"] for point in get_trend_json()] == [larger.name]


def test_undefined_rate_is_null(
    create_dated_study,
    judge_items,
    create_judged_study,
    get_trend_json,
    get_project_page,
    run_command,
):
    create_judged_study("first", 1, correct_count=5, row_count=5)
    judge_items(create_dated_study("silent", [("a", "")], 8), {"a": CORRECT})

    last = get_trend_json()[-1]
    assert (last["precision"], last["recall"], last["dropped"]) == (None, None, False)
    assert get_project_page().status_code == 200
    assert "silent" in run_command("trend", "shop")


def test_snapshot_follows_labels_and_is_cached(create_judged_study, judge_items, get_project_page):
    study = create_judged_study("first", 1, correct_count=10, row_count=10)
    assert get_project_page().context["latest"].precision.value == 1
    judge_items(study, {"0": WRONG})
    assert get_project_page().context["latest"].precision.value == pytest.approx(0.9)

    with CaptureQueriesContext(connection) as queries:
        get_project_page()
    assert not any("studies_judgement" in query["sql"] for query in queries)


def test_project_page_query_count_is_constant(
    create_judged_study, get_project_page, django_assert_num_queries
):
    create_judged_study("w1", 1, correct_count=1, row_count=2)
    get_project_page()
    with CaptureQueriesContext(connection) as few:
        get_project_page()
    expected = len(few)
    for day in range(2, 10):
        create_judged_study(f"w{day}", day, correct_count=1, row_count=2)
    get_project_page()  # stores the snapshots
    with django_assert_num_queries(expected):
        assert "The whole trend" in get_project_page().text
    assert len(get_project_page("trend/").context["page"]) == 9


def test_shipped_releases_are_marked(
    create_judged_study, create_dated_study, judge_items, engineer, get_trend_json, get_project_page
):
    create_judged_study("first", 1, correct_count=5, row_count=5)
    create_judged_study("second", 8, correct_count=5, row_count=5)
    for name, decision in ("v2", "ship"), ("v3", "hold"):
        study = create_dated_study(name, [(str(n), "A", "B") for n in range(20)], 2, "release")
        judge_items(study, lambda item: ONLY_Y_CORRECT)
        assert "Verdict: Ship" in get_project_page().text
        sign_off(study, user=engineer, decision=decision, note="Checked")
    SignOff.objects.update(created_at=datetime(2026, 3, 4, tzinfo=UTC))

    assert [point["releases"] for point in get_trend_json()] == [["v2"], []]
    assert get_project_page().context["charts"][0].marks == [(0.5, "v2")]
    assert "Signed off: Hold" in get_project_page().text


def test_intent_shifts_are_shares_of_the_two_latest_traffic_logs(
    create_dated_log, get_project_page, run_command
):
    create_dated_log("later", [("q", "REFUND")] * 12 + [("q", "HELLO")] * 4 + [("q", "")] * 4, 8)
    assert get_project_page("shifts/").status_code == 204
    create_dated_log("earlier", [("q", "REFUND")] + [("q", "HELLO")] * 2 + [("q", "PRICE")] * 7, 1)
    create_dated_log("test", [("q", "OTHER")], 9, kind="test_set")

    shifts = get_project_page("shifts/").context["shifts"]
    assert [(s.intent, s.before, s.after) for s in shifts.increases] == [("REFUND", 0.1, 0.6)]
    assert [(s.intent, s.change_text) for s in shifts.decreases] == [("PRICE", "-70.0")]
    assert "+50.0" in run_command("trend", "shop")


def test_project_page_links_to_next_step(create_dated_log, get_project_page):
    log = create_dated_log("first", [("a", "A")])
    assert "Track first" in get_project_page().text
    create_study("s", log=log, kind="tracking")
    assert "Label s" in get_project_page().text


def test_archived_logs_and_studies_are_hidden(create_dated_study, get_project_page):
    create_dated_study("dusty", [("a", "A")])
    Study.objects.update(archived=True)
    Log.objects.update(archived=True)

    assert "dusty" not in get_project_page().text
    assert "dusty" not in get_project_page("studies/").text
    assert "dusty" in get_project_page("studies/?archived").text
    assert "dusty" in get_project_page("logs/?archived").text


def test_unknown_project_is_rejected(run_command):
    with pytest.raises(CommandError, match="no project named “nope”"):
        run_command("trend", "nope")
