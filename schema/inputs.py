"""The arguments that several reports share."""

from types import GenericAlias
from typing import Annotated, Any

import strawberry

from ..model import limits, questions
from ..model.dimensions import FILTERS, Dimension
from ..model.time import spans
from ..reports.query.answers import Fields, about, with_fields
from ..reports.query.filters import check_name_count
from .scalars import Moment


def argument(description: str) -> Any:
    return strawberry.argument(description=description)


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


def _lists_of_names() -> Fields:
    return {
        each.lower(): (GenericAlias(list, each.traits.values) | None, _optional(each.traits.about)) for each in FILTERS
    }


@strawberry.input(description="Each field excludes by itself. Rows whose key is null stay.")
@with_fields(_lists_of_names())
class Exclusion:
    pass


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

    only, excluded = lists(where), lists(where.not_ if where else None)
    check_name_count(sum(map(len, (*only.values(), *excluded.values()))))
    return questions.Filter(only, excluded)
