"""What a load noticed. Noticing the same thing again stores nothing."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from ..model.stretches import Stretches
from .engine import Session, Values

SET_ASIDE = "RECORD_SET_ASIDE"
# A record that was set aside stops mattering once a whole copy of it is loaded.
# An array element that was cut before its index has only the array's key.
OPEN = """NOT EXISTS (SELECT 1 FROM runs WHERE runs.cluster = findings.cluster AND runs.ended_at = findings.happened_at
        AND (runs.key = findings.record_key OR starts_with(runs.key, findings.record_key || '[')))
    AND NOT EXISTS (SELECT 1 FROM figures WHERE figures.cluster = findings.cluster AND figures.key = findings.record_key
        AND figures.starts_at = coalesce(findings.lasted_until - 1, findings.happened_at))"""


class Finding(NamedTuple):
    code: str
    message: str
    at: int | None = None
    until: int | None = None
    record_key: str | None = None


def note(session: Session, cluster: str, found: Sequence[Finding]) -> Stretches:
    """Returns the times of those that are new."""
    rows = {
        sha256(repr(finding).encode()).hexdigest()[:32]: [
            value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in finding
        ]
        for finding in found
    }
    if not rows:
        return []
    values = Values(cluster=cluster)
    table = values.table(
        "id text, code text, message text, happened_at bigint, lasted_until bigint, record_key text",
        [(identity, *row) for identity, row in rows.items()],
    )
    moments = session.rows(
        f"""INSERT INTO findings (cluster, id, code, message, happened_at, lasted_until, record_key)
        SELECT $cluster::text, * FROM {table} AS noticed
        WHERE NOT EXISTS (SELECT 1 FROM findings WHERE cluster = $cluster AND findings.id = noticed.id)
        RETURNING coalesce(happened_at, 0), lasted_until""",
        values,
    )
    return [(at, until or at + 1) for at, until in moments]
