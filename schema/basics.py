"""The scalars and enums that every report shares."""

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from enum import Enum
from typing import Any, NewType

import strawberry

from ..model.enums import Dimension, Interval, Origin, Result, Scheduler
from ..model.errors import Code, Problem
from ..reports.query.dimensions import DIMENSIONS


def about(description: str, **options: Any) -> Any:
    return strawberry.field(description=description, **options)


def argument(description: str) -> Any:
    return strawberry.argument(description=description)


def publish(kind: type[Enum], description: str, members: Mapping[Any, str]) -> None:
    """Make one of our enums a GraphQL enum, with a description of each value."""
    published: Any = strawberry.enum(kind, description=description)
    for value in published.__strawberry_definition__.values:
        value.description = members[kind[value.name]]


def rfc3339(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace("+00:00", "Z")


def _as_typed(value: object) -> str:
    """It is read later, when the report's zone is known."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise Problem(Code.INVALID_ARGUMENT, "A moment is a date, a date and time, or Unix seconds.")
    return str(value)


Moment = NewType("Moment", str)
SCALARS: dict[object, Any] = {
    Moment: strawberry.scalar(
        name="Moment",
        description="Input: a date, a date and time (read in the report's zone unless it has an offset), "
        "or Unix seconds. Output: RFC 3339.",
        serialize=rfc3339,
        parse_value=_as_typed,
    ),
    Decimal: strawberry.scalar(
        name="Decimal", description="An exact decimal number, as a string.", serialize=lambda number: f"{number:f}"
    ),
}

publish(Dimension, "What usage can be grouped by.", {name: entry.about for name, entry in DIMENSIONS.items()})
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
    },
)
publish(
    Scheduler,
    "The software that runs a cluster.",
    {
        Scheduler.MOAB: "Moab Workload Manager, with or without the logs of Torque or PBS.",
        Scheduler.LSF: "IBM Spectrum LSF, OpenLava or volclava.",
        Scheduler.YARN: "Apache Hadoop YARN.",
        Scheduler.SLURM: "Slurm.",
        Scheduler.PBS: "Torque, PBS Pro or OpenPBS, without Moab.",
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
publish(
    Origin,
    "A kind of source. For each cluster and day, one answers.",
    {
        Origin.LSF_ACCT: "LSF's lsb.acct.",
        Origin.PBS_LOG: "The accounting log of Torque or PBS.",
        Origin.SLURM_SACCT: "Slurm's sacct.",
        Origin.YARN_APPS: "YARN's list of applications.",
        Origin.MOAB_EVENTS: "Moab's event log.",
        Origin.MOAB_PROFILE: "Moab's credential profiles.",
        Origin.RTM_DAILY: "RTM's Daily Statistics.",
    },
)


@strawberry.type(name="Warning", description="Something that the reader of an answer must know.")
class AnswerWarning:
    code: str = about("Stable. /v1/catalog lists the codes, and which of them make an answer incomplete.")
    message: str = about("The cause and the remedy, for a person.")
    cluster: str | None = about("The cluster that it is about, if only one.")


def warnings() -> Any:
    return about("What makes this answer incomplete or surprising.")


def next_page() -> Any:
    return about("Pass this as `after` for the next page. Null on the last.")
