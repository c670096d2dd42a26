"""What a load noticed. Noticing the same thing again stores nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from hashlib import sha256
from itertools import starmap
from typing import NamedTuple

from ...model.findings import FindingCode
from ...model.records import Fetched
from ...model.time.intervals import Intervals, TimeRange, merged
from ..engines.engine import Values
from .open_findings import still_open
from .writer import Writer

_SET_ASIDE = f"code IN ('{FindingCode.RECORD_SET_ASIDE.name}', '{FindingCode.END_BEFORE_START.name}')"
_MAY_BE_CUT = f"code = '{FindingCode.POSSIBLY_LOST.name}' AND mended_by IS NULL"
_OF_A_FILE = f"({_SET_ASIDE} OR {_MAY_BE_CUT}) AND view IS NULL AND since IS NOT NULL"
_COLUMNS = (
    "id text, code text, message text, happened_at bigint, since bigint, until bigint, record_key text, view text, "
    "expected_runs bigint, mended_by text"
)


class Finding(NamedTuple):
    code: str
    message: str
    at: int | None = None
    # The stretch whose amounts it may change. Without one, it blocks nothing.
    since: int | None = None
    until: int | None = None
    record_key: str | None = None
    view: str | None = None
    # How many ended in the stretch, if some of them are missing.
    expected_runs: int | None = None
    mended_by: str | None = None

    @property
    def id(self) -> str:
        """The stretch plays no part: it follows from the rest of a file, which may grow."""
        return sha256(repr((self.code, self.message, self.at, self.expected_runs)).encode()).hexdigest()[:32]


def note(writer: Writer, found: Sequence[Finding]) -> Intervals:
    """Returns the times of those that are new."""
    rows = {
        finding.id: [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in finding]
        for finding in found
    }
    if not rows:
        return []
    values = Values()
    table = values.table(_COLUMNS, [(identity, *row) for identity, row in rows.items()])
    # Format 1 made its ids otherwise, and left many findings undated.
    twins = f"""cluster = $cluster AND EXISTS (SELECT 1 FROM {table} AS noticed WHERE noticed.id <> findings.id
        AND noticed.message = findings.message AND coalesce(findings.happened_at = noticed.happened_at, true))"""
    changed = _times(writer, twins, values)
    writer.delete("findings", twins, values)

    same = f"cluster = $cluster AND id IN (SELECT id FROM {table} AS noticed)"
    for identity, load_id in writer.rows(f"SELECT id, load_id FROM findings WHERE {same}", values):
        writer.earlier.add(load_id)
        del rows[identity]
    if rows:
        writer.insert_rows("findings", _COLUMNS, [(identity, *row) for identity, row in rows.items()])
    return changed + [_time_of(finding.at, finding.since, finding.until) for finding in found if finding.id in rows]


def unfinished_load(name: str, span: TimeRange | None = None) -> Finding:
    """It stands from the first batch of a large file until its last."""
    message = f"{name} is still being loaded, or its import stopped half-way. If so, import it again."
    return Finding(FindingCode.POSSIBLY_LOST.name, message, None, *(span or (None, None)))


def remove(writer: Writer, finding: Finding) -> Intervals:
    values = Values(id=finding.id)
    if changed := _times(writer, "cluster = $cluster AND id = $id", values):
        writer.delete("findings", "cluster = $cluster AND id = $id", values)
    return changed


def mend_earlier_files(writer: Writer, still_there: Collection[str]) -> Intervals:
    """For the end of an import. If it held all of an earlier file and more, it held what that had lost.

    `still_there` are the ids of the findings that it had itself.
    """
    values = writer.values()
    gone = f"""cluster = $cluster AND {_OF_A_FILE} AND NOT {values.any_of("id", sorted(still_there))}
        AND load_id IN (SELECT earlier_id FROM rests_on WHERE load_id = $load)"""
    if not writer.rows(f"SELECT 1 FROM findings WHERE {gone} LIMIT 1", values):
        return []
    mended = f"""{gone} AND load_id IN (
        SELECT earlier.id FROM loads AS earlier JOIN loads AS own ON own.id = $load
        JOIN (
            SELECT load_id, count(*) FILTER (WHERE {_SET_ASIDE}) AS lost FROM findings
            WHERE {still_open(writer.session, gone, values)} GROUP BY load_id
        ) AS damage ON damage.load_id = earlier.id
        WHERE own.new + own.updated >= lost
            AND own.since <= earlier.since AND own.until >= earlier.until
            AND own.unchanged + own.updated >= earlier.new + earlier.updated + earlier.unchanged)"""
    changed = _times(writer, mended, values)
    writer.delete("findings", mended, values)
    return changed


def _times(writer: Writer, condition: str, values: Values) -> Intervals:
    sql = f"SELECT happened_at, since, until FROM findings WHERE {condition}"
    return list(starmap(_time_of, writer.rows(sql, values)))


def _time_of(at: int | None, since: int | None, until: int | None) -> TimeRange:
    first = since or at or 0
    return first, until or first + 1


def note_fetched(writer: Writer, batch: Sequence[Fetched]) -> Intervals:
    """Each load keeps its own stretches. Returns their times."""
    if not batch:
        return []
    mine = "cluster = $cluster AND load_id = $load"
    stored = map(Fetched._make, writer.rows(f"DELETE FROM fetched WHERE {mine} RETURNING view, since, until, only_key"))
    times: dict[tuple[str, str | None], Intervals] = defaultdict(list)
    for fetched in (*stored, *batch):
        times[fetched.view, fetched.only_key].append((fetched.since, fetched.until))
    rows = [(view, *part, key) for (view, key), parts in times.items() for part in merged(parts)]
    if rows:
        writer.insert_rows("fetched", "view text, since bigint, until bigint, only_key text", rows)
    return merged((fetched.since, fetched.until) for fetched in batch)
