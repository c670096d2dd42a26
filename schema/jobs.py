"""The `jobs` field."""

from typing import Annotated

from ..model.schedulers import Origin
from ..reports import jobs as report
from ..reports.answers import JobPage
from ..reports.jobs import JobOrder
from ..reports.query.answers import publish
from .context import Asked
from .inputs import After, During, First, Where, argument, filter_of, span_of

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


def jobs(
    context: Asked,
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
    page = context.page(first, after)
    return report.jobs(context.query, question, page, "count" in context.fields, "cost" in context.fields)
