"""The `jobs` field."""

from collections.abc import Iterator
from typing import Annotated, Any

from ..model.questions import Page
from ..model.schedulers import Origin
from ..reports import jobs as report
from ..reports.answers import JobPage
from ..reports.jobs import JobOrder
from ..reports.query.answers import publish
from ..reports.query.owners import Owners
from .batching import with_arguments_of
from .context import Asked, Context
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
        JobOrder.COST: "The cost of the whole run.",
    },
)


def asking(
    during: During = None,
    where: Where = None,
    job_id: Annotated[str | None, argument("Only this job. An array's id finds its elements too.")] = None,
    order_by: Annotated[JobOrder | None, argument("Sorts by this, largest first. Default SUBMITTED_AT.")] = None,
    ascending: Annotated[bool | None, argument("Sorts smallest or oldest first.")] = False,
    origin: Annotated[Origin | None, argument("Lists this origin alone, instead of the best one for each day.")] = None,
    first: First = None,
    after: After = None,
    search: Annotated[str | None, argument("Only jobs whose name holds this text, in any letter case.")] = None,
) -> tuple[report.Question, Page]:
    order = order_by or JobOrder.SUBMITTED_AT
    question = report.Question(span_of(during), filter_of(where), job_id, order, bool(ascending), origin, search)
    return question, Page(first, after)


def wants_cost(context: Context) -> bool:
    return not {"cost", "cost_in_span", "service_units"}.isdisjoint(context.fields)


def pages(
    context: Context, question: report.Question, page: Page, owners: Owners | None
) -> Iterator[tuple[str, JobPage]]:
    page = context.page(page.first, page.after)
    return report.jobs_by_owner(context.query, question, page, "count" in context.fields, wants_cost(context), owners)


@with_arguments_of(asking)
def jobs(context: Asked, **arguments: Any) -> JobPage:
    """Jobs and YARN applications, one entry per run, that were waiting or running in the span. Newest first."""
    [(_, page)] = pages(context, *asking(**arguments), None)
    return page
