"""The size of the cluster, in slots: `bhosts`."""

from collections.abc import Iterator
from typing import TextIO

from ...model.records import Record
from ...model.samples import Gauges, QueueState, Size
from ..format import Hints
from .rows import Damaged, Row, Table, total

_TABLE = Table("bhosts", frozenset({"HOST_NAME", "STATUS", "MAX"}))
# These are closed only by the work that they have.
_USABLE = frozenset({"ok", "closed_full", "closed_excl", "closed_cu_excl", "closed_busy"})
_DOWN = frozenset({"unavail", "unreach", "unlicensed"})
# Where LSF lists the jobs of a host that was removed.
_NO_HOST = "lost_and_found"

recognises = _TABLE.recognises


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    try:
        cluster = state(text)
    except Damaged as damage:
        yield damage.record
        return
    yield Gauges("bhosts", hints.at, (cluster,))
    if cluster.total_cores is not None:
        yield Size(hints.at, cluster.total_cores)


def state(text: TextIO) -> QueueState:
    slots = running = reserved = 0
    for name, row in _TABLE.named_rows(text, "HOST_NAME"):
        slots = total(slots, 0 if name == _NO_HOST else _usable_slots(row))
        running, reserved = total(running, row.number("RUN")), total(reserved, row.number("RSV"))
    return QueueState(allocated_cores=running, reserved_cores=reserved, total_cores=slots)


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
    return most if most == running else None
