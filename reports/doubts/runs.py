"""Single runs whose usage is missing, or is an estimate."""

from collections.abc import Iterator

from ...model.enums import Result
from ...model.findings import FindingCode
from ...model.time.clock import DAY, HOUR
from ...model.time.intervals import TimeRange
from ...store.engines.engine import Session, Values
from ...store.rollup.slices import MAY_RUN_UNTIL, OVERDUE, UNLIMITED
from ...store.tables.unfinished import VANISHED
from ..query.context import QueryContext
from ..query.coverage import ClusterCoverage
from .finding import CheckFinding, hours

# For a run with no end: what an acceptance names, and up to when it bears on amounts.
SUBJECT = "origin || ' ' || key || ' ' || attempt::text"
UNTIL = f"CASE WHEN {OVERDUE} THEN seen_at + {UNLIMITED} ELSE greatest(seen_at + 1, {MAY_RUN_UNTIL}) END"
CODES = (FindingCode.NEVER_ENDED, FindingCode.END_NOT_LOADED)
IS_THEIRS = f"code IN ('{CODES[0].name}', '{CODES[1].name}')"


def without_end(query: QueryContext, cluster: str, span: TimeRange, held: ClusterCoverage) -> Iterator[CheckFinding]:
    values = Values(cluster=cluster)
    # A start is overdue too once its log has gone on without it. The log's last day may have only just begun.
    ends = [(str(origin), log.ended[-1][1] - DAY) for origin, log in held.logs.items() if log.ended]
    seen = "greatest(seen_at, CASE WHEN provisional THEN log_end END)"
    for (
        job_id,
        subject,
        started_at,
        until,
        limit,
        seen_at,
        core_ms,
        has_vanished,
        is_overdue,
        result,
    ) in query.store.records([cluster]).rows(
        f"""SELECT job_id, {SUBJECT}, started_at, {UNTIL}, time_limit_ms, {seen}, core_ms, {VANISHED},
            {seen} - started_at - coalesce(suspended_ms, 0) > time_limit_ms + {DAY}, result
        FROM runs LEFT JOIN {values.table("origin text, log_end bigint", ends)} AS log USING (origin)
        WHERE cluster = $cluster AND ended_at IS NULL AND started_at < {span[1]} AND {UNTIL} > {span[0]}""",
        values,
    ):
        code = FindingCode.NEVER_ENDED
        if has_vanished:
            used = "" if core_ms is None else f" for {hours(core_ms)} core-hours"
            message = (
                f"Job {job_id} was seen running{used} and left the list of jobs, and the log has no end of that run. "
                "It counts nothing. The record may be still to come; or the scheduler ran the job again and logged "
                "only the last attempt, or the file with its end is missing."
            )
        elif is_overdue:
            message = (
                f"Job {job_id} has a limit of {hours(limit)} hours, and no end {hours(seen_at - started_at)} hours "
                "after its start. It counts nothing. The scheduler lost it, its limit was raised, or the file with "
                "its end is missing."
            )
        elif result != Result.RUNNING:
            message = f"Job {job_id} has finished, and its record has no end. It counts nothing."
        elif until + DAY < query.now:
            code = FindingCode.END_NOT_LOADED
            message = (
                f"Job {job_id} had not ended when it was last seen, and should have by now. Load the later records."
            )
        else:
            query.expires(max(until + DAY, query.now + HOUR))
            continue
        yield CheckFinding(code, started_at, None, message, ((started_at, until),), subject)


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
