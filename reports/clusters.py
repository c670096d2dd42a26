"""The clusters, what is stored for each, and how its polling goes."""

from datetime import datetime

import strawberry

from ..model.dimensions import Dimension
from ..model.ids import id_of
from ..model.time import clock
from ..store.reader import Health
from .answers import Cluster, ClusterList, Coverage, PolledSource
from .query import cluster_size
from .query.context import QueryContext
from .query.coverage import ClusterCoverage, coverage_of


def clusters(query: QueryContext) -> ClusterList:
    return ClusterList(rows=list(clusters_by_name(query).values()), warnings=[])


def clusters_by_name(query: QueryContext) -> dict[str, Cluster]:
    return query.once(_read, lambda: _read(query))


def _read(query: QueryContext) -> dict[str, Cluster]:
    # A configured capacity can start to hold tomorrow.
    query.expires(clock.whole_days(query.now, query.now, query.zone)[1])
    health = query.store.health(query.clusters)
    return {
        name: _cluster(query, name, held, [source for source in health if source.cluster == name])
        for name, held in coverage_of(query, list(query.clusters)).items()
    }


def _cluster(query: QueryContext, name: str, held: ClusterCoverage, health: list[Health]) -> Cluster:
    def moment(at: int | None) -> datetime | None:
        return clock.local_or_none(at, query.zone)

    if not query.caller.sees_whole_clusters:  # an error may quote anyone's record
        health = [source._replace(error=source.error and "The last poll failed.") for source in health]
    return Cluster(
        id=strawberry.ID(id_of(Dimension.CLUSTER, name)),
        name=name,
        scheduler=query.clusters[name],
        timezone=query.settings.cluster(name).timezone or query.store.pinned_zone(name) or query.zone.key,
        cores=cluster_size.largest(query, name).at(query.now),
        coverage=[
            Coverage(origin=origin, since=clock.local(since, query.zone), until=clock.local(until, query.zone))
            for origin, intervals in held.covered.items()
            for since, until in intervals
        ],
        last_collected_at=moment(min((s.succeeded_at for s in health if s.succeeded_at), default=None)),
        last_error=" ".join(f"{source.name}: {source.error}" for source in health if source.error) or None,
        sources=[
            PolledSource(name=s.name, last_collected_at=moment(s.succeeded_at), last_error=s.error) for s in health
        ],
    )
