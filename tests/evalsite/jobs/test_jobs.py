import errno
import os
import signal
import sys
import time

import duckdb
import pytest
from django.test import Client
from django.utils import timezone

from evalsite.core.errors import InputError
from evalsite.jobs import services as jobs
from evalsite.jobs.models import HEARTBEAT_TIMEOUT, Job
from evalsite.jobs.runner import JobResult, run_job
from evalsite.jobs.selectors import get_listed_jobs
from evalsite.projects.models import Project


@pytest.fixture
def start_job(engineer):
    project = Project.objects.get_or_create(name="default")[0]
    return lambda function, **arguments: jobs.start_job(
        function,
        title="Work",
        user=engineer,
        project=project,
        return_url="/settings/",
        arguments=arguments,
    )


def return_url(progress, url):
    progress(0.5, "half way")
    return JobResult(url)


def raise_input_error(progress):
    raise InputError("Line 3 is <wrong>.")


def raise_disk_full_error(progress):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def exit_in_a_query(progress):
    with duckdb.connect() as connection:
        previous = signal.signal(signal.SIGVTALRM, lambda *_: sys.exit())
        # It repeats, since DuckDB discards an exception raised during its own lazy imports.
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1, 0.5)
        try:
            connection.execute("SELECT sum(hash(range)) FROM range(500_000_000)").fetchall()
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, previous)


def cancel_itself(progress):
    jobs.cancel_job(Job.objects.get())
    for _ in range(200):
        progress(0, "")
        time.sleep(0.05)
    return JobResult("/")


def finish_after_a_cancellation(progress):
    """Returns the page that the user sees after pressing Cancel."""
    job, client = Job.objects.get(), Client()
    client.force_login(job.user)
    return JobResult("/", client.post(f"{job.get_absolute_url()}cancel/", follow=True).text)


def fail_after_a_retry(progress, is_retry_started):
    job = Job.objects.get()
    if job.run_count > 1:
        return JobResult("/result/")
    jobs.cancel_job(job)
    jobs.retry_job(job)
    if is_retry_started:
        run_job.call(job.pk)
    raise InputError("The cancelled run failed.")


def test_finished_job_redirects_to_its_result(start_job, immediate_jobs, engineer, create_client):
    job = start_job(return_url, url="/result/")
    assert create_client(engineer).get(job.get_absolute_url()).url == "/result/"


def test_failed_job_shows_its_error(start_job, immediate_jobs, engineer, create_client):
    job = start_job(raise_input_error)
    assert "Line 3 is &lt;wrong&gt;." in create_client(engineer).get(job.get_absolute_url()).text


def test_a_full_disk_is_named(start_job, immediate_jobs, engineer):
    start_job(raise_disk_full_error)
    assert "disk is full" in Job.objects.get().message


def test_worker_exit_during_a_query_is_reported(start_job, immediate_jobs, engineer):
    start_job(exit_in_a_query)
    assert "The worker stopped" in Job.objects.get().message


def test_job_without_heartbeat_is_marked_failed(start_job, engineer, create_client):
    job = start_job(raise_input_error)
    Job.objects.update(state="running", heartbeat_at=timezone.now() - HEARTBEAT_TIMEOUT)
    assert "The worker stopped" in create_client(engineer).get(job.get_absolute_url()).text


@pytest.mark.django_db(transaction=True)
def test_a_running_job_can_be_cancelled(start_job, engineer):
    job = start_job(cancel_itself)
    run_job.call(job.pk)
    job.refresh_from_db()
    assert (job.state, job.is_over) == ("cancelled", True)


def test_a_job_that_is_cancelled_too_late_is_never_shown_as_cancelled(start_job):
    run_job.call(start_job(finish_after_a_cancellation).pk)
    job = Job.objects.get()
    assert (job.state, job.is_over) == ("done", True)
    assert "Cancelling" in job.message and "hx-get" in job.message
    assert "Cancelled" not in job.message


def test_a_cancelled_job_whose_worker_was_killed_is_over():
    job = Job(state="cancelled", is_executing=True)
    assert not job.is_over
    job.heartbeat_at -= HEARTBEAT_TIMEOUT
    assert job.is_over


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("is_retry_started", "expected"), [(False, "waiting"), (True, "done")])
def test_a_cancelled_run_that_fails_late_leaves_its_retry_unchanged(
    start_job, is_retry_started, expected
):
    run_job.call(start_job(fail_after_a_retry, is_retry_started=is_retry_started).pk)
    assert Job.objects.values_list("state", "message").get() == (expected, "")


def test_a_job_whose_task_was_lost_is_queued_again(start_job, engineer, request):
    start_job(return_url, url="/result/")
    request.getfixturevalue("immediate_jobs")
    jobs.requeue_lost_jobs()
    assert Job.objects.get().state == "waiting"
    Job.objects.update(heartbeat_at=timezone.now() - HEARTBEAT_TIMEOUT)
    jobs.requeue_lost_jobs()
    assert Job.objects.get().state == "done"


def test_failed_job_is_listed_until_dismissed_or_retried(
    start_job, immediate_jobs, engineer, create_client
):
    client, job = create_client(engineer), start_job(raise_input_error)
    url, listed = job.get_absolute_url(), get_listed_jobs(engineer)
    assert 'href="/settings/"' in client.get(url).text
    assert list(listed.all()) == [job]
    client.post(f"{url}dismiss/")
    assert not listed.exists()
    Job.objects.update(function=f"{__name__}.return_url", arguments={"url": "/result/"})
    client.post(f"{url}retry/")
    assert client.get(url).url == "/result/"
