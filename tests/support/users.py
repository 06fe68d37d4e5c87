"""A simulated engineer and simulated annotators, who use a site's pages over HTTP."""

import re
import threading
import time
from html import unescape
from html.parser import HTMLParser
from uuid import uuid4

import httpx

from tests.support.site import wait_until


def write_log(path, rows, distinct=None):
    """Y is always correct, and X says "wrong" to every third query."""
    with path.open("w") as file:
        file.write("query,x,y\n")
        for row in range(rows):
            n = row % (distinct or rows)
            expected = f"intent{n % 7}"
            file.write(f"what about order number {n},{expected if n % 3 else 'wrong'},{expected}\n")
    return path


class FormParser(HTMLParser):
    """What a browser would send for a page's forms, untouched."""

    def __init__(self, html):
        super().__init__()
        self.values, self.select, self.textarea = {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.textarea = attrs["name"] if tag == "textarea" else None
        if tag == "select":
            self.select = attrs["name"]
        elif tag == "option" and "selected" in attrs:
            self.values[self.select] = attrs["value"]
        elif tag == "input" and ("checked" in attrs or attrs["type"] not in ("radio", "checkbox")):
            self.values[attrs["name"]] = attrs.get("value", "on" if "checked" in attrs else "")

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea], self.textarea = data.removeprefix("\n"), None


def submit_form(client, url, **changes):
    """Fills in the form at `url`, and returns the URL that it leads to."""
    fields = FormParser(client.get(url).raise_for_status().text).values
    return _get_redirect_url(client.post(url, data=fields | changes))


def _get_redirect_url(response):
    if not response.is_redirect:
        errors = re.findall(r'class="(?:notice error|errorlist)".*', response.text)
        message = f"{response.status_code} {errors}"
        raise httpx.HTTPStatusError(message, request=response.request, response=response)
    return response.url.join(response.headers["Location"])


def upload_log(client, path, name):
    """Returns the URL of the new log, or of the job that imports it."""
    preview_url = upload_file(client, "upload/", path, project="bot")
    return submit_form(client, preview_url, name=name, **{"import": ""})


def upload_file(client, url, path, **fields):
    """Submits a form with a file, and returns the URL that it leads to."""
    with path.open("rb") as file:
        return _get_redirect_url(client.post(url, data=fields, files={"file": file}))


def wait_for_job(client, url):
    """Waits for the job at `url`, and returns "done" or the failure that its page shows."""

    def get_outcome():
        page = client.get(url)
        failure = re.search(r'role="alert">([^<]+)', page.text)
        return "done" if page.is_redirect else failure and unescape(failure[1])

    return wait_until(get_outcome, url, 600) if "/jobs/" in url.path else "done"


def find_assignment_id(screen):
    """Return the id of the assignment in a labelling page's HTML, or None if it shows none."""
    match = re.search(r'<article[^>]* data-assignment="(\d+)"', screen)
    return match and match[1]


class Annotator(threading.Thread):
    """Labels a study of `write_log` correctly. Like the page, it resends what gets no reply."""

    def __init__(self, client, study, pause=0):
        super().__init__(daemon=True)
        self.client, self.url, self.pause = client, f"studies/{study}/label/", pause
        self.stop = threading.Event()
        self.saved_markers = {}  # the assignment id of each
        self.durations, self.errors = [], []

    def run(self):
        screen = self.send_request("GET")
        while not self.stop.wait(self.pause):
            if not (assignment_id := find_assignment_id(screen)):
                return
            left = re.search(r'class="intent".*', screen)[0]
            marker = uuid4().hex  # finds this judgement in the database afterwards
            answer = {"assignment": assignment_id, "correct": 4 if "wrong" in left else 1}
            started = time.perf_counter()
            screen = self.send_request("POST", answer | {"comment": marker})
            self.durations.append(time.perf_counter() - started)
            self.saved_markers[marker] = int(assignment_id)

    def send_request(self, method, data=None):
        while True:
            try:
                reply = self.client.request(
                    method, self.url, data=data, headers={"HX-Request": "true"}
                )
                return reply.raise_for_status().text
            except httpx.HTTPError as error:
                self.errors.append(error)
                time.sleep(0.2)


def join_threads(annotators, *, stop=True):
    for annotator in annotators:
        if stop:
            annotator.stop.set()
    for annotator in annotators:
        annotator.join(300)
        assert not annotator.is_alive(), annotator.errors[-1:]


def crawl_site(client):
    """Opens a page of each kind that links lead to, and all it loads. Returns their URLs.

    It fails on an error, and on any URL outside the site's own.
    """
    root = str(client.base_url).rstrip("/") + "/"
    pending_urls, seen = [httpx.URL(root)], {}
    while pending_urls:
        url = pending_urls.pop()
        kind = re.sub(r"\d+", "", url.path)
        if kind in seen:
            continue
        seen[kind] = url
        response = client.get(url)
        assert response.status_code < 400 or response.status_code == 405, (url, response)
        links = [response.headers["Location"]] if response.has_redirect_location else []
        if "text/html" in response.headers.get("Content-Type", ""):
            links += re.findall(
                r'\s(?:href|src|\w*action|hx-get|hx-post|data-url)="([^"]+)"', response.text
            )
        for link in links:
            pending_urls.append(url.join(unescape(link)))
            assert str(pending_urls[-1]).startswith(root), f"{url} leads to {link}"
    return list(seen.values())
