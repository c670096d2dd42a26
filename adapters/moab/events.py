"""Moab's event logs, stats/events.*: one line for each event."""

import re
from collections.abc import Iterator
from typing import TextIO

import msgspec

from ...model import limits
from ...model.enums import Scheduler
from ...model.plausibility import checked_run
from ...model.records import Carry, Record, SetAside, Skipped, job_key
from ..format import Format, Hints, OrderedReader, whole_lines
from .event_jobs import STOPS, Event, Job, Jobs
from .event_payload import Unreadable, legible_time, payload_of

_HEAD = re.compile(
    r"\s*+[0-9]{2}:[0-9]{2}:[0-9]{2}\s++(?P<epoch>[0-9]{9,10})(?::[0-9]++)?"
    r"\s++(?P<type>[A-Za-z]++)\s++(?P<id>\S++)\s++(?P<name>[A-Za-z][A-Za-z_]{0,39})(?:\s++|$)"
)
# Other events of a job only bring its details up to date, so little is lost if one cannot be read.
_NEEDED = {"JOBSUBMIT", "JOBSTART", *STOPS}
_LONGEST = limits.RECORD_BYTES.value
_YEAR_2100 = 4_102_444_800_000


def recognises(head: str) -> bool:
    return any(map(_HEAD.match, head.split("\n")))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    log = Log(hints)
    yield from log.read(text, 1)
    yield from log.close()


def ordered(head: bytes, hints: Hints) -> OrderedReader:
    from .events_bulk import Reader  # Arrow is slow to import

    return Reader(hints)


def object_in(line: str) -> str | None:
    return head["id"] if (head := _HEAD.match(line)) else None


class Log:
    def __init__(self, hints: Hints) -> None:
        self._has_banner = False
        self._untold: list[Record] = []
        try:
            self.jobs = Jobs(*msgspec.json.decode(hints.carried or "[0,[]]", type=tuple[int, list[Job]]))
        except msgspec.DecodeError:
            self.jobs = Jobs(0, [])
            cause = "the saved list of open jobs cannot be read, so they count again from their next event"
            self._untold.append(SetAside(None, cause))

    def read(self, text: TextIO, first_line: int) -> Iterator[Record]:
        jobs = self.jobs
        while self._untold:
            yield self._untold.pop()
        for number, line in enumerate(_lines(text), first_line):
            if head := _HEAD.match(line):
                yield from _records(jobs, head, line, number)
            elif line.strip() and (jobs.now or line[0].isdigit()):
                cause = "the line does not start with a time, an object and an event"
                yield SetAside(number, cause, None, jobs.now or None)
            elif line.strip():
                self._has_banner = True

    def close(self) -> Iterator[Record]:
        jobs = self.jobs
        yield from self._untold
        if self._has_banner and not jobs.now:
            yield SetAside(None, "no line is a Moab event")
        yield from (checked_run(run, None) for run in jobs.unfinished())
        remembered = sorted(jobs.remembered(), key=lambda job: (job.submitted_at, job.job_id))
        yield Carry(msgspec.json.encode((jobs.now, remembered)).decode())


def _lines(text: TextIO) -> Iterator[str]:
    """Of a line that is too long, only the first part."""
    while line := text.readline(_LONGEST + 1):
        rest = line
        while len(line) > _LONGEST and rest and not rest.endswith("\n"):
            rest = text.readline(_LONGEST)
        yield line


def _records(jobs: Jobs, head: re.Match[str], line: str, number: int) -> Iterator[Record]:
    at, job_id, name = int(head["epoch"]) * 1000, head["id"], head["name"].upper()
    if not 0 < at < _YEAR_2100:
        yield SetAside(number, "the event has a time before 1970 or after 2099", None, jobs.now or None)
        return
    if head["type"].lower() != "job":
        jobs.now = max(jobs.now, at)
        yield Skipped(name)
        return
    text, has_line_end = line[head.end() :].rstrip(), line.endswith(("\n", "\r"))
    try:
        if len(line) > _LONGEST:
            raise Unreadable(f"is over {_LONGEST >> 20} MiB long")
        event = Event(name, at, job_id, payload_of(text, has_line_end))
    except Unreadable as cause:
        if has_line_end and name not in _NEEDED:
            jobs.now = max(jobs.now, at)
            yield Skipped(name)
            return
        submitted_at = legible_time(text, "SUBMITTIME")
        key = job_key(job_id[:80], submitted_at) if submitted_at else None
        if key and name in STOPS:
            yield from (checked_run(run, number) for run in jobs.abandon(key))
        # Answers warn until a run ends at this time. A last line that only opens a run has lost no usage.
        end = (name == "JOBEND" and legible_time(text, "COMPLETETIME")) or at
        is_loss = has_line_end or name in STOPS
        yield SetAside(number, f"the {name} of job {job_id[:80]} {cause}", key, end if is_loss else None)
        return
    jobs.now = max(jobs.now, at)
    if event.payload.is_array_parent or job_id.endswith("[]"):
        yield Skipped("array parent")
        runs = jobs.retract(event)
    else:
        runs = jobs.take(event)
    yield from (checked_run(run, number) for run in runs)


FORMAT = Format(
    "moab-events",
    Scheduler.MOAB,
    "An event log from Moab's stats folder, positional or key=value.",
    recognises,
    read,
    whole=whole_lines,
    holds_only_runs=True,
    ordered=ordered,
)
