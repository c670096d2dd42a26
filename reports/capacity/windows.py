"""Cuts the time that is to be rebuilt into windows that fit in memory."""

from collections.abc import Iterator, Mapping
from math import ceil
from typing import NamedTuple

from ...model.time.intervals import Intervals, TimeRange, clipped, length

# What a sweep takes, in bytes.
_FOR_A_RUN, _FOR_A_SECOND = 1800, 250
# With more runs than this, adding up the changes of each second is quicker than sorting them.
DENSE_RUNS_A_SECOND = 0.5


class Window(NamedTuple):
    times: Intervals
    # Whether the changes of each second are added up as they come. It then takes memory by its length.
    is_dense: bool


def windows(times: Intervals, ends: Mapping[TimeRange, int], memory_mib: float, in_seconds: bool) -> Iterator[Window]:
    """`ends` are the runs of each day. Only those whose times are `in_seconds` can be dense."""
    days = sorted((day, count) for day, count in ends.items() if clipped(times, *day))
    memory = memory_mib * 2**20
    while times:
        since, last = times[0][0], times[-1][1]
        until = min(last, since + 1000 * ceil(memory / _FOR_A_SECOND))
        runs = sum(count * length(clipped([day], since, until)) / length([day]) for day, count in days)
        is_dense = in_seconds and runs > DENSE_RUNS_A_SECOND * (until - since) / 1000
        if not is_dense:
            until = min(last, _when_ended(memory / _FOR_A_RUN, since, days) or last)
        yield Window(clipped(times, since, until), is_dense)
        times = clipped(times, until, last)


def _when_ended(runs: float, since: int, days: list[tuple[TimeRange, int]]) -> int | None:
    """By when so many have ended, if each day's end evenly."""
    for (start, end), count in days:
        first, each_ms = max(start, since), count / (end - start)
        if (ended := each_ms * max(0, end - first)) > runs:
            return first + 1 + int(runs / each_ms)
        runs -= ended
    return None
