"""What earlier entries of a log say about later ones."""

import re
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl
from polars import col

from ...model.records import Carry, SetAside, job_key
from ..format import Hints
from ..neighbours import is_prose, span_of
from .reruns import Reruns
from .stamps import instant

_PART_OF_A_RECORD = re.compile(r"^[0-9]{2}/|;[A-Za-z];|\b(?:ctime|end|Exit_status|run_count)=|resources_used\.")
# For a message whose fields cannot be read.
_CREATED = re.compile(r"(?<![^ ])ctime=([0-9]{1,10}) ")
_QUEUED = re.compile(r"(?<![^ ])qtime=([0-9]{1,10}) ")
_ENDED = re.compile(r" end=([1-3][0-9]{9})(?![^ ])")
_ANOTHER_ENTRY = re.compile(r":[0-9]{2};[A-Za-z];")
_ANY_TIME = re.compile(r"\b(?:[cq]time|start|end)=([0-9]{10})\b")

_DELETIONS_HELD = 50_000
_DELETIONS_CARRIED = 500
_START_CHARACTERS_HELD = 32 << 20
_ENTRY_OVERHEAD = 500


class AccountingEntry(NamedTuple):
    """One line of the log: see `entries_in`. Of an E or an R, also what `end_fields` found."""

    line: int
    stamp: str
    type: str | None
    id: str
    # Empty for an E or R that gives a run.
    message: str
    damage: str | None
    # The text stops in it.
    is_cut: bool
    fault: str | None
    is_ambiguous: bool | None
    # In epoch seconds: the start of an S, or the end of an E or R that gives a run.
    stated_at: int | None


class OpenStart(NamedTuple):
    """An S that has met no end."""

    line: int
    id: str
    message: str
    seen_at: int | None
    # 0 if it was held to the end of the log.
    held_until_line: int = 0


@dataclass
class Notes:
    """What the state says about one block."""

    # Of each E that came after a D for its job.
    deleted_lines: list[int] = field(default_factory=list[int])
    # Starts for which there is no more room. Giving one early is harmless: the store drops it when its end comes.
    given_up: list[OpenStart] = field(default_factory=list[OpenStart])
    set_aside: list[SetAside] = field(default_factory=list[SetAside])
    skipped: dict[str, int] = field(default_factory=lambda: defaultdict(int))


def key_in(job: str, message: str) -> str | None:
    """The job's key, as far as a bad entry shows it."""
    created = _CREATED.search(message) or _QUEUED.search(message)
    return job_key(job, int(created[1]) * 1000) if created else None


def _times_in(message: str) -> tuple[int, int] | None:
    return span_of(*(int(seconds) * 1000 for seconds in _ANY_TIME.findall(message)))


