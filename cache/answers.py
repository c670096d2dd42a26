"""The response cache: a bounded layer in process, then Redis, then one computation for all who wait."""

import asyncio
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache

from ..model.time import clock
from ..model.versions import Versions
from .response import LARGEST_BYTES, CachedResponse
from .shared import Shared

IN_MEMORY = "hit; detail=memory"
_MEMORY_BYTES = 64 << 20
_ENTRY_OVERHEAD_BYTES = 1024
# What a computation gives when its response must not be kept or shared.
_Other = TypeVar("_Other", covariant=True)


class Computation(Protocol[_Other]):
    owner: str

    def is_held_up(self) -> bool:
        """Whether its owner's other questions may keep it waiting."""
        ...

    async def run(self) -> CachedResponse | _Other: ...


@dataclass
class _Flight:
    task: asyncio.Task[tuple[Any, str]]
    computation: Computation[Any]
    waiting: int = 0

    def admits(self, other: Computation[Any]) -> bool:
        return not self.task.done() and (other.owner == self.computation.owner or not self.computation.is_held_up())


@dataclass(slots=True)
class _Held:
    entry: CachedResponse
    # While the versions are this very object, the stamp need not be added up again.
    checked_against: Versions | None = None


def _size(held: _Held) -> int:
    return len(held.entry.body) + _ENTRY_OVERHEAD_BYTES + 100 * len(held.entry.scopes)


class Answers:
    """For the event loop alone, so it needs no lock."""

    def __init__(self, shared: Shared | None, memory_bytes: int = _MEMORY_BYTES) -> None:
        self._shared = shared
        self._memory = LRUCache[bytes, _Held](memory_bytes, _size)
        self._flights: dict[tuple[bytes, int], _Flight] = {}

    def held(self, key: bytes, versions: Versions) -> CachedResponse | None:
        held, now = self._memory.get(key), clock.now()
        if held and (
            not held.entry.expired(now) if held.checked_against is versions else held.entry.stands(versions, now)
        ):
            held.checked_against = versions
            return held.entry
        return None

    async def get(
        self, key: bytes, versions: Versions, computation: Computation[_Other]
    ) -> tuple[CachedResponse | _Other, str]:
        """The answer, and how it was found, as the parameters of a Cache-Status header."""
        if entry := self.held(key, versions):
            return entry, IN_MEMORY

        # A request that arrives after a load must not join a computation that began before it.
        name, asked_at = (key, id(versions)), clock.now()
        flight = self._flights.get(name)
        is_leader = flight is None or not flight.admits(computation)
        if flight is None or is_leader:
            task = asyncio.create_task(self._fetch(key, versions, computation, key in self._memory))
            flight = self._flights[name] = _Flight(task, computation)
        answer, status = await self._wait_for(name, flight)
        if is_leader:
            return answer, status
        if not isinstance(answer, CachedResponse) or answer.expired(asked_at):
            return await computation.run(), "fwd=miss"
        return answer, status if status.startswith("hit") else "fwd=miss; collapsed"

    async def _wait_for(self, name: tuple[bytes, int], flight: _Flight) -> tuple[Any, str]:
        """The work stops when the last who waits for it goes."""
        flight.waiting += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.waiting -= 1
            if not flight.waiting:
                flight.task.cancel()
                if self._flights.get(name) is flight:
                    del self._flights[name]

    async def _fetch(
        self, key: bytes, versions: Versions, computation: Computation[_Other], stale: bool
    ) -> tuple[CachedResponse | _Other, str]:
        if self._shared and (entry := await self._shared.get(key)) and entry.stands(versions, clock.now()):
            self._keep(key, entry)
            return entry, "hit; detail=redis"
        answer, status = await computation.run(), "fwd=stale" if stale else "fwd=miss"
        if not isinstance(answer, CachedResponse) or len(answer.body) > LARGEST_BYTES:
            return answer, status
        self._keep(key, answer)
        if self._shared:
            await self._shared.put(key, answer)
        return answer, f"{status}; stored"

    def _keep(self, key: bytes, entry: CachedResponse) -> None:
        if _size(held := _Held(entry)) <= self._memory.maxsize:
            self._memory[key] = held

    async def close(self) -> None:
        if self._shared:
            await self._shared.close()
