"""The clusters, what is stored for each, and how its polling goes."""

from ..model.time import clock
from ..store.tables import sources
from ..store.tables.sources import Health
from .query import cluster_size
from .query.context import Answer, QueryContext
from .query.coverage import ClusterCoverage, coverage_of


def clusters(query: QueryContext) -> Answer:
    query.depends_on([*query.clusters, *map(sources.scope, query.clusters)])
    # A configured capacity can start to hold tomorrow.
    query.expires(clock.whole_days(query.now, query.now, query.zone)[1])
    health = sources.health(query.session)
    rows = [
        _cluster(query, name, held, [source for source in health if source.cluster == name])
        for name, held in coverage_of(query, list(query.clusters)).items()
    ]
    return {"rows": rows, "warnings": []}


def _cluster(query: QueryContext, name: str, held: ClusterCoverage, health: list[Health]) -> Answer:
    def moment(at: int | None) -> object:
        return None if at is None else clock.local(at, query.zone)

    if not query.caller.sees_whole_clusters:  # an error may quote anyone's record
        health = [source._replace(error=source.error and "The last poll failed.") for source in health]
    sizes = cluster_size.sizes(query, name)
    return {
        "name": name,
        "scheduler": query.clusters[name],
        "timezone": query.settings.cluster(name).timezone or query.zone.key,
        "cores": next((cores for since, until, cores in sizes if since <= query.now < until), None),
        "coverage": [
            {"origin": origin, "since": moment(since), "until": moment(until)}
            for origin, intervals in held.covered.items()
            for since, until in intervals
        ],
        "last_collected_at": moment(max((s.succeeded_at for s in health if s.succeeded_at), default=None)),
        "last_error": " ".join(f"{source.name}: {source.error}" for source in health if source.error) or None,
        "sources": [
            {"name": s.name, "last_collected_at": moment(s.succeeded_at), "last_error": s.error} for s in health
        ],
    }
