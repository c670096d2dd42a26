"""Whether days on which no run ended were idle, as told by the days around them."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from math import log
from statistics import fmean, median, pvariance
from typing import NamedTuple

from ..time.intervals import TimeRange

# The days that are compared, on each side.
_AROUND = 56
# A silence is in doubt if its chance is below e to the minus this: once in 8,000.
_UNLIKELY = 9
# Jobs come in bursts, or like clockwork. The ratio of variance to mean is believed within these bounds.
_LEAST_DISPERSION, _MOST_DISPERSION = 0.25, 4
# A cluster that often falls silent on its working days is judged by how often, unless it is this busy on the others.
_OFTEN, _FEWEST_SILENCES, _ALWAYS_BUSY = 0.1, 3, 100
_LONGEST_HOLIDAY = 4


class Day(NamedTuple):
    time: TimeRange
    date: date
    ends: int
    # A poll saw that it had no more.
    is_watched: bool


class Silence(NamedTuple):
    """Days in doubt."""

    since: int
    until: int
    # The cluster is quiet at weekends, and this is short.
    may_be_holiday: bool


def silences(days: Sequence[Day]) -> list[Silence]:
    """`days` are in order, and may skip some."""
    ended = [place for place, day in enumerate(days) if day.ends]
    found: list[Silence] = []
    for is_silent, same in groupby(enumerate(days), lambda each: not (each[1].ends or each[1].is_watched)):
        places = [place for place, _ in same]
        if is_silent and ended:
            first, last = max(ended[0], places[0] - _AROUND), min(ended[-1], places[-1] + _AROUND)
            around = [*days[first : places[0]], *days[places[-1] + 1 : last + 1]]
            found += _in_doubt(days[places[0] : places[-1] + 1], around)
    return found


def _in_doubt(silent: Sequence[Day], around: Sequence[Day]) -> list[Silence]:
    usual = [_usual_ends(weekday, around) for weekday in range(7)]
    rests_at_weekends = not (usual[5] or usual[6]) and any(day.date.weekday() > 4 for day in around)
    working = [
        day for day in silent if usual[day.date.weekday()] and not (rests_at_weekends and _is_year_end(day.date))
    ]
    others = [day for day in around if usual[day.date.weekday()]]
    if not working or sum(_surprise(usual[day.date.weekday()], others, usual) for day in working) < _UNLIKELY:
        return []
    return [Silence(working[0].time[0], working[-1].time[1], rests_at_weekends and len(working) <= _LONGEST_HOLIDAY)]


def _usual_ends(weekday: int, around: Sequence[Day]) -> float:
    """The median, so that other missing days do not lower it."""
    same = [day.ends for day in around if day.date.weekday() == weekday]
    alike = [day.ends for day in around if (day.date.weekday() > 4) == (weekday > 4)]
    if counts := same if len(same) > 2 else alike:
        return median(counts)
    # With no weekend to go by, only a very busy cluster is expected to work through one.
    everyday = median([day.ends for day in around] or [0])
    return everyday if weekday < 5 or everyday >= _ALWAYS_BUSY else 0


def _is_year_end(day: date) -> bool:
    return (day.month, day.day) >= (12, 24) or (day.month, day.day) <= (1, 2)


def _surprise(expected: float, others: Sequence[Day], usual: Sequence[float]) -> float:
    """Minus the logarithm of the chance that a day has no end."""
    times_silent = sum(is_silent for is_silent, _ in groupby(others, lambda day: not day.ends))
    if expected < _ALWAYS_BUSY and times_silent >= max(_FEWEST_SILENCES, _OFTEN * len(others)):
        return min(expected, -log(fmean(not day.ends for day in others)))
    busy = [day for day in others if day.ends]
    departures = [day.ends - usual[day.date.weekday()] for day in busy]
    dispersion = pvariance(departures) / fmean(day.ends for day in busy) if len(busy) > 2 else 1
    dispersion = min(max(dispersion, _LEAST_DISPERSION), _MOST_DISPERSION)
    # That of the negative binomial distribution, or below 1 the binomial.
    return expected * (1 if dispersion == 1 else log(dispersion) / (dispersion - 1))
