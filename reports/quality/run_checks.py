"""Checks for single runs whose usage is missing, or is an estimate."""

from collections.abc import Iterator

from ...model.findings import FindingCode
from ...model.time.clock import DAY
from ...model.time.intervals import TimeRange
from ...store.engines.engine import Session, Values
from ...store.tables.unfinished import VANISHED
from ..query.coverage import ClusterCoverage
from .check_finding import CheckFinding, hours


def never_ended(session: Session, cluster: str, span: TimeRange, held: ClusterCoverage) -> Iterator[CheckFinding]:
    values = Values(cluster=cluster)
    # A start is overdue too once its log has gone on without it. The log's last day may have only just begun.
    ends = [(str(origin), log.ended[-1][1] - DAY) for origin, log in held.logs.items() if log.ended]
    seen = "greatest(seen_at, CASE WHEN provisional THEN log_end END)"
    for job_id, started_at, limit, seen_at in session.rows(
        f"""SELECT job_id, started_at, time_limit_ms, {seen}
        FROM runs LEFT JOIN {values.table("origin text, log_end bigint", ends)} AS log USING (origin)
        WHERE cluster = $cluster AND ended_at IS NULL AND {seen} - started_at > time_limit_ms + {DAY}
            AND NOT {VANISHED}
            AND started_at < {span[1]} AND seen_at >= {span[0]}""",
        values,
    ):
        yield CheckFinding(
            *(FindingCode.NEVER_ENDED, started_at, None),
            f"Job {job_id} has a limit of {hours(limit)} hours, and no end {hours(seen_at - started_at)} hours "
            "after its start. It counts nothing. The scheduler lost it, or the file with its end is missing.",
        )


def vanished(session: Session, cluster: str, span: TimeRange) -> Iterator[CheckFinding]:
    for job_id, started_at, core_ms in session.rows(
        f"""SELECT job_id, started_at, core_ms FROM runs WHERE cluster = $cluster AND ended_at IS NULL
            AND {VANISHED} AND started_at < {span[1]} AND seen_at >= {span[0]}""",
        {"cluster": cluster},
    ):
        used = "" if core_ms is None else f" for {hours(core_ms)} core-hours"
        yield CheckFinding(
            *(FindingCode.NEVER_ENDED, started_at, None),
            f"Job {job_id} was seen running{used} and left the list of jobs, and the log has no end of that run. "
            "It counts nothing. The record may be still to come; or the scheduler ran the job again and logged "
            "only the last attempt, or the file with its end is missing.",
        )


def estimated(session: Session, cluster: str, span: TimeRange) -> Iterator[CheckFinding]:
    for job_id, last_at, carried in session.rows(
        f"""SELECT job_id, coalesce(ended_at, seen_at), carried_core_ms FROM runs
        WHERE cluster = $cluster AND carried_core_ms IS NOT NULL
            AND started_at < {span[1]} AND coalesce(ended_at, seen_at) >= {span[0]}""",
        {"cluster": cluster},
    ):
        yield CheckFinding(
            *(FindingCode.USAGE_ESTIMATED, last_at, None),
            f"The scheduler restarted while {job_id} ran, and lost part of its usage. {carried / 1000:,.0f} "
            "core-seconds and their memory were added. That is an estimate, from what it held when last seen.",
        )
