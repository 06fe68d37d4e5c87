"""Runs each background job in a process of its own.

A crash then affects no other job, and the memory that a large log needed returns to the system.
Each queue has its own process limit, so a short job never waits behind long ones. The periodic
cleanup has a process too, since finishing an interrupted bulk write takes long.
"""

import logging
import os
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from multiprocessing.process import BaseProcess
from uuid import uuid4

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import Error, connection
from django.tasks import default_task_backend
from django.utils import timezone
from django.utils.module_loading import import_string
from django_tasks_db.management.commands.db_worker import Worker
from django_tasks_db.models import DBTaskResult

from evalsite.ops.processes import spawn_process, stop_processes

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.1
RETRY_SECONDS = 2
CLEANUP_SECONDS = 15
TASK_RETENTION = timedelta(days=7)


def run_worker(web_process: BaseProcess | None = None) -> None:
    """Runs jobs until a signal arrives or `web_process` exits, then stops every process."""
    pools: dict[str, list[BaseProcess]] = {name: [] for name in default_task_backend.queues}
    cleanup_pool = pools["cleanup"] = []
    cleanup_functions = [import_string(path) for path in settings.CLEANUP_FUNCTIONS]
    next_cleanup_at = 0.0
    try:
        while web_process is None or web_process.is_alive():
            for pool in pools.values():
                pool[:] = [process for process in pool if process.is_alive()]
            if not cleanup_pool and time.monotonic() >= next_cleanup_at:
                cleanup_pool.append(spawn_process(partial(_run_cleanup, cleanup_functions)))
                next_cleanup_at = time.monotonic() + CLEANUP_SECONDS
            for queue_name in _poll_database():
                if len(pools[queue_name]) < settings.MAX_JOBS_PER_QUEUE:
                    pools[queue_name].append(spawn_process(partial(_run_task, queue_name)))
            time.sleep(POLL_SECONDS)
    finally:
        children = [process for pool in pools.values() for process in pool]
        stop_processes([web_process, *children] if web_process else children)


def delete_expired_rows() -> None:
    now = timezone.now()
    for expired in (
        Session.objects.filter(expire_date__lt=now),
        DBTaskResult.objects.filter(started_at__lt=now - TASK_RETENTION),
    ):
        if expired.exists():
            expired.delete()


def _poll_database() -> set[str]:
    """The queues with a ready task. The library's own polling takes SQLite's write lock."""
    try:
        return set(DBTaskResult.objects.ready().values_list("queue_name", flat=True))
    except Error as error:
        logger.error("The worker cannot use the database: %s", error)
        connection.close()
        time.sleep(RETRY_SECONDS)
        return set()


def _run_cleanup(functions: list[Callable[[], None]]) -> None:
    for function in functions:
        try:
            function()
        except Error as error:
            logger.error("The cleanup cannot use the database: %s", error)
            return
        except Exception:  # such as unreachable file storage, which must not stop the others
            logger.exception("%s failed", function.__name__)


def _run_task(queue_name: str) -> None:
    os.nice(5)  # the web processes have priority
    Worker(
        queue_names=[queue_name],
        excluded_queue_names=[],
        backend_name="default",
        worker_id=uuid4().hex,
        batch=True,
        max_tasks=1,
        interval=0,
        startup_delay=False,
    ).run()
