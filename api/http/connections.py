"""Limits on connections. uvicorn alone would take any number, and wait for ever for each."""

import asyncio
import resource
from collections import Counter
from typing import Any

import uvloop
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ...model import limits
from .scope_keys import CALLER

# For the store, logs and commands.
_OTHER_FILES = 256
_FULL = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


def allow_enough_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 4 * limits.CONNECTIONS.value
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard)
        )


def most_connections() -> int:
    """Each may need a temporary file too."""
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if files == resource.RLIM_INFINITY:
        return limits.CONNECTIONS.value
    return min(limits.CONNECTIONS.value, max((files - _OTHER_FILES) // 2, files // 8))


class EventLoop(uvloop.Loop):
    """A TLS connection reaches the protocol only after its handshake, so that needs a time limit of its own."""

    async def create_server(self, *arguments: Any, **options: Any) -> Any:
        if options.get("ssl"):
            options["ssl_handshake_timeout"] = limits.HEAD_SECONDS.value
        return await super().create_server(*arguments, **options)


class Connection(HttpToolsProtocol):
    # None while a body is coming.
    _head_bytes: int | None = 0
    # Another protocol then has the transport, and this one only sees to it that its client reads.
    _is_websocket = False

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self._heard_at = self._idle_since = self._read_at = self.loop.time()
        self._last_cycle: object = None
        self._unread_bytes = 0
        self._look_later()
        if len(self.connections) > most_connections():
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._heard_at = self.loop.time()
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

    def handle_websocket_upgrade(self) -> None:
        self._is_websocket = True
        super().handle_websocket_upgrade()

    def resume_writing(self) -> None:
        self._read_at = self.loop.time()
        super().resume_writing()

    @property
    def _is_idle(self) -> bool:
        return not self.cycle or self.cycle.response_complete

    def _look_later(self) -> None:
        """Now and then, since a timer for each request would slow cached answers."""
        self._next_look = self.loop.call_later(limits.HEAD_SECONDS.value / 10, self._look)

    def _look(self) -> None:
        now, unread_bytes = self.loop.time(), self.transport.get_write_buffer_size()
        if not unread_bytes or unread_bytes != self._unread_bytes:
            self._unread_bytes, self._read_at = unread_bytes, now
        if self._is_websocket and self.transport.is_closing() and not unread_bytes:
            return
        if self._is_websocket or not self._is_idle or unread_bytes or self.cycle is not self._last_cycle:
            self._last_cycle, self._idle_since = self.cycle, now
        if self._head_bytes is None:  # a refused upload must be heard out, or its client would miss the refusal
            self._idle_since = max(self._idle_since, self._heard_at)
        silence = limits.STALL_SECONDS if self._is_websocket else limits.SILENCE_SECONDS
        if now - self._idle_since > limits.HEAD_SECONDS.value or now - self._read_at > silence.value:
            self.transport.abort()
        else:
            self._look_later()

    def _make_room(self) -> None:
        """Else those who hold connections and do nothing would keep everyone out."""
        others = [each for each in self.connections if isinstance(each, Connection) and each is not self]
        # Several at once, so that a flood does not have them all looked through for each newcomer.
        leaving = Connection._first_to_go(others)[: len(others) // 16 + 1]
        for each in leaving:
            self.connections.discard(each)
            each.transport.abort()
        if not leaving:
            self.transport.write(_FULL)
            self.transport.close()

    @staticmethod
    def _first_to_go(connections: list["Connection"]) -> list["Connection"]:
        """The idle ones, and those of a caller who has over a quarter of all. The longest silent come first."""
        counts = Counter(each._caller for each in connections if not each._is_idle)
        greedy = {caller for caller, count in counts.items() if count > len(connections) / 4}
        spare = (
            each
            for each in connections
            if (each._is_idle and not each.transport.get_write_buffer_size()) or each._caller in greedy
        )
        return sorted(spare, key=lambda each: each._heard_at)

    @property
    def _caller(self) -> object:
        scope: Any = self.scope or {}
        return scope.get(CALLER) or (scope.get("client") or self.client or [None])[0]
