import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.logs.models import Log
from annotation.studies.models import Judgement, Study
from evalsite.projects.models import Project
from tests.support.endpoint import Response, Server, respond_as_rasa

ROWS = [(f"query {row}", "old", "new" if row < 3 else "old") for row in range(40)]


def create_upload(text, name="log.csv"):
    return SimpleUploadedFile(name, text.encode())


def read_content(response):
    return b"".join(response.streaming_content).decode()


def test_an_upload_is_mapped_and_exported(api, immediate_jobs, engineer):
    mapping = {"query": "said", "models": {"v2": "b", "v1": "a"}, "unparsed": ["none"]}
    upload = create_upload("said,a,b\n你好,greet,none\n")
    job = api("post", "logs", name="三月", project="bot", file=upload, mapping=json.dumps(mapping))
    assert job.status_code == 202
    assert api("get", f"jobs/{job.json()['id']}").json()["state"] == "done"

    log = api("get", "logs/三月").json()
    assert (log["project"], log["rows"], log["models"]) == ("bot", 1, ["v2", "v1"])
    assert Log.objects.get().created_by == engineer
    exported = json.loads(read_content(api("get", "logs/三月/export?format=jsonl")))
    assert exported == {"row": 1, "query": "你好", "v2": "", "v1": "greet"}
    assert api("get", "logs?project=other").json() == {"items": [], "count": 0}


def test_a_file_that_cannot_be_read_fails_its_job(api, immediate_jobs):
    job = api(
        "post", "logs", name="a", file=create_upload('{"query": "a"}\n{"query": \n', "a.jsonl")
    ).json()
    job = api("get", f"jobs/{job['id']}").json()
    assert (job["state"], job["is_over"]) == ("failed", True)
    assert "line 2" in job["message"].lower()
    assert not Log.objects.exists()


def test_a_replay_is_counted_cancelled_resumed_and_retried(api, make_study, run_command, request):
    def respond(request):
        return (
            Response(status=400)
            if broken and request.body["text"] == "query 4"
            else respond_as_rasa(request)
        )

    make_study(ROWS)
    body = {"name": "r", "log": "s", "models": [{"endpoint": "nlu", "name": "z"}]}
    with Server(respond) as server:
        broken = True
        run_command("add_endpoint", "nlu", "--kind", "rasa", "--url", server.url)
        listed = api("get", "endpoints").json()["items"]
        assert listed == [{"name": "nlu", "kind": "rasa", "chat_model": ""}]
        plan = api("post", "replay-plans", body).json()
        assert plan == {"calls": 40, "size": None, "withheld_rows": 0}

        job = api("post", "replays", body).json()
        assert api("post", f"jobs/{job['id']}/cancel").json()["state"] == "cancelled"
        assert api("get", "replays").json()["items"][0]["state"] == "unfinished"

        request.getfixturevalue("immediate_jobs")
        api("post", "replays/r/resume")
        replay = api("get", "replays/r").json()
        assert (replay["state"], replay["answered"], replay["failed"]) == ("done", 39, 1)
        assert replay["models"][0]["failures"][0]["first_row"] == 5
        assert api("delete", "replays/r").status_code == 400

        broken = False
        api("post", "replays/r/retry", {"name": "r2"})
    assert api("get", "replays/r2").json()["answered"] == 1
    assert api("get", "logs/r2").json()["models"] == ["x", "y", "z"]


