"""What `forget` took of each day. It stays missing until each day has as many runs and as much core time again."""

from ...model.time.clock import DAY
from ..engines.engine import Session
from .writer import NO_LOAD

# For a row of `findings`. The days are UTC's, so they outlast a change of zone.
IS_STILL_MISSING = f"""(cluster, id) IN (
    SELECT cluster, finding_id FROM (
        SELECT cluster, finding_id, origin, min(since) AS since, max(until) AS until,
            sum(runs) AS runs, sum(core_ms) AS core_ms
        FROM forgotten GROUP BY cluster, finding_id, origin, since / {DAY}
    ) AS gone WHERE (
        SELECT count(*) < gone.runs OR coalesce(sum(back.core_ms), 0) < gone.core_ms FROM runs AS back
        WHERE back.cluster = gone.cluster AND back.origin = coalesce(gone.origin, back.origin)
            AND back.ended_at / {DAY} = gone.since / {DAY}
            AND back.ended_at >= gone.since AND back.ended_at < gone.until
    ))"""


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
