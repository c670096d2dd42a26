"""Runs the application under uvicorn."""

import socket
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager

import uvicorn

from ..model.errors import Code, Problem
from ..service.collection import Collector
from ..service.service import Service
from .app import application

_GRACE_SECONDS = 10


def listen(host: str, port: int) -> socket.socket:
    """Bind before anything slow is done. Requests that come early wait in the backlog."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=2048)  # pyright: ignore[reportArgumentType]
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise Problem(Code.UNAVAILABLE, f"Cannot listen on {host}:{port}: {cause}. Use --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = str({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host))
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_for(service: Service, collector: Collector) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            application(service, collector),
            lifespan="on",
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
    )


@contextmanager
def in_background(service: Service) -> Generator[str]:
    """Serve on a free loopback port for the length of a block, and give the URL."""
    with listen("127.0.0.1", 0) as listener:
        server = server_for(service, Collector(service))
        thread = threading.Thread(target=server.run, args=([listener],), name="server", daemon=True)
        url = url_of(listener)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.002)
            yield url
        finally:
            service.stopping.set()
            server.should_exit = True
            thread.join()
