"""The reports' one way into the store. Each read names what it looks at, so the cache knows what an answer rests on."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TypeVar
from zoneinfo import ZoneInfo

from ..model.samples import Topic
from ..model.schedulers import Scheduler
from ..model.time import clock
from ..model.time.spans import LATEST
from ..model.versions import Scope, Versions
from .engines.engine import Row, Session, Values
from .tables import closed_periods, clusters, forgotten_use, loads, snapshots, sources, versions
from .tables.about_store import reporting_zone
from .tables.closed_periods import ClosedPeriods
from .tables.forgotten_use import ForgottenUse, Return
from .tables.snapshots import Seen
from .tables.sources import Health

__all__ = ["Health", "Seen", "StoreReader"]

_Content = TypeVar("_Content")


class StoreReader:
    """One snapshot. Every answer rests on the zone and the list of clusters, so reading those records nothing."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.scopes: set[Scope] = set()
        self.series = session.series
        self._parent: StoreReader | None = None

    @cached_property
    def zone(self) -> ZoneInfo:
        return reporting_zone(self._session)

    def clusters(self) -> dict[str, Scheduler]:
        return clusters.stored(self._session)

    def versions(self) -> Versions:
        return versions.read(self._session)

    def records(self, names: Iterable[str], since: int | None = None, until: int | None = None) -> Session:
        """For SQL over these clusters' runs, roll-ups, figures, samples and findings that bear on this time."""
        first = 0 if since is None else clock.month_number(since, self.zone)
        last = clock.month_number(LATEST if until is None else until - 1, self.zone)
        self.scopes.update(Scope(name, first, last) for name in names)
        return self._session

    def find(self, names: Iterable[str], searches: Iterable[tuple[str, Values]]) -> list[Row]:
        """The rows of the first search that has any, to show that something exists among these clusters' records.

        Later loads do not undo that, so only finding nothing makes an answer rest on all of time.
        """
        for sql, values in searches:
            rows = self._session.rows(sql, values)
            if rows:
                return rows
        self.records(names)
        return []

    def loads(self, names: Iterable[str]) -> Session:
        """For SQL over these clusters' loads."""
        self.scopes.update(Scope(loads.scope(name)) for name in names)
        return self._session

    def invoices(self) -> Session:
        """For reading closed periods and invoices."""
        self.scopes.add(Scope(closed_periods.SCOPE))
        return self._session

    def closed_periods(self) -> ClosedPeriods:
        if self._parent:
            return self._parent.closed_periods()
        self.invoices()
        return self._closed

    @cached_property
    def _closed(self) -> ClosedPeriods:
        return ClosedPeriods(self._session)

    def forgotten_use(self) -> list[tuple[ForgottenUse, Return]]:
        """With how much of each is back. `forget` changes every answer's version."""
        if self._forgotten:
            self.records(self.clusters())
        return self._forgotten

    @cached_property
    def _forgotten(self) -> list[tuple[ForgottenUse, Return]]:
        if self._parent:
            return self._parent._forgotten
        uses = forgotten_use.read(self._session)
        return [(use, forgotten_use.how_many_are_back(self._session, use)) for use in uses]

    def apart(self) -> "StoreReader":
        """The same snapshot, with a record of its own. It takes the closed periods as this one has them."""
        other = StoreReader(self._session)
        other._parent = self
        return other

    def pinned_zone(self, name: str) -> str | None:
        return loads.pinned_zone(self.records([name]), name)

    def health(self, names: Collection[str]) -> list[Health]:
        self.scopes.update(Scope(sources.scope(name)) for name in names)
        return sources.health(self._session, names)

    def sources_behind(self, names: Collection[str], moment: int) -> list[Health]:
        """Those that were last read before the moment. One that has passed it stays so, whatever its later polls.

        A cluster that was never polled has one with no name.
        """
        known = sources.health(self._session, names)
        known += [Health(name, "", None, None) for name in sorted({*names} - {source.cluster for source in known})]
        behind = [source for source in known if (source.succeeded_at or 0) < moment]
        self.scopes.update(Scope(sources.list_scope(name)) for name in names)
        self.scopes.update(Scope(sources.scope(source.cluster)) for source in behind)
        return behind

    def snapshots_as_of(
        self, names: Collection[str], topic: Topic, shape: type[_Content], at: int = LATEST
    ) -> list[Seen[_Content]]:
        self.scopes.update(Scope(snapshots.scope(name, topic)) for name in names)
        return snapshots.as_of(self._session, names, topic, shape, at)

    def snapshot_history(self, names: Collection[str], topic: Topic, shape: type[_Content]) -> list[Seen[_Content]]:
        self.scopes.update(Scope(snapshots.scope(name, topic)) for name in names)
        return snapshots.history(self._session, names, topic, shape)