def test_a_study_is_labelled_and_read_as_by_the_commands(api, make_study, run_command):
    make_study(ROWS)
    study = api("post", "studies", {"name": "t", "log": "s", "kind": "release", "size": "all"})
    assert (study.status_code, study.json()["url"]) == (201, "http://testserver/studies/t/")
    assert api("get", "studies/t/gate").json()["status"] == "wait"

    label = {"row": 1, "annotator": "ann", "x_correct": True, "y_correct": False, "comment": None}
    refusal = api("post", "studies/t/labels", {"labels": [label, label | {"row": 99}]})
    assert refusal.status_code == 400
    assert "Line 2" in refusal.json()["detail"]
    assert not Judgement.objects.exists()
    assert api("post", "studies/t/labels", {"labels": [label]}).json()["added"] == 1
    assert sum(api("get", "studies/t").json()["needed"]) == sum(study.json()["needed"]) - 1

    lines = "".join(f"{row},ann,yes,{'no' if row < 4 else 'yes'}\n" for row in range(1, 41))
    labels = create_upload("row,annotator,x_correct,y_correct\n" + lines)
    counts = api("post", "studies/t/labels-file", file=labels).json()
    assert (counts["added"], counts["unchanged"]) == (39, 1)

    report = api("get", "studies/t/report").json()
    assert report["gsb"]["bad"] == 3
    assert report["gsb"] == json.loads(run_command("report", "t", "--format", "json"))["gsb"]
    assert api("get", "studies/t/report?format=markdown").text.startswith("# ")
    gate = api("get", "studies/t/gate").json()
    assert (gate["status"], gate["exit_code"]) == ("fail", 3)
    for table, lines in (("sample", 40), ("labels", 40), ("bad_cases", 3)):
        exported = read_content(api("get", f"studies/t/export/{table}?format=jsonl"))
        assert len(exported.splitlines()) == lines


def test_a_projects_trend_and_bad_cases(api, make_study, run_command):
    make_study([("a", "right"), ("b", "wrong")], kind="tracking")
    labels = [
        {"row": row, "annotator": "ann", "correct": row == 1, "in_scope": True} for row in (1, 2)
    ]
    api("post", "studies/s/labels", {"labels": labels})
    trend = api("get", "projects/default/trend").json()["items"]
    assert trend == json.loads(run_command("trend", "default", "--format", "json"))
    assert trend[0]["precision"]["value"] == 0.5
    cases = read_content(api("get", "projects/default/export/bad_cases?format=jsonl"))
    assert json.loads(cases)["query"] == "b"


def test_lists_are_paged(api):
    for number in range(120):
        Project.objects.create(name=f"p{number:03}")
    first, rest = api("get", "projects").json(), api("get", "projects?offset=118&limit=5").json()
    assert (len(first["items"]), first["count"]) == (100, 120)
    assert [project["name"] for project in rest["items"]] == ["p118", "p119"]


STUDY = {"name": "t", "log": "s", "kind": "release"}


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "detail"),
    [
        ("get", "", None, 404, "no such address"),
        ("get", "studies/t", None, 404, "no study named “t”"),
        ("get", f"jobs/{10**30}", None, 404, "nothing at this address"),
        ("get", "logs/a%00", None, 400, "NUL"),
        ("get", "logs?limit=501", None, 400, "limit: "),
        ("delete", "logs", {}, 405, "takes only"),
        ("post", "studies", STUDY, 400, "no log named “s”"),
        ("post", "studies", STUDY | {"sise": 5}, 400, "sise: Extra inputs"),
        ("post", "studies", STUDY | {"guidelines": "\0"}, 400, "guidelines: "),
        ("post", "studies", STUDY | {"members": ["\ud800"]}, 400, "members"),
        ("post", "studies", "{", 400, "Cannot parse"),
        ("post", "studies", "[" * 100_000, 400, "Cannot parse"),
        ("post", "studies", " " * 3_000_000, 413, "too large"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_errors_have_one_shape(api, method, path, body, status, detail):
    response = api(method, path, body)
    assert (response.status_code, [*response.json()]) == (status, ["detail"])
    assert detail in response.json()["detail"]
    assert not Study.objects.exists()


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        ({"mapping": '{"modles": {}}'}, "mapping.modles: "),
        ({"mapping": '{"threshold": NaN}'}, "mapping: "),
        ({"mapping": "query=text"}, "mapping: Invalid JSON"),
        ({"threshold": "0.5"}, "threshold: "),
        ({"name": "../a"}, "A name starts with"),
    ],
)
def test_an_upload_with_bad_fields_is_refused_at_once(api, fields, detail):
    response = api(
        "post", "logs", **{"name": "a", "file": create_upload("query,x\na,b\n")} | fields
    )
    assert response.status_code == 400
    assert detail in response.json()["detail"]
