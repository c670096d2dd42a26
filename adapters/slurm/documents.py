"""Finds the jobs in `sacct --json`, one at a time, so that a document of any size can be read."""

import re
from collections.abc import Iterator
from typing import TextIO

from ...model.errors import quoted
from ...model.records import Record, SetAside
from ..format import Hints
from ..input.bad_record import BadRecord
from ..input.json_reader import TooLong, Window
from . import listing
from .json_job import entry_of, is_job
from .listing import Entry

# A job holds all its steps, at some kilobytes each.
_LONGEST_JOB = 64 << 20
# Slurm's errors may follow the list, and are still looked for here if its last job is damaged.
_TAIL = 1024
# Each pattern has a bare quote beside a word, so none can match inside a string.
_LANDMARK = re.compile(
    r'(?P<jobs>"jobs"\s*:\s*\[)|(?P<errors>"errors"\s*:\s*\[\s*(?=\{))|(?P<old>"openapi\\?/dbv0\.0\.3[67]")'
)
# Every release writes a job's account first, and so does a sort by key.
_NEXT_JOB = re.compile(r'\{\s*"account"\s*:')
# How a whole document ends: with the list of jobs, or that of errors or warnings.
_CLOSED = re.compile(r"\]\s*\}\s*$")
_VALUE = re.compile(r"[^\s,]")
_OPENING = re.compile(r'^[ \t]*\{\s*"(?:meta|jobs|errors|warnings)"\s*:', re.MULTILINE)
_OWN = re.compile(r'"(?:allocation_nodes|submission)"\s*:|"openapi\\?/(?:dbv0|slurmdbd)|"[^"\n]{0,200}sacct"')


def recognises(head: str) -> bool:
    return bool(_OPENING.search(head) and _OWN.search(head) and '"jobs"' in head)


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    return listing.records(_entries(Window(text)), hints)


def _entries(window: Window) -> Iterator[Entry]:
    is_old = has_jobs = False
    while found := window.seek(_LANDMARK):
        window.advance(len(found[0]))
        if found["old"]:
            is_old = True
        elif found["jobs"]:
            has_jobs = True
            yield from _jobs(window, is_old)
        else:
            line = window.line
            try:
                said = quoted(window.take_value(_LONGEST_JOB), 300)
            except BadRecord:
                said = "an error"
            yield line, "", SetAside(line, f"Slurm reports {said}, so jobs may be missing")
    if not has_jobs:
        yield 1, "", SetAside(None, "the document has no list of jobs")


def _jobs(window: Window, is_old: bool) -> Iterator[Entry]:
    # After damage, what starts like a job may be a part of one.
    is_lost = False
    # It waits until we know whether the text goes on after it.
    damaged: SetAside | None = None
    while (found := window.seek(_NEXT_JOB if is_lost else _VALUE, leave=_TAIL)) and found[0] != "]":
        line = window.line
        if damaged:
            yield line, "", damaged
            damaged = None
        try:
            value = window.take_value(_LONGEST_JOB)
        except BadRecord as fault:
            is_lost = True
            window.advance(1)
            cause = str(fault) if isinstance(fault, TooLong) else "is cut off, or is not valid JSON"
            damaged = SetAside(line, f"a job {cause}")
            continue
        if is_job(value):
            is_lost = False
            yield entry_of(value, line, is_old)
        elif not is_lost:
            is_lost = True
            yield line, "", SetAside(line, "an entry of the list has no job_id, or no times")
    if damaged:
        yield window.line, "", damaged._replace(is_cut=not _CLOSED.search(window.ahead(_TAIL)))
    elif not found and not is_lost:
        yield window.line, "", SetAside(window.line, "the list of jobs is cut off", is_cut=True)
