"""The `queues` and `queueHistory` fields."""

from typing import Annotated

import strawberry

from ..model.enums import Interval
from ..reports.capacity import queues as report
from .basics import AnswerWarning, Moment, about, argument, warnings
from .context import Info
from .inputs import During, Partition, span_of


@strawberry.type(description="A queue in one partition. A parent includes the queues below it, so never add the two.")
class Queue:
    cluster: str = about("Its cluster.")
    name: str = about("Its name; in YARN, its full path.")
    parent: str | None = about("The name of the queue above it.")
    leaf: bool = about("True if it has no queues below it.")
    partition: str | None = about("YARN's node label. Null for the default partition.")
    seen_at: Moment = about("When it was sampled.")
    running_jobs: int | None = about("Jobs or applications that hold resources.")
    waiting_jobs: int | None = about("Jobs or applications that could start, and have not.")
    allocated_cores: int | None = about("Cores, slots or vcores in use.")
    pending_cores: int | None = about("Cores that are asked for.")
    reserved_cores: int | None = about("Cores that are held for work that waits.")
    allocated_memory_mib: float | None = about("Memory in use, in MiB.")
    pending_memory_mib: float | None = about("Memory that is asked for, in MiB.")
    reserved_memory_mib: float | None = about("Memory that is held for work that waits, in MiB.")
    allocated_containers: int | None = about("Live containers.")
    pending_containers: int | None = about("Containers that are asked for.")
    reserved_containers: int | None = about("Containers that are held for work that waits.")


@strawberry.type(description="The queue trees.")
class QueueList:
    rows: list[Queue] = about("By cluster, name and partition.")
    warnings: list[AnswerWarning] = warnings()


@strawberry.type(description="One bucket. Means are weighted by time, over the time that was observed.")
class QueueHistoryRow:
    start: Moment | None = about("The start of the bucket.")
    end: Moment | None = about("The end of the bucket, which is not included.")
    hours_observed: float = about("The hours of it that samples cover.")
    allocated_memory_mib_mean: float | None = about("Memory in use, in MiB.")
    reserved_memory_mib_mean: float | None = about("Memory held for work that waits, in MiB.")
    pending_memory_mib_mean: float | None = about("Memory asked for, in MiB.")
    pending_memory_mib_max: float | None = about("The most memory asked for, in MiB.")
    allocated_cores_mean: float | None = about("Cores in use.")
    pending_cores_mean: float | None = about("Cores asked for.")
    allocated_containers_mean: float | None = about("Live containers.")
    pending_containers_mean: float | None = about("Containers asked for.")
    running_jobs_mean: float | None = about("Jobs that hold resources.")
    waiting_jobs_mean: float | None = about("Jobs that could start, and have not.")
    waiting_jobs_max: int | None = about("The most jobs that waited.")
    container_allocations: float | None = about("Containers allocated, counted at the sample that showed them.")
    container_releases: float | None = about("Containers released, counted at the sample that showed them.")
    container_allocations_per_second: float | None = about("Containers allocated per observed second.")
    container_releases_per_second: float | None = about("Containers released per observed second.")


@strawberry.type(description="One queue over time.")
class QueueHistory:
    rows: list[QueueHistoryRow] = about("One for each bucket.")
    total: QueueHistoryRow = about("Over the whole span.")
    warnings: list[AnswerWarning] = warnings()


def queues(
    info: Info, cluster: Annotated[str | None, argument("Only this cluster. Default: all.")] = None
) -> QueueList:
    """The queue tree as last seen."""
    return info.context.finish(report.queues(info.context.query, cluster))


def queue_history(
    info: Info,
    cluster: Annotated[str, argument("The cluster.")],
    queue: Annotated[str | None, argument("The queue; in YARN, its full path. Default: the whole cluster.")] = None,
    partition: Partition = None,
    during: During = None,
    interval: Annotated[Interval | None, argument("The length of a bucket. Default: the whole span is one.")] = None,
) -> QueueHistory:
    """Gauges and container rates over time. Without a queue: the whole cluster."""
    history = report.queue_history(info.context.query, cluster, queue, partition, span_of(during), interval)
    return info.context.finish(history)
