"""Cuts an LSF log into records. A record ends at the first line end outside quotes."""

import io
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple, TextIO

from ...model import limits

# No line of a string can start like this, since quotes inside a string are doubled.
RECORD_START = re.compile(r' *+"(?P<type>[A-Z][A-Z0-9_]{0,63})" ++"')
# A record that follows another on its line, as after a full disk. The numbers rule out a job's own strings.
_INNER_START = re.compile(r'"(?P<type>JOB_[A-Z0-9_]{1,60})" "[0-9.]{1,12}" [0-9]{9,10} [0-9]{1,10} [0-9]{1,10} ')

_LONGEST = limits.RECORD_BYTES.value
# Of a record that is too long, enough is kept to name its job.
_KEPT = 1 << 16

_TOO_LONG = f"the record is over {_LONGEST >> 20} MiB long"
_OPEN_QUOTE = "a quote is never closed"
_NO_START = 'the line does not start with a record type such as "JOB_FINISH"'


class Entry(NamedTuple):
    line: int
    type: str
    # With its line end, if it has one.
    text: str
    # Why it cannot be read.
    flaw: str | None


def entries(text: TextIO) -> Iterator[Entry]:
    for entry in _joined(text):
        if entry.type and entry.flaw != _TOO_LONG and _INNER_START.search(entry.text, entry.text.index('"') + 1):
            yield from _parted(entry)
        else:
            yield entry


def whole(piece: bytes) -> int:
    """Only the last record can be unfinished: the start of the next ends one whose quote is never closed."""
    end = start = piece.rfind(b"\n") + 1
    while start:
        line_end, start = start, piece.rfind(b"\n", 0, start - 1) + 1
        if RECORD_START.match(piece[start:line_end].decode("utf-8-sig", "replace")):
            quotes = accumulate(line.count(b'"') for line in io.BytesIO(piece[start:end]))
            return start if all(count % 2 for count in quotes) else end
    return end


def _joined(text: TextIO) -> Iterator[Entry]:
    unclosed: _Unclosed | None = None
    for number, (line, size, odd_quotes) in enumerate(_lines(text), 1):
        if start := RECORD_START.match(line):
            if unclosed:
                yield unclosed.entry(_OPEN_QUOTE)
                unclosed = None
            if odd_quotes:
                unclosed = _Unclosed(number, start["type"])
                unclosed.add(line, size)
            else:
                yield Entry(number, start["type"], line, _TOO_LONG if size > _LONGEST else None)
        elif unclosed:
            unclosed.add(line, size)
            if odd_quotes:
                yield unclosed.entry(None)
                unclosed = None
        elif size > _LONGEST or not line.isspace():
            yield Entry(number, "", line, _NO_START)
    if unclosed:
        yield unclosed.entry(_OPEN_QUOTE)


def _lines(text: TextIO) -> Iterator[tuple[str, int, int]]:
    """Each line, its length, and whether its quotes are odd in number. Only the start of an overlong one is given."""
    while line := text.readline(_LONGEST + 1):
        size, quotes = len(line), line.count('"')
        if size > _LONGEST:
            line, rest = line[:_KEPT], line[-1]
            while rest and not rest.endswith("\n"):
                rest = text.readline(_KEPT)
                quotes += rest.count('"')
        yield line, size, quotes % 2


class _Unclosed:
    """The lines so far of a record that has a string still open."""

    def __init__(self, line: int, type_: str) -> None:
        self._line = line
        self._type = type_
        self._text = io.StringIO()
        self._size = 0

    def add(self, line: str, size: int) -> None:
        if not self._size or self._size + size <= _LONGEST:
            self._text.write(line)
        self._size += size

    def entry(self, flaw: str | None) -> Entry:
        return Entry(self._line, self._type, self._text.getvalue(), _TOO_LONG if self._size > _LONGEST else flaw)


def _parted(entry: Entry) -> Iterator[Entry]:
    line, type_, begin = entry.line, entry.type, 0
    starts = [(start.start(), start["type"]) for start in _INNER_START.finditer(entry.text, entry.text.index('"') + 1)]
    for end, next_type in (*starts, (len(entry.text), "")):
        text = entry.text[begin:end]
        yield Entry(line, type_, text, _OPEN_QUOTE if text.count('"') % 2 else None)
        line, type_, begin = line + text.count("\n"), next_type, end
