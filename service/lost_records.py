"""Turns the records that a load set aside into findings, each with the time whose amounts it may have held."""

from typing import Any

import pyarrow.compute

from ..model.findings import FindingCode
from ..model.plausibility import EARLIEST_LIKELY
from ..model.records import SetAside, submission_in
from ..model.time import clock, spans
from ..model.time.clock import DAY, HOUR
from ..model.time.intervals import TimeRange
from ..store.tables.findings import Finding

# The stubs are only partly typed without NumPy and pandas.
pc: Any = pyarrow.compute

_LONGEST_RUN = 366 * DAY
# Past these, the records that cannot be named share one finding.
_MOST_UNNAMED = 1_000


def describe_set_aside(name: str, record: SetAside) -> str:
    return f"{name}{'' if record.line is None else f', line {record.line}'}: {record.cause}."


class LostRecords:
    """For one load. What a record does not say of its time is taken from the sound ones."""

    def __init__(self, is_poll: bool) -> None:
        self._is_poll = is_poll
        self._held: list[tuple[str, SetAside]] = []
        self._unnamed = 0
        # From the first end of the sound records to their last.
        self._ends: TimeRange | None = None
        # A poll has too few runs to tell how long they get.
        self._longest_run = DAY if is_poll else 0
        self._is_in_order = True

    def __len__(self) -> int:
        return len(self._held)

    def add(self, name: str, record: SetAside) -> None:
        self._held.append((name, record))

    def see_runs(self, table: Any) -> None:
        ends = table["ended_at"].drop_null().combine_chunks()
        if len(ends):
            self.see_time(pc.min(ends).as_py(), pc.max(ends).as_py())
            longest = pc.max(pc.subtract(table["ended_at"], table["started_at"])).as_py()
            self._longest_run = max(self._longest_run, longest or 0)
            self._is_in_order &= (pc.min(pc.pairwise_diff(ends)).as_py() or 0) > -HOUR

    def see_time(self, first: int, last: int) -> None:
        known = self._ends or (first, last)
        self._ends = min(known[0], first), max(known[1], last)

    def rest_of_file(self) -> TimeRange:
        """When the records that are still to come may lie."""
        return self._widened(self._ends[0] if self._ends else spans.EARLIEST, clock.now(), is_open_ended=False)

    def take(self) -> list[Finding]:
        found: list[Finding] = []
        surplus: list[Finding] = []
        for name, record in self._held:
            finding = self._finding(name, record)
            self._unnamed += finding.record_key is None
            (surplus if finding.record_key is None and self._unnamed > _MOST_UNNAMED else found).append(finding)
        if surplus:
            message = f"{self._held[-1][0]}: {len(surplus):,} more records were set aside."
            since = min((each.since for each in surplus if each.since), default=None)
            until = max((each.until for each in surplus if each.until), default=None)
            found.append(Finding(FindingCode.RECORD_SET_ASIDE.name, message, since, since, until))
        self._held = []
        return found

    def _finding(self, name: str, record: SetAside) -> Finding:
        """A damaged record can say anything."""
        code, message = record.code.name, describe_set_aside(name, record)
        at, until = record.at or 0, record.until or (record.at or 0) + 1
        is_dated = 0 < at < until < spans.LATEST
        if not record.holds_usage:
            return Finding(code, message, at if is_dated else None, record_key=record.key if is_dated else None)
        # Another copy of the record in which a file stops does not bring back those after it.
        key = None if record.is_cut and self._ends and not (self._is_poll or record.view) else record.key
        if not is_dated:
            first, last = record.around or self._ends or (clock.now() if self._is_poll else spans.EARLIEST, clock.now())
            stretch = self._widened(first, last, record.is_cut or not self._is_in_order)
            return Finding(code, message, first if record.around or self._ends else None, *stretch, key, record.view)

        began = record.since or (at if record.view else submission_in(record.key or ""))
        since = min(at, max(began or at, at - _LONGEST_RUN))
        if not record.view and (record.is_cut or began is None):
            wide = self._widened(at, until, record.is_cut and not self._is_in_order)
            since, until = min(since, wide[0]), max(until, wide[1])
        submission = began if began and began >= EARLIEST_LIKELY else None
        if not record.view and self._is_stray(at, submission):
            first, last = self._ends or (submission or spans.EARLIEST, clock.now())
            wide = self._widened(min(first, submission or first), max(last, submission or last), is_open_ended=True)
            may_be_true = EARLIEST_LIKELY <= at <= clock.now()
            since, until = (min(since, wide[0]), max(until, wide[1])) if may_be_true else wide
        return Finding(code, message, at, since, until, key, record.view)

    def _is_stray(self, end: int, submission: int | None) -> bool:
        """Whether the end may itself be what is damaged, so that the run lay anywhere in the file."""
        if submission:
            return not submission - DAY <= end <= submission + _LONGEST_RUN
        first, last = self._ends or (EARLIEST_LIKELY, clock.now())
        return not first - DAY <= end <= last + DAY

    def _widened(self, first: int, last: int, is_open_ended: bool) -> TimeRange:
        """The lost run may have been the longest."""
        reach = min(2 * self._longest_run, _LONGEST_RUN)
        return max(spans.EARLIEST, first - reach), min(spans.LATEST, last + 1 + reach * is_open_ended)
