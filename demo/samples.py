"""What polls of the demo's YARN cluster would have seen in the last week."""

from collections.abc import Iterator, Sequence

from ..model.records import Run
from ..model.samples import Gauges, QueueState, Size
from ..model.schedulers import Scheduler
from ..model.time.clock import DAY, HOUR
from ..service.service import Service
from ..store import batches
from ..store.tables.loads import Load
from .clusters import CLUSTERS, Cluster
from .site import history_of

_CLUSTER, _SOURCE = "demo-yarn", "yarn"
_POLL = HOUR // 6
_SAMPLED = 7 * DAY


def load_samples(service: Service, now: int) -> None:
    cluster = CLUSTERS[_CLUSTER]
    records = list(samples(cluster, history_of(cluster, now), now // 1000 * 1000))
    batches.store(service.engine, Load(_CLUSTER, "queue samples"), batches.Batch(records, Scheduler.YARN))
    service.store_state.take()


def samples(cluster: Cluster, history: Sequence[Run], now: int) -> Iterator[Gauges | Size]:
    since = now - _SAMPLED
    recent = [run for run in history if (run.ended_at or now) >= since]
    leaves = {run.queue or "root" for run in history}
    names = sorted({".".join(leaf.split(".")[:depth]) for leaf in leaves for depth in (1, 2, 3)})
    below = {name: [run for run in recent if f"{run.queue}.".startswith(f"{name}.")] for name in names}
    totals = {"total_cores": cluster.cores, "total_memory_mib": cluster.memory_gib << 10}
    for at in range(since, now + 1, _POLL):
        queues = [
            _state(runs, at)._replace(queue=name, parent=name.rpartition(".")[0] or None, leaf=name in leaves)
            for name, runs in below.items()
        ]
        yield Gauges(_SOURCE, at, (_state(recent, at)._replace(**totals, enforces_cores=True), *queues), since)
        yield Size(at, *totals.values(), down_cores=0)


def _state(runs: Sequence[Run], at: int) -> QueueState:
    """A container has one core."""
    submitted = [run for run in runs if (run.submitted_at or 0) <= at]
    started = [run for run in submitted if run.started_at and run.started_at <= at]
    live = [run for run in submitted if not run.ended_at or run.ended_at > at]
    running = [run for run in live if run.started_at and run.started_at <= at]
    waiting = [run for run in live if not run.started_at or run.started_at > at]
    return QueueState(
        running_jobs=len(running),
        waiting_jobs=len(waiting),
        allocated_cores=_cores(running),
        pending_cores=_cores(waiting),
        allocated_memory_mib=_memory_mib(running),
        pending_memory_mib=_memory_mib(waiting),
        allocated_containers=_cores(running),
        pending_containers=_cores(waiting),
        containers_allocated=_cores(started),
        containers_released=_cores(started) - _cores(running),
    )


def _cores(runs: Sequence[Run]) -> int:
    return sum(run.requested_cores or 0 for run in runs)


def _memory_mib(runs: Sequence[Run]) -> int:
    return sum(run.requested_memory_kib or 0 for run in runs) >> 10
