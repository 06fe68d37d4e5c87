"""Runs streams of calls to completion, in bounded memory. Replay and the model judge share it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.translation import gettext as _

from annotation.endpoints.models import Endpoint
from annotation.endpoints.pool import CallOutcome, WorkerPool
from annotation.endpoints.requests import Payload
from evalsite.core.errors import InputError

POLL_INTERVAL_SECONDS = 0.1
MAX_CONSECUTIVE_FAILURE_COUNT = 20
# Calls are read ahead of the workers, up to the larger of these two numbers.
MIN_READ_AHEAD_COUNT = 128
READ_AHEAD_PER_WORKER = 4


class Call[K](NamedTuple):
    key: K
    payload: Payload
    # Its failure then indicates no outage. Otherwise bad inputs could stop every resumed run.
    has_failed_before: bool = False


@dataclass(eq=False)
class CallStream[K]:
    """The calls of one model. `calls` and `store_outcomes` run in the caller's thread."""

    name: str
    endpoint: Endpoint
    calls: Iterator[Call[K]]
    store_outcomes: Callable[[dict[K, CallOutcome]], None]
    # Returns why a well-formed response is unusable, or "". Its outcome then has both fields.
    get_response_error: Callable[[K, str], str]

    in_flight_count: int = field(default=0, init=False)
    consecutive_errors: list[str] = field(default_factory=list, init=False)


type _Pool[K] = WorkerPool[tuple[CallStream[K], K, bool]]


def send_calls[K](streams: Sequence[CallStream[K]], on_progress: Callable[[int], None]) -> None:
    """Sends every call, and passes the number completed to `on_progress`, which may raise.

    However the run ends, the calls in flight are awaited and their outcomes stored.
    """
    worker_errors: list[Exception] = []
    pools: dict[Endpoint, _Pool[K]] = {
        stream.endpoint: WorkerPool(stream.endpoint, worker_errors.append) for stream in streams
    }
    completed_count = 0
    try:
        while _submit_calls(streams, pools):
            time.sleep(POLL_INTERVAL_SECONDS)
            completed_count += sum(map(_store_completed, pools.values()))
            if worker_errors:
                raise worker_errors[0]
            for stream in streams:
                _check_for_outage(stream)
            on_progress(completed_count)
    finally:
        for pool in pools.values():
            pool.stop()
        for pool in pools.values():
            pool.join()
            _store_completed(pool)


def _submit_calls[K](streams: Sequence[CallStream[K]], pools: dict[Endpoint, _Pool[K]]) -> bool:
    """Refills the pools round-robin. Returns whether any call is in flight."""
    open_streams = list(streams)
    while open_streams:
        stream = open_streams.pop(0)
        limit = max(MIN_READ_AHEAD_COUNT, READ_AHEAD_PER_WORKER * stream.endpoint.concurrency)
        if stream.in_flight_count < limit and (call := next(stream.calls, None)):
            pools[stream.endpoint].submit((stream, call.key, call.has_failed_before), call.payload)
            stream.in_flight_count += 1
            open_streams.append(stream)
    return any(stream.in_flight_count for stream in streams)


def _store_completed[K](pool: _Pool[K]) -> int:
    batches: dict[CallStream[K], dict[K, CallOutcome]] = {}
    count = len(pool.completed)
    for _index in range(count):
        (stream, key, has_failed_before), (response, error) = pool.completed.popleft()
        error = error or stream.get_response_error(key, response)
        batches.setdefault(stream, {})[key] = CallOutcome(response, error)
        stream.in_flight_count -= 1
        if not error:
            stream.consecutive_errors.clear()
        elif not has_failed_before:
            stream.consecutive_errors.append(error)
    for stream, outcomes in batches.items():
        stream.store_outcomes(outcomes)
    return count


def _check_for_outage[K](stream: CallStream[K]) -> None:
    if len(stream.consecutive_errors) >= MAX_CONSECUTIVE_FAILURE_COUNT:
        raise InputError(
            _("Stopped, as the calls to “%(name)s” keep failing. %(reason)s")
            % {"name": stream.name, "reason": stream.consecutive_errors[-1]}
        )


def format_call_progress(completed_count: int, call_count: int) -> tuple[float, str]:
    """The arguments of a `Progress`. The last 5% are for storing the result."""
    counts = {"done": f"{completed_count:,}", "all": f"{call_count:,}"}
    return 0.95 * completed_count / max(call_count, 1), _("%(done)s of %(all)s calls made") % counts
