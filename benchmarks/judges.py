"""Annotators save while 100,000 predictions are imported and a judge runs, on each database.

python -m benchmarks.judges [sqlite|postgresql]

Last, an import needs the worker while judge runs fill its queue.
"""

import sys
import threading
import time
from functools import partial

from tests.support import audit, features, latency, users
from tests.support.endpoint import respond_as_judge
from tests.support.site import wait_until

ROW_COUNT, JOB_LIMIT = 100_000, 2


def measure_saves(table, database, site, engineer):
    clients = {"busy": site.create_client("annotator")}
    path = features.write_answers(site.directory / "answers.csv", ROW_COUNT, rationale="It fits.")
    run = site.run_command

    def upload_predictions():
        job_url = users.upload_file(engineer, "studies/busy/judges/import/", path, name="file")
        assert users.wait_for_job(engineer, job_url) == "done"

    with features.serve_judge_endpoint(site):
        for label, operation in {
            f"import {ROW_COUNT:,} predictions": partial(
                run, "import_predictions", "busy", path, "--judge=file"
            ),
            "replace them, by upload": upload_predictions,
            "run a judge": partial(run, "judge", "busy", "--endpoint=llm"),
        }.items():
            latency.measure_latency(table, f"{database}: {label}", operation, clients)


def measure_short_job(table, database, site, engineer):
    """The judges' endpoint answers only after the import has finished."""
    is_imported = threading.Event()

    def respond_after_import(request):
        is_imported.wait()
        return respond_as_judge(request)

    def count_running_judges():
        return len({request.body["model"] for request in server.requests})

    with features.serve_judge_endpoint(site, respond_after_import, "slow") as server:
        for number in range(JOB_LIMIT + 1):
            features.start_judge(site, "busy", "slow", f"slow{number}")
        try:
            wait_until(lambda: count_running_judges() == JOB_LIMIT, "the judges")
            started = time.perf_counter()
            job_url = users.upload_log(engineer, site.directory / "log.csv", "next")
            outcome = users.wait_for_job(engineer, job_url)
            table.add_row(
                f"{database}: import a log behind {JOB_LIMIT + 1} blocked judge runs",
                f"{outcome} in {time.perf_counter() - started:.1f} s",
                "done, by the worker",
                outcome == "done" and "/jobs/" in job_url.path,
            )
        finally:
            is_imported.set()


def main(*databases):
    table = audit.ResultTable()
    for database, site in latency.iterate_sites(databases, EVALSITE_JOBS=str(JOB_LIMIT)):
        site.create_users("engineer", role="engineer", projects=["default", "bot"])
        site.create_users("annotator")
        log = users.write_log(site.directory / "log.csv", ROW_COUNT)
        site.run_command("import_log", log, "--name=log")
        site.run_command("create_study", "busy", "--log=log", "--kind=release", "--size=2000")
        site.run_python("Study.objects.update(ignore_stopping_rule=True)")  # keeps the queue open
        engineer = site.create_client("engineer")
        measure_saves(table, database, site, engineer)
        measure_short_job(table, database, site, engineer)
    table.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
