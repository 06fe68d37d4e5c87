import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command

RASA = """\
version: "3.1"
nlu:
- intent: fly
  examples: |
    - fly to [Paris](city)
    - a flight to [Roma]{"entity": "city", "value": "Rome"}
- synonym: Rome
  examples: |
    - Roma
- intent: greet
  examples:
  - text: hello
  - text: hello there
"""


@pytest.fixture
def export_folds(run_command):
    def export_folds(path, *options):
        output = run_command("export_folds", path, *options).removeprefix("\ufeff")
        return list(csv.DictReader(output.splitlines()))

    return export_folds


def test_cross_validation_of_chinese_train_set(write_train_file, run_command):
    actual = json.loads(
        run_command("cross_validate", write_train_file(), "--folds=3", "--format=json")
    )

    assert actual["baseline"] is True
    assert actual["micro_accuracy"] == {"k": 3, "mean": 1, "sd": 0, "ci95": 0}
    assert actual["self_validation"]["true_match"] == 12


def test_conflicts_and_sparse_intents_are_reported(write_train_file, run_command):
    path = write_train_file("天气预报 ,music", "再见,bye")
    actual = json.loads(run_command("cross_validate", path, "--format=json"))

    assert actual["too_few"] == {"bye": 1}
    assert actual["conflicts"] == [
        {"phrase": "天气预报", "intents": ["music", "weather"], "rows": [6, 13]}
    ]
    assert ["music", "weather"] in [pair["intents"] for pair in actual["confusable"]]
    assert actual["held_out"]["intents"]["bye"]["recall"] == 0
    text = run_command("cross_validate", path)
    assert "bye (1)" in text
    assert "not of your model" in text


def test_duplicate_phrases_do_not_leak_across_folds(write_file, run_command):
    # No two phrases share a character, so only a copy could teach the classifier one.
    lines = [f"{chr(0x4E00 + n)},{'ab'[n % 2]}" for n in range(20)] * 5
    path = write_file("train.csv", "\n".join(["text,intent", *lines]))
    actual = json.loads(run_command("cross_validate", path, "--format=json"))

    assert actual["micro_accuracy"]["mean"] == 0.5


def test_fold_with_single_training_class(write_file, run_command):
    path = write_file("train.csv", "text,intent\nhello,greet\nbye,leave\n")
    actual = json.loads(run_command("cross_validate", path, "--folds=2", "--format=json"))

    assert (actual["micro_accuracy"]["mean"], actual["log_loss_reduction"]["mean"]) == (0, None)


def test_exported_folds_keep_equal_phrases_together(write_train_file, export_folds, run_command):
    rows = export_folds(
        write_train_file("Play  it,music", "ＰＬＡＹ IT,music", "再见,bye"), "--folds=3"
    )

    assert rows[12]["fold"] == rows[13]["fold"]
    assert sorted(row["fold"] for row in rows if row["expected"] == "weather") == list("112233")
    assert "bye (1)" in run_command.notes


def test_similar_intent_names_are_merged_and_reported(write_train_file, export_folds, run_command):
    path = write_train_file("play,Music", "sing,ｍｕｓｉｃ", "louder,music.")
    assert {row["expected"] for row in export_folds(path)} == {"music", "weather"}
    assert "“Music” → “music”" in run_command.notes
    assert "“Music” → “music”" in run_command("cross_validate", path, "--folds=2")
    actual = json.loads(run_command("cross_validate", path, "--folds=2", "--format=json"))
    assert actual["merged"] == dict.fromkeys(["Music", "ｍｕｓｉｃ", "music."], "music")
    assert "“Music” → “music”" in run_command.notes


@pytest.mark.parametrize("format", ["xlsx", "parquet"])
def test_binary_output_to_terminal_is_rejected(write_train_file, format):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    with pytest.raises(CommandError, match=f"--format {format} is binary"):
        call_command("export_folds", write_train_file(), f"--format={format}", stdout=Terminal())


def test_expected_parses_give_their_intents(write_file, export_folds):
    rows = [{"query": name, "expected": {"intent": name, "slots": []}} for name in "ab"]
    path = write_file("train.json", json.dumps(rows))
    assert [row["expected"] for row in export_folds(path, "--folds=2")] == ["a", "b"]


def test_rasa_yaml(write_file, export_folds):
    rows = export_folds(write_file("nlu.yml", RASA), "--folds=2")

    assert [(row["query"], row["expected"]) for row in rows] == [
        ("fly to Paris", "fly"),
        ("a flight to Roma", "fly"),
        ("hello", "greet"),
        ("hello there", "greet"),
    ]


@pytest.mark.parametrize(
    ("content", "folds", "message"),
    [
        ("text,colour\nhi,red\n", 2, "This file has: text, colour"),
        ("text,intent\nhi,greet\nbye,\n", 2, "Line 3 has nothing under “intent”"),
        ("text,intent\nhi,greet\nhello,greet\n", 2, "at least two intents"),
        ("text,intent\nhi,greet\nHI,greet\nbye,leave\n", 3, "2 distinct phrases"),
        ("text,intent\nhi,greet\nbye,leave\n", 1, "from 2 to 100"),
        ("text,intent\n" + "".join(f"p{n},i{n}\n" for n in range(1001)), 2, "up to 1,000 intents"),
        ("text,intent\n" + "a,b\n" * 100_001, 2, "up to 100,000 phrases"),
    ],
    ids=["columns", "empty", "one intent", "few phrases", "one fold", "many intents", "long"],
)
def test_invalid_train_sets_are_rejected(content, folds, message, write_file, run_command):
    with pytest.raises(CommandError, match=message):
        run_command("cross_validate", write_file("train.csv", content), "--folds", folds)
