"""`sacct --parsable2` and `--parsable`. A record is a line, unless a name holds line breaks."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from functools import partial
from itertools import chain
from typing import TextIO

from ...model import limits
from ...model.errors import quoted
from ...model.records import Record, Run, SetAside, Skipped
from ..format import Hints, OrderedReader
from .columns import Columns, Step
from .layout import STAMP, Layout, first_layout, from_header
from .listing import Entry, Listing
from .values import Unreadable

STEP, _REST_OF_TEXT = Skipped("step"), Skipped("further line of a name")
_COMMENTED_OUT = Skipped("commented-out line")
_NO_STEP = "its id has a point, like a step's, but it names a user; a spreadsheet may have rewritten the id"
_HEAD_CHARACTERS = 1 << 16
_LONGEST = limits.RECORD_BYTES.value
_MOST_LINES = 200
_LONGEST_NAME = 1024
_MOMENT = re.compile(STAMP)
# These would still be read if they were cut, and give another figure or another payer.
_FRAGILE = frozenset(
    {"jobid", "jobidraw", "ncpus", "alloccpus", "nnodes", "allocnodes", "elapsedraw", "cputimeraw", "alloctres"}
    | {"user", "account", "partition", "qos"}
)
_WHOLE_TRES = re.compile(r",node=[0-9]+$")

_Read = tuple[int, str, Run | SetAside | Skipped | Step | str]


def read(text: TextIO, hints: Hints, listed_at: int = 0) -> Iterator[Record]:
    output = Output(hints, listed_at)
    yield from output.read(text)
    yield from output.close()


def ordered(head: bytes, hints: Hints) -> OrderedReader | None:
    from .parsable_bulk import reader_for  # Arrow is slow to import

    return reader_for(head, hints)


class Output:
    """One output of sacct, read stretch by stretch. The bulk reader takes jobs out from between the stretches."""

    def __init__(self, hints: Hints, listed_at: int = 0) -> None:
        self._hints, self._listing, self._steps = hints, Listing(hints, listed_at), _Steps()
        # The first lines are held back until they show the layout.
        self._head: list[str] = []
        self._head_size = 0
        self._reader: _Reader | None = None

    def read(self, text: TextIO) -> Iterator[Record]:
        lines = iter(partial(text.readline, _LONGEST), "")
        if not self._reader:
            while self._head_size < _HEAD_CHARACTERS:
                if not (line := next(lines, "")):
                    return
                self._head.append(line)
                self._head_size += len(line)
        yield from self._listing.take(self._steps.joined(self._items(lines)))

    def expects(self, layout: Layout, cluster: str) -> bool:
        """Whether it is settled that the next line has this layout, and that this cluster's jobs are ours."""
        mine, own = self._listing.mine, self._reader and self._reader.layout
        is_same = own is not None and (own.names, own.delimiter) == (layout.names, layout.delimiter)
        return is_same and mine is not None and cluster in ("", mine)

    def pause(self) -> Iterator[Record]:
        """Finish the present job, since the next line is another's."""
        items = self._items(iter(()))
        assert self._reader
        return self._listing.take(self._steps.joined(chain(items, self._reader.abandon(), [(0, "", None)])))

    def pass_over(self, lines: int, latest: int) -> None:
        """After a pause: whole jobs that were read elsewhere, and the last of their ends."""
        assert self._reader
        self._reader.number += lines
        self._listing.latest = max(self._listing.latest, latest)

    def close(self) -> Iterator[Record]:
        yield from self.pause()
        yield from self._listing.close()

    def _items(self, lines: Iterator[str]) -> Iterator[_Read]:
        if not self._reader:
            self._reader = _Reader(first_layout(self._head, self._hints.columns), self._hints.zone)
            lines = chain(self._head, lines)
        return self._reader.read(lines)


class _Steps:
    """A job is held back until its steps, and the rest of its name, have been read."""

    def __init__(self) -> None:
        self._held: tuple[Run | None, int, str, int | None, bool] = None, 0, "", None, False

    def joined(self, items: Iterator[_Read | tuple[int, str, None]]) -> Iterator[Entry]:
        """An item of None ends the job."""
        job, job_line, job_cluster, peak, is_named = self._held
        for line, cluster, item in items:
            if isinstance(item, Step):
                is_named = True
                if job and item.job_id == job.job_id:
                    if item.peak_memory_kib and item.peak_memory_kib < 1 << 50:
                        peak = max(peak or 0, item.peak_memory_kib)
                    # A step reports its CPU time when it ends, which can be after its job.
                    if item.is_running and job.cpu_us:
                        job = job._replace(cpu_us=None, system_us=None)
                elif item.has_user:
                    yield line, "", SetAside(line, f"job {item.job_id}: {_NO_STEP}")
                    continue
                yield line, "", STEP
            elif isinstance(item, str):
                if job and not is_named:
                    job = job._replace(name=f"{job.name or ''}\n{item}"[:_LONGEST_NAME])
            elif item is _REST_OF_TEXT:
                yield line, "", _REST_OF_TEXT
            else:
                if job:
                    yield job_line, job_cluster, job._replace(peak_memory_kib=peak) if peak else job
                if isinstance(item, Run):
                    job, job_line, job_cluster, peak, is_named = item, line, cluster, None, False
                else:
                    job = None
                    if item is not None:
                        yield line, cluster, item
        self._held = job, job_line, job_cluster, peak, is_named


