"""What is asked of a YARN cluster."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec import Struct, ValidationError, convert

from ...model.errors import Code, Problem
from ...model.schedulers import Scheduler
from ...model.settings.declared import ClusterSettings
from ..source import Checkpoint, Heading, Item, Poll, Shortfall, Source
from . import queue_tree, state
from .client import Absent, Active, Memory, active, failure
from .documents import members
from .live_applications import applications
from .readings import Reading

# The unfiltered /jmx holds the JVM's arguments, and is far larger.
_BEANS = "Hadoop:service=ResourceManager,name={},*"
_SIGNS_OF_LIFE = ("AvailableMB", "AllocatedMB", "ReservedMB", "AppsSubmitted", "AggregateContainersAllocated")
_NO_TREE = "The sample was stored with what the other replies give."
_NO_NODES = "The queues were stored with the sizes that the other replies give."
_NO_JMX = "The queues were stored without their container counters. Correct jmx_urls, or set it to [] to do without."


def sources(settings: ClusterSettings) -> list[Source]:
    if not settings.urls:
        return []
    return [Source("queues", partial(_queues, Memory())), Source("applications", partial(applications, Memory()))]


class _Beans(Struct):
    beans: list[dict[str, object]]


class _Policy(Struct):
    """Where the scheduler last enforced vcores. Only /scheduler says so, and without it a full cluster looks free."""

    enforcing_cores: set[str | None] = set()


def _queues(memory: Memory, poll: Poll) -> Iterator[Item]:
    faults: list[str] = []
    enforcing_cores = convert(poll.state or {}, _Policy).enforcing_cores
    tree, nodes, jmx = Reading(enforcing_cores=enforcing_cores), None, list[object]()
    with active(poll, memory) as manager:
        # This is the reply that a busy scheduler keeps waiting, so the others come after it.
        with _spared(faults, _NO_TREE, may_be_absent=False):
            tree = _tree(manager)
        metrics, at = _reply(manager, "metrics", "clusterMetrics"), poll.now()
        with _spared(faults, _NO_NODES, may_be_absent=True):
            nodes = manager.document("nodes")
        with _spared(faults, _NO_JMX, may_be_absent=poll.settings.jmx_urls is None):
            jmx = _jmx(manager, metrics)
        manager.confirm()
    yield Heading("YARN's queues", Scheduler.YARN)
    yield from state.sample("yarn", at, info=manager.info, metrics=metrics, tree=tree, jmx=jmx, nodes=nodes)
    if tree.enforcing_cores != enforcing_cores:
        yield Checkpoint({"enforcing_cores": list(tree.enforcing_cores)})
    if faults:
        raise Shortfall(Code.SOURCE_FAILED, " ".join(faults))


def _reply(manager: Active, path: str, key: str) -> object:
    reply = manager.document(path)
    if not members(reply, key):
        raise failure(f"{manager.address.rest}/{path}", f"has no {key}. Check that urls names a ResourceManager.")
    return reply


def _tree(manager: Active) -> Reading:
    reply = _reply(manager, "scheduler", "scheduler")
    try:
        return queue_tree.reading(reply)
    except Problem as problem:
        raise Problem(Code.SOURCE_FAILED, f"{manager.address.rest}/scheduler: {problem.message}") from None


@contextmanager
def _spared(faults: list[str], consequence: str, may_be_absent: bool) -> Generator[None]:
    """For a reply that a sample can do without. Gateways route only some paths, which is no fault."""
    try:
        yield
    except Problem as problem:
        if not (may_be_absent and isinstance(problem, Absent)):
            faults.append(f"{problem.message} {consequence}")


def _jmx(manager: Active, metrics: object) -> list[object]:
    if (url := manager.address.jmx) is None:
        return []
    documents = [manager.client.document(url, {"qry": _BEANS.format("QueueMetrics")})]
    with suppress(Absent):
        documents.append(manager.client.document(url, {"qry": _BEANS.format("PartitionQueueMetrics")}))
    try:
        queues, *partitions = (convert(document, _Beans).beans for document in documents)
    except ValidationError:
        raise failure(url, "is not a list of beans.") from None
    if not queues:
        raise failure(url, "has no QueueMetrics beans, so it is not a ResourceManager's.")
    # Another address can lead to a standby. And as beans are cached, one that just took over still shows its zeros.
    is_blank = not any(bean.get(name) for bean in queues for name in _SIGNS_OF_LIFE)
    cluster = members(metrics, "clusterMetrics")
    if is_blank and (cluster.get("totalMB") or cluster.get("appsSubmitted")):
        raise failure(url, "holds only zeros, as that of a standby ResourceManager does.")
    return documents if any(partitions) else documents[:1]
