"""How much of a cluster was in use and asked for, as intervals of time: from samples, job records or profiles.

Each function gives SQL with since, until, busy_cores, blocked_cores, busy_memory, total_cores, total_memory_mib,
enforces_cores, waiting_jobs, pending_cores, pending_memory_mib, pending_containers, and lacking: whether records leave
something out.
"""

from itertools import accumulate

from ...model.plausibility import LARGEST_AMOUNT
from ...model.time.clock import HOUR
from ...model.time.intervals import Intervals, clipped
from ...store.engines.engine import Values, if_it_fits
from ...store.rollup.slices import COUNTED
from ..query.facts import slots_of
from ..query.plan import Source

_NONE_BLOCKED = "NULL::bigint AS blocked_cores"
_UNSIZED = "NULL::bigint AS total_cores, NULL::bigint AS total_memory_mib"
# Sizes are added up in millionths, as integers, so that a running sum returns exactly to 0.
_PARTS = 1_000_000
_MOST_CELLS = 10_000


def used(enforces_cores: bool) -> str:
    """The share in use. YARN fills by memory, and by cores too only where it enforces them; the others by cores."""
    cores, memory = "busy_cores / nullif(total_cores, 0)", "busy_memory / nullif(total_memory, 0)"
    return f"""CASE WHEN {memory} IS NULL THEN {cores}
        WHEN coalesce(enforces_cores, {enforces_cores}) THEN greatest({cores}, {memory}) ELSE {memory} END"""


def sampled(states: str, sized: bool) -> str:
    return f"""(SELECT since, until,
        (allocated_cores + coalesce(reserved_cores, 0))::double precision AS busy_cores, blocked_cores, reserved_cores,
        (allocated_memory_mib + coalesce(reserved_memory_mib, 0))::double precision AS busy_memory,
        {"total_cores, total_memory_mib" if sized else _UNSIZED}, enforces_cores,
        waiting_jobs, pending_cores, pending_memory_mib, pending_containers, false AS lacking FROM {states} AS state)"""


