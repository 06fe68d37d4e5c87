import json
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError

from annotation.logs.models import Log
from annotation.outputs.turns import Turn
from evalsite.core.errors import InputError


def encode_slots(*pairs):
    listed = [{"name": name, "value": value} for name, value in pairs]
    return json.dumps(listed, separators=(",", ":"), ensure_ascii=False)


@pytest.mark.parametrize(
    ("header", "models"),
    [
        ("query,y,x", {"x": "x", "y": "y"}),
        ("User Input,New Intent,Old Intent", {"old": "Old Intent", "new": "New Intent"}),
        ("用户问题,旧版意图,新版意图", {"旧版": "旧版意图", "新版": "新版意图"}),
        ("prompt,response1,response2", {"response1": "response1", "response2": "response2"}),
        ("utterance,rasa,luis", {"rasa": "rasa", "luis": "luis"}),
        ("question,answer,model_answer", {"x": "model_answer"}),
        ("question,response,edited_response", {"x": "response"}),
        ("question,response,response_language", {"x": "response"}),
        ("text,intent,predicted_intent", {"x": "predicted_intent"}),
        ("text,user_id,intent", {"x": "intent"}),
    ],
)
def test_columns_are_inferred_from_names(import_content, header, models):
    log = import_content(f"{header}\nhello,a,b\n")
    assert log.mapping["query"] == header.split(",")[0]
    assert log.mapping["models"] == [*models.items()]


def test_model_parts_are_grouped_by_name(import_content, read_columns):
    log = import_content('问题,意图,词槽,置信度,回复\n订票,book,城市=北京; 日期=明天,"0,9",好的\n')
    assert read_columns(log, "intent_0, slots_0, reply_0, ranking_0") == [
        (
            "book",
            encode_slots(("城市", "北京"), ("日期", "明天")),
            "好的",
            [{"intent": "book", "score": 0.9}],
        )
    ]


def test_slot_order_and_whitespace_are_normalized_but_repeats_are_kept(
    import_content, read_columns
):
    a, b = {"name": "a", "value": "1"}, {"name": "b", "value": "2"}
    parses = [
        {"intent": "go", "slots": [a, b]},
        {"intent": " go\t", "slots": [b, {"name": " a", "value": "1\u3000"}]},
        {"intent": {"name": "go"}, "slots": {"b": 2, "a": ["1"], "unfilled": ""}},
        json.dumps({"intent": "go", "entities": [{"type": "b", "filler": "2"}, a]}),
        {"intent": "go", "slots": [a, b, a]},
    ]
    found = read_columns(
        import_content([{"query": "q", "x": parse} for parse in parses]), "intent_0, slots_0"
    )
    assert found[:4] == [("go", encode_slots(("a", "1"), ("b", "2")))] * 4
    assert found[4] == ("go", encode_slots(("a", "1"), ("a", "1"), ("b", "2")))


def test_slots_sort_equally_in_every_notation(import_content, read_columns):
    pairs = [("a", "new york"), ("a", "new"), ("a b", "!"), ("a", "北京"), ("B", "}, {")]
    tidy = [{"name": name, "value": value} for name, value in pairs]
    other = [{"value": value, "entity": name} for name, value in pairs]
    log = import_content(
        [{"query": "q", "x": {"intent": "go", "slots": entry}} for entry in (tidy, other)]
    )
    assert read_columns(log, "slots_0") == [encode_slots(*sorted(pairs))] * 2


def test_slot_value_key_order_is_normalized(import_content, read_columns):
    sums = [{"amount": 5.5, "unit": "kg"}, {"unit": "kg", "amount": 5.5}]
    log = import_content(
        [{"query": "q", "intent": "buy", "slots": {"weight": entry}} for entry in sums]
    )
    assert (
        read_columns(log, "slots_0") == [encode_slots(("weight", '{"amount":5.5,"unit":"kg"}'))] * 2
    )


def test_similar_intent_spellings_are_noted(import_content):
    assert "“Pay” and “pay”" in import_content("query,x,y\nq,Pay,pay\n").get_notes()[0]