class LogState:
    def __init__(self, hints: Hints) -> None:
        self._zone = hints.zone
        self._last_stamp = ""
        # The last entry that has both a stamp and an epoch time, and so shows the server's zone.
        self._witness: tuple[str, int] | None = None
        # Ids with a D, and whether their E is still to come. One stays after its E, which may be written twice.
        self._deleted = OrderedDict.fromkeys((hints.carried or "").split(), True)
        # Each job's last S. Most meet their end, and are never parsed.
        self._starts: OrderedDict[str, AccountingEntry] = OrderedDict()
        self._held_characters = 0
        self.reruns = Reruns(is_continued=hints.carried is not None)
        self._last_ended = ""

    def take(self, entries: pl.DataFrame) -> Notes:
        """Give the blocks in the log's order, with the columns of AccountingEntry."""
        notes = Notes()
        last_entry = entries.select(col("line").filter(col("type").is_not_null()).max()).item() or 0
        columns = [entries[name].to_list() for name in AccountingEntry._fields]
        for entry in map(AccountingEntry._make, zip(*columns, strict=True)):
            if entry.type is None:
                self._take_stray_line(entry, notes, is_below=entry.line > last_entry)
            elif entry.damage:
                notes.set_aside.append(self._set_aside(entry, entry.damage))
            else:
                self._take_sound(entry, entry.type, notes)
        return notes

    def open_starts(self) -> list[OpenStart]:
        """After the last block."""
        seen_at = self._instant(self._last_stamp)
        return [OpenStart(entry.line, entry.id, entry.message, seen_at) for entry in self._starts.values()]

    def carry(self) -> Carry:
        """Followed logs store this text: the ids whose D awaits its E, oldest first, with blanks between."""
        awaited = [job for job, is_awaited in self._deleted.items() if is_awaited]
        return Carry(" ".join(awaited[-_DELETIONS_CARRIED:]))

    def _take_stray_line(self, entry: AccountingEntry, notes: Notes, is_below: bool) -> None:
        is_blank = not entry.message.strip("-\r\n\t ")
        is_banner = not self._last_stamp and not _PART_OF_A_RECORD.search(entry.message)
        if is_blank or is_banner:
            return
        cause = "the line does not start with a time, a one-letter type and an id"
        if is_below and is_prose(entry.message):
            notes.set_aside.append(SetAside(entry.line, cause, holds_usage=False))
        else:
            notes.set_aside.append(SetAside(entry.line, cause, around=_times_in(entry.message), is_cut=entry.is_cut))

    def _take_sound(self, entry: AccountingEntry, kind: str, notes: Notes) -> None:
        self._last_stamp = entry.stamp
        if kind not in "ERS":
            self._note_deletion(entry)
            notes.skipped[kind] += 1
            return
        if "[]" in entry.id:
            notes.skipped["array parent"] += 1
            return
        if entry.stated_at is not None:
            self._witness = entry.stamp, entry.stated_at * 1000
        if kind == "R" or entry.id in self.reruns.open:
            self._follow_rerun(entry)
        if entry.id in self._starts:
            self._release(entry.id)
            notes.skipped["S"] += 1
        if kind == "S":
            self._hold(entry, notes)
        else:
            self._take_end(entry, notes)

    def _follow_rerun(self, entry: AccountingEntry) -> None:
        if entry.type != "R":
            self.reruns.close(entry.id, is_logged=entry.type == "E" and entry.stated_at is not None)
            return
        is_empty = entry.stated_at is None and not entry.fault
        start = self._starts.get(entry.id)
        # With RERUNUSAGE, the attempt's own E may come just before.
        if is_empty and (start or entry.id != self._last_ended) and (rerun_at := self._instant(entry.stamp)):
            self.reruns.take(entry.id, start.stated_at * 1000 if start and start.stated_at else None, rerun_at)

    def _note_deletion(self, entry: AccountingEntry) -> None:
        if entry.type == "D":
            self._deleted[entry.id] = True
            if len(self._deleted) > _DELETIONS_HELD:
                self._deleted.popitem(last=False)
        elif entry.type == "Q":  # the id has been given to a new job, or the job outlived the request
            self._deleted.pop(entry.id, None)

    def _take_end(self, entry: AccountingEntry, notes: Notes) -> None:
        self._last_ended = entry.id
        if entry.type == "E" and entry.id in self._deleted and not entry.is_ambiguous:
            self._deleted[entry.id] = False
            notes.deleted_lines.append(entry.line)
        if entry.fault:
            notes.set_aside.append(self._set_aside(entry, entry.fault))
        elif entry.stated_at is None:  # Torque's R is empty
            notes.skipped["R"] += 1

    def _hold(self, entry: AccountingEntry, notes: Notes) -> None:
        self._starts[entry.id] = entry
        self._held_characters += len(entry.message) + _ENTRY_OVERHEAD
        while self._held_characters > _START_CHARACTERS_HELD:
            oldest = self._release(next(iter(self._starts)))
            seen_at = self._instant(entry.stamp)
            notes.given_up.append(OpenStart(oldest.line, oldest.id, oldest.message, seen_at, entry.line))

    def _release(self, job: str) -> AccountingEntry:
        entry = self._starts.pop(job)
        self._held_characters -= len(entry.message) + _ENTRY_OVERHEAD
        return entry

    def _set_aside(self, entry: AccountingEntry, cause: str) -> SetAside:
        key = key_in(entry.id, entry.message)
        stamped_at = self._instant(entry.stamp)
        if entry.type == "S":
            # An S holds no usage, but what was cut off with it, or follows on its line, may.
            if not entry.is_cut and not _ANOTHER_ENTRY.search(entry.message):
                return SetAside(entry.line, cause, key, holds_usage=False)
            return SetAside(entry.line, cause, key, around=span_of(stamped_at), is_cut=entry.is_cut)
        # Answers warn until a run with this key ends at exactly this time.
        ended = _ENDED.search(entry.message)
        at = int(ended[1]) * 1000 if ended else stamped_at
        return SetAside(
            entry.line, cause, key, at, around=None if at else _times_in(entry.message), is_cut=entry.is_cut
        )

    def _instant(self, stamp: str) -> int | None:
        return instant(stamp, self._zone, self._witness)
