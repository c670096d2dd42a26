"""The way of every report: through the cache, then off the event loop to one snapshot of the store."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import chain

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response

from ..cache.answers import IN_MEMORY
from ..cache.response import LARGEST_BYTES, CachedResponse
from ..model import limits
from ..model.access import Caller
from ..model.errors import Code, Problem
from ..model.settings.live import LiveSettings
from ..reports.query.context import QueryContext
from ..service.service import Service
from .auth.access import service_of
from .http.large_response import LargeResponse
from .http.scope_keys import CACHE

_HEADERS = {"cache-control": "private, no-cache", "vary": "Accept, Authorization", "x-content-type-options": "nosniff"}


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
    live, scope = (
        await service.settings_watcher.current(),
        f"{caller.clusters}{caller.users}{caller.accounts}{caller.units}\n",
    )
    key = sha256(live.digest + scope.encode() + question).digest()

    async def compute() -> CachedResponse | Response:
        """Returns when the work is done, or as soon as a large answer has begun."""
        loop, turns, taken = asyncio.get_running_loop(), request.app.state.reports_at_once, request.app.state.questions
        if len(taken) >= turns.total_tokens + limits.QUERIES_WAITING.value:
            raise Problem(Code.BUSY, f"{limits.QUERIES_WAITING.value} questions are waiting already. Try again soon.")
        begun: asyncio.Future[CachedResponse | Response] = loop.create_future()
        arguments = service, caller, live, work, partial(loop.call_soon_threadsafe, begun.set_result)
        done = asyncio.create_task(to_thread.run_sync(_compute, *arguments, limiter=turns))
        taken.add(done)
        done.add_done_callback(taken.remove)
        await asyncio.wait((begun, done), return_when=asyncio.FIRST_COMPLETED)
        return (begun if begun.done() else done).result()

    known = (await service.store_state.current()).versions
    if found := service.answers.held(key, known):
        status = IN_MEMORY
    else:
        request.app.state.gate.count_query(request)
        found, status = await service.answers.get(key, known, compute)
    request.scope[CACHE] = status
    if isinstance(found, Response):
        found.headers["cache-status"] = f"corehours; {status}"
        return found
    headers = {**found.headers, "cache-status": f"corehours; {status}"}
    held = request.headers.get("if-none-match", "")
    if request.method != "POST" and (held == "*" or found.headers["etag"] in held):
        return Response(status_code=304, headers=headers)
    return Response(found.body, headers=headers)


def _compute(
    service: Service,
    caller: Caller,
    live: LiveSettings,
    work: Callable[[QueryContext], Reply],
    begin: Callable[[Response], object],
) -> CachedResponse | Response:
    with service.query(caller, live) as query:
        known = query.store.versions()
        reply = work(query)
        headers = {**_HEADERS, **reply.headers, "content-type": reply.media_type}
        head, size = list[bytes](), 0
        for chunk in reply.chunks:
            head.append(chunk)
            # One chunk, however large, is a whole answer.
            if (size := size + len(chunk)) > LARGEST_BYTES and len(head) > 1:
                begin(large := LargeResponse(service.folder, headers))
                large.fill(chain(head, reply.chunks))
                return large

    body = b"".join(head)
    if reply.status is not None:
        return Response(body, reply.status, headers)
    # Over the headers too: a CSV's warnings can change while its rows stand.
    headers["etag"] = f'"{sha256(repr(headers).encode() + body).hexdigest()[:32]}"'
    scopes = tuple(query.store.scopes)
    return CachedResponse(body, headers, scopes, known.stamp(scopes), query.expires_at)
