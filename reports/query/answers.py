"""What the types of all answers share.

A report returns the very types that GraphQL serves, so each field is declared once, with its meaning.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, StrEnum
from typing import TYPE_CHECKING, Any, TypeVar

import strawberry

from ...model.dimensions import Dimension
from ...model.enums import Interval, Result
from ...model.questions import WarningCode
from ...model.schedulers import Origin, Scheduler
from .measures import MEASURES

_Class = TypeVar("_Class", bound=type)
# For each name: its type, and what `about` gives.
Fields = Mapping[str, tuple[Any, Any]]

# A field that was not asked for. It is null in GraphQL, and REST leaves it out.
NOT_ASKED: Any = strawberry.UNSET

if TYPE_CHECKING:
    # A list to GraphQL. For CSV they are made as they are written.
    Rows = Iterable

    class MeasureName(StrEnum): ...

else:
    Rows = list
    MeasureName = StrEnum("Measure", {name.upper(): name.upper() for name in MEASURES})


def about(description: str, **options: Any) -> Any:
    return strawberry.field(description=description, **options)


def warnings_field() -> Any:
    return about("What makes this answer incomplete or surprising.")


def next_page() -> Any:
    return about("Pass this as `after` for the next page. Null on the last.")


@strawberry.type(name="Warning", description="Something that the reader of an answer must know.")
class AnswerWarning:
    code: str = about("Stable. /v1/catalog lists the codes, and which of them make an answer incomplete.")
    message: str = about("The cause and the remedy, for a person.")
    cluster: str | None = about("The cluster that it is about, if only one.")

    @property
    def is_incomplete(self) -> bool:
        return WarningCode[self.code].incomplete


def warning(code: WarningCode, message: str, cluster: str | None = None) -> AnswerWarning:
    return AnswerWarning(code=code.name, message=message, cluster=cluster)


def distinct(warnings: Iterable[AnswerWarning]) -> list[AnswerWarning]:
    return list({(each.code, each.message, each.cluster): each for each in warnings}.values())


class Report:
    """An answer with rows. Each kind declares these again, with its own row and its own words."""

    rows: Any
    warnings: list[AnswerWarning]
    next: str | None = None
    # The fields that CSV shows, if not all.
    columns: Sequence[str] | None = None
    # The same rows in batches, each with an array for each field. Read these or the rows, not both.
    tables: Iterable[Mapping[str, Any]] | None = None


def with_fields(fields: Fields, after: str | None = None) -> Callable[[_Class], _Class]:
    """Give a class the fields that follow from a declaration, after one of its own or else first."""

    def add(kind: _Class) -> _Class:
        own = list(kind.__annotations__.items())
        place = 0 if after is None else list(kind.__annotations__).index(after) + 1
        added = [(name, annotation) for name, (annotation, _) in fields.items()]
        kind.__annotations__ = dict(own[:place] + added + own[place:])
        for name, (_, field) in fields.items():
            setattr(kind, name, field)
        return kind

    return add


def dimension_fields(dimensions: Iterable[Dimension] = Dimension) -> Fields:
    """For a row of groups. `dimension_values` fills them."""
    return {
        each.lower(): (
            each.traits.values | None,
            about(f"{each.traits.about} Null unless grouped by.", default=NOT_ASKED),
        )
        for each in dimensions
    }


def dimension_values(group_by: Sequence[Dimension], keys: Sequence[str | None]) -> dict[str, Any]:
    return {dimension.lower(): key for dimension, key in zip(group_by, keys, strict=True)}


_MEASURE_MEANINGS = {name: f"{measure.about} Unit: {measure.unit}." for name, measure in MEASURES.items()}


def measure_fields() -> Fields:
    return {
        name: ((int if measure.whole else float) | None, about(_MEASURE_MEANINGS[name], default=NOT_ASKED))
        for name, measure in MEASURES.items()
    }


def publish(kind: type[Enum], description: str, members: Mapping[Any, str]) -> None:
    """Make one of our enums a GraphQL enum, with a description of each value."""
    published: Any = strawberry.enum(kind, description=description)
    for value in published.__strawberry_definition__.values:
        value.description = members[kind[value.name]]


publish(Dimension, "What usage can be grouped by.", {each: each.traits.about for each in Dimension})
publish(Scheduler, "The software that runs a cluster.", {each: each.traits.about for each in Scheduler})
publish(
    Origin, "A kind of source. For each cluster and day, one answers.", {each: each.traits.about for each in Origin}
)
publish(
    MeasureName,
    "One value for each measure of UsageRow.",
    {each: _MEASURE_MEANINGS[each.lower()] for each in MeasureName},
)
publish(
    Interval,
    "The length of a time bucket, in the report's zone.",
    {
        Interval.HOUR: "An hour of the local clock.",
        Interval.DAY: "A local day: 23 or 25 hours when the clocks change.",
        Interval.WEEK: "Monday through Sunday.",
        Interval.MONTH: "A calendar month.",
        Interval.QUARTER: "A calendar quarter.",
        Interval.YEAR: "A calendar year.",
        Interval.FISCAL_QUARTER: "A quarter of the fiscal year.",
        Interval.FISCAL_YEAR: "A year from the month of the setting `fiscal_year_starts`.",
    },
)
publish(
    Result,
    "How a run ended, or its state when last seen.",
    {
        Result.WAITING: "Not started yet.",
        Result.RUNNING: "Started, and not seen to end.",
        Result.COMPLETED: "Ended well.",
        Result.FAILED: "Ended with an error.",
        Result.CANCELLED: "Stopped by its owner or an administrator.",
        Result.TIMEOUT: "Stopped at a time limit.",
        Result.OUT_OF_MEMORY: "Stopped at a memory limit.",
        Result.NODE_FAILURE: "Lost with its host.",
        Result.PREEMPTED: "Stopped for another job.",
        Result.REQUEUED: "Put back in the queue. It used resources, and is no submit and no end.",
        Result.UNKNOWN: "Ended, and the scheduler does not say how.",
    },
)
