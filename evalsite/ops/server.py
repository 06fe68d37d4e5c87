"""Gunicorn, configured to serve browsers without a reverse proxy."""

import gc
import logging
import socket
import sys
from concurrent.futures import Future
from typing import Any
from wsgiref.types import WSGIApplication

from django.conf import settings
from gunicorn.app.base import BaseApplication
from gunicorn.workers import gthread

from evalsite.ops.processes import SHUTDOWN_TIMEOUT

THREADS_PER_PROCESS = 8  # a slow upload or download holds one
# A collection stops every thread, perhaps one with a lock. So the youngest generation is small.
GC_THRESHOLDS = (10_000, 50)
# After each query a save waits this long for the GIL, if another request is computing.
SWITCH_INTERVAL_SECONDS = 0.001


class Worker(gthread.ThreadWorker):  # type: ignore[misc]
    """Uses gunicorn's private API, so pyproject.toml caps its version."""

    def enqueue_req(self, conn: gthread.TConn) -> None:
        """Defers idle connections, which browsers open ahead and which block a thread for 5 s."""
        if conn.initialized or conn.data_ready:
            super().enqueue_req(conn)
        else:
            deferred: Future[object] = Future()
            deferred.set_result(gthread._DEFER)
            self.finish_request(conn, deferred)

    def is_parent_alive(self) -> bool:
        self.alive &= super().is_parent_alive()  # an orphan must close kept-alive connections
        return bool(self.alive)

    def set_accept_enabled(self, enabled: bool) -> None:
        """Releases the port during shutdown, so that the next server can bind it."""
        super().set_accept_enabled(enabled)
        if not (enabled or self.alive):
            for listener in self.sockets:
                listener.close()


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket) -> None:
        # Frees the thread of a client that disconnects silently during an upload.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.listener = listener
        super().__init__()

    def load_config(self) -> None:
        options: dict[str, Any] = {
            "bind": f"fd://{self.listener.detach()}",
            "worker_class": Worker,
            "workers": settings.WEB_PROCESSES,
            "threads": THREADS_PER_PROCESS,
            "preload_app": True,
            "keepalive": 75,  # exceeds the time per answer and a proxy's idle timeout
            "timeout": 120,  # for a process that hangs; a request may take any time
            "graceful_timeout": SHUTDOWN_TIMEOUT - 2,
            "forwarded_allow_ips": "",  # the scheme and the path come from EVALSITE_URL alone
            "control_socket_disable": True,
            "loglevel": "warning",
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        from evalsite.wsgi import application

        gunicorn_logger = logging.getLogger("gunicorn.error")  # to use the site's formatter
        gunicorn_logger.handlers, gunicorn_logger.propagate = [], True
        gc.freeze()  # or the collector would copy the loaded code into each process
        gc.set_threshold(*GC_THRESHOLDS)
        sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
        return application
