"""The pages and the API."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from playwright.sync_api import expect

from annotation.judges.models import Judge
from evalsite.api.models import Token
from evalsite.jobs.models import Job
from tests.support.endpoint import Response
from tests.support.judges import create_reply_study, format_csv, prefer_longer_reply

PREDICTIONS = format_csv("row,preference,rationale", [(1, "bad", "<b>Secret rationale</b>")])


def test_run_resume_import_and_choose_in_a_browser(
    immediate_jobs, open_page, engineer, start_endpoint, write_file
):
    def respond(request):
        is_rejected = is_failing and "q2" in request.body["messages"][1]["content"]
        return Response(b"<b>busy</b>", 400) if is_rejected else prefer_longer_reply(request)

    create_reply_study(3)
    server, is_failing = start_endpoint(respond, name="llm", kind="openai"), True
    page = open_page(engineer)
    page.goto("/studies/s/judges/")
    page.get_by_role("link", name="Run a judge").click()
    page.get_by_label("Prompt").fill("Be strict.")
    page.get_by_role("button", name="Count the calls").click()
    expect(page.locator("#plan h2")).to_have_text("6 calls")
    assert not server.requests

    page.get_by_role("button", name="Start the judge").click()
    expect(page.get_by_text("HTTP 400: <b>busy</b>")).to_be_visible()
    is_failing = False
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("unchecked; 3 rows")).to_be_visible()
    expect(page.get_by_text("HTTP 400")).to_have_count(0)
    assert len(server.requests) == 8
    page.get_by_role("link", name="Try another prompt").click()
    expect(page.get_by_label("Prompt")).to_have_value("Be strict.")

    page.goto("/studies/s/judges/import/")
    page.get_by_label("Name of the judge").fill("file")
    page.get_by_label("Predictions file").set_input_files(write_file("p.csv", PREDICTIONS))
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Judges").click()
    page.get_by_label("The judge that assists").select_option("file")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row", name="file imported")).to_contain_text("assists")
    assert Judge.objects.get(assists=True).name == "file"


def test_a_run_starts_only_with_the_call_count_that_was_shown(
    start_endpoint, create_client, engineer
):
    create_reply_study(3)
    start_endpoint(prefer_longer_reply, name="llm", kind="openai")
    client = create_client(engineer)
    endpoint = client.get("/studies/s/judges/new/").context["form"].endpoints.get()
    form = {"endpoint": endpoint.pk, "pool_size": 3, "prompt": "Judge.", "calls": 2}
    assert "6 calls" in client.post("/studies/s/judges/new/", form).text
    assert not Job.objects.exists()
    urls = {client.post("/studies/s/judges/new/", form | {"calls": 6}).url for _ in range(2)}
    assert urls == {Job.objects.get().get_absolute_url()}
    changed = form | {"calls": 6, "prompt": "Other."}
    assert "running with other settings" in client.post("/studies/s/judges/new/", changed).text


@pytest.mark.parametrize("role", ["annotator", "reviewer"])
def test_only_engineers_see_predictions(
    request, role, create_client, engineer, run_command, write_file
):
    user = request.getfixturevalue(role)
    study = create_reply_study(1)
    run_command("import_predictions", "s", write_file("p.csv", PREDICTIONS), "--judge", "gpt-x")
    client, judge_url = create_client(user), study.judges.get().get_absolute_url()
    for url in ("/studies/s/judges/", judge_url, f"{judge_url}export/", "/studies/s/report/"):
        assert client.get(url).status_code == 403
    for path in ("", "label/", "review/", f"items/{study.items.get().pk}/"):
        text = client.get(f"/studies/s/{path}").text
        assert "gpt-x" not in text and "Secret rationale" not in text

    labels = format_csv("row,annotator,preference", [(1, "ann", "good")])
    run_command("import_labels", "s", write_file("labels.csv", labels))
    for url in (judge_url, "/studies/s/report/"):
        assert "&lt;b&gt;Secret rationale" in create_client(engineer).get(url).text


def test_every_api_operation(immediate_jobs, start_endpoint, engineer, run_command, write_file):
    create_reply_study(2)
    start_endpoint(prefer_longer_reply, name="llm", kind="openai")

    api_client = Client(headers={"Authorization": f"Bearer {Token.issue(engineer, 'tests')}"})

    def send(method, path, body):
        return getattr(api_client, method)(f"/api/studies/s/{path}", body, "application/json")

    plan = send("post", "judge-plans", {"endpoint": "llm"}).json()
    assert (plan["calls"], plan["stored_calls"]) == (4, 0) and "longer reply" in plan["prompt"]
    assert send("post", "judges", {"endpoint": "llm"}).status_code == 202
    upload = {"judge": "file", "file": SimpleUploadedFile("p.csv", PREDICTIONS.encode())}
    assert api_client.post("/api/studies/s/predictions-file", upload).json()["stored"] == 1
    labels = format_csv("row,annotator,preference", [(1, "gpt", "good")])
    run_command("import_labels", "s", write_file("labels.csv", labels))
    assert send("post", "annotator-conversions", {"annotator": "gpt"}).json()["judge"] == "gpt"
    assert send("put", "assisting-judge", {"judge": "file"}).status_code == 204
    assert [api_client.delete("/api/studies/s/judges/gpt").status_code for _ in range(2)] == [
        204,
        404,
    ]

    judges = api_client.get("/api/studies/s/judges").json()["items"]
    assert [(j["name"], j["endpoint"], j["rows"], j["assists"]) for j in judges] == [
        ("llm", "llm", 2, False),
        ("file", None, 1, True),
    ]
    export = api_client.get("/api/studies/s/judges/llm/predictions").getvalue().decode()
    assert export.splitlines()[1] == "1,good,no,A reason.,good,no"
    parquet = api_client.get("/api/studies/s/judges/llm/predictions?format=parquet")
    assert parquet.getvalue().startswith(b"PAR1")
