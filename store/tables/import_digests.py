"""The receipts of logs that were loaded whole, so that the same bytes need not be sent again.

They are no data: a backup leaves them out, and losing them costs only time.
"""

import secrets

from ..engines.engine import Session
from .about_store import note, noted

_MINE = "cluster = $cluster AND id = $id"


def era(session: Session) -> str:
    """Changes when records are removed. A load that was under way then must not pass for whole."""
    return noted(session, "era") or ""


def begin_era(session: Session) -> None:
    session.run("DELETE FROM imported")
    note(session, "era", secrets.token_hex(8))


def receipt(session: Session, cluster: str, identity: str) -> str | None:
    rows = session.rows(f"SELECT receipt FROM imported WHERE {_MINE}", {"cluster": cluster, "id": identity})
    return rows[0][0] if rows else None


def keep(session: Session, cluster: str, identity: str, text: str) -> None:
    values = {"cluster": cluster, "id": identity, "receipt": text}
    session.run(f"DELETE FROM imported WHERE {_MINE}", values)
    session.run("INSERT INTO imported VALUES ($cluster, $id, $receipt)", values)
