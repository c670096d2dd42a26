"""The `jobs` field."""

from typing import Annotated

import strawberry

from ..model.enums import Dimension, Origin, Result, Scheduler
from ..reports import jobs as report
from ..reports.jobs import JobOrder
from ..reports.query.dimensions import DIMENSIONS
from .basics import AnswerWarning, Moment, about, argument, next_page, publish, warnings
from .context import Info, selected
from .inputs import After, During, First, Where, filter_of, span_of

publish(
    JobOrder,
    "What jobs are sorted by. Those without the value come last.",
    {
        JobOrder.SUBMITTED_AT: "The time of submission.",
        JobOrder.ENDED_AT: "The time of the end.",
        JobOrder.WAIT_SECONDS: "The wait.",
        JobOrder.CORE_HOURS: "Core-hours.",
        JobOrder.CPU_EFFICIENCY: "CPU time over core time.",
        JobOrder.WALLTIME_ACCURACY: "Run time over time limit.",
    },
)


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
    description="One run of a job or application. Figures cover the whole run, and are never cut to the span."
)
class Job:
    id: strawberry.ID = about("Opaque, stable, and unique to this run across all clusters.")
    cluster: str = about(DIMENSIONS[Dimension.CLUSTER].about)
    scheduler: Scheduler = about(DIMENSIONS[Dimension.SCHEDULER].about)
    origin: Origin = about("The kind of source that it comes from.")
    job_id: str = about("As the scheduler's users write it: 812, 812[4], application_1700000000000_0001.")
    name: str | None = about("The name that its owner gave it.")
    user: str | None = about(DIMENSIONS[Dimension.USER].about)
    group: str | None = about(DIMENSIONS[Dimension.GROUP].about)
    account: str | None = about(DIMENSIONS[Dimension.ACCOUNT].about)
    queue: str | None = about(DIMENSIONS[Dimension.QUEUE].about)
    qos: str | None = about(DIMENSIONS[Dimension.QOS].about)
    application: str | None = about(DIMENSIONS[Dimension.APPLICATION].about)
    result: Result = about(DIMENSIONS[Dimension.RESULT].about)
    native_state: str | None = about("The state in the scheduler's own words.")
    exit_code: int | None = about("The exit code, as the scheduler's own commands show it.")
    submitted_at: Moment | None = about("When it was submitted.")
    started_at: Moment | None = about("When it started. Null if it never did.")
    ended_at: Moment | None = about("When it ended. Null if it has not been seen to.")
    wait_seconds: float | None = about("Seconds from submit to start.")
    run_seconds: float | None = about("Seconds from start to end, or to when it was last seen.")
    time_limit_seconds: float | None = about("The run time that it asked for, in seconds.")
    cores: int | None = about("Allocated cores.")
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
    cost: float | None = about("The whole run at the rates of its time, not rounded. Null if none of it has a rate.")
    live: LiveApplication | None = about("What a live YARN application holds and asks for.")


@strawberry.type(description="A page of runs.")
class JobPage:
    rows: list[Job] = about("In the order asked for.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings()
    count: int | None = about("How many runs match, over all pages. Computed only when asked for.")


def jobs(
    info: Info,
    during: During = None,
    where: Where = None,
    job_id: Annotated[str | None, argument("Only this job. An array's id finds its elements too.")] = None,
    order_by: Annotated[JobOrder | None, argument("Sorts by this, largest first. Default SUBMITTED_AT.")] = None,
    ascending: Annotated[bool | None, argument("Sorts smallest or oldest first.")] = False,
    origin: Annotated[Origin | None, argument("Lists this origin alone, instead of the best one for each day.")] = None,
    first: First = None,
    after: After = None,
) -> JobPage:
    """Jobs and YARN applications, one entry per run, that were waiting or running in the span. Newest first."""
    order = order_by or JobOrder.SUBMITTED_AT
    question = report.Question(span_of(during), filter_of(where), job_id, order, bool(ascending), origin)
    page = info.context.page(first, after)
    fields = selected(info)
    with_cost = "cost" in fields or info.context.fields is not None  # REST gives every field of a job
    return info.context.finish(report.jobs(info.context.query, question, page, "count" in fields, with_cost))
