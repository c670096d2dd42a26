"""When each run waited and ran, and what it asked for and held: all that a sweep reads from the store."""

from collections.abc import Iterator
from itertools import accumulate

import pyarrow as pa

from ...model.plausibility import LARGEST_AMOUNT
from ...model.time.clock import HOUR
from ...model.time.intervals import Intervals, clipped
from ...store.engines.engine import Session, Values
from ...store.rollup.slices import COUNTED, FIRST_MOMENT, LAST_ATTEMPT, lives_in
from ..query.plan import Source

# Sizes are in millionths, as integers, so that a running sum returns exactly to 0.
PARTS = 1_000_000
_MOST_CELLS = 10_000
_RUN_UNTIL = "coalesce(ended_at, seen_at)"


def _rate(amount: str) -> str:
    mean = f"floor(({amount})::double precision * {PARTS} / nullif({_RUN_UNTIL} - started_at, 0) + 0.5)"
    return f"(CASE WHEN {mean} <= {LARGEST_AMOUNT} THEN {mean} END)::bigint"


# A suspended run keeps its cores, and one that changed its size counts with its mean.
_HELD_CORE_MS = "core_ms + coalesce(cores * suspended_ms, 0)"
_WAIT_UNTIL = "coalesce(started_at, ended_at, seen_at)"
_WAIT_FROM = f"greatest(coalesce(started_at - wait_ms, submitted_at, {_RUN_UNTIL}), requeued_at)"
_RAN = f"started_at < {_RUN_UNTIL}"
_NUMBERS = {
    "wait_from": f"least({_WAIT_FROM}, {_WAIT_UNTIL})",
    "wait_until": _WAIT_UNTIL,
    "run_until": _RUN_UNTIL,
    "jobs": "jobs::bigint",
    "asked": "coalesce(requested_cores, cores)::bigint * jobs",
    "cores": f"CASE WHEN {_RAN} THEN least(cores::bigint * {PARTS}, {_rate(_HELD_CORE_MS)}) END",
    "memory": f"CASE WHEN cores IS NULL AND {_RAN} THEN {_rate('memory_mib_ms')} END",
    "submitted_at": "submitted_at",
    # A job's wait counts once.
    "wait_ms": f"CASE WHEN {LAST_ATTEMPT} THEN wait_ms END",
}
_FLAGS = {
    "has_size": f"CASE WHEN {_RAN} THEN coalesce(cores, core_ms, memory_mib_ms) IS NOT NULL END",
    "has_wait": "started_at IS NULL OR wait_ms IS NOT NULL OR coalesce(submitted_at < started_at, false)",
}
_SCHEMA = pa.schema([*((name, pa.int64()) for name in _NUMBERS), *((name, pa.bool_()) for name in _FLAGS)])


def lives(session: Session, source: Source, times: Intervals, all_fit: bool) -> Iterator[pa.RecordBatch]:
    values, since, until = Values(), times[0][0], times[-1][1]
    of_log = f"runs WHERE cluster = {values.bind(source.cluster)} AND origin = {values.bind(str(source.origin))}"
    # A forwarded job ran on another cluster.
    chosen = f"""{of_log} AND {COUNTED} AND forwarded_to IS NULL
        AND {lives_in(since, until)}
        AND (ended_at > {since} OR seen_at > {since} OR (submitted_at >= {since} AND wait_ms IS NOT NULL))
        AND NOT coalesce(native_state = {values.bind(source.origin.traits.held_state)}::text, false)"""
    if len(times) > 1:
        chosen += f" AND {_near(times, FIRST_MOMENT, _RUN_UNTIL, values)}"
    runs = f"SELECT *, NULL::bigint AS requeued_at FROM {chosen}"
    # A requeued job waits again only from the end of its last attempt. Format 1 did not mark every earlier one.
    # The condition is spelt as in PostgreSQL's index runs_requeued, and not with LAST_ATTEMPT.
    requeued = session.rows(
        f"""SELECT DISTINCT job_id FROM {of_log} AND {lives_in(since, until)}
            AND (result = 'REQUEUED' OR requeued OR reader IS NULL)
        GROUP BY job_id, key HAVING count(*) > 1 OR NOT bool_and({LAST_ATTEMPT})""",
        values,
    )
    if requeued:
        is_requeued = f"job_id IN (SELECT job_id FROM {values.table('job_id text', requeued)} AS requeued)"
        runs += f""" AND NOT {is_requeued} UNION ALL
            SELECT *, lag(ended_at) OVER (PARTITION BY key ORDER BY {_RUN_UNTIL}, attempt)
            FROM {chosen} AND {is_requeued}"""
    sql = f"SELECT {', '.join((_NUMBERS | _FLAGS).values())} FROM ({runs}) AS run"
    return session.batches(sql, _SCHEMA, values, all_fit)


def _near(times: Intervals, first: str, last: str, values: Values) -> str:
    """A condition that holds where first through last meets `times`, and seldom elsewhere. It takes two look-ups."""
    since, until = times[0][0], times[-1][1]
    width = max(HOUR, (until - since) // _MOST_CELLS)
    met = (bool(clipped(times, low, low + width)) for low in range(since, until, width))
    before = f"({values.bind(list(accumulate(met, initial=0)))}::bigint[])"
    low, high = (
        f"((least(greatest({at}, {since}), {until - 1}) - {since}) / {width})::integer" for at in (first, last)
    )
    return f"{before}[{high} + 2] > {before}[{low} + 1]"
