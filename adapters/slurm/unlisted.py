"""Asks by id about the runs that are stored as running, and that sacct no longer lists.

`sacctmgr show runawayjobs` fixes a job by setting its end to its start, which no later window holds.
"""

import re
from collections.abc import Collection, Iterator

import polars as pl

from ...model.errors import Problem
from ...model.records import Record, Runs, SetAside
from ...model.schedulers import Origin
from ..runs import storable
from ..source import Poll, Shortfall
from .commands import sacct

_IDS_AT_ONCE = 500
# A saved file may have given any id, and sacct fails on one that Slurm cannot have.
_RAW_ID = re.compile(r"[1-9][0-9]{0,9}")
_LARGEST_ID = 2**32 - 3


def unended_keys(runs: Runs) -> list[str]:
    return pl.DataFrame(runs.table).filter(pl.col("ended_at").is_null())["key"].to_list()


def keys_beside(poll: Poll, listed: Collection[str]) -> set[str]:
    return {run.key for run in poll.running() if run.origin == Origin.SLURM_SACCT and run.key not in listed}


def records_of(poll: Poll, keys: set[str]) -> Iterator[Record]:
    """With --jobs, sacct looks at all time, and MaxQueryTimeRange does not apply."""
    raw_ids = {key.partition(":")[2] for key in keys}
    asked = sorted(raw_id for raw_id in raw_ids if _RAW_ID.fullmatch(raw_id) and int(raw_id) <= _LARGEST_ID)
    try:
        for first in range(0, len(asked), _IDS_AT_ONCE):
            for record in sacct(poll, f"--jobs={','.join(asked[first : first + _IDS_AT_ONCE])}"):
                yield from _about(record, keys)
    except Problem as problem:
        raise Shortfall(
            problem.code, f"Jobs that sacct no longer lists could not be asked for, and still count. {problem.message}"
        ) from None


def _about(record: Record, keys: set[str]) -> Iterator[Record]:
    """An id also finds the rest of its array, and jobs that had it years ago. Those would pass for whole days' logs."""
    if isinstance(record, Runs):
        if len(asked_for := pl.DataFrame(record.table).filter(pl.col("key").is_in(keys))):
            yield Runs(storable(asked_for))
    elif isinstance(record, SetAside) and record.key in keys:
        yield record
