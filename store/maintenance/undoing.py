"""Takes a load out again, and puts back what it replaced."""

from zoneinfo import ZoneInfo

from ...model.enums import Interval
from ...model.errors import Code, Problem, quoted
from ...model.schedulers import Scheduler
from ...model.time import clock
from ..engines.engine import Session
from ..rollup import rollups
from ..tables import clusters, figures, gauges, import_digests, versions
from ..tables.writer import JOURNALED
from . import forgetting

_MOST_NAMED = 10


def check(session: Session, load_id: int) -> None:
    """Raises a Problem unless the store would be as if it had never seen the load."""
    later = session.rows(
        f"""SELECT id, name FROM loads WHERE id IN (SELECT load_id FROM rests_on WHERE earlier_id = {load_id})
        ORDER BY id DESC"""
    )
    if later:
        named = ", ".join(f"{later_id} ({quoted(name, 100)})" for later_id, name in later[:_MOST_NAMED])
        more = f" and {len(later) - _MOST_NAMED:,} more" if len(later) > _MOST_NAMED else ""
        raise Problem(
            Code.CANNOT_UNDO,
            f"Later loads hold or build on the records of load {load_id}: {named}{more}. Nothing was changed. "
            "Undo those first, in that order; or `forget` its time, and import that again.",
        )
    if session.rows(f"SELECT 1 FROM loads WHERE id = {load_id} AND is_final"):
        raise Problem(
            Code.CANNOT_UNDO,
            f"Load {load_id} is an old poll, and what it replaced is no longer kept. Use `forget` for its time.",
        )


def undo(session: Session, cluster: str, load_id: int, zone: ZoneInfo) -> None:
    values = {"cluster": cluster, "load": load_id}
    own, replaced = "cluster = $cluster AND load_id = $load", "replaced_by = $load"
    lives = session.rows(
        f"""SELECT min(least(submitted_at, started_at, ended_at)), max(greatest(submitted_at, ended_at)) FROM (
            SELECT submitted_at, started_at, ended_at FROM runs WHERE {own}
            UNION ALL SELECT submitted_at, started_at, ended_at FROM replaced_runs WHERE {replaced}
        ) AS run WHERE ended_at IS NOT NULL HAVING count(*) > 0""",
        values,
    )
    touched: set[str] = set()
    for table in JOURNALED:
        columns = [name for name, _ in session.columns(table)]
        if session.rows(f"SELECT 1 FROM {table} WHERE {own} LIMIT 1", values):
            touched.add(table)
            session.run(f"DELETE FROM {table} WHERE {own}", values)
        session.insert(table, columns, f"SELECT {', '.join(columns)} FROM replaced_{table} WHERE {replaced}", values)
        session.run(f"DELETE FROM replaced_{table} WHERE {replaced}", values)
    for table in ("vouched", "rests_on", "forgotten"):
        session.run(f"DELETE FROM {table} WHERE {own}", values)
    session.run("DELETE FROM loads WHERE id = $load", values)

    for first, last in lives:
        for month in clock.buckets(*clock.whole_days(first, last + 1, zone), Interval.MONTH, zone):
            rollups.redo(session, cluster, [month], zone)
    if "figures" in touched:
        figures.rebuild(session)
    if "polls" in touched:
        gauges.copy_whole_clusters(session)
    _settle_cluster(session, cluster, zone)
    import_digests.begin_era(session, cluster)
    versions.raise_rewritten(session, cluster)


def _settle_cluster(session: Session, cluster: str, zone: ZoneInfo) -> None:
    """The load may have made the cluster, or shown that it is one of a scheduler that runs on another."""
    values = {"cluster": cluster}
    kinds = [
        Scheduler[kind]
        for (kind,) in session.rows("SELECT DISTINCT scheduler FROM loads WHERE cluster = $cluster", values)
    ]
    if kinds:
        widest = next(kind for kind in (*kinds, clusters.stored(session)[cluster]) if all(map(kind.takes, kinds)))
        session.run("UPDATE clusters SET scheduler = $kind WHERE name = $cluster", values | {"kind": str(widest)})
    elif not any(count for table, count in forgetting.counts(session, cluster, None).items() if table != "findings"):
        forgetting.forget(session, cluster, None, zone)
