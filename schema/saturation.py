"""The `saturation` field."""

from typing import Annotated

import strawberry

from ..model.enums import Interval
from ..reports.capacity import saturation as report
from .basics import AnswerWarning, Moment, about, argument, warnings
from .context import Info
from .inputs import During, Partition, span_of

_USUAL = report.Question("")


@strawberry.type(description="One bucket. Time that was not observed is in none of its figures.")
class SaturationRow:
    start: Moment | None = about("The start of the bucket.")
    end: Moment | None = about("The end of the bucket, which is not included.")
    reconstructed: bool = about("True where any of it was rebuilt from job records or profiles, not sampled.")
    hours_observed: float = about("The hours of it that samples or records cover.")
    hours_full: float | None = about("Hours with utilization at or above the threshold.")
    hours_waiting: float | None = about("Hours in which any job or container waited.")
    hours_waiting_not_full: float | None = about("Hours in which work waited and yet there was room.")
    utilization: float | None = about("Allocated plus reserved over the total, weighted by time. 1 is 100 %.")
    waiting_jobs_when_full_mean: float | None = about("Waiting jobs, weighted by time, while it was full.")
    waiting_jobs_when_full_max: int | None = about("The most jobs that waited while it was full.")
    waiting_cores_when_full_mean: float | None = about("Cores asked for, weighted by time, while it was full.")
    waiting_memory_mib_when_full_mean: float | None = about("MiB asked for, weighted by time, while it was full.")
    waiting_containers_when_full_mean: float | None = about(
        "Containers asked for, weighted by time, while it was full."
    )
    wait_seconds_when_full_mean: float | None = about(
        "The mean wait in seconds of the jobs submitted while it was full."
    )


@strawberry.type(description="How full one cluster was.")
class SaturationReport:
    rows: list[SaturationRow] = about("One for each bucket.")
    total: SaturationRow = about("Over the whole span.")
    warnings: list[AnswerWarning] = warnings()


def saturation(
    info: Info,
    cluster: Annotated[str, argument("The cluster.")],
    partition: Partition = None,
    during: During = None,
    interval: Annotated[Interval | None, argument("The length of a bucket. Default DAY.")] = None,
    threshold: Annotated[
        float | None, argument("The share in use from which it is full. Default 0.95.")
    ] = _USUAL.threshold,
) -> SaturationReport:
    """How long the cluster was full, and what was waiting then."""
    threshold = _USUAL.threshold if threshold is None else threshold
    question = report.Question(cluster, partition, span_of(during), interval or _USUAL.interval, threshold)
    return info.context.finish(report.saturation(info.context.query, question))
