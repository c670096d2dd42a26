"""The reporting zone decides where each bill's months begin, so it changes only when someone means it."""

import logging
from typing import Annotated

from msgspec import Meta, Struct

from ..model.errors import Code, Problem
from ..model.time import clock
from ..reports.query.context import zone_mismatch
from ..store.maintenance.zone import settle_zone
from ..store.tables import closed_periods, clusters
from ..store.tables.about_store import reporting_zone
from .service import Service

_log = logging.getLogger(__name__)


class ZoneChange(Struct):
    """The reporting zone, before and after."""

    old: Annotated[str, Meta(description="The zone that the store had.")]
    new: Annotated[str, Meta(description="The zone that it has, or in a dry run would have.")]


def change(service: Service, zone: str, dry_run: bool = False) -> ZoneChange:
    new = clock.zone_named(zone).key
    with service.engine.reading() if dry_run else service.administering() as session:
        old = reporting_zone(session).key
        if new != old and closed_periods.read(session):
            message = f"Periods were closed in {old}. In another zone the next would overlap them, or leave out hours."
            raise Problem(Code.PERIOD_CLOSED, f"{message} Set the timezone setting to {old}.")
        if not dry_run:
            settle_zone(session, new)
    return ZoneChange(old, new)


def follow_setting(service: Service, is_server: bool) -> None:
    """At the start of a server, or of a command that loads. Such a command sets only an empty store's zone."""
    wanted = service.settings.timezone
    with service.engine.reading() as session:
        zone, has_records = reporting_zone(session), bool(clusters.stored(session))
        is_fixed = bool(closed_periods.read(session))
    mismatch = zone_mismatch(wanted, zone)
    if wanted is None or mismatch is None:
        return
    if is_fixed or (has_records and not is_server) or not service.engine.is_alone():
        _log.warning("%s", mismatch)
        return
    changed = change(service, wanted)
    if has_records:
        _log.warning("The reporting zone was %s, and is now %s, as the settings say.", changed.old, changed.new)
