"""Bad cases of replies and result lists."""

import json
from dataclasses import replace

import pytest

from annotation.logs.models import Log
from annotation.logs.rows import Row
from annotation.logs.selectors import iter_rows
from annotation.logs.services import create_derived_log
from annotation.outputs.turns import Turn
from annotation.outputs.types import Document, Failed, Reply, ResultList, ToolCall
from annotation.studies.creation import create_study
from metrics.cases.models import BadCase
from tests.metrics.cases.conftest import CASES_URL, get_statuses
from tests.support.answers import CORRECT, OUT_OF_SCOPE, WRONG

CONTEXT = Turn("system", "Be brief."), Turn("user", "I am ann@example.org"), Turn("bot", "Hello.")
CALL = ToolCall("get_order", '{"id": 7}', "shipped")
ORDER_REPLY = Reply("It is lost.", (CALL,), (Document("Orders ship in a day.", "FAQ"),))


@pytest.fixture
def study(create_dated_study, judge_items):
    rows = [Row(query="Where is order 7?", context=CONTEXT, outputs=(ORDER_REPLY,))] * 3
    rows += [Row(query="Opening hours?", reference="From nine.", outputs=(Reply("Never."),))] * 2
    rows += [(query, Reply("Whatever.")) for query in ("Refund?", "Price?", "Sing!", "Hi", "Bye")]
    answers = {
        "Where is order 7?": WRONG | {"tags": (("made up",),)},
        "Opening hours?": WRONG | {"tags": (("rude", "made up"),)},
        "Refund?": WRONG | {"tags": (("rude",),)},
        "Price?": WRONG,
        "Sing!": OUT_OF_SCOPE,
    }
    study = create_dated_study("s", rows, tags=["rude", "made up"])
    return judge_items(study, lambda item: answers.get(item.query, CORRECT))


def test_cases_are_grouped_by_tag_without_parse_wording(study, engineer_client, list_cases):
    response = engineer_client.get(CASES_URL)

    assert [
        (group.tag, [row.item.query for row in rows]) for group, rows in response.context["groups"]
    ] == [
        ("made up", ["Where is order 7?", "Opening hours?"]),
        ("rude", ["Refund?"]),
        ("", ["Price?"]),
        ("", ["Sing!"]),
    ]
    assert dict(response.context["tag_shares"]) == pytest.approx(
        {"made up": 0.5, "rude": 0.3, ";": 0.2}
    )
    assert set(list_cases(tag="rude")) == {"Opening hours?", "Refund?"}
    assert list(list_cases(cause="new_request")) == ["Sing!"]
    for url in (CASES_URL, "/projects/shop/", "/projects/shop/trend/", "/studies/s/causes/"):
        text = engineer_client.get(url).text.lower()
        assert not [word for word in ("intent", "parse", "slot") if word in text], url


def test_engineers_tags_override_annotators(
    study, post_triage, list_cases, open_case_form, export_lines
):
    post_triage("Price?", "Refund?", correct="tag", new_tag="<no answer>")
    post_triage("Refund?", remove_tag="rude")
    open_case_form("Opening hours?")(tags=["<no answer>"], new_tag="outdated")

    tags = {query: list(case.tags) for query, case in list_cases(tag="<no answer>").items()}
    assert tags == {
        "Opening hours?": ["<no answer>", "outdated"],
        "Refund?": ["<no answer>"],
        "Price?": ["<no answer>"],
    }
    line = export_lines("bad_cases", "shop")[0]
    assert (line["tags"], "right_intent" in line) == ("<no answer>;outdated", False)


def test_prefilled_tool_calls_are_no_correction_and_invalid_ones_are_rejected(
    study, open_case_form
):
    submit = open_case_form("Where is order 7?")
    for calls in ("{", "[1]", '[{"name": "\\u0000"}]', '[{"name": "\\ud800"}]', "[" * 10**5):
        assert "tool_calls" in submit(reply="Shipped.", tool_calls=calls).context["form"].errors
    assert "same as the wrong" in open_case_form("Where is order 7?", "draft=output")().text
    submit(note="Check the tool")
    assert BadCase.objects.get().correction is None


