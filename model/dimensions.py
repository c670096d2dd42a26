"""What usage is grouped and filtered by. The values are stored and served, so none may be renamed."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Self

from .enums import Result
from .schedulers import Scheduler

_RANGES = "in ranges like 01:00:00-05:00:00. The upper end is not included."


class ValueSource(Enum):
    """Where a dimension's value comes from."""

    CLUSTER = auto()
    # The field of Run that has the column's name. The roll-up keeps it, and `jobs` shows it.
    NAME = auto()
    # The run's other fields, by a rule of the store's.
    RUN = auto()
    # The people file, when a question is asked.
    PEOPLE = auto()


@dataclass(frozen=True)
class DimensionTraits:
    column: str
    about: str
    source: ValueSource = ValueSource.NAME
    # The type of its values.
    values: type[str] = str
    can_filter: bool = True


class Dimension(StrEnum):
    """What usage can be grouped by. The filters, the budgets' filters and the fields of rows follow from this."""

    traits: DimensionTraits

    def __new__(cls, name: str, traits: DimensionTraits) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.traits = name, traits
        return member

    CLUSTER = "CLUSTER", DimensionTraits("cluster", "The cluster, as it was named at import.", ValueSource.CLUSTER)
    SCHEDULER = "SCHEDULER", DimensionTraits("scheduler", "The cluster's scheduler.", ValueSource.CLUSTER, Scheduler)
    QUEUE = "QUEUE", DimensionTraits("queue", "The queue; Moab's class.")
    USER = "USER", DimensionTraits("user_name", "The login that the job ran as.")
    GROUP = "GROUP", DimensionTraits("group_name", "The Unix group; LSF's user group.")
    ACCOUNT = "ACCOUNT", DimensionTraits("account", "The account that is charged; LSF's project.")
    QOS = "QOS", DimensionTraits("qos", "The quality of service; LSF's service class.")
    RESULT = "RESULT", DimensionTraits("result", "How the run ended, or its state.", ValueSource.RUN, Result)
    HOST = (
        "HOST",
        DimensionTraits(
            "host", "The execution host. Time is split by slots, and counts go to the first host.", ValueSource.RUN
        ),
    )
    APPLICATION = "APPLICATION", DimensionTraits("application", "LSF's application profile; YARN's application type.")
    JOB_SIZE = (
        "JOB_SIZE",
        DimensionTraits(
            "job_size",
            "Allocated cores, in powers of two: 1, 2, 3-4, 5-8 and so on.",
            ValueSource.RUN,
            can_filter=False,
        ),
    )
    PERSON = (
        "PERSON",
        DimensionTraits(
            "person", "Who is behind the login, by the people file; else the login itself.", ValueSource.PEOPLE
        ),
    )
    UNIT = (
        "UNIT",
        DimensionTraits("unit", "The path of the account's or login's unit, by the people file.", ValueSource.PEOPLE),
    )
    GPU_MODEL = (
        "GPU_MODEL",
        DimensionTraits("gpu_model", "The model of a run's GPUs, as the scheduler names it. Several are joined by +."),
    )
    RUN_TIME = (
        "RUN_TIME",
        DimensionTraits("run_time", f"How long the whole run ran, {_RANGES}", ValueSource.RUN, can_filter=False),
    )
    WAIT_TIME = (
        "WAIT_TIME",
        DimensionTraits("wait_time", f"How long it waited to start, {_RANGES}", ValueSource.RUN, can_filter=False),
    )


def dimensions_from(source: ValueSource) -> tuple[Dimension, ...]:
    return tuple(dimension for dimension in Dimension if dimension.traits.source is source)


DURATIONS = (Dimension.RUN_TIME, Dimension.WAIT_TIME)
FILTERS = tuple(dimension for dimension in Dimension if dimension.traits.can_filter)
