import json
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from annotation.logs.imports import import_log
from annotation.logs.models import Log, Upload
from annotation.logs.selectors import iter_rows
from annotation.logs.uploads import delete_expired_uploads
from annotation.outputs.types import Failed, Parse, Reply
from evalsite.jobs.models import Job
from evalsite.pages.imports import preview as preview_module
from evalsite.pages.imports import services
from tests.support.users import FormParser

TABLE = "query,x,y\nhi,greet,greet\nhi,greet,\n<b>100%</b>,pay,refund\n"
SAMPLE_DIRECTORY = Path(__file__).parents[3] / "data" / "logs"


def upload_file(client, content=TABLE, name="week 1.csv", project="shop", **others):
    files = [SimpleUploadedFile(f"{key}.csv", text.encode()) for key, text in others.items()]
    file = SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)
    return client.post("/upload/", {"file": file, "project": project, "others": files}, follow=True)


def submit_preview(client, page, **changes):
    data = FormParser(page.text).values | changes
    return client.post(page.request["PATH_INFO"], data, follow=True)


def accept_preview(client, page, **changes):
    return submit_preview(client, page, **changes, **{"import": ""})


def get_outputs(page):
    return [row.outputs for row in iter_rows(page.context["log"])]


def test_import_stores_the_log_and_deletes_the_upload(
    admin_client, settings, tmp_path, django_capture_on_commit_callbacks
):
    settings.MEDIA_ROOT = tmp_path
    preview = upload_file(admin_client)
    assert "&lt;b&gt;100%&lt;/b&gt;" in preview.text
    assert not Log.objects.exists()
    with django_capture_on_commit_callbacks(execute=True):
        log = accept_preview(admin_client, preview).context["log"]
    assert (log.name, log.project.name, log.model_names) == ("week 1", "shop", ["x", "y"])
    assert {path.parent.name for path in tmp_path.rglob("*") if path.is_file()} == {"logs"}


def test_repeated_import_leads_to_the_same_log(admin_client):
    preview = upload_file(admin_client)
    stale_upload = Upload.objects.get()
    log = accept_preview(admin_client, preview).context["log"]
    assert accept_preview(admin_client, preview, name="second tab").context["log"] == log
    assert admin_client.get(preview.request["PATH_INFO"]).url == log.get_absolute_url()
    # A concurrent request has loaded the upload before the first one completes it.
    options = services.ImportOptions("other", "shop", "traffic")
    assert services.import_upload(stale_upload, options) == log.get_absolute_url()
    assert Log.objects.count() == 1


@pytest.mark.parametrize(
    "file",
    [
        *("chat-with-two-completions.jsonl", "chat-tools-refusal-image.jsonl", "span-table.csv"),
        *("nested-results.json", "rasa-entity-errors.json", "rasa-external-events.jsonl"),
        *("two-header-rows.xlsx", "counts-and-total.csv"),
    ],
)
def test_page_and_command_agree(admin_client, file):
    path = SAMPLE_DIRECTORY / file
    page_log = accept_preview(
        admin_client, upload_file(admin_client, path.read_bytes(), file)
    ).context["log"]
    assert list(iter_rows(page_log)) == list(iter_rows(import_log(path, name="command")))


def test_corrections_survive_a_reload_and_are_remembered(admin_client):
    preview = upload_file(admin_client, "said,guess\nhi,greet\nOK,none\n")
    assert "No column is known to hold the query" in preview.text
    changes = {"models-0-name": "live", "models-0-path": "guess", "kind": "test_set"}
    submit_preview(admin_client, preview, choice="query=said", unparsed="none", **changes)
    accept_preview(admin_client, admin_client.get(preview.request["PATH_INFO"]))
    page = accept_preview(admin_client, upload_file(admin_client, "said,guess\nbye,none\n"))
    log = page.context["log"]
    assert (log.name, log.kind, log.model_names) == ("week 1-2", "test_set", ["live"])
    assert get_outputs(page) == [(Parse(),)]


def test_changing_the_project_applies_its_settings(admin_client, write_file):
    import_log(write_file("a.csv", TABLE), name="earlier", project="bank", unparsed=["greet"])
    page = accept_preview(admin_client, upload_file(admin_client), project="bank")
    assert "Settings of earlier" in page.text  # shown before anything is imported
    assert get_outputs(accept_preview(admin_client, page))[0] == (Parse(), Parse())


def test_preview_is_computed_again_only_if_an_input_changes(admin_client, monkeypatch):
    trials, inspect_table = [], preview_module.inspect_table
    monkeypatch.setattr(
        preview_module, "inspect_table", lambda log: trials.append(inspect_table(log))
    )
    page = upload_file(admin_client, TABLE + ",a,b\n")
    url = page.request["PATH_INFO"]
    assert admin_client.get(url).context["preview"].table.rows == page.context["preview"].table.rows
    assert len(trials) == 1
    assert "Rows without a query" in page.text
    assert (
        "Rows without a query"
        not in admin_client.get(url, headers={"Accept-Language": "zh-hans"}).text
    )
    assert "left out by the filter: 2" in submit_preview(admin_client, page, skip="x=greet").text
    assert 'value="other"' in submit_preview(admin_client, page, skip="x=greet", name="other").text
    assert len(trials) == 3


def test_reloaded_preview_follows_the_remembered_settings(admin_client, write_file):
    url = upload_file(admin_client).request["PATH_INFO"]
    log = import_log(write_file("a.csv", TABLE), name="earlier", project="shop")
    assert "Settings of earlier" in admin_client.get(url).text
    log.delete()
    assert "Settings of" not in admin_client.get(url).text


