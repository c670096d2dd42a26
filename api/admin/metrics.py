"""GET /metrics. The service's own figures are open; those that name clusters and queues need the right to read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from anyio import to_thread
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Caller, Role
from ...model.errors import Code, Problem
from ...reports.capacity.queues import queues
from ...reports.clusters import clusters
from ...reports.query.context import Answer, QueryContext
from ...service.service import Service
from ..auth.access import caller_of, service_of

# Where the workers of one `serve` keep their counts. The library reads it when it is imported.
SHARED_COUNTS = "PROMETHEUS_MULTIPROC_DIR"
_QUEUE_GAUGES = (
    *("running_jobs", "waiting_jobs"),
    *(
        f"{state}_{what}"
        for what in ("cores", "memory_mib", "containers")
        for state in ("allocated", "pending", "reserved")
    ),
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
    text = await to_thread.run_sync(_exposition, service, caller, limiter=request.app.state.reports_at_once)
    return Response(text, headers={"cache-control": "no-store", "content-type": CONTENT_TYPE_PLAIN_0_0_4})


class _Collected:
    def __init__(self, families: list[Metric]) -> None:
        self.collect = lambda: families


def _exposition(service: Service, caller: Caller | None) -> bytes:
    registry = service.meters.registry
    if SHARED_COUNTS in os.environ:
        MultiProcessCollector(registry := CollectorRegistry())
    families: list[Metric] = []
    if caller:
        with suppress(Problem), service.query(caller) as query:  # /readyz tells when the store is away
            families = [*_of_clusters(query), *(_of_queues(query) if caller.sees_whole_clusters else ())]
    return generate_latest(registry) + generate_latest(_Collected(families))  # pyright: ignore[reportArgumentType]


def _of_clusters(query: QueryContext) -> Iterator[Metric]:
    rows = clusters(query)["rows"]
    for row in rows:
        row["covered_until"] = max((part["until"] for part in row["coverage"]), default=None)
        row["failing"] = row["last_error"] is not None
    for name, field, about in (
        ("last_collected_timestamp_seconds", "last_collected_at", "When a poll last went well."),
        ("covered_until_timestamp_seconds", "covered_until", "The end of the last day or slot with usage."),
        ("failing", "failing", "1 if the last poll of one of its sources failed."),
    ):
        yield _family(f"corehours_cluster_{name}", about, rows, {"cluster": "name"}, field)


def _of_queues(query: QueryContext) -> Iterator[Metric]:
    rows, labels = queues(query, None)["rows"], {"cluster": "cluster", "queue": "name", "partition": "partition"}
    yield _family("corehours_queue_seen_timestamp_seconds", "When it was sampled.", rows, labels, "seen_at")
    for name in _QUEUE_GAUGES:
        yield _family(f"corehours_queue_{name}", "As last sampled. A parent includes its children.", rows, labels, name)


def _family(name: str, about: str, rows: list[Answer], labels: dict[str, str], field: str) -> Metric:
    family = GaugeMetricFamily(name, about, labels=list(labels))
    for row in rows:
        if (value := row[field]) is not None:
            number = value.timestamp() if isinstance(value, datetime) else float(value)
            family.add_metric([row[key] or "" for key in labels.values()], number)
    return family
