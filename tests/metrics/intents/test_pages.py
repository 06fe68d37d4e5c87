import re
from html import unescape
from urllib.parse import urljoin

import pytest

from evalsite.jobs.models import Job
from evalsite.jobs.services import cancel_job
from evalsite.projects.models import Project
from metrics.intents.models import TrainSet

TEST_URL = "/logs/tests/intent-test/"
TRAIN_SETS_URL = "/projects/shop/train-sets/"


@pytest.fixture
def upload_train_set(engineer_client):
    Project.objects.create(name="shop")

    def upload_train_set(path):
        with path.open("rb") as file:
            return engineer_client.post(
                TRAIN_SETS_URL, {"file": file, "folds": 3, "seed": 0}, follow=True
            )

    return upload_train_set


def assert_counts_match_linked_phrases(client, url):
    links = re.findall(r'href="(phrases/[^"]*)"[^>]*>(?:<bdi>)?(\d+)<', client.get(url).text)
    assert len(links) > 10
    for link, count in set(links):
        response = client.get(urljoin(url, unescape(link)))
        assert response.context["page"].paginator.count == int(count), link


def test_counts_match_linked_phrases(two_model_log, engineer_client):
    assert_counts_match_linked_phrases(engineer_client, f"{TEST_URL}?threshold=0.35&model=1")


def test_phrases_are_escaped_in_html_and_csv(two_model_log, engineer_client):
    url = f"{TEST_URL}phrases/?outcome=false_match"

    assert "=&lt;b&gt;wrong" in engineer_client.get(url).text
    assert b",'=<b>wrong" in engineer_client.get(f"{url}&format=csv").getvalue()


def test_phrase_too_long_for_xlsx_is_an_error_message(import_rows, engineer_client):
    import_rows([{"query": "a" * 40_000, "expected": "pay", "x": "pay"}])
    assert "32,767" in engineer_client.get(f"{TEST_URL}phrases/?format=xlsx").text


def test_slot_filter_lists_mismatched_phrases(import_rows, engineer_client):
    def build_flight_parse(**slots):
        return {"intent": "fly", "slots": [{"name": k, "value": v} for k, v in slots.items()]}

    expected = build_flight_parse(city="Paris", day="Monday")
    outputs = [
        expected,
        build_flight_parse(city="Rome", day="Monday"),
        build_flight_parse(city="Paris"),
    ]
    import_rows([{"query": "q", "expected": expected, "x": x} for x in outputs])
    response = engineer_client.get(f"{TEST_URL}phrases/?slot=city")

    assert "slot=city" in engineer_client.get(TEST_URL).text
    assert [row.number for row in response.context["rows"]] == [2]
    assert "Rome" in response.text


def test_train_log_download(two_model_log, engineer_client):
    response = engineer_client.get(f"{TEST_URL}?format=text&threshold=0.85")

    assert response["Content-Disposition"] == 'attachment; filename="tests-train-log.txt"'
    assert "Threshold: 0.85" in response.text
    assert "unsure" in response.text
    assert engineer_client.get(f"{TEST_URL}?format=json").json()["count_all"] == 6


def test_matrix_starts_with_most_confused_intents(import_rows, engineer_client):
    pairs = [(n, n) for n in range(100)] + [(70, 99)] * 3 + [(50, 10)] * 2
    import_rows([{"query": "q", "expected": f"i{a}", "x": f"i{b}"} for a, b in pairs])
    columns = engineer_client.get(TEST_URL).context["matrix"].columns

    assert (columns[:4], len(columns)) == (["i70", "i99", "i50", "i10"], 24)
    assert len(engineer_client.get(f"{TEST_URL}?all").context["matrix"].columns) == 100


def test_pages_render_for_model_without_outputs(import_rows, engineer_client):
    import_rows([{"query": "a", "x": "pay"}, {"query": "b", "expected": "pay", "fold": 1}])

    assert "x failed on 1 of the" in engineer_client.get(TEST_URL).text
    assert "call failed" in engineer_client.get(f"{TEST_URL}phrases/?outcome=failed").text
    assert "No phrase fits" in engineer_client.get(f"{TEST_URL}phrases/").text
    assert engineer_client.get(f"{TEST_URL}?format=json").json()["accuracy_strict"] is None


def test_log_without_expected_intents_shows_reason(run_command, write_file, engineer_client):
    run_command("import_log", write_file("log.csv", "query,x\nhi,greet\n"), "--name=tests")
    assert "has no expected intents" in engineer_client.get(TEST_URL).text


@pytest.mark.django_db(transaction=True)
def test_train_set_upload_report_and_deletion(
    upload_train_set, write_train_file, engineer_client, immediate_jobs
):
    response = upload_train_set(write_train_file("天气预报,music"))
    url = TrainSet.objects.get().get_absolute_url()

    assert response.request["PATH_INFO"] == url
    assert "not of your model" in response.text
    assert "music, weather" in response.text
    assert_counts_match_linked_phrases(engineer_client, url)
    assert len(engineer_client.get(f"{url}folds/").getvalue().splitlines()) == 14
    assert url in engineer_client.get(TRAIN_SETS_URL).text

    engineer_client.post(f"{url}delete/")
    assert engineer_client.get(url).status_code == 404


@pytest.mark.django_db(transaction=True)
def test_baseline_has_one_active_job_and_can_be_restarted(
    upload_train_set, write_train_file, engineer_client, request
):
    assert "Waiting for the worker" in upload_train_set(write_train_file()).text
    url = TrainSet.objects.get().get_absolute_url()
    job = Job.objects.get()
    assert job.get_absolute_url() in engineer_client.get(url).text
    assert engineer_client.post(f"{url}run/").url == job.get_absolute_url()
    cancel_job(job)
    assert "Run the baseline again" in engineer_client.get(url).text

    request.getfixturevalue("immediate_jobs")
    assert "Micro accuracy" in engineer_client.post(f"{url}run/", follow=True).text


def test_invalid_train_set_is_not_stored(upload_train_set, write_file):
    assert (
        "Line 3 has nothing"
        in upload_train_set(write_file("t.csv", "text,intent\nhi,greet\nbye,\n")).text
    )
    assert not TrainSet.objects.exists()
