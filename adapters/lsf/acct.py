"""lsb.acct, and lsb.stream, which holds the same JOB_FINISH records among many others."""

from collections.abc import Iterator
from typing import TextIO

from ...model.records import Record, Skipped
from ..format import BulkReader, Hints
from .entries import RECORD_START, entries
from .job_finish import run_of, set_aside

# lsb.events has the same syntax, shares most of lsb.stream's types, and never holds these.
_TELLING_TYPES = {"JOB_FINISH", "JOB_FINISH2", "JOB_STATUS2"}
_OTHER_ACCT_TYPES = {"JOB_RESIZE", "EVENT_ADRSV_FINISH"}


def recognises(head: str) -> bool:
    types = {start["type"] for line in head.split("\n") if (start := RECORD_START.match(line))}
    return bool(types & _TELLING_TYPES) or (bool(types) and types <= _OTHER_ACCT_TYPES)


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    for entry in entries(text):
        if entry.flaw:
            yield set_aside(entry, entry.flaw)
        elif entry.type == "JOB_FINISH":
            yield run_of(entry)
        else:
            yield Skipped(entry.type)


def bulk(head: bytes, hints: Hints) -> BulkReader:
    from .acct_bulk import Reader  # Arrow is slow to import

    return Reader(lambda text: read(text, hints))
