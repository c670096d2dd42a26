"""Finds records of a load that are stored already in another guise: in another cluster, or read in another zone."""

from typing import NamedTuple

from ...model.enums import Result
from ...model.errors import Code, Problem, quoted
from ...model.findings import FindingCode
from ...model.history.listed import ZONES_APART_MS
from ...model.schedulers import Origin
from ...model.time.clock import DAY, HOUR
from ..engines.engine import Row
from .findings import Finding
from .loads import Load
from .writer import Writer

_OVERRIDE = "If they really are other jobs, add --allow-copies (allowCopies=true over HTTP)."
_OTHER_ZONES = "(SELECT id FROM loads WHERE timezone IS DISTINCT FROM $timezone::text)"
# One job can run twice, for as long and some hours apart: if it was requeued, or if it recurs by the clock.
# Then each run is submitted as the last one ends, and waits for its turn.
_NO_RERUN = f"""stored.load_id <> $load AND stored.result = arriving.result AND arriving.ended_at IS NOT NULL
    AND arriving.result NOT IN ('{Result.PREEMPTED}', '{Result.NODE_FAILURE}', '{Result.REQUEUED}')
    AND NOT coalesce(arriving.wait_ms > arriving.wall_ms
        AND (arriving.ended_at - arriving.submitted_at + 5000) % {HOUR // 4} <= 5000, false)"""


class _Match(NamedTuple):
    """Records of this load that one earlier load holds."""

    cluster: str
    load_id: int
    records: int
    since: int
    until: int
    shift_ms: int


def of_runs(writer: Writer, load: Load, origin: Origin, arriving: str) -> list[Finding]:
    """For staged runs. Raises a Problem if most of the load is such."""
    used = f"(SELECT * FROM {arriving} WHERE started_at IS NOT NULL AND forwarded_to IS NULL)"
    places = "cluster <> $cluster" if not origin.traits.has_local_times else "true"
    if load.allows_copies or not (origin.traits.has_local_times or _has_others(writer)):
        return []
    [(count, first, last)] = writer.rows(f"SELECT count(*), min(started_at), max(started_at) FROM {used} AS used")
    if not count:
        return []
    shift = "(arriving.started_at - stored.started_at)"
    rows = writer.rows(
        f"""SELECT cluster, load_id, count(DISTINCT key), min(since), max(until) + 1, max(shift) FROM (
            SELECT stored.cluster, stored.load_id, arriving.key, {shift} AS shift,
                least(arriving.started_at, stored.started_at) AS since,
                greatest(arriving.ended_at, arriving.seen_at, stored.ended_at, stored.seen_at) AS until
            FROM {used} AS arriving JOIN (
                SELECT * FROM runs WHERE origin = $origin AND {places} AND forwarded_to IS NULL
                    AND started_at BETWEEN {first - ZONES_APART_MS} AND {last + ZONES_APART_MS}
                    AND (ended_at IS NULL OR ended_at >= {first - ZONES_APART_MS})
            ) AS stored ON stored.job_id = arriving.job_id
            WHERE (stored.cluster <> $cluster OR stored.key <> arriving.key)
                AND stored.user_name IS NOT DISTINCT FROM arriving.user_name
                AND coalesce(stored.cores = arriving.cores, true) AND {_is_zone_error(origin, shift, _NO_RERUN)}
                AND coalesce(arriving.submitted_at - stored.submitted_at = {shift}, true)
                AND coalesce(arriving.ended_at - stored.ended_at = {shift}, true)
        ) AS pair WHERE key NOT IN (
            SELECT key FROM runs WHERE cluster = $cluster AND origin = $origin AND started_at BETWEEN {first} AND {last}
        ) GROUP BY cluster, load_id""",
        {"origin": str(origin), "timezone": load.timezone},
    )
    return _judged(writer, load, count, rows)


def of_figures(writer: Writer, load: Load, origin: Origin, arriving: str) -> None:
    """Two clusters can have one slot alike by chance, so a few such make no finding."""
    if load.allows_copies or not (origin.traits.has_local_times or _has_others(writer)):
        return
    used = f"(SELECT * FROM {arriving} WHERE core_ms > 0)"
    [(count, first, last)] = writer.rows(f"SELECT count(*), min(starts_at), max(starts_at) FROM {used} AS used")
    if not count:
        return
    shift = "(arriving.starts_at - stored.starts_at)"
    rows = writer.rows(
        f"""SELECT stored.cluster, stored.load_id, count(*), min(stored.starts_at), max(stored.ends_at), max({shift})
        FROM {used} AS arriving JOIN (
            SELECT * FROM figures WHERE origin = $origin AND starts_at BETWEEN {first - DAY} AND {last + DAY}
        ) AS stored USING (view, key, core_ms)
        WHERE (stored.cluster <> $cluster OR {shift} <> 0) AND abs({shift}) < {DAY - HOUR}
            AND {_is_zone_error(origin, shift)} AND stored.cpu_us IS NOT DISTINCT FROM arriving.cpu_us
            AND NOT EXISTS (SELECT 1 FROM figures AS own WHERE own.cluster = $cluster AND own.origin = $origin
                AND own.starts_at = arriving.starts_at AND own.view = arriving.view AND own.key = arriving.key)
        GROUP BY stored.cluster, stored.load_id""",
        {"origin": str(origin), "timezone": load.timezone},
    )
    _refuse_if_most(writer, load, count, list(map(_Match._make, rows)), "figures")


