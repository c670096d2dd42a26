"""What happened to runs before their ends. It is kept, since the end may be loaded before it or long after."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import pyarrow as pa

from ...model.history.changes import FARTHEST_ZONE_MS
from ...model.records import Change
from ..engines.engine import Session
from ..engines.staging import columns_of, record_of, storable
from .writer import Writer

_COLUMNS = ", ".join(Change._fields)


def load(writer: Writer, batch: Sequence[Change]) -> set[tuple[str, str]]:
    """Returns the origin and key of each stored job that a new one may bear on."""
    if not batch:
        return set()
    known = of_jobs(writer, {change.job_id for change in batch}, "changed_ids")
    new = [change for change in dict.fromkeys(map(storable, batch)) if change not in known[change[:2]]]
    if not new:
        return set()
    writer.insert("changes", new)
    _stage_ids(writer, {change.job_id for change in new}, "newly_changed_ids")
    since = min(change.changed_at for change in new) - FARTHEST_ZONE_MS
    return set(
        writer.rows(
            f"""SELECT DISTINCT origin, key FROM runs WHERE cluster = $cluster AND ended_at >= {since}
                AND job_id IN (SELECT job_id FROM newly_changed_ids)"""
        )
    )


def _stage_ids(writer: Writer, job_ids: Collection[str], name: str) -> None:
    writer.session.stage(name, columns_of(["job_id"], [pa.string()], [(job_id,) for job_id in job_ids]))


def _any_stored(session: Session, cluster: str) -> bool:
    return bool(session.rows("SELECT 1 FROM changes WHERE cluster = $cluster LIMIT 1", {"cluster": cluster}))


def of_jobs(writer: Writer, job_ids: Collection[str], staged_as: str) -> defaultdict[tuple[str, str], list[Change]]:
    """By origin and job id."""
    found = defaultdict[tuple[str, str], list[Change]](list)
    if job_ids and _any_stored(writer.session, writer.cluster):
        _stage_ids(writer, job_ids, staged_as)
        named = f"cluster = $cluster AND job_id IN (SELECT job_id FROM {staged_as})"
        for row in writer.rows(f"SELECT load_id, {_COLUMNS} FROM changes WHERE {named}"):
            writer.earlier.add(row[0])
            found[row[1:3]].append(record_of(Change, row[1:]))
    return found


def keys_among(session: Session, cluster: str, runs: str) -> list[str]:
    """Of some staged runs, those whose job id has a change."""
    if not _any_stored(session, cluster):
        return []
    sql = f"SELECT key FROM {runs} WHERE job_id IN (SELECT job_id FROM changes WHERE cluster = $cluster)"
    return [key for (key,) in session.rows(sql, {"cluster": cluster})]
