"""Mappings that follow from a file's values and structure."""

import json

import pytest

from annotation.logs.mapping.files import open_files
from annotation.logs.mapping.spec import Mapping
from annotation.logs.selectors import get_rows, iter_rows
from annotation.outputs.turns import Turn
from annotation.outputs.types import Document, Failed, NotAsked, Parse, Reply, ResultList, ToolCall


def build_chat(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


def test_keys_and_values_are_found_anywhere_in_the_file(import_content):
    records = [{"query": "hi", "x": "greet", "meta": {"app": "a"}}] * 3000
    log = import_content([*records, {"query": "bye", "y": "leave", "meta": {"os": "b"}}])
    first, last = get_rows(log, [1, 3001])
    assert (first.outputs, last.outputs) == ((Parse("greet"), Failed()), (Failed(), Parse("leave")))
    assert last.metadata["meta.os"] == "b"
    log = import_content("query,x,y\n" + "hi,greet,\n" * 3000 + 'bye,leave,"Bye, and thanks!"\n')
    assert log.output_types == {"x": "parse", "y": "reply"}


def test_structured_cells_are_read_after_plain_ones(import_content):
    completion = json.dumps({"choices": [{"message": {"content": "Bye."}}]}).replace('"', '""')
    rows = "hi,Hello there.,greet\n" * 600 + f"bye,\"{completion}\",\"{{'intent': 'leave'}}\"\n"
    [row] = get_rows(import_content("query,x,y\n" + rows), [601])
    assert row.outputs == (Reply("Bye."), Parse("leave"))


def test_inferred_score_with_late_text_becomes_metadata(import_content):
    log = import_content("query,x,bleu\n" + "hi,a,0.5\n" * 600 + "bye,b,pending\n")
    assert (log.score_names, log.metadata_names) == ([], ["bleu"])
    assert "Line 602: “pending” is not a number" in log.get_notes()[0]


def test_output_type_is_inferred_reported_and_correctable(run_command, write_file):
    path = write_file("a.csv", "query,answer\n" + "".join(f"q{n},faq_{n}\n" for n in range(6000)))
    run_command("import_log", path, "--name", "a")
    assert "x were read as parses" in run_command.notes
    run_command("import_log", path, "--name", "b", "--output-type", "reply")
    assert "x were read as replies" in run_command.notes


@pytest.mark.parametrize(
    "reply",
    [
        '{"reply": "Sure.", "mood": "glad"}',
        '{"intent": "refund", "answer": "I have refunded it, sorry."}',
        '[{"question": "Why?", "answer": "Because."}]',
    ],
)
def test_reply_written_in_json_stays_whole(import_rows, reply):
    assert import_rows([{"query": "q", "response": reply}])[0].outputs == (Reply(reply),)


def test_error_column_marks_empty_outputs_as_failed(import_rows):
    rows = import_rows("prompt,response,error\na,,timeout\nb,,\nc,Error codes are numbers.,\n")
    assert [row.outputs[0] for row in rows] == [
        Failed(),
        Reply(),
        Reply("Error codes are numbers."),
    ]
    assert rows[0].outputs[0].reason == "timeout"


def test_passages_belong_to_their_model(import_rows):
    record = {"question": "q", "old_answer": "A.", "old_contexts": ["P."], "new_answer": "B."}
    [row] = import_rows([record | {"new_contexts": [{"title": "T", "text": "Q."}]}])
    assert row.outputs == (
        Reply("A.", passages=(Document("P."),)),
        Reply("B.", passages=(Document("Q.", "T"),)),
    )
    [row] = import_rows([record | {"found": ["R."]}], passages={"new": "found"})
    assert row.outputs[1].passages == (Document("R."),)


def test_result_lists(import_rows):
    hits = [{"title": "A", "link": "https://example.com/a"}, {"title": "B", "snippet": "b"}]
    expected = ResultList((Document("", "A", "https://example.com/a"), Document("b", "B")))
    rows = import_rows(
        [{"query": "q", "x": hits, "y": []}, {"query": "r", "x": "ERROR: 503", "y": hits}]
    )
    assert [row.outputs for row in rows] == [(expected, ResultList()), (Failed(), expected)]


def test_one_record_per_hit_and_engine(import_content):
    table = "query,engine,rank,title\nq,old,2,B\nq,old,1,A\nq,new,1,B\nq,new,2,C\n"
    log = import_content(table)
    [row] = iter_rows(log)
    assert log.model_names == ["old", "new"]
    assert [[entry.title for entry in output.entries] for output in row.outputs] == [
        ["A", "B"],
        ["B", "C"],
    ]


def test_one_record_per_model(import_content):
    rows = "Hi?,a-1.5,Yes.,5,t\nWhy?,a-1.5,So.,6,u\nHi?,b,No.,7,t\nWhy?,b,Eh.,8,u\n"
    log = import_content("prompt,model,response,latency,topic\n" + rows)
    first, _second = iter_rows(log)
    assert (log.model_names, first.outputs) == (["a-1.5", "b"], (Reply("Yes."), Reply("No.")))
    assert first.metadata == {"topic": "t", "models.a-1.5.latency": "5", "models.b.latency": "7"}
    log = import_content("prompt,model,response\nHi?,a,Yes.\nWhy?,b,So.\n")
    assert "“model” names several models" in log.get_notes()[0]


@pytest.mark.parametrize("is_json", [False, True])
def test_records_sorted_by_model_are_not_pooled(import_content, is_json):
    records = [
        {"prompt": f"Why {n}?", "model": model, "response": f"It is {model} {n}."}
        for model in ("lark", "wren")
        for n in range(700)
    ]
    lines = ["prompt,model,response", *(",".join(record.values()) for record in records)]
    log = import_content("\n".join(map(json.dumps, records) if is_json else lines))
    assert (log.model_names, log.row_count) == (["lark", "wren"], 700)


def test_one_record_per_message(import_rows):
    messages = "1,2,agent,Hello.\n2,1,customer,Yo\n1,1,customer,Hi\n1,3,customer,Bye\n"
    rows = import_rows("session_id,turn,sender,message\n" + messages)
    assert [(row.query, *row.outputs) for row in rows] == [
        ("Hi", Reply("Hello.")),
        ("Bye", NotAsked()),
        ("Yo", NotAsked()),
    ]
    assert rows[1].context == (Turn("user", "Hi"), Turn("bot", "Hello."))


def test_parallel_conversations_are_models(import_rows):
    battle = {
        "conversation_a": build_chat("1?", "A1", "2?", "A2"),
        "conversation_b": build_chat("1?", "B1", "2?", "B2"),
    }
    _first, second = import_rows([battle])
    assert second.outputs == (Reply("A2"), Reply("B2"))
    assert [context[1].text for context in second.model_contexts] == ["A1", "B1"]
    lists = {"prompt": ["1?", "2?"], "response_a": ["A1", "A2"], "response_b": ["B1", "B2"]}
    assert import_rows([{key: json.dumps(value) for key, value in lists.items()}])[1] == second
    chosen, rejected = build_chat("1?", "A1", "2?", "A2"), build_chat("1?", "A1", "2?", "B2")
    [row] = import_rows(
        [{"prompt": "2?", "messages": chosen, "chosen": chosen, "rejected": rejected}]
    )
    assert (row.query, row.outputs) == ("2?", (Reply("A2"), Reply("B2")))


def test_batch_results_are_joined_to_requests(import_rows, write_file):
    requests = [
        {"custom_id": key, "body": {"messages": build_chat("1?", "A", key)}} for key in "ab"
    ]
    body = {"choices": [{"message": {"role": "assistant", "content": "Done."}}]}
    results = [
        {"id": "r1", "custom_id": "b", "response": None, "error": {"message": "expired"}},
        {
            "id": "r2",
            "custom_id": "a",
            "response": {"status_code": 200, "body": body},
            "error": None,
        },
    ]
    path = write_file("results.jsonl", "\n".join(map(json.dumps, results)))
    rows = import_rows(requests, joins={"new": path})
    assert [(row.query, *row.outputs) for row in rows] == [("a", Reply("Done.")), ("b", Failed())]


def test_trace_inputs_may_differ_in_form(import_rows):
    inputs = [{"messages": build_chat("a")}, build_chat("b"), "c", {"question": "d"}]
    rows = import_rows(
        [{"id": n, "input": value, "output": "Yes."} for n, value in enumerate(inputs)]
    )
    assert [(row.query, *row.outputs) for row in rows] == [(q, Reply("Yes.")) for q in "abcd"]


def test_only_root_spans_are_rows(import_rows):
    header = "span_kind,parent_id,attributes.input.value,attributes.output.value\n"
    [row] = import_rows(header + "LLM,1,Use this context: hi,Draft.\nCHAIN,,hi,Hello.\n")
    assert (row.query, row.outputs) == ("hi", (Reply("Hello."),))


def test_context_column_keeps_tool_calls_and_system_prompt(import_rows):
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "find"}}]}
    history = [*build_chat("hi"), call, {"role": "tool", "content": "ok"}]
    [row] = import_rows([{"query": "q", "history": history, "system": "Be brief."}])
    assert row.context == (
        Turn("system", "Be brief."),
        Turn("user", "hi"),
        Turn("bot", "", (ToolCall("find", result="ok"),)),
    )


