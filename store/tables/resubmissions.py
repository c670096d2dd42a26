"""Finds the runs that their scheduler put back in the queue, where that gives the job a new key."""

from collections import defaultdict

from ...model.enums import Result
from ...model.time.clock import DAY
from ..engines.engine import Values
from .writer import Writer

_INTERRUPTED = f"result IN ('{Result.PREEMPTED}', '{Result.NODE_FAILURE}')"
# The new submit time is that of the requeue. A job with the same id that comes much later is another one.
_EARLIEST_MS, _LATEST_MS = -60_000, DAY


def followed_keys(writer: Writer, origin: str, arriving: str) -> dict[str, bool]:
    """Those that some staged runs bear on, each with whether it is stored as such already."""
    session, cluster = writer.session, writer.cluster
    [(first, last)] = session.rows(f"SELECT min(submitted_at), max(submitted_at) FROM {arriving}")
    if first is None:
        return {}
    values = Values(cluster=cluster, origin=origin)

    def among_both(columns: str, condition: str) -> str:
        return f"""SELECT {columns} FROM runs WHERE cluster = $cluster AND origin = $origin AND {condition}
            UNION ALL SELECT {columns} FROM {arriving} WHERE {condition}"""

    near = f"{_INTERRUPTED} AND ended_at >= {first - _LATEST_MS} AND submitted_at <= {last}"
    interrupted = session.rows(among_both("job_id, user_name, submitted_at, ended_at, key, requeued", near), values)
    if not interrupted:
        return {}

    ends = [row[3] for row in interrupted]
    job_ids = values.table("job_id text", [(job_id,) for job_id in {row[0] for row in interrupted}])
    later = f"""submitted_at BETWEEN {min(ends) + _EARLIEST_MS} AND {max(ends) + _LATEST_MS}
        AND job_id IN (SELECT job_id FROM {job_ids} AS interrupted)"""
    writer.rest_on("runs", f"cluster = $cluster AND origin = $origin AND {later}", values)
    submits: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for job_id, user_name, submitted_at in session.rows(among_both("job_id, user_name, submitted_at", later), values):
        submits[job_id, user_name].append(submitted_at)

    followed: dict[str, bool] = {}
    for job_id, user_name, submitted_at, ended_at, key, is_stored_so in interrupted:
        if any(at > submitted_at and _EARLIEST_MS <= at - ended_at <= _LATEST_MS for at in submits[job_id, user_name]):
            followed[key] = followed.get(key, False) or is_stored_so
    return followed