def test_absent_output_is_failed_and_empty_output_is_unparsed(import_content, read_columns):
    empty = ["", None, {}, {"intent": None}, {"intent": "", "slots": {"a": "b"}}, "None"]
    empty.append(float("nan"))
    log = import_content(
        [{"query": "q"}, *({"query": "q", "x": x} for x in empty)], unparsed=["none"]
    )
    assert read_columns(log, "intent_0, reply_0, slots_0") == [
        (None, None, ""),
        *[("", "", "")] * 7,
    ]
    assert "no output, stored as failed: 1." in log.get_notes()[0]


def test_absent_intent_inside_present_answer_is_unparsed(import_content, read_columns):
    answers = [{"nlu": {"intent": {"name": "go"}}}, {"nlu": {}}, {"nlu": {"intent": None}}, {}]
    log = import_content(
        [{"query": "q"} | entry for entry in answers], models={"x": "nlu.intent.name"}
    )
    assert read_columns(log, "intent_0") == ["go", "", "", None]


def test_json_reply_is_kept_as_text(import_content, read_columns):
    replies = ['{"name": "Bob"}', "{not json", "[1, 2]", "Sure, here you are."]
    log = import_content([{"query": "q", "x": reply} for reply in replies])
    assert read_columns(log, "reply_0") == replies


def test_confidence_below_threshold_is_unparsed_and_stays_ranked(import_content, read_columns):
    rows = "a,go,0.9\nb,go,0.8999999999999999\nc,go,\nd,NONE,1\ne,go,95%\n"
    log = import_content("query,x,x_score\n" + rows, threshold=0.9, unparsed=["NONE"])
    assert read_columns(log, "intent_0, ranking_0[1].score") == [
        ("go", 0.9),
        ("", 0.8999999999999999),
        ("go", None),
        ("", None),
        ("go", 0.95),
    ]


@pytest.mark.parametrize(
    "ranking",
    [
        {"c": 0.2, "b": 0.3, "other": 0.1, "a": 0.3},
        [["b", 0.3], ["c", 0.2], ["a", 0.3]],
        [{"name": n, "confidence": c} for n, c in [("c", 0.2), ("b", 0.3), ("a", 0.3)]],
        ["a", "b", "c"],
    ],
)
def test_ranking_is_sorted_by_score(import_content, read_columns, ranking):
    log = import_content([{"query": "q", "x": ranking}], unparsed=["other"])
    [(intent, ranked)] = read_columns(log, "intent_0, ranking_0")
    assert (intent, [entry["intent"] for entry in ranked]) == ("a", ["a", "b", "c"])


def test_paths_address_lists_serialized_cells_and_quoted_keys(import_content, read_columns):
    record = {"in": {"a.b": ["old", "new"]}, "out": '{"d": "tv", "acts": [{"n": "on"}]}'}
    options = {"query": 'in["a.b"][-1]', "models": {"x": "{out.d}/{out.acts[].n}"}}
    table = 'in,out\n"{}","{}"\n'.format(
        json.dumps(record["in"]).replace('"', '""'), record["out"].replace('"', '""')
    )
    assert read_columns(import_content(table, **options), "query, intent_0") == [("new", "tv/on")]
    assert read_columns(import_content([record], **options), "query, intent_0") == [
        ("new", "tv/on")
    ]


def test_names_and_values_are_escaped_in_sql(import_content, read_columns):
    options = {"query": "it's", "models": {"a\"'b": '"); --'}, "skip": ["it's=100%'"]}
    log = import_content("it's,\"\"\"); --\"\n100%',a\n1000',b\nc,'\n", unparsed=["'"], **options)
    assert read_columns(log, "query, intent_0") == [("1000'", "b"), ("c", "")]


