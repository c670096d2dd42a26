"""The clusters, and what is stored for each."""

from ..model import clock
from . import capacity
from .origins import holdings
from .reading import Answer, Reading


def clusters(reading: Reading) -> Answer:
    reading.depends_on(reading.clusters)
    # A configured capacity can start to hold tomorrow.
    reading.expires(clock.whole_days(reading.now, reading.now, reading.zone)[1])
    rows = [
        {
            "name": name,
            "scheduler": reading.clusters[name],
            "timezone": reading.settings.cluster(name).timezone or reading.zone.key,
            "cores": next(
                (n for since, until, n in capacity.sizes(reading, name) if since <= reading.now < until), None
            ),
            "coverage": [
                {"origin": origin, "since": clock.local(since, reading.zone), "until": clock.local(until, reading.zone)}
                for origin, stretches in held.covered.items()
                for since, until in stretches
            ],
            "last_collected_at": None,
            "last_error": None,
        }
        for name, held in holdings(reading, list(reading.clusters)).items()
    ]
    return {"rows": rows, "warnings": []}
