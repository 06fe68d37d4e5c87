"""What each kind of endpoint is sent, and what is made of its replies."""

import re
import shlex
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core.management import CommandError

from annotation.endpoints.pool import MAX_ATTEMPT_COUNT
from annotation.logs.models import Log
from annotation.logs.selectors import iter_rows
from annotation.outputs.types import Candidate, Document, Reply, ResultList, Slot, ToolCall
from tests.support.endpoint import Server, respond_as_chat, respond_as_rasa, respond_as_unit
from tests.support.endpoint_fixtures import get_outputs, get_texts

TURNS = [{"role": "user", "text": "hi"}, {"role": "bot", "text": "hello"}]


def test_rasa_adds_a_model_and_leaves_the_rest(start_endpoint, import_source, replay_log):
    rows = [
        {"query": query, "x": "logged", "time": "2024-05-01T10:00:00Z", "expected": "weather"}
        for query in ("weather in paris", "blah", "weather in paris")
    ]
    old = import_source(rows, "--time", "time", "--expected", "expected")
    server = start_endpoint(respond_as_rasa)
    replay_log()

    new = Log.get_by_name("new")
    assert (new.kind, new.project, new.model_names) == ("replay", old.project, ["x", "y"])
    assert (new.period_start, new.period_end) == (old.period_start, old.period_end)
    assert [replace(row, outputs=row.outputs[:1]) for row in iter_rows(new)] == [*iter_rows(old)]
    assert get_texts() == ["weather(city=Paris)", "", "weather(city=Paris)"]
    assert get_outputs()[2].slots == (Slot("city", "Paris", "paris"),)
    assert get_outputs()[0].ranking[0] == Candidate("weather", 0.9)
    assert sorted(request.body["text"] for request in server.requests) == [
        "blah",
        "weather in paris",
    ]


def test_the_logs_threshold_and_unparsed_values_hold_for_the_new_model(
    start_endpoint, import_source, replay_log
):
    def respond(request):
        name, confidence = request.body["text"].split()
        return {"intent": {"name": name, "confidence": float(confidence)}}

    rows = [{"query": q, "x": "a", "p": 1} for q in ("a 0.4", "a 0.6", "oos 1", "none 1")]
    import_source(rows, "--confidence", "x=p", "--threshold", "0.5", "--unparsed", "oos")
    start_endpoint(respond, "--unparsed", "none")
    replay_log()
    assert get_texts() == ["", "a", "", ""]


def test_the_model_in_service_is_replayed_under_another_name(
    start_endpoint, import_source, run_command
):
    import_source(["a"])
    start_endpoint(respond_as_rasa, name="x")
    start_endpoint(respond_as_rasa)
    with pytest.raises(CommandError, match="Two models would be named “x”"):
        run_command("replay", "old", "--endpoint", "x", "y", "--name", "new")
    run_command("replay", "old", "--endpoint", "x-today=x", "--endpoint", "y", "--name", "new")
    assert Log.get_by_name("new").model_names == ["x", "x-today", "y"]


def test_two_prompts_are_compared_on_one_chat_api(
    start_endpoint, import_source, run_command, write_file
):
    rows = [{"query": "why?", "x": "r", "context": context} for context in (TURNS, [], TURNS)]
    import_source(rows, "--context", "context")
    server = start_endpoint(
        respond_as_chat, "--chat-model=small", '--template={"temperature": 0}', kind="openai"
    )
    run_command(
        *("replay", "old", "--name", "new", "--endpoint", "terse=y", "kind=y"),
        *("--prompt", "terse=Be terse.", f"kind=@{write_file('prompt.txt', '要友善。')}"),
        *("--chat-model", "kind=large"),
    )
    assert get_texts()[:2] == ["Be terse. / hi / hello / why?", "Be terse. / why?"]
    assert get_texts(2)[2] == "要友善。 / hi / hello / why?"
    sent = sorted(
        (body["model"], body["temperature"], [turn["role"] for turn in body["messages"]])
        for body in (request.body for request in server.requests)
    )
    roles = ["system", "user"], ["system", "user", "assistant", "user"]
    assert sent == [(model, 0, some) for model in ("large", "small") for some in roles]


