"""Changes the reporting zone, on which the roll-ups' days depend."""

from ...model.time import clock
from ..engines.engine import Session
from ..rollup import rollups
from ..tables import versions
from ..tables.about_store import note, noted


def settle_zone(session: Session, wanted: str | None) -> None:
    current = noted(session, "timezone")
    zone = clock.zone_named(wanted or current or "UTC")
    if zone.key != current:
        note(session, "timezone", zone.key)
        rollups.rebuild(session, zone)
        versions.raise_rewritten(session, None)
