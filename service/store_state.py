"""The store's versions and tokens, held in memory so that a cached answer needs no query."""

import asyncio
import math
import threading
import time
from collections.abc import Collection, Mapping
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

    def take(self) -> None:
        """Call this after each write, before acknowledging it."""
        with self._lock:
            started = time.monotonic()
            try:
                with self._engine.reading() as session:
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
