"""What one reply says of the queues, in the shape in which replies are merged."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .application import GPU
from .documents import Members, amount, members, objects

# By the names of QueueState's fields.
Amounts = dict[str, int | None]


class Place(NamedTuple):
    # None for the whole cluster, and for the default partition.
    queue: str | None = None
    partition: str | None = None


class Extent(NamedTuple):
    cores: int | None = None
    memory_mib: int | None = None


@dataclass
class Reading:
    rows: dict[Place, Amounts] = field(default_factory=dict[Place, Amounts])
    # Each queue's parent, by full names.
    parents: dict[str, str | None] = field(default_factory=dict[str, str | None])
    # The size of each partition. It is 0 for one without nodes.
    totals: dict[str | None, Extent] = field(default_factory=dict[str | None, Extent])
    # Whether the reply would have named any other partition.
    has_every_partition: bool = False
    # The size of all partitions together, where the reply states it.
    size: Extent = field(default_factory=Extent)
    # Those of all nodes that are up, where YARN knows GPUs as a resource.
    gpus: int | None = None
    # What is allocated and reserved in all partitions together, where the reply states it.
    held: Amounts = field(default_factory=Amounts)
    # Allocated and reserved in one sum, which is all that Capacity says up to 2.7.
    used: dict[Place, Extent] = field(default_factory=dict[Place, Extent])
    enforcing_cores: set[str | None] = field(default_factory=set[str | None])


def amounts(source: Members, names: Mapping[str, str]) -> Amounts:
    return {ours: amount(source.get(theirs)) for ours, theirs in names.items()}


def extent(resource: Members) -> Extent:
    return Extent(amount(resource.get("vCores")), amount(resource.get("memory")))


def gpus_in(resource: Members) -> int | None:
    kinds = objects(members(resource, "resourceInformations").get("resourceInformation"))
    return next((amount(kind.get("value")) for kind in kinds if kind.get("name") == GPU), None)


def named(kind: str, resource: Extent) -> Amounts:
    return {f"{kind}_cores": resource.cores, f"{kind}_memory_mib": resource.memory_mib}


def total(parts: Iterable[int | None]) -> int | None:
    """A sum is unknown if any part is."""
    found = 0
    for part in parts:
        if part is None:
            return None
        found += part
    return found


def less(whole: Extent, part: Extent) -> Extent:
    return Extent(*(None if a is None or b is None else amount(a - b) for a, b in zip(whole, part, strict=True)))


def summed_cores(cores: int | None, available: int | None, is_capacity: bool) -> int | None:
    """YARN's sum of booked and available vcores, if that is how many there are.

    Capacity shows none available once it is over-committed or out of memory, and old releases reckon with a
    cluster of one vcore.
    """
    return None if is_capacity and (not available or cores == 1) else amount(cores)
