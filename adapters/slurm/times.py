"""sacct's moments: Unix seconds, or local times that name no zone."""

import re
from datetime import datetime, tzinfo
from itertools import product

from ...model.errors import quoted
from ...model.time.clock import HOUR, instant
from .values import Unreadable, whole

Moments = tuple[int | None, int | None, int | None]

_NOT_YET = frozenset({"", "Unknown", "None"})
_STAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(Z|[+-][0-9]{2}:?[0-9]{2})?")
_INTO_HOUR = {f":{second // 60:02}:{second % 60:02}": second * 1000 for second in range(3600)}
_HOURS_REMEMBERED = 100_000


class Undecided(Unreadable):
    """A later record of the job will tell."""


class Clock:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        # The start of each hour seen, unless the clocks changed in it.
        self._hours: dict[str, int] = {}

    def moments(self, submit: str, start: str, end: str, length_ms: int | None) -> Moments:
        """`length_ms` is the run time plus the time suspended. Where an hour came twice, it tells which is meant."""
        hours, into = self._hours, _INTO_HOUR
        if submit[:13] in hours:
            try:
                return (
                    hours[submit[:13]] + into[submit[13:]],
                    hours[start[:13]] + into[start[13:]],
                    hours[end[:13]] + into[end[13:]],
                )
            except KeyError:
                pass
        submits, starts, ends = self.readings(submit), self.readings(start), self.readings(end)
        if len(submits) == len(starts) == len(ends) == 1:
            return submits[0], starts[0], ends[0]
        # The submission names the run, so a guess that a later record overturned would count it twice.
        if len(submits) > 1 and ends == (None,) and (len(starts) > 1 or starts == (None,)):
            raise Undecided(f"it was submitted at {submit}, which came twice, so it loads only once it has ended")
        return min(product(submits, starts, ends), key=lambda moments: _oddness(moments, length_ms))

    def readings(self, text: str) -> tuple[int | None, ...]:
        if text in _NOT_YET:
            return (None,)
        if (seconds := whole(text)) is not None:
            return (seconds * 1000 or None,)
        if (hour := self._hours.get(text[:13])) and (into := _INTO_HOUR.get(text[13:])) is not None:
            return (hour + into,)
        try:
            local = datetime.fromisoformat(text if _STAMP.fullmatch(text) else "")
        except ValueError:
            raise Unreadable(f"{quoted(text)} is not a time like 2026-03-14T09:30:00, nor Unix seconds") from None
        if local.tzinfo:
            return (instant(local),)
        first, last = self._both(local.replace(minute=0, second=0)), self._both(local.replace(minute=59, second=59))
        if len(first) == len(last) == 1 and last[0] - first[0] < HOUR and len(self._hours) < _HOURS_REMEMBERED:
            self._hours[text[:13]] = first[0]
        return self._both(local)

    def _both(self, local: datetime) -> tuple[int, ...]:
        return tuple(sorted({instant(local.replace(tzinfo=self._zone, fold=fold)) for fold in (0, 1)}))


def _oddness(moments: Moments, length_ms: int | None) -> tuple[int, ...]:
    """The best reading fits the run time, keeps the events in order, and has the shortest wait."""
    submit, start, end = moments
    misfit = abs(end - start - length_ms) if start and end and length_ms is not None else 0
    known = [moment for moment in moments if moment]
    return misfit, known != sorted(known), abs((start or end or 0) - submit) if submit else 0, *known
