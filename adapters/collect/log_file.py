"""Reads what is new in one followed log."""

import dataclasses
import io
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from zlib import crc32

from msgspec.structs import replace

from ...model import limits
from ...model.errors import Code, Problem
from ...model.findings import FindingCode
from ...model.records import Carry, LoadFinding, Record, SetAside, Skipped
from .. import registry
from ..format import Format, whole_lines
from ..input.text import Text, is_utf16
from ..input.work_limits import in_proportion, unless_mostly_bad
from ..source import Checkpoint, Heading, Item, Poll
from .positions import DAY_MS, EDGE_BYTES, Ledger, Position, Stamp, Visit

_CHUNK_BYTES = 1 << 20
# A format's reader gets this much at once, which is enough to keep its threads busy.
_PIECE_BYTES = 32 << 20
_CHECKPOINT_BYTES = 256 << 20
# The limit on a record counts characters, of up to four bytes each.
_HELD_BYTES = 4 * limits.RECORD_BYTES.value
_COPYING_MS = 60_000
_AT_ONCE = 0
# A log of up to this size is checked whole at every change. A larger one waits a minute for each such part of it.
_CHECKED_BYTES = 16 << 20


class Stopped(Problem):
    """A Problem, since Text takes any other error for damage."""


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_mtime_ns, status.st_size, status.st_ino)


def _gathered(chunks: Iterator[bytes]) -> Iterator[bytes]:
    gathered, size = list[bytes](), 0
    for chunk in chunks:
        gathered.append(chunk)
        size += len(chunk)
        if size >= _PIECE_BYTES:
            yield b"".join(gathered)
            gathered, size = [], 0
    if gathered:
        yield b"".join(gathered)


def _readable(held: bytes, whole: Callable[[bytes], int]) -> int:
    """How many of these bytes to read now. The rest waits for its end, unless it is too long to be a record."""
    for size in (whole(held), whole_lines(held)):
        if len(held) - size <= _HELD_BYTES:
            return size
    return len(held)


