import csv
import io
import json
import zipfile
from pathlib import Path

import pytest
import yaml
from django.core.management import CommandError, call_command

from annotation.logs.readers.tables import read_records
from annotation.outputs.types import Parse, Slot
from annotation.studies.models import Study
from tests.support.answers import ONLY_Y_CORRECT, WRONG, build_parse


@pytest.fixture
def corrected_study(create_dated_study, judge_items, correct_case):
    rows = [("订去帝都的票", build_parse("FLY", day="今天")), ("=1+1", "BUY"), ("never", "BUY")]
    study = judge_items(create_dated_study("s", [*rows, ("open", "BUY")]), lambda item: WRONG)
    slots = [Slot("to", "北京", "帝都"), Slot("day", "今天", "今天")]
    correct_case("订去帝都的票", Parse("FLY", tuple(slots)))
    correct_case("=1+1", "", note="Not a calculator")
    correct_case("never", "OTHER", state="wont_fix")
    return study


def test_bad_cases_are_all_rows_without_a_correct_parse(
    shared_directory, run_command, export_lines
):
    hint3 = shared_directory / "data" / "hint3"
    run_command("import_log", hint3 / "release.csv", "--name", "log")
    run_command("create_study", "s", "--log", "log", "--kind", "release", "--size", "all")
    run_command("import_labels", "s", hint3 / "release-labels.csv")
    with (hint3 / "release-labels.csv").open() as file:
        wrong_row_numbers = [int(r["row"]) for r in csv.DictReader(file) if "no" in r.values()]

    exported = export_lines("bad_cases", "s")
    log = export_lines("log", "log")
    assert sorted(line["row"] for line in exported) == wrong_row_numbers
    for line in exported:
        assert all(line[key] == log[line["row"] - 1][key] for key in ("query", "x", "y"))


def test_model_column_name_takes_precedence(run_command, write_file, judge_items, export_lines):
    run_command(
        "import_log", write_file("log.csv", "query,x\nhi,BUY\n"), "--name=log", "--model=state=x"
    )
    run_command("create_study", "s", "--log=log", "--kind=tracking")
    judge_items(Study.get_by_name("s"), {"hi": WRONG})
    [line] = export_lines("bad_cases", "s")
    assert (line["state"], line["case_state"]) == ("BUY", "open")


def test_bad_case_export_includes_triage(corrected_study, export_lines, download_text):
    for name in "s", "shop":
        [line] = [line for line in export_lines("bad_cases", name) if line["query"] == "=1+1"]
        assert (line["cause"], line["right_intent"]) == ("new_request", "out_of_scope")
        assert (line["note"], line["traffic_share"]) == ("Not a calculator", 0.25)
    assert len(download_text("cases/bad-cases.csv?study=s").splitlines()) == 5


def test_training_samples(corrected_study, download_text, run_command):
    table = list(csv.DictReader(io.StringIO(download_text("export/training/"))))
    assert [(row["query"], row["intent"]) for row in table] == [
        ("订去帝都的票", "FLY"),
        ("'=1+1", "out_of_scope"),
    ]
    flight, formula = map(json.loads, download_text("export/training/?format=jsonl").splitlines())
    assert (flight["slots"][0], formula["query"]) == (
        {"name": "to", "value": "北京", "text": "帝都"},
        "=1+1",
    )
    assert run_command("export", "training", "shop", "--format", "rasa") == download_text(
        "export/training/?format=rasa"
    )


def test_dictionary_export_counts_missed_values(corrected_study, download_text):
    assert download_text("export/dictionary/").split() == [
        "slot,value,words,cases,missed",
        "day,今天,今天,1,0",
        "to,北京,帝都,1,1",
    ]


@pytest.mark.parametrize(
    ("query", "slots", "example"),
    [
        ("去帝都", [Slot("to", "北京", "帝都")], '去[帝都]{"entity": "to", "value": "北京"}'),
        ("someone at one", [Slot("n", "one", "one")], 'someone at [one]{"entity": "n"}'),
        (
            "York to New York",
            [Slot("a", "York", "York"), Slot("b", "New York", "New York")],
            '[York]{"entity": "a"} to [New York]{"entity": "b"}',
        ),
        ("see [this](link)\n- intent: x", [], "see (this)(link) - intent: x"),
        (
            "two",
            [Slot("n:size#1", "2", "two")],
            '[two]{"entity": "n", "role": "size", "group": "1", "value": "2"}',
        ),
        ("a b", [Slot("n", "}", "a")], r'[a]{"entity": "n", "value": "\u007d"} b'),
        ("tomorrow", [Slot("day", "2026-03-02", "2026-03-02")], "tomorrow"),
    ],
)
def test_rasa_examples_annotate_only_slots(
    create_dated_study, correct_case, download_text, query, slots, example
):
    create_dated_study("s", [(query, "A")])
    correct_case(query, Parse("no", tuple(slots)))
    nlu = [{"intent": "no", "examples": f"- {example}\n"}]
    assert yaml.safe_load(download_text("export/training/?format=rasa")) == {
        "version": "3.1",
        "nlu": nlu,
    }


def test_rasa_export_keeps_roles_and_omits_resolved_dates(
    run_command, judge_items, post_triage, download_text
):
    path = Path(__file__).parents[2] / "data/logs/rasa-entity-roles.jsonl"
    run_command("import_log", path, "--name=s", "--project=shop")
    run_command("create_study", "s", "--log=s", "--kind=release")
    judge_items(Study.get_by_name("s"), lambda item: ONLY_Y_CORRECT)
    post_triage("fly from Bergen to Oslo tomorrow", correct="accept")

    [block] = yaml.safe_load(run_command("export", "training", "shop", "--format=rasa"))["nlu"]
    assert block["examples"] == (
        '- fly from [Bergen]{"entity": "city", "role": "from"}'
        ' to [Oslo]{"entity": "city", "role": "to"} [tomorrow]{"entity": "time"}\n'
    )
    assert "tomorrow" not in download_text("export/dictionary/")


def test_rasa_yaml_reads_back_as_a_train_set(corrected_study, download_text, write_file):
    text = download_text("export/training/?format=rasa")
    records = read_records(write_file("nlu.yml", text), expected_columns=["query"])
    assert "examples: |\n" in text
    assert [record.cells["query"] for record in records] == ["订去帝都的票", "=1+1"]


def test_command_writes_bytes_to_binary_stream(corrected_study):
    def export(*arguments):
        out = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
        call_command("export", *arguments, stdout=out)
        return out.buffer.getvalue()

    assert export("sample", "s").startswith("\ufeffrow,query,x,id,round\r\n1,订去".encode())
    assert len(export("labels", "s", "--format", "jsonl").splitlines()) == 4
    assert zipfile.is_zipfile(io.BytesIO(export("log", "s", "--format", "xlsx")))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["log", "nope"], "no log named"),
        (["bad_cases", "nope"], "no study named"),
        (["bad_cases", "s"], "does not ask about correctness"),
        (["sample", "s", "--format", "rasa"], "format is one of"),
    ],
)
def test_invalid_export_arguments_are_rejected(create_dated_study, run_command, arguments, message):
    create_dated_study("s", [("q", "A", "B")], kind="preference")
    with pytest.raises(CommandError, match=message):
        run_command("export", *arguments)
