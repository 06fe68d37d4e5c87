"""Files of assistants, agents and evaluation tools, imported with no options."""

import json

import pytest

from annotation.logs.selectors import iter_rows
from annotation.outputs.types import Document, Reply, ToolCall

USER = {"role": "user", "content": "Is it raining?"}
ASSISTANT = {"role": "assistant", "content": "No."}
TOOL_REPLY = Reply("No.", (ToolCall("weather", '{"city": "Oslo"}', "dry"),))


def get_exchanges(log):
    return [(row.query, *row.outputs) for row in iter_rows(log)]


def build_node(parent, role, content, recipient="all"):
    content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
    message = {"author": {"role": role}, "content": content, "recipient": recipient}
    return {"parent": parent, "message": message}


@pytest.mark.parametrize("conversation_count", [1, 2])
def test_chatgpt_export_follows_the_current_branch(import_content, conversation_count):
    instructions = {"content_type": "user_editable_context", "user_instructions": "Be brief."}
    thoughts = {"content_type": "thoughts", "thoughts": [{"content": "Look it up."}]}
    call = {"content_type": "code", "text": '{"city": "Oslo"}'}
    nodes = {
        "n6": build_node("n5", "assistant", "No."),
        "n0": {"parent": None, "message": None},
        "n1": build_node("n0", "user", instructions),
        "n2": build_node("n1", "user", "Is it raining?"),
        "n3": build_node("n2", "assistant", thoughts),
        "n4": build_node("n3", "assistant", call, recipient="weather"),
        "n5": build_node("n4", "tool", {"content_type": "execution_output", "text": "dry"}),
        "n7": build_node("n2", "assistant", "Who knows?"),
    }
    conversation = {"title": "Rain", "mapping": nodes, "current_node": "n6"}
    log = import_content(json.dumps([conversation] * conversation_count), "conversations.json")
    assert get_exchanges(log) == [("Is it raining?", TOOL_REPLY)] * conversation_count
    row = next(iter_rows(log))
    assert [(turn.role, turn.text) for turn in row.context] == [("system", "Be brief.")]
    assert (row.outputs[0].reasoning, row.metadata["other_branches"]) == (
        "Look it up.",
        "Who knows?",
    )
    assert f"“other_branches”: {conversation_count}," in log.get_notes()[0]


def test_nested_tree_follows_the_first_replies(import_content):
    def build_message(role, text, *replies):
        return {"role": role, "text": text, "replies": replies}

    follow_up = build_message("prompter", "Sure?", build_message("assistant", "Yes."))
    replies = build_message("assistant", "No.", follow_up), build_message("assistant", "Maybe.")
    log = import_content([{"prompt": build_message("prompter", "Is it raining?", *replies)}] * 2)
    assert get_exchanges(log) == [("Is it raining?", Reply("No.")), ("Sure?", Reply("Yes."))] * 2


CALL_BLOCK = {"type": "tool_use", "id": "1", "name": "weather", "input": {"city": "Oslo"}}
RESULT_BLOCK = {"type": "tool_result", "tool_use_id": "1", "content": "dry"}
SESSION_LOGS = {
    "claude code": [
        {"type": "summary", "summary": "Rain"},
        *(
            {"sessionId": "a", "type": role, "message": {"role": role, "content": content}}
            for role, content in [
                ("user", "<command-name>/model</command-name>"),
                ("user", "Is it raining?"),
                ("assistant", [CALL_BLOCK]),
                ("user", [RESULT_BLOCK]),
                ("assistant", "No."),
            ]
        ),
    ],
    "codex": [
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Is it raining?"}},
        *(
            {"type": "response_item", "payload": payload}
            for payload in [
                USER,
                {"type": "function_call", "name": "weather", "arguments": '{"city": "Oslo"}'},
                {"type": "function_call_output", "output": "dry"},
                ASSISTANT,
            ]
        ),
    ],
}


@pytest.mark.parametrize("agent", SESSION_LOGS)
def test_session_log(import_content, agent):
    log = import_content(SESSION_LOGS[agent])
    assert get_exchanges(log) == [("Is it raining?", TOOL_REPLY)]
    assert "hold no message, which are left out: 1," in log.get_notes()[0]


