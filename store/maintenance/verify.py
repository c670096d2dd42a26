"""Verifies a store: that each record is there once, and that what was worked out from the records agrees with them."""

from collections.abc import Iterator

from ...model.time import clock
from ..engines.engine import Session, differences
from ..rollup import rollups
from ..tables import figures, gauges, invoices, versions
from ..tables.about_store import reporting_zone
from .migrations import BILLING, DERIVED, LOADED

_UNIQUE = {
    "runs": "origin, key, attempt",
    "figures": "origin, view, key, starts_at, ends_at",
    "polls": "source, sampled_at",
    "findings": "id",
}
_REPAIRABLE = "`corehours check --repair` works it out again."


def counts(session: Session) -> dict[str, int]:
    return {table: session.rows(f"SELECT count(*) FROM {table}")[0][0] for table in (*LOADED, *BILLING)}


def faults(session: Session) -> Iterator[str]:
    zone = reporting_zone(session)
    for table, key in _UNIQUE.items():
        for cluster, count in session.rows(
            f"""SELECT cluster, count(*) FROM (SELECT cluster FROM {table} GROUP BY cluster, {key} HAVING count(*) > 1)
            AS doubled GROUP BY cluster ORDER BY cluster"""
        ):
            yield f"{cluster}: {count:,} {table} are stored twice. Restore a backup, or forget and import them again."
    for table in (name for name in (*LOADED, *DERIVED) if name != "sources" and "source_states" not in name):
        for (cluster,) in session.rows(f"SELECT cluster FROM {table} EXCEPT SELECT name FROM clusters"):
            yield f"{cluster}: it is no known cluster, and has rows in {table}. Restore a backup."

    wrong: dict[str, list[int]] = {}
    for cluster, day in rollups.wrong_days(session, zone):
        wrong.setdefault(cluster, []).append(day)
    for cluster, days in wrong.items():
        first = clock.local(days[0], zone).date()
        yield f"{cluster}: the roll-up differs from the runs on {len(days):,} days, from {first}. {_REPAIRABLE}"
    slots = differences("cluster", figures.totals("true"), f"SELECT {figures.SLOT_COLUMNS} FROM slots")
    for (cluster,) in sorted(session.rows(slots)):
        yield f"{cluster}: the total of a slot differs from its figures. {_REPAIRABLE}"
    copied = differences("cluster", gauges.WHOLE_CLUSTERS, "SELECT * FROM cluster_gauges")
    for (cluster,) in sorted(session.rows(copied)):
        yield f"{cluster}: the copy of the whole cluster's gauges differs from the samples. {_REPAIRABLE}"
    yield from invoices.faults(session)


def repair(session: Session) -> None:
    rollups.rebuild(session, reporting_zone(session))
    figures.rebuild(session)
    gauges.copy_whole_clusters(session)
    versions.raise_rewritten(session, None)
