import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import path

calls = []


def create_object(request):
    calls.append(request.POST["name"])
    time.sleep(0.1)
    if not request.POST["name"]:
        return HttpResponse("The name is required.")
    return HttpResponseRedirect(f"/objects/{len(calls)}/")


urlpatterns = [path("create/", create_object)]


@pytest.fixture
def submit_form(settings, transactional_db, engineer, create_client):
    settings.ROOT_URLCONF = __name__
    calls.clear()
    client = create_client(engineer)

    def submit_form(name, token="first rendering"):
        response = client.post("/create/", {"name": name, "csrfmiddlewaretoken": token})
        connection.close()
        return response.get("Location")

    return submit_form


def test_concurrent_duplicates_run_the_view_once(submit_form):
    with ThreadPoolExecutor() as executor:
        assert list(executor.map(submit_form, "aaa")) == ["/objects/1/"] * 3
    assert calls == ["a"]


def test_other_data_another_rendering_and_a_failed_submission_run_the_view(submit_form):
    for arguments in [("a",), ("b",), ("a",), ("a", "second rendering"), ("",), ("",)]:
        submit_form(*arguments)
    assert calls == ["a", "b", "a", "a", "", ""]
