"""An accounting log: lines of `MM/DD/YYYY HH:MM:SS;TYPE;ID;MESSAGE`."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from ...model import limits
from ...model.enums import Result
from ...model.plausibility import checked_run
from ...model.records import Carry, Record, SetAside, Skipped, job_key
from ..format import Hints, OrderedReader
from .message import Unreadable, fields_of, moment
from .runs import ended_run, provisional_run
from .stamps import instant

STAMP = r"[0-9]{2}/[0-9]{2}/[0-9]{4} [0-9]{2}:[0-9]{2}:[0-9]{2}"
# syslog and grep put a prefix before the stamp. server_logs has a four-digit code for the type, and so never matches.
_HEAD = re.compile(rf"[^;]{{0,1000}}?({STAMP});([A-Za-z]);([^;\s]{{0,400}});")
_NEXT_HEAD = re.compile(rf"{STAMP};[A-Za-z];")
_PART_OF_A_RECORD = re.compile(r"^[0-9]{2}/|;[A-Za-z];|\b(?:ctime|end|Exit_status|run_count)=|resources_used\.")
_CREATED = re.compile(r"(?<![^ ])ctime=([0-9]{1,10}) "), re.compile(r"(?<![^ ])qtime=([0-9]{1,10}) ")
_STARTED = re.compile(r" start=([0-9]{1,10})(?![^ ])")
_ENDED = re.compile(r" end=([1-3][0-9]{9})(?![^ ])")
# The words that the products write last. No figure comes from them, so losing a last digit does no harm.
_LAST_WORD = re.compile(
    r" (?:run_count=[0-9]+|resources_used\.(?:energy_used=[0-9]+|walltime=(?:[0-9]+:[0-9]{2}:[0-9]{2}|[0-9]+ ))) *$"
)
_BEFORE_LAST_WORD = (" end=", " Exit_status=", " resources_used.cput=", " resources_used.mem=")

_DELETIONS_HELD = 50_000
_DELETIONS_CARRIED = 500
_START_CHARACTERS_HELD = 32 << 20
_ENTRY_OVERHEAD = 500


class Entry(NamedTuple):
    line: int
    stamp: str
    type: str
    id: str
    message: str


def recognises(head: str) -> bool:
    return any(_HEAD.match(line) for line in head.split("\n"))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    log = Log(hints)
    yield from log.read(text, 1)
    yield from log.close()


def ordered(head: bytes, hints: Hints) -> OrderedReader:
    from .log_bulk import Reader  # Arrow is slow to import

    return Reader(hints)


def _lines(text: TextIO) -> Iterator[str]:
    """Of a line that is too long, only enough to show that it is."""
    longest = limits.RECORD_BYTES.value
    while line := text.readline(longest + 1):
        yield line
        while len(line) > longest and not line.endswith("\n"):
            line = text.readline(longest + 1)


def _flaw(entry: Entry, line: str) -> str | None:
    message = entry.message
    if len(line) > limits.RECORD_BYTES.value:
        return f"the record is over {limits.RECORD_BYTES.value:,} bytes long"
    if ";" in message and _NEXT_HEAD.search(message):
        return "a record is cut short, and the next one follows on the same line"
    if line[-1] in "\r\n" or entry.type not in "ERS":
        return None
    if _LAST_WORD.search(message[-100:]) and all(key in message for key in _BEFORE_LAST_WORD):
        return None
    return "the record has no line end, and may be cut short"


class Log:
    """What earlier lines say about later ones."""

    def __init__(self, hints: Hints) -> None:
        self.last_stamp = ""
        self._zone = hints.zone
        self._witness: tuple[str, int] | None = None
        # Ids with a D, and whether their E is still to come. One stays after its E, which may be written twice.
        self._deleted = OrderedDict.fromkeys((hints.carried or "").split(), True)
        # Each job's last S. Most meet their end, and are never parsed.
        self._starts: OrderedDict[str, Entry] = OrderedDict()
        self._held = 0

    def read(self, text: TextIO, first_line: int) -> Iterator[Record]:
        for number, line in enumerate(_lines(text), first_line):
            if head := _HEAD.match(line):
                entry = Entry(number, head[1], head[2], head[3], line[head.end() :].rstrip("\r\n"))
                if flaw := _flaw(entry, line):
                    yield self.set_aside(entry, flaw)
                else:
                    yield from self.take(entry)
            elif line.strip("-\r\n\t ") and (self.last_stamp or _PART_OF_A_RECORD.search(line)):  # else a banner
                yield SetAside(number, "the line does not start with a time, a one-letter type and an id")

    def take(self, entry: Entry) -> Iterator[Record]:
        self.last_stamp = entry.stamp
        if entry.type not in "ERS":
            self._note_deletion(entry)
            yield Skipped(entry.type)
        elif "[]" in entry.id:
            yield Skipped("array parent")
        else:
            if self._release(entry.id):
                yield Skipped("S")
            if entry.type == "S":
                yield from self._hold(entry)
            else:
                yield self._ended(entry)

    def pass_over(self, stamp: str, job: str, ended_at: int) -> tuple[bool, bool]:
        """Note a sound E that was read elsewhere. Tells whether an S was held for it, and whether a D came first."""
        self.last_stamp, self._witness = stamp, (stamp, ended_at)
        if is_deleted := job in self._deleted:
            self._deleted[job] = False
        return self._release(job) is not None, is_deleted

    def close(self) -> Iterator[Record]:
        seen_at = self._instant(self.last_stamp)
        for entry in self._starts.values():
            yield self._unfinished(entry, seen_at)
        awaited = [job for job, is_awaited in self._deleted.items() if is_awaited]
        yield Carry(" ".join(awaited[-_DELETIONS_CARRIED:]))

    def set_aside(self, entry: Entry, cause: str) -> SetAside:
        created = next(filter(None, (pattern.search(entry.message) for pattern in _CREATED)), None)
        key = job_key(entry.id, int(created[1]) * 1000) if created else None
        # Answers warn until a run with this key ends at exactly this time. An S holds no usage to warn about.
        if entry.type == "S":
            return SetAside(entry.line, cause, key)
        ended = _ENDED.search(entry.message)
        return SetAside(entry.line, cause, key, int(ended[1]) * 1000 if ended else self._instant(entry.stamp))

    def _note_deletion(self, entry: Entry) -> None:
        if entry.type == "D":
            self._deleted[entry.id] = True
            if len(self._deleted) > _DELETIONS_HELD:
                self._deleted.popitem(last=False)
        elif entry.type == "Q":  # the id has been given to a new job, or the job outlived the request
            self._deleted.pop(entry.id, None)

    def _hold(self, entry: Entry) -> Iterator[Record]:
        if started := _STARTED.search(entry.message):
            self._witness = entry.stamp, int(started[1]) * 1000
        self._starts[entry.id] = entry
        self._held += len(entry.message) + _ENTRY_OVERHEAD
        # Giving one early is harmless: the store drops it when its end comes.
        while self._held > _START_CHARACTERS_HELD and (oldest := self._release(next(iter(self._starts)))):
            yield self._unfinished(oldest, self._instant(entry.stamp))

    def _release(self, job: str) -> Entry | None:
        if entry := self._starts.pop(job, None):
            self._held -= len(entry.message) + _ENTRY_OVERHEAD
        return entry

    def _ended(self, entry: Entry) -> Record:
        try:
            fields, result = fields_of(entry.message), None
            if entry.type == "R":
                if not moment(fields, "start"):  # Torque's R is empty
                    return Skipped("R")
                result = Result.REQUEUED
            elif entry.id in self._deleted:
                self._deleted[entry.id], result = False, Result.CANCELLED
            run = ended_run(entry.id, fields, result)
        except Unreadable as cause:
            return self.set_aside(entry, str(cause))
        self._witness = entry.stamp, run.ended_at or 0
        return checked_run(run, entry.line)

    def _unfinished(self, entry: Entry, seen_at: int | None) -> Record:
        try:
            return checked_run(provisional_run(entry.id, fields_of(entry.message), seen_at), entry.line)
        except Unreadable as cause:
            return self.set_aside(entry, str(cause))

    def _instant(self, stamp: str) -> int | None:
        return instant(stamp, self._zone, self._witness)
