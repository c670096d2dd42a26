"""What is asked of a YARN cluster."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct, ValidationError, convert

from ...model.errors import Code, Problem
from ...model.settings import ClusterSettings
from ...model.words import Scheduler
from ..source import Heading, Item, Poll, Source
from . import state
from .client import Active, Memory, active, failure
from .documents import members
from .live_applications import applications

# The unfiltered /jmx holds the JVM's arguments, and is far larger.
_BEANS = "Hadoop:service=ResourceManager,name={},*"
_SIGNS_OF_LIFE = ("AvailableMB", "AllocatedMB", "ReservedMB", "AppsSubmitted", "AggregateContainersAllocated")
_NO_JMX = "The queues were stored without their container counters. Correct jmx_urls, or set it to [] to do without."


def sources(settings: ClusterSettings) -> list[Source]:
    if not settings.urls:
        return []
    return [Source("queues", partial(_queues, Memory())), Source("applications", partial(applications, Memory()))]


class _Beans(Struct):
    beans: list[dict[str, object]]


def _queues(memory: Memory, poll: Poll) -> Iterator[Item]:
    with active(poll, memory) as manager:
        metrics, scheduler, nodes = map(manager.document, ("metrics", "scheduler", "nodes"))
        for path, reply, key in (("metrics", metrics, "clusterMetrics"), ("scheduler", scheduler, "scheduler")):
            if not members(reply, key):
                raise failure(
                    f"{manager.address.rest}/{path}", f"has no {key}. Check that urls names a ResourceManager."
                )
        try:
            jmx, jmx_fault = _jmx(manager, metrics), None
        except Problem as problem:
            jmx, jmx_fault = [], problem.message
        manager.confirm()
    try:
        records = state.sample(
            "yarn", poll.hints.at, info=manager.info, metrics=metrics, scheduler=scheduler, jmx=jmx, nodes=nodes
        )
    except Problem as problem:
        raise Problem(Code.SOURCE_FAILED, f"The replies of {manager.address.rest}: {problem.message}") from None
    yield Heading("YARN's queues", Scheduler.YARN)
    yield from records
    if jmx_fault:
        raise Problem(Code.SOURCE_FAILED, f"{jmx_fault} {_NO_JMX}")


def _jmx(manager: Active, metrics: object) -> list[object]:
    if (url := manager.address.jmx) is None:
        return []
    documents = [
        manager.client.document(url, {"qry": _BEANS.format(kind)}) for kind in ("QueueMetrics", "PartitionQueueMetrics")
    ]
    try:
        queues, partitions = (convert(document, _Beans).beans for document in documents)
    except ValidationError:
        raise failure(url, "is not a list of beans.") from None
    if not queues:
        raise failure(url, "has no QueueMetrics beans, so it is not a ResourceManager's.")
    # Another address can lead to a standby. And as beans are cached, one that just took over still shows its zeros.
    is_blank = not any(bean.get(name) for bean in queues for name in _SIGNS_OF_LIFE)
    cluster = members(metrics, "clusterMetrics")
    if is_blank and (cluster.get("totalMB") or cluster.get("appsSubmitted")):
        raise failure(url, "holds only zeros, as that of a standby ResourceManager does.")
    return documents if partitions else documents[:1]
