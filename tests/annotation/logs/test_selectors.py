import hashlib
import random
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import product

import pytest

from annotation.logs import selectors
from annotation.logs.mapping.spec import OutputPaths
from annotation.logs.models import Log
from annotation.logs.selectors import LogDeletedError, Row, Selection, StatusCounts
from annotation.logs.services import create_derived_log, create_log
from annotation.logs.transform import assembly
from annotation.logs.transform.responses import parse_responses
from annotation.outputs.turns import Turn
from annotation.outputs.types import (
    Candidate,
    Document,
    Failed,
    NotAsked,
    Parse,
    Reply,
    ResultList,
    Slot,
    ToolCall,
)
from evalsite.core.errors import InputError

pytestmark = pytest.mark.django_db

FIRST, SECOND = Document("Open at 9.", "Hours", "https://example.com/"), Document("Closed.")
DAY, CITY = Slot("day", "Mon", "Monday"), Slot("city", '北京 "x"')
OUTPUTS = {
    "parse": [
        Parse(),
        Parse("", reply="Sorry?", ranking=(Candidate("book", 0.1),)),
        Parse("book"),
        Parse("book", reply="Booked."),
        Parse("book", (CITY, DAY), ranking=(Candidate("book", 0.9), Candidate("pay", 0.1))),
        Parse("book", (DAY,)),
    ],
    "reply": [
        Reply(),
        Reply(passages=(FIRST,)),
        Reply("Yes."),
        Reply("Yes.", reasoning="Hmm."),
        Reply("Yes.", refusal=True),
        Reply("Yes.", passages=(FIRST,)),
        Reply(tool_calls=(ToolCall("f", '{"a": 1, "b": 2}', "ok", "Wait."),)),
        Reply(tool_calls=(ToolCall("f", '{"a": 2}'),)),
    ],
    "results": [ResultList(), *map(ResultList, [(FIRST,), (FIRST, SECOND), (SECOND, FIRST)])],
}


def store_rows(rows, output_type="parse", models="xy", name="log", **options):
    output_types = dict.fromkeys(models, output_type)
    return create_log(rows, name=name, project="bot", output_types=output_types, **options)


@pytest.mark.parametrize("output_type", OUTPUTS)
def test_sql_agrees_with_python_on_equality_and_status(output_type):
    outputs = [*OUTPUTS[output_type], Failed("HTTP 500"), NotAsked()]
    pairs = list(product(outputs, repeat=2))
    log = store_rows([Row(query="q", outputs=pair) for pair in pairs], output_type)
    assert repr([row.outputs for row in selectors.iter_rows(log)]) == repr(pairs)
    expected = [
        number
        for number, (x, y) in enumerate(pairs, 1)
        if x.is_answered and y.is_answered and x != y
    ]
    assert [row.number for row in selectors.iter_rows(log, Selection(differing=True))] == expected
    counts = selectors.count_rows(log)
    statuses = [y.status for _x, y in pairs]
    assert counts.statuses[1] == StatusCounts(
        *map(statuses.count, ("ok", "unparsed", "failed", "not_asked"))
    )
    assert counts.answered_count == len(OUTPUTS[output_type]) ** 2
    assert counts.differing_count == len(expected)
    assert counts.ok_counts[0] == sum(x.status == "ok" and y.is_answered for x, y in pairs)


def test_parses_can_be_compared_by_reply():
    log = store_rows([Row(query="q", outputs=(Parse("a", reply="Hi"), Parse("a")))])
    selection = Selection(as_replies=True, models=["y", "x"])
    assert selectors.count_rows(log).differing_count == 0
    assert selectors.count_rows(log, selection).differing_count == 1
    assert selectors.get_rows(log, [1], selection)[0].outputs == (Reply("a"), Reply("Hi"))


def test_result_lists_are_cut_before_comparison():
    outputs = (ResultList((FIRST,)), ResultList((FIRST, SECOND)))
    log = store_rows([Row(query="q", outputs=outputs)], "results")
    differing = [selectors.count_rows(log, Selection(top_k=k)).differing_count for k in (1, 2)]
    assert differing == [0, 1]
    assert selectors.get_rows(log, [1], Selection(top_k=1))[0].outputs == (outputs[0],) * 2


def test_rows_keep_every_field():
    row = Row(
        number=1,
        id="007",
        query="a\\u0000 b",
        context=(Turn("system", "Be brief."), Turn("bot", "Hi", (ToolCall("f"),))),
        time=datetime(2025, 1, 31, 12, tzinfo=UTC),
        reference="ref",
        expected=Parse("book", (Slot("day", "Mon"),)),
        fold="1",
        scores={"bleu": 0.5},
        metadata={"channel": "app"},
    )
    rows = [row, Row(query="a\0\ud83d", context=(Turn("user", "b\0"),))]
    log = store_rows(rows, models="", score_names=["bleu"], metadata_names=["channel"])
    second, first = selectors.get_rows(log, [2, 1])
    assert (first, second.query, second.metadata) == (row, "a\ufffd", {"channel": ""})
    assert second.context == (Turn("user", "b"),)
    assert (log.row_count, log.has_ids, log.period_start) == (2, True, row.time)


@pytest.fixture
def traffic_log():
    rows = [
        Row(
            query=f"q{number % 3}" * (number != 9),
            context=(Turn("user", "hi"),) * (number == 4),
            time=datetime(2025, 1, number, 20, tzinfo=UTC),
            metadata={"channel": ("", "web's", "app", "app")[number % 4]},
            outputs=(Parse("a"), Parse("ab"[number % 2])),
        )
        for number in range(1, 10)
    ]
    return store_rows(rows, metadata_names=["channel"])


