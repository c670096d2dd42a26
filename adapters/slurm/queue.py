"""What runs and what waits in each partition: `squeue`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TextIO

from ...model.errors import quoted
from ...model.records import Record
from ...model.samples import Gauges, QueueState
from ..format import Hints
from ..input.bad_record import BadRecord
from .arrays import is_cut, tasks_in
from .table import Damaged, Table
from .values import count

FORMAT = "%i|%P|%T|%C|%r"

_TABLE = Table(
    titles={
        **dict.fromkeys(("jobid", "jobarrayid"), "id"),
        **dict.fromkeys(("state", "st", "statecompact"), "state"),
        **dict.fromkeys(("cpus", "numcpus"), "cpus"),
        **dict.fromkeys(("reason", "nodelist(reason)", "reasonlist"), "reason"),
        "partition": "partition",
    },
    is_header=lambda cells: "JOBID" in cells and "PARTITION" in cells and ("STATE" in cells or "ST" in cells),
    known={
        re.compile(r"[0-9][^|]*\|[^|]+\|[A-Z_]+\|[0-9]+\|[A-Za-z][^|]*"): (
            *("JobID", "Partition", "State", "NumCPUs", "Reason"),
        ),
        # As Prometheus's Slurm exporters ask for it.
        re.compile(r"[0-9][^|]*(?:\|[^|]*){3}\|[A-Z_]+\|[0-9-]+\|[0-9]+\|[^|]*cpu=[^|]*"): (
            *("JobID", "Account", "UserName", "Partition", "State", "NumNodes", "NumCPUs", "tres-alloc"),
        ),
    },
)
_STATE = re.compile(r"[A-Z_]+")
# A suspended job has given its CPUs back, and a completing one is doing so.
_RUNNING = frozenset({"RUNNING", "R", "CONFIGURING", "CF", "STOPPED", "ST", "SIGNALING", "SI", "RESIZING", "RS"})
_PENDING = frozenset({"PENDING", "PD"})
# These could not start on an empty cluster either.
_NOT_READY = re.compile(r"held|hold|dependency|begintime", re.IGNORECASE)

recognises = _TABLE.recognises


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    try:
        yield Gauges("squeue", hints.at, states(text, hints.columns))
    except Damaged as damage:
        yield damage.record


def states(text: TextIO, columns: Sequence[str] = (), partitions: Sequence[str] = ()) -> tuple[QueueState, ...]:
    """The whole cluster first. A job that waits in several partitions counts in each, and once in the cluster."""
    sums: dict[str | None, Counter[str]] = defaultdict(Counter, {name: Counter() for name in (None, *partitions)})
    has_cores = True
    for line, row in _TABLE.rows(text, columns):
        try:
            amounts = _amounts(row)
        except BadRecord as error:
            raise Damaged(line, str(error)) from None
        has_cores = "cpus" in row
        for name in (None, *filter(None, row.get("partition", "").split(","))):
            sums[name].update(amounts)
    return tuple(
        QueueState(
            name,
            running_jobs=total["running_jobs"],
            waiting_jobs=total["waiting_jobs"],
            allocated_cores=total["allocated_cores"] if has_cores else None,
            pending_cores=total["pending_cores"] if has_cores else None,
        )
        for name, total in sums.items()
    )


def _amounts(row: dict[str, str]) -> dict[str, int]:
    state, job_id, cores = row.get("state", ""), row.get("id", ""), count(row.get("cpus", "")) or 0
    if not _STATE.fullmatch(state):
        raise BadRecord(f"{quoted(state)} is not a job's state")
    if state in _RUNNING:
        return {"running_jobs": 1, "allocated_cores": cores}
    if state not in _PENDING or _NOT_READY.search(row.get("reason", "")):
        return {}
    if is_cut(job_id):
        raise BadRecord(f"the list of tasks in {quoted(job_id)} is cut short; run squeue with --array")
    jobs = tasks_in(job_id) if "[" in job_id else 1
    return {"waiting_jobs": jobs, "pending_cores": jobs * cores}
