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
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

from ..model import limits
from ..model.errors import Code, Problem
from ..model.settings.declared import Settings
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


def url_of(listener: socket.socket, tls: bool = False) -> str:
    host, port = listener.getsockname()[:2]
    host = str({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host))
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


class _Protocol(HttpToolsProtocol):
    """uvicorn's own would collect headers for as long as they came."""

    _head_bytes: int | None = 0

    def data_received(self, data: bytes) -> None:
        # In slices, since one read can hold the start of a body too.
        while self._head_bytes is not None and data and not self.transport.is_closing():
            if (room := limits.HEAD_BYTES.value - self._head_bytes) <= 0:
                return self.send_400_response(f"The URL and headers are over {limits.HEAD_BYTES.value:,} bytes.")
            self._head_bytes += min(room, len(data))
            super().data_received(data[:room])
            data = data[room:]
        if data and not self.transport.is_closing():
            super().data_received(data)
        return None

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


def _configuration(make_app: Callable[[], ASGIApp], **options: Any) -> uvicorn.Config:
    return uvicorn.Config(
        make_app,
        factory=True,
        http=_Protocol,
        lifespan="on",
        ws="none",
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


def run(make_app: Callable[[], ASGIApp], settings: Settings, listener: socket.socket) -> None:
    """With several workers, each calls `make_app` in a process of its own."""
    tls = {"ssl_certfile": settings.tls_cert, "ssl_keyfile": settings.tls_key} if settings.tls_cert else {}
    configuration = _configuration(make_app, workers=settings.workers, **tls)
    if settings.workers > 1:
        Multiprocess(configuration, [listener]).run()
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
