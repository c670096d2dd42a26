"""The outermost layer: it places each request under the path prefix, and then counts and logs it."""

import time
from functools import cache, lru_cache

from prometheus_client import Counter, Histogram
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...service.meters import Meters
from .request_log import RequestLog, Served
from .scope_keys import CACHE, CALLER


class Instrumentation:
    def __init__(self, app: ASGIApp, root_path: str, meters: Meters, log: RequestLog | None) -> None:
        self._app, self._root_path, self._log = app, root_path.rstrip("/"), log

        # Looking up labels takes longer than counting.
        @cache
        def meters_for(route: str, status: int, found: str) -> tuple[Counter, Histogram, Counter | None]:
            cached = None if found == "-" else meters.cache.labels(found)
            return meters.requests.labels(route, str(status)), meters.seconds.labels(route), cached

        self._meters_for = meters_for

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Starlette then routes the same whether or not the proxy has taken the prefix off.
        scope["root_path"] = self._root_path
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # The page's links are relative, so its address must end in a slash.
        app = RedirectResponse(f"{self._root_path}/") if scope["path"] == self._root_path else self._app
        began, status = time.perf_counter(), 500

        def sending(message: Message):  # no coroutine of its own, which saves a frame for each message
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await app(scope, receive, sending)
        finally:
            seconds = time.perf_counter() - began
            route = scope["route"].path if "route" in scope else "(unknown)"
            found = _found(scope.get(CACHE))
            requests, durations, cached = self._meters_for(route, status, found)
            requests.inc()
            durations.observe(seconds)
            if cached:
                cached.inc()
            if self._log:
                address = _plain(scope["client"][0]) if scope.get("client") else "-"
                self._log.add(
                    Served(time.time(), address, scope.get(CALLER, "-"), scope["method"], route, status, seconds, found)
                )


@cache
def _found(cache_status: str | None) -> str:
    if cache_status is None:
        return "-"
    return cache_status.replace("; detail=", "_") if cache_status.startswith("hit") else "miss"


@lru_cache(1024)
def _plain(address: str) -> str:
    """Behind a proxy it comes from a header."""
    return "".join(c if c.isalnum() or c in ".:" else "?" for c in address[:45])
