"""Runs the application under uvicorn."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from ..model import limits
from ..model.errors import Code, Problem
from ..model.settings.declared import Settings
from ..service.collection import Collector
from ..service.service import Service
from .app import application
from .http import connections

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


def url_of(listener: socket.socket, tls: bool = False) -> str:
    host, port = listener.getsockname()[:2]
    host = str({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host))
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def _configuration(make_app: Callable[[], ASGIApp], **options: Any) -> uvicorn.Config:
    return uvicorn.Config(
        make_app,
        factory=True,
        http=connections.Connection,
        loop=f"{connections.__name__}:EventLoop",
        lifespan="on",
        ws="websockets-sansio",
        ws_max_size=limits.QUERY_BYTES.value,
        ws_per_message_deflate=False,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=60,
        **options,
    )


def check_certificate(settings: Settings) -> None:
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        except OSError as error:
            raise Problem(
                Code.INVALID_SETTINGS,
                f"tls_cert and tls_key must be a certificate and its key, as PEM with no password: {error.strerror}.",
            ) from None


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        # Else a client would get into a backlog that no worker reads, and could not tell that nothing was done.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def run(make_app: Callable[[], ASGIApp], settings: Settings, listener: socket.socket) -> None:
    """With several workers, each calls `make_app` in a process of its own."""
    connections.allow_enough_files()
    tls = {"ssl_certfile": settings.tls_cert, "ssl_keyfile": settings.tls_key} if settings.tls_cert else {}
    configuration = _configuration(make_app, workers=settings.workers, **tls)
    if settings.workers > 1:
        _Workers(configuration, [listener]).run()
    else:
        uvicorn.Server(configuration).run([listener])


@contextmanager
def in_background(service: Service) -> Generator[str]:
    """Serve on a free loopback port for the length of a block, and give the URL."""
    with listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(_configuration(partial(application, service, Collector(service), False), workers=1))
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
