"""What one command adds to the queue samples of another: which waiting jobs are held, and which cores are not free."""

from typing import NamedTuple

from ...model.samples import HELD_JOBS, HOSTS, QueueState
from ...model.time.spans import LATEST
from ...store.tables.gauges import STATE_COLUMNS


class Companion(NamedTuple):
    source: str
    # SQL for those of its states that can change anything.
    matters: str
    # SQL for each column that it corrects, from the states `own` and `other`.
    corrected: dict[str, str]


def _not_held(column: str, held: str) -> str:
    """`without_held`, in SQL."""
    return f"""CASE WHEN own.{column} IS NULL OR other.held_jobs IS NULL THEN own.{column}
        WHEN other.all_held AND other.held_cores IS NULL THEN 0 ELSE greatest(0, own.{column} - {held}) END"""


COMPANIONS = (
    Companion(
        HELD_JOBS,
        "held_jobs > 0",
        {
            "waiting_jobs": _not_held("waiting_jobs", "other.held_jobs"),
            "pending_cores": _not_held("pending_cores", "coalesce(other.held_cores, other.held_jobs)"),
        },
    ),
    Companion(
        HOSTS, "blocked_cores IS NOT NULL", {"blocked_cores": "coalesce(other.blocked_cores, own.blocked_cores)"}
    ),
)


def without_held(own: QueueState, other: QueueState) -> QueueState:
    """Where its cores are not known, a held job asks for one at least."""

    def left(count: int | None, held: int) -> int | None:
        if count is None:
            return None
        return 0 if other.all_held and other.held_cores is None else max(0, count - held)

    jobs = other.held_jobs or 0
    return own._replace(
        waiting_jobs=left(own.waiting_jobs, jobs), pending_cores=left(own.pending_cores, other.held_cores or jobs)
    )


def corrected(own: str, other: str, companion: Companion) -> str:
    """SQL for the states `own`, cut wherever one of `other` starts or ends. Both have since and until."""
    columns = ", ".join(f"{companion.corrected.get(name, f'own.{name}')} AS {name}" for name in STATE_COLUMNS)
    return f"""(WITH own AS MATERIALIZED {own}, other AS MATERIALIZED {other}
        SELECT {columns}, moment AS since, least(next_moment, own.until) AS until FROM (
            SELECT moment, lead(moment, 1, {LATEST}) OVER line AS next_moment,
                max(max(own_since)) OVER line AS own_since, max(max(other_since)) OVER line AS other_since,
                max(max(other_until)) OVER line AS other_until
            FROM (
                SELECT since AS moment, since AS own_since, NULL::bigint AS other_since, NULL::bigint AS other_until
                FROM own
                UNION ALL SELECT since, NULL, since, until FROM other
                UNION ALL SELECT until, NULL, NULL, NULL FROM other
            ) AS edge GROUP BY moment WINDOW line AS (ORDER BY moment ROWS UNBOUNDED PRECEDING)
        ) AS piece JOIN own ON own.since = own_since
        LEFT JOIN other ON other.since = CASE WHEN other_until > moment THEN other_since END
        WHERE moment < own.until)"""
