import json
from itertools import combinations

import pytest

from annotation.outputs.registry import load_output
from annotation.outputs.turns import Turn, dump_turns, load_turns
from annotation.outputs.types import (
    Candidate,
    Document,
    Failed,
    NotAsked,
    OutputStatus,
    Parse,
    Reply,
    ResultList,
    Slot,
    ToolCall,
)

CALL = ToolCall("set_light", '{"room": "hall"}', "done", "One moment.")
FIRST, SECOND = Document("Open at 9.", "Hours", "https://example.com/"), Document("Closed.")
DISTINCT_OUTPUTS = [
    Parse(),
    Parse("book"),
    Parse("book", (Slot("day", "Mon", "Monday"),), "Booked.", (Candidate("book", 0.9),)),
    Reply(),
    Reply("book"),
    Reply("book", refusal=True),
    Reply("book", truncated=True),
    Reply("book", passages=(FIRST,), reasoning="Hmm."),
    Reply(tool_calls=(CALL,)),
    Reply(tool_calls=(ToolCall("set_light", '{"room": '),)),
    *(Reply(tool_calls=(ToolCall("f", f'{{"a": {a}}}'),)) for a in ("1", "true", "NaN", "1e999")),
    ResultList(),
    ResultList((FIRST, SECOND)),
    ResultList((SECOND, FIRST)),
    Failed("HTTP 500"),
    NotAsked(),
]


@pytest.mark.parametrize("output", DISTINCT_OUTPUTS)
def test_json_round_trip_keeps_every_field(output):
    assert repr(load_output(json.loads(json.dumps(output.to_json(), allow_nan=False)))) == repr(
        output
    )


def test_distinct_outputs_have_distinct_hashes():
    for first, second in combinations(DISTINCT_OUTPUTS, 2):
        assert first != second
        assert first.get_hash() != second.get_hash()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            Parse("a", (Slot("x", "1", "one"), Slot("y", "2")), "Hi", (Candidate("a", 0.5),)),
            Parse("a", (Slot("y", "2"), Slot("x", "1"))),
        ),
        (Reply("a", reasoning="b"), Reply("a")),
        (
            Reply(tool_calls=(ToolCall("f", '{"a": 1, "b": "\\u4e00"}'),)),
            Reply(tool_calls=(ToolCall("f", '{"b":"一","a":1}'),)),
        ),
    ],
)
def test_equality_ignores_incidental_fields(first, second):
    assert first == second
    assert first.get_hash() == second.get_hash()
    assert len({first, second}) == 1


def test_status_separates_unparsed_failed_and_not_asked():
    assert {output.status for output in (Parse(), Reply(), ResultList())} == {OutputStatus.UNPARSED}
    assert Reply(tool_calls=(CALL,)).status == OutputStatus.OK
    assert [output.is_answered for output in (Parse(), Failed(), NotAsked())] == [1, 0, 0]


def test_text_includes_slots_and_tool_calls():
    assert Parse("book", (Slot("day", "Mon"),)).to_text() == "book(day=Mon)"
    assert Reply("Done.", (CALL,)).to_text() == "One moment.\nset_light(room=hall)\nDone."


def test_turns_round_trip():
    turns = (Turn("system", "Be brief."), Turn("bot", "Done.", (CALL,)))
    assert load_turns(dump_turns(turns)) == turns
