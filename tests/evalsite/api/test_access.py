import re

import pytest
from django.test import Client
from playwright.sync_api import expect

from evalsite.accounts.models import Role, User
from evalsite.api.models import Token
from evalsite.jobs.models import Job
from evalsite.projects.models import Project


def get_status(secret, path="/api/projects", method="GET"):
    headers = {"Authorization": f"Bearer {secret}"}
    return Client().generic(method, path, headers=headers).status_code


def test_a_token_is_shown_once_stored_hashed_and_revoked(
    create_client, engineer, admin, run_command
):
    client = create_client(engineer)
    page = client.post("/account/tokens/", {"name": "nightly"}, follow=True)
    [secret] = re.findall(r"evs_[\w-]+", page.text)
    assert "no-store" in page["Cache-Control"]
    assert secret[4:] not in client.get("/account/tokens/").text + run_command("dumpdata")
    assert get_status(secret) == 200

    token = Token.objects.get()
    assert token.used_at
    assert "nightly" not in create_client(admin).get("/account/tokens/").text
    create_client(admin).post(f"/account/tokens/{token.pk}/revoke/")
    assert get_status(secret) == 200
    client.post(f"/account/tokens/{token.pk}/revoke/")
    assert get_status(secret) == 401


@pytest.mark.parametrize(
    ("change", "status"), [({"is_active": False}, 401), ({"role": Role.MEMBER}, 403)]
)
def test_every_operation_goes_by_the_owners_present_role(engineer, change, status):
    secret = Token.issue(engineer, "ci")
    User.objects.update(**change)
    assert not engineer.memberships.exists()
    paths = Client().get("/api/openapi.json").json()["paths"]
    statuses = {
        get_status(secret, re.sub("{.*?}", "1", path), method.upper())
        for path, methods in paths.items()
        for method in methods
    }
    assert statuses == {status}


def test_job_of_another_project_gets_the_response_of_a_missing_job(api, engineer, admin):
    project = Project.objects.create(name="other")
    job = Job.objects.create(user=admin, project=project, arguments={})
    engineer.memberships.all().delete()
    hidden, missing = api("get", f"jobs/{job.pk}"), api("get", f"jobs/{job.pk + 1}")
    assert (hidden.status_code, hidden.content) == (404, missing.content)


def test_a_session_is_no_token(engineer_client):
    response = engineer_client.get("/api/projects")
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


def test_the_reference_works_with_no_other_host(open_page, engineer, live_server):
    page, fetched = open_page(engineer), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto("/api/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(Token.issue(engineer, "docs"))
    page.locator(".modal-ux .authorize").click()
    page.locator(".modal-ux .btn-done").click()
    page.get_by_text("List Projects").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"count": 0')
    assert all(url.startswith((live_server.url, "data:")) for url in fetched)
