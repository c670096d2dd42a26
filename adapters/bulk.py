"""Reads a large log on two threads, piece by piece, and gives what the pieces hold in the file's order."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from typing import Any, BinaryIO

import pyarrow as pa

from ..model import limits
from ..model.background import workers
from ..model.records import Record
from .format import Format, Hints, whole_lines
from .input.text import Text

PIECE_BYTES = 8 << 20
_THREADS, _PIECES_AHEAD = 2, 3
# Past this, what has no end in sight is no record, and is cut at a line.
_LONGEST_PIECE = 64 << 20


def read(kind: Format, text: Text, hints: Hints) -> Generator[Record | pa.Table]:
    """Most runs come as tables. A format with no bulk reader, or a small file, is read plainly."""
    make = kind.bulk or kind.ordered
    reader = make(text.head_bytes, hints) if make and text.goes_on else None
    if reader is None:
        yield from kind.read(text.stream, hints)
        return

    def taken(future: Future[Any]) -> Iterator[Record | pa.Table]:
        table, others = future.result() if kind.bulk else future.result()()
        yield from [table] if len(table) else []
        yield from others

    with workers(_THREADS) as pool:
        reading, line = deque[Future[Any]](), 1
        for piece in _pieces(text.plain, reader.whole):
            reading.append(pool.submit(reader, piece, line))
            line += piece.count(b"\n")
            if len(reading) > _PIECES_AHEAD:
                yield from taken(reading.popleft())
        while reading:
            yield from taken(reading.popleft())
    yield from getattr(reader, "close", list)()


def _pieces(file: BinaryIO, whole: Callable[[bytes], int]) -> Iterator[bytes]:
    held = b""
    while more := file.read(max(PIECE_BYTES, len(held))):
        held += more
        if size := whole(held) or (whole_lines(held) if len(held) >= _LONGEST_PIECE else 0):
            yield held[:size]
            held = held[size:]
        elif len(held) >= _LONGEST_PIECE:
            # Enough of the line to have it set aside as too long.
            yield held[: 2 * limits.RECORD_BYTES.value] + b"\n"
            while (held := file.readline(PIECE_BYTES)) and not held.endswith(b"\n"):
                pass
            held = b""
    if held:
        yield held
