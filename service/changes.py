"""What changed between two states of the store. Versions show it, so it is seen whichever replica wrote."""

from collections.abc import Iterator
from datetime import date

from ..model.access import Caller
from ..model.samples import Topic
from ..model.time import clock
from ..model.versions import rewritten
from ..schema.changes import Change
from ..store.tables import snapshots
from .store_state import StoreState


def changes_between(old: StoreState, new: StoreState, caller: Caller) -> Iterator[Change]:
    before, after = old.versions.by_cluster, new.versions.by_cluster
    for cluster in sorted(filter(caller.sees, {*old.clusters, *new.clusters})):
        timeless = [rewritten(None), rewritten(cluster)]
        if caller.sees_whole_clusters:
            timeless += [snapshots.scope(cluster, topic) for topic in Topic]
        known = before.get(cluster, {})
        months = [month for month, version in after.get(cluster, {}).items() if version != known.get(month)]
        if any(before.get(name) != after.get(name) for name in timeless):
            yield Change(cluster=cluster, since=None, until=None)
        elif months:
            since, until = (clock.midnight(_first_day(month), new.zone) for month in (min(months), max(months) + 1))
            yield Change(cluster=cluster, since=clock.local(since, new.zone), until=clock.local(until, new.zone))


def _first_day(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)
