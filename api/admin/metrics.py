"""GET /metrics. The service's own figures are open; those that name anything need the right to read."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Caller, Role
from ...model.deadline import Deadline
from ...model.errors import Code, Problem
from ...model.time import clock
from ...reports.billing.budgets import budgets
from ...reports.capacity.queues import queues
from ...reports.clusters import clusters
from ...reports.query.context import QueryContext
from ...reports.query.measures import MEASURES
from ...service.service import Service
from ..auth.access import caller_name, caller_of, service_of
from ..http.operations import Endpoints, Operation, Returns
from ..http.turns import in_thread

ENDPOINTS = Endpoints()
# Where the workers of one `serve` keep their counts. The library reads it when it is imported.
SHARED_COUNTS = "PROMETHEUS_MULTIPROC_DIR"
_CLUSTER_LABELS = ["cluster"]
_QUEUE_LABELS = ["cluster", "queue", "partition"]
_BUDGET_LABELS = ["budget", "measure"]
_BUDGET_GAUGES = {
    "limit": "How much may be used in its period.",
    "used": "How much is known to be used.",
    "complete": "1 if all of its use so far is known.",
    "end_timestamp_seconds": "The end of its period.",
    "runs_out_timestamp_seconds": "When it ran out, or will at its pace. Absent if it lasts.",
}
_QUEUE_GAUGES = (
    *("running_jobs", "waiting_jobs"),
    *(
        f"{state}_{what}"
        for what in ("cores", "memory_mib", "containers")
        for state in ("allocated", "pending", "reserved")
    ),
)


@ENDPOINTS.serving(
    Operation(
        "GET",
        "/metrics",
        "metrics",
        "Figures for Prometheus. Those of clusters, queues and budgets need a reader's token.",
        Returns("Prometheus's text format.", "text/plain"),
        token="optional",
    )
)
async def metrics(request: Request) -> Response:
    service = service_of(request)
    named = "authorization" in request.headers or service.settings.anonymous == "read"
    try:
        caller = await caller_of(request, Role.READER, "read") if named else None
    except Problem as problem:
        if problem.code is not Code.UNAVAILABLE:
            raise
        caller = None  # with the store away no token can be checked, and the open figures matter most
    if caller:
        request.app.state.gate.count_query(request)
    # Anyone can ask for the open figures, so those take no question's turn.
    async with (request.app.state.questions if caller else request.app.state.open_metrics).taken(caller_name(request)):
        text = await in_thread(partial(_exposition, service, caller))
    return Response(text, headers={"cache-control": "no-store", "content-type": CONTENT_TYPE_PLAIN_0_0_4})


class _Collected:
    def __init__(self, families: list[Metric]) -> None:
        self.collect = lambda: families


def _exposition(service: Service, caller: Caller | None) -> bytes:
    registry = service.meters.registry
    families: list[Metric] = []
    if SHARED_COUNTS in os.environ:
        MultiProcessCollector(registry := CollectorRegistry())
        families += _of_processes(Path(os.environ[SHARED_COUNTS]))
    if caller:
        deadline = Deadline(service.settings.max_query_seconds)
        with suppress(Problem), service.query(caller, deadline) as query:  # /readyz tells when the store is away
            families += [*_of_clusters(query), *(_of_queues(query) if caller.sees_whole_clusters else ())]
            families += _of_budgets(query)
    return generate_latest(registry) + generate_latest(_Collected(families))  # pyright: ignore[reportArgumentType]


def _of_processes(shared: Path) -> Iterable[Metric]:
    """The supervisor, and each living worker: those name their files of counts after their process."""
    families: dict[str, Metric] = {}
    for pid in sorted({str(os.getppid()), *(file.stem.partition("_")[2] for file in shared.glob("counter_*.db"))}):
        for own in ProcessCollector(pid=partial(int, pid), registry=None).collect():
            family = families.setdefault(own.name, Metric(own.name, own.documentation, own.type))
            family.samples += [sample._replace(labels={"pid": pid}) for sample in own.samples]
    return families.values()


def _of_clusters(query: QueryContext) -> Iterator[Metric]:
    collected = _gauge("cluster_last_collected_timestamp_seconds", "When a poll last went well.", _CLUSTER_LABELS)
    covered = _gauge(
        "cluster_covered_until_timestamp_seconds", "The end of the last day or slot with usage.", _CLUSTER_LABELS
    )
    failing = _gauge("cluster_failing", "1 if the last poll of one of its sources failed.", _CLUSTER_LABELS)
    for cluster in clusters(query).rows:
        if cluster.last_collected_at:
            collected.add_metric([cluster.name], cluster.last_collected_at.timestamp())
        if cluster.coverage:
            covered.add_metric([cluster.name], max(part.until for part in cluster.coverage).timestamp())
        failing.add_metric([cluster.name], float(cluster.last_error is not None))
    yield from (collected, covered, failing)


def _of_queues(query: QueryContext) -> Iterator[Metric]:
    seen = _gauge("queue_seen_timestamp_seconds", "When it was sampled.", _QUEUE_LABELS)
    about = "As last sampled. A parent includes its children."
    gauges = {name: _gauge(f"queue_{name}", about, _QUEUE_LABELS) for name in _QUEUE_GAUGES}
    for queue in queues(query, None).rows:
        labels = [queue.cluster, queue.name, queue.partition or ""]
        seen.add_metric(labels, queue.seen_at.timestamp())
        for name, gauge in gauges.items():
            if getattr(queue, name) is not None:
                gauge.add_metric(labels, float(getattr(queue, name)))
    yield from (seen, *gauges.values())


def _of_budgets(query: QueryContext) -> Iterable[Metric]:
    """Those whose period holds now."""
    gauges = {name: _gauge(f"budget_{name}", about, _BUDGET_LABELS) for name, about in _BUDGET_GAUGES.items()}
    taken = Counter[tuple[str, str]]()
    for row in budgets(query, None, None, None).rows if query.settings.budgets else ():
        if not clock.instant(row.start) <= query.now < clock.instant(row.end):
            continue
        measure = MEASURES[row.measure.lower()].public_name
        taken[row.name, measure] += 1
        # Prometheus would drop a second series with the same labels.
        name = row.name if taken[row.name, measure] == 1 else f"{row.name} ({taken[row.name, measure]})"
        figures = (
            row.limit,
            row.used,
            float(row.complete),
            row.end.timestamp(),
            row.runs_out_at and row.runs_out_at.timestamp(),
        )
        for gauge, figure in zip(gauges.values(), figures, strict=True):
            if figure is not None:
                gauge.add_metric([name, measure], figure)
    return gauges.values()


def _gauge(name: str, about: str, labels: list[str]) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"corehours_{name}", about, labels=labels)
