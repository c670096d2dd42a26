"""The held jobs in a list of bjobs. bqueues counts them as pending, though they do not wait."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ...model.records import Record, Skipped
from ...model.samples import HELD_JOBS, Gauges, QueueState
from .rows import total

_HELD = "PSUSP"
_PENDING = frozenset({"PEND", "FWD_PEND", "WAIT"})
# The later columns of the plain table may be empty or hold blanks.
_PLAIN_HEADER = re.compile(r"^ *JOBID +USER +STAT +QUEUE ", re.MULTILINE)
_PLAIN_ROW = re.compile(r"^ *[0-9]+ +\S+ +([A-Z_]+) +(\S{1,500})", re.MULTILINE)

# Its STAT, its queue, and the slots that it asks for.
Job = tuple[str, str | None, int | None]


def held_sample(jobs: Iterable[Job], at: int) -> Gauges:
    """The whole cluster first, and then each queue that has a held job."""
    held: dict[str | None, list[int | None]] = defaultdict(list, {None: []})
    has_pending: set[str | None] = set()
    for state, queue, slots in jobs:
        for place in {None, queue}:
            if state == _HELD:
                held[place].append(slots)
            elif state in _PENDING:
                has_pending.add(place)
    states = (
        QueueState(queue, held_jobs=len(slots), held_cores=total(*slots), all_held=queue not in has_pending)
        if slots
        else QueueState(queue, held_jobs=0)
        for queue, slots in held.items()
    )
    return Gauges(HELD_JOBS, at, tuple(states))


def held_in_table(table: str, at: int) -> list[Record]:
    """Nothing, unless it is the plain table and has a held job."""
    jobs = [(state, queue, None) for state, queue in _PLAIN_ROW.findall(table)] if _PLAIN_HEADER.search(table) else []
    if not any(state == _HELD for state, _, _ in jobs):
        return []
    return [held_sample(jobs, at), Skipped("job without -json (only its hold is noted)", len(jobs))]