@pytest.mark.parametrize("row_end", ["\n", "\r\n", None], ids=["LF", "CRLF", "JSON"])
@pytest.mark.parametrize(
    "name", ['Was it "good".', 'a.b"]c', "price {usd}", "__typename", "two\nlines", "two\r\nlines"]
)
def test_column_of_any_name_keeps_its_values(import_rows, name, row_end):
    content = [{"query": "hi", "x": "greet", name: "kept"}] * 2
    if row_end:
        header = 'query,x,"' + name.replace('"', '""') + '"'
        content = row_end.join([header, "hi,greet,kept", "hi,greet,kept", ""]).encode()
    assert [row.metadata for row in import_rows(content)] == [{name: "kept"}] * 2
    assert [row.query for row in import_rows(content, query=name)] == ["kept"] * 2


def test_expected_fold_reference_and_score_columns(import_content, read_columns):
    table = "query,label,fold,reference,bleu\na,go,1,Gone.,0.5\nb,oos,2,,n/a\nc,,,,\n"
    log = import_content(table, unparsed=["oos"], scores={"x.bleu": "bleu"})
    assert read_columns(log, "expected_intent, fold, reference, score_0") == [
        ("go", "1", "Gone.", 0.5),
        ("", "2", None, None),
        ("", None, None, None),
    ]


def test_context_column(import_content, read_columns):
    turns = [{"role": "assistant", "content": "Where to?"}, "Paris"]
    log = import_content(
        [{"query": "q", "history": history} for history in (turns, "[sigh] hi", [])]
    )
    assert [json.loads(text or "null") for text in read_columns(log, "context")] == [
        [{"role": "bot", "text": "Where to?"}, {"role": "", "text": "Paris"}],
        [{"role": "", "text": "[sigh] hi"}],
        None,
    ]


def test_context_from_conversation_id(import_rows):
    table = "session,query,intent,reply\n1,fly,book,Where to?\n2,hi,greet,Hello\n1,Paris,city,OK\n"
    assert [row.context for row in import_rows(table, conversation="session")] == [
        (),
        (),
        (Turn("user", "fly"), Turn("bot", "Where to?")),
    ]


def test_skip_filters_and_counts_rows(import_content, read_columns):
    table = "query,Type,x\nhi,text,a\nOK,Button,b\n/restart,text,c\nbye,text,d\n"
    log = import_content(table, skip=["type=button", "query=/*"])
    assert read_columns(log, "row, query") == [(1, "hi"), (2, "bye")]
    assert log.get_notes() == ["Rows left out by the filter: 2."]
    assert read_columns(import_content(table, skip=["type!=button"])) == ["OK"]


def test_counts_with_thousands_separators(import_content):
    assert import_content("query;count\nhi;1 200\nbye;3\n").row_count == 1203
    log = import_content("query;count\nhi;1.200\nbye;3\n")
    assert (log.row_count, log.metadata_names) == (2, ["count"])
    assert "“1.200” is not a whole number" in log.get_notes()[0]


def test_time_formats(import_content, read_columns, settings):
    settings.TIME_ZONE = "Asia/Shanghai"
    times = [
        *["2025-01-31 14:30", "2025-01-31T06:30:00Z", "2025-01-31T07:30:00+01:00"],
        *["2025/1/31 14:30:00", "2025年1月31日 14:30", "31/01/2025 2:30 PM", "31 Jan 2025 14:30"],
        *["1738305000", "1738305000000", "45688.6041666667", "20250131143000"],
    ]
    log = import_content("query,time\n" + "".join(f"q,{time}\n" for time in [*times, ""]))
    assert read_columns(log, "time") == [datetime(2025, 1, 31, 6, 30)] * len(times) + [None]
    assert log.period_start == log.period_end == datetime(2025, 1, 31, 6, 30, tzinfo=UTC)


