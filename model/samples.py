"""States at one moment. Schedulers keep no history of these, so we do.

As in `records`, instants are Unix milliseconds and None means unknown.
"""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct


class QueueState(NamedTuple):
    # None for the whole cluster.
    queue: str | None = None
    # None where the scheduler has none, and for YARN's default partition.
    partition: str | None = None
    parent: str | None = None
    leaf: bool = True

    running_jobs: int | None = None
    # Jobs that could start and have not.
    waiting_jobs: int | None = None
    # Allocated never includes reserved. Totals are given for the whole cluster only, and count what is up.
    allocated_cores: int | None = None
    reserved_cores: int | None = None
    pending_cores: int | None = None
    total_cores: int | None = None
    allocated_memory_mib: int | None = None
    reserved_memory_mib: int | None = None
    pending_memory_mib: int | None = None
    total_memory_mib: int | None = None
    allocated_containers: int | None = None
    reserved_containers: int | None = None
    pending_containers: int | None = None
    # Counters since the start of the sample's epoch.
    containers_allocated: int | None = None
    containers_released: int | None = None
    # Whether the scheduler holds work back for lack of cores, where it says so.
    enforces_cores: bool | None = None
    # Neither allocated nor reserved, and yet not free: kept by suspended jobs, or on hosts that their work has closed.
    blocked_cores: int | None = None
    # Only HELD_JOBS gives these. Other sources count such jobs as waiting.
    held_jobs: int | None = None
    held_cores: int | None = None
    # Whether every job that has not started is held.
    all_held: bool | None = None


# The source that names held jobs, and says nothing else.
HELD_JOBS = "held jobs"
# The source that knows best which cores are not free, when its output is imported by itself.
HOSTS = "bhosts"


class Gauges(NamedTuple):
    """Everything that one command or reply says about the queues. A queue that it leaves out is gone."""

    # The command or reply: "showq". Sources of one cluster describe the same queues, and are never added up.
    source: str
    at: int
    queues: tuple[QueueState, ...]
    # Changes when the counters start again.
    epoch: int | None = None


class Size(NamedTuple):
    """How much the whole cluster had up, over all its partitions; or one queue that has hosts of its own."""

    at: int
    cores: int | None
    memory_mib: int | None = None
    # Those of hosts that are down, drained or closed by an admin, and that no job holds.
    down_cores: int | None = None
    gpus: int | None = None
    queue: str | None = None


class Topic(StrEnum):
    STATISTICS = "STATISTICS"
    PARAMETERS = "PARAMETERS"
    SHARED_RESOURCES = "SHARED_RESOURCES"
    RESOURCE_POOLS = "RESOURCE_POOLS"


class Statistics(Struct, frozen=True):
    """Moab's cumulative statistics."""

    # When the counters started.
    since: int | None
    # By Moab's own names, from both of its elements. Moab leaves out those that are 0.
    attributes: dict[str, float]


class Snapshot(NamedTuple):
    """A whole document, which replaces the one before it from the same source."""

    topic: Topic
    source: str
    at: int
    # Each topic has its own shape, which msgspec can write as JSON.
    content: object


Sample = Gauges | Size | Snapshot
