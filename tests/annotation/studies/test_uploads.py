"""A large labels or predictions file is imported by a job."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.judges.models import Judge
from annotation.logs.models import Upload
from annotation.studies import uploads
from annotation.studies.models import Judgement
from evalsite.jobs import runner
from evalsite.jobs.models import Job

LABELS = "row,annotator,preference\n1,ann,good\n2,ann,bad\n"
URLS = ["/studies/s/import/", "/studies/s/judges/import/"]


@pytest.fixture
def upload_text(make_study, engineer, create_client, immediate_jobs, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_INLINE_BYTES", 10)
    make_study([("q1", "a", "b"), ("q2", "a", "b")], "preference")
    client = create_client(engineer)

    def upload_text(url, text):
        file = SimpleUploadedFile("large.csv", text.encode())
        return client.post(url, {"file": file, "name": "llm"}, follow=True)

    return upload_text


@pytest.mark.parametrize(("url", "expected"), list(zip(URLS, ["2 added", "2 stored"], strict=True)))
def test_the_result_page_shows_the_summary(upload_text, url, expected):
    assert expected in upload_text(url, LABELS).text
    assert Job.objects.get().state == "done"
    assert not Upload.objects.exists()


@pytest.mark.parametrize("url", URLS)
def test_the_job_page_names_a_bad_line_and_links_to_the_form(upload_text, url):
    page = upload_text(url, LABELS + "2,bob,excellent\n").text
    assert "Line 4" in page and f'href="{url}"' in page
    assert not (Judgement.objects.exists() or Judge.objects.exists())


@pytest.mark.parametrize("url", URLS)
def test_a_cancelled_import_stores_nothing(upload_text, url, monkeypatch):
    def cancel_after_reading(heartbeat, fraction, step):
        if "large.csv" not in step:
            raise runner.JobCancelledError

    monkeypatch.setattr(runner._Heartbeat, "report_progress", cancel_after_reading)
    upload_text(url, LABELS)
    assert Job.objects.get().state == "cancelled"
    assert not (Judgement._base_manager.exists() or Judge.objects.exists())
