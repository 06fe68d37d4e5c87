"""Each vendor's spelling of the same exchange gives the same events. No database is needed."""

import json

import pytest

from annotation.logs.literals import decode_container
from annotation.logs.mapping.conversations import ConversationSplitter, read_exchanges
from annotation.logs.mapping.documents import read_documents
from annotation.logs.mapping.messages import read_history
from annotation.logs.mapping.responses import build_reply, build_turns, read_response
from annotation.outputs.turns import Turn
from annotation.outputs.types import Document, Failed, Reply, ToolCall

QUERY, ANSWER, RESULT = "Is it raining?", "No.", "dry"
ARGUMENTS, ARGUMENTS_JSON = {"city": "Oslo"}, '{"city": "Oslo"}'
EXPECTED_REPLY = Reply(ANSWER, (ToolCall("weather", ARGUMENTS_JSON, RESULT),))
FUNCTION = {"name": "weather", "arguments": ARGUMENTS_JSON}
USER = {"role": "user", "content": QUERY}
ASSISTANT = {"role": "assistant", "content": ANSWER}
CACHE_POINT = {"cachePoint": {"type": "default"}}

CONVERSATIONS = {
    "openai": [
        USER,
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": FUNCTION}]},
        {"role": "tool", "tool_call_id": "1", "content": [{"type": "text", "text": RESULT}]},
        ASSISTANT,
    ],
    "openai functions": [
        USER,
        {"role": "assistant", "function_call": FUNCTION},
        {"role": "function", "name": "weather", "content": RESULT},
        ASSISTANT,
    ],
    "responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": QUERY}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "id": "fc", "call_id": "1"} | FUNCTION,
        {"type": "function_call_output", "call_id": "1", "output": RESULT},
        {"role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
    ],
    "anthropic": [
        USER,
        {
            "role": "assistant",
            "content": [
                {"type": "redacted_thinking", "data": "abc"},
                {"type": "tool_use", "id": "1", "name": "weather", "input": ARGUMENTS},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "1", "content": RESULT}],
        },
        ASSISTANT,
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": QUERY}]},
        {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "weather", "response": RESULT}}]},
        {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": ANSWER}]},
    ],
    "gemini sdk": [
        {"role": "user", "parts": [{"function_call": None, "text": QUERY}]},
        {"role": "model", "parts": [{"text": None, "function_call": FUNCTION}]},
        {"role": "user", "parts": [{"text": None, "function_response": {"response": RESULT}}]},
        {"role": "model", "parts": [{"inline_data": None, "thought": None, "text": ANSWER}]},
    ],
    "bedrock": [
        {"role": "user", "content": [{"guardContent": {"text": {"text": QUERY}}}, CACHE_POINT]},
        {
            "role": "assistant",
            "content": [
                {"reasoningContent": {"reasoningText": {"text": "Hmm.", "signature": "abc"}}},
                {"toolUse": {"toolUseId": "1", "name": "weather", "input": ARGUMENTS}},
            ],
        },
        {"role": "user", "content": [{"toolResult": {"content": [{"text": RESULT}]}}]},
        {"role": "assistant", "content": [{"citationsContent": {"content": [{"text": ANSWER}]}}]},
    ],
    "langchain class paths": [
        {"lc": 1, "type": "constructor", "id": ["messages", name], "kwargs": fields}
        for name, fields in {
            "HumanMessage": {"content": QUERY},
            "AIMessage": {"content": "", "additional_kwargs": {"function_call": FUNCTION}},
            "ToolMessage": {"content": RESULT},
            "AIMessageChunk": {"content": [{"type": "reasoning", "reasoning": "Hmm."}, ANSWER]},
        }.items()
    ],
    "atif": [
        {"source": "user", "message": QUERY},
        {
            "source": "agent",
            "tool_calls": [{"function_name": "weather", "arguments": ARGUMENTS}],
            "observation": {"results": [{"content": RESULT}]},
        },
        {"source": "agent", "message": ANSWER},
    ],
    "agentdojo": [
        USER,
        {
            "role": "assistant",
            "content": "<thinking>Hmm.</thinking>",
            "tool_calls": [{"function": "weather", "args": ARGUMENTS}],
        },
        {"role": "tool", "content": RESULT},
        ASSISTANT,
    ],
    "sharegpt": [
        {"from": "human", "value": QUERY},
        {"from": "function_call", "value": '{"name": "weather", "arguments": {"city": "Oslo"}}'},
        {"from": "observation", "value": RESULT},
        {"from": "gpt", "value": ANSWER},
    ],
    "langchain": [
        {"type": "human", "data": {"content": QUERY}},
        {"type": "ai", "content": "", "tool_calls": [{"name": "weather", "args": ARGUMENTS}]},
        {"type": "tool", "content": RESULT},
        {"type": "ai", "content": f"<think>Hmm.</think>\n{ANSWER}"},
    ],
    "openinference": [
        {"message.role": "user", "message.content": QUERY},
        {
            "message.role": "assistant",
            "message.tool_calls": [{f"tool_call.function.{k}": v for k, v in FUNCTION.items()}],
        },
        {"message": {"role": "tool", "content": RESULT}},
        {
            "message.role": "assistant",
            "message.contents": [{"message_content.type": "text", "message_content.text": ANSWER}],
        },
    ],
}


