"""The size of the cluster, in slots: `bhosts`."""

from collections.abc import Iterator
from typing import NamedTuple, TextIO

from ...model.records import Record
from ...model.samples import HOSTS, Gauges, QueueState, Size
from ..format import Hints
from .rows import Damaged, Row, Table, total

_TABLE = Table("bhosts", frozenset({"HOST_NAME", "STATUS", "MAX"}))
# These are closed only by the work that they have.
_CLOSED_BY_WORK = frozenset({"closed_full", "closed_excl", "closed_cu_excl", "closed_busy"})
_USABLE = _CLOSED_BY_WORK | {"ok"}
_DOWN = frozenset({"unavail", "unreach", "unlicensed"})
# Where LSF lists the jobs of a host that was removed.
_NO_HOST = "lost_and_found"

recognises = _TABLE.recognises


class Hosts(NamedTuple):
    state: QueueState
    down_slots: int | None

    def sizes(self, at: int) -> list[Size]:
        up = self.state.total_cores
        return [] if up is None else [Size(at, up, down_cores=self.down_slots)]


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    try:
        hosts = counted(text)
    except Damaged as damage:
        yield damage.record
        return
    yield Gauges(HOSTS, hints.at, (hosts.state,))
    yield from hosts.sizes(hints.at)


def counted(text: TextIO) -> Hosts:
    slots = down = running = reserved = blocked = 0
    for name, row in _TABLE.named_rows(text, "HOST_NAME"):
        usable = 0 if name == _NO_HOST else _usable_slots(row)
        slots, blocked = total(slots, usable), total(blocked, _blocked_slots(row, usable))
        down = total(down, 0 if name == _NO_HOST else _down_slots(row, usable))
        running, reserved = total(running, row.number("RUN")), total(reserved, row.number("RSV"))
    state = QueueState(allocated_cores=running, reserved_cores=reserved, total_cores=slots, blocked_cores=blocked)
    return Hosts(state, down)


def _down_slots(row: Row, usable: int | None) -> int | None:
    """None where MAX is a dash, as for a host that LSF has not yet reached."""
    most = row.number("MAX")
    return None if most is None or usable is None else max(0, most - usable)


def _blocked_slots(row: Row, usable: int | None) -> int:
    """A job that was preempted is suspended too, and another has its slots."""
    suspended = (row.number("SSUSP") or 0) + (row.number("USUSP") or 0)
    if usable is None:
        return suspended
    unused = max(0, usable - (row.number("RUN") or 0) - (row.number("RSV") or 0))
    return unused if row.cells.get("STATUS", "").lower() in _CLOSED_BY_WORK else min(unused, suspended)


def _usable_slots(row: Row) -> int | None:
    """None for a host with no limit on its slots."""
    status, most, running = row.cells.get("STATUS", "").lower(), row.number("MAX"), row.number("RUN")
    if status in _USABLE:
        return most
    if status in _DOWN:
        return 0
    if status.startswith("closed_"):
        # It takes no new jobs, and those that it has run on.
        return running
    # Without -w, "closed" does not say why.
    return most if most in (running, row.number("NJOBS")) else None
