"""Findings that an admin has accepted, each for a stretch of time."""

from collections.abc import Sequence
from typing import NamedTuple

from ..engines.engine import Session, Values
from . import versions


class Acceptance(NamedTuple):
    code: str
    # Tells the findings of a code apart. A new doubt has a new one.
    subject: str
    since: int
    until: int
    accepted_at: int
    accepted_by: str
    note: str


COLUMNS = ", ".join(Acceptance._fields)


def add(session: Session, cluster: str, accepted: Sequence[Acceptance]) -> None:
    values = Values(cluster=cluster)
    kinds = "code text, subject text, since bigint, until bigint, accepted_at bigint, accepted_by text, note text"
    rows = values.table(kinds, accepted)
    session.run(
        f"INSERT INTO acceptances (cluster, {COLUMNS}) SELECT $cluster::text, * FROM {rows} AS new_rows", values
    )
    versions.raise_rewritten(session, cluster)
