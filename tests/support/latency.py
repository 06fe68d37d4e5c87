"""Measures how long saves, pages and `/health/` take during an operation."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.postgres import Postgres
from tests.support.site import Site
from tests.support.users import Annotator, join_threads

MAX_SECONDS = 1
PAUSE_SECONDS = 0.1
DATABASES = ("sqlite", "postgresql")


def iterate_sites(databases, **settings):
    """Yields the name of each of `databases`, or of both, with a running site on it."""
    assert set(databases) <= set(DATABASES), f"The databases are {DATABASES}; got {databases}."
    if not databases or "sqlite" in databases:
        with Site(DATABASE_URL="", **settings) as site:
            yield "SQLite", site
    if not databases or "postgresql" in databases:
        with Postgres() as server, Site(DATABASE_URL=server.url, **settings) as site:
            yield "PostgreSQL", site


def measure_latency(table, scenario, operation, clients_by_study):
    """Adds a row to `table`. Each client labels its study while `operation` runs."""
    annotators = [Annotator(client, s, PAUSE_SECONDS) for s, client in clients_by_study.items()]
    stop = threading.Event()
    with ThreadPoolExecutor() as executor:
        page_durations = executor.submit(_request_pages, annotators[0].client, stop)
        for annotator in annotators:
            annotator.start()
        started = time.perf_counter()
        try:
            operation()
        finally:
            seconds = time.perf_counter() - started
            stop.set()
    for annotator in annotators:
        assert annotator.is_alive(), f"{annotator.url} ran out of items."
    join_threads(annotators)
    errors = [error for annotator in annotators for error in annotator.errors]
    saves = [duration for annotator in annotators for duration in annotator.durations]
    slowest_save, slowest_page = max(saves), max(page_durations.result())
    table.add_row(
        scenario,
        f"{seconds:.1f} s; slowest of {len(saves)} saves {slowest_save:.2f} s, "
        f"slowest page {slowest_page:.2f} s, {len(errors)} errors",
        f"under {MAX_SECONDS} s, no error",
        max(slowest_save, slowest_page) < MAX_SECONDS and not errors,
    )


def _request_pages(client, stop):
    durations = []
    while not stop.wait(PAUSE_SECONDS * 2):
        for url in ("/health/", "/"):
            durations.append(client.get(url).raise_for_status().elapsed.total_seconds())
    return durations
