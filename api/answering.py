"""The way of every report: through the cache, then off the event loop to one snapshot of the store."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import chain

from anyio import CancelScope, to_thread
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from ..cache.entry import LARGEST_BYTES, Entry
from ..model.access import Caller
from ..reports.reading import Reading
from ..service.service import Service
from ..store import versions
from .access import service_of

_HEADERS = {"cache-control": "private, no-cache", "vary": "Accept, Authorization", "x-content-type-options": "nosniff"}


@dataclass(frozen=True)
class Reply:
    media_type: str
    # Read while the snapshot is open.
    chunks: Iterator[bytes]
    headers: dict[str, str] = field(default_factory=dict[str, str])
    # Set for a failure, which is never cached.
    status: int | None = None


async def answer(request: Request, caller: Caller, question: bytes, work: Callable[[Reading], Reply]) -> Response:
    """`question` holds all of the request that bears on the answer."""
    service = service_of(request)
    key = sha256(f"{caller.clusters}{caller.users}{caller.accounts}\n".encode() + question).digest()

    async def compute() -> Entry | Response:
        return await to_thread.run_sync(_compute, service, caller, work, limiter=request.app.state.reports_at_once)

    found, status = await service.answers.get(key, (await service.pulse.current()).versions, compute)
    if isinstance(found, Response):
        found.headers["cache-status"] = f"corehours; {status}"
        return found
    headers = {**found.headers, "cache-status": f"corehours; {status}"}
    if request.method != "POST" and found.headers["etag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(found.body, headers=headers)


def _compute(service: Service, caller: Caller, work: Callable[[Reading], Reply]) -> Entry | Response:
    started: list[tuple[Reading, Reply, int]] = []

    def chunks() -> Generator[bytes]:
        with service.reading(caller) as reading:
            known = versions.read(reading.session)
            reply = work(reading)
            started.append((reading, reply, known.stamp(reading.scopes)))
            yield from reply.chunks

    stream, head, size = chunks(), list[bytes](), 0
    for chunk in stream:
        head.append(chunk)
        # One chunk, however large, is a whole answer.
        if (size := size + len(chunk)) > LARGEST_BYTES and len(head) > 1:
            reply = started[0][1]
            return _Streamed(head, stream, {**_HEADERS, **reply.headers, "content-type": reply.media_type})

    [(reading, reply, stamp)], body = started, b"".join(head)
    headers = {**_HEADERS, **reply.headers, "content-type": reply.media_type}
    if reply.status is not None:
        return Response(body, reply.status, headers)
    # Over the headers too: a CSV's warnings can change while its rows stand.
    headers["etag"] = f'"{sha256(repr(headers).encode() + body).hexdigest()[:32]}"'
    return Entry(body, headers, tuple(reading.scopes), stamp, reading.expires_at)


class _Streamed(StreamingResponse):
    """Gives its snapshot back, however the response ends."""

    def __init__(self, head: list[bytes], rest: Generator[bytes], headers: dict[str, str]) -> None:
        super().__init__(chain(head, rest), headers=headers)
        self._rest = rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with CancelScope(shield=True):
                await to_thread.run_sync(self._rest.close)
