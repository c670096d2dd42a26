"""What `forget` took of each day. It stays missing until each day has as many runs and as much core time again."""

from ...model.time.clock import DAY
from ..engines.engine import Row, Session, Values
from .writer import NO_LOAD


def still_missing(session: Session, chosen: str, values: Values) -> list[Row]:
    """The cluster and id of those of the chosen findings. The days are UTC's, so they outlast a change of zone."""
    gone = f"""(SELECT cluster, finding_id, origin, min(since) AS since, max(until) AS until,
            sum(runs) AS taken, sum(core_ms) AS taken_core_ms
        FROM forgotten WHERE (cluster, finding_id) IN (SELECT cluster, id FROM findings WHERE {chosen})
        GROUP BY cluster, finding_id, origin, since / {DAY}) AS gone"""
    days = session.rows(f"SELECT cluster, finding_id, origin, since, until FROM {gone}", values)
    if not days:
        return []
    first, last = min(day[3] for day in days), max(day[4] for day in days)
    whole_again = session.rows(
        f"""SELECT gone.cluster, finding_id, gone.origin, since, until FROM {gone}
        JOIN runs ON runs.cluster = gone.cluster AND runs.origin = coalesce(gone.origin, runs.origin)
            AND ended_at / {DAY} = since / {DAY} AND ended_at >= since AND ended_at < until
        WHERE ended_at >= {first} AND ended_at < {last} GROUP BY 1, 2, 3, 4, 5, taken, taken_core_ms
        HAVING count(*) >= taken AND coalesce(sum(core_ms), 0) >= taken_core_ms""",
        values,
    )
    return sorted({day[:2] for day in set(days) - set(whole_again)})


def note(session: Session, cluster: str, finding_id: str, chosen: str) -> None:
    """For runs that are about to go. What a load alone brought is not missed once that load is undone."""
    values = {"cluster": cluster, "id": finding_id}
    if session.rows("SELECT 1 FROM forgotten WHERE cluster = $cluster AND finding_id = $id LIMIT 1", values):
        return
    session.run(
        f"""INSERT INTO forgotten
        SELECT cluster, CASE WHEN load_id IN (SELECT id FROM loads WHERE updated = 0) THEN load_id ELSE {NO_LOAD} END,
            $id::text, origin, min(ended_at), max(ended_at) + 1, count(*), coalesce(sum(core_ms), 0)
        FROM runs WHERE {chosen} AND ended_at IS NOT NULL GROUP BY cluster, load_id, origin, ended_at / {DAY}""",
        values,
    )
