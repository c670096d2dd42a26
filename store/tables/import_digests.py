"""The receipts of logs that were loaded whole, so that the same bytes need not be sent again.

They are no data: a backup leaves them out, and losing them costs only time.
"""

import secrets

from ..engines.engine import Session
from .about_store import note

_MINE = "cluster = $cluster AND id = $id"


def era(session: Session, cluster: str) -> str:
    """Changes when records are removed. A load that was under way then must not pass for whole."""
    sql = "SELECT value FROM about_store WHERE name IN ('era', $own) ORDER BY name"
    return " ".join(value for (value,) in session.rows(sql, {"own": f"era/{cluster}"}))


def begin_era(session: Session, cluster: str | None) -> None:
    """For one cluster, or for all."""
    session.run("DELETE FROM imported WHERE coalesce(cluster = $cluster::text, true)", {"cluster": cluster})
    note(session, "era" if cluster is None else f"era/{cluster}", secrets.token_hex(8))


def drop(session: Session, cluster: str) -> None:
    session.run("DELETE FROM imported WHERE cluster = $cluster", {"cluster": cluster})


def receipt(session: Session, cluster: str, identity: str) -> str | None:
    rows = session.rows(f"SELECT receipt FROM imported WHERE {_MINE}", {"cluster": cluster, "id": identity})
    return rows[0][0] if rows else None


def keep(session: Session, cluster: str, identity: str, text: str) -> None:
    values = {"cluster": cluster, "id": identity, "receipt": text}
    session.run(f"DELETE FROM imported WHERE {_MINE}", values)
    session.run("INSERT INTO imported VALUES ($cluster, $id, $receipt)", values)
