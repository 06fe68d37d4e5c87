"""Kills, a database crash and a full disk, while simulated people label and import.

python -m benchmarks.faults [sqlite-kills|postgresql-kills|postgresql-crashes|full-disk]
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support import audit, features, users
from tests.support.postgres import Postgres
from tests.support.site import Site, get_process_tree, wait_until

KILL_COUNT, ROW_COUNT = 50, 100_000


class Importer(threading.Thread):
    """Uploads one log after another, and notes the jobs that the site accepted."""

    def __init__(self, site):
        super().__init__(daemon=True)
        self.client = site.create_client("engineer")
        self.log = users.write_log(site.directory / "next.csv", ROW_COUNT)
        self.stop = threading.Event()
        self.jobs, self.errors = {}, []

    def run(self):
        while not self.stop.wait(1.5):
            name = f"log{len(self.jobs) + len(self.errors)}"
            try:
                self.jobs[name] = users.upload_log(self.client, self.log, name)
            except httpx.HTTPError as error:
                self.errors.append(error)


@contextmanager
def run_workload(table, run, site):
    """People label and import during the block, and a judge runs. Then the site is audited."""
    annotators = audit.start_labelling(site, 5, pause=0.05)
    importer = Importer(site)
    with features.serve_judge_endpoint(site):
        judge_job = features.start_judge(site, "assisted")
        importer.start()
        yield annotators
        users.join_threads([importer, *annotators])
        outcomes = [users.wait_for_job(importer.client, judge_job)]
        if outcomes != ["done"]:
            outcomes += [
                users.wait_for_job(importer.client, features.start_judge(site, "assisted"))
            ]
    measured = f"judge run: {' Resumed: '.join(outcomes)}"
    table.add_row(run, measured, "done, if need be after resuming", outcomes[-1] == "done")
    jobs = importer.jobs | {"last": users.upload_log(importer.client, importer.log, "last")}
    outcomes = {name: users.wait_for_job(importer.client, url) for name, url in jobs.items()}

    errors = sum(len(person.errors) for person in [importer, *annotators])
    table.add_row(run, f"{errors} requests met the fault", "some", errors > 0)
    state = audit.read_stored_state(site)
    audit.check_judgements(table, run, state, annotators)
    logs = {name: rows for name, rows in state["logs"].items() if name.startswith(("log", "last"))}
    partial = sum(rows != ROW_COUNT for rows in logs.values())
    table.add_row(run, f"{len(logs)} logs, {partial} partial", "0 partial", not partial)
    done = {name for name, outcome in outcomes.items() if outcome == "done"}
    table.add_row(
        run,
        "jobs: " + ", ".join(f"{n} “{text}”" for text, n in Counter(outcomes.values()).items()),
        "each ends; those done have their log; the last is done",
        "last" in done and done <= logs.keys(),
    )


def kill_processes(pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def inject_kills(table, run, database):
    """Each kill takes the whole server, the whole worker, or any one process of theirs."""
    rng = random.Random(1)
    with Site(serve=False, DATABASE_URL=database) as site:
        site.start("--no-worker")
        worker = site.spawn("worker")
        try:
            with run_workload(table, f"{run}, {KILL_COUNT} kills", site):
                for _ in range(KILL_COUNT):
                    time.sleep(rng.uniform(0.2, 1.5))
                    web, jobs = get_process_tree(site.process.pid), get_process_tree(worker.pid)
                    kill_processes(rng.choice([web, jobs, [rng.choice(sorted(web | jobs))]]))
                    time.sleep(0.3)
                    if worker.poll() is not None:
                        worker = site.spawn("worker")
                    if site.process.poll() is not None:
                        site.start("--no-worker")
        finally:
            worker.terminate()
            worker.wait()


def crash_database(table, server):
    with Site(DATABASE_URL=server.url) as site, run_workload(table, "PostgreSQL, 5 crashes", site):
        for _ in range(5):
            time.sleep(3)
            server.crash()
            assert httpx.get(f"{site.url}/health/", trust_env=False).status_code == 503
            time.sleep(1)
            server.start()


@contextmanager
def mount_small_disk():
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "tmpfs", directory], check=True)
        try:
            yield Path(directory)
        finally:
            subprocess.run(["umount", "--lazy", directory], check=True)


def fill_disk(table):
    """The space left shrinks by steps, so that it runs out in each part of an import."""
    with (
        mount_small_disk() as disk,
        Site(DATABASE_URL="", EVALSITE_HOME=str(disk / "home"), TMPDIR=str(disk)) as site,
        run_workload(table, "SQLite, disk full", site) as annotators,
    ):
        filler_file = disk / "filler_file"
        for megabytes in (24, 16, 12, 10, 8, 6, 3, 0):
            with filler_file.open("ab", buffering=0) as file, suppress(OSError):
                file.write(bytes(max(shutil.disk_usage(disk).free - megabytes * 2**20, 0)))
            time.sleep(3)
        wait_until(lambda: any(person.errors for person in annotators), "a save to fail", 300)
        time.sleep(3)
        filler_file.unlink()


def main(*names):
    table = audit.ResultTable()
    with Postgres() as server:
        scenarios = {
            "sqlite-kills": lambda: inject_kills(table, "SQLite", ""),
            "postgresql-kills": lambda: inject_kills(table, "PostgreSQL", server.url),
            "postgresql-crashes": lambda: crash_database(table, server),
            "full-disk": lambda: fill_disk(table),
        }
        for name in names or scenarios:
            scenarios[name]()
    table.exit()


if __name__ == "__main__":
    main(*sys.argv[1:])
