"""Gives the rows of format 1 what format 2 knows of them. They belong to one load for each cluster and origin."""

from ...model.findings import FindingCode
from ...model.schedulers import Origin
from ...model.time import clock
from ..engines.engine import Session, Values
from ..tables import clusters, loads
from ..tables.about_store import reporting_zone
from ..tables.writer import JOURNALED, NO_LOAD
from . import single_credentials

_BY_ORIGIN = ("runs", "run_copies", "figures")
_STORED = """
    SELECT cluster, origin, min(least(submitted_at, started_at, ended_at, seen_at)),
        max(greatest(submitted_at, ended_at, seen_at)) + 1, count(*), true FROM runs GROUP BY cluster, origin
    UNION ALL
    SELECT cluster, origin, min(starts_at), max(ends_at), count(*), false FROM figures GROUP BY cluster, origin
    ORDER BY 1, 2"""


def complete(session: Session) -> None:
    single_credentials.mark(session)
    schedulers, now = clusters.stored(session), clock.now()
    for cluster, origin, since, until, count, is_log in session.rows(_STORED):
        values = {"cluster": cluster, "origin": origin, "since": since, "until": until, "now": now}
        values |= {"load": loads.take_id(session), "scheduler": str(schedulers[cluster]), "count": count}
        values |= {"name": f"{origin}, from before loads were remembered"}
        values |= {"zone": reporting_zone(session).key if Origin[origin].traits.has_local_times else None}
        # Its files may have had any zone, so `timezone` stays null. Later ones default to the zone of today.
        session.run(
            """INSERT INTO loads (cluster, id, scheduler, name, loaded_at, pinned_zone, since, until,
                new, updated, unchanged, set_aside, is_final)
            VALUES ($cluster, $load, $scheduler, $name, $now, $zone, $since, $until, $count, 0, 0, 0, false)""",
            values,
        )
        if is_log:
            columns = "$cluster, $load, $origin, NULL, NULL, false, $since, $until, $now"
            session.run(f"INSERT INTO vouched VALUES ({columns})", values)
        for table in _BY_ORIGIN:
            session.run(f"UPDATE {table} SET load_id = $load WHERE cluster = $cluster AND origin = $origin", values)
        if Origin[origin].traits.is_profile:
            session.run("UPDATE fetched SET load_id = $load WHERE cluster = $cluster", values)
    _place_findings(session)
    _note_forgotten_runs(session)
    for table in JOURNALED:
        session.run(f"UPDATE {table} SET load_id = {NO_LOAD} WHERE load_id IS NULL")


def _note_forgotten_runs(session: Session) -> None:
    """It is not known how many there were. Each day of their span had one, or had none and can be accepted."""
    values = {"code": FindingCode.FORGOTTEN.name}
    for cluster, finding_id, since, until in session.rows(
        "SELECT cluster, id, happened_at, until FROM findings WHERE code = $code", values
    ):
        starts = range(since // clock.DAY * clock.DAY, until, clock.DAY)
        given = Values(cluster=cluster, id=finding_id)
        days = given.table(
            "since bigint, until bigint", [(max(day, since), min(day + clock.DAY, until)) for day in starts]
        )
        columns = f"$cluster::text, {NO_LOAD}, $id::text, NULL, since, until, 1, 0"
        session.run(f"INSERT INTO forgotten SELECT {columns} FROM {days} AS days", given)


def _place_findings(session: Session) -> None:
    """Those that may have cost usage get the time that they may touch: their own, or else all of the cluster's."""
    kinds = (FindingCode.RECORD_SET_ASIDE, FindingCode.POSSIBLY_LOST, FindingCode.NO_VIEW_RIGHTS)
    # These words mark what was said of samples and lists, which hold no usage.
    harmless = ("%None of this output is used.", "A list of parameters%", "sacct cut the list of tasks%")
    own = "FROM loads WHERE loads.cluster = findings.cluster"
    session.run(
        f"""UPDATE findings SET since = coalesce(happened_at - {clock.DAY}, (SELECT min(since) {own})),
            until = coalesce(happened_at + 1, (SELECT max(until) {own}))
        WHERE since IS NULL AND code IN ({", ".join(f"'{kind.name}'" for kind in kinds)})
            AND {" AND ".join(f"message NOT LIKE '{words}'" for words in harmless)}"""
    )
    session.run(f"UPDATE findings SET load_id = (SELECT min(id) {own})")
