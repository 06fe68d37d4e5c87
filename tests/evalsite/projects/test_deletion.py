import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone, translation
from django.utils.text import capfirst

from annotation.logs.models import Log
from annotation.studies.models import Study
from evalsite.projects import deletion
from evalsite.projects.models import Project


def count_rows():
    return {model: model._base_manager.count() for model in apps.get_models()}


@pytest.mark.parametrize(
    "url", ["/studies/p-open/delete/", "/logs/p-replies/delete/", "/projects/p/delete/"]
)
def test_page_lists_exactly_what_is_deleted_in_both_languages(
    url, create_full_project, admin_client
):
    create_full_project("p")
    page = admin_client.get(url, headers={"Accept-Language": "zh-hans"}).text.partition("会保留")[0]
    listed = sorted(re.findall(r"<dt>(.*?)</dt>\s*<dd>(\d+)", page))
    before = count_rows()
    assert admin_client.post(url).status_code == 302
    differences = {model: before[model] - count for model, count in count_rows().items()}
    differences[{"studies": Study, "logs": Log, "projects": Project}[url.split("/")[1]]] -= 1
    with translation.override("zh-hans"):
        expected = sorted(
            (capfirst(str(model._meta.verbose_name_plural)), str(count))
            for model, count in differences.items()
            if count > 0
        )
    assert len(expected) >= 3
    assert listed == expected
    assert not [label for label, _count in listed if label.isascii()], "untranslated plural names"


def test_signed_off_study_is_deleted_only_with_its_project(make_study, admin_client):
    make_study([("q", "a", "b")])
    Study.objects.update(closed_at=timezone.now())
    for url in ("/studies/s/delete/", "/logs/s/delete/"):
        assert '<button class="danger">' not in admin_client.get(url).text
        assert admin_client.post(url, follow=True).text.count("“s” is signed off") == 1
        assert Study.objects.exists()
    admin_client.post("/projects/default/delete/")
    assert not Study._base_manager.exists()


def test_large_cascade_is_deleted_in_batches(make_study, admin_client, monkeypatch):
    for module in ("evalsite.projects.deletion", "evalsite.core.batches"):
        monkeypatch.setattr(f"{module}.BATCH_SIZE", 4)
    make_study([(f"q{number}", "a", "b") for number in range(10)])
    with CaptureQueriesContext(connection) as queries:
        admin_client.post("/logs/s/delete/")
    assert sum(query["sql"].startswith('DELETE FROM "studies_item"') for query in queries) == 3
    assert not (Log.objects.exists() or Study._base_manager.exists())


def get_linked_paths(client):
    """The paths that links lead to from the home page. Each must load."""
    paths, pending_paths = set(), ["/"]
    while pending_paths:
        if (path := pending_paths.pop()) not in paths:
            paths.add(path)
            response = client.get(path, follow=True)
            assert response.status_code == 200, path
            if not response.streaming:
                pending_paths += re.findall(r'<a [^>]*href="(/[^"?#]*)', response.text)
    return paths


@pytest.mark.parametrize("url", ["/logs/p-replies/delete/", "/projects/p/delete/"])
def test_interrupted_deletion_looks_complete_and_the_worker_finishes_it(
    url, create_full_project, admin_client, monkeypatch
):
    create_full_project("p")
    get_linked_paths(admin_client)  # some pages store rows on their first view
    with transaction.atomic():
        admin_client.post(url)
        expected_counts, expected_paths = count_rows(), get_linked_paths(admin_client)
        transaction.set_rollback(True)
    with monkeypatch.context() as patch:
        patch.setattr(deletion, "delete_cascade_in_batches", lambda instance: None)
        admin_client.post(url)
    assert get_linked_paths(admin_client) == expected_paths
    assert Log._base_manager.count() > expected_counts[Log]
    monkeypatch.setattr(deletion, "HIDDEN_TIMEOUT", timedelta())
    deletion.purge_hidden_rows()
    assert count_rows() == expected_counts


def test_page_says_when_it_does_not_count_dependents(make_study, admin_client, monkeypatch):
    make_study([(f"q{number}", "a", "b") for number in range(10)])
    for limit, is_counted in (10, True), (9, False):
        monkeypatch.setattr(deletion, "MAX_INSPECTED_COUNT", limit)
        page = admin_client.get("/logs/s/delete/").text
        assert re.search(r"<dt>Items</dt>\s*<dd>10", page)
        assert ("Sampled rows" in page) == is_counted != ("too much to count" in page)