def test_explicit_paths_into_a_conversation_prevent_splitting(import_rows):
    options = {"query": "chat[0].content", "models": {"x": "chat[-1].content"}}
    [row] = import_rows([{"chat": build_chat("1?", "One.", "2?", "Two.")}], **options)
    assert (row.query, row.outputs) == ("1?", (Reply("Two."),))


def test_nested_records_inherit_the_fields_of_their_parents(import_rows):
    paragraph = {"context": "A text.", "qas": [{"question": "Why?", "prediction": "Because."}]}
    [row] = import_rows(json.dumps({"data": [{"title": "T", "paragraphs": [paragraph]}]}), "a.json")
    assert (row.query, row.context[0].text, row.metadata) == ("Why?", "A text.", {"title": "T"})


def test_columns_that_share_a_suffix_with_the_reference(import_rows):
    [row] = import_rows("question,gold_text,base_text,tuned_text\nWhy?,So.,Eh.,Thus.\n")
    assert (row.reference, row.outputs) == ("So.", (Reply("Eh."), Reply("Thus.")))


def test_threshold_applies_to_replies(import_rows):
    rows = import_rows(
        "question,answer,score\nWhy?,Because.,0.9\nHow?,Like so.,0.2\n", threshold=0.5
    )
    assert [row.outputs for row in rows] == [(Reply("Because."),), (Reply(),)]


