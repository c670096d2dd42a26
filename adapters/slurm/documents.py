"""Finds the jobs in `sacct --json`, one at a time, so that a document of any size can be read."""

import re
from collections.abc import Iterator
from json import JSONDecodeError, JSONDecoder
from typing import TextIO

from ...model.errors import quoted
from ...model.records import Record, SetAside
from ..format import Hints
from . import listing
from .json_job import entry_of, is_job
from .listing import Entry
from .values import Unreadable

_CHUNK = 1 << 20
# A job holds all its steps, at some kilobytes each.
_LONGEST_JOB = 64 << 20
_OVERLAP = 1024
# Each pattern has a bare quote beside a word, so none can match inside a string.
_LANDMARK = re.compile(
    r'(?P<jobs>"jobs"\s*:\s*\[)|(?P<errors>"errors"\s*:\s*\[\s*(?=\{))|(?P<old>"openapi\\?/dbv0\.0\.3[67]")'
)
# Every release writes a job's account first, and so does a sort by key.
_NEXT_JOB = re.compile(r'\{\s*"account"\s*:')
_VALUE = re.compile(r"[^\s,]")
_OPENING = re.compile(r'^[ \t]*\{\s*"(?:meta|jobs|errors|warnings)"\s*:', re.MULTILINE)
_OWN = re.compile(r'"(?:allocation_nodes|submission)"\s*:|"openapi\\?/(?:dbv0|slurmdbd)|"[^"\n]{0,200}sacct"')
_DECODER = JSONDecoder(strict=False)


def recognises(head: str) -> bool:
    return bool(_OPENING.search(head) and _OWN.search(head) and '"jobs"' in head)


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    return listing.records(_entries(_Cursor(text)), hints)


class _Cursor:
    def __init__(self, text: TextIO) -> None:
        self._text, self._buffer, self._at = text, "", 0
        self.line = 1

    def move(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to

    def find(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves to the start of the next match."""
        while not (found := pattern.search(self._buffer, self._at)):
            self.move(max(self._at, len(self._buffer) - _OVERLAP))
            if not self._more():
                return None
        self.move(found.start())
        return found

    def value(self) -> object:
        """Moves past the value that starts here, or else by one character."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except (ValueError, RecursionError) as error:
                ran_out = isinstance(error, JSONDecodeError) and (
                    error.pos > len(self._buffer) - _OVERLAP or error.msg.startswith("Unterminated")
                )
                is_long = len(self._buffer) - self._at >= _LONGEST_JOB
                if ran_out and not is_long and self._more():
                    continue
                self.move(self._at + 1)
                flaw = f"over {_LONGEST_JOB >> 20} MiB long" if is_long else "cut off, or is not valid JSON"
                raise Unreadable(f"a job is {flaw}") from None
            self.move(end)
            return value

    def _more(self) -> bool:
        chunk = self._text.read(max(_CHUNK, len(self._buffer) - self._at))
        if chunk:
            self._buffer, self._at = self._buffer[self._at :] + chunk, 0
        return bool(chunk)


def _entries(cursor: _Cursor) -> Iterator[Entry]:
    is_old = has_jobs = False
    while found := cursor.find(_LANDMARK):
        cursor.move(found.end())
        if found["old"]:
            is_old = True
        elif found["jobs"]:
            has_jobs = True
            yield from _jobs(cursor, is_old)
        else:
            line = cursor.line
            try:
                said = quoted(cursor.value(), 300)
            except Unreadable:
                said = "an error"
            yield line, "", SetAside(line, f"Slurm reports {said}, so jobs may be missing")
    if not has_jobs:
        yield 1, "", SetAside(None, "the document has no list of jobs")


def _jobs(cursor: _Cursor, is_old: bool) -> Iterator[Entry]:
    # After damage, what starts like a job may be a part of one.
    is_lost = False
    while (found := cursor.find(_NEXT_JOB if is_lost else _VALUE)) and found[0] != "]":
        line = cursor.line
        try:
            value = cursor.value()
        except Unreadable as error:
            is_lost = True
            yield line, "", SetAside(line, str(error))
            continue
        if is_job(value):
            is_lost = False
            yield entry_of(value, line, is_old)
        elif not is_lost:
            is_lost = True
            yield line, "", SetAside(line, "an entry of the list has no job_id, or no times")
    if not found and not is_lost:
        yield cursor.line, "", SetAside(cursor.line, "the list of jobs is cut off")
