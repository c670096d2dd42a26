"""The state of the queues: `bqueues`. Its counts are slots and not jobs, except for PJOBS."""

from collections.abc import Iterator
from typing import TextIO

from ...model.records import Record
from ...model.samples import Gauges, QueueState
from ..format import Hints
from .rows import Damaged, Table, total

_TABLE = Table("bqueues", frozenset({"QUEUE_NAME", "RUN"}))
_COLUMNS = {
    "allocated_cores": "RUN",
    "pending_cores": "PEND",
    "reserved_cores": "RSV",
    "blocked_cores": "SUSP",
    "waiting_jobs": "PJOBS",
}

recognises = _TABLE.recognises


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    try:
        yield Gauges("bqueues", hints.at, states(text))
    except Damaged as damage:
        yield damage.record


def states(text: TextIO) -> tuple[QueueState, ...]:
    """The whole cluster first."""
    queues = [
        QueueState(name)._replace(**{field: row.number(column) for field, column in _COLUMNS.items()})
        for name, row in _TABLE.named_rows(text, "QUEUE_NAME")
    ]
    sums = {field: total(*(getattr(queue, field) for queue in queues)) for field in _COLUMNS}
    return QueueState()._replace(**sums), *queues
