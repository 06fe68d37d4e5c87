import pytest
from django.utils import translation

from annotation.logs import search, services
from annotation.logs.browsing import clip_text
from annotation.logs.models import Intent, Log
from annotation.logs.selectors import Row
from annotation.outputs.turns import Turn
from annotation.outputs.types import Document, Failed, NotAsked, Parse, Reply, Slot, ToolCall
from evalsite.core.errors import InputError

TABLE = "query,x,y\nhi,greet,greet\nhi,greet,\n<b>100%</b>,pay,refund\n"
CALL = ToolCall("set_light", '{"room": "hall", "level": 2}', "Lamp lit")


def store_rows(rows, output_type, **options):
    options |= {"name": "a", "project": "shop", "output_types": dict.fromkeys("xy", output_type)}
    return services.create_log(rows, **options)


def find_rows(client, **parameters):
    return [row.number for row in client.get("/logs/a/rows/", parameters).context["table"].rows]


def test_overview_counts_rows(admin_client, import_content):
    summary = admin_client.get(import_content(TABLE).get_absolute_url()).context["summary"]
    assert (summary["distinct_query_count"], summary["differing_count"]) == (2, 2)
    assert summary["queries"] == [{"text": "hi", "count": 2, "share": 2 / 3}]
    assert [model["rate"] for model in summary["models"]] == [1, 2 / 3]
    assert summary["differing_reply_count"] is None


def test_overview_counts_differing_replies_of_equal_parses(admin_client):
    outputs = (Parse("greet", reply="Hi"), Parse("greet", reply="Hello"))
    store_rows([Row(query="hi", outputs=outputs)] * 5, "parse")
    page = admin_client.get("/logs/a/")
    assert page.context["summary"]["differing_reply_count"] == 5
    assert "Rows whose replies differ" in page.text
    assert find_rows(admin_client, show="differing_replies") == [1, 2, 3, 4, 5]


def test_parses_are_searched_as_displayed(admin_client):
    parses = [Parse("book", (Slot("city", 'Le "Mans"'), Slot("day", "Mon"))), Parse(), Failed()]
    queries = ["HI", "100%", "a value"]
    rows = [Row(query=q, outputs=(Parse("book"), y)) for q, y in zip(queries, parses, strict=True)]
    store_rows(rows + [Row(query="more", outputs=(Parse("pay"),) * 2)] * 52, "parse")
    for text in ("hi", "day=mon", "day = Mon", parses[0].to_text()):
        assert find_rows(admin_client, text=text) == [1]
    assert find_rows(admin_client, text="value") == [3]
    assert (
        find_rows(admin_client, text="name") == find_rows(admin_client, text="' OR true --") == []
    )
    assert find_rows(admin_client, text="%") == find_rows(admin_client, show="unparsed") == [2]
    assert find_rows(admin_client, show="differing") == [1, 2]
    assert find_rows(admin_client, show="missing") == [3]
    assert find_rows(admin_client, model="y", intent="book") == [1]
    assert find_rows(admin_client, text="more", page=2, show="unknown") == [54, 55]


def test_long_search_continues_in_later_requests(admin_client, monkeypatch):
    monkeypatch.setattr(search, "MAX_SCAN_SECONDS", 0)
    monkeypatch.setattr(search, "CHUNK_SIZE", 1)  # one row per request
    queries = ["tea", "milk", "green tea"]
    store_rows([Row(query=query, outputs=(Reply("No."),) * 2) for query in queries], "reply")
    assert [find_rows(admin_client, text="tea") for _request in range(4)] == [
        [1],
        [1],
        [1, 3],
        [1, 3],
    ]
    pages = [admin_client.get("/logs/a/rows/", {"text": "coffee"}).text for _request in range(3)]
    assert ["Searching" in page for page in pages] == [True, True, False]
    assert ["No row matches" in page for page in pages] == [False, False, True]


@pytest.fixture
def reply_log(db):
    replies = [Reply("Done.", (CALL,), (Document("Opens at nine"),)), Reply(), Failed(), NotAsked()]
    rows = [
        Row(
            id=f"trace-{index}",
            query="Lights on",
            context=(Turn("system", "Be brief."),),
            outputs=(Reply("No."), reply),
            metadata={"a=b": ("app", "", "web", "web")[index]},
        )
        for index, reply in enumerate(replies)
    ]
    return store_rows(rows, "reply", metadata_names=["a=b"])


def test_replies_ids_and_metadata_are_searched_and_filtered(admin_client, reply_log):
    for text in (CALL.to_text(), "room = hall", "lamp", "NINE", "trace-0", "app"):
        assert find_rows(admin_client, text=text) == [1]
    assert find_rows(admin_client, text="arguments") == []
    assert find_rows(admin_client, where=["", "a=b=web"]) == [3, 4]
    assert find_rows(admin_client, where="a=b=") == [2]
    assert find_rows(admin_client, where="a=b=web", show="not_asked") == [4]
    assert find_rows(admin_client, show="failed") == [3]


