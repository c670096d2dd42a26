"""What has been read of the followed logs. It is known by content, since rotation changes names and inodes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

DAY_MS = 86_400_000
# How much of a text's start, and of what lies just before a position, has a checksum of its own.
EDGE_BYTES = 1024
_CARRY_MS = 3 * DAY_MS


class Stamp(NamedTuple):
    """A file with the same stamp is taken as unchanged. It has no device number, which a remount can change."""

    modified_ns: int
    size: int
    inode: int

    @property
    def modified_at(self) -> int:
        return self.modified_ns // 1_000_000


class Position(Struct, frozen=True, array_like=True):
    """The end of a whole record, in decompressed bytes."""

    format: str
    offset: int = 0
    lines: int = 0
    # Checksums of what lies before it: all, the first edge and the last edge.
    crc: int = 0
    start_crc: int = 0
    end_crc: int = 0
    # Of an unfinished record after it that was read all the same. If that goes on, it is read again from here.
    tail_crc: int | None = None
    carried: str | None = None


class Visit(Struct, frozen=True, array_like=True):
    stamp: Stamp
    position: Position | None = None
    # When to open the file again even if it has not changed.
    due_at: int | None = None
    unknown_kind: bool = False
    missed_at: int | None = None
    # Of a large log: when all the text before the position was last compared with its checksum.
    checked_at: int = 0
    # Of its name at the time. An editor that saves a file gives it a new inode.
    name_crc: int | None = None

    def aged(self, now: int) -> "Visit":
        """Without its carry, once the file is not likely to go on."""
        if self.position and self.due_at is None and now - self.stamp.modified_at >= _CARRY_MS:
            return replace(self, position=replace(self.position, carried=None))
        return self


class _State(Struct):
    formats: list[str]
    visits: list[Visit]


class Ledger:
    def __init__(self, state: Any, formats: Iterable[str]) -> None:
        self._formats = sorted(formats)
        # Changes since the state was last given.
        self.unsaved = 0
        self._visits: dict[Stamp, Visit] = {}
        self._by_inode: dict[int, Visit] = {}
        self._by_name: dict[int | None, Visit] = {}
        # By the length of the first edge, and then by its checksum.
        self._by_start = defaultdict[int, dict[int, list[Position]]](dict)
        try:
            saved = msgspec.convert(state, _State)
        except msgspec.ValidationError:
            saved = _State([], [])
        for visit in saved.visits:
            # A later release may know the kind.
            if not visit.unknown_kind or saved.formats == self._formats:
                self.note(visit)
        self.unsaved = 0

    def __len__(self) -> int:
        return len(self._visits)

    def state(self) -> Any:
        self.unsaved = 0
        return msgspec.to_builtins(_State(self._formats, list(self._visits.values())))

    def is_due(self, stamp: Stamp, now: int) -> bool:
        visit = self._visits.get(stamp)
        return visit is None or (visit.due_at is not None and visit.due_at <= now)

    def last_visit(self, stamp: Stamp) -> Visit | None:
        """To this file, or to an earlier one that had its inode."""
        return self._visits.get(stamp) or self._by_inode.get(stamp.inode)

    def last_named(self, name_crc: int) -> Visit | None:
        return self._by_name.get(name_crc)

    def starting_like(self, head: bytes, format_name: str) -> list[Position]:
        """The positions that may lie in a text with this head, nearest first."""
        found = {
            position
            for length, by_crc in self._by_start.items()
            for position in by_crc.get(crc32(head[:length]), ())
            if position.format == format_name
        }
        return sorted(found, key=lambda each: (each.offset, each.tail_crc is not None, each.carried is not None))

    def note(self, visit: Visit, instead_of: Visit | None = None) -> None:
        if instead_of:
            self._visits.pop(instead_of.stamp, None)
        self._visits[visit.stamp] = self._by_inode[visit.stamp.inode] = visit
        if visit.position:
            self._by_name[visit.name_crc] = visit
        if (position := visit.position) and position.offset:
            self._by_start[min(position.offset, EDGE_BYTES)].setdefault(position.start_crc, []).append(position)
        self.unsaved += 1

    def forget(self, present: set[Stamp] | None, now: int) -> None:
        """Drop what has been missing for a day, which lets it come back compressed. None if the listing failed."""
        for stamp, before in list(self._visits.items()):
            visit = before
            if present is not None:
                visit = replace(visit, missed_at=None if stamp in present else visit.missed_at or now)
                if visit.missed_at and now - visit.missed_at >= DAY_MS:
                    del self._visits[stamp]
                    self.unsaved += 1
                    continue
            visit = visit.aged(now)
            self._visits[stamp] = visit
            self.unsaved += visit != before