def test_other_projects_settings_are_not_shown(create_client, outsider, write_file):
    import_log(write_file("a.csv", TABLE), name="secret", project="bank")
    client = create_client(outsider)
    page = submit_preview(client, upload_file(client, project="own"), project="bank")
    assert "secret" not in page.text
    assert page.context["form"].errors["project"]


def test_choice_of_records_infers_the_columns(admin_client):
    document = {
        "dev": [{"prompt": "a", "response": "A."}],
        "test": [{"prompt": "b", "response": "B."}],
    }
    preview = upload_file(admin_client, json.dumps(document), "a.json")
    assert 'value="records=test"' in preview.text
    page = accept_preview(
        admin_client, submit_preview(admin_client, preview, choice="records=test")
    )
    assert get_outputs(page) == [(Reply("B."),)]


def test_output_type_and_dropped_columns_can_be_chosen(admin_client):
    preview = upload_file(admin_client, "query,x,user,app\nhi,greet,Ann,web\n")
    assert "x: Intents" in preview.text
    log = accept_preview(admin_client, preview, drop="user", **{"models-0-type": "reply"}).context[
        "log"
    ]
    assert (log.output_types, log.metadata_names) == ({"x": "reply"}, ["app"])


def test_joined_files_keep_their_model_names(admin_client):
    main, old, new = "id,query\n1,hi\n2,bye\n", "id,intent\n2,b\n1,a\n", "id,intent\n1,A\n"
    preview = upload_file(admin_client, main, old=old, new=new)
    assert "stored as failed: 1" in preview.text
    expected = [(Parse("a"), Parse("A")), (Parse("b"), Failed())]
    assert get_outputs(accept_preview(admin_client, preview)) == expected
    page = accept_preview(
        admin_client, upload_file(admin_client, main, new_week_2=new, old_week_2=old)
    )
    assert (page.context["log"].model_names, get_outputs(page)) == (["old", "new"], expected)


def test_name_in_use_keeps_the_corrections(admin_client, write_file):
    import_log(write_file("a.csv", TABLE), name="taken")
    page = accept_preview(admin_client, upload_file(admin_client), name="taken", unparsed="pay")
    assert "is in use" in page.text
    assert accept_preview(admin_client, page, name="free").context["log"].mapping["unparsed"] == [
        "pay"
    ]


@pytest.mark.parametrize("content", ["", "\0\1\2\3" * 99])
def test_unreadable_file_is_not_kept(admin_client, content):
    page = upload_file(admin_client, content)
    assert "The file is empty" in page.text or "not a table" in page.text
    assert not Upload.objects.exists()


def test_failed_job_keeps_its_file_and_mapping(
    transactional_db, admin_client, monkeypatch, immediate_jobs
):
    monkeypatch.setattr(services, "MAX_INLINE_BYTES", 10)
    table = "query,x,time\n" + "hi,a,2026-01-01\n" * 3000 + "hi,a,soon\n"
    page = accept_preview(
        admin_client, upload_file(admin_client, table), name="large", unparsed="a"
    )
    assert "Line 3002: “soon” is not a time" in page.text
    assert "Importing large" in admin_client.get("/", follow=True).text
    preview = admin_client.get(Job.objects.get().return_url)
    assert "Line 3002" in preview.text
    log = accept_preview(admin_client, preview, time="").context["log"]
    assert (log.name, log.row_count, log.mapping["unparsed"]) == ("large", 3001, ["a"])
    jobs = Job.objects.order_by("pk").values_list("state", "dismissed")
    assert list(jobs) == [("failed", True), ("done", False)]


def test_previews_are_private_expire_and_stay_out_of_backups(
    admin_client, create_client, engineer, monkeypatch
):
    monkeypatch.setattr(services, "MAX_INLINE_BYTES", 10)
    url = upload_file(admin_client, y="y\na\nb\nc\n").request["PATH_INFO"]
    assert create_client(engineer).get(url).status_code == 404
    preview = upload_file(admin_client, name="waiting.csv")
    accept_preview(admin_client, preview)
    accept_preview(admin_client, preview, name="second tab")
    assert Job.objects.count() == 1
    assert [u.name for u in Upload.get_backup_queryset(Upload.objects.all())] == ["waiting.csv"]
    Upload.objects.update(created_at=timezone.now() - timedelta(days=2))
    delete_expired_uploads()
    assert [upload.name for upload in Upload.objects.all()] == ["waiting.csv"]


def test_preview_follows_corrections_in_a_browser(open_page, admin, write_file):
    page = open_page(admin)
    page.goto("/upload/")
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"text {n}"} for n in range(4)]
    page.set_input_files("[name=file]", write_file("week.json", json.dumps({"messages": messages})))
    page.click("button:text-is('Preview')")
    page.fill("[name=skip]", "query=text 0")
    page.keyboard.press("Tab")
    page.wait_for_selector("#preview :text('Rows left out by the filter: 1.')")
    page.select_option("[name=turns]", "last")
    page.wait_for_selector("#preview :text('Rows left out')", state="detached")
    assert page.input_value("[name=skip]") == "query=text 0"
    page.dblclick("button:text-is('Import')")
    page.wait_for_url("**/logs/week/")
    log = Log.objects.get()
    assert (log.row_count, log.mapping["turns"]) == (1, "last")
