"""The versions that tell the cache what changed."""

import secrets
from collections import defaultdict
from collections.abc import Collection
from zoneinfo import ZoneInfo

from ...model.time.clock import month_number
from ...model.time.intervals import Intervals
from ...model.versions import SHARED, Versions, rewritten
from ..engines.engine import Session


def read(session: Session) -> Versions:
    by_cluster: dict[str, dict[int, int]] = defaultdict(dict)
    for cluster, month, version in session.rows("SELECT cluster, month, version FROM versions"):
        by_cluster[cluster][month] = version
    return Versions(dict(by_cluster))


def raise_months(session: Session, cluster: str, changed: Intervals, zone: ZoneInfo) -> None:
    months = {
        month
        for since, until in changed
        for month in range(month_number(since, zone), month_number(until - 1, zone) + 1)
    }
    if months:
        _raise(session, cluster, months)


def raise_scopes(session: Session, names: Collection[str]) -> None:
    for name in sorted(names):
        _raise(session, name, [0])


def raise_shared(session: Session) -> None:
    _raise(session, SHARED[0], [SHARED[1]])


def raise_rewritten(session: Session, cluster: str | None) -> None:
    """Any of its answers may have changed; with None, those of any cluster."""
    raise_shared(session)
    raise_scopes(session, [rewritten(cluster)])


def _raise(session: Session, cluster: str, months: Collection[int]) -> None:
    # By a random step: a store that was copied or rolled back must not reach a stamp that Redis remembers.
    session.run(
        """INSERT INTO versions SELECT $cluster::text, unnest($months::integer[]), $step::bigint
        ON CONFLICT (cluster, month) DO UPDATE SET version = versions.version + excluded.version""",
        {"cluster": cluster, "months": sorted(months), "step": 1 + secrets.randbits(32)},
    )