def test_turns_without_roles_alternate_up_to_the_query(start_endpoint, import_source, replay_log):
    import_source([{"query": "d", "x": "r", "context": ["a", "b", "c"]}], "--context", "context")
    server = start_endpoint(respond_as_chat, kind="openai")
    replay_log()
    roles = [turn["role"] for turn in server.requests[0].body["messages"]]
    assert roles == ["assistant", "user", "assistant", "user"]


def test_a_refusal_is_a_reply_and_no_choice_is_a_failure(start_endpoint, import_source, replay_log):
    def respond(request):
        return {
            "refuse": respond_as_chat(request, content=None, refusal="I cannot."),
            "none": respond_as_chat(request) | {"choices": []},
            "null": respond_as_chat(request) | {"choices": [{"message": None}]},
            "odd": respond_as_chat(request, content="a\0b\ud800"),
        }[request.body["messages"][0]["content"]]

    import_source(["refuse", "none", "null", "odd"])
    start_endpoint(respond, kind="openai")
    replay_log()
    *replies, odd = get_texts()
    assert replies == ["I cannot.", "failed", "failed"]
    assert re.fullmatch("a.?b.", odd)


def test_finish_reasons_tool_calls_content_lists_and_reasoning(
    start_endpoint, import_source, replay_log
):
    function = {"name": "get_weather", "arguments": '{"city": "Oslo"}'}
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]},
        {"type": "text", "text": "Sunny."},
    ]
    messages = {
        "tool": {
            "content": None,
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
            "finish_reason": "tool_calls",
        },
        "parts": {"content": parts},
        "reasoning": {"content": "Sunny.", "reasoning_content": "Hmm."},
        "empty": {"content": ""},
        "cut off": {"content": "Sun", "finish_reason": "length"},
        "filtered": {"content": None, "finish_reason": "content_filter"},
    }

    def respond(request):
        return respond_as_chat(request, **messages[request.body["messages"][0]["content"]])

    import_source(messages)
    start_endpoint(respond, kind="openai")
    replay_log()
    tool, from_parts, reasoned, empty, cut_off, filtered = get_outputs()
    assert tool == Reply(tool_calls=(ToolCall(**function),))
    assert [(r.text, r.reasoning) for r in (from_parts, reasoned)] == [("Sunny.", "Hmm.")] * 2
    assert empty.status == "unparsed"
    assert "finish_reason: length" in cut_off.reason and "content_filter" in filtered.reason
    assert Log.get_by_name("new").made_by.failed_count == 2


