"""How much of a cluster was in use and asked for, as intervals of time: from samples, job records or profiles.

Each function gives SQL with since, until, busy_cores, blocked_cores, busy_memory, total_cores, total_memory_mib,
enforces_cores, waiting_jobs, pending_cores, pending_memory_mib, pending_containers, and lacking: whether records leave
something out.
"""

from ...model.time.intervals import Intervals
from ...store.engines.engine import Values
from ..query.facts import slots_of
from ..query.plan import Source

# What `sweep` gives besides: the waits of the jobs that were submitted as a slice began.
WAITS = ("wait_ms", "waits")
_NONE_BLOCKED = "NULL::bigint AS blocked_cores"
_UNSIZED = "NULL::bigint AS total_cores, NULL::bigint AS total_memory_mib"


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


def rebuilt(levels: str) -> str:
    """From a staged table that `sweep` gave. It is cut already, and has low and high for since and until."""
    return f"""(SELECT *, {_NONE_BLOCKED}, {_UNSIZED}, NULL::boolean AS enforces_cores,
        NULL::bigint AS pending_memory_mib, NULL::bigint AS pending_containers FROM {levels})"""


def from_slots(source: Source, times: Intervals, values: Values) -> str:
    """A profile gives each slot's mean, and nothing of what waited."""
    span = times[0][0], times[-1][1]
    unknown = ("waiting_jobs", "pending_cores", "pending_memory_mib", "pending_containers")
    return f"""(SELECT starts_at AS since, ends_at AS until,
        max(core_ms)::double precision / (ends_at - starts_at) AS busy_cores, NULL::double precision AS busy_memory,
        {_UNSIZED}, NULL::boolean AS enforces_cores, {", ".join(f"NULL::bigint AS {name}" for name in unknown)},
        {_NONE_BLOCKED}, false AS lacking
        FROM {slots_of(source, span, values)[1]} AS slot GROUP BY starts_at, ends_at)"""
