"""Gives the full name of their queue to runs that were loaded before any sample showed it."""

from zoneinfo import ZoneInfo

from ...model.queues import full_name
from ...model.time import clock
from ...model.time.intervals import Intervals
from ..engines.engine import Session
from . import gauges

_MINE = "cluster = $cluster AND queue = $short"


def resolve(session: Session, cluster: str, zone: ZoneInfo) -> Intervals:
    """Returns the days on which an answer may have changed."""
    leaves = gauges.leaf_queues(session, cluster)
    changed: Intervals = []
    for (short,) in session.rows(
        """SELECT queue FROM monthly WHERE cluster = $cluster
        UNION SELECT queue FROM runs WHERE cluster = $cluster AND ended_at IS NULL""",
        {"cluster": cluster},
    ):
        if short is None or (full := full_name(leaves, short)) == short:
            continue
        values = {"cluster": cluster, "short": short, "full": full}
        [(first, last)] = session.rows(
            f"""SELECT min(least(submitted_at, started_at, ended_at, seen_at)),
                max(greatest(submitted_at, ended_at, seen_at)) FROM runs WHERE {_MINE}""",
            values,
        )
        for table in ("runs", "run_copies", "daily", "monthly"):
            session.run(f"UPDATE {table} SET queue = $full WHERE {_MINE}", values)
        if first is not None:
            changed.append(clock.whole_days(first, last + 1, zone))
    return changed
