"""Reads an accounting file: fields, then what earlier records say of them, then runs."""

import re
from collections.abc import Iterator
from typing import TextIO

import polars as pl
from polars import col

from ...model.plausibility import EARLIEST_LIKELY, LATEST
from ...model.records import Record, SetAside, Skipped, job_key
from ..format import Hints
from ..input.frames import map_ahead
from ..input.lines import Block, blocks
from ..neighbours import is_prose, span_of
from ..runs import checked_runs
from . import lost, outcomes
from .fields import fields_in
from .request import with_request
from .runs import mapped, with_times
from .state import LogState

# In any unit. The digits of the seconds come first.
_ANY_TIME = re.compile(r'(?:(?<=:)|(?<=_time": ))([1-3][0-9]{9})(?:[0-9]{3}){0,2}(?=[:,])')
# Later numbers, such as bytes of memory, can look like times.
_TIMES_IN_A_RECORD = 3

_IS_LOST = col("started_at").is_null() & outcomes.MAY_HAVE_RUN
_HAS_A_TIME = pl.coalesce("ended_at", "submitted_at").is_not_null()
_LIKELY_END = pl.when(col("ended_at").is_between(EARLIEST_LIKELY, LATEST - 1)).then("ended_at")


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    state = LogState(hints.carried)
    lost_attempts: list[lost.LostAttempt] = []

    # Only this step needs the blocks one at a time.
    def with_state(records: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        jobs = state.with_tasks_added(records.filter(col("fault").is_null()))
        lost_attempts.extend(_lost_attempts(jobs, state.last_end, hints))
        state.last_end = jobs.select(_LIKELY_END.drop_nulls().last()).item() or state.last_end
        return jobs, records.filter(col("fault").is_not_null())

    noted = map(with_state, map_ahead(_read_block, blocks(text)))
    for records in map_ahead(lambda block: _records(*block, hints), noted):
        yield from records
    yield from _skipped("task records (their CPU time is added to their jobs)", state.added_tasks)
    yield from _skipped("task records whose job's own record does not follow", state.tasks_without_job)
    yield from lost.findings(lost_attempts, hints.at)
    yield state.carry()


def _read_block(block: Block) -> pl.DataFrame:
    return with_times(fields_in(block))


def _lost_attempts(jobs: pl.DataFrame, last_end: int | None, hints: Hints) -> list[lost.LostAttempt]:
    if not jobs.select(_IS_LOST.any()).item():
        return []
    end_before = _LIKELY_END.forward_fill().fill_null(pl.lit(last_end, pl.Int64))
    attempts = jobs.with_columns(end_before=end_before, end_after=_LIKELY_END.backward_fill()).filter(_IS_LOST)
    return list(map(lost.LostAttempt._make, with_request(attempts, hints.settings)[lost.LostAttempt._fields].rows()))


def _records(jobs: pl.DataFrame, faulty: pl.DataFrame, hints: Hints) -> list[Record]:
    runs = jobs.filter(_HAS_A_TIME & ~_IS_LOST)
    is_inside = col("line").is_between(
        *jobs.select(first=col("line").min(), last=col("line").max()).fill_null(0).row(0)
    )
    described = faulty.select("line", "text", "fault", "job_id", "submitted_at", "is_cut", is_inside=is_inside)
    unreadable = [_set_aside(*row) for row in described.rows()]
    return [
        *checked_runs(mapped(runs, hints.settings), unreadable),
        *_skipped("attempt with no times", len(jobs) - len(runs)),
    ]


def _set_aside(
    line: int, text: str, fault: str, job_id: str | None, submitted_at: int | None, is_cut: bool, is_inside: bool
) -> SetAside:
    # A title or a prompt stands above or below the records.
    if not is_inside and text.count(":") < 3 and is_prose(text):
        return SetAside(line, "the line is no record", holds_usage=False)
    times = [int(seconds) * 1000 for seconds in _ANY_TIME.findall(text)[:_TIMES_IN_A_RECORD]]
    key = job_key(job_id, submitted_at) if job_id and submitted_at else None
    return SetAside(line, fault, key, around=span_of(*times), is_cut=is_cut)


def _skipped(kind: str, count: int) -> list[Skipped]:
    return [Skipped(kind, count)] if count else []
