"""Moab's cumulative statistics, as last seen."""

from datetime import datetime
from typing import Any

from ...model.samples import Statistics, Topic
from ...model.time import clock
from ..query.context import QueryContext
from .answers import SchedulerStatistics
from .attributes import Attributes
from .combining import over

# Moab leaves these out when they are 0. It never prints some others, such as TQT, which are therefore unknown.
_COUNTERS = (
    *("GCAJobs", "GCEJobs", "GCIJobs", "GPHAvl", "GPHDed", "GPHSuc", "GPHUtl", "TEvalJC", "TSchedDuration"),
    *("JStartRate", "JSubmitRate", "JSuccessRate", "MBP", "MQT", "MXF", "TJA", "TJC", "TNJA", "TNJC"),
    *("TMSA", "TMSD", "TMSU", "TPSD", "TPSE", "TPSR", "TPSU"),
    *("TStartJC", "TStartPC", "TStartQT", "TStartXF", "TSubmitJC", "TSubmitPH"),
)
# The same for its second element, which a saved file can lack.
_OF_THE_SYSTEM = ("APS", "ATAPH", "ATQPH", "IC", "IMEM", "INC", "IPC", "QPS", "SCJC", "UPMEM", "UPN", "UPP")
_MEANS_OF_ENDED_JOBS = ("ABP", "AQT", "AXF")
_COUNTS = {
    "jobs_submitted": "TSubmitJC",
    "jobs_started": "TStartJC",
    "jobs_ended": "TJC",
    "jobs_successful": "SCJC",
    "running_jobs": "GCAJobs",
    "eligible_jobs": "GCEJobs",
    "idle_jobs": "GCIJobs",
    "total_cores": "UPP",
}


def scheduler_statistics(query: QueryContext, cluster: str) -> SchedulerStatistics | None:
    query.whole_clusters("schedulerStatistics", cluster)
    found = query.store.snapshots_as_of([cluster], Topic.STATISTICS, Statistics)
    if not found:
        return None
    latest = max(found, key=lambda seen: seen.seen_at)
    seen_at, since = clock.local(latest.seen_at, query.zone), clock.local_or_none(latest.content.since, query.zone)
    return _statistics(seen_at, since, _completed(latest.content.attributes))


def _completed(sent: dict[str, float]) -> dict[str, float | None]:
    values: dict[str, float | None] = {}
    for names in (_COUNTERS, _OF_THE_SYSTEM):
        values |= dict.fromkeys(names, None if sent.keys().isdisjoint(names) else 0.0)
    return values | dict.fromkeys(_MEANS_OF_ENDED_JOBS, 0.0 if sent.get("TJC") else None) | sent


def _statistics(seen_at: datetime, since: datetime | None, values: dict[str, float | None]) -> SchedulerStatistics:
    def total(*names: str) -> float | None:
        known = [value for name in names if (value := values[name]) is not None]
        return sum(known) if len(known) == len(names) else None

    cores, idle, ended = values["UPP"], values["IPC"], values["TJC"]
    busy = None if cores is None or idle is None else round(cores - idle)
    utilization, accuracy = over(values["GPHDed"], values["GPHAvl"]), over(values["TJA"], ended)
    counts: dict[str, Any] = {field: _rounded(values[name]) for field, name in _COUNTS.items()}
    return SchedulerStatistics(
        seen_at=seen_at,
        since=since,
        figures=Attributes(values),
        **counts,
        uptime_seconds=over(values["TSchedDuration"], 100),
        eligible_share=over(values["GCEJobs"], values["GCIJobs"]),
        successful_share=over(values["SCJC"], ended),
        wait_seconds_mean=values["AQT"] if ended else None,
        wait_seconds_max=values["MQT"] if ended else None,
        expansion_factor_weighted=values["AXF"] if ended else None,
        expansion_factor_max=values["MXF"] if ended else None,
        dedicated_core_hours=values["GPHDed"],
        available_core_hours=values["GPHAvl"],
        utilization=utilization,
        busy_cores=busy,
        busy_share=over(busy, cores),
        walltime_accuracy_mean=accuracy,
        cpu_efficiency=over(values["TPSU"], values["TPSD"]),
        backlog_seconds=over(over(total("APS", "QPS"), cores), over(utilization, accuracy)),
        backlog_seconds_mean=over(total("ATAPH", "ATQPH"), over(cores, 3600)),
    )


def _rounded(count: float | None) -> int | None:
    return None if count is None else round(count)