def test_long_field_is_not_repeated_on_every_turn(import_rows):
    rows = import_rows([{"messages": build_chat(*"ab" * 20), "dump": "x" * 30_000, "app": "web"}])
    assert [row.metadata["app"] for row in rows] == ["web"] * 20
    assert [bool(row.metadata.get("dump")) for row in rows] == [False] * 19 + [True]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"s1": build_chat("a", "A."), "s2": build_chat("b", "B.")}),
        json.dumps({"s1": {"log": build_chat("a", "A.")}, "s2": {"log": build_chat("b", "B.")}}),
        f"{json.dumps(build_chat('a', 'A.'))}\n{json.dumps(build_chat('b', 'B.'))}\n",
        json.dumps([build_chat("a", "A."), build_chat("b", "B.")]),
        json.dumps(build_chat("a", "A.", "b", "B.")),
    ],
)
def test_conversations_in_any_container(import_rows, content):
    rows = import_rows(content, "a.json")
    assert [(row.query, *row.outputs) for row in rows] == [("a", Reply("A.")), ("b", Reply("B."))]


HIT = {"title": "A", "url": "https://example.com/"}


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"input": {"args": ["Why?"], "kwargs": {}}, "output": "So."}, {"query": "input.args[0]"}),
        ({"prompt": {"raw": "Why?", "label": "{{q}}"}}, {"query": "prompt.raw"}),
        (
            {"instruction": "Add", "input": "1 and 2?", "history": [["a", "b"]]},
            {"query": "{instruction} {input}"},
        ),
        (
            {"text": "a", "actual_intent": "b", "predicted_intent": "c"},
            {"expected": "actual_intent"},
        ),
        ({"q": "Why?", "pred": "So.", "gt": ["So.", "Thus."]}, {"reference": "gt[]"}),
        (
            {"query": "a", "output": "So.", "expected_output": {"text": "Eh."}},
            {"reference": "expected_output.text"},
        ),
        ({"query": "a", "bm25": [HIT]}, {"output_types": {"bm25": "results"}}),
        (
            {"query": "a", "old_reply": "So.", "judge_reply": "Good."},
            {"models": {"old": "old_reply"}},
        ),
        ({"query": "a", "Response Time (s)": 0.5, "reply": "So."}, {"scores": {}}),
        ({"question": [[{"role": "user", "content": "Why?"}]]}, {"messages": "question"}),
    ],
)
def test_inferred_fields(write_file, record, expected):
    with open_files(write_file("a.jsonl", f"{json.dumps(record)}\n" * 2), {}, Mapping()) as files:
        mapping = files.infer(Mapping())
    assert {name: getattr(mapping, name) for name in expected} == expected


def test_unknown_speaker_is_noted_and_kept_as_context(import_content):
    messages = [
        *build_chat("a"),
        {"role": "planner", "content": "Plan."},
        {"role": " User ", "content": "b"},
    ]
    log = import_content([{"messages": messages}])
    assert get_rows(log, [2])[0].context == (Turn("user", "a"), Turn("", "Plan."))
    assert "unknown speaker" in log.get_notes()[0]
