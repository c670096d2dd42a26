"""A stored run as the API shows it."""

from collections.abc import Collection
from math import floor
from typing import Any

import pyarrow
import pyarrow.compute
from msgspec import json
from msgspec.structs import asdict

from ..model.arrow import RUN_SCHEMA
from ..model.enums import Result
from ..model.records import Live, Run
from ..model.time import clock
from ..model.time.intervals import TimeRange
from ..model.time.spans import Bounds
from ..store.engines.engine import RUN_IDENTITY, Row, Session
from ..store.rollup.slices import OVERDUE, share
from .answers import JOB_NAMES, Job, LiveApplication
from .billing.job_costs import JobCosts, shares_of_hosts, time_of
from .query.context import QueryContext

# The stubs are only partly typed without NumPy and pandas.
pa: Any = pyarrow
pc: Any = pyarrow.compute

ID_LENGTH = 24
# The wait of a run that has not started is as long as it was seen to wait.
WAIT_MS = (
    f"CASE WHEN result = '{Result.WAITING}' AND seen_at >= submitted_at THEN seen_at - submitted_at ELSE wait_ms END"
)
_AS_STORED = {
    **{name: name for name in ("origin", "job_id", "name", "result", "native_state", "exit_code")},
    **{name: name for name in ("cores", "nodes", "gpus", "billing")},
    **{field: each.traits.column for field, each in JOB_NAMES.items()},
}
_MOMENTS, _PRICED = ("submitted_at", "started_at", "ended_at"), ("cost", "cost_in_span", "service_units")
_RUN_END = 2 + len(Run._fields)


def id_in_sql(session: Session) -> str:
    return f"left({session.sha256(RUN_IDENTITY)}, {ID_LENGTH})"


def _over(amount: str, size: str | int, only_if: str = "true") -> str:
    return f"CASE WHEN {only_if} THEN ({amount})::double precision / nullif({size}, 0)::double precision END"


def _hours(amount: str, in_one: int = 1) -> str:
    return _over(amount, clock.HOUR * in_one, f"NOT {OVERDUE}")


def _figures(span: TimeRange) -> dict[str, str]:
    """SQL for those of a Job's fields that follow from its run."""
    ran = "started_at IS NOT NULL"
    time = "coalesce(started_at, ended_at, seen_at, 0)", "coalesce(ended_at, seen_at, 0)"
    return {
        "wait_seconds": _over(WAIT_MS, 1000),
        "run_seconds": _over("wall_ms", 1000, ran),
        "time_limit_seconds": _over("time_limit_ms", 1000),
        "suspended_seconds": _over("suspended_ms", 1000),
        "core_hours": _hours("core_ms"),
        "cpu_hours": _hours("cpu_us", 1000),
        "gpu_hours": _hours("gpu_ms"),
        "memory_gib_hours": _hours("memory_mib_ms", 1024),
        "peak_memory_mib": _over("peak_memory_kib", 1024),
        "requested_memory_mib": _over("requested_memory_kib", 1024),
        "cpu_efficiency": _over("cpu_us", "core_ms::double precision * 1000"),
        "walltime_accuracy": _over("wall_ms", "time_limit_ms", f"{ran} AND ended_at IS NOT NULL"),
        "memory_efficiency": _over("used_memory_kib::double precision * wall_ms / 1024", "memory_mib_ms"),
        "core_hours_in_span": _hours(share("core_ms", time, (str(span[0]), str(span[1])))),
    }


