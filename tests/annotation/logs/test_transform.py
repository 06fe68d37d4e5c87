"""Conversations, counts and batches: what happens between staged records and a stored log."""

import json
import random

import pytest

from annotation.logs import selectors
from annotation.logs.exports import get_log_table
from annotation.logs.selectors import Selection, get_rows, iter_rows
from annotation.logs.services import create_derived_log
from annotation.logs.transform import assembly
from annotation.outputs.types import Reply
from evalsite.core.errors import InputError


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(assembly, "BATCH_SIZE", 100_000)
    monkeypatch.setattr(selectors, "BATCH_SIZE", 1_000_000)


def build_chat(exchange_count, reply_length):
    generator = random.Random(exchange_count)
    messages = [{"role": "system", "content": "Be brief."}]
    for number in range(exchange_count):
        reply = f"Reply {number} {generator.randbytes(reply_length // 2).hex()}."
        messages.append({"role": "user", "content": f"Question {number}?"})
        messages.append({"role": "assistant", "content": reply})
    return {"messages": messages}


def get_texts(turns):
    return [turn.text for turn in turns]


def test_long_chat_is_stored_once_and_read_through_a_window(import_content):
    chats = [build_chat(120, 2000), build_chat(70, 2)]
    log = import_content(chats)
    assert log.table.size < 1.3 * len(json.dumps(chats))
    long_texts, short_texts = ([turn["content"] for turn in chat["messages"]] for chat in chats)
    first, long_row, short_row = get_rows(log, [1, 120, 190])
    assert get_texts(first.context) == ["Be brief."]
    assert get_texts(long_row.context) == ["Be brief.", *long_texts[-2 - 2 * 24 : -2]]
    assert get_texts(short_row.context) == ["Be brief.", *short_texts[-2 - 2 * 50 : -2]]
    [whole] = iter_rows(log, numbers=[120], full_context=True)
    assert get_texts(whole.context) == long_texts[:-2]
    columns, rows = get_log_table(log)
    exported = json.loads([*rows][119][columns.index("context")].text)
    assert [turn["text"] for turn in exported] == get_texts(long_row.context)


def test_window_holds_the_last_exchange_however_long(import_content):
    log = import_content([build_chat(3, 60_000)])
    [row] = get_rows(log, [3])
    assert [turn.text[:10] for turn in row.context[:2]] == ["Be brief.", "Question 1"]
    assert len(row.context) == 3


def test_conversation_column_orders_by_time_and_keeps_filtered_rows_in_context(import_content):
    log = import_content(
        "session,time,query,reply\n"
        "a,2025-01-01 10:03,third,C.\n"
        "b,2025-01-01 10:01,other,O.\n"
        "a,2025-01-01 10:01,first,A.\n"
        "a,2025-01-01 10:02,/button,B.\n"
        ",2025-01-01 10:04,alone,L.\n"
        ",2025-01-01 10:05,alone,L.\n"
        "a,2025-01-01 10:06,fourth,D.\n",
        conversation="session",
        skip=["query=/*"],
    )
    history = ["first", "A.", "/button", "B."]
    expected = [history, [], [], [], [], [*history, "third", "C."]]
    assert [get_texts(row.context) for row in iter_rows(log)] == expected


def test_equal_histories_are_grouped_and_survive_a_derived_log(import_content):
    chats = [build_chat(2, 2), build_chat(2, 2), build_chat(3, 20)]
    log = import_content(chats)
    groups = selectors.group_rows_by_query(log, with_context=True)
    assert groups == [[1, 3, 5], [2, 4], [6], [7]]
    distinct = selectors.iter_distinct_rows(log, ["Question 1?"])
    assert [(row.number, count) for row, count in distinct] == [(2, 2), (6, 1)]
    outputs = {"new": [([6], Reply("Hi"))]}
    derived = create_derived_log(log, name="next", outputs=outputs, output_types={"new": "reply"})
    contexts = [row.context for row in iter_rows(derived, Selection(models=["new"]))]
    assert contexts == [row.context for row in iter_rows(log)]


def test_counts_expand_in_file_order(import_content):
    log = import_content(
        "query,x,n,channel\nhi,greet,3000,app\nno,deny,0,web\nbye,leave,2,web\n", count="n"
    )
    groups = selectors.count_rows_by(log, "channel")
    assert {value: group.row_count for value, group in groups.items()} == {"app": 3000, "web": 2}
    assert [row.query for row in get_rows(log, [1, 3000, 3001])] == ["hi", "hi", "bye"]
    assert "expand to 3002 rows" in " ".join(log.get_notes())
    for count in (0, 10**9):
        with pytest.raises(InputError, match=f"would have {count} rows"):
            import_content(f"query,n\nhi,{count}\n", count="n")


def test_shuffled_joined_file_is_matched_across_batches(import_content, write_file):
    answers = [{"id": number, "answer": f"Answer {number}. " * 100} for number in range(300)]
    random.Random(0).shuffle(answers)
    path = write_file("y.jsonl", "\n".join(map(json.dumps, answers)))
    queries = [{"id": number, "query": f"Question {number}?"} for number in range(300)]
    log = import_content(queries, joins={"y": path})
    assert [(row.id, row.outputs[0].text[:11]) for row in iter_rows(log)] == [
        (str(number), (f"Answer {number}. " * 2)[:11]) for number in range(300)
    ]
