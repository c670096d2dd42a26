"""A large response, written to a temporary file at the store's pace and sent from it at the client's.

A client that stops reading would otherwise hold a snapshot, and a connection to the database, for as long as it liked.
"""

import os
import tempfile
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

import anyio
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send


class LargeResponse(StreamingResponse):
    def __init__(self, folder: Path, headers: dict[str, str]) -> None:
        super().__init__(self._tail(), headers=headers)
        # Unbuffered, and closed by whichever side lets go of it last.
        self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        self._users = [self._file] * 2
        self._filled = self._abandoned = False
        self._failure: BaseException | None = None

    def fill(self, chunks: Iterable[bytes]) -> None:
        """For a worker thread."""
        try:
            for chunk in chunks:
                if self._abandoned:
                    break
                rest = memoryview(chunk)
                while rest:
                    rest = rest[self._file.write(rest) :]
        except Exception as error:
            self._failure = error
        finally:
            self._filled = True
            self._let_go()

    async def _tail(self) -> AsyncIterator[bytes]:
        sent = 0
        while True:
            filled = self._filled
            if chunk := os.pread(self._file.fileno(), 1 << 18, sent):
                sent += len(chunk)
                yield chunk
            elif self._failure is not None:
                raise self._failure  # breaks the connection, so that the client does not take this for the end
            elif filled:
                return
            await anyio.sleep(0 if chunk else 0.02)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._abandoned = True
            self._let_go()

    def _let_go(self) -> None:
        self._users.pop()
        if not self._users:
            self._file.close()