def test_a_conversation_is_sent_whole_and_the_new_log_keeps_all_else(
    start_endpoint, import_source, replay_log
):
    function = {"name": "lookup", "arguments": '{"id":7}'}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Find it."},
        {
            "role": "assistant",
            "content": "One moment.",
            "tool_calls": [{"id": "call00001", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "call00001", "content": "found"},
        {"role": "assistant", "content": "Here."},
    ]
    for number in range(60):  # longer than the context that a study shows
        messages += [{"role": r, "content": f"{r} {number}"} for r in ("user", "assistant")]
    old = import_source([{"id": "chat-1", "channel": "web", "messages": messages}])
    server = start_endpoint(lambda request: respond_as_chat(request, content="Ok."), kind="openai")
    replay_log()

    assert max((request.body["messages"] for request in server.requests), key=len) == messages[:-1]
    new_rows = list(iter_rows(Log.get_by_name("new")))
    assert [replace(row, outputs=row.outputs[:1]) for row in new_rows] == list(iter_rows(old))
    assert new_rows[0].metadata["channel"] == "web" and new_rows[0].outputs[0].tool_calls
    assert get_texts() == ["Ok."] * 61


def test_every_entry_of_a_list_is_checked(start_endpoint, import_source, replay_log):
    responses = {
        "later text": {"parts": [{"image": "a.png"}, {"text": "Yes."}]},
        "later error": {"parts": [{"text": "Yes.", "code": 0}, {"code": 7}]},
    }
    import_source(responses)
    options = "--reply=parts[].text", "--failed-when=parts[].code!=0"
    start_endpoint(lambda request: responses[request.body["query"]], *options, kind="http")
    replay_log()
    assert get_texts() == ["Yes.", "failed"]


def test_a_chat_api_gets_200_random_rows_and_only_they_are_filled(
    start_endpoint, import_source, run_command
):
    import_source(["frequent" if row % 2 else f"rare {row}" for row in range(600)])
    server = start_endpoint(respond_as_chat, kind="openai")
    command = ("replay", "old", "--endpoint", "y", "--name", "new")
    assert run_command(*command, "--dry-run", "--size", "all") == "301\n"
    announced = int(run_command(*command, "--dry-run"))
    assert not server.requests

    run_command(*command)
    filled = [row for row, reply in enumerate(get_texts()) if reply != "not_asked"]
    assert len(filled) == 200
    assert 70 < sum(row >= 300 for row in filled) < 130
    assert len(server.requests) == announced == 1 + sum(row % 2 == 0 for row in filled)


def test_the_documented_unit_endpoint(
    run_command, write_file, import_source, monkeypatch, tmp_path
):
    def respond(request):
        if len(server.requests) == 1:
            return {"error_code": 18, "error_msg": "Open api qps request limit reached"}
        if request.body["request"]["query"] == "错":
            return {"error_code": 282000, "error_msg": "internal error"}
        return respond_as_unit(request)

    manual = (Path(__file__).parents[3] / "docs/replay.md").read_text()
    template, command = re.search(r"```json\n(.*?)```.*?```sh\n(.*?)```", manual, re.S).groups()
    write_file("unit.json", template)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNIT_TOKEN", "24.a+b/c=token")
    import_source(["帝都天气", "嗯", "错"])
    with Server(respond) as server:
        command = command.replace("https://aip.baidubce.com", server.url).replace("\\\n", "")
        assert server.url in command
        run_command(*shlex.split(command)[1:], "--rate=100")
        run_command("replay", "old", "--endpoint", "unit", "--name", "new")

    assert get_texts() == ["WEATHER(user_loc=北京)", "", "failed"]
    assert len(server.requests) == 3 + MAX_ATTEMPT_COUNT  # the code 282000 is retried
    assert parse_qs(urlsplit(server.requests[0].path).query) == {"access_token": ["24.a+b/c=token"]}
    assert len({request.body["log_id"] for request in server.requests}) == 3


def test_any_service_by_field_paths(start_endpoint, import_source, replay_log):
    replies = {
        "parsed": {"code": 0, "data": {"intent": {"name": "a"}, "args": [{"k": "n", "v": "1"}]}},
        "unparsed": {"code": 0, "data": {"intent": None}},
        "no data": {"code": 0, "data": None},
        "bad code": {"code": 7, "data": {"intent": None}},
        "bad slots": {"code": 0, "data": {"intent": {"name": "a"}, "args": [{"what": 1}]}},
    }
    import_source(replies)
    start_endpoint(
        lambda request: replies[request.body["input"]["text"]],
        *("--template", '{"input": {"text": "{{query}}"}}', "--intent", "data.intent.name"),
        *("--slots", "data.args", "--slot-keys", "k,v", "--failed-when", "code!=0"),
        kind="http",
    )
    replay_log()
    assert get_texts() == ["a(n=1)", "", "failed", "failed", "failed"]
    assert Log.get_by_name("new").made_by.failed_count == 3


def test_context_can_be_sent_in_the_address(start_endpoint, import_source, replay_log):
    rows = [{"query": "q", "x": "r", "context": context} for context in (TURNS, TURNS[:1])]
    import_source(rows, "--context", "context")
    options = {"kind": "http", "path": "/?q={{query}}&history={{context}}"}
    server = start_endpoint(lambda request: {"intent": "a"}, **options)
    replay_log()
    sent = [parse_qs(urlsplit(request.path).query).get("history") for request in server.requests]
    assert sorted(sent) == [["hi"], ["hi\nhello"]]


def test_a_plain_service_needs_no_options(start_endpoint, import_source, replay_log):
    import_source([{"query": "q", "x": "r", "context": TURNS}], "--context", "context")
    server = start_endpoint(lambda request: {"intent": "a", "reply": "Yes."}, kind="http")
    replay_log()
    assert server.requests[0].body == {"query": "q", "context": TURNS}
    assert [(output.intent, output.reply) for output in get_outputs()] == [("a", "Yes.")]


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ({"reply": "Yes.", "passages": [{"text": "p"}]}, Reply("Yes.", passages=(Document("p"),))),
        ({"results": [{"title": "t", "url": "u"}]}, ResultList((Document("", "t", "u"),))),
    ],
)
def test_a_plain_service_may_return_replies_or_results(
    start_endpoint, import_source, replay_log, response, expected
):
    import_source(["valid", "invalid"])
    responses = {"valid": response, "invalid": {"results": 1}}
    start_endpoint(lambda request: responses[request.body["query"]], kind="http")
    replay_log()
    assert (get_outputs()[0], get_texts()[1]) == (expected, "failed")


