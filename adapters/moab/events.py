"""Moab's event logs, stats/events.*: one line for each event."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TextIO

import msgspec

from ...model import limits
from ...model.plausibility import LATEST, LONGEST_KEY
from ...model.records import Carry, Change, ChangeKind, Record, Run, Runs, SetAside, Skipped, job_key
from ...model.schedulers import Origin, Scheduler
from ..format import Format, Hints, whole_lines
from ..input.bad_record import BadRecord
from ..input.lines import lines
from ..neighbours import is_prose, span_of
from ..unended import noticing_a_cut
from .event_fields import fields_of, legible_time
from .event_jobs import STOPS, Copy, Job, Jobs
from .event_mapping import event_of
from .event_runs import Attempt, checked_attempts, checked_corrections

# HH:MM:SS EPOCH[:EVENTID] OBJECTTYPE OBJECTID EVENT
_HEAD = re.compile(
    r"\s*+[0-9]{2}:[0-9]{2}:[0-9]{2}\s++([0-9]{9,10})(?::[0-9]++)?"
    r"\s++([A-Za-z]++)\s++(\S++)\s++([A-Za-z][A-Za-z_]{0,39})(?:\s++|$)"
)
# Other events of a job only bring its details up to date, so little is lost if one cannot be read.
_NEEDED = {"JOBSUBMIT", "JOBSTART", *STOPS}
# These may lie in an earlier day's file than the end of the run that they shorten.
_MARKS = {"JOBPREEMPT": ChangeKind.PAUSE, "JOBRESUME": ChangeKind.RESUMPTION}
_LONGEST_LINE = limits.RECORD_BYTES.value
# Making a table has a fixed cost, so each holds the runs of this much text, or of this many lines.
BATCH_CHARACTERS, _BATCH_LINES = 16 << 20, 50_000


def recognises(head: str) -> bool:
    return any(map(_HEAD.match, head.split("\n")))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    try:
        jobs = Jobs(*msgspec.json.decode(hints.carried or "[0,[]]", type=tuple[int, list[Job]]))
    except msgspec.DecodeError:
        jobs = Jobs(0, [])
        yield SetAside(None, "the saved list of open jobs cannot be read, so they count again from their next event")

    batch, characters, has_banner = _Batch(), 0, False
    for number, line in enumerate(lines(text), 1):
        head = _HEAD.match(line)
        if head:
            _take_event(jobs, head, number, batch)
        elif line.strip() and (jobs.now or line[0].isdigit()):
            batch.add_undated(number, "the line does not start with a time, an object and an event", line, jobs.now)
        elif line.strip():
            has_banner = True
        characters += len(line)
        if characters >= BATCH_CHARACTERS or number % _BATCH_LINES == 0:
            yield from batch.records()
            batch, characters = _Batch(), 0

    if has_banner and not jobs.now:
        batch.set_aside.append(SetAside(None, "no line is a Moab event"))
    batch.add(jobs.unfinished(), None)
    yield from batch.records()
    remembered = sorted(jobs.remembered(), key=lambda job: (job.submitted_at, job.job_id))
    yield Carry(msgspec.json.encode((jobs.now, remembered)).decode())


class _Batch:
    """What has come of some lines."""

    def __init__(self) -> None:
        self.set_aside: list[SetAside] = []
        self.skipped = Counter[str]()
        self.changes: list[Change] = []
        # The places in `set_aside` of the lines since the last event that show no time.
        self.undated: list[int] = []
        self._attempts: list[tuple[int | None, Attempt]] = []
        self._corrections: list[tuple[int | None, Run]] = []

    def add(self, copies: Iterable[Copy], line: int | None) -> None:
        for copy in copies:
            if isinstance(copy, Attempt):
                self._attempts.append((line, copy))
            else:
                self._corrections.append((line, copy))

    def add_undated(self, number: int, cause: str, line: str, now: int) -> None:
        """Prose is taken to stand below the log, until an event follows it."""
        record = SetAside(number, cause, around=span_of(now), is_cut=_is_cut(line))
        self.undated.append(len(self.set_aside))
        self.set_aside.append(record._replace(holds_usage=False, is_cut=False) if is_prose(line) else record)

    def date(self, next_event_at: int) -> None:
        for place in self.undated:
            record = self.set_aside[place]
            around = span_of(*record.around or (), next_event_at)
            self.set_aside[place] = record._replace(around=around, holds_usage=True)
        self.undated.clear()

    def records(self) -> Iterator[Record]:
        checked = [*checked_attempts(self._attempts), *checked_corrections(self._corrections)]
        yield from (record for record in checked if isinstance(record, Runs))
        yield from self.changes
        impossible = [record for record in checked if isinstance(record, SetAside)]
        # A job that is still open at the end has no line.
        yield from sorted(impossible + self.set_aside, key=lambda record: (record.line is None, record.line or 0))
        yield from (Skipped(kind, count) for kind, count in self.skipped.items())


def _take_event(jobs: Jobs, head: re.Match[str], number: int, batch: _Batch) -> None:
    epoch, object_type, job_id, name = head.groups()
    at, name, line = int(epoch) * 1000, name.upper(), head.string
    if not 0 < at < LATEST:
        batch.add_undated(number, "the event has a time before 1970 or after 2099", line, jobs.now)
        return
    if batch.undated:
        batch.date(at)

    event = None
    if object_type.lower() == "job":
        payload, has_line_end = line[head.end() :].rstrip(), line[-1] in "\r\n"
        try:
            if len(line) > _LONGEST_LINE:
                raise BadRecord(f"is over {_LONGEST_LINE >> 20} MiB long")
            event = event_of(name, at, job_id, fields_of(payload, has_line_end))
        except BadRecord as fault:
            if name in _NEEDED or not has_line_end:
                _take_lost_event(jobs, head, number, batch, fault)
                return

    if at > jobs.now:
        jobs.now = at
    if event is None:
        batch.skipped[name] += 1
    elif event.is_array_parent:
        batch.skipped["array parent"] += 1
        batch.add(jobs.retract(event), number)
    else:
        batch.add(jobs.take(event), number)
        if name in _MARKS and len(job_id) <= LONGEST_KEY:
            batch.changes.append(Change(Origin.MOAB_EVENTS, job_id, _MARKS[name], at))


def _take_lost_event(jobs: Jobs, head: re.Match[str], number: int, batch: _Batch, fault: BadRecord) -> None:
    epoch, _, job_id, name = head.groups()
    job_id, name, line = job_id[:80], name.upper(), head.string
    payload = line[head.end() :].rstrip()
    submitted_at = legible_time(payload, "SUBMITTIME")
    key = job_key(job_id, submitted_at) if submitted_at else None
    if submitted_at and name in STOPS:
        batch.add(jobs.abandon(job_id, submitted_at), number)
    # Answers warn until a run ends at this time. A last line that only opens a run is no run's end.
    end = (name == "JOBEND" and legible_time(payload, "COMPLETETIME")) or int(epoch) * 1000
    record = SetAside(number, f"the {name} of job {job_id} {fault}", key, end, is_cut=_is_cut(line))
    if (record.is_cut and name not in STOPS) or end >= LATEST:
        record = record._replace(at=None, around=span_of(submitted_at, int(epoch) * 1000))
    batch.set_aside.append(record)


def _is_cut(line: str) -> bool:
    """A line that is too long comes without its end, wherever it stands."""
    return line[-1] not in "\r\n" and len(line) <= _LONGEST_LINE


FORMAT = Format(
    "moab-events",
    Scheduler.MOAB,
    "An event log from Moab's stats folder, positional or key=value.",
    recognises,
    noticing_a_cut(read),
    whole=whole_lines,
    holds_only_runs=True,
)
