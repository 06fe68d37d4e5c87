"""Kinds of fault that other labelling tools have published advisories for.

`test_roles.py` has the checks of roles and objects, and `ops/` those of keys and static files.
"""

import csv
import io
import socket
from datetime import datetime
from pathlib import Path

import httpx
import pytest
from django.core.wsgi import get_wsgi_application

from annotation.logs.models import Log, Upload
from tests.support.site import sign_in
from tests.support.users import crawl_site

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(1)>"


@pytest.fixture
def http_client(transactional_db, admin):
    transport = httpx.WSGITransport(get_wsgi_application())
    return sign_in("http://testserver/", "admin", transport=transport)


@pytest.fixture
def study(make_study, run_command, write_file):
    study = make_study([(f"{MARKUP} {n}", MARKUP, f"{MARKUP}!") for n in range(3)])
    labels = f"row,annotator,x_correct,y_correct\n1,{MARKUP},no,yes\n2,{MARKUP},yes,no\n"
    run_command("import_labels", study.name, write_file("labels.csv", labels))
    return study


def test_markup_in_a_log_or_a_name_is_text_on_every_page(http_client, study):
    pages = []

    def record_page(response):
        if "Content-Disposition" not in response.headers:
            pages.append(response.read())

    http_client.event_hooks["response"] = [record_page]
    crawl_site(http_client)
    http_client.get("logs/s/rows/", params={"text": MARKUP, "intent": MARKUP})
    http_client.post("logs/s/new-study/", data={"name": MARKUP, "kind": MARKUP})
    assert sum(b"&lt;script&gt;alert" in page for page in pages) >= 5
    assert not any(b"<script>alert" in page or b"<img src=x" in page for page in pages)


def test_an_upload_names_no_path_and_is_never_served_as_a_page(admin_client, settings):
    raw = (
        '--b\r\nContent-Disposition: form-data; name="project"\r\n\r\np\r\n--b\r\n'
        'Content-Disposition: form-data; name="file"; filename="../../page.html"\r\n\r\n'
        f"query,x\n{MARKUP},a\n\r\n--b--\r\n"
    )
    admin_client.generic("POST", "/upload/", raw, "multipart/form-data; boundary=b")
    stored = Upload.objects.get(name="page.html").file
    assert Path(stored.path).parent == settings.MEDIA_ROOT / "uploads"
    for directory in ("", "files/", "media/", "static/"):
        assert admin_client.get(f"/{directory}{stored.name}").status_code == 404


def test_downloads_are_attachments_that_browsers_may_not_reinterpret(http_client, study):
    for path in ("logs/s/export/", "studies/s/export/labels/", "studies/s/report/download/"):
        headers = http_client.get(path).raise_for_status().headers
        assert headers["Content-Disposition"].startswith("attachment")
        assert headers["X-Content-Type-Options"] == "nosniff"


def test_sort_parameter_cannot_name_an_unlisted_field(http_client, make_study, admin, engineer):
    for name, user in (("older", admin), ("newer", engineer)):
        study = make_study([("q", "a", "b")], name=name, user=user)
        Log.objects.filter(pk=study.log_id).update(created_by=user)

    for path in ("projects/default/studies/", "projects/default/logs/"):

        def is_newest_first(sort, path=path):
            page = http_client.get(path, params={"sort": sort}).raise_for_status().text
            return page.index(">newer<") < page.index(">older<")

        assert not is_newest_first("created")
        # One of these two would reverse the order, and so reveal how the hashes compare.
        assert is_newest_first("created_by__password")
        assert is_newest_first("-created_by__password")


def test_a_path_or_address_typed_into_the_upload_form_is_not_opened(http_client, write_file):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/log.csv"
        for value in (url, str(write_file("private.csv", "query,x\nsecret,a\n"))):
            response = http_client.post("upload/", data={"project": "p", "file": value})
            assert "errorlist" in response.text
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not Upload.objects.exists()


def test_exported_times_have_an_offset(study, run_command, settings):
    settings.TIME_ZONE = "Asia/Shanghai"
    row = next(csv.DictReader(io.StringIO(run_command("export", "labels", "s"))))
    stored = study.items.get(row_number=1).judgements.get().created_at
    assert abs(datetime.fromisoformat(row["time"]) - stored).total_seconds() < 1
