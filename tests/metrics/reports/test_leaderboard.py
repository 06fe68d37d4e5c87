import json

import pytest
from django.test import Client

from annotation.studies.models import Study
from evalsite.api.models import Token
from metrics.reports.services import sign_off

# Each candidate's preferences against x, on the first rows of 100. It equals x on the others.
PREFERENCES = {
    "narrow": ["good"] * 10,
    "broad": ["good"] * 70 + ["bad"] * 10,
    "similar": ["good"] * 68 + ["bad"] * 12,
    "worse": ["bad"] * 50,
    "identical": [],
    "unjudged": [""] * 30,
}


@pytest.fixture
def read_leaderboard(run_command, write_file):
    rows = [
        {"query": f"q{n}", "x": "It is x."}
        | {m: f"It is {m if n < len(labels) else 'x'}." for m, labels in PREFERENCES.items()}
        for n in range(100)
    ]
    path = write_file("log.jsonl", "\n".join(map(json.dumps, rows)))
    models = [f"--model={name}={name}" for name in ("x", *PREFERENCES)]
    run_command("import_log", path, "--name", "log", *models)
    assert json.loads(run_command("leaderboard", "log", "--format", "json")) == []
    for model, labels in PREFERENCES.items():
        options = "--log=log", "--kind=preference", "--size=all", "--model=x", f"--model={model}"
        run_command("create_study", model, *options)
        if any(labels):
            lines = "".join(f"{n},ann,{label}\n" for n, label in enumerate(labels, 1))
            path = write_file("labels.csv", f"row,annotator,preference\n{lines}")
            run_command("import_labels", model, path)
    return lambda: json.loads(run_command("leaderboard", "log", "--format", "json"))


def test_candidates_are_ranked_by_gain_on_all_traffic(
    read_leaderboard, read_report, run_command, get_page, engineer
):
    entries = read_leaderboard()
    assert [(entry["model"], entry["decision"], entry["tied_with"]) for entry in entries] == [
        ("broad", "ship", ["similar"]),
        ("similar", "ship", ["broad"]),
        ("narrow", "ship", []),
        ("identical", "no_change", []),
        ("worse", "hold", []),
        ("unjudged", "undecided", []),
    ]
    assert entries[0]["net"] == read_report("broad")["gsb"]["net"]
    assert [entry["gain"]["value"] for entry in entries[:5]] == pytest.approx(
        [0.6, 0.56, 0.1, 0, -0.5]
    )
    client = Client(headers={"Authorization": f"Bearer {Token.issue(engineer, 'test')}"})
    assert client.get("/api/logs/log/leaderboard").json() == entries
    assert "“colour”" in client.get("/api/studies/broad/report?by=colour").json()["detail"]
    page = get_page("/logs/log/leaderboard/")
    assert page.count("<circle") == 5 and 'href="/studies/broad/report/"' in page
    for text in (page, run_command("leaderboard", "log")):
        assert "broad and similar cannot be told apart." in text


def test_a_candidate_appears_once_per_baseline(read_leaderboard, run_command, engineer):
    expected = read_leaderboard()
    sign_off(Study.get_by_name("broad"), user=engineer, decision="ship")
    options = "--log=log", "--kind=preference", "--reuse=none"
    run_command("create_study", "again", *options, "--model=x", "--model=broad")
    run_command("create_study", "direct", *options, "--model=similar", "--model=broad")
    *entries, direct = read_leaderboard()
    assert entries == expected
    assert (direct["model"], direct["baseline"], direct["gain"]) == ("broad", "similar", None)


def test_studies_with_other_guidelines_have_their_own_ranking(
    read_leaderboard, run_command, write_file
):
    expected = read_leaderboard()
    options = "--log=log", "--kind=preference", "--model=x"
    for model, text in [("broad", "Safety only."), ("worse", "Safety\nonly.\n")]:
        guidelines = f"--guidelines={write_file('guidelines.md', text)}"
        run_command("create_study", f"safety-{model}", *options, f"--model={model}", guidelines)
    *entries, broad, worse = read_leaderboard()
    assert entries == expected
    assert broad["guidelines"] == worse["guidelines"] == "Safety only."
    text = run_command("leaderboard", "log")
    assert text.count("Candidates against x") == 2 and "(guidelines of safety-broad)" in text