def test_copy_of_the_last_message_is_no_second_model(import_content):
    record = {"messages": [USER, ASSISTANT], "output": {"choices": [{"message": ASSISTANT}]}}
    assert get_exchanges(import_content([record] * 2)) == [("Is it raining?", Reply("No."))] * 2


def test_list_of_one_generation_is_a_reply(import_rows):
    record = {
        "input": [USER],
        "targets": [{"speaker": "agent", "text": "It is dry."}],
        "predictions": [{"text": "No, it is not."}],
    }
    row = import_rows([record] * 2)[0]
    assert (row.reference, row.outputs) == ("It is dry.", (Reply("No, it is not."),))


@pytest.mark.parametrize(
    ("speakers", "expected"), [("AAB", ["0", "1"]), (["supporter", "seeker", "supporter"], ["1"])]
)
def test_speakers_of_a_dialogue_corpus(import_rows, speakers, expected):
    dialog = [{"speaker": name, "text": str(index)} for index, name in enumerate(speakers)]
    rows = import_rows([{"dialog": dialog}])
    assert ([row.query for row in rows], rows[-1].outputs) == (expected, (Reply("2"),))


def test_other_keys_of_a_reply_are_kept(import_rows):
    request = {"api_name": "weather", "parameters": {"city": "Oslo"}}
    message = ASSISTANT | {"apis": [{"request": request, "response": "dry"}], "rating": 4}
    [row] = import_rows([{"messages": [USER, message]}])
    assert (row.outputs, json.loads(row.metadata["turn.assistant"])) == (
        (TOOL_REPLY,),
        {"rating": 4},
    )


def test_lists_inside_records_that_are_keyed_by_id(import_rows):
    turns = [{"user utterance": "Is it raining?", "system response": "No, it is not."}] * 2
    document = {f"dialog-{number}": {"log": turns} for number in range(30)}
    rows = import_rows(json.dumps(document), "log.json")
    assert [row.outputs for row in rows] == [(Reply("No, it is not."),)] * 60


def test_response_beside_a_generation_is_the_reference(import_rows):
    record = {"post": "Is it raining?", "response": "It is dry.", "generation": "No, it is not."}
    [row] = import_rows([record | {"pred_act_id_top3": [0, 1, 4], "outputs": {}}])
    assert (row.reference, row.outputs) == ("It is dry.", (Reply("No, it is not."),))


def test_long_context_beside_a_question_is_retrieved_text(import_rows):
    text = "The forecast for Oslo is dry. " * 20
    record = {"question": "Is it raining?", "answer": "No, it is not.", "truth": "It is dry."}
    [row] = import_rows([record | {"context": text}])
    assert (row.context, row.outputs[0].passages) == ((), (Document(text.strip()),))
    for context, options in [(f"User: {text}", {}), ("Hello.", {}), (text, {"context": "context"})]:
        [row] = import_rows([record | {"context": context}], **options)
        assert (len(row.context), row.outputs[0].passages) == (1, ())


@pytest.mark.parametrize(
    ("record", "expected_note"),
    [
        ({"query": {"words": ["hi"]}, "x": "greet"}, "Most queries are ids or JSON"),
        ({"query": "hi", "reply": {"a": "Hello.", "b": "Bye."}}, "JSON, which was kept whole"),
        ({"query": "hi", "x": "greet", "trace": [USER, ASSISTANT]}, "as metadata: trace."),
        ({"dialog": [{"speaker": n, "text": "Hi."} for n in "AB"]}, "first of each conversation"),
        ({"dialog": ["Hello.", "Hi."]}, "“dialog” name no speaker"),
        ({"messages": [USER, {"type": "elf", "content": "Hm."}]}, "unknown speaker"),
    ],
)
def test_doubtful_reading_has_a_note(import_content, record, expected_note):
    options = {"query": "query"} if "query" in record else {}
    assert expected_note in " ".join(import_content([record] * 2, **options).get_notes())
