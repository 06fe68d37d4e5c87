"""Worker threads that call one endpoint within its concurrency and rate limits."""

import logging
import random
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import NamedTuple

import httpx
from django.utils import translation
from django.utils.translation import gettext as _

from annotation.endpoints.errors import (
    CallError,
    QuotaError,
    ThrottledError,
    TransientError,
    build_status_error,
)
from annotation.endpoints.models import Endpoint
from annotation.endpoints.requests import EndpointRequest, Payload, build_request
from annotation.endpoints.responses import validate_response
from annotation.endpoints.secrets import Secrets
from evalsite.core.errors import InputError

MAX_ATTEMPT_COUNT = 4
INITIAL_BACKOFF_SECONDS = 0.5  # doubles with each attempt
MAX_RETRY_AFTER_SECONDS = 600
MAX_RESPONSE_BYTES = 2**20

# httpx logs each URL that it requests, and a URL may contain a secret.
logging.getLogger("httpx").setLevel(logging.WARNING)


class CallOutcome(NamedTuple):
    """The response to a call as JSON text, or else its error."""

    response: str = ""
    error: str = ""


class _StoppedError(Exception):
    """Unwinds a worker thread after `stop`."""


class WorkerPool[K]:
    """Sends submitted payloads and appends `(key, outcome)` to `completed`. Uses no database."""

    def __init__(self, endpoint: Endpoint, on_error: Callable[[Exception], None]) -> None:
        self.endpoint = endpoint
        self.completed: deque[tuple[K, CallOutcome]] = deque()
        self._on_error = on_error
        self._secrets = Secrets(endpoint)
        self._ssl_context = _get_ssl_context()
        self._language = translation.get_language()
        self._pending: SimpleQueue[tuple[K, Payload] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._stop_event = threading.Event()
        self._rate_lock = threading.Lock()
        self._next_call_at = self._paused_until = self._last_success_at = 0.0

    def submit(self, key: K, payload: Payload) -> None:
        self._pending.put((key, payload))
        if len(self._threads) < self.endpoint.concurrency:
            self._threads.append(thread := threading.Thread(target=self._run_worker, daemon=True))
            thread.start()

    def stop(self) -> None:
        """No further call starts. Calls in flight continue, since they are already paid for."""
        self._stop_event.set()
        for _thread in self._threads:
            self._pending.put(None)

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def _run_worker(self) -> None:
        try:
            # One client per thread: a shared connection pool scans all connections on every call.
            with (
                httpx.Client(verify=self._ssl_context, timeout=self.endpoint.timeout) as client,
                translation.override(self._language),
                suppress(_StoppedError),
            ):
                for key, payload in iter(self._pending.get, None):
                    self.completed.append((key, self._send_with_retries(client, payload)))
        except Exception as error:
            self._stop_event.set()
            self._on_error(error)

    def _send_with_retries(self, client: httpx.Client, payload: Payload) -> CallOutcome:
        request = build_request(self.endpoint, payload, self._secrets)
        failure_count, last_failure_at = 0, time.monotonic()
        while True:
            self._wait_for_rate_limit()
            try:
                content = self._send_request(client, request)
                response = validate_response(self.endpoint, content, self._secrets)
            except QuotaError as error:
                raise InputError(
                    _("The quota of the endpoint “%(name)s” is used up. %(reason)s")
                    % {"name": self.endpoint.name, "reason": error}
                ) from None
            except TransientError as error:
                self._pause_calls(error.retry_after)
                # Throttling while other calls succeed is contention, and counts as no failure.
                is_contention = (
                    isinstance(error, ThrottledError) and self._last_success_at > last_failure_at
                )
                failure_count += not is_contention
                last_failure_at = time.monotonic()
                if failure_count == MAX_ATTEMPT_COUNT:
                    return CallOutcome(error=str(error))
                exponent = 0 if is_contention else failure_count - 1
                self._sleep(INITIAL_BACKOFF_SECONDS * 2**exponent * random.uniform(0.75, 1.25))
            except CallError as error:
                return CallOutcome(error=str(error))
            else:
                self._last_success_at = time.monotonic()
                return CallOutcome(response)

    def _send_request(self, client: httpx.Client, request: EndpointRequest) -> bytes:
        deadline = time.monotonic() + self.endpoint.timeout
        method = "GET" if request.body is None else "POST"
        content = bytearray()
        client.cookies.clear()  # a session cookie would make one query the context of the next
        try:
            with client.stream(
                method, request.url, headers=request.headers, json=request.body
            ) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_RESPONSE_BYTES:
                        raise CallError(_("The response is larger than 1 MB."))
                    if time.monotonic() > deadline:  # httpx applies the timeout to each read
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise TransientError(
                _("No response within the timeout of %(seconds)g s.")
                % {"seconds": self.endpoint.timeout}
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            error_class = TransientError if isinstance(error, httpx.TransportError) else CallError
            reason = self._secrets.format_excerpt(str(error))
            raise error_class(_("The request failed: %(reason)s") % {"reason": reason}) from None
        if not response.is_success:
            raise build_status_error(response, content.decode(errors="replace"), self._secrets)
        return bytes(content)

    def _pause_calls(self, seconds: float) -> None:
        if seconds > MAX_RETRY_AFTER_SECONDS:
            raise InputError(
                _("The endpoint “%(name)s” asks for a pause of %(minutes).0f minutes.")
                % {"name": self.endpoint.name, "minutes": seconds / 60}
            )
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def _wait_for_rate_limit(self) -> None:
        with self._rate_lock:
            while (delay := max(self._next_call_at, self._paused_until) - time.monotonic()) > 0:
                self._sleep(delay)
            self._sleep(0)
            if self.endpoint.rate:
                self._next_call_at = time.monotonic() + 1 / self.endpoint.rate

    def _sleep(self, seconds: float) -> None:
        if self._stop_event.wait(seconds):
            raise _StoppedError


@cache
def _get_ssl_context() -> ssl.SSLContext:
    """Shared, because loading the certificates is slow."""
    return httpx.create_ssl_context()