def check_name(writer: Writer, load: Load, name: str) -> None:
    """`name` is the scheduler's own for the cluster that the load comes from."""
    earlier = writer.rows(
        """SELECT cluster_name, max(id) FROM loads WHERE cluster = $cluster AND cluster_name IS NOT NULL
        GROUP BY cluster_name ORDER BY 2 DESC"""
    )
    if earlier and not load.allows_copies and name not in {known for known, _ in earlier}:
        known, load_id = earlier[0]
        raise Problem(
            Code.WOULD_DOUBLE,
            f"These are the jobs of {quoted(name)}, and {_described(writer, load_id)} gave {load.cluster} those of "
            f"{quoted(known)}. Nothing was loaded. Import them into a cluster of their own. "
            "If the scheduler's name has changed, add --allow-copies (allowCopies=true over HTTP).",
        )


def _has_others(writer: Writer) -> bool:
    return bool(writer.rows("SELECT 1 FROM clusters WHERE name <> $cluster LIMIT 1"))


def _is_zone_error(origin: Origin, shift: str, in_one_zone: str = "false") -> str:
    """`in_one_zone` says when it is one although both loads were read in the same zone."""
    if not origin.traits.has_local_times:
        return f"{shift} = 0"
    is_zone_step = f"abs({shift}) <= {ZONES_APART_MS} AND {shift} % {HOUR // 4} = 0"
    return f"({shift} = 0 OR ({is_zone_step} AND (stored.load_id IN {_OTHER_ZONES} OR ({in_one_zone}))))"


def _judged(writer: Writer, load: Load, count: int, rows: list[Row]) -> list[Finding]:
    matches = list(map(_Match._make, rows))
    _refuse_if_most(writer, load, count, matches, "runs")
    writer.earlier |= {match.load_id for match in matches}
    # The finding's readers may not be allowed to know the other cluster.
    return [
        Finding(
            FindingCode.SUSPECTED_COPIES.name,
            f"{match.records:,} runs of load {load.id}, {quoted(load.name, 300)}, seem to be those of load "
            f"{match.load_id}{'' if match.cluster == load.cluster else ', in another cluster'}. They count twice. "
            "`undo` the load that is wrong.",
            *(match.since, match.since, match.until),
        )
        for match in matches
    ]


def _refuse_if_most(writer: Writer, load: Load, count: int, matches: list[_Match], what: str) -> None:
    load.compared += count
    load.copies += min(count, sum(match.records for match in matches))
    if not matches or 2 * load.copies <= load.compared:
        return
    match = max(matches, key=lambda match: (match.records, match.load_id))
    said = f"{load.copies:,} of these {load.compared:,} {what} are stored already"
    if not load.sees(match.cluster):
        cause = f"{said}, in a cluster that this token may not see. Nothing was loaded. Ask an admin."
    elif match.cluster != load.cluster:
        cause = (
            f"{said} in {match.cluster}, by {_described(writer, match.load_id)}. Nothing was loaded. If the cluster "
            f"has a new name, run `corehours rename-cluster {match.cluster} {load.cluster}`. "
            f"If that load went to the wrong cluster, run `corehours undo {match.load_id}`."
        )
    elif match.shift_ms:
        [(zone,)] = writer.rows(f"SELECT timezone FROM loads WHERE id = {match.load_id}")
        cause = (
            f"{said}, {abs(match.shift_ms) / HOUR:g} hours apart: {_described(writer, match.load_id)} read them in "
            f"{zone or 'another zone'}, and this one in {load.timezone}. Nothing was loaded. Give --timezone the zone "
            f"that this file was written in; or if that load's was wrong, run `corehours undo {match.load_id}` first."
        )
    else:
        cause = (
            f"{said} from other columns, by {_described(writer, match.load_id)}. Nothing was loaded. "
            f"Save the same columns as then, or run `corehours undo {match.load_id}` first."
        )
    raise Problem(Code.WOULD_DOUBLE, f"{cause} {_OVERRIDE}")


def _described(writer: Writer, load_id: int) -> str:
    [(name,)] = writer.rows(f"SELECT name FROM loads WHERE id = {load_id}")
    return f"load {load_id} ({quoted(name, 300)})"
