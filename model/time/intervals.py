"""Sets of time, as sorted lists of half-open stretches that do not touch."""

from bisect import bisect_right
from collections.abc import Iterable

TimeRange = tuple[int, int]
Intervals = list[TimeRange]


def merged(stretches: Iterable[TimeRange], bridge: int = 0) -> Intervals:
    """The union, with every gap of at most `bridge` filled in."""
    result: Intervals = []
    for since, until in sorted(stretches):
        if since >= until:
            continue
        if result and since <= result[-1][1] + bridge:
            result[-1] = result[-1][0], max(result[-1][1], until)
        else:
            result.append((since, until))
    return result


def clipped(stretches: Intervals, since: int, until: int) -> Intervals:
    result: Intervals = []
    for index in range(bisect_right(stretches, since, key=lambda stretch: stretch[1]), len(stretches)):
        low, high = max(stretches[index][0], since), min(stretches[index][1], until)
        if low >= high:
            break
        result.append((low, high))
    return result


def common(first: Intervals, second: Intervals) -> Intervals:
    return [part for since, until in first for part in clipped(second, since, until)]


def without(first: Intervals, second: Intervals) -> Intervals:
    result: Intervals = []
    for since, until in first:
        for low, high in clipped(second, since, until):
            result.append((since, low))
            since = high
        result.append((since, until))
    return merged(result)


def length(stretches: Intervals) -> int:
    return sum(until - since for since, until in stretches)
