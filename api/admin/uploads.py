"""Gives a large body to a worker thread. It is read only as fast as that takes it, so it is never held whole."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack
from functools import partial
from typing import TypeVar

from anyio import from_thread
from starlette.requests import ClientDisconnect, Request

from ...model import limits
from ...model.errors import Code, Problem
from ..auth.access import caller_name, confirm_token
from ..http.turns import in_thread

_Result = TypeVar("_Result")
# Each hand-over to the thread costs more than reading one chunk.
_HANDED_OVER_BYTES = 2 << 20
# A client that takes longer over so many is slow.
_PATIENCE_SECONDS = 2


async def uploaded(request: Request, work: Callable[[Iterator[bytes]], _Result]) -> _Result:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Problem(Code.BAD_REQUEST, "Send the file itself as the body, not a form: curl --data-binary @FILE.")
    upload = _Upload(request)
    try:
        await upload.begin()
        async with request.app.state.uploads.taken(caller_name(request)):
            return await in_thread(partial(work, upload.chunks()))
    except asyncio.CancelledError:  # the server has waited long enough for it
        raise _stopping() from None
    finally:
        await upload.end()


class _Upload:
    """It has a turn among the imports only while there is something to work on."""

    def __init__(self, request: Request) -> None:
        self._request, self._stream = request, request.stream()
        self._received: list[bytes] = []
        self._turn: AsyncExitStack | None = None
        self._has_ended = False

    async def begin(self) -> None:
        await self._receive(1)

    def chunks(self) -> Iterator[bytes]:
        """For the thread."""
        try:
            while not self._has_ended:
                received = from_thread.run(self._hand_over)
                if not received:
                    return
                yield from received
        except (CancelledError, RuntimeError):  # the event loop has gone
            pass
        raise _stopping()

    async def end(self) -> None:
        self._has_ended = True
        await self._give_up_turn()

    async def _hand_over(self) -> list[bytes]:
        receiving = asyncio.create_task(self._receive(_HANDED_OVER_BYTES))
        await asyncio.wait([receiving], timeout=_PATIENCE_SECONDS)
        if not receiving.done():
            await self._give_up_turn()
        await receiving
        if self._turn is None:
            self._turn = AsyncExitStack()
            await self._turn.enter_async_context(self._request.app.state.imports.taken(caller_name(self._request)))
        await confirm_token(self._request)
        received, self._received = self._received, []
        return received

    async def _receive(self, wanted_bytes: int) -> None:
        try:
            while wanted_bytes > 0:
                async with asyncio.timeout(limits.SILENCE_SECONDS.value):
                    chunk = await anext(self._stream, None)
                if chunk is None:
                    return
                self._received.append(chunk)
                wanted_bytes -= len(chunk)
        except (ClientDisconnect, TimeoutError):
            raise Problem(Code.BAD_REQUEST, "The upload broke off. Send the file again.") from None

    async def _give_up_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn:
            await turn.aclose()


def _stopping() -> Problem:
    return Problem(Code.UNAVAILABLE, "The service is stopping. Send the file again: nothing will double.")