def test_chat_and_preference_exports(study, open_case_form, export_lines, download_text):
    open_case_form("Where is order 7?")(reply="It has shipped.\r\nSorry.")
    open_case_form("Opening hours?", "draft=reference")()

    function = {"name": "get_order", "arguments": '{"id":7}'}
    call = {"id": "call00001", "type": "function", "function": function}
    messages = [
        {"role": "system", "content": "Be brief.\n\n[1] FAQ | Orders ship in a day."},
        {"role": "user", "content": "I am ann@example.org"},
        {"role": "assistant", "content": "Hello.", "weight": 0},
        {"role": "user", "content": "Where is order 7?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call00001", "content": "shipped"},
        {"role": "assistant", "content": "It has shipped.\nSorry."},
    ]
    order, hours = export_lines("training", "shop", "--unmasked", format="chat")
    assert order == {"messages": messages}
    assert hours["messages"][-1] == {"role": "assistant", "content": "From nine."}

    pair = export_lines("training", "shop", format="preference")[0]
    assert pair["input"]["messages"][3:] == messages[3:-1]
    assert pair["preferred_output"] == messages[-1:]
    assert pair["non_preferred_output"] == [{"role": "assistant", "content": "It is lost."}]
    for masked in json.dumps(pair), download_text("export/training/?format=chat"):
        assert "ann@example.org" not in masked
    assert export_lines("training", "shop")[1] == {
        "query": "Opening hours?",
        "correction": "From nine.",
        "context": [],
    }


def test_corrected_tool_call_ends_the_training_sample(study, open_case_form, export_lines):
    calls = json.dumps([{"name": "track_order", "arguments": {"id": 7}}])
    open_case_form("Where is order 7?")(tool_calls=calls)

    [sample], [pair] = (
        export_lines("training", "shop", format=name) for name in ("chat", "preference")
    )
    assert sample["messages"][-1]["tool_calls"][0]["function"]["name"] == "track_order"
    assert pair["non_preferred_output"][0]["tool_calls"][0]["function"]["name"] == "get_order"


def test_regression_set_is_replayed_then_settled_by_a_study(
    study, correct_case, engineer_client, judge_items
):
    replayed = {
        "Where is order 7?": replace(ORDER_REPLY, text="Shipped.", passages=()),
        "Opening hours?": Reply("We open at 9."),
        "Refund?": Reply("Whatever."),
        "Price?": Failed("timeout"),
    }
    correct_case("Where is order 7?", replace(ORDER_REPLY, text="Shipped."))
    for query in [*replayed][1:]:
        correct_case(query, Reply("From nine."))
    engineer_client.post(f"{CASES_URL}corrected/", {"name": "set"})
    rows = list(iter_rows(Log.get_by_name("set")))
    assert (rows[0].context, rows[1].reference) == (CONTEXT, "From nine.")

    outputs = {"v2": [([row.number], replayed[row.query]) for row in rows]}
    replay = create_derived_log(
        Log.get_by_name("set"), name="replay", outputs=outputs, output_types={"v2": "reply"}
    )
    assert get_statuses(replay) == dict(
        zip(replayed, ["fixed", "unjudged", "still_wrong", "failed"], strict=True)
    )
    assert "needs a judgement" in engineer_client.get("/logs/replay/regression/").text

    check = create_study("check", log=replay, kind="tracking", size=None, reuse=False)
    judge_items(check, {"Opening hours?": CORRECT})
    assert get_statuses(replay)["Opening hours?"] == "fixed"
    judge_items(check, {"Opening hours?": WRONG}, final=True)
    assert get_statuses(replay)["Opening hours?"] == "still_wrong"


def test_result_list_must_have_the_expected_entries_in_its_top_k(
    create_dated_study, create_dated_log, judge_items, open_case_form, export_lines
):
    def build_results(names):
        return ResultList(
            tuple(Document(title=name, url=f"https://example.org/{name}") for name in names)
        )

    study = create_dated_study("s", [("shoes", build_results("abcd"))], top_k=3)
    judge_items(study, lambda item: WRONG)
    open_case_form("shoes")(entries="https://example.org/d\r\n\r\n e ")

    for names, status in [("xed", "fixed"), ("exyd", "broken_again"), ("abc", "still_wrong")]:
        log = create_dated_log(names, [("shoes", build_results(names))], 8)
        assert get_statuses(log) == {"shoes": status}
    assert export_lines("training", "shop")[0]["correction"] == {
        "results": [{"url": "https://example.org/d"}, {"title": "e"}]
    }


def test_parses_and_replies_of_one_query_are_separate_cases(
    study, create_dated_study, judge_items, correct_case, list_cases, post_triage, export_lines
):
    assert "not a parse" in post_triage("Price?", correct="intent", intent="PRICE").text
    correct_case("Price?", Reply("Ten euros."))
    judge_items(create_dated_study("parses", [("Price?", "BUY")], 8), lambda item: WRONG)
    correct_case("Price?", "PRICE")

    assert (len(list_cases()), len(list_cases(type="reply"))) == (1, 5)
    lines = export_lines("training", "shop")
    assert [(line["intent"], line["correction"]) for line in lines] == [
        (None, "Ten euros."),
        ("PRICE", None),
    ]
    assert len(export_lines("bad_cases", "shop")) == 6
