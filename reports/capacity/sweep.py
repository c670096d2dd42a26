"""Rebuilds what a cluster held and what waited, by a sweep along its runs' submits, starts and ends.

The store only gives the runs. Sorting and adding up are several times quicker here, and spare a shared server.
"""

from itertools import accumulate
from typing import Any

import polars as pl
import pyarrow as pa
from polars import col

from ...model import polars_threads
from ...model.plausibility import LARGEST_AMOUNT
from ...model.time.clock import HOUR
from ...model.time.intervals import Intervals, TimeRange, clipped
from ...store.engines.engine import Session, Values
from ...store.rollup.slices import COUNTED, FIRST_MOMENT, LAST_ATTEMPT, lives_in
from ..query.plan import Source

# Sizes are added up in millionths, as integers, so that a running sum returns exactly to 0.
_PARTS = 1_000_000
_MOST_CELLS = 10_000
_RUN_UNTIL = "coalesce(ended_at, seen_at)"
_LEVELS = ("cores", "memory", "jobs", "asked")


def _rate(amount: str) -> str:
    mean = f"floor(({amount})::double precision * {_PARTS} / nullif({_RUN_UNTIL} - started_at, 0) + 0.5)"
    return f"(CASE WHEN {mean} <= {LARGEST_AMOUNT} THEN {mean} END)::bigint"


# A suspended run keeps its cores, and one that changed its size counts with its mean.
_HELD_CORE_MS = "core_ms + coalesce(cores * suspended_ms, 0)"
_NUMBERS = {
    "wait_from": f"greatest(coalesce(started_at - wait_ms, submitted_at, {_RUN_UNTIL}), requeued_at)",
    "started_at": "started_at",
    "run_until": _RUN_UNTIL,
    "jobs": "jobs",
    "asked": "coalesce(requested_cores, cores)",
    "cores": f"coalesce(least(cores::bigint * {_PARTS}, {_rate(_HELD_CORE_MS)}), 0)",
    "memory": f"CASE WHEN cores IS NULL THEN coalesce({_rate('memory_mib_ms')}, 0) ELSE 0 END",
}
_FLAGS = {
    "has_size": f"CASE WHEN started_at < {_RUN_UNTIL} THEN coalesce(cores, core_ms, memory_mib_ms) IS NOT NULL END",
    "has_wait": "started_at IS NULL OR wait_ms IS NOT NULL OR coalesce(submitted_at < started_at, false)",
}
_SCHEMA = pa.schema([*((name, pa.int64()) for name in _NUMBERS), *((name, pa.bool_()) for name in _FLAGS)])


def levels(session: Session, source: Source, times: Intervals) -> Any:
    """An Arrow table with some of the columns that `occupancy` describes. It holds within `times` only."""
    polars_threads.start()
    span, runs = (times[0][0], times[-1][1]), _runs(session, source, times)
    # Some records never say what was asked for, and old ones neither usage nor the launch. None of that is 0.
    any_size = runs["has_size"].any() or runs["has_size"].count() == 0
    any_wait = runs["has_wait"].any() or runs.is_empty()
    usage_alone = source.origin.traits.has_usage_alone
    any_memory = usage_alone if runs.is_empty() else (runs["memory"] > 0).any()
    any_asked = not usage_alone if runs.is_empty() else runs["asked"].count() > 0
    lacks_asked = col("asked").is_null() & (col("wait_from") < pl.coalesce("started_at", "run_until")) & any_asked
    lacking = runs.select((~col("has_size") | ~col("has_wait") | lacks_asked).any()).item()
    found = _swept(runs, span).select(
        since="moment",
        until=col("moment").shift(-1, fill_value=span[1]),
        busy_cores=pl.when(any_size).then(col("cores").cast(pl.Float64) / _PARTS),
        busy_memory=pl.when(any_memory).then(col("memory").cast(pl.Float64) / _PARTS),
        waiting_jobs=pl.when(any_wait).then(col("jobs").cast(pl.Int64, strict=False)),
        pending_cores=pl.when(any_wait and any_asked).then(col("asked").cast(pl.Int64, strict=False)),
        lacking=lacking,
    )
    return found.to_arrow()


def _swept(runs: pl.DataFrame, span: TimeRange) -> pl.DataFrame:
    """Each moment at which anything changes, with the levels from then on."""
    wait_until, nothing = pl.coalesce("started_at", "run_until"), pl.lit(0, pl.Int64)
    ran, waited = col("started_at") < col("run_until"), col("wait_from") < wait_until
    cores, memory = (pl.when(ran).then(name).otherwise(0) for name in ("cores", "memory"))
    jobs, asked = (
        pl.when(waited).then(amount).otherwise(0) for amount in ("jobs", col("asked").fill_null(0) * col("jobs"))
    )
    events = pl.concat(
        [
            pl.select(moment=pl.lit(span[0], pl.Int64), **dict.fromkeys(_LEVELS, nothing)),
            runs.select(moment="wait_from", cores=nothing, memory=nothing, jobs=jobs, asked=asked),
            runs.select(moment=wait_until, cores=cores, memory=memory, jobs=-jobs, asked=-asked),
            runs.select(moment="run_until", cores=-cores, memory=-memory, jobs=nothing, asked=nothing),
        ]
    )
    in_order = events.filter(col("moment") < span[1]).with_columns(col("moment").clip(span[0])).sort("moment")
    is_last_of_moment = col("moment").ne_missing(col("moment").shift(-1))
    return in_order.select(
        col("moment").filter(is_last_of_moment), col(_LEVELS).cast(pl.Int128).cum_sum().filter(is_last_of_moment)
    )


def _runs(session: Session, source: Source, times: Intervals) -> pl.DataFrame:
    values, since, until = Values(), times[0][0], times[-1][1]
    # A forwarded job ran on another cluster.
    chosen = f"""runs WHERE cluster = {values.bind(source.cluster)} AND origin = {values.bind(str(source.origin))}
        AND {COUNTED} AND forwarded_to IS NULL
        AND {lives_in(since, until)} AND (ended_at > {since} OR seen_at > {since})
        AND NOT coalesce(native_state = {values.bind(source.origin.traits.held_state)}::text, false)"""
    if len(times) > 1:
        chosen += f" AND {_near(times, FIRST_MOMENT, _RUN_UNTIL, values)}"
    runs = f"SELECT *, NULL::bigint AS requeued_at FROM {chosen}"
    # A requeued job waits again only from the end of its last attempt. Format 1 did not mark every earlier one.
    requeued = session.rows(
        f"""SELECT DISTINCT job_id FROM {chosen} AND (NOT {LAST_ATTEMPT} OR reader IS NULL)
        GROUP BY job_id, key HAVING count(*) > 1 OR NOT bool_and({LAST_ATTEMPT})""",
        values,
    )
    if requeued:
        is_requeued = f"job_id IN (SELECT job_id FROM {values.table('job_id text', requeued)} AS requeued)"
        runs += f""" AND NOT {is_requeued} UNION ALL
            SELECT *, lag(ended_at) OVER (PARTITION BY key ORDER BY {_RUN_UNTIL}, attempt)
            FROM {chosen} AND {is_requeued}"""
    sql = f"SELECT {', '.join((_NUMBERS | _FLAGS).values())} FROM ({runs}) AS run"
    return pl.DataFrame(pa.Table.from_batches(session.batches(sql, _SCHEMA, values), _SCHEMA))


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
