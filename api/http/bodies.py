"""The bodies of requests, and JSON for responses."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import TypeVar

import msgspec
from anyio import from_thread, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ...model import limits
from ...model.errors import Code, Problem

_Shape = TypeVar("_Shape")
_HANDED_OVER_BYTES = 2 << 20


async def small_body(request: Request) -> bytes:
    body, most = bytearray(), limits.QUERY_BYTES.value
    try:
        async for chunk in request.stream():
            body += chunk
            if max(len(body), announced_bytes(request)) > most:
                raise Problem(Code.TOO_LARGE, f"The request's body is over {most:,} bytes.")
    except ClientDisconnect:
        raise Problem(Code.BAD_REQUEST, "The request broke off.") from None
    return bytes(body)


def announced_bytes(request: Request) -> int:
    return int(request.headers.get("content-length", 0))  # the HTTP parser has checked it


async def uploaded(request: Request, work: Callable[[Iterator[bytes]], _Shape]) -> _Shape:
    """Give a large body to a worker thread. It is read only as fast as that takes it, so it is never held whole."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Problem(Code.BAD_REQUEST, "Send the file itself as the body, not a form: curl --data-binary @FILE.")
    stream, abandoned = request.stream(), threading.Event()
    stopping = Problem(Code.UNAVAILABLE, "The service is stopping. Send the file again: nothing will double.")

    async def receive() -> list[bytes]:
        """Several chunks at once, since each hand-over to the thread costs more than reading one."""
        received, size = list[bytes](), 0
        while size < _HANDED_OVER_BYTES:
            async with asyncio.timeout(limits.SILENCE_SECONDS.value):
                chunk = await anext(stream, None)
            if chunk is None:
                break
            received.append(chunk)
            size += len(chunk)
        return received

    def chunks() -> Iterator[bytes]:
        try:
            while not abandoned.is_set():
                received = from_thread.run(receive)
                if not received:
                    return
                yield from received
        except (ClientDisconnect, TimeoutError):
            raise Problem(Code.BAD_REQUEST, "The upload broke off. Send the file again.") from None
        except (CancelledError, RuntimeError):  # the event loop has gone
            pass
        raise stopping

    try:
        return await to_thread.run_sync(work, chunks(), limiter=request.app.state.imports_at_once)
    except asyncio.CancelledError:  # the server has waited long enough for it
        abandoned.set()
        raise stopping from None


def decoded(body: bytes | str, shape: type[_Shape], expected: str) -> _Shape:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Problem(Code.BAD_REQUEST, f"Expected {expected}: {error}.") from None


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, {"cache-control": "no-store"}, "application/json")
