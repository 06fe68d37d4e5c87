"""Each file of tests/data/logs stands for one way in which real logs were misread."""

import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.core.management import CommandError

from annotation.logs.models import Log
from annotation.logs.selectors import Selection, count_rows, iter_rows
from annotation.outputs.turns import Turn
from annotation.outputs.types import Failed, NotAsked, OutputStatus, Parse, Reply, Slot, ToolCall

DIRECTORY = Path(__file__).parents[3] / "data" / "logs"
FRUIT, TREE = "Name a fruit.", "Name a tree."
TWO_MODELS = [
    (FRUIT, Reply("A pear."), Reply("A plum.")),
    (TREE, Reply("An oak."), Reply("An elm.")),
]
ONE_MODEL = [row[:2] for row in TWO_MODELS]
CHINESE_REPLIES = [
    ("几点开门", Reply("九点开门。"), Reply("早上九点。")),
    ("能带狗吗", Reply("不知道。"), Reply("露台可以。")),
]
TRACK, CANCEL = Parse("track"), Parse("cancel")
QUESTIONS = (
    "questions-with-topic.jsonl --join lark=answers-lark.jsonl --join wren=answers-wren.jsonl"
)
BENCH = "bench-questions.jsonl --join lark=bench-lark.jsonl --join wren=bench-wren.jsonl"

# The command's arguments: the query and the outputs of each row.
EXPECTED_ROWS = {
    "arena-battles.csv": TWO_MODELS,
    "model-names-as-outputs.jsonl": TWO_MODELS,
    "gsb-result-columns.csv": CHINESE_REPLIES,
    "two-header-rows.xlsx": CHINESE_REPLIES,
    "prompt-zh.csv": [("几点开门", Reply("我们九点营业。"))],
    "error-cells.csv": [("where is my parcel", TRACK, Failed()), ("cancel it", CANCEL, Parse())],
    "trace-messages.jsonl": ONE_MODEL[:1],
    "trace-messages.csv": ONE_MODEL[:1],
    "response-messages.jsonl": ONE_MODEL[:1],
    "span-table.csv": ONE_MODEL,
    "nested-results.json": ONE_MODEL,
    "responses-api.jsonl": [("when do you open", Reply("At nine."))],
    "tool-call-only.jsonl": [
        ("Dim the hall light", Reply(tool_calls=(ToolCall("set_light", '{"room": "hall"}'),))),
        ("Thanks", Reply("You are welcome.")),
    ],
    "tool-result-block.jsonl": [
        (
            "Is it raining?",
            Reply("No, it is dry.", (ToolCall("weather", "{}", "dry", "Let me look."),)),
        )
    ],
    "chat-tools-refusal-image.jsonl": [
        ("where is order 12", Reply("It is in Oslo.", (ToolCall("track", "{}", "in Oslo"),))),
        ("pick a lock", Reply("I cannot help.", refusal=True)),
        ("[image]", Reply("A cat.")),
    ],
    "double-encoded.csv": [("几点开门？", Reply("九点。\n欢迎光临"))],
    "python-dict-output.csv": [("open tomorrow?", Parse("hours"))],
    "rasa-out-of-scope.jsonl": [
        ("sing me a song", Parse()),
        ("one pizza", Parse("order")),
        ("who won the match", Parse()),
    ],
    "rasa-two-extractors.jsonl": [("fly to Oslo", *[Parse("book", (Slot("city", "Oslo"),))] * 2)],
    "dialogflow-cx-integer-enums.jsonl": [("one pizza", Parse("order")), ("blah blah", Parse())],
    "dialogflow-es-numbers.jsonl": [("two pizzas", *[Parse("order", (Slot("number", "2"),))] * 2)],
    "unit-callback.jsonl": [("明天下雨吗", Parse())],
    "merged-queries.xlsx": [
        ("附近有加油站吗", Reply("前方两公里有一家。")),
        ("附近有加油站吗", Reply("附近没有找到。")),
        ("打开车窗", Reply("好的，已打开。")),
    ],
    "hidden-sheet.xlsx": [("this week's query", Parse("a"))],
}


@pytest.fixture
def import_file(run_command, monkeypatch):
    """Runs `import_log`, and returns the log and its rows."""
    monkeypatch.chdir(DIRECTORY)

    def import_file(arguments):
        run_command(
            "import_log", *shlex.split(str(arguments)), "--name", f"log{Log.objects.count()}"
        )
        log = Log.objects.first()
        return log, list(iter_rows(log))

    return import_file