def test_ambiguous_date_order_is_refused(import_content, read_columns):
    table = "query,date\na,01/02/2025\n"
    with pytest.raises(InputError, match=r"01/02/2025.*--date-order"):
        import_content(table)
    assert read_columns(import_content(table, date_order="dmy"), "month(time)") == [2]
    assert read_columns(import_content(table + "b,01/31/2025\n"), "month(time)") == [1, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model x=nope", "no column “nope”. The file has: query, x, c, when, s"),
        ("--model x=x --confidence x=c", "Line 3: “high” is not a number"),
        ("--model x=x --confidence z=c", "no model “z”"),
        ("--model x=x --slots x=s", "Line 3: .*a.*1.* is not a list of slots"),
        ("--time when", "Line 3: “soon” is not a time"),
        ("--threshold 0.5", "needs a column of confidences"),
        ("--model x=x --model x=c", "twice"),
        ("--model query=x", "cannot be the name"),
        ("--skip query=*", "every row"),
        ("--skip button", "COLUMN=VALUE"),
        ("--output-type x=text", "--output-type must be one of parse, reply, results"),
        ("--drop nope", "no column “nope”"),
        ("--drop c --id c", "both used and dropped"),
        ("--count c", "Line 3: “high” is not a whole number"),
        ("--passages x=c --output-type parse", "Only replies have passages"),
        ("--messages c2", "no conversation .* at “c2”"),
        ("--records c", "no list of records at “c”"),
        ("--turns first", "--turns must be one of all, last"),
        ("--time-zone Mars", "--time-zone must be"),
        ("--project a/b", "A name starts with"),
    ],
)
def test_invalid_option_is_named_in_error(run_command, write_file, options, cause):
    path = write_file("a.csv", "query,x,c,when,s\na,go,1,2025-01-01,\nb,go,high,soon,[{'a': 1}]\n")
    with pytest.raises(CommandError, match=cause):
        run_command("import_log", path, "--name", "a", *options.split())
    assert not Log.objects.exists()


def test_project_settings_are_reused(import_content, read_columns):
    options = {"query": "q1", "models": {"b": "m2", "a": "m1"}, "unparsed": ["?"]}
    import_content("q1,m1,m2\nhi,x,y\n", project="shop", skip=["q1=OK"], **options)
    log = import_content("m2,q1,m1\n?,bye,go\ngo,OK,go\n", project="shop")
    assert (log.model_names, read_columns(log, "query, intent_0")) == (["b", "a"], [("bye", "")])
    with pytest.raises(InputError, match="hold the query"):
        import_content("q1,m1,m2\nhi,x,y\n", project="another")


def test_duplicate_file_is_noted_and_duplicate_name_refused(import_content):
    import_content("query\nhi\n", name="first")
    assert import_content("query\nhi\n").get_notes() == [
        "The same file was imported before, as “first”."
    ]
    with pytest.raises(InputError, match="in use"):
        import_content("query\nbye\n", name="first")


def test_intents_are_created_only_for_parses(import_content):
    log = import_content(
        'query,x,y,label\nhi,greet,"Hello, how can I help?",hello\nbye,,See you soon!,\n'
    )
    assert [intent.name for intent in log.project.intents.all()] == ["greet", "hello"]
    assert log.reply_models == ["y"]


def test_public_data_sets(shared_directory, run_command, read_columns):
    def import_file(file, *options):
        run_command(
            "import_log",
            shared_directory / "data" / file,
            "--name",
            file.replace("/", "-"),
            *options,
        )
        return Log.objects.first()

    release = import_file("hint3/release.csv")
    rasa = import_file("hint3/rasa.csv", "--unparsed", "NO_NODES_DETECTED", "--threshold", "0.5")
    assert read_columns(rasa, "query, intent_0") == read_columns(release, "query, intent_0")
    bert = import_file("hint3/bert-ranking.jsonl", "--unparsed", "NO_NODES_DETECTED")
    assert read_columns(bert, "count_if(ranking_0[2].intent = expected_intent)") == [27]
    slurp = import_file("slurp/release.jsonl")
    assert read_columns(slurp, "count_if((intent_0, slots_0) <> (intent_1, slots_1))") == [1199]
    sfres = import_file("unieval/sfres.json", "--score", "scores.naturalness")
    assert read_columns(sfres, "count(reference), count(reply_0), count(score_0)") == [(1181,) * 3]
    assert import_file("pandalm/testset.json").reply_models == ["response1", "response2"]
