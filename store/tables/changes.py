"""What happened to runs before their ends. It is kept, since the end may be loaded before it or long after."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import pyarrow as pa

from ...model.history.changes import FARTHEST_ZONE_MS
from ...model.records import Change
from ..engines.engine import Session
from ..engines.staging import columns_of, insert, record_of, storable

_COLUMNS = ", ".join(Change._fields)


def load(session: Session, cluster: str, batch: Sequence[Change]) -> set[tuple[str, str]]:
    """Returns the origin and key of each stored job that a new one may bear on."""
    if not batch:
        return set()
    known = of_jobs(session, cluster, {change.job_id for change in batch}, "changed_ids")
    new = [change for change in dict.fromkeys(map(storable, batch)) if change not in known[change[:2]]]
    if not new:
        return set()
    staged = insert(session, "changes", cluster, new)
    since = min(change.changed_at for change in new) - FARTHEST_ZONE_MS
    return set(
        session.rows(
            f"""SELECT DISTINCT origin, key FROM runs WHERE cluster = $cluster AND ended_at >= {since}
                AND job_id IN (SELECT job_id FROM {staged} AS change)""",
            {"cluster": cluster},
        )
    )


def any_stored(session: Session, cluster: str) -> bool:
    return bool(session.rows("SELECT 1 FROM changes WHERE cluster = $cluster LIMIT 1", {"cluster": cluster}))


def of_jobs(
    session: Session, cluster: str, job_ids: Collection[str], staged_as: str
) -> defaultdict[tuple[str, str], list[Change]]:
    """By origin and job id."""
    found = defaultdict[tuple[str, str], list[Change]](list)
    if job_ids and any_stored(session, cluster):
        session.stage(staged_as, columns_of(["job_id"], [pa.string()], [(job_id,) for job_id in job_ids]))
        sql = f"SELECT {_COLUMNS} FROM changes WHERE cluster = $cluster AND job_id IN (SELECT job_id FROM {staged_as})"
        for row in session.rows(sql, {"cluster": cluster}):
            found[row[:2]].append(record_of(Change, row))
    return found


def keys_among(session: Session, cluster: str, runs: str) -> list[str]:
    """Of some staged runs, those whose job id has a change."""
    if not any_stored(session, cluster):
        return []
    sql = f"SELECT key FROM {runs} WHERE job_id IN (SELECT job_id FROM changes WHERE cluster = $cluster)"
    return [key for (key,) in session.rows(sql, {"cluster": cluster})]
