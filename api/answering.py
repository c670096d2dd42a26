"""The way of every report: through the cache, then off the event loop to one snapshot of the store."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import chain
from typing import Any, TypeVar

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from ..cache.answers import IN_MEMORY
from ..cache.response import LARGEST_BYTES, CachedResponse
from ..model.access import Caller
from ..model.deadline import Deadline
from ..model.errors import Code, Problem
from ..model.settings.live import LiveSettings
from ..reports.query.context import QueryContext
from ..service.service import Service
from .auth.access import caller_name, confirm_token, service_of
from .http.large_response import LargeResponse
from .http.scope_keys import CACHE, CALLER
from .http.turns import Turns, in_thread

_HEADERS = {"cache-control": "private, no-cache", "vary": "Accept, Authorization", "x-content-type-options": "nosniff"}
_Result = TypeVar("_Result")
# The event loop keeps no task alive by itself.
_UNDER_WAY = set[object]()


@dataclass(frozen=True)
class Reply:
    media_type: str
    # Read while the snapshot is open.
    chunks: Iterator[bytes]
    headers: dict[str, str] = field(default_factory=dict[str, str])
    # Set for a failure, which is never cached.
    status: int | None = None


async def answer(request: Request, caller: Caller, question: bytes, work: Callable[[QueryContext], Reply]) -> Response:
    """`question` holds all of the request that bears on the answer."""
    service = service_of(request)
    live = await service.settings_watcher.current()
    key = _key(live, caller, question)
    known = (await service.store_state.current()).versions
    if found := service.answers.held(key, known):
        status = IN_MEMORY
    else:
        request.app.state.gate.count_query(request)
        computation = _Computation(service, request.app.state.questions, caller_name(request), caller, live, work)
        found, status = await _while_connected(request, service.answers.get(key, known, computation))
    await confirm_token(request)
    request.scope[CACHE] = status
    if isinstance(found, Response):
        found.headers["cache-status"] = f"corehours; {status}"
        return found
    held = request.headers.get("if-none-match")
    if held and request.method != "POST" and (held == "*" or found.headers["etag"] in held):
        return Response(status_code=304, headers={**found.headers, "cache-status": f"corehours; {status}"})
    return _Whole(found, status)


class _Whole(Response):
    """Its headers were encoded when it was first sent."""

    def __init__(self, found: CachedResponse, status: str) -> None:
        self.status_code, self.background, self.body = 200, None, found.body
        self.raw_headers = [*found.raw_headers, (b"cache-status", f"corehours; {status}".encode())]


async def answer_body(
    connection: HTTPConnection, caller: Caller, question: bytes, work: Callable[[QueryContext], Reply]
) -> bytes:
    """The same over a WebSocket, for a reply of one chunk."""
    service, state = service_of(connection), connection.app.state
    live, known = await service.settings_watcher.current(), (await service.store_state.current()).versions
    state.gate.count_query(connection)
    computation = _Computation(service, state.questions, caller_name(connection), caller, live, work)
    found, _ = await service.answers.get(_key(live, caller, question), known, computation)
    return bytes(found.body)


def identity(connection: HTTPConnection, caller: Caller) -> bytes:
    """For a question whose answer says who asked. Other answers are shared by all with the same limits."""
    return f"{connection.scope.get(CALLER)!r} {caller.role}\n".encode()


def _key(live: LiveSettings, caller: Caller, question: bytes) -> bytes:
    scope = f"{caller.clusters}{caller.users}{caller.accounts}{caller.units}\n"
    return sha256(live.digest + scope.encode() + question).digest()


async def _while_connected(request: Request, work: Coroutine[Any, Any, _Result]) -> _Result:
    async def disconnection() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, leaving = asyncio.create_task(work), asyncio.create_task(disconnection())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise Problem(Code.BAD_REQUEST, "The client went away.")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


@dataclass
class _Computation:
    service: Service
    turns: Turns
    owner: str
    caller: Caller
    live: LiveSettings
    work: Callable[[QueryContext], Reply]

    def is_held_up(self) -> bool:
        return self.turns.is_held_up(self.owner)

    async def run(self) -> CachedResponse | Response:
        """Returns when the work is done, or as soon as a large answer has begun. Cancelling it stops the work."""
        loop = asyncio.get_running_loop()
        begun: asyncio.Future[CachedResponse | Response] = loop.create_future()
        done = asyncio.create_task(self._in_turn(partial(loop.call_soon_threadsafe, begun.set_result)))
        _UNDER_WAY.add(done)
        done.add_done_callback(_UNDER_WAY.remove)
        try:
            await asyncio.wait((begun, done), return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            done.cancel()
            raise
        return (begun if begun.done() else done).result()

    async def _in_turn(self, begin: Callable[[Response], object]) -> CachedResponse | Response:
        async with self.turns.taken(self.owner):
            deadline = Deadline(self.service.settings.max_query_seconds)
            working = asyncio.create_task(in_thread(partial(self._compute, deadline, begin)))
            try:
                await asyncio.wait([working])
            except asyncio.CancelledError:
                # The turn is kept until the thread has really stopped.
                while not working.done():
                    await in_thread(deadline.cancel)
                    await asyncio.wait([working], timeout=0.1)
                working.exception()  # nobody is left to tell
                raise
            return working.result()

    def _compute(self, deadline: Deadline, begin: Callable[[Response], object]) -> CachedResponse | Response:
        with self.service.query(self.caller, deadline, self.live) as query:
            known = query.store.versions()
            reply = self.work(query)
            headers = {**_HEADERS, **reply.headers, "content-type": reply.media_type}
            head, size = list[bytes](), 0
            for chunk in reply.chunks:
                head.append(chunk)
                size += len(chunk)
                # One chunk, however large, is a whole answer.
                if size > LARGEST_BYTES and len(head) > 1:
                    deadline.for_export()
                    large = LargeResponse(self.service.folder, headers)
                    begin(large)
                    large.fill(chain(head, reply.chunks), deadline)
                    return large

        body = b"".join(head)
        if reply.status is not None:
            return Response(body, reply.status, headers)
        # Over the headers too: a CSV's warnings can change while its rows stand.
        headers["etag"] = f'"{sha256(repr(headers).encode() + body).hexdigest()[:32]}"'
        scopes = tuple(query.store.scopes)
        return CachedResponse(body, headers, scopes, known.stamp(scopes), query.expires_at)
