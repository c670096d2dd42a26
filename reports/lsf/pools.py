"""LSF's guaranteed resource pools, with the SLAs that have a share in them."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from msgspec.structs import asdict

from ...model.lsf.configuration import Listing, Pool
from ...model.samples import Topic
from ...model.time import clock
from ...store.reader import Seen
from ..query.context import QueryContext
from .answers import PoolConsumer, ResourcePool, ResourcePoolList
from .listings import Subject, last_said, outdated

_Pools = tuple[Pool, ...]
_POOLS = Subject("resourcePools", Topic.RESOURCE_POOLS, "resource pools", "the output of bresources -g -l or bsla")


def resource_pools(query: QueryContext, cluster: str | None, at: str | None) -> ResourcePoolList:
    found, warnings = last_said(query, _POOLS, cluster, at, _Pools)
    rows = [row for sources in found.values() for row in _rows(sources, query.zone)]
    return ResourcePoolList(rows=sorted(rows, key=lambda row: (row.cluster, row.name)), warnings=warnings)


def _rows(sources: list[Seen[_Pools]], zone: ZoneInfo) -> Iterator[ResourcePool]:
    # bresources says which pools there are. What is much older than its last word only adds detail to those.
    listed = next((seen for seen in sources if seen.source != Listing.BSLA), sources[0])
    current = {pool.name for seen in sources if not outdated(seen, listed) for pool in seen.content}
    sightings: dict[str, list[tuple[Seen[_Pools], Pool]]] = {name: [] for name in current}
    for seen in sources:
        for pool in seen.content:
            if pool.name in current:
                sightings[pool.name].append((seen, pool))
    for name, said in sightings.items():
        # The status and the figures change together, so they come from one sighting.
        seen, state = next((pair for pair in said if pair[0].source != Listing.BSLA), said[0])
        yield ResourcePool(
            cluster=seen.cluster,
            name=name,
            status=state.status,
            total=state.total,
            free=state.free,
            guaranteed=state.guaranteed,
            used=state.used,
            type=_newest("type", said),
            unit=_newest("unit", said),
            distribution=_newest("distribution", said),
            loan_policies=_newest("loan_policies", said),
            host_selection=_newest("host_selection", said),
            consumers=_consumers([pair for pair in said if pair[0].source != Listing.POOLS_SHORT], zone),
            seen_at=clock.local(seen.seen_at, zone),
        )


def _newest(field: str, said: list[tuple[Seen[_Pools], Pool]]) -> str | None:
    return next((text for _, pool in said if (text := getattr(pool, field))), None)


def _consumers(said: list[tuple[Seen[_Pools], Pool]], zone: ZoneInfo) -> list[PoolConsumer]:
    found: dict[str, PoolConsumer] = {}
    for seen, pool in said:
        if not outdated(seen, said[0][0]):
            for consumer in pool.consumers:
                found.setdefault(
                    consumer.name, PoolConsumer(**asdict(consumer), seen_at=clock.local(seen.seen_at, zone))
                )
    return [found[name] for name in sorted(found)]
