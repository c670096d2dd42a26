"""Schedulers end every line. A log that stops without a line end was cut, even if its last record can be read."""

from collections.abc import Callable, Iterator
from typing import TextIO, cast

import polars as pl

from ..model.findings import FindingCode
from ..model.records import Carry, Record, Runs, SetAside
from .format import Hints
from .neighbours import is_prose, span_of

_Read = Callable[[TextIO, Hints], Iterator[Record]]
# More than a prompt can have.
_KEPT = 1000
_CAUSE = (
    "the last line has no line end, so the file may be cut off, and any later records lost. "
    "If it is whole, add a line end and import it again"
)


class _Text:
    """Remembers what follows the last line end that was read."""

    def __init__(self, text: TextIO) -> None:
        self._text, self.unended = text, ""

    def read(self, size: int) -> str:
        return self._noted(self._text.read(size))

    def readline(self, size: int) -> str:
        return self._noted(self._text.readline(size))

    def _noted(self, part: str) -> str:
        if part.endswith(("\n", "\r")):
            self.unended = ""
        else:
            self.unended = (self.unended + part[-_KEPT:]).rpartition("\n")[2][-_KEPT:]
        return part


def noticing_a_cut(read: _Read) -> _Read:
    """Adds a SetAside where the reader has none that says so."""

    def read_to_the_end(source: TextIO, hints: Hints) -> Iterator[Record]:
        text, is_told = _Text(source), False
        ended: Runs | None = None
        carry: list[Record] = []
        for record in read(cast(TextIO, text), hints):
            if isinstance(record, Carry):
                carry.append(record)
                continue
            if isinstance(record, SetAside):
                is_told |= record.is_cut
            elif isinstance(record, Runs) and record.table["ended_at"].null_count < len(record.table):
                ended = record
            yield record
        if text.unended.strip() and not is_told and not is_prose(text.unended):
            yield SetAside(
                None, _CAUSE, code=FindingCode.POSSIBLY_LOST, around=ended and _last_ends(ended), is_cut=True
            )
        yield from carry

    return read_to_the_end


def _last_ends(runs: Runs) -> tuple[int, int] | None:
    ends = pl.DataFrame(runs.table)["ended_at"].drop_nulls()
    return span_of(ends[-1], cast(int, ends.max()))
