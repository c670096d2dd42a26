"""Removes a cluster, or what it holds of a span."""

from zoneinfo import ZoneInfo

from ...model.enums import Interval
from ...model.findings import FindingCode
from ...model.history.changes import FARTHEST_ZONE_MS
from ...model.time import clock
from ...model.time.intervals import TimeRange
from ..engines.engine import Session
from ..rollup import rollups
from ..tables import findings, forgotten, gauges, import_digests, versions
from ..tables.open_findings import OF_REMOVAL
from ..tables.writer import NO_LOAD, Writer
from .migrations import DERIVED, LOADED

_MINE = "cluster = $cluster"
# The moment by which a row belongs to a span.
_MOMENTS = {
    "runs": "coalesce(ended_at, seen_at)",
    "figures": "starts_at",
    "polls": "sampled_at",
    "snapshots": "since",
    "findings": "happened_at",
}


def counts(session: Session, cluster: str, span: TimeRange | None) -> dict[str, int]:
    return {
        table: session.rows(f"SELECT count(*) FROM {table} WHERE {_chosen(table, span)}", {"cluster": cluster})[0][0]
        for table in _MOMENTS
    }


def forget(session: Session, cluster: str, span: TimeRange | None, zone: ZoneInfo) -> None:
    values = {"cluster": cluster}
    versions.raise_rewritten(session, cluster)
    import_digests.begin_era(session, cluster)
    if span is None:
        for table in (*LOADED, *DERIVED):
            session.run(f"DELETE FROM {table} WHERE {_MINE}", values)
        session.run("DELETE FROM clusters WHERE name = $cluster", values)
        return

    [(first, last, began, first_end, last_end, count)] = session.rows(
        f"""SELECT min(least(submitted_at, started_at, ended_at)), max(greatest(submitted_at, ended_at)),
            min(coalesce(started_at, ended_at)), min(ended_at), max(ended_at), count(*)
        FROM runs WHERE {_chosen("runs", span)} AND ended_at IS NOT NULL""",
        values,
    )
    if first is not None:
        removal = _removal(began, first_end, last_end, count, zone)
        findings.note(Writer(session, cluster, NO_LOAD, zone), [removal])
        forgotten.note(session, cluster, removal.id, _chosen("runs", span))
    session.run(
        f"""DELETE FROM run_copies WHERE {_MINE} AND EXISTS (SELECT 1 FROM runs WHERE {_chosen("runs", span)}
            AND runs.origin = run_copies.origin AND runs.key = run_copies.key AND runs.attempt = run_copies.attempt)""",
        values,
    )
    _forget_changes(session, cluster, span)
    _carry_gauges_over(session, cluster, span)
    for table, like in {"slots": "figures", "gauges": "polls", "sizes": "polls", **{t: t for t in _MOMENTS}}.items():
        session.run(f"DELETE FROM {table} WHERE {_chosen(like, span)}", values)
    # An undo must not bring any of it back.
    for table, like in {"run_copies": "runs", "gauges": "polls", "sizes": "polls", **{t: t for t in _MOMENTS}}.items():
        session.run(f"DELETE FROM replaced_{table} WHERE {_chosen(like, span)}", values)
    session.run(f"DELETE FROM acceptances WHERE {_MINE} AND since >= {span[0]} AND until <= {span[1]}", values)
    gauges.copy_whole_clusters(session)
    _cut_out(session, "fetched", _MINE, cluster, span)
    _cut_out(session, "vouched", f"{_MINE} AND is_window", cluster, span)
    if first is not None:
        for month in clock.buckets(*clock.whole_days(first, last + 1, zone), Interval.MONTH, zone):
            rollups.redo(session, cluster, [month], zone)


def _forget_changes(session: Session, cluster: str, span: TimeRange) -> None:
    """Those during a run that goes, unless a run that stays may need them."""
    goes = _chosen("runs", span)
    during = f"""SELECT origin, job_id, changed_at
        FROM (SELECT origin, job_id, changed_at FROM changes WHERE {_MINE}) AS change JOIN runs USING (origin, job_id)
        WHERE {_MINE} AND submitted_at - {FARTHEST_ZONE_MS} <= changed_at GROUP BY origin, job_id, changed_at
        HAVING bool_and({goes}) AND bool_or(changed_at <= ended_at + {FARTHEST_ZONE_MS})"""
    sql = f"DELETE FROM changes WHERE {_MINE} AND (origin, job_id, changed_at) IN ({during})"
    session.run(sql, {"cluster": cluster})


def _cut_out(session: Session, table: str, chosen: str, cluster: str, span: TimeRange) -> None:
    """Take the span out of rows that have a since and an until."""
    (since, until), values = span, {"cluster": cluster}
    columns = ", ".join(name for name, _ in session.columns(table) if name != "since")
    across = f"FROM {table} WHERE {chosen} AND since < {until} AND until > {until}"
    session.run(f"INSERT INTO {table} (since, {columns}) SELECT {until}, {columns} {across}", values)
    session.run(f"DELETE FROM {table} WHERE {chosen} AND since >= {since} AND since < {until}", values)
    session.run(f"UPDATE {table} SET until = {since} WHERE {chosen} AND since < {since} AND until > {since}", values)


def _removal(began: int, first: int, last: int, count: int, zone: ZoneInfo) -> findings.Finding:
    """A short gap would pass for idle time, and a run that ended in the span may have begun long before it."""
    days = [f"{clock.local(at, zone):%Y-%m-%d}" for at in (first, last, began)]
    message = "Runs that ended from {} through {} were removed with `forget`. They ran from {} on.".format(*days)
    return findings.Finding(FindingCode.FORGOTTEN.name, message, first, began, last + 1, expected_runs=count)


def _chosen(table: str, span: TimeRange | None) -> str:
    if span is None:
        return _MINE
    # A list that was seen again after the span still stands then.
    ended = f" AND seen_at < {span[1]}" if table == "snapshots" else ""
    kept = f" AND NOT {OF_REMOVAL}" if table == "findings" else ""
    return f"{_MINE} AND {_MOMENTS[table]} >= {span[0]} AND {_MOMENTS[table]} < {span[1]}{ended}{kept}"


def _carry_gauges_over(session: Session, cluster: str, span: TimeRange) -> None:
    """Only changes are stored, so the last one in the span moves to the first poll after it, on the same UTC day."""
    since, until = span
    day = until // clock.DAY * clock.DAY
    columns = [name for name, _ in session.columns("gauges") if name != "sampled_at"]
    session.insert(
        "gauges",
        ["sampled_at", *columns],
        f"""SELECT resumed_at, {", ".join(columns)} FROM (
            SELECT *, row_number() OVER (PARTITION BY source, queue, partition_name ORDER BY sampled_at DESC) AS age
            FROM gauges JOIN (
                SELECT source, min(sampled_at) AS resumed_at FROM polls
                WHERE {_MINE} AND sampled_at >= {until} AND sampled_at < {day + clock.DAY} GROUP BY source
            ) AS next USING (source)
            WHERE {_MINE} AND sampled_at >= {max(since, day)} AND sampled_at <= resumed_at
        ) AS change WHERE age = 1 AND sampled_at < {until}""",
        {"cluster": cluster},
    )
