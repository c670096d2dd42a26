"""What usage can be grouped and filtered by."""

from typing import NamedTuple

from ...model.enums import Dimension
from ...model.errors import Code, Problem


class Described(NamedTuple):
    column: str
    about: str


DIMENSIONS = {
    Dimension.CLUSTER: Described("cluster", "The cluster, as it was named at import."),
    Dimension.SCHEDULER: Described("scheduler", "The cluster's scheduler."),
    Dimension.QUEUE: Described("queue", "The queue; Moab's class."),
    Dimension.USER: Described("user_name", "The login that the job ran as."),
    Dimension.GROUP: Described("group_name", "The Unix group; LSF's user group."),
    Dimension.ACCOUNT: Described("account", "The account that is charged; LSF's project."),
    Dimension.QOS: Described("qos", "The quality of service; LSF's service class."),
    Dimension.RESULT: Described("result", "How the run ended, or its state."),
    Dimension.HOST: Described("host", "The execution host. Time is split by slots, and counts go to the first host."),
    Dimension.APPLICATION: Described("application", "LSF's application profile; YARN's application type."),
    Dimension.JOB_SIZE: Described("job_size", "Allocated cores, in powers of two: 1, 2, 3-4, 5-8 and so on."),
    Dimension.PERSON: Described("person", "Who is behind the login, by the people file; else the login itself."),
    Dimension.UNIT: Described("unit", "The path of the account's or login's unit, by the people file."),
}


# Not stored: the people file gives them when a question is asked.
OF_PEOPLE = {Dimension.PERSON, Dimension.UNIT}


def column_of(dimension: Dimension) -> str:
    return DIMENSIONS[dimension].column


def checked_grouping(group_by: tuple[Dimension, ...]) -> tuple[Dimension, ...]:
    if len(set(group_by)) < len(group_by):
        raise Problem(Code.INVALID_ARGUMENT, "groupBy names a dimension twice. Name each one once.")
    return group_by
