"""Shares a few places to work among callers, so that none can take them all."""

import asyncio
import math
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from ...model import limits
from ...model.errors import Code, Problem

_Result = TypeVar("_Result")


@dataclass
class _Share:
    places: asyncio.Semaphore
    # At work or waiting.
    requests: int = 0


class Turns:
    """For the event loop alone."""

    def __init__(self, at_once: int, for_one_caller: int | None = None) -> None:
        self._at_once, self._places = at_once, asyncio.Semaphore(at_once)
        self._for_one_caller = for_one_caller or limits.share_of(at_once)
        self._shares: dict[str, _Share] = {}
        self._requests = 0

    def is_held_up(self, caller: str) -> bool:
        """Whether it has requests that wait for its own earlier ones."""
        return caller in self._shares and self._shares[caller].requests > self._for_one_caller

    @asynccontextmanager
    async def taken(self, caller: str) -> AsyncGenerator[None]:
        share = self._shares.setdefault(caller, _Share(asyncio.Semaphore(self._for_one_caller)))
        most_waiting = limits.QUERIES_WAITING.value
        # Only those who crowd the queue are turned away from it.
        if self._requests >= self._at_once + most_waiting and share.requests >= self._for_one_caller:
            raise Problem(Code.BUSY, f"{most_waiting} requests are waiting already. Try again soon.")
        share.requests += 1
        self._requests += 1
        try:
            async with share.places, self._places:
                yield
        finally:
            share.requests -= 1
            self._requests -= 1
            if not share.requests:
                del self._shares[caller]


async def in_thread(work: Callable[[], _Result]) -> _Result:
    """For work that has its turn, and so need not wait for a thread as well."""
    return await to_thread.run_sync(work, limiter=CapacityLimiter(math.inf))