@pytest.mark.parametrize("vendor", CONVERSATIONS)
def test_tool_exchange(vendor):
    [exchange] = read_exchanges({"messages": CONVERSATIONS[vendor]}, "messages")
    assert (exchange.query.text, build_reply(exchange.answer)) == (QUERY, EXPECTED_REPLY)


@pytest.mark.parametrize(
    "conversation",
    [
        [{"who": "Customer", "said": QUERY}, {"who": "Agent", "said": ANSWER}],
        [{"speaker": "USER", "utterance": QUERY}, {"speaker": "SYSTEM", "utterance": ANSWER}],
        [
            {"author": {"role": role}, "content": {"parts": [text]}}
            for role, text in [("user", QUERY), ("assistant", ANSWER)]
        ],
        [{"human": QUERY, "assistant": ANSWER}],
        [{"user_content": {"role": "user", "parts": [{"text": QUERY}]}, "final_response": ANSWER}],
        [USER, {"sender": "assistant", "content": [], "text": ANSWER}],
        [USER, {"role": "assistant", "content": {"thought": "Hmm.", "answer": ANSWER}}],
        [[USER], [USER, ASSISTANT]],
        [[QUERY, ANSWER]],
        [["user", QUERY], ["assistant", ANSWER]],
        [QUERY, ANSWER],
        f"\n\nHuman: {QUERY}\n\nAssistant: {ANSWER}",
        repr([USER, ASSISTANT]),
    ],
)
def test_plain_exchange(conversation):
    [exchange] = read_exchanges({"dialog": conversation}, "dialog")
    assert (exchange.query.text, build_reply(exchange.answer)) == (QUERY, Reply(ANSWER))


def test_parallel_results_are_matched_by_call_id():
    calls = [{"id": name, "function": {"name": name}} for name in "ab"]
    results = [{"role": "tool", "tool_call_id": name, "content": name.upper()} for name in "ba"]
    reply = read_response([{"role": "assistant", "tool_calls": calls}, *results])
    assert [(call.name, call.result) for call in reply.tool_calls] == [("a", "A"), ("b", "B")]


def test_exported_turn_is_read_back_unchanged():
    turn = Turn("bot", ANSWER, (ToolCall("weather", ARGUMENTS_JSON, RESULT, "One moment."),))
    assert build_turns(read_history([turn.to_json()])) == [turn]


def test_json_with_the_key_of_a_block_type_stays_whole():
    content = {"reasoning": "Hmm.", "code": "print(1)"}
    result = {"role": "tool", "content": [{"code": "OSL"}, {"file": "a.txt"}]}
    reply = read_response([{"role": "assistant", "function_call": FUNCTION}, result])
    assert json.loads(reply.tool_calls[0].result) == result["content"]
    assert json.loads(read_response(ASSISTANT | {"content": content}).text) == content


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ({"promptFeedback": {"blockReason": "OTHER"}}, Failed("other")),
        ({"candidates": [{"finishReason": "RECITATION"}]}, Failed("recitation")),
        ({"candidates": [{"finishReason": "MAX_TOKENS"}]}, Reply(truncated=True)),
        (
            {"output": {"message": ASSISTANT}, "stopReason": "guardrail_intervened"},
            Failed("guardrail_intervened"),
        ),
    ],
)
def test_response_without_a_usable_message(response, expected):
    assert read_response(response).to_json() == expected.to_json()


