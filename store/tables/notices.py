"""The messages about budgets that were sent. An id is a digest, since the recipient's URL is part of it."""

from collections.abc import Sequence

from ..engines.engine import Session, Values


def sent(session: Session, ids: Sequence[str]) -> set[str]:
    """Those among these."""
    values = Values()
    return {row[0] for row in session.rows(f"SELECT id FROM notices WHERE {values.any_of('id', ids)}", values)}


def add(session: Session, notice_id: str, now: int) -> None:
    if not sent(session, [notice_id]):
        session.run("INSERT INTO notices (id, sent_at) VALUES ($id, $now)", {"id": notice_id, "now": now})
