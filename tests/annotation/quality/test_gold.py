import json
import re

import pytest
from scipy.stats import binomtest

from annotation.quality.models import GoldAnswer, RaterStatus
from annotation.quality.scoring import Score
from annotation.queue.status import filter_stuck_items, get_study_status
from annotation.studies.models import Judgement
from evalsite.projects.models import ProjectRole
from evalsite.projects.services import add_member
from tests.annotation.queue.conftest import HTMX_HEADERS

QUALIFICATION_URL = "/projects/default/qualification/"


@pytest.fixture
def always_check(monkeypatch):
    monkeypatch.setattr("annotation.queue.checks.secrets.randbelow", lambda limit: 0)


def answer_qualification_item(client, model):
    pk = re.search(r'data-assignment="(\d+)"', client.get(QUALIFICATION_URL).text)[1]
    is_left = GoldAnswer.objects.get(pk=pk).sides[0] == "xy".index(model)
    data = {"assignment": pk, "better": 1 if is_left else 3}
    return client.post(QUALIFICATION_URL, data, headers=HTMX_HEADERS), data


def get_workload(run_command, username):
    lines = run_command("export", "workload", "default", "--format=jsonl").splitlines()
    return next(row for row in map(json.loads, lines) if row["annotator"] == username)


@pytest.mark.parametrize("answer_count", [1, 3, 10, 20, 2000])
def test_pause_rule_is_the_exact_binomial_test(answer_count):
    for correct_count in range(0, answer_count + 1, 1 + answer_count // 25):
        p_value = binomtest(correct_count, answer_count, 0.8, alternative="less").pvalue
        assert Score(correct_count, answer_count).is_significantly_below(80) == (p_value < 0.01)


def test_failed_qualification_blocks_until_a_retry_passes(
    create_studies, annotator, engineer, create_client
):
    create_studies(4, qualification_size=2)
    client = create_client(annotator)
    assert client.get("/studies/s/label/").url == QUALIFICATION_URL
    assert "data-assignment" in create_client(engineer).get("/studies/s/label/").text

    response, data = answer_qualification_item(client, "x")
    feedback = client.get(response["HX-Redirect"]).text
    assert "not the expected answer" in feedback
    assert "&lt;b&gt;good" in feedback and "7946" not in feedback
    assert client.post(QUALIFICATION_URL, data).status_code == 200
    assert client.post(QUALIFICATION_URL, data | {"better": 2}).status_code == 409
    answer_qualification_item(client, "y")
    assert "1 of 2 right" in client.get(QUALIFICATION_URL).text
    assert "did not pass" in client.get("/studies/s/label/").text

    url = f"/projects/default/workload/{annotator.pk}/"
    create_client(engineer).post(url, {"action": "retry"})
    for _ in range(2):
        answer_qualification_item(client, "y")
    assert "You can start" in client.get(QUALIFICATION_URL).text
    assert GoldAnswer.objects.values("gold").distinct().count() == 4
    assert "data-assignment" in client.get("/studies/s/label/").text
    assert not annotator.judgements.exists()


def test_turning_the_qualification_on_admits_earlier_annotators(
    create_studies, open_queue, engineer, create_client
):
    create_studies(2)
    queue = open_queue("earlier")
    queue.prefer("y")
    settings = {"qualification_size": 3, "check_percent": 0, "pass_percent": 80}
    client = create_client(engineer)
    assert "only 2 gold items" in client.post("/projects/default/gold/", settings).text
    client.post("/projects/default/gold/", settings | {"qualification_size": 2})
    assert queue.open().status_code == 200 and queue.assignment_id
    assert open_queue("later").open()["HX-Redirect"] == QUALIFICATION_URL


def test_check_behaves_like_any_item_and_enters_no_figure(
    create_studies, open_queue, always_check, settle_items, run_command
):
    source, _ = create_studies(2, check_percent=10)
    reports = [run_command("report", name, "--format=json") for name in ("gold", "s")]
    queue = open_queue("rater")
    first = queue.query
    assert first.startswith("gold") and "gold" not in queue.text.replace(first, "").lower()
    queue.open()
    assert queue.query == first
    queue.prefer("x")
    queue.undo()
    assert (queue.query, GoldAnswer.objects.count()) == (first, 0)
    assignment_id = queue.assignment_id
    queue.prefer("y")
    assert queue.post(assignment=assignment_id, better=2).status_code == 409  # a stale second tab
    queue.prefer("x")
    assert queue.query.startswith("s query")
    assert not queue.user.judgements.exists()
    assert [run_command("report", name, "--format=json") for name in ("gold", "s")] == reports
    assert get_workload(run_command, "rater")["gold_accuracy"] == 0.5
    assert "50%" not in queue.client.get("/projects/default/workload/").text
    settle_items(source, "same")
    assert get_workload(run_command, "rater")["gold_accuracy"] == 0


def test_check_comes_only_from_a_study_with_the_same_guidelines(
    create_studies, open_queue, always_check
):
    source, _ = create_studies(2, check_percent=50)
    source.guidelines = "Safety only."
    source.save()
    assert open_queue("rater").query.startswith("s query")


def test_failing_annotator_is_paused_and_can_be_left_out(
    create_studies, open_queue, engineer, create_client, monkeypatch
):
    _, study = create_studies(5, check_percent=10)
    draws = iter([99, 0, 0, 0, 0])
    monkeypatch.setattr("annotation.queue.checks.secrets.randbelow", lambda limit: next(draws))
    queue = open_queue("rater")
    for _ in range(4):
        response = queue.prefer("x")
    assert response["HX-Redirect"] == queue.url
    assert "is paused" in queue.open().text

    client, url = create_client(engineer), f"/projects/default/workload/{queue.user.pk}/"
    assert "Leave their work out" in client.get("/projects/default/workload/").text
    assert Judgement.objects.counted(study).count() == 1
    client.post(url, {"action": "exclude"})
    assert not Judgement.objects.counted(study).exists()
    client.post(url, {"action": "admit"})
    assert RaterStatus.objects.values_list("state", "attempt").get() == ("admitted", 1)


@pytest.mark.parametrize("state", RaterStatus.BLOCKED_STATES)
def test_study_does_not_wait_for_a_blocked_annotator(make_study, open_queue, state):
    rows = [(f"query {n}", f"It is bad {n}.", f"It is good {n}.") for n in range(3)]
    study = make_study(rows, kind="preference")
    make_study(rows[:1], kind="preference", name="other", reuse=False)
    blocked, active = open_queue("blocked"), open_queue("active")
    blocked.prefer("y")
    active.post(action="skip")
    assert not filter_stuck_items(study).exists()
    assert "blocked" in get_study_status(study).text

    RaterStatus.objects.create(project=study.log.project, user=blocked.user, state=state)
    assert filter_stuck_items(study).count() == 1
    assert get_study_status(study).text.endswith("admits them: blocked.")
    assert "Go on with" not in blocked.open().text
    add_member(study.log.project, blocked.user, ProjectRole.REVIEWER)
    assert not filter_stuck_items(study).exists()


def test_prefetched_check_is_asked_once_across_undo_and_reload(
    create_studies, open_queue, always_check
):
    create_studies(2, check_percent=10)
    queue = open_queue("rater")
    first_id = queue.assignment_id
    queue.prefer("y", prefetch="on")
    second_id = queue.assignment_id
    assert queue.assignment.is_check and queue.upcoming_id not in (None, first_id, second_id)
    queue.undo()
    queue.open()
    assert queue.assignment_id == first_id
    queue.prefer("y", prefetch="on")
    assert queue.assignment_id == second_id
    upcoming_id, item_id = queue.upcoming_id, queue.assignment.item_id
    queue.prefer("y", displayed=upcoming_id)
    assert queue.open(f"?item={item_id}").status_code == 200
    assert (queue.assignment_id, GoldAnswer.objects.count()) == (upcoming_id, 2)


def test_skipped_check_can_be_judged_after_its_final_judgement_is_withdrawn(
    create_studies, open_queue, always_check, engineer, create_client
):
    source, _ = create_studies(1, check_percent=10)
    queue = open_queue("rater")
    item = queue.assignment.item
    queue.post(action="skip")
    assert queue.query.startswith("s query")
    data = {"action": "unsettle", "replaces": item.judgements.get().pk}
    create_client(engineer).post(f"/studies/gold/items/{item.pk}/change/", data)
    source_queue = open_queue("rater", source.name)
    assert source_queue.query == item.query
    source_queue.prefer("y")
    assert queue.user.judgements.get().item == item