def build_completion(finish_reason="stop", **message):
    return {"choices": [{"message": ASSISTANT | message, "finish_reason": finish_reason}]}


ANTHROPIC = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": ANSWER}]}


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (build_completion("length"), Reply(ANSWER, truncated=True)),
        (build_completion("content_filter"), Failed()),
        (build_completion(content=""), Reply()),
        ({"choices": [{"text": ANSWER}]}, Reply(ANSWER)),
        ({"status_code": 200, "body": build_completion()}, Reply(ANSWER)),
        ({"status_code": 429, "body": {"error": {"message": "Slow down"}}}, Failed()),
        ({"output": [], "status": "failed", "error": {"message": "Overloaded"}}, Failed()),
        (
            {"output": [ANTHROPIC], "incomplete_details": {"reason": "max_output_tokens"}},
            Reply(ANSWER, truncated=True),
        ),
        (ANTHROPIC | {"stop_reason": "refusal"}, Reply(ANSWER, refusal=True)),
        (
            {"type": "succeeded", "message": ANTHROPIC | {"stop_reason": "max_tokens"}},
            Reply(ANSWER, truncated=True),
        ),
        ({"type": "expired"}, Failed()),
        (
            {"candidates": [{"content": {"role": "model", "parts": [{"text": ANSWER}]}}]},
            Reply(ANSWER),
        ),
        ({"name": "Bob", "role": "agent"}, None),
        ({"choices": ["A", "B"]}, None),
        ([{"question": QUERY, "answer": ANSWER}], None),
    ],
)
def test_api_responses(response, expected):
    assert read_response(response) == expected


def test_reasoning_is_separate_from_the_reply():
    thinking = ANTHROPIC | {
        "content": [{"type": "thinking", "thinking": "Hmm."}, *ANTHROPIC["content"]]
    }
    for response in (build_completion(reasoning_content="Hmm."), thinking):
        reply = read_response(response)
        assert (reply.text, reply.reasoning) == (ANSWER, "Hmm.")


def test_split_rows_do_not_repeat_the_history():
    splitter = ConversationSplitter("messages", {"reply": "messages"}, ["messages"], False)
    rows = list(splitter({"messages": [USER, ASSISTANT] * 500}))
    assert len(rows) == 500
    assert len(repr(rows[-1])) < len(repr(rows[0])) + 10


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (
            ["Open.", "https://example.com/"],
            [Document("Open."), Document(url="https://example.com/")],
        ),
        (
            [{"page_content": "Open.", "metadata": {"source": "a.pdf"}}],
            [Document("Open.", url="a.pdf")],
        ),
        (
            {"hits": {"hits": [{"_id": "1", "_source": {"title": "Hours"}}]}},
            [Document(title="Hours")],
        ),
        ([{"document.content": "Open.", "document.score": 1}], [Document("Open.")]),
        ([["d7", 0.9], {"doc_id": "d8", "score": 0.5}], [Document("d7"), Document(title="d8")]),
    ],
)
def test_documents(value, expected):
    assert list(read_documents(value)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            r"""{'a': (1, -2.5), 'b': [True, None, nan], 'c': "it's\n"}""",
            {"a": [1, -2.5], "b": [True, None, None], "c": "it's\n"},
        ),
        ("['a' 'b'\n 'c']", ["a", "b", "c"]),
        (
            "[{'a': array(['b', 'c'], dtype=object), 'd': np.float64(0.5)}]",
            [{"a": ["b", "c"], "d": 0.5}],
        ),
        ("[1] [2]", "[1] [2]"),
        ("[sigh] 'hi' [wave]", "[sigh] 'hi' [wave]"),
        ("[__import__('os')]", "[__import__('os')]"),
    ],
)
def test_python_literals(text, expected):
    assert decode_container(text) == expected
