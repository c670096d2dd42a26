"""A stored run as the API shows it."""

from collections.abc import Collection
from hashlib import sha256
from math import floor
from typing import Any

import strawberry
from msgspec import json
from msgspec.structs import asdict

from ..model.enums import Result
from ..model.records import Live, Run
from ..model.time import clock
from ..model.time.intervals import TimeRange
from ..model.time.spans import Bounds
from ..store.engines.engine import Session
from .answers import JOB_NAMES, Job, LiveApplication
from .billing.job_costs import JobCosts, shares_of_hosts, time_of
from .query.context import QueryContext

ID_LENGTH = 24
# The wait of a run that has not started is as long as it was seen to wait.
WAIT_MS = (
    f"CASE WHEN result = '{Result.WAITING}' AND seen_at >= submitted_at THEN seen_at - submitted_at ELSE wait_ms END"
)


def id_in_sql(session: Session) -> str:
    identity = "cluster || chr(10) || origin || chr(10) || key || chr(10) || attempt::text"
    return f"left({session.sha256(identity)}, {ID_LENGTH})"


class JobRows:
    """For one list. With `hosts`, the part in the span is only that on those, as `usage` counts it."""

    def __init__(
        self, query: QueryContext, bounds: Bounds, costs: JobCosts | None, hosts: Collection[str] | None = None
    ) -> None:
        self._query, self._bounds, self._costs, self._hosts = query, bounds, costs, hosts

    def job(self, cluster: str, is_overdue: bool, run: Run) -> Job:
        zone, hour, costs = self._bounds.zone, None if is_overdue else clock.HOUR, None if is_overdue else self._costs
        identity = sha256(f"{cluster}\n{run.origin}\n{run.key}\n{run.attempt}".encode()).hexdigest()
        names: dict[str, Any] = {field: getattr(run, each.traits.column) for field, each in JOB_NAMES.items()}
        ran, cost = run.started_at is not None, costs.cost(cluster, run) if costs else None
        part = RunPart(cluster, None if is_overdue else run, costs, self._hosts)
        is_whole = self._hosts is None and part.lies_within(self._bounds.stretch)
        return Job(
            id=strawberry.ID(identity[:ID_LENGTH]),
            cluster=cluster,
            scheduler=self._query.clusters[cluster],
            origin=run.origin,
            job_id=run.job_id,
            name=run.name,
            **names,
            result=run.result,
            native_state=run.native_state,
            exit_code=run.exit_code,
            submitted_at=clock.local_or_none(run.submitted_at, zone),
            started_at=clock.local_or_none(run.started_at, zone),
            ended_at=clock.local_or_none(run.ended_at, zone),
            wait_seconds=_over(_wait_ms(run), 1000),
            run_seconds=_over(run.wall_ms, 1000) if ran else None,
            time_limit_seconds=_over(run.time_limit_ms, 1000),
            cores=run.cores,
            nodes=run.nodes,
            gpus=run.gpus,
            hosts=list(run.hosts or ()),
            core_hours=_over(run.core_ms, hour),
            cpu_hours=_over(run.cpu_us, hour and hour * 1000),
            gpu_hours=_over(run.gpu_ms, hour),
            memory_gib_hours=_over(run.memory_mib_ms, hour and hour * 1024),
            peak_memory_mib=_over(run.peak_memory_kib, 1024),
            requested_memory_mib=_over(run.requested_memory_kib, 1024),
            cpu_efficiency=_over(run.cpu_us, run.core_ms and run.core_ms * 1000),
            walltime_accuracy=_over(run.wall_ms, run.time_limit_ms) if ran and run.ended_at else None,
            cost=cost,
            service_units=costs.service_units(cluster, run) if costs else None,
            live=LiveApplication(**asdict(json.decode(run.live, type=Live))) if run.live else None,
            suspended_seconds=_over(run.suspended_ms, 1000),
            billing=run.billing,
            core_hours_in_span=part.core_hours(self._bounds.stretch),
            cost_in_span=cost if is_whole else part.cost(self._bounds.stretch),
            memory_efficiency=_over(_used_mib_ms(run), run.memory_mib_ms),
            part=part,
        )


class RunPart:
    """What a run used of some time. A run that counts nothing is None."""

    def __init__(self, cluster: str, run: Run | None, costs: JobCosts | None, hosts: Collection[str] | None) -> None:
        self._cluster, self._run, self._costs, self._hosts = cluster, run, costs, hosts
        self._share = 1.0 if run is None or hosts is None else _share_of_slots(run, hosts)

    def lies_within(self, span: TimeRange) -> bool:
        first, last = time_of(self._run) if self._run else span
        return span[0] <= first and last < span[1]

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


def _used_mib_ms(run: Run) -> float | None:
    return None if run.used_memory_kib is None or run.wall_ms is None else run.used_memory_kib * run.wall_ms / 1024


def _wait_ms(run: Run) -> int | None:
    if run.result == Result.WAITING and run.submitted_at and run.seen_at and run.seen_at >= run.submitted_at:
        return run.seen_at - run.submitted_at
    return run.wait_ms


def _over(amount: float | None, size: int | None) -> float | None:
    return amount / size if amount is not None and size else None