@pytest.mark.parametrize("arguments", EXPECTED_ROWS)
def test_queries_and_outputs(import_file, arguments):
    _log, rows = import_file(arguments)
    assert [(row.query, *row.outputs) for row in rows] == EXPECTED_ROWS[arguments]


def test_metrics_are_scores(import_file):
    log, rows = import_file("metric-named-answer.csv")
    assert log.model_names == ["x"]
    assert rows[0].scores == {"faithfulness": 1.0, "answer_relevancy": 0.93}


@pytest.mark.parametrize(
    ("file", "reply", "reference"),
    [
        ("expected-output.csv", "A pear is one.", "A plum is one."),
        ("expected-output-zh.csv", "我们九点营业。", "早上九点开门。"),
    ],
)
def test_expected_output_is_the_reference(import_file, file, reply, reference):
    row = import_file(file)[1][0]
    assert (row.outputs, row.reference) == ((Reply(reply),), reference)


def test_rasa_error_reports_have_gold_labels(import_file):
    row = import_file("rasa-intent-errors.json")[1][0]
    assert (row.expected, row.outputs) == (Parse("cancel_plan"), (Parse("pause_plan"),))
    assert [
        (row.expected.slots, row.outputs[0].slots)
        for row in import_file("rasa-entity-errors.json")[1]
    ] == [
        ((Slot("city", "Leeds"),), ()),
        ((), (Slot("city", "two"),)),
    ]


def test_unknown_columns_are_metadata(import_file, run_command):
    log, rows = import_file("unknown-columns.csv")
    assert (log.model_names, rows[0].metadata) == ([], {"channel": "web", "user_name": "Ann Lee"})
    assert "--model NAME=COL" in run_command.notes
    assert import_file("unknown-columns.csv --drop 'User Name'")[0].metadata_names == ["channel"]


def test_ids_are_not_queries(import_file):
    with pytest.raises(CommandError, match="No column is known to hold the query text"):
        import_file("prompt-is-an-id.jsonl")


def test_joined_models_leave_other_columns_as_metadata(import_file):
    log, rows = import_file(QUESTIONS)
    assert log.model_names == ["lark", "wren"]
    assert [(row.query, *row.outputs) for row in rows] == TWO_MODELS
    assert (rows[0].id, rows[0].metadata) == ("1", {"topic": "food"})


def test_counts_are_expanded_without_the_total(import_file):
    queries = [row.query for row in import_file("counts-and-total.csv")[1]]
    assert queries == ["where is my parcel"] * 900 + ["cancel it"] * 90 + ["sing"] * 10


def test_full_width_confidence(import_file):
    assert import_file("fullwidth-confidence.csv")[1][0].outputs[0].confidence == 0.91


def test_completions_beside_a_conversation_answer_its_last_turn(import_file):
    log, [row] = import_file("chat-with-two-completions.jsonl")
    assert (log.model_names, row.query) == (["old", "new"], "when do you open")
    assert row.outputs == (Reply("At nine."), Reply("At 9 am."))
    assert [turn.role for turn in row.context] == ["system", "user", "bot"]
    _log, rows = import_file("chat-with-two-completions.jsonl --turns all --model old")
    assert [row.outputs for row in rows] == [(NotAsked(),), (Reply("At nine."),)]


def test_mt_bench_models_continue_their_own_conversations(import_file):
    _log, rows = import_file(BENCH)
    assert [output.text for row in rows for output in row.outputs] == [
        *("A pear.", "A plum.", "A fig.", "A lime."),
        *("An oak.", "An elm.", "A fir.", "A pine."),
    ]
    assert rows[1].model_contexts == tuple(
        (Turn("user", FRUIT), Turn("bot", reply)) for reply in ("A pear.", "A plum.")
    )


def test_sharegpt_and_batch_requests(import_file):
    first, second = import_file("from-value-turns.json")[1]
    assert (first.context, second.outputs) == ((), (Reply("Until noon."),))
    assert second.context == (Turn("user", "Are you open today?"), Turn("bot", "Yes, until six."))
    [row] = import_file("batch-requests.jsonl")[1]
    assert (row.id, row.query, row.context) == ("r1", FRUIT, (Turn("system", "Be brief."),))


def test_system_prompt_is_in_every_context(import_file):
    rows = import_file("chat-long.jsonl")[1]
    assert [row.context[0] for row in rows] == [Turn("system", "You are the shop's helper.")] * 12


