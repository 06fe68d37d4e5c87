import json
from io import BytesIO

import pandas
import pytest
from django.core.management import CommandError
from django.test import Client

from annotation.logs.selectors import Row
from annotation.outputs.types import Reply, ToolCall
from annotation.studies.models import Study
from evalsite.api.models import Token
from tests.support.site import ROOT

PHONE = "13812345678"


@pytest.fixture
def export_lines(run_command):
    def export_lines(*arguments):
        text = run_command("export", *arguments, "--format=jsonl")
        return [json.loads(line) for line in text.splitlines()]

    return export_lines


@pytest.fixture
def study(build_study):
    call = ToolCall("dial", json.dumps({"number": PHONE}), "ok")
    pairs = [
        (f"Call {PHONE}", Reply("Done.", (call,), reasoning="Hm."), Reply("No.")),
        ("Hi", Reply("Hello."), Reply("Hello.")),
        ("Hi", Reply("Hello."), Reply("Hello.")),
    ]
    rows = [
        Row(id=f"r{index}", query=query, outputs=tuple(outputs), metadata={"app": f"a{index}"})
        for index, (query, *outputs) in enumerate(pairs)
    ]
    return build_study(rows, dimensions=["tone"], tags=["rude"])


def test_the_sample_is_masked_unless_asked_otherwise(study, export_lines, create_client, engineer):
    first = export_lines("sample", "s")[0]
    assert list(first) == ["row", "query", "x", "y", "id", "round"]
    assert (first["id"], first["round"], first["y"]) == ("r0", 1, "No.")
    assert list(first["x"]) == ["reply", "tool_calls"]
    assert PHONE not in json.dumps(first)
    assert json.dumps(export_lines("sample", "s", "--unmasked")).count(PHONE) == 2

    client = create_client(engineer)
    assert PHONE.encode() not in client.get("/studies/s/export/sample/").getvalue()
    assert PHONE.encode() in client.get("/studies/s/export/sample/?unmasked=true").getvalue()

    study.log.project.mask_personal_data = False
    study.log.project.save()
    assert export_lines("sample", "s")[0]["query"] == f"Call {PHONE}"


def test_the_sample_has_each_model_s_own_conversation(db, run_command, write_file, export_lines):
    battle = {
        f"conversation_{model}": [
            {"role": "user", "content": "Who can I call?"},
            {"role": "assistant", "content": reply},
            {"role": "user", "content": "When?"},
            {"role": "assistant", "content": f"At {model}."},
        ]
        for model, reply in [("a", "Nobody."), ("b", f"Call {PHONE}")]
    }
    run_command("import_log", write_file("log.jsonl", json.dumps(battle)), "--name", "log")
    run_command("create_study", "s", "--log", "log", "--kind", "preference")
    columns = [f"context.{name}" for name in Study.objects.get().model_names]

    first, second = export_lines("sample", "s", "--unmasked")
    assert [first[column] for column in columns] == [[], []]
    assert [second[column][1]["text"] for column in columns] == ["Nobody.", f"Call {PHONE}"]
    assert PHONE not in json.dumps(export_lines("sample", "s"))


def test_the_sample_names_the_first_round_of_each_row(build_study, export_lines):
    build_study([(f"q{number}", "a", "b") for number in range(70)], "preference", size=200)
    rounds = [line["round"] for line in export_lines("sample", "s")]
    assert [rounds.count(number) for number in (1, 2, 3)] == [40, 20, 10]


def test_results_have_one_line_per_row_with_mean_answers(
    study, import_text, create_client, engineer
):
    import_text(
        "row,annotator,x_correct,y_correct,tone,tags\n1,a,yes,no,bad,rude\n1,b,yes,yes,same,"
    )
    data = create_client(engineer).get("/studies/s/export/results/").getvalue()
    table = pandas.read_csv(BytesIO(data)).set_index("id")

    assert list(table["metadata.app"]) == ["a0", "a1", "a2"]
    assert list(table["judgements"]) == [2, 0, 0]
    assert list(table["in_differences"]) == [True, False, False]
    values = table.loc["r0", ["x_correct", "y_correct", "preference", "tone", "tags.y.rude"]]
    assert list(values) == [1, 0.5, -0.5, -0.5, 0.5]
    assert table.loc["r1", ["x_correct", "preference"]].isna().all()


def test_a_cell_too_long_for_a_workbook_gives_a_message(build_study, create_client, engineer):
    build_study([("q", Reply("word " * 8000))], "tracking")
    response = create_client(engineer).get("/studies/s/export/sample/?format=xlsx", follow=True)
    assert response.redirect_chain == [("/studies/s/", 302)]
    assert "JSON Lines" in " ".join(map(str, response.context["messages"]))


def test_an_option_or_format_of_another_export_is_refused(study, run_command):
    with pytest.raises(CommandError, match="--unmasked does not apply"):
        run_command("export", "labels", "s", "--unmasked")
    with pytest.raises(CommandError, match="format is one of"):
        run_command("export", "labels", "s", "--format=rasa")


def test_the_documented_pandas_example_reads_results_through_the_api(
    study, import_text, engineer, live_server, monkeypatch
):
    import_text("row,annotator,x_correct,y_correct,tone\n1,a,yes,no,bad\n2,a,yes,yes,")
    monkeypatch.setenv("EVALSITE_URL", live_server.url)
    monkeypatch.setenv("EVALSITE_TOKEN", Token.issue(engineer, "tests"))
    example = (ROOT / "docs/engineers.md").read_text().split("```python")[1].split("```")[0]
    variables = {}
    exec(example.replace("march-release", "s"), variables)

    assert list(variables["traffic"]["id"]) == ["r0", "r1", "r2"]
    assert variables["traffic"]["y_correct"].mean() == pytest.approx(2 / 3)


def test_the_api_takes_the_same_options_and_masks_the_sample(study, engineer):
    client = Client(headers={"Authorization": f"Bearer {Token.issue(engineer, 'tests')}"})
    options = {"vetoes": ["tone"], "where": {"app": "a0"}, "show": ["app"], "reuse": "none"}
    body = {"name": "t", "log": "s", "kind": "preference", **options}
    assert client.post("/api/studies", body, "application/json").json()["rows"] == 1

    created = Study.get_by_name("t")
    assert (created.reuse, created.questionnaire.dimensions[0].veto) == (False, True)
    url = "/api/studies/t/export/sample?format=jsonl"
    assert json.loads(client.get(url).getvalue())["metadata"] == {"app": "a0"}
    assert PHONE.encode() not in client.get(url).getvalue()
    assert PHONE.encode() in client.get(f"{url}&unmasked=true").getvalue()


@pytest.mark.parametrize("table", ["sample", "results"])
def test_a_model_named_like_a_column_keeps_its_outputs(
    run_command, write_file, export_lines, table
):
    path = write_file("log.csv", "query,a\nhi,greet\n")
    run_command("import_log", path, "--name=s", "--model=round=a")
    run_command("create_study", "s", "--log=s", "--kind=tracking")
    [line] = export_lines(table, "s")
    assert (line["output.round"], line["round"]) == ("greet", 1)
