"""The fixed vocabularies. Their values are stored and served, so none may be renamed."""

from enum import StrEnum


class Scheduler(StrEnum):
    MOAB = "MOAB"
    LSF = "LSF"
    YARN = "YARN"
    SLURM = "SLURM"
    PBS = "PBS"


class Origin(StrEnum):
    """A kind of source. The order here is the default order of preference between them."""

    LSF_ACCT = "LSF_ACCT"
    PBS_LOG = "PBS_LOG"
    SLURM_SACCT = "SLURM_SACCT"
    YARN_APPS = "YARN_APPS"
    MOAB_EVENTS = "MOAB_EVENTS"
    MOAB_PROFILE = "MOAB_PROFILE"
    RTM_DAILY = "RTM_DAILY"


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


class Dimension(StrEnum):
    CLUSTER = "CLUSTER"
    SCHEDULER = "SCHEDULER"
    QUEUE = "QUEUE"
    USER = "USER"
    GROUP = "GROUP"
    ACCOUNT = "ACCOUNT"
    QOS = "QOS"
    RESULT = "RESULT"
    HOST = "HOST"
    APPLICATION = "APPLICATION"
    JOB_SIZE = "JOB_SIZE"
    PERSON = "PERSON"
    UNIT = "UNIT"


class Interval(StrEnum):
    HOUR = "HOUR"
    DAY = "DAY"
    WEEK = "WEEK"
    MONTH = "MONTH"
    QUARTER = "QUARTER"
    YEAR = "YEAR"
