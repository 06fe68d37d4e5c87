import io
import json
import os
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db.models.signals import post_save
from django.test import Client
from django.utils import translation
from hypothesis import settings as hypothesis_settings

from evalsite.accounts.models import Role, User
from evalsite.projects.models import Project, ProjectRole
from evalsite.projects.services import add_member
from tests.support.browser import CHROMIUM_PATH, launch_chromium
from tests.support.site import PASSWORD, SHARED_DIRECTORY, Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def skip_outside_ci(reason):
    """For a program that is missing. CI installs them all, and so allows no such skip."""
    (pytest.fail if os.environ.get("EVALSITE_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def reset_language():
    """A request in Chinese leaves that language active in the test's thread."""
    yield
    translation.deactivate()


@pytest.fixture(scope="session")
def shared_directory():
    """The directory of public data sets with known answers."""
    if not SHARED_DIRECTORY.is_dir():
        pytest.skip("needs the public data sets in ../shared")
    return SHARED_DIRECTORY


@pytest.fixture(scope="session")
def reference_values():
    return json.loads((Path(__file__).parent / "data/reference-values.json").read_text())


@pytest.fixture
def create_member(db):
    """Creates a user who is a member of every project that the test has, or creates later."""
    roles = {}

    def add_members(instance, created, **signal):
        if created:
            for user, role in roles.items():
                add_member(instance, user, role)

    def create_member(username, role=ProjectRole.ANNOTATOR):
        site_role = Role.ENGINEER if role.is_engineer else Role.MEMBER
        user = User.objects.create_user(username, PASSWORD, role=site_role)
        roles[user] = role
        for project in Project.objects.all():
            add_member(project, user, role)
        return user

    post_save.connect(add_members, Project)
    yield create_member
    post_save.disconnect(add_members, Project)


@pytest.fixture
def annotator(create_member):
    return create_member("annotator")


@pytest.fixture
def reviewer(create_member):
    return create_member("reviewer", ProjectRole.REVIEWER)


@pytest.fixture
def engineer(create_member):
    return create_member("engineer", ProjectRole.ENGINEER)


@pytest.fixture
def outsider(db):
    """May create projects, and is a member of none."""
    return User.objects.create_user("outsider", PASSWORD, role=Role.ENGINEER)


@pytest.fixture
def admin(db):
    return User.objects.create_user("admin", PASSWORD, role=Role.ADMIN)


@pytest.fixture
def create_client(db):
    def create_client(user):
        client = Client()
        client.force_login(user)
        return client

    return create_client


@pytest.fixture
def engineer_client(create_client, engineer):
    return create_client(engineer)


@pytest.fixture
def admin_client(create_client, admin):
    return create_client(admin)


@pytest.fixture
def run_command(db):
    """Runs a command and returns its standard output. Its notes are in `run_command.notes`."""

    def run_command(*arguments):
        out, err = io.StringIO(), io.StringIO()
        call_command(*map(str, arguments), stdout=out, stderr=err)
        run_command.notes = err.getvalue()
        return out.getvalue()

    return run_command


@pytest.fixture
def write_file(tmp_path):
    """Writes text or bytes to a file and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def immediate_jobs(settings, monkeypatch):
    """Background jobs run inside the request that starts them."""
    backend = {"BACKEND": "django.tasks.backends.immediate.ImmediateBackend"}
    settings.TASKS = {"default": settings.TASKS["default"] | backend}
    # A heartbeat, on its own connection, could not see the job inside the test's transaction.
    monkeypatch.setattr("evalsite.jobs.runner.HEARTBEAT_INTERVAL", timedelta(hours=1))


@pytest.fixture
def live_site():
    """A real `evalsite serve`, with its worker, on data of its own."""
    with Site() as site:
        yield site


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not CHROMIUM_PATH:
        skip_outside_ci("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright.chromium)


@pytest.fixture
def open_page(browser, live_server, transactional_db):
    """Opens a browser tab, signed in. A script error or a blocked resource fails the test."""
    contexts, errors = [], []

    def open_page(user, **options):
        contexts.append(browser.new_context(base_url=live_server.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        page.goto("/login/")
        page.fill("[name=username]", user.username)
        page.fill("[name=password]", PASSWORD)
        page.click("main button")
        page.wait_for_url(f"{live_server.url}/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def make_study(run_command, write_file):
    """Imports rows of (query, x, y…), or dicts, as a log, and creates a study of every row."""
    from annotation.logs.models import Log
    from annotation.studies.creation import create_study

    def make_study(rows, kind="release", name="s", project="default", **options):
        keys = ["query", *"xyzabc"]
        lines = [r if isinstance(r, dict) else dict(zip(keys, r, strict=False)) for r in rows]
        path = write_file(f"{name}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
        models = [f"--model={model}={model}" for model in keys[1:] if model in lines[0]]
        run_command("import_log", path, "--name", name, "--project", project, *models)
        return create_study(name, log=Log.get_by_name(name), kind=kind, **{"size": None} | options)

    return make_study
