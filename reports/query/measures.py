"""The catalogue of measures. The schema, REST, CSV, the command and the reference all derive from it.

The database adds up integers, and Python divides them, so that both engines give the same digits.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...model import amounts
from ...model.time.clock import HOUR
from ...store.rollup.slices import AMOUNTS, RUN_SPREAD, combined

Sums = Mapping[str, Any]
PERCENTILES = "percentiles"


class Aggregate(NamedTuple):
    sql: str
    amounts: tuple[str, ...] = ()


AGGREGATES = {
    **{amount: Aggregate(combined(amount), (amount,)) for amount in (*AMOUNTS, *RUN_SPREAD)},
    "sized_core_ms": Aggregate("sum(CASE WHEN has_known_cores THEN core_ms ELSE 0 END)", ("core_ms",)),
    "sized_gpu_ms": Aggregate("sum(CASE WHEN has_known_gpus THEN gpu_ms ELSE 0 * gpu_ms END)", ("gpu_ms",)),
    "users": Aggregate("nullif(count(DISTINCT user_name), 0)"),
    # See percentiles.py.
    PERCENTILES: Aggregate("NULL", ("longest_wait_ms", "waits")),
}
# Not from the database: the report works them out from the settings.
CAPACITY, GPU_CAPACITY, COST, SERVICE_UNITS = "capacity_ms", "gpu_capacity_ms", "cost", "service_units"
# What each of these sums needs to know the number of.
CAPACITIES, SIZED = {CAPACITY: "cores", GPU_CAPACITY: "gpus"}, {"sized_core_ms": "cores", "sized_gpu_ms": "gpus"}
# The sums of a time in which a cluster was watched, and nothing matched.
NOTHING: Sums = {name: None if name in (PERCENTILES, "longest_wait_ms") else 0 for name in AGGREGATES}


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    about: str
    sums: tuple[str, ...]
    value: Callable[[Sums], float | None]
    # The bit of `lacking` that tells when only some records carry it.
    lacks: str | None
    whole: bool = False

    @property
    def public_name(self) -> str:
        first, *rest = self.name.split("_")
        return first + "".join(map(str.title, rest))


def _scaled(name: str, unit: str, about: str, amount: str, size: int) -> Measure:
    def value(sums: Sums) -> float | None:
        return None if sums.get(amount) is None else int(sums[amount]) / size

    return Measure(name, unit, about, (amount,), value, None if amount in CAPACITIES else amount)


def _count(name: str, unit: str, about: str, amount: str, lacks: str | None = None) -> Measure:
    def value(sums: Sums) -> int | None:
        return None if sums.get(amount) is None else int(sums[amount])

    return Measure(name, unit, about, (amount,), value, lacks or amount, whole=True)


def _ratio(name: str, unit: str, about: str, above: str, below: str, size: int, lacks: str | None) -> Measure:
    def value(sums: Sums) -> float | None:
        return int(sums[above]) / (int(sums[below]) * size) if sums.get(above) is not None and sums.get(below) else None

    return Measure(name, unit, about, (above, below), value, lacks)


def _percentile(name: str, about: str, index: int) -> Measure:
    def value(sums: Sums) -> float | None:
        return round(sums[PERCENTILES][index] / 1000, 6) if sums.get(PERCENTILES) else None

    return Measure(name, "seconds", about, (PERCENTILES,), value, "longest_wait_ms")


def _priced(name: str, unit: str, about: str) -> Measure:
    return Measure(name, unit, about, (name,), lambda sums: None if sums.get(name) is None else float(sums[name]), None)


_OF_AMOUNTS = {
    name: _scaled(amount.measure, amount.unit, amount.about, name, amount.per_unit)
    for name, amount in amounts.AMOUNTS.items()
}
_FRACTION = "fraction (1 is 100 %)"
MEASURES = {
    measure.name: measure
    for measure in (
        *(measure for name, measure in _OF_AMOUNTS.items() if name != "cpu_us"),
        _scaled(
            "capacity_core_hours",
            "core-hours",
            "The cores that the row's clusters had in their covered time; or its one queue, where that is known.",
            CAPACITY,
            HOUR,
        ),
        _OF_AMOUNTS["cpu_us"],
        _count("jobs_submitted", "jobs", "Jobs submitted. A requeued job counts once.", "submitted"),
        _count("jobs_started", "runs", "Starts. A requeued job starts again.", "started"),
        _count("jobs_ended", "jobs", "Jobs that ended, in any way.", "ended"),
        _count("jobs_never_started", "jobs", "The part of jobsEnded that never ran.", "never_started"),
        _count("active_users", "users", "Users with a job that was submitted, ran or ended.", "users", "user_name"),
        _scaled("wait_hours", "hours", "Time from submit to start, of the runs that started.", "wait_ms", HOUR),
        _ratio(
            "wait_seconds_mean", "seconds", "Mean wait of the runs that started.", "wait_ms", "waits", 1000, "wait_ms"
        ),
        _percentile("wait_seconds_median", "Median wait of the runs that started.", 0),
        _percentile("wait_seconds_p95", "95th percentile of the waits of the runs that started.", 1),
        _scaled("wait_seconds_max", "seconds", "Longest wait of the runs that started.", "longest_wait_ms", 1000),
        _ratio(
            "cpu_efficiency",
            _FRACTION,
            "CPU time over core time, of the records that have both.",
            *("rated_cpu_us", "rated_core_ms"),
            size=1000,
            lacks="cpu_us",
        ),
        _ratio(
            "walltime_accuracy",
            _FRACTION,
            "Run time over time limit, of the jobs that ended and had a limit.",
            *("timed_run_ms", "timed_limit_ms"),
            size=1,
            lacks=None,
        ),
        _ratio(
            "utilization",
            _FRACTION,
            "Core-hours over capacityCoreHours, of the clusters whose capacity is known.",
            *("sized_core_ms", CAPACITY),
            size=1,
            lacks="core_ms",
        ),
        _priced(
            COST,
            "the setting `currency`",
            "The use at its rates and factors, not rounded. Null if none of it has a rate.",
        ),
        _priced(
            SERVICE_UNITS,
            "service units",
            "Run time times the formula of its rate, before factors. Null if none of the use has a formula.",
        ),
        _scaled("capacity_gpu_hours", "GPU-hours", "As capacityCoreHours, for GPUs.", GPU_CAPACITY, HOUR),
        _ratio(
            "gpu_utilization",
            _FRACTION,
            "GPU-hours over capacityGpuHours, of the clusters whose GPUs are known.",
            *("sized_gpu_ms", GPU_CAPACITY),
            size=1,
            lacks="gpu_ms",
        ),
        _ratio(
            "memory_efficiency",
            _FRACTION,
            "Peak memory over allocated memory, weighted by run time, of the runs that have both.",
            *("used_mib_ms", "rated_mib_ms"),
            size=1,
            lacks=None,
        ),
        replace(
            _scaled(
                "wasted_core_hours",
                "core-hours",
                "Allocated and not used: each run's core-hours less its CPU time, and no less than 0.",
                "wasted_core_ms",
                HOUR,
            ),
            lacks="cpu_us",
        ),
        _ratio(
            "expansion_factor",
            "ratio (1 is no wait)",
            "Wait plus run time, over run time. Runs weigh by their node-hours.",
            *("turnaround_node_ms", "rated_node_ms"),
            size=1,
            lacks=None,
        ),
    )
}
USUAL = ("core_hours", "gpu_hours", "jobs_ended")
