"""DuckDB connections, each with an instance, a memory limit and an empty database to itself.

Starting an instance takes longer than most queries, so a process keeps one idle for reuse.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import duckdb
lazy from duckdb import DuckDBPyConnection

from annotation.logs.sql import quote_literal

# Only closing an instance returns its memory: about 30 MB, or more after a long use.
IDLE_TIMEOUT = 60  # seconds
MAX_REUSABLE_SECONDS = 0.5
GLOBAL_SETTINGS = ("memory_limit", "threads", "parquet_metadata_cache")  # all that callers may set
# DuckDB does not detach the database in use, so another is used meanwhile.
REPLACE_DATABASE = """
    ATTACH ':memory:' AS placeholder; USE placeholder; DETACH memory;
    ATTACH ':memory:' AS memory; USE memory; DETACH placeholder"""


class _Instance:
    """DuckDB closes an instance when its last reference is dropped."""

    idle_timer: threading.Timer

    def __init__(self) -> None:
        self.connection = duckdb.connect(
            config={
                "memory_limit": "600MB",
                "threads": min(os.cpu_count() or 1, 4),  # each thread has its own buffers
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_file_cache": False,  # a path may later name another file
            }
        )
        self.connection.execute("SET GLOBAL disable_parquet_prefetching = true")  # files are local
        self.initial_settings = self.get_settings()

    def get_settings(self) -> list[Any]:
        values = ", ".join(f"current_setting('{name}')" for name in GLOBAL_SETTINGS)
        return self.connection.execute(f"SELECT {values}").fetchall()


_idle_instances: deque[_Instance] = deque()


@contextmanager
def open_connection(directory: Path) -> Iterator[DuckDBPyConnection]:
    """Yield a connection that spills to `directory` past its memory limit.

    Its instance is reused unless the block raises, is slow, spills or changes `GLOBAL_SETTINGS`.
    """
    instance = _take_idle_instance() or _Instance()
    spill_directory, is_reusable = directory / "spill", False
    deadline = time.monotonic() + MAX_REUSABLE_SECONDS
    try:
        instance.connection.execute(f"SET temp_directory = {quote_literal(spill_directory)}")
        with instance.connection.cursor() as connection:
            yield connection
        if time.monotonic() < deadline and not spill_directory.exists():
            instance.connection.execute(REPLACE_DATABASE)
            is_reusable = instance.get_settings() == instance.initial_settings
    finally:
        if is_reusable:
            _keep_idle_instance(instance)
        else:
            instance.connection.close()


def _keep_idle_instance(instance: _Instance) -> None:
    instance.idle_timer = threading.Timer(IDLE_TIMEOUT, _idle_instances.clear)
    instance.idle_timer.daemon = True
    instance.idle_timer.start()
    _idle_instances.append(instance)
    if len(_idle_instances) > 1:
        _take_idle_instance()  # closes the older one


def _take_idle_instance() -> _Instance | None:
    try:
        instance = _idle_instances.popleft()
    except IndexError:
        return None
    instance.idle_timer.cancel()
    instance.idle_timer.join()
    return instance


os.register_at_fork(before=_take_idle_instance)  # a child would lack the instance's threads
