"""Gives a cluster another name."""

from ...model.errors import Code, Problem
from ..engines.engine import Session
from ..tables import closed_periods, clusters, import_digests, versions
from .migrations import DERIVED, LOADED


def rename(session: Session, old: str, new: str) -> None:
    """Polls under the new name may have stored samples and unfinished runs. The samples join the others."""
    values = {"old": old, "new": new}
    if new in (known := clusters.stored(session)):
        _make_room(session, old, new, is_same_kind=known[new] is known[old])
    for table in ("sources", "source_states"):
        session.run(f"DELETE FROM {table} WHERE cluster = $new", values)
    session.run("UPDATE loads SET former_cluster = $old WHERE cluster = $old", values)
    for table in (*LOADED, *DERIVED):
        session.run(f"UPDATE {table} SET cluster = $new WHERE cluster = $old", values)
    session.renew_ids(new)
    session.run("UPDATE clusters SET name = $new WHERE name = $old", values)
    closed_periods.rename_cluster(session, old, new)

    for name, limits in session.rows("SELECT name, clusters FROM tokens WHERE $old = ANY(clusters)", values):
        renamed = list(dict.fromkeys(new if each == old else each for each in limits))
        session.run("UPDATE tokens SET clusters = $all::text[] WHERE name = $name", {"all": renamed, "name": name})
    for name in (old, new):
        import_digests.begin_era(session, name)
        versions.raise_rewritten(session, name)


def _make_room(session: Session, old: str, new: str, is_same_kind: bool) -> None:
    values = {"old": old, "new": new}
    usage = "SELECT 1 FROM log_days WHERE cluster = $new UNION ALL SELECT 1 FROM slots WHERE cluster = $new LIMIT 1"
    if not is_same_kind or session.rows(usage, values):
        raise Problem(
            Code.ALREADY_EXISTS,
            f'The cluster "{new}" has records of its own. Choose another name, or `forget` that cluster first.',
        )
    for table in ("runs", "run_copies", "findings", "vouched", "acceptances"):
        session.run(f"DELETE FROM {table} WHERE cluster = $new", values)
    for table in ("polls", "gauges", "cluster_gauges"):
        session.run(
            f"""DELETE FROM {table} WHERE cluster = $new AND EXISTS (SELECT 1 FROM polls AS own
                WHERE own.cluster = $old AND own.source = {table}.source AND own.sampled_at >= {table}.sampled_at)""",
            values,
        )
    session.run("UPDATE loads SET is_final = true WHERE cluster = $new", values)
    session.run("DELETE FROM clusters WHERE name = $new", values)
