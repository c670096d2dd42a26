"""Shared resources: what is left of them, from bhosts -s, and their values, from lshosts -s and lsload -s."""

import hashlib
import re
from collections.abc import Iterator
from typing import TextIO

from ...model.lsf.configuration import Instance, Listing
from ...model.records import Record
from ...model.samples import Snapshot, Topic
from ...model.schedulers import Scheduler
from ..format import Format, Hints
from .listings import figure, is_prompt, not_from, number, output_lines, unreadable

_USE = ("RESOURCE", "TOTAL", "RESERVED", "LOCATION")
_VALUES = ("RESOURCE", "VALUE", "LOCATION")
_NAME = re.compile(r"[A-Za-z_][\w.-]*")


def _has(header: tuple[str, ...], head: str) -> bool:
    return "LOCATION" in head and any(tuple(line.split()) == header for line in head.split("\n"))


def _rows(lines: list[str], header: tuple[str, ...], command: str) -> list[tuple[int, list[str]]]:
    """Each row's line and words. Its hosts come last, and wrap onto indented lines."""
    rows: list[tuple[int, list[str]]] = []
    margin, inside = None, False
    for line_number, line in enumerate(lines, 1):
        words, indent = line.split(), len(line) - len(line.lstrip())
        if tuple(words) == header:
            margin, inside = indent, True
        elif margin is None or not words:
            continue
        elif words[0] == "RESOURCE":
            raise unreadable(line_number, "starts the table of another command, which needs a file of its own")
        elif not inside or is_prompt(line):
            inside = False
        elif indent > margin and rows:
            rows[-1][1].extend(words)
        elif len(words) >= len(header) - 1 and _NAME.fullmatch(words[0]):
            rows.append((line_number, words))
        else:
            raise unreadable(line_number, f"is no row of {' '.join(header)}")
    if margin is None:
        raise not_from(command, f"heading {' '.join(header)}")
    return rows


def _read_use(stream: TextIO, hints: Hints) -> Iterator[Record]:
    lines, doubts = output_lines(stream)
    # Under TOTAL stands what is still available.
    content = tuple(
        Instance(name, tuple(hosts), available=figure(total, line), reserved=figure(reserved, line))
        for line, (name, total, reserved, *hosts) in _rows(lines, _USE, "bhosts -s")
    )
    yield from doubts
    yield Snapshot(Topic.SHARED_RESOURCES, Listing.BHOSTS, hints.at, content)


def read_values(stream: TextIO, hints: Hints, source: Listing | None = None) -> Iterator[Record]:
    """`source` is LSHOSTS or LSLOAD. A saved file does not say which, so it is named for its resources."""
    lines, doubts = output_lines(stream)
    content = tuple(
        Instance(name, tuple(hosts), total=number(value), value=None if _is_figure(value) else value)
        for _, (name, value, *hosts) in _rows(lines, _VALUES, "lshosts -s or lsload -s")
    )
    names = " ".join(sorted({instance.name for instance in content}))
    unnamed = f"values {hashlib.sha256(names.encode()).hexdigest()[:16]}"
    yield from doubts
    yield Snapshot(Topic.SHARED_RESOURCES, source or unnamed, hints.at, content)


def _is_figure(word: str) -> bool:
    return word == "-" or number(word) is not None


BHOSTS = Format("lsf-bhosts-s", Scheduler.LSF, "The output of bhosts -s.", lambda head: _has(_USE, head), _read_use)
VALUES = Format(
    "lsf-resource-values",
    Scheduler.LSF,
    "The output of lshosts -s or lsload -s.",
    lambda head: _has(_VALUES, head),
    read_values,
)
FORMATS = (BHOSTS, VALUES)
