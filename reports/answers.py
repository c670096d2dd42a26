"""The answers of `usage`, `jobs`, `clusters` and `values`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import strawberry

from ..model.dimensions import Dimension, ValueSource, dimensions_from
from ..model.enums import Result
from ..model.records import Run
from ..model.schedulers import Origin, Scheduler
from ..model.time.comparison import Comparison
from .query.answers import (
    AnswerWarning,
    Report,
    Rows,
    about,
    dimension_fields,
    measure_fields,
    next_page,
    publish,
    warnings_field,
    with_fields,
)

# The fields of a job that are dimensions too, in the order of a run's own.
_BY_COLUMN = {dimension.traits.column: dimension for dimension in dimensions_from(ValueSource.NAME)}
JOB_NAMES = {_BY_COLUMN[column].lower(): _BY_COLUMN[column] for column in Run._fields if column in _BY_COLUMN}
# Later ones stand last, so that the columns of a CSV keep their places.
_FIRST_NAMES = {name: each for name, each in JOB_NAMES.items() if each is not Dimension.GPU_MODEL}


publish(
    Comparison,
    "An earlier span to compare with.",
    {
        Comparison.PERIOD_BEFORE: "The one of the same length that ends where this starts. Whole months go by months.",
        Comparison.YEAR_BEFORE: "The same dates, a year earlier. By WEEK, 52 weeks earlier.",
    },
)


@strawberry.type(description="The same group in the earlier span, in the bucket that has the same place or date.")
@with_fields(measure_fields(), after="end")
class PreviousUsage:
    start: datetime | None = about("The start of that bucket.")
    end: datetime | None = about("Its end, which is not included.")


@strawberry.type(description="One group in one bucket. A measure that is not known is null, never 0.")
@with_fields({**dimension_fields(), **measure_fields()}, after="other")
class UsageRow:
    start: datetime | None = about("The start of the bucket, or of the span if that is later.")
    end: datetime | None = about("The end of the bucket, or of the span if that is earlier. Not included.")
    keys: list[str | None] = about("The values of the groupBy dimensions, in that order. Null is unattributed.")
    other: bool = about("True for the row that holds the groups which `top` left out.")
    previous: PreviousUsage | None = about("Null without `compare`, or if the earlier span has no such bucket.")


@strawberry.type(description="Resource use, by bucket and group.")
class UsageReport(Report):
    rows: Rows[UsageRow] = about("By bucket, then by rank.")
    total: UsageRow = about(
        "Over the whole span and all groups, whatever top and paging leave out. "
        "Its start and end are the resolved span."
    )
    next: str | None = next_page()
    origins: list[Origin] = about("The origins that answered.")
    warnings: list[AnswerWarning] = warnings_field()
    columns: strawberry.Private[Sequence[str] | None]


@strawberry.type(description="What a YARN application held and asked for when it was last seen.")
class LiveApplication:
    allocated_memory_mib: float | None = about("Memory in use, in MiB.")
    allocated_cores: int | None = about("Vcores in use.")
    running_containers: int | None = about("Live containers.")
    pending_containers: int | None = about("Containers asked for.")
    pending_memory_mib: float | None = about("Memory asked for, in MiB.")
    cluster_share: float | None = about("Its share of the cluster. 1 is 100 %.")
    queue_share: float | None = about("Its share of its queue's guarantee, which can be above 1.")
    progress: float | None = about("As the application reports it. 1 is done.")
    tracking_url: str | None = about("Its own web page.")


@strawberry.type(
    description="One run of a job or application. Figures cover the whole run, but for those that end in InSpan."
)
@with_fields({name: (str | None, about(each.traits.about)) for name, each in _FIRST_NAMES.items()}, after="name")
class Job:
    id: strawberry.ID = about("Opaque, stable, and unique to this run across all clusters.")
    cluster: str = about(Dimension.CLUSTER.traits.about)
    scheduler: Scheduler = about(Dimension.SCHEDULER.traits.about)
    origin: Origin = about("The kind of source that it comes from.")
    job_id: str = about("As the scheduler's users write it: 812, 812[4], application_1700000000000_0001.")
    name: str | None = about("The name that its owner gave it.")
    result: Result = about(Dimension.RESULT.traits.about)
    native_state: str | None = about("The state in the scheduler's own words.")
    exit_code: int | None = about("The exit code, as the scheduler's own commands show it.")
    submitted_at: datetime | None = about("When it was submitted.")
    started_at: datetime | None = about("When it started. Null if it never did.")
    ended_at: datetime | None = about("When it ended. Null if it has not been seen to.")
    wait_seconds: float | None = about("Seconds from submit to start. For a waiting job, up to when it was last seen.")
    run_seconds: float | None = about("Seconds from start to end, or to when it was last seen, less those suspended.")
    time_limit_seconds: float | None = about("The run time that it asked for, in seconds.")
    cores: int | None = about("Allocated cores. For a run that changed its size, the most.")
    nodes: int | None = about("Distinct hosts.")
    gpus: int | None = about("Allocated GPUs.")
    hosts: list[str] = about("The execution hosts, the first one first.")
    core_hours: float | None = about("Allocated cores times run time, in hours.")
    cpu_hours: float | None = about("CPU time consumed, user plus system, in hours.")
    gpu_hours: float | None = about("Allocated GPUs times run time, in hours.")
    memory_gib_hours: float | None = about("Allocated memory times run time, in GiB-hours.")
    peak_memory_mib: float | None = about("The most memory that it used, in MiB.")
    requested_memory_mib: float | None = about("The memory that it asked for, in MiB.")
    cpu_efficiency: float | None = about("CPU time over core time. 1 is 100 %.")
    walltime_accuracy: float | None = about("Run time over time limit, once it has ended. 1 is 100 %.")
    cost: float | None = about("The whole run at the rates and factors of its time, not rounded. Null with no rate.")
    live: LiveApplication | None = about("What a live YARN application holds and asks for.")
    suspended_seconds: float | None = about("Seconds between its start and end for which it did not run.")
    gpu_model: str | None = about(Dimension.GPU_MODEL.traits.about)
    billing: int | None = about("Slurm's billing units for each unit of time.")
    core_hours_in_span: float | None = about(
        "The part of coreHours in the list's span. Over a list, they add up to usage."
    )
    cost_in_span: float | None = about("The part of cost in the list's span. Over a list, they add up to usage.")
    service_units: float | None = about("The whole run by the formula of its rate. Null if it has none.")
    memory_efficiency: float | None = about("The peak memory of all its tasks over what was allocated. 1 is 100 %.")
    # Works the parts in the span out for another span.
    part: strawberry.Private[Any]


@strawberry.type(description="A page of runs.")
class JobPage(Report):
    rows: Rows[Job] = about("In the order asked for.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()
    count: int | None = about("How many runs match, over all pages. Computed only when asked for.")


@strawberry.type(description="An unbroken stretch of time that one origin knows about.")
class Coverage:
    origin: Origin = about("The kind of source.")
    since: datetime = about("Its start.")
    until: datetime = about("Its end, which is not included.")


@strawberry.type(description="One thing that is polled: a command, a server or the logs.")
class PolledSource:
    name: str = about("As `corehours collect` names it.")
    last_collected_at: datetime | None = about("When it was last polled with success.")
    last_error: str | None = about("Why it fails now. Null when it works.")


@strawberry.type(description="A cluster that is stored or configured.")
class Cluster:
    name: str = about("As it was named at import, or in the settings.")
    scheduler: Scheduler = about("The software that runs it.")
    timezone: str = about("The zone of local times in its logs.")
    cores: int | None = about("Its size now, in cores, if that is known.")
    coverage: list[Coverage] = about("What is stored for it.")
    last_collected_at: datetime | None = about("The last successful poll of the source that is furthest behind.")
    last_error: str | None = about("Why any of its sources fails now. Null when all work.")
    sources: list[PolledSource] = about("Each source that has been polled.")
    id: strawberry.ID = about("Opaque, stable, and unique among all nodes.")


@strawberry.type(description="The clusters.")
class ClusterList(Report):
    rows: Rows[Cluster] = about("By name.")
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="One value of a dimension.")
class Value:
    value: str = about("As a filter takes it.")


@strawberry.type(description="The values of a dimension.")
class ValueList(Report):
    rows: Rows[Value] = about("By core-hours, the most first.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()