def test_a_chat_model_that_replies_with_intent_names_gives_parses(
    start_endpoint, import_source, replay_log
):
    import_source(["a", "b", "c"])
    texts = {"a": "logged", "b": "logged\n", "c": "NONE"}

    def respond(request):
        return respond_as_chat(request, content=texts[request.body["messages"][0]["content"]])

    start_endpoint(respond, "--unparsed", "none", kind="openai")
    replay_log()
    assert [output.intent for output in get_outputs()] == ["logged", "logged", ""]


def test_rows_with_personal_data_are_withheld_from_a_chat_api(
    start_endpoint, import_source, replay_log, run_command
):
    context = [{"role": "user", "text": "I am ann@example.com"}]
    rows = [("hello", []), ("call 138 0013 8000", []), ("call 138 0013 8000", []), ("hi", context)]
    import_source([{"query": q, "x": "r", "context": c} for q, c in rows], "--context", "context")
    server = start_endpoint(respond_as_chat, kind="openai")
    replay_log()
    assert "3 rows withheld" in run_command.notes
    assert (len(server.requests), get_texts()) == (1, ["hello", *["not_asked"] * 3])
    assert "personal data: 3" in str(Log.get_by_name("new").get_notes()[0])
    with pytest.raises(CommandError, match="--send-personal-data"):
        run_command("replay", "new", "--retry", "--name", "newer")

    server = start_endpoint(respond_as_chat, "--replace", "--send-personal-data", kind="openai")
    run_command("replay", "new", "--retry", "--name", "newer")
    assert len(server.requests) == 2
    assert get_texts(log="newer")[:2] == ["hello", "call 138 0013 8000"]


def test_a_query_stays_text_in_the_body_and_the_address(
    start_endpoint, import_source, run_command, monkeypatch
):
    query = 'a"}, \\ ${KEY} {{id}} &admin=1#/../你'
    monkeypatch.setenv("KEY", "a-long-secret")
    import_source([query])
    options = {"kind": "http", "path": "/?key=${KEY}&q={{query}}"}
    get = start_endpoint(lambda request: {"intent": "a"}, name="get", **options)
    post = start_endpoint(lambda request: {"intent": "a"}, '--template=["> {{query}}"]', **options)
    run_command("replay", "old", "--endpoint", "get", "y", "--name", "new")
    assert parse_qs(urlsplit(get.requests[0].path).query) == {
        "key": ["a-long-secret"],
        "q": [query],
    }
    assert (get.requests[0].body, post.requests[0].body) == (None, [f"> {query}"])
