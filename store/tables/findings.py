"""What a load noticed. Noticing the same thing again stores nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

from ...model.findings import FindingCode
from ...model.records import Fetched
from ...model.time.intervals import Intervals, merged, without
from ..engines.engine import Session, Values
from .coverage import UNSURE

OF_REMOVAL = f"code = '{FindingCode.FORGOTTEN.name}'"
# Runs that were forgotten stop mattering once their time is loaded again.
# A record that was set aside stops mattering once a whole copy of it is loaded.
# An array element that was cut before its index has only the array's key, and a record that was cut before
# its end is dated by when it was written.
# A reply about one credential does not bring back the others that a file lost.
OPEN = f"""NOT EXISTS (SELECT 1 FROM runs WHERE runs.cluster = findings.cluster AND findings.{OF_REMOVAL}
        AND runs.ended_at >= findings.happened_at AND runs.ended_at < findings.until)
    AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.cluster = findings.cluster
        AND runs.ended_at >= findings.happened_at - 2000
        AND (runs.ended_at <= findings.happened_at + 2000 OR attempt = 0)
        AND (runs.key = findings.record_key OR starts_with(runs.key, findings.record_key || '[')))
    AND NOT EXISTS (SELECT 1 FROM figures WHERE figures.cluster = findings.cluster AND figures.view = findings.view
        AND figures.key = findings.record_key AND figures.starts_at = findings.until - 1)
    AND NOT EXISTS (SELECT 1 FROM fetched WHERE fetched.cluster = findings.cluster AND fetched.view = findings.view
        AND findings.record_key IS NULL AND fetched.since < findings.until AND fetched.until >= findings.until
        AND (fetched.only_key IS NULL OR fetched.only_key = '{UNSURE}'))"""
# Only these make answers warn: no later import could end a warning about the others.
MENDABLE = "(record_key IS NOT NULL OR view IS NOT NULL)"


class Finding(NamedTuple):
    code: str
    message: str
    at: int | None = None
    # The stretch whose figures it bears on.
    since: int | None = None
    until: int | None = None
    record_key: str | None = None
    view: str | None = None


def note(session: Session, cluster: str, found: Sequence[Finding]) -> Intervals:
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
        "id text, code text, message text, happened_at bigint, since bigint, until bigint, record_key text, view text",
        [(identity, *row) for identity, row in rows.items()],
    )
    moments = session.rows(
        f"""INSERT INTO findings (cluster, id, code, message, happened_at, since, until, record_key, view)
        SELECT $cluster::text, * FROM {table} AS noticed
        WHERE NOT EXISTS (SELECT 1 FROM findings WHERE cluster = $cluster AND findings.id = noticed.id)
        RETURNING coalesce(since, happened_at, 0), until""",
        values,
    )
    return [(at, until or at + 1) for at, until in moments]


def note_fetched(session: Session, cluster: str, batch: Sequence[Fetched]) -> Intervals:
    """Returns the times that are new."""
    added: Intervals = []
    for view in {fetched.view for fetched in batch}:
        values, mine = Values(cluster=cluster, view=view), "cluster = $cluster AND view = $view"
        stored = session.rows(f"SELECT view, since, until, only_key FROM fetched WHERE {mine}", values)
        known = _by_key(map(Fetched._make, stored))
        united = _by_key([*map(Fetched._make, stored), *(fetched for fetched in batch if fetched.view == view)])
        if new := [part for key, times in united.items() for part in without(times, known.get(key, []))]:
            session.run(f"DELETE FROM fetched WHERE {mine}", values)
            rows = [(*part, key) for key, times in united.items() for part in times]
            table = values.table("since bigint, until bigint, only_key text", rows)
            stretches = f"SELECT $cluster::text, $view::text, * FROM {table} AS stretch"
            session.run(f"INSERT INTO fetched (cluster, view, since, until, only_key) {stretches}", values)
            added += new
    return added


def _by_key(stretches: Iterable[Fetched]) -> dict[str | None, Intervals]:
    times: dict[str | None, Intervals] = defaultdict(list)
    for fetched in stretches:
        times[fetched.only_key].append((fetched.since, fetched.until))
    return {key: merged(parts) for key, parts in times.items()}
