"""Puts every form on the site through a double click, a reload, Back and a second tab.

The forms are discovered by crawling, so a new one is covered at once. The server shares the test's
database connection, so that each form starts from the same data.
"""

import logging
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import pytest
from django.apps import apps
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections, transaction
from django.test import Client

from annotation.quality.models import RaterStatus
from evalsite.accounts.models import Role, User
from evalsite.accounts.services import create_link
from evalsite.jobs.models import Job
from evalsite.projects.models import ProjectRole
from evalsite.settings import TASKS as QUEUED_TASKS
from tests.support.browser import launch_chromium
from tests.support.forms import FormFinder, Tab, find_forms
from tests.support.site import ROOT

# Tables that any request may write to
BOOKKEEPING = {"core.Submission", "sessions.Session", "trends.Snapshot", "queue.Assignment"}
# Shown only while the site has no admin
UNREACHED_TEMPLATES = {"accounts/setup.html"}


def count_rows():
    models = [model for model in apps.get_models() if model._meta.label not in BOOKKEEPING]
    counts = ", ".join(f'(SELECT COUNT(*) FROM "{model._meta.db_table}")' for model in models)
    with connections["default"].cursor() as cursor:
        cursor.execute(f"SELECT {counts}")
        return dict(zip((model._meta.label for model in models), cursor.fetchone(), strict=True))


@dataclass
class Recorder:
    """A WSGI application that serves one request at a time, and records the outcomes."""

    connection: object
    lock: threading.RLock = field(default_factory=threading.RLock)
    handler: WSGIHandler = field(default_factory=WSGIHandler)
    posts: list = field(default_factory=list)  # the status of each, and the row counts after it
    server_errors: list = field(default_factory=list)
    initial_row_counts: dict = field(default_factory=dict)
    restored_count: int = 0

    def __call__(self, environ, start_response):
        with self.lock:
            connections["default"] = self.connection
            environ.pop("wsgi.file_wrapper")
            response = self.handler(environ, start_response)
            content = b"".join(response)
            if response.status_code >= 500:
                self.server_errors.append(f"{response.status_code} at {environ['PATH_INFO']}")
            elif environ["REQUEST_METHOD"] == "POST" and "HTTP_HX_REQUEST" not in environ:
                self.posts.append((response.status_code, count_rows()))
        return [content]

    @contextmanager
    def roll_back_changes(self):
        with self.lock:
            self.posts, self.server_errors, savepoint = [], [], transaction.savepoint_create()
            self.initial_row_counts = count_rows()
        try:
            yield
        finally:
            with self.lock:
                transaction.savepoint_rollback(savepoint)


class ThreadedServer(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class QuietHandler(WSGIRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture
def recording_server(db, caplog, monkeypatch):
    caplog.set_level(logging.ERROR, "django.request")
    connection = connections["default"]
    connection.inc_thread_sharing()
    # Between requests, Django would close the connection with the test's transaction.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    with make_server(
        "127.0.0.1", 0, Recorder(connection), ThreadedServer, QuietHandler
    ) as recording_server:
        threading.Thread(target=recording_server.serve_forever).start()
        yield recording_server
        recording_server.shutdown()
    connection.dec_thread_sharing()


@pytest.fixture
def browser_context(browser, recording_server):
    with launch_chromium(browser.browser_type, has_page_cache=True) as caching_browser:
        yield caching_browser.new_context(
            base_url=f"http://127.0.0.1:{recording_server.server_port}"
        )


def iterate_faults(form, first_tab, second_tab, recorder, pending_forms):
    first_tab.open_form(form)
    second_tab.open_form(form)
    recorder.posts.clear()

    state = first_tab.navigate("form", lambda: first_tab.double_click(form.index))
    status, row_counts = recorder.posts[0]
    if status >= 400 or (state["errors"] and status != 302):
        yield f"status {status}, {state['errors']}; does it need FIELD_VALUES?"
        return
    post_count = len(recorder.posts)
    if status == 302:
        first_tab.run_script("result", "location.reload()")
    elif row_counts != recorder.initial_row_counts:
        yield "it stores data without a redirect, so a reload would store it again"
    else:  # a preview, which may offer the next step
        html = first_tab.evaluate("document.documentElement.outerHTML")
        pending_forms += FormFinder(form.url, html, form).forms
    state = first_tab.run_script("result", "history.back()")
    if len(recorder.posts) > post_count:
        yield "a reload or Back submitted it again"
    if state["marker"] == "form":  # restored from the cache, as it was submitted
        recorder.restored_count += 1
        # Some pages reload when restored, so the check and the click are one script.
        first_tab.evaluate(f"if (window.marker === 'form') {form.click_script}")
        first_tab.wait_for_next_page("form")
    if any(counts != row_counts for _status, counts in recorder.posts):
        yield "it acted twice"

    if not second_tab.run_script("form", form.click_script)["isSitePage"]:
        yield "a second tab ends on a bare error"
    yield from recorder.server_errors


def list_templates_with_forms():
    root = ROOT / "templates"
    paths = [path for path in root.rglob("*.html") if 'method="post"' in path.read_text()]
    return {path.relative_to(root).as_posix() for path in paths}


@pytest.fixture
def crawl_starts(create_full_project, create_client, settings):
    """Clients, each with the URLs at which its crawl starts."""
    full_project = create_full_project("p")
    settings.TASKS = QUEUED_TASKS  # no worker runs, so jobs only wait
    project, admin = full_project.project, full_project.users[ProjectRole.ENGINEER]
    User.objects.filter(pk=admin.pk).update(role=Role.ADMIN)
    project.train_sets.update(baseline_predictions=None)
    project.jobs.filter(pk=project.jobs.first().pk).update(state=Job.State.WAITING, return_url="")
    RaterStatus.objects.update(state=RaterStatus.State.PAUSED)
    invitation = create_link(User.objects.create_user("invited"), actor=admin)
    anonymous = Client()
    upload_url = f"/upload/{full_project.parameters['upload'][0]}/"
    return [
        (create_client(admin), ["/", upload_url]),
        (anonymous, ["/login/", anonymous.get(invitation).url]),
    ]


def test_every_form_survives_double_click_reload_back_and_second_tab(
    crawl_starts, recording_server, browser_context
):
    recorder = recording_server.get_app()
    faults = []
    tested_forms = set()
    rendered_templates = set()
    browser_context.on("weberror", lambda error: faults.append(f"Script error: {error.error}"))
    tabs = Tab(browser_context), Tab(browser_context)
    for tab in tabs:
        tab.page.goto("/login/")
    for client, start_urls in crawl_starts:
        with recorder.lock:
            forms = find_forms(client, start_urls, rendered_templates)
        # A fixed CSRF cookie, or a poll of the previous page could replace the form's.
        values = {"sessionid": client.cookies["sessionid"].value, "csrftoken": "a" * 32}
        cookies = [
            {"name": n, "value": v, "domain": "127.0.0.1", "path": "/"} for n, v in values.items()
        ]
        for form in (form for form in forms if form not in tested_forms):
            browser_context.clear_cookies()
            browser_context.add_cookies(cookies)
            with recorder.roll_back_changes():
                try:
                    faults += [f"{form}: {f}" for f in iterate_faults(form, *tabs, recorder, forms)]
                except TimeoutError as error:
                    faults.append(f"{form}: {error}")
            tested_forms.add(form)
    assert not faults, "\n".join(faults)
    assert list_templates_with_forms() - rendered_templates == UNREACHED_TEMPLATES
    assert recorder.restored_count, "the back/forward cache is off"
