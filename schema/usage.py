"""The `usage` field."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import strawberry

from ..model.enums import Dimension, Interval, Origin, Result, Scheduler
from ..reports import usage as report
from ..reports.query.dimensions import DIMENSIONS
from ..reports.query.measures import MEASURES
from .basics import AnswerWarning, Moment, about, argument, next_page, publish, warnings
from .context import Info, selected
from .inputs import After, During, First, GroupBy, UnitDepth, Where, filter_of, span_of

if TYPE_CHECKING:

    class Measure(StrEnum): ...

else:
    Measure = StrEnum("Measure", {name.upper(): name.upper() for name in MEASURES})

_ABOUT = {name: f"{measure.about} Unit: {measure.unit}." for name, measure in MEASURES.items()}
publish(
    Measure, "One value for each measure of UsageRow.", {Measure(name.upper()): text for name, text in _ABOUT.items()}
)


class UsageRow:
    start: Moment | None = about("The start of the bucket, or of the span if that is later.")
    end: Moment | None = about("The end of the bucket, or of the span if that is earlier. Not included.")
    keys: list[str | None] = about("The values of the groupBy dimensions, in that order. Null is unattributed.")
    other: bool = about("True for the row that holds the groups which `top` left out.")


def _add_field(row: type, name: str, kind: type, description: str) -> None:
    row.__annotations__[name] = kind | None
    setattr(row, name, about(description))


def add_dimensions(row: type) -> None:
    for dimension, entry in DIMENSIONS.items():
        kind = {Dimension.SCHEDULER: Scheduler, Dimension.RESULT: Result}.get(dimension, str)
        _add_field(row, dimension.lower(), kind, f"{entry.about} Null unless grouped by.")


add_dimensions(UsageRow)
for _name, _measure in MEASURES.items():
    _add_field(UsageRow, _name, int if _measure.whole else float, _ABOUT[_name])
strawberry.type(UsageRow, description="One group in one bucket. A measure that is not known is null, never 0.")


@strawberry.type(description="Resource use, by bucket and group.")
class UsageReport:
    rows: list[UsageRow] = about("By bucket, then by rank.")
    total: UsageRow = about(
        "Over the whole span and all groups, whatever top and paging leave out. "
        "Its start and end are the resolved span."
    )
    next: str | None = next_page()
    origins: list[Origin] = about("The origins that answered.")
    warnings: list[AnswerWarning] = warnings()


def usage(
    info: Info,
    during: During = None,
    interval: Annotated[Interval | None, argument("The length of a bucket. Default: the whole span is one.")] = None,
    group_by: GroupBy = None,
    where: Where = None,
    order_by: Annotated[
        Measure | None, argument("Ranks groups, largest first. Rows sort by bucket, then by this. Default CORE_HOURS.")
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
    first: First = None,
    after: After = None,
) -> UsageReport:
    """Resource use of all clusters, in one shape."""
    question = report.Question(
        during=span_of(during),
        interval=interval,
        group_by=tuple(group_by or ()),
        where=filter_of(where),
        order_by=order_by.lower() if order_by else "core_hours",
        ascending=bool(ascending),
        fill=bool(fill),
        top=top,
        origin=origin,
        unit_depth=unit_depth,
    )
    measures = [name for name in selected(info) if name in MEASURES]
    return info.context.finish(report.usage(info.context.query, question, measures, info.context.page(first, after)))