class _Reader:
    def __init__(self, layout: Layout, zone: tzinfo) -> None:
        self._zone = zone
        self.layout, self._columns = layout, Columns(layout, zone)
        # The lines of a record that is not whole yet, with their numbers.
        self._open: list[tuple[int, str]] = []
        self._has_begun = False
        # Of the last line read.
        self.number = 0

    def read(self, lines: Iterator[str]) -> Iterator[_Read]:
        delimiter, width, read = self.layout.delimiter, self.layout.width, self._columns.read
        for line in lines:
            self.number = number = self.number + 1
            fields = line.rstrip("\r\n").split(delimiter)
            if len(fields) == width and line[-1] == "\n" and line[0] != "#":
                fields.append("")
                try:
                    cluster, item = read(fields, number)
                except Unreadable:
                    pass
                else:
                    if self._open:
                        yield from self.abandon()
                    self._has_begun = True
                    yield number, cluster, item
                    continue
            if len(line) >= _LONGEST:
                while line and line[-1] != "\n":
                    line = next(lines, "")
                yield from self.abandon()
                yield self._set_aside(number, fields, f"the line is over {_LONGEST >> 20} MiB long")
            else:
                yield from self._odd(number, line)
                width, read = self.layout.width, self._columns.read

    def _odd(self, number: int, line: str) -> Iterator[_Read]:
        """A line that is no plain record."""
        layout, fields = self.layout, self._split(line)
        # Files that were joined repeat the header, and may change it.
        if (header := from_header(line.lstrip("\ufeff"))) and header.delimiter == layout.delimiter and not header.lack:
            yield from self.abandon()
            if header.names != layout.names:
                self.layout, self._columns = header, Columns(header, self._zone)
        elif line[0] == "#" and not (self._open or layout.starts_with_text):
            if self._is_like_a_record(fields):
                yield number, "", _COMMENTED_OUT
        elif whole := self._whole(number, line):
            yield from self.abandon()
            yield from whole
        elif self._open and not (layout.opens(fields) and self._has_moment(fields)):
            self._open.append((number, line))
            if whole := self._whole(self._open[0][0], "".join(text for _, text in self._open)):
                self._open = []
                yield from whole
            elif len(self._open) >= _MOST_LINES or sum(len(text) for _, text in self._open) > _HEAD_CHARACTERS:
                yield from self.abandon()
        else:
            yield from self.abandon()
            if layout.may_go_on(fields):
                self._open = [(number, line)]
            else:
                yield from self._stray(number, line)

    def _whole(self, number: int, text: str) -> list[_Read]:
        """Nothing, unless the text has the shape of a record."""
        layout, fields = self.layout, self._split(text)
        try:
            if (fitted := layout.fitted(fields)) is None:
                return []
            self._has_begun, fields = True, fitted
            if text[-1] != "\n" and layout.names[-1] in _FRAGILE and not _WHOLE_TRES.search(fitted[-1]):
                raise Unreadable("the last line has no line end, so its last column may have been cut")
            found: list[_Read] = [(number, *self._columns.read([*fitted, ""], number))]
        except Unreadable as error:
            return [self._set_aside(number, fields, str(error))]
        if len(spare := self._split(text)[layout.width :]) >= layout.width - 1 and self._has_moment(spare):
            found.append((number, "", SetAside(number, "the line seems to hold a second record, which was not read")))
        return found

    def abandon(self) -> Iterator[_Read]:
        lines, self._open = self._open, []
        for place, (number, line) in enumerate(lines):
            fields = self._split(line)
            if not place or self._has_moment(fields) or len(fields) >= self.layout.width:
                yield from self._stray(number, line, is_cut=True)

    def _stray(self, number: int, line: str, is_cut: bool = False) -> Iterator[_Read]:
        layout, fields = self.layout, self._split(line)
        is_damaged = is_cut or self._is_like_a_record(fields) or line.startswith("sacct: error")
        is_remark = line.startswith(("#", "sacct: ")) and not is_damaged
        if is_remark or not line.strip(f"\r\n\t {layout.delimiter}"):
            return
        if not is_damaged and not self._has_begun:  # a banner
            return
        if not is_damaged and layout.ends_in_text and line[-1] == "\n":
            if layout.names[-1] == "jobname":
                yield number, "", line.rstrip("\r\n")
            yield number, "", _REST_OF_TEXT
        elif len(fields) == 1:
            yield number, "", SetAside(number, f"{quoted(line.strip(), 100)} is not a record")
        elif len(fields) != layout.width:
            yield self._set_aside(number, fields, f"the line has {len(fields)} columns, not {layout.width}")
        else:
            yield self._set_aside(number, fields, self._flaw(number, fields))

    def _is_like_a_record(self, fields: list[str]) -> bool:
        """Such a line must never pass for a banner or the rest of a name, whatever its values have become."""
        is_wide = len(fields) > max(2, self.layout.width // 2) and any(fields[1:])
        return is_wide or self.layout.opens(fields) or self._has_moment(fields)

    def _flaw(self, number: int, fields: list[str]) -> str:
        try:
            self._columns.read([*fields, ""], number)
        except Unreadable as error:
            return str(error)
        return "the line does not fit its columns"

    def _set_aside(self, number: int, fields: list[str], cause: str) -> _Read:
        return number, "", self._columns.set_aside(fields[: self.layout.width], number, cause)

    def _split(self, text: str) -> list[str]:
        return text.rstrip("\r\n").split(self.layout.delimiter)

    @staticmethod
    def _has_moment(fields: list[str]) -> bool:
        return len(fields) > 2 and any(map(_MOMENT.fullmatch, fields))
