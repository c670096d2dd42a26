"""How much of a cluster was in use and asked for, as stretches of time: from samples, job records or profiles.

Each function gives SQL with since, until, busy_cores, busy_memory, total_cores, total_memory_mib, enforces_cores,
waiting_jobs, pending_cores, pending_memory_mib and pending_containers.
"""

from ..model.stretches import Stretch
from ..store.engine import Values
from ..store.pieces import COUNTED
from .facts import slots_of
from .plan import Source

_UNSIZED = "NULL::bigint AS total_cores, NULL::bigint AS total_memory_mib"
# Sizes are added up in millionths, as integers, so that a running sum returns exactly to 0.
_PARTS = 1_000_000


def used(enforces_cores: bool) -> str:
    """The share in use. YARN fills by memory, and by cores too only where it enforces them; the others by cores."""
    cores, memory = "busy_cores / nullif(total_cores, 0)", "busy_memory / nullif(total_memory, 0)"
    return f"""CASE WHEN {memory} IS NULL THEN {cores}
        WHEN coalesce(enforces_cores, {enforces_cores}) THEN greatest({cores}, {memory}) ELSE {memory} END"""


def sampled(states: str, sized: bool) -> str:
    return f"""(SELECT since, until,
        (allocated_cores + coalesce(reserved_cores, 0))::double precision AS busy_cores,
        (allocated_memory_mib + coalesce(reserved_memory_mib, 0))::double precision AS busy_memory,
        {"total_cores, total_memory_mib" if sized else _UNSIZED}, enforces_cores,
        waiting_jobs, pending_cores, pending_memory_mib, pending_containers FROM {states} AS state)"""


def from_runs(source: Source, span: Stretch, values: Values) -> str:
    """Sweep along the submits, starts and ends."""
    since, until = span

    def rate(amount: str) -> str:
        return f"floor({amount}::double precision * {_PARTS} / nullif(run_until - started_at, 0) + 0.5)::bigint"

    # A forwarded job ran on another cluster. A requeued one waits again only from the end of its last attempt.
    runs = f"""SELECT started_at, run_until, jobs, coalesce(requested_cores, cores) AS asked,
            coalesce(cores::bigint * {_PARTS}, {rate("core_ms")}, 0) AS cores,
            CASE WHEN cores IS NULL THEN coalesce({rate("memory_mib_ms")}, 0) ELSE 0 END AS memory,
            greatest(coalesce(started_at - wait_ms, submitted_at, run_until),
                lag(ended_at) OVER (PARTITION BY key ORDER BY run_until, attempt)) AS wait_from,
            coalesce(started_at, run_until) AS wait_until
        FROM (SELECT *, coalesce(ended_at, seen_at) AS run_until FROM runs
            WHERE cluster = {values.bind(source.cluster)} AND origin = {values.bind(str(source.origin))} AND {COUNTED}
                AND forwarded_to IS NULL AND (ended_at > {since} OR seen_at > {since})
                AND least(submitted_at, started_at, ended_at, seen_at) < {until}) AS run"""
    waits = "jobs * {0}, coalesce(asked, 0)::bigint * jobs * {0}, CASE WHEN asked IS NULL THEN {0} ELSE 0 END"
    events = [
        f"SELECT {since} AS moment, 0 AS cores, 0 AS memory, 0 AS jobs, 0 AS asked, 0 AS unsized",
        *(
            f"SELECT {moment}, cores * {sign}, memory * {sign}, 0, 0, 0 FROM run WHERE started_at < run_until"
            for moment, sign in (("started_at", 1), ("run_until", -1))
        ),
        *(
            f"SELECT {moment}, 0, 0, {waits.format(sign)} FROM run WHERE wait_from < wait_until"
            for moment, sign in (("wait_from", 1), ("wait_until", -1))
        ),
    ]
    levels = ", ".join(
        f"(sum(sum({name})) OVER line)::bigint AS {name}" for name in ("cores", "memory", "jobs", "asked", "unsized")
    )
    return f"""(WITH run AS MATERIALIZED ({runs})
        SELECT since, until, cores::double precision / {_PARTS} AS busy_cores,
            CASE WHEN max(memory) OVER () > 0 THEN memory::double precision / {_PARTS} END AS busy_memory,
            {_UNSIZED}, NULL::boolean AS enforces_cores, jobs AS waiting_jobs,
            CASE WHEN unsized = 0 THEN asked END AS pending_cores,
            NULL::bigint AS pending_memory_mib, NULL::bigint AS pending_containers
        FROM (
            SELECT moment AS since, lead(moment, 1, {until}) OVER (ORDER BY moment) AS until, {levels}
            FROM ({" UNION ALL ".join(events)}) AS event GROUP BY moment
            WINDOW line AS (ORDER BY moment ROWS UNBOUNDED PRECEDING)
        ) AS level)"""


def from_slots(source: Source, span: Stretch, values: Values) -> str:
    """A profile gives each slot's mean, and nothing of what waited."""
    unknown = ("waiting_jobs", "pending_cores", "pending_memory_mib", "pending_containers")
    return f"""(SELECT starts_at AS since, ends_at AS until,
        max(core_ms)::double precision / (ends_at - starts_at) AS busy_cores, NULL::double precision AS busy_memory,
        {_UNSIZED}, NULL::boolean AS enforces_cores, {", ".join(f"NULL::bigint AS {name}" for name in unknown)}
        FROM {slots_of(source, span, values)[1]} AS slot GROUP BY starts_at, ends_at)"""