def from_runs(source: Source, times: Intervals, values: Values) -> str:
    """Sweep along the submits, starts and ends. The result holds within `times` only."""
    since, until = times[0][0], times[-1][1]

    def rate(amount: str) -> str:
        mean = f"floor({amount}::double precision * {_PARTS} / nullif(run_until - started_at, 0) + 0.5)"
        return f"(CASE WHEN {mean} <= {LARGEST_AMOUNT} THEN {mean} END)::bigint"

    held = values.bind(source.origin.traits.held_state)
    chosen = f"""SELECT * FROM (
            SELECT key, attempt, submitted_at, started_at, ended_at, wait_ms, jobs, cores, requested_cores,
                core_ms + coalesce(cores * suspended_ms, 0) AS core_ms, memory_mib_ms,
                coalesce(ended_at, seen_at) AS run_until,
                least(submitted_at, started_at, ended_at, seen_at) AS first_seen
            FROM runs
            WHERE cluster = {values.bind(source.cluster)} AND origin = {values.bind(str(source.origin))} AND {COUNTED}
                AND forwarded_to IS NULL AND (ended_at > {since} OR seen_at > {since})
                AND NOT coalesce(native_state = {held}::text, false)
        ) AS run WHERE first_seen < {until} AND {_near(times, "first_seen", "run_until", values)}"""
    # A forwarded job ran on another cluster. A requeued one waits again only from the end of its last attempt.
    # A suspended run keeps its cores, and one that changed its size counts with its mean.
    runs = f"""SELECT started_at, run_until, jobs, coalesce(requested_cores, cores) AS asked,
            coalesce(least(cores::bigint * {_PARTS}, {rate("core_ms")}), 0) AS cores,
            CASE WHEN cores IS NULL THEN coalesce({rate("memory_mib_ms")}, 0) ELSE 0 END AS memory,
            greatest(coalesce(started_at - wait_ms, submitted_at, run_until), requeued_at) AS wait_from,
            coalesce(started_at, run_until) AS wait_until,
            CASE WHEN started_at < run_until THEN coalesce(cores, core_ms, memory_mib_ms) IS NOT NULL END AS has_size,
            started_at IS NULL OR wait_ms IS NOT NULL OR coalesce(submitted_at < started_at, false) AS has_wait
        FROM chosen LEFT JOIN (
            SELECT key, attempt, lag(ended_at) OVER (PARTITION BY key ORDER BY run_until, attempt) AS requeued_at
            FROM chosen WHERE key IN (SELECT key FROM chosen GROUP BY key HAVING count(*) > 1)
        ) AS again USING (key, attempt)"""
    # Some records never say what was asked for, and old ones neither usage nor the launch. None of that is 0.
    usage_alone = source.origin.traits.has_usage_alone
    known = f"""SELECT coalesce(bool_or(has_size), true) AS any_size, coalesce(bool_or(has_wait), true) AS any_wait,
            coalesce(max(memory) > 0, {usage_alone}) AS any_memory,
            coalesce(bool_or(asked IS NOT NULL), {not usage_alone}) AS any_asked,
            coalesce(bool_or(NOT has_size OR NOT has_wait)
                OR (count(asked) > 0 AND bool_or(asked IS NULL AND wait_from < wait_until)), false) AS lacking
        FROM run"""
    waits = "jobs * {0}, coalesce(asked, 0)::bigint * jobs * {0}"
    events = [
        f"SELECT {since} AS moment, 0 AS cores, 0 AS memory, 0 AS jobs, 0 AS asked",
        *(
            f"SELECT {moment}, cores * {sign}, memory * {sign}, 0, 0 FROM run WHERE started_at < run_until"
            for moment, sign in (("started_at", 1), ("run_until", -1))
        ),
        *(
            f"SELECT {moment}, 0, 0, {waits.format(sign)} FROM run WHERE wait_from < wait_until"
            for moment, sign in (("wait_from", 1), ("wait_until", -1))
        ),
    ]
    levels = ", ".join(f"sum(sum({name})) OVER line AS {name}" for name in ("cores", "memory", "jobs", "asked"))
    return f"""(WITH chosen AS MATERIALIZED ({chosen}), run AS MATERIALIZED ({runs})
        SELECT since, until, CASE WHEN any_size THEN cores::double precision / {_PARTS} END AS busy_cores,
            CASE WHEN any_memory THEN memory::double precision / {_PARTS} END AS busy_memory,
            {_NONE_BLOCKED}, {_UNSIZED}, NULL::boolean AS enforces_cores,
            CASE WHEN any_wait THEN {if_it_fits("jobs")} END AS waiting_jobs,
            CASE WHEN any_wait AND any_asked THEN {if_it_fits("asked")} END AS pending_cores,
            NULL::bigint AS pending_memory_mib, NULL::bigint AS pending_containers, lacking
        FROM (
            SELECT moment AS since, lead(moment, 1, {until}) OVER (ORDER BY moment) AS until, {levels}
            FROM ({" UNION ALL ".join(events)}) AS event GROUP BY moment
            WINDOW line AS (ORDER BY moment ROWS UNBOUNDED PRECEDING)
        ) AS level CROSS JOIN ({known}) AS known)"""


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


def from_slots(source: Source, times: Intervals, values: Values) -> str:
    """A profile gives each slot's mean, and nothing of what waited."""
    span = times[0][0], times[-1][1]
    unknown = ("waiting_jobs", "pending_cores", "pending_memory_mib", "pending_containers")
    return f"""(SELECT starts_at AS since, ends_at AS until,
        max(core_ms)::double precision / (ends_at - starts_at) AS busy_cores, NULL::double precision AS busy_memory,
        {_UNSIZED}, NULL::boolean AS enforces_cores, {", ".join(f"NULL::bigint AS {name}" for name in unknown)},
        {_NONE_BLOCKED}, false AS lacking
        FROM {slots_of(source, span, values)[1]} AS slot GROUP BY starts_at, ends_at)"""
