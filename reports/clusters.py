"""The clusters, what is stored for each, and how its polling goes."""

from ..model import clock
from ..store import sources
from ..store.sources import Health
from . import capacity
from .origins import Holdings, holdings
from .reading import Answer, Reading


def clusters(reading: Reading) -> Answer:
    reading.depends_on([*reading.clusters, *map(sources.scope, reading.clusters)])
    # A configured capacity can start to hold tomorrow.
    reading.expires(clock.whole_days(reading.now, reading.now, reading.zone)[1])
    health = sources.health(reading.session)
    rows = [
        _cluster(reading, name, held, [source for source in health if source.cluster == name])
        for name, held in holdings(reading, list(reading.clusters)).items()
    ]
    return {"rows": rows, "warnings": []}


def _cluster(reading: Reading, name: str, held: Holdings, health: list[Health]) -> Answer:
    def moment(at: int | None) -> object:
        return None if at is None else clock.local(at, reading.zone)

    if not reading.caller.sees_whole_clusters:  # an error may quote anyone's record
        health = [source._replace(error=source.error and "The last poll failed.") for source in health]
    sizes = capacity.sizes(reading, name)
    return {
        "name": name,
        "scheduler": reading.clusters[name],
        "timezone": reading.settings.cluster(name).timezone or reading.zone.key,
        "cores": next((cores for since, until, cores in sizes if since <= reading.now < until), None),
        "coverage": [
            {"origin": origin, "since": moment(since), "until": moment(until)}
            for origin, stretches in held.covered.items()
            for since, until in stretches
        ],
        "last_collected_at": moment(max((s.succeeded_at for s in health if s.succeeded_at), default=None)),
        "last_error": " ".join(f"{source.name}: {source.error}" for source in health if source.error) or None,
        "sources": [
            {"name": s.name, "last_collected_at": moment(s.succeeded_at), "last_error": s.error} for s in health
        ],
    }
