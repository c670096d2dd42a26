"""The fixed vocabularies. Their values are stored and served, so none may be renamed."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Self


@dataclass(frozen=True)
class SchedulerTraits:
    about: str
    # Other schedulers whose files its clusters hold too.
    runs_on: tuple[str, ...] = ()
    # Whether the queue "a.b" lies below "a", for filters and rates.
    has_dotted_queues: bool = False
    # Whether a job with no GPUs says 0. Otherwise a record that names none is taken to have none.
    counts_every_gpu: bool = False


class Scheduler(StrEnum):
    traits: SchedulerTraits

    def __new__(cls, name: str, traits: SchedulerTraits) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.traits = name, traits
        return member

    MOAB = "MOAB", SchedulerTraits("Moab Workload Manager, with or without the logs of Torque or PBS.", ("PBS",))
    LSF = "LSF", SchedulerTraits("IBM Spectrum LSF, OpenLava or volclava.")
    YARN = "YARN", SchedulerTraits("Apache Hadoop YARN.", has_dotted_queues=True)
    SLURM = "SLURM", SchedulerTraits("Slurm.", counts_every_gpu=True)
    PBS = "PBS", SchedulerTraits("Torque, PBS Pro or OpenPBS, without Moab.")

    def takes(self, file: "Scheduler") -> bool:
        """Whether a cluster of this scheduler can hold that one's files."""
        return file is self or file in self.traits.runs_on


@dataclass(frozen=True)
class OriginTraits:
    about: str
    # Whether its runs say what they used over time, and neither the cores that they held nor what they asked for.
    has_usage_alone: bool = False
    # Whether two copies of a figure may each hold other attributes, and so complete each other.
    has_attributes: bool = False


class Origin(StrEnum):
    """A kind of source. The order here is the default order of preference between them."""

    traits: OriginTraits

    def __new__(cls, name: str, traits: OriginTraits) -> Self:
        member = str.__new__(cls, name)
        member._value_, member.traits = name, traits
        return member

    LSF_ACCT = "LSF_ACCT", OriginTraits("LSF's lsb.acct.")
    PBS_LOG = "PBS_LOG", OriginTraits("The accounting log of Torque or PBS.")
    SLURM_SACCT = "SLURM_SACCT", OriginTraits("Slurm's sacct.")
    YARN_APPS = "YARN_APPS", OriginTraits("YARN's list of applications.", has_usage_alone=True)
    MOAB_EVENTS = "MOAB_EVENTS", OriginTraits("Moab's event log.")
    MOAB_PROFILE = "MOAB_PROFILE", OriginTraits("Moab's credential profiles.", has_attributes=True)
    RTM_DAILY = "RTM_DAILY", OriginTraits("RTM's Daily Statistics.")


class Result(StrEnum):
    WAITING = "WAITING"
    RUNNING = "RUNNING"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"
    TIMEOUT = "TIMEOUT"
    OUT_OF_MEMORY = "OUT_OF_MEMORY"
    NODE_FAILURE = "NODE_FAILURE"
    PREEMPTED = "PREEMPTED"
    REQUEUED = "REQUEUED"
    UNKNOWN = "UNKNOWN"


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


def dimensions_from(source: ValueSource) -> tuple[Dimension, ...]:
    return tuple(dimension for dimension in Dimension if dimension.traits.source is source)


FILTERS = tuple(dimension for dimension in Dimension if dimension.traits.can_filter)


class Interval(StrEnum):
    HOUR = "HOUR"
    DAY = "DAY"
    WEEK = "WEEK"
    MONTH = "MONTH"
    QUARTER = "QUARTER"
    YEAR = "YEAR"
