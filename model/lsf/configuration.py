"""What LSF says about its own set-up. A snapshot of each topic is a tuple of one of these."""

from enum import StrEnum

from msgspec import Struct

from ..samples import Topic


class Listing(StrEnum):
    """The source of a snapshot."""

    LSB_PARAMS = "lsb.params"
    BPARAMS_ALL = "bparams -a"
    BPARAMS_LONG = "bparams -l"
    BHOSTS = "bhosts -s"
    LSHOSTS = "lshosts -s"
    LSLOAD = "lsload -s"
    POOLS_SHORT = "bresources -g"
    POOLS_LONG = "bresources -g -l"
    BSLA = "bsla"

    @property
    def topic(self) -> Topic:
        if self in (Listing.LSB_PARAMS, Listing.BPARAMS_ALL, Listing.BPARAMS_LONG):
            return Topic.PARAMETERS
        if self in (Listing.BHOSTS, Listing.LSHOSTS, Listing.LSLOAD):
            return Topic.SHARED_RESOURCES
        return Topic.RESOURCE_POOLS


class Parameter(Struct, frozen=True, omit_defaults=True):
    name: str
    # None if it is not set.
    value: str | None = None
    # All that must be true for the value to hold: "time(8:00-9:00) and not time(20:00-6:00)".
    condition: str | None = None


class Instance(Struct, frozen=True, omit_defaults=True):
    """A shared resource, as one set of hosts has it."""

    name: str
    hosts: tuple[str, ...]
    # From bhosts.
    available: float | None = None
    reserved: float | None = None
    # From lshosts or lsload: a number, or else a string.
    total: float | None = None
    value: str | None = None


class Consumer(Struct, frozen=True, omit_defaults=True):
    """An SLA's part in a pool."""

    name: str
    guaranteed: float | None = None
    used: float | None = None
    total_used: float | None = None


class Pool(Struct, frozen=True, omit_defaults=True):
    """Figures are in the pool's own unit, which its type names."""

    name: str
    type: str | None = None
    # What stands in brackets after the type.
    unit: str | None = None
    status: str | None = None
    total: float | None = None
    free: float | None = None
    guaranteed: float | None = None
    used: float | None = None
    distribution: str | None = None
    loan_policies: str | None = None
    host_selection: str | None = None
    consumers: tuple[Consumer, ...] = ()
