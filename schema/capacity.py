"""The `queues`, `queueHistory`, `saturation` and `availability` fields."""

from dataclasses import replace
from typing import Annotated, Any

from ..model.enums import Interval
from ..reports.capacity import availability as availability_report
from ..reports.capacity import queues as queue_report
from ..reports.capacity import saturation as saturation_report
from ..reports.capacity.answers import AvailabilityReport, QueueHistory, QueueList, SaturationReport
from .batching import with_arguments_of
from .context import Asked
from .inputs import During, Partition, argument, span_of

_USUAL = saturation_report.Question("")


def queues(
    context: Asked, cluster: Annotated[str | None, argument("Only this cluster. Default: all.")] = None
) -> QueueList:
    """The queue tree as last seen."""
    return queue_report.queues(context.query, cluster)


def queue_history(
    context: Asked,
    cluster: Annotated[str, argument("The cluster.")],
    queue: Annotated[str | None, argument("The queue; in YARN, its full path. Default: the whole cluster.")] = None,
    partition: Partition = None,
    during: During = None,
    interval: Annotated[Interval | None, argument("The length of a bucket. Default: the whole span is one.")] = None,
) -> QueueHistory:
    """Gauges and container rates over time. Without a queue: the whole cluster."""
    return queue_report.queue_history(context.query, cluster, queue, partition, span_of(during), interval)


def asking_saturation(
    partition: Partition = None,
    during: During = None,
    interval: Annotated[Interval | None, argument("The length of a bucket. Default DAY.")] = None,
    threshold: Annotated[
        float | None, argument("The share in use from which it is full. Default 0.95.")
    ] = _USUAL.threshold,
) -> saturation_report.Question:
    """Of no cluster yet."""
    threshold = _USUAL.threshold if threshold is None else threshold
    return saturation_report.Question("", partition, span_of(during), interval or _USUAL.interval, threshold)


@with_arguments_of(asking_saturation)
def saturation(context: Asked, cluster: Annotated[str, argument("The cluster.")], **arguments: Any) -> SaturationReport:
    """How long the cluster was full, and what was waiting then."""
    return saturation_report.saturation(context.query, replace(asking_saturation(**arguments), cluster=cluster))


def availability(
    context: Asked,
    cluster: Annotated[str, argument("The cluster.")],
    during: During = None,
    interval: Annotated[Interval | None, argument("The length of a bucket. Default DAY.")] = None,
) -> AvailabilityReport | None:
    """Where a cluster's core time went: allocated, idle, idle while jobs waited, and down."""
    return availability_report.availability(context.query, cluster, span_of(during), interval or Interval.DAY)
