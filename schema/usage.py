"""The `usage` field."""

from typing import Annotated, Any

from ..model.enums import Interval
from ..model.questions import Page
from ..model.schedulers import Origin
from ..model.time.comparison import Comparison
from ..reports import usage as report
from ..reports.answers import UsageReport
from ..reports.query.answers import MeasureName
from ..reports.query.measures import MEASURES
from .batching import with_arguments_of
from .context import Asked, Context
from .inputs import After, During, First, GroupBy, UnitDepth, Where, argument, filter_of, span_of


def asking(
    during: During = None,
    interval: Annotated[Interval | None, argument("The length of a bucket. Default: the whole span is one.")] = None,
    group_by: GroupBy = None,
    where: Where = None,
    order_by: Annotated[
        MeasureName | None,
        argument(
            "Ranks groups, largest first. Rows sort by bucket, then by this. Default CORE_HOURS; "
            "but by RUN_TIME or WAIT_TIME, rows then come in the order of their keys."
        ),
    ] = None,
    ascending: Annotated[bool | None, argument("Sorts each bucket's rows smallest first.")] = False,
    fill: Annotated[bool | None, argument("Gives every group a row in every bucket.")] = False,
    unit_depth: UnitDepth = None,
    top: Annotated[
        int | None, argument("Keeps the N largest groups of the whole span, and folds the rest into rows marked other.")
    ] = None,
    origin: Annotated[
        Origin | None, argument("Answers from this origin alone, instead of the best one for each day.")
    ] = None,
    compare: Annotated[Comparison | None, argument("Gives each row the `previous` figures of this span.")] = None,
    first: First = None,
    after: After = None,
) -> tuple[report.Question, Page]:
    question = report.Question(
        during=span_of(during),
        interval=interval,
        group_by=tuple(group_by or ()),
        where=filter_of(where),
        order_by=order_by and order_by.lower(),
        ascending=bool(ascending),
        fill=bool(fill),
        top=top,
        origin=origin,
        unit_depth=unit_depth,
        compare=compare,
    )
    return question, Page(first, after)


def measures_of(context: Context) -> list[str]:
    return [name for name in context.fields if name in MEASURES]


@with_arguments_of(asking)
def usage(context: Asked, **arguments: Any) -> UsageReport:
    """Resource use of all clusters, in one shape."""
    question, page = asking(**arguments)
    return report.usage(context.query, question, measures_of(context), context.page(page.first, page.after))
