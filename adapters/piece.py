"""A piece of a log as a column of lines, and the way back to the plain reader for the odd ones."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import TextIO

from ..model import limits
from ..model.records import Record, SetAside
from .column import Column, concatenated, counting, integers, pa, pc

PlainReader = Callable[[TextIO], Iterable[Record]]


class Piece:
    def __init__(self, content: bytes, first_line: int) -> None:
        if first_line == 1:
            content = content.removeprefix(codecs.BOM_UTF8)
        try:
            _cut(content, integers([0, len(content)])).array.validate(full=True)
        except pa.ArrowInvalid:
            content = content.decode("utf-8", "replace").encode()
        self._content, self._first_line = content, first_line
        # This finds the line ends several times faster than Arrow does.
        self._edges = integers([*map(len, io.BytesIO(content))]).totals()
        # With their line ends.
        self.lines = _cut(content, self._edges)

    def matching(self, pattern: str) -> Column:
        """Which lines match, have a line end, and are within the limit on a record."""
        return self.lines.matches(rf"(?:{pattern})\r?\n") & (self.lines.size() < limits.RECORD_BYTES.value)

    def text(self, first: int, end: int) -> TextIO:
        """The lines at these places, as a plain reader takes them."""
        start, stop = (self._edges.array[place].as_py() for place in (first, end))
        return io.StringIO(self._content[start:stop].decode(), newline="\n")

    def others(self, taken: Column, read: PlainReader) -> Iterator[Record]:
        """Read each stretch of lines between those that were taken, which are given by their places, in order."""
        bounds = concatenated(integers([-1]), taken, integers([len(self.lines)]))
        firsts, ends = bounds[:-1] + 1, bounds[1:]
        firsts, ends = firsts.only(firsts < ends), ends.only(firsts < ends)
        for first, end in zip(firsts.values(), ends.values(), strict=True):
            for record in read(self.text(first, end)):
                if type(record) is SetAside and record.line is not None:
                    record = record._replace(line=self._first_line + first + record.line - 1)
                yield record


def kept(lines: Column, wanted: Column) -> tuple[Column, Column]:
    """Those lines, and their places."""
    return (lines, counting(len(lines))) if wanted.count() == len(lines) else (lines.only(wanted), wanted.places())


def bytes_of(lines: Column) -> Column:
    """Of all of a piece's lines, or of those kept."""
    size = pc.sum(lines.size().array, min_count=0).as_py()
    return Column(pa.Array.from_buffers(pa.uint8(), size, [None, lines.array.buffers()[2]]))


def marks(characters: str, content: Column) -> Column:
    """Which bytes are one of these."""
    # A wider number would have every byte widened to it.
    return Column(reduce(pc.or_, (pc.equal(content.array, pa.scalar(ord(each), pa.uint8())) for each in characters)))


def parts(content: Column, edges: Column) -> Column:
    """The text from each edge up to the next. Nothing is copied."""
    buffers = [None, edges.array.buffers()[1], content.array.buffers()[1]]
    return Column(pa.Array.from_buffers(pa.large_string(), len(edges) - 1, buffers))


def _cut(content: bytes, edges: Column) -> Column:
    offsets = edges.array.cast(pa.int32()).buffers()[1]
    return Column(pa.Array.from_buffers(pa.string(), len(edges) - 1, [None, offsets, pa.py_buffer(content)]))
