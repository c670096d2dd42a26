"""The store's versions and tokens, held in memory so that a cached answer needs no query."""

import asyncio
import math
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from ..model.access import Token
from ..model.errors import Code, Problem
from ..model.versions import Versions
from ..store.engines.engine import Engine
from ..store.maintenance import migrations
from ..store.tables import clusters, tokens, versions
from ..store.tables.about_store import reporting_zone

# Another replica may write to a shared store at any time.
_FRESH_SECONDS = 0.5
_PATIENCE_SECONDS = 6
_LOOK_SECONDS = 0.2


@dataclass(frozen=True)
class StoreState:
    versions: Versions
    tokens: Mapping[str, Token]
    clusters: Collection[str]
    zone: ZoneInfo


class StateWatcher:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._state = StoreState(Versions({}), {}, (), ZoneInfo("UTC"))
        self._taken_at: float | None = None
        self._taking: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None
        self._subscribers = 0

    def take(self) -> None:
        """Call this after each write, before acknowledging it."""
        with self._lock:
            started = time.monotonic()
            try:
                with self._engine.reading_no_runs() as session:
                    if self._engine.shared:  # a newer replica may have migrated it
                        migrations.known_format(session)
                    state = StoreState(
                        versions.read(session),
                        tokens.by_digest(session),
                        clusters.stored(session),
                        reporting_zone(session),
                    )
            except BaseException:
                self._taken_at = None
                raise
            if state != self._state:  # the cache knows unchanged versions by their identity
                self._state = state
            self._taken_at = started

    async def current(self) -> StoreState:
        """Raises a Problem if the store cannot be reached: an old state could admit a revoked token."""
        oldest = time.monotonic() - _FRESH_SECONDS if self._engine.shared else -math.inf
        # One that is under way may have begun too long ago.
        while self._taken_at is None or self._taken_at < oldest:
            if self._taking is None or self._taking.done():
                self._taking = asyncio.create_task(asyncio.to_thread(self.take))
            try:
                await asyncio.wait_for(asyncio.shield(self._taking), _PATIENCE_SECONDS)
            except TimeoutError:
                raise Problem(Code.UNAVAILABLE, "The database does not answer.") from None
        return self._state

    async def after(self, known: StoreState) -> StoreState:
        """Waits for another state. One task looks for it, however many wait."""
        self._subscribers += 1
        try:
            while self._state is known:
                if self._watching is None or self._watching.done():
                    self._watching = asyncio.create_task(self._watch(known))
                await asyncio.shield(self._watching)
            return self._state
        finally:
            self._subscribers -= 1

    async def _watch(self, known: StoreState) -> None:
        while self._state is known and self._subscribers:
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(Problem):  # what comes while the store is away is told when it is back
                await self.current()