def test_pages_of_replies_have_no_parse_wording(admin_client, reply_log):
    overview, rows = admin_client.get("/logs/a/").text, admin_client.get("/logs/a/rows/").text
    assert "parse" not in (overview + rows).lower().replace("=unparsed", "").replace(
        '"unparsed', ""
    )
    assert "Rows that differ" not in overview
    for text in ("1 empty", "1 failed", "1 not asked", "?where=a%3Db%3Dweb"):
        assert text in overview


def test_row_page_shows_the_whole_row(admin_client, reply_log):
    page = admin_client.get("/logs/a/rows/1/").text
    for text in ("Be brief.", "Lamp lit", "Opens at nine", "trace-0", "app"):
        assert text in page
    assert {admin_client.get(f"/logs/a/rows/{number}/").status_code for number in (0, 5)} == {404}


def test_page_of_long_rows_is_small(admin_client):
    text = "'长\"" * 5000
    row = Row(id=text, query=text, reference=text, outputs=(Reply(text),) * 2, metadata={"m": text})
    store_rows([row] * 60, "reply", metadata_names=["m"])
    assert len(admin_client.get("/logs/a/rows/").content) < 200_000
    assert (
        clip_text("a" * 999 + " Needle " + "b" * 999, "needle", 24) == "…a Needle " + "b" * 15 + "…"
    )


def test_export_and_original_are_downloads(admin_client, import_content):
    log = import_content(TABLE, name="三月")
    export = admin_client.get("/logs/三月/export/?format=jsonl")
    assert export["Content-Disposition"].startswith("attachment")
    assert len(export.getvalue().splitlines()) == 3
    original = admin_client.get("/logs/三月/original/")
    assert original["Content-Disposition"] == 'attachment; filename="log.csv"'
    assert original.getvalue().decode() == TABLE

    log.delete_files()  # as a concurrent deletion would
    assert admin_client.get("/logs/三月/export/").status_code == 302
    assert {
        admin_client.get(f"/logs/三月/{page}").status_code for page in ("rows/", "original/")
    } == {404}


def test_import_notes_are_in_the_language_of_the_reader(db):
    with translation.override("zh-hans"):
        log = store_rows([Row(query="q", outputs=(Parse("a"), Failed()))], "parse")
        assert "Rows on which" not in log.get_notes()[0]
    assert Log.objects.get().get_notes()[0].startswith("Rows on which y has no output")


def test_settings_are_validated_and_saved(admin_client, import_content):
    log, _other = import_content(TABLE, name="a"), import_content(TABLE, name="b")
    data = {"name": "a", "kind": "test_set", "archived": "on", "period_start": "2025-02-01T00:00"}
    data["period_end"] = "2025-02-07"
    assert (
        "ends before"
        in admin_client.post("/logs/a/settings/", data | {"period_end": "2025-01-01"}).text
    )
    assert (
        admin_client.post("/logs/a/settings/", data | {"name": "b"}).context["form"].errors["name"]
    )
    assert admin_client.post("/logs/a/settings/", data | {"name": "c"}).url == "/logs/c/"
    log.refresh_from_db()
    assert (log.archived, log.kind, log.period_end.day) == (True, "test_set", 7)
    log.name = "b"
    with pytest.raises(InputError, match="in use"):
        services.update_log(log, ["name"])


def test_deletion_needs_an_admin_and_removes_the_files(
    admin_client,
    create_client,
    engineer,
    import_content,
    list_stored_files,
    django_capture_on_commit_callbacks,
):
    import_content(TABLE, name="a")
    assert create_client(engineer).post("/logs/a/delete/").status_code == 403
    assert admin_client.get("/logs/a/delete/").status_code == 200
    assert len(list_stored_files()) == 2
    with django_capture_on_commit_callbacks(execute=True):
        admin_client.post("/logs/a/delete/")
    assert not (Log.objects.exists() or list_stored_files())


def test_intents_page_keeps_everything_that_was_typed(open_page, admin, import_content):
    import_content(TABLE, project="shop")
    Intent.objects.filter(name="pay").update(meaning="Pays")
    page = open_page(admin)
    page.goto("/projects/shop/intents/")
    Intent.objects.filter(name="refund").delete()
    page.fill("[aria-label='Meaning: greet']", "Says hello")
    page.fill("[name=name]", "pay")
    page.fill("[name=meaning]", "Other")
    Intent.objects.filter(name="pay").update(meaning="Pays by card")
    page.click("button:text-is('Add')")
    page.wait_for_selector(".notice.error:has-text('Pays by card')")
    page.fill("[name=meaning]", "")
    page.click("button:text-is('Add')")
    page.wait_for_selector(".notice.success")
    page.fill("[name=name]", "bye")
    page.click("button:text-is('Save')")
    page.wait_for_selector("th:text-is('bye')")
    meanings = dict(Intent.objects.values_list("name", "meaning"))
    assert meanings == {"bye": "", "greet": "Says hello", "pay": "Pays by card"}