class JobRows:
    """For one list. With `hosts`, the part in the span is only that on those, as `usage` counts it."""

    def __init__(
        self, query: QueryContext, bounds: Bounds, costs: JobCosts | None, hosts: Collection[str] | None = None
    ) -> None:
        self._query, self._span, self._zone, self._costs, self._hosts = query, bounds.stretch, bounds.zone, costs, hosts
        figures = _figures(bounds.stretch)
        self._figures = tuple(figures)
        # What to select from runs. Work it out only for those that are shown.
        self.columns = ", ".join(
            ["cluster", OVERDUE, *Run._fields, id_in_sql(query.store.records([])), *figures.values()]
        )
        self.schema = pa.schema(
            [
                *(("cluster", pa.string()), ("is_overdue", pa.bool_()), *RUN_SCHEMA, ("id", pa.string())),
                *((name, pa.float64()) for name in figures),
            ]
        )

    def job(self, row: Row) -> Job:
        """From `columns`."""
        cluster, is_overdue, run = stored_run(row)
        own: dict[str, Any] = {field: getattr(run, column) for field, column in _AS_STORED.items()}
        own |= {name: clock.local_or_none(getattr(run, name), self._zone) for name in _MOMENTS}
        own |= zip(("id", *self._figures), row[_RUN_END:], strict=True)
        part = self._part(cluster, is_overdue, run)
        own |= self._one_by_one(part)
        scheduler = self._query.clusters[cluster]
        return Job(
            **own, cluster=cluster, scheduler=scheduler, hosts=list(run.hosts or ()), live=_live(run.live), part=part
        )

    def table(self, batch: Any) -> dict[str, Any]:
        """The same fields from an Arrow batch, each as an array. Those that hold objects are lists."""
        names, schedulers = list(self._query.clusters), list(map(str, self._query.clusters.values()))
        own = {name: batch[name] for name in ("id", "cluster", "hosts", *self._figures)}
        own |= {field: batch[column] for field, column in _AS_STORED.items()}
        own |= {name: batch[name].cast(pa.timestamp("ms", self._zone.key)) for name in _MOMENTS}
        own |= {name: pa.nulls(len(batch), pa.float64()) for name in _PRICED}
        own["scheduler"] = pa.array(schedulers).take(pc.index_in(batch["cluster"], pa.array(names)))
        own["live"] = list(map(_live, batch["live"].to_pylist()))
        if self._costs or self._hosts is not None:
            rows = zip(*(column.to_pylist() for column in batch.columns[:_RUN_END]), strict=True)
            found = [self._one_by_one(self._part(*stored_run(row))) for row in rows]
            own |= {name: pa.array([each[name] for each in found], pa.float64()) for name in found[0]}
        return own

    def _part(self, cluster: str, is_overdue: bool, run: Run) -> "RunPart":
        return RunPart(cluster, None if is_overdue else run, self._costs, self._hosts)

    def _one_by_one(self, part: "RunPart") -> dict[str, float | None]:
        cost, service_units = part.whole_charge()
        is_whole = self._hosts is None and part.lies_within(self._span)
        found = dict(zip(_PRICED, (cost, cost if is_whole else part.cost(self._span), service_units), strict=True))
        return found if self._hosts is None else found | {"core_hours_in_span": part.core_hours(self._span)}


def stored_run(row: Row) -> tuple[str, bool, Run]:
    """From `JobRows.columns`: its cluster, whether it is overdue, and the run."""
    return row[0], row[1], Run._make(row[2:_RUN_END])


def _live(text: str | None) -> LiveApplication | None:
    return LiveApplication(**asdict(json.decode(text, type=Live))) if text else None


class RunPart:
    """What a run used of some time. A run that counts nothing is None."""

    def __init__(self, cluster: str, run: Run | None, costs: JobCosts | None, hosts: Collection[str] | None) -> None:
        self._cluster, self._run, self._costs, self._hosts = cluster, run, costs, hosts
        self._share = 1.0 if run is None or hosts is None else _share_of_slots(run, hosts)

    def lies_within(self, span: TimeRange) -> bool:
        first, last = time_of(self._run) if self._run else span
        return span[0] <= first and last < span[1]

    def whole_charge(self) -> tuple[float | None, float | None]:
        """Its cost and service units, on all hosts."""
        if not (self._run and self._costs):
            return None, None
        return self._costs.cost(self._cluster, self._run), self._costs.service_units(self._cluster, self._run)

    def core_hours(self, span: TimeRange) -> float | None:
        if self._run is None or self._run.core_ms is None:
            return None
        since, until = (_used_before(self._run.core_ms, time_of(self._run), edge) for edge in span)
        return (until - since) * self._share / clock.HOUR

    def cost(self, span: TimeRange) -> float | None:
        return self._costs.cost(self._cluster, self._run, span, self._hosts) if self._run and self._costs else None


def _used_before(amount: int, time: TimeRange, moment: int) -> int:
    """Rounded as the store's slices are."""
    first, last = time
    if moment <= first:
        return 0
    return amount if moment >= last else floor(float(amount) * (moment - first) / (last - first) + 0.5)


def _share_of_slots(run: Run, hosts: Collection[str]) -> float:
    return float(sum(share for host, share in shares_of_hosts(run) if host is None or host in hosts))