def _counting_lines_from(before: int, records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        if isinstance(record, SetAside) and record.line is not None:
            yield record._replace(line=before + record.line)
        else:
            yield record


class _Content:
    """An open file as far as it went when it was opened, whatever becomes of its name."""

    def __init__(self, descriptor: int, stopping: threading.Event) -> None:
        self._descriptor, self._stopping = descriptor, stopping
        self.stamp = stamp_of(os.fstat(descriptor))
        self._text = Text(self._stored(0))
        self.head = self._text.head
        self.edge = self._text.stream.buffer.read(EDGE_BYTES)
        self.is_plain = self.edge == os.pread(descriptor, min(EDGE_BYTES, self.stamp.size), 0)

    @property
    def damage(self) -> str | None:
        """What the latest pass has met."""
        return self._text.damage

    def text(self) -> Text:
        self._text = Text(self._stored(0))
        return self._text

    def chunks(self, offset: int = 0) -> Iterator[bytes]:
        if self.is_plain:
            yield from self._stored(offset)
            return
        stream = self.text().stream
        while chunk := stream.buffer.read(_CHUNK_BYTES):
            self._watch()
            if offset < len(chunk):
                yield chunk[offset:]
            offset = max(offset - len(chunk), 0)

    def stored_edge_before(self, offset: int) -> bytes:
        return os.pread(self._descriptor, min(offset, EDGE_BYTES), max(offset - EDGE_BYTES, 0))

    def _stored(self, offset: int) -> Iterator[bytes]:
        try:
            while chunk := os.pread(self._descriptor, min(_CHUNK_BYTES, max(self.stamp.size - offset, 0)), offset):
                self._watch()
                offset += len(chunk)
                yield chunk
        except OSError as error:
            raise Problem(Code.SOURCE_FAILED, f"{error.strerror}.") from None

    def _watch(self) -> None:
        if self._stopping.is_set():
            raise Stopped(Code.SOURCE_FAILED, "corehours is stopping.")


class LogFile:
    def __init__(self, name: str, descriptor: int, poll: Poll, ledger: Ledger) -> None:
        self._name, self._descriptor, self._poll, self._ledger = name, descriptor, poll, ledger
        self._stamp = stamp_of(os.fstat(descriptor))
        self._last = ledger.last_visit(self._stamp)
        self._name_crc = crc32(name.encode())
        self._checked_at = poll.hints.at
        # When to check the whole text, if this visit did not.
        self._check_due_at: int | None = None
        # After a day without change, nothing more is coming to finish it.
        self._settles_at = self._stamp.modified_at + DAY_MS
        self._settled = poll.hints.at >= self._settles_at

    def news(self) -> Iterator[Item]:
        try:
            content = _Content(self._descriptor, self._poll.stopping)
        except Problem as problem:
            if problem.code is not Code.UNKNOWN_FORMAT:
                raise
            yield from self._unknown()
            return
        self._stamp = content.stamp
        kind = registry.recognised(content.head)
        too_early = (content.damage and len(content.edge) < EDGE_BYTES) or not (kind or "\n" in content.head)
        if not (content.head.strip() or content.damage):
            self._note(None)
        elif too_early and not self._settled:
            self._note(None, self._settles_at)
        elif kind is None and is_utf16(content.head):
            yield from self._unknown("which is not UTF-8; convert it with `iconv -f UTF-16 -t UTF-8`")
        elif kind is None:
            yield from self._unknown()
        elif kind.whole:
            yield from self._continued(content, kind, kind.whole)
        else:
            yield from self._entire(content, kind)

    def _unknown(self, what: str = "a file of no known kind") -> Iterator[Item]:
        if not (self._last and self._last.unknown_kind):
            yield Skipped(f"{self._name}, {what}")
        self._note(None, unknown_kind=True)

    def _entire(self, content: _Content, kind: Format) -> Iterator[Item]:
        size = crc = 0
        for chunk in content.chunks():
            size, crc = size + len(chunk), crc32(chunk, crc)
        if content.damage and not self._settled:
            self._note(None, self._settles_at)
            return
        position = Position(kind.name, size, crc=crc, start_crc=crc32(content.edge))
        if position not in self._ledger.starting_like(content.edge, kind.name):
            yield Heading(self._name, kind.scheduler, kind.has_usage, kind.name)
            # A sample with no time of its own gets the same one however often the file is read.
            hints = dataclasses.replace(self._poll.hints, at=min(self._stamp.modified_at, self._poll.hints.at))
            text = content.text()
            records = in_proportion(unless_mostly_bad(kind.read(text.stream, hints)), text)
            yield from (record for record in records if not isinstance(record, Carry))
            if content.damage:
                yield SetAside(None, content.damage, is_cut=True)
        last = self._last and self._last.position
        self._note(position, goes_on=bool(last and last.start_crc == position.start_crc))

    def _continued(self, content: _Content, kind: Format, whole: Callable[[bytes], int]) -> Iterator[Item]:
        known = self._ledger.starting_like(content.edge, kind.name)
        matches, edge, ends_early = self._matches(content, known)
        if ends_early and (due_at := self._copied_at(content)) > self._poll.hints.at:
            self._note(None, due_at)
            return
        position = matches[-1] if matches else Position(kind.name)
        last = self._last and self._last.position
        goes_on = bool(last and (last in matches or not last.offset))

        heading = iter([Heading(self._name, kind.scheduler, kind.has_usage, kind.name)])
        if self._is_edited(content, known, matches, ends_early):
            message = f"{self._name} changed before the place that had been read, and was read again."
            yield from chain(heading, [LoadFinding(FindingCode.LOG_EDITED, message, self._poll.hints.at)])
        held, saved = b"", position.offset
        for more in _gathered(content.chunks(position.offset)):
            held += more
            size = _readable(held, whole)
            if not size:
                continue
            piece, held = held[:size], held[size:]
            yield from heading
            carried = yield from self._records(kind, piece, position)
            edge = (edge + piece[-EDGE_BYTES:])[-EDGE_BYTES:]
            offset, lines = position.offset + size, position.lines + piece.count(b"\n")
            crcs = crc32(piece, position.crc), crc32(content.edge[:offset]), crc32(edge)
            position = Position(kind.name, offset, lines, *crcs, carried=carried)
            self._note(position, _AT_ONCE, goes_on=goes_on)
            goes_on = True
            if offset - saved >= _CHECKPOINT_BYTES:
                saved = offset
                yield Checkpoint(self._ledger.state())

        unread = bool(held) and crc32(held) != position.tail_crc
        if (unread or content.damage) and not self._settled:
            self._note(position, self._settles_at, goes_on=goes_on)
            return
        if unread:
            yield from heading
            yield from self._records(kind, held, position)
            position = replace(position, tail_crc=crc32(held))
        if content.damage:
            yield from chain(heading, [SetAside(None, content.damage, is_cut=True)])
        self._note(position, goes_on=goes_on)

    def _matches(self, content: _Content, known: list[Position]) -> tuple[list[Position], bytes, bool]:
        """Those that lie in this text, the edge before the last of them, and whether the text ends short of one."""
        # A large log that has grown is not checked from its start at every poll.
        if (last := self._last) and (own := last.position) and content.is_plain and own in known:
            grown = last.stamp == self._stamp or last.stamp.size < self._stamp.size
            edge = content.stored_edge_before(own.offset)
            due_at = last.checked_at + own.offset * 60_000 // _CHECKED_BYTES
            may_wait = own.offset > _CHECKED_BYTES and last.checked_at <= self._poll.hints.at < due_at
            if may_wait and grown and own.offset == known[-1].offset and crc32(edge) == own.end_crc:
                self._checked_at, self._check_due_at = last.checked_at, due_at
                return [own], edge, False

        matches: list[Position] = []
        chunks, rest = content.chunks(), memoryview(b"")
        offset, crc, edge, matched_edge = 0, 0, b"", b""
        for position in known:
            while offset < position.offset:
                if not (rest := rest or memoryview(next(chunks, b""))):
                    return matches, matched_edge, True
                part, rest = rest[: position.offset - offset], rest[position.offset - offset :]
                offset, crc = offset + len(part), crc32(part, crc)
                edge = (edge + part[-EDGE_BYTES:].tobytes())[-EDGE_BYTES:]
            if (crc, crc32(edge)) == (position.crc, position.end_crc):
                matches.append(position)
                matched_edge = edge
        return matches, matched_edge, False

    def _is_edited(self, content: _Content, known: list[Position], matches: list[Position], ends_early: bool) -> bool:
        """Whether this is a text that was read, and no longer what it was. A rotated log starts with another text."""
        if content.damage:
            return False
        # Under another name, it may only have been given the inode of a file that is gone.
        last = self._last if self._last and self._last.name_crc in (self._name_crc, None) else None
        for visit in (last, self._ledger.last_named(self._name_crc)):
            if not (visit and (own := visit.position) and own.offset):
                continue
            if own in known:
                return own not in matches
            # An edit near the start leaves only the end to know it by.
            if content.is_plain and crc32(content.stored_edge_before(own.offset)) == own.end_crc:
                return True
        # One that is only shorter may be an older copy.
        return bool(known) and not matches and not ends_early

    def _copied_at(self, content: _Content) -> int:
        """Until when a short text that starts like a known one may be a copy that is still being written."""
        if content.damage:
            return self._settles_at
        is_read = self._last and self._last.position
        return _AT_ONCE if is_read else self._stamp.modified_at + _COPYING_MS

    def _records(self, kind: Format, piece: bytes, start: Position) -> Generator[Record, None, str | None]:
        text = io.TextIOWrapper(io.BytesIO(piece), "utf-8" if start.offset else "utf-8-sig", "replace", newline="\n")
        records = kind.read(text, dataclasses.replace(self._poll.hints, carried=start.carried))
        carried = None
        for record in unless_mostly_bad(_counting_lines_from(start.lines, records), sound=start.lines):
            if isinstance(record, Carry):
                carried = record.text
            else:
                yield record
        return carried

    def _note(
        self, position: Position | None, due_at: int | None = None, *, goes_on: bool = False, unknown_kind: bool = False
    ) -> None:
        """The last visit stays unless this one goes on from it: its text may turn up in another file."""
        due_at = min((at for at in (due_at, self._check_due_at) if at is not None), default=None)
        checked_at = self._checked_at if position and position.offset > _CHECKED_BYTES else 0
        visit = Visit(self._stamp, position, due_at, unknown_kind, None, checked_at, self._name_crc)
        visit = visit.aged(self._poll.hints.at)
        self._ledger.note(visit, self._last if self._last and (goes_on or not self._last.position) else None)
        self._last = visit
