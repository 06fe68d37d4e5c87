import os
import re
import signal
import socket
import sys
from contextlib import ExitStack

import httpx
import pytest

from tests.support.site import PASSWORD, ROOT, Site, get_parent_pids, get_process_tree, wait_until

JOB = """
from evalsite.jobs import services as jobs
from tests.evalsite.ops.sample_jobs import {0}
job = jobs.start_job({0}, title="Work", user=User.objects.get(), project=None, return_url="",
    long_running={0}.__name__ == "run_forever")
print(job.get_absolute_url())
"""


@pytest.fixture(scope="module")
def site():
    with Site(EVALSITE_LOG_LEVEL="debug") as site:
        yield site


@pytest.fixture
def site_with_running_job():
    """A site with a job that never ends, and the URL of that job's page."""
    with Site(PYTHONPATH=str(ROOT), EVALSITE_JOBS="1") as site:
        site.create_users("engineer", role="engineer")
        job = site.run_python(JOB.format("run_forever"))
        wait_until(lambda: "Working for ever" in site.output, "the job to start")
        yield site, job


def fetch_path(site, path, **options):
    return httpx.get(site.url + path, trust_env=False, **options)


def test_the_printed_link_makes_the_first_admin_and_stays_out_of_the_log(site):
    link, token = re.search(r"http://\S+/setup/(\w+)/", site.output).group(0, 1)
    with httpx.Client(trust_env=False) as browser:
        form = {"username": "engineer", "password1": PASSWORD, "password2": PASSWORD}
        assert "That form was not accepted" in browser.post(link, data=form).text
        browser.get(link)
        browser.post(link, data=form, headers={"X-CSRFToken": browser.cookies["csrftoken"]})
        assert browser.get(f"{site.url}/people/").status_code == 200
        assert browser.get(link).status_code == 404
    assert "POST '/setup/…' 302" in site.output
    assert site.output.count(token) == 1


def test_on_loopback_it_answers_to_local_names_only(site):
    assert fetch_path(site, "/login/", headers={"Host": "localhost:8000"}).status_code == 200
    refusal = fetch_path(site, "/login/", headers={"Host": "rebound.example"})
    assert refusal.status_code == 400
    assert "EVALSITE_URL" in refusal.text


def test_only_static_files_are_served(site):
    assert fetch_path(site, "/static/core/site.css").status_code == 200
    for path in ("/static/..%2F..%2Fsettings.py", "/static/core/%2e%2e/%2e%2e/jobs.py", "/files/"):
        assert fetch_path(site, path).status_code == 404


def test_idle_connections_block_no_request(site):
    with ExitStack() as stack:
        for _ in range(400):  # gunicorn's own worker would need two minutes for these
            stack.enter_context(socket.create_connection(("127.0.0.1", site.port)))
        assert fetch_path(site, "/health/", timeout=30).json() == {"status": "ok"}


def test_stalled_uploads_block_no_request_and_get_a_response(site):
    head = (
        f"POST /upload/ HTTP/1.1\r\nHost: localhost\r\nCookie: csrftoken={'a' * 32}\r\n"
        "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 52\r\n\r\n"
    )
    with ExitStack() as stack:
        address = ("127.0.0.1", site.port)
        uploads = [stack.enter_context(socket.create_connection(address)) for _ in range(5)]
        for upload in uploads:
            upload.sendall(f"{head}csrfmiddlewaretoken=".encode())
        assert fetch_path(site, "/health/", timeout=30).is_success
        for upload in uploads:
            upload.sendall(b"a" * 32)
            assert upload.recv(12) == b"HTTP/1.1 302"


def test_an_address_that_cannot_be_used_gets_one_line(site):
    for bind, cause in [(f"127.0.0.1:{site.port}", "already in use"), ("8000", "HOST:PORT")]:
        result = site.try_command("serve", "--bind", bind)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert cause in result.stderr


def test_long_job_blocks_no_other_and_fails_at_shutdown(site_with_running_job):
    site, long_job = site_with_running_job
    short_job = site.run_python(JOB.format("finish_immediately"))
    browser = site.create_client("engineer")
    assert wait_until(lambda: browser.get(short_job).headers.get("Location"), "the job") == "/done/"
    site.stop()
    assert site.process.returncode == 0
    site.start()
    assert "The worker stopped" in browser.get(long_job).text


def test_a_long_cleanup_blocks_no_job():
    code = (
        "from evalsite import cli, settings\n"
        "settings.CLEANUP_FUNCTIONS = ['tests.evalsite.ops.sample_jobs.clean_up_forever']\n"
        "cli.main()"
    )
    with Site(command=(sys.executable, "-c", code), PYTHONPATH=str(ROOT)) as site:
        wait_until(lambda: "Cleaning up for ever" in site.output, "the cleanup to start")
        site.create_users("engineer", role="engineer")
        job = site.run_python(JOB.format("finish_immediately"))
        client = site.create_client("engineer")
        assert wait_until(lambda: client.get(job).headers.get("Location"), "the job") == "/done/"


@pytest.mark.parametrize("killed_process", ["serve", "gunicorn"])
def test_sigkill_leaves_no_orphan_process(site_with_running_job, killed_process):
    site, _ = site_with_running_job
    pid = site.process.pid
    pids = get_process_tree(pid)
    assert len(pids) >= 4
    if killed_process == "gunicorn":
        pid = max(pids - {pid}, key=lambda member: len(get_process_tree(member)))
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not pids & get_parent_pids().keys(), "the processes to end")
    assert site.process.wait() != 0
