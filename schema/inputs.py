"""The arguments that several reports share."""

from typing import Annotated

import strawberry

from ..model import limits, questions
from ..model.enums import Dimension, Result, Scheduler
from ..model.time import spans
from ..reports.query.dimensions import DIMENSIONS
from .basics import Moment, about, argument


def _optional(description: str) -> None:
    return about(description, default=strawberry.UNSET)


def _given(value: object) -> bool:
    return value is not None and value is not strawberry.UNSET


@strawberry.input(description="since is included, until is not. With neither, and no period: everything stored.")
class Span:
    since: Moment | None = _optional("The first moment that is included.")
    until: Moment | None = _optional("The first moment that is not included.")
    through: Moment | None = _optional("Instead of until: the last day that is included.")
    period: str | None = _optional(f"Instead of since, until and through: {spans.PERIODS}.")
    timezone: str | None = _optional("An IANA name. Default: the service's reporting zone.")


def _any_of(dimension: Dimension) -> None:
    return _optional(DIMENSIONS[dimension].about)


@strawberry.input(description="Each field excludes by itself. Rows whose key is null stay.")
class Exclusion:
    cluster: list[str] | None = _any_of(Dimension.CLUSTER)
    scheduler: list[Scheduler] | None = _any_of(Dimension.SCHEDULER)
    queue: list[str] | None = _any_of(Dimension.QUEUE)
    user: list[str] | None = _any_of(Dimension.USER)
    group: list[str] | None = _any_of(Dimension.GROUP)
    account: list[str] | None = _any_of(Dimension.ACCOUNT)
    qos: list[str] | None = _any_of(Dimension.QOS)
    result: list[Result] | None = _any_of(Dimension.RESULT)
    host: list[str] | None = _any_of(Dimension.HOST)
    application: list[str] | None = _any_of(Dimension.APPLICATION)
    person: list[str] | None = _any_of(Dimension.PERSON)
    unit: list[str] | None = _any_of(Dimension.UNIT)


@strawberry.input(
    description="Each list means any of, and an empty one matches nothing; the fields combine with and. "
    "A YARN queue or a unit includes those below it."
)
class Filter(Exclusion):
    not_: Exclusion | None = about("Leave out.", name="not", default=strawberry.UNSET)


During = Annotated[Span | None, argument("The span of time. Default: everything stored.")]
GroupBy = Annotated[list[Dimension] | None, argument("One row for each combination of these.")]
Where = Annotated[Filter | None, argument("Which records count. Default: all.")]
UnitDepth = Annotated[int | None, argument("Cuts UNIT paths to this many levels. Default: whole paths.")]
Partition = Annotated[str | None, argument("YARN's node label. Default: the default partition.")]
First = Annotated[
    int | None, argument(f"Rows in the page: {limits.PAGE_DEFAULT.value:,} by default, {limits.PAGE.value:,} at most.")
]
After = Annotated[str | None, argument("The `next` of the page before.")]


def span_of(during: Span | None) -> spans.Span:
    return spans.Span(**{name: value for name, value in vars(during).items() if _given(value)} if during else {})


def filter_of(where: Filter | None) -> questions.Filter:
    def lists(fields: Exclusion | None) -> dict[Dimension, tuple[str, ...]]:
        found = {dimension: getattr(fields, dimension.lower(), None) for dimension in Dimension}
        return {dimension: tuple(map(str, names or ())) for dimension, names in found.items() if _given(names)}

    return questions.Filter(lists(where), lists(where.not_ if where else None))
