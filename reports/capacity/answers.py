"""The answers of `queues`, `queueHistory`, `saturation` and `availability`."""

from datetime import datetime

import strawberry

from ..query.answers import AnswerWarning, Report, Rows, about, warnings_field


@strawberry.type(description="A queue in one partition. A parent includes the queues below it, so never add the two.")
class Queue:
    cluster: str = about("Its cluster.")
    name: str = about("Its name; in YARN, its full path.")
    parent: str | None = about("The name of the queue above it.")
    leaf: bool = about("True if it has no queues below it.")
    partition: str | None = about("YARN's node label. Null for the default partition.")
    seen_at: datetime = about("When it was sampled.")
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
class QueueList(Report):
    rows: Rows[Queue] = about("By cluster, name and partition.")
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="One bucket. Means are weighted by time, over the time that was observed.")
class QueueHistoryRow:
    start: datetime | None = about("The start of the bucket.")
    end: datetime | None = about("The end of the bucket, which is not included.")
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
class QueueHistory(Report):
    rows: Rows[QueueHistoryRow] = about("One for each bucket.")
    total: QueueHistoryRow = about("Over the whole span.")
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="One bucket. Time that was not observed is in none of its figures.")
class SaturationRow:
    start: datetime | None = about("The start of the bucket.")
    end: datetime | None = about("The end of the bucket, which is not included.")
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
class SaturationReport(Report):
    rows: Rows[SaturationRow] = about("One for each bucket.")
    total: SaturationRow = about("Over the whole span.")
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="One bucket. The parts add up to the cluster's size times the time that was observed.")
class AvailabilityRow:
    start: datetime | None = about("The start of the bucket.")
    end: datetime | None = about("The end of the bucket, which is not included.")
    hours_observed: float = about("The hours of it that samples or records cover.")
    allocated_core_hours: float | None = about("Held by jobs, as `usage` counts it; with no records, as sampled.")
    idle_core_hours: float | None = about("Free, with nothing known to wait. Unsampled down time is in here too.")
    idle_while_waiting_core_hours: float | None = about("Free while any job waited. Null if that is not known.")
    down_core_hours: float | None = about("On hosts that were down or drained. Null where there are no samples.")


@strawberry.type(description="Where one cluster's core time went.")
class AvailabilityReport(Report):
    rows: Rows[AvailabilityRow] = about("One for each bucket.")
    total: AvailabilityRow = about("Over the whole span.")
    warnings: list[AnswerWarning] = warnings_field()