def test_metadata_filters_and_groups(traffic_log):
    groups = selectors.count_rows_by(traffic_log, "channel")
    counts = [(value, group.row_count, group.differing_count) for value, group in groups.items()]
    assert counts == [("app", 4, 2), ("web's", 3, 3), ("", 2, 0)]
    assert selectors.get_metadata(traffic_log, "channel", [1, 4]) == {1: "web's", 4: ""}
    assert len(selectors.get_metadata(traffic_log, "channel", range(2, 3000))) == 8
    assert selectors.count_rows(traffic_log, Selection(where={"channel": "web's"})).row_count == 3
    assert selectors.count_intents(traffic_log, ["x", "y"]) == {("a", "a"): 4, ("a", "b"): 5}
    with pytest.raises(InputError, match=r"“city”.*channel"):
        selectors.count_rows(traffic_log, Selection(where={"city": "Paris"}))


def test_dates_are_in_the_site_time_zone(traffic_log, settings):
    settings.TIME_ZONE = "Asia/Shanghai"
    selection = Selection(since=date(2025, 1, 3), until=date(2025, 1, 4))
    assert [row.number for row in selectors.iter_rows(traffic_log, selection)] == [2, 3]
    assert (
        selectors.count_rows(traffic_log, Selection(since=date.min, until=date.max)).row_count == 9
    )


def test_sample_order_is_the_md5_of_seed_and_row(traffic_log):
    order = sorted(range(1, 10), key=lambda row: hashlib.md5(f"7:{row}".encode()).hexdigest())
    assert selectors.sample_rows(traffic_log, seed=7) == order
    differing = selectors.sample_rows(traffic_log, Selection(differing=True), seed=7, limit=2)
    assert differing == [row for row in order if row % 2][:2]


def test_rows_are_grouped_by_query(traffic_log):
    groups = selectors.group_rows_by_query(traffic_log, with_context=False)
    assert groups == [[1, 4, 7], [2, 5, 8], [3, 6]]
    groups = selectors.group_rows_by_query(traffic_log, numbers=[1, 4, 7, 9], with_context=True)
    assert groups == [[1, 7], [4]]


def test_replay_sample_of_first_release_separates_failed_from_not_asked():
    log = store_rows([Row(query="q" * (n > 0), outputs=(Failed(),)) for n in range(20)], models="y")
    log.replay_samples = {"y": {"seed": 3, "size": 5}}
    asked = selectors.sample_rows(
        log, Selection(has_query=True), seed=3, limit=5, numeric_order=True
    )
    failed = [row.number for row in selectors.iter_rows(log) if row.outputs == (Failed(),)]
    assert failed == sorted(asked)
    assert selectors.count_rows(log).statuses == (StatusCounts(0, 0, 5, 15),)


def test_derived_log_adds_and_patches_outputs_in_batches(traffic_log, monkeypatch):
    monkeypatch.setattr(assembly, "BATCH_SIZE", 500)
    monkeypatch.setattr(selectors, "BATCH_SIZE", 2500)
    new_outputs = [([1, 7], Reply("Hi")), ([3], Failed("timeout")), ([9], Reply())]
    random.Random(0).shuffle(new_outputs)
    outputs = {"z": new_outputs, "x": [([2], Parse("c"))]}
    log = create_derived_log(traffic_log, name="next", outputs=outputs, output_types={"z": "reply"})
    added = {number: output for numbers, output in new_outputs for number in numbers}
    expected = [
        replace(
            row,
            outputs=(
                Parse("c") if row.number == 2 else row.outputs[0],
                row.outputs[1],
                added.get(row.number, NotAsked()),
            ),
        )
        for row in selectors.iter_rows(traffic_log)
    ]
    assert list(selectors.iter_rows(Log.objects.get(pk=log.pk))) == expected
    assert selectors.count_rows(log).statuses[2] == StatusCounts(2, 1, 1, 5)


def test_failed_callback_stores_nothing(traffic_log, list_stored_files):
    def fail(log):
        raise InputError("cancelled")

    source = store_rows([Row(query="q")], models="", name="source")
    files = list_stored_files()
    with pytest.raises(InputError, match="cancelled"):
        create_derived_log(source, name="next", outputs={}, output_types={}, on_create=fail)
    assert (list_stored_files(), Log.objects.filter(name="next").exists()) == (files, False)


def test_deletion_during_a_read_completes_it_and_refuses_the_next(traffic_log, monkeypatch):
    monkeypatch.setattr(selectors, "BATCH_SIZE", 2500)
    rows = selectors.iter_rows(traffic_log)
    next(rows)
    Log.objects.get(pk=traffic_log.pk).delete_files()
    assert len(list(rows)) == 8
    with pytest.raises(LogDeletedError):
        selectors.count_rows(traffic_log)


def test_responses_are_parsed_like_cells():
    responses = ['{"i": "book", "c": 0.9}', '{"i": "book", "c": 0.1}', '{"i": "a", "c": "x"}', "{}"]
    paths = OutputPaths("i", confidence="c")
    outputs = parse_responses([("q", text) for text in responses], paths, threshold=0.5)
    assert list(outputs) == [Parse("book"), Parse(), Failed(), Failed()]
    assert list(parse_responses([], paths)) == []