def test_python_lists(import_file):
    [row] = import_file("python-lists.csv")[1]
    assert row.context == (Turn("user", "open today?"), Turn("bot", "Yes."))
    assert row.outputs == (Parse("hours", (Slot("day", "tomorrow"),)),)


def test_rasa_training_data(import_file):
    rows = import_file("rasa-training.json")[1]
    assert [(row.expected.intent, row.outputs) for row in rows] == [
        ("cancel_plan", ()),
        ("track_order", ()),
    ]
    assert [row.query for row in import_file("rasa-commented-example.yml")[1]] == [
        *("fly to Oslo", "from Bergen please", "to NYC", "three seats"),
        *("when do you open", "who won the match"),
    ]


def test_rasa_retrieval_intents_roles_and_groups(import_file):
    log, rows = import_file("rasa-response-selector.jsonl")
    assert rows[0].outputs == (Parse("faq/hours"), Parse("faq/delivery"))
    assert count_rows(log, Selection()).differing_count == 3
    x, y = import_file("rasa-entity-groups.jsonl")[1][0].outputs
    assert x != y
    assert Slot("topping#1", "ham") in x.slots
    assert (
        Slot("city:from", "Bergen") in import_file("rasa-entity-roles.jsonl")[1][0].outputs[1].slots
    )


def test_rasa_button_presses_and_external_events_are_counted(import_file, run_command):
    assert [row.query for row in import_file("rasa-external-events.jsonl")[1]] == ["one pizza"]
    assert "external events, which are left out: 2" in run_command.notes


def test_merged_cells_and_excel_errors(import_file, run_command):
    assert [row.expected for row in import_file("merged-expected.xlsx")[1]] == [TRACK] * 3
    first, second = import_file("excel-errors.xlsx")[1]
    assert (first.outputs[1], second.expected) == (Failed(), None)
    assert "missing or an error: 1" in run_command.notes
    assert "failed: 1" in run_command.notes


def test_ambiguous_time_zone(import_file, settings):
    expected_time = datetime(2026, 3, 1, 2, tzinfo=UTC)
    with pytest.raises(CommandError, match=r"Asia/Shanghai, America/Chicago.*--time-zone"):
        import_file("ambiguous-time-zone.csv")
    assert (
        import_file("ambiguous-time-zone.csv --time-zone Asia/Shanghai")[1][0].time == expected_time
    )
    settings.TIME_ZONE = "Asia/Shanghai"
    assert import_file("ambiguous-time-zone.csv")[1][0].time == expected_time


def test_tau_bench(import_file, shared_directory):
    _log, rows = import_file(shared_directory / "data/tau-bench/airline.jsonl")
    replies = [row.outputs[0] for row in rows]
    calls = [call for reply in replies if reply.is_answered for call in reply.tool_calls]
    assert (len(rows), len(calls)) == (182, 123)
    assert all(call.result is not None for call in calls)
    assert [reply.status for reply in replies if not reply.is_answered] == [
        OutputStatus.NOT_ASKED
    ] * 18
    assert all(row.context[0].text.startswith("# Airline Agent Policy") for row in rows)


def test_ragchecker(import_file, shared_directory):
    log, rows = import_file(shared_directory / "data/ragchecker/pairs.jsonl")
    assert (log.output_types, log.metadata_names) == ({"x": "reply", "y": "reply"}, ["dataset"])
    assert (len(rows), count_rows(log, Selection()).differing_count) == (280, 275)
    first, _second = import_file(shared_directory / "data/ragchecker/passages.json")[1]
    assert first.reference.startswith("The Nile is a major")
    assert [passage.text[:10] for passage in first.outputs[0].passages[:2]] == [
        "Scientists",
        "The Nile R",
    ]


def test_nq301(import_file, shared_directory):
    log, rows = import_file(shared_directory / "data/nq301/answers.csv")
    models = ["fid", "fid_kd", "r2d2", "instructgpt_few_shot", "instructgpt_zero_shot"]
    assert log.output_types == dict.fromkeys(models, "reply")
    assert (rows[0].id, rows[0].metadata) == ("nq-001", {"question_word": "where"})
    assert count_rows(log, Selection(models=models[:2])).differing_count == 103


def test_explicit_paths_into_joined_turns(import_file):
    options = "--query turns[0] --model lark=choices[0].turns[0] --model wren=choices[0].turns[0]"
    assert [(row.query, *row.outputs) for row in import_file(f"{BENCH} {options}")[1]] == TWO_MODELS
