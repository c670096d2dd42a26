"""A large response, written at the store's pace and sent at the client's. What lies between waits on disk.

A client that stops reading would otherwise hold a turn, a snapshot and a connection to the database.
"""

import asyncio
import logging
import os
import shutil
import tempfile
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

import anyio
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from ...model import limits
from ...model.deadline import Deadline
from ...model.errors import Code, Problem

_log = logging.getLogger(__name__)
_IN_MEMORY_BYTES = 1 << 20
_LEFT_FOR_LOADS_BYTES = 2 << 30
_PAUSE_SECONDS = 0.02
# The size of each open file of this process.
_ON_DISK: dict[int, int] = {}


class _Overflow:
    """A temporary file, which takes chunks only while the disk can spare the room."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._size = folder, 0
        self._file: IO[bytes] | None = None

    def write(self, chunk: bytes) -> range | None:
        """Where it lies, or None if there is no room."""
        if sum(list(_ON_DISK.values())) + len(chunk) > limits.UNREAD_BYTES.value:
            return None
        with suppress(OSError):
            if shutil.disk_usage(self._folder).free > _LEFT_FOR_LOADS_BYTES:
                self._file = self._file or tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
                if os.pwrite(self._file.fileno(), chunk, self._size) == len(chunk):
                    self._size = _ON_DISK[id(self)] = self._size + len(chunk)
                    return range(self._size - len(chunk), self._size)
        return None

    def read(self, place: range) -> bytes:
        return os.pread(self._file.fileno(), len(place), place.start) if self._file else b""

    def __del__(self) -> None:
        """When both sides have let go of it."""
        _ON_DISK.pop(id(self), None)
        if self._file:
            self._file.close()


class LargeResponse(StreamingResponse):
    def __init__(self, folder: Path, headers: dict[str, str]) -> None:
        super().__init__(self._tail(), headers=headers)
        self._folder = folder
        # Each chunk, or where it lies.
        self._unsent = deque[bytes | tuple[_Overflow, range]]()
        self._given_bytes = self._sent_bytes = 0
        self._filled = self._abandoned = False
        self._failure: BaseException | None = None

    def fill(self, chunks: Iterable[bytes], deadline: Deadline) -> None:
        """For a worker thread."""
        overflow = _Overflow(self._folder)
        try:
            for chunk in chunks:
                self._put(chunk, overflow, deadline)
                if self._abandoned:
                    self._unsent.clear()
                    break
        except Exception as error:
            self._failure = error.with_traceback(None) if isinstance(error, Problem) else error
            self._unsent.clear()
        finally:
            self._filled = True

    def _put(self, chunk: bytes, overflow: _Overflow, deadline: Deadline) -> None:
        sent, moved_at = self._sent_bytes, time.monotonic()
        while not self._abandoned:
            deadline.check()
            if self._given_bytes - self._sent_bytes < _IN_MEMORY_BYTES:
                self._unsent.append(chunk)
                break
            if place := overflow.write(chunk):
                self._unsent.append((overflow, place))
                break
            if self._sent_bytes > sent:
                sent, moved_at = self._sent_bytes, time.monotonic()
            if time.monotonic() - moved_at > limits.STALL_SECONDS.value:
                raise Problem(Code.UNAVAILABLE, "The client stopped reading, and there is no room for the rest.")
            time.sleep(_PAUSE_SECONDS)
        self._given_bytes += len(chunk)

    async def _tail(self) -> AsyncIterator[bytes]:
        while True:
            was_filled, chunk = self._filled, self._next_chunk()
            if self._failure is not None:
                raise self._failure
            if chunk is not None:
                self._sent_bytes += len(chunk)
                yield chunk
            elif was_filled:
                return
            await anyio.sleep(_PAUSE_SECONDS if chunk is None else 0)

    def _next_chunk(self) -> bytes | None:
        try:
            entry = self._unsent.popleft()
        except IndexError:
            return None
        return entry if isinstance(entry, bytes) else entry[0].read(entry[1])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        except (Problem, asyncio.CancelledError) as error:
            # An answer that is left unfinished breaks its connection, so the client does not take it for whole.
            _log.warning("A large answer broke off. %s", error if isinstance(error, Problem) else "The service stops.")
        finally:
            self._abandoned = True
            self._unsent.clear()
