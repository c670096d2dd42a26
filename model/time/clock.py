"""Local days and buckets. Every bucket edge in the product comes from here."""

import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil.relativedelta import relativedelta

from ..enums import Interval
from ..errors import Code, Problem, quoted, suggestion
from .intervals import TimeRange

HOUR = 3_600_000
DAY = 24 * HOUR
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_FISCAL = {Interval.FISCAL_QUARTER: 3, Interval.FISCAL_YEAR: 12}
MONTHS_IN = {Interval.MONTH: 1, Interval.QUARTER: 3, Interval.YEAR: 12, **_FISCAL}
_STEPS = {
    Interval.DAY: timedelta(days=1),
    Interval.WEEK: timedelta(weeks=1),
    **{interval: relativedelta(months=months) for interval, months in MONTHS_IN.items()},
}


def now() -> int:
    return time.time_ns() // 1_000_000


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones())}


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        if known := _zone_names().get(name.strip().lower()):
            return ZoneInfo(known)
    hint = suggestion(name, _zone_names().values())
    hint = hint if hint.endswith("?") else "Use an IANA name such as Europe/Brussels."
    raise Problem(Code.INVALID_ARGUMENT, f"Unknown timezone {quoted(name)}. {hint}")


def local_or_none(at: int | None, zone: ZoneInfo) -> datetime | None:
    return None if at is None else local(at, zone)


def local(at: int, zone: ZoneInfo) -> datetime:
    return (_EPOCH + at * _MILLISECOND).astimezone(zone)


def instant(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def midnight(day: date, zone: ZoneInfo) -> int:
    """Where the clocks skip midnight, this is the moment of the change."""
    return instant(datetime(day.year, day.month, day.day, tzinfo=zone))


def whole_days(since: int, until: int, zone: ZoneInfo) -> TimeRange:
    """Widen a stretch to whole local days. An empty one becomes the day that it lies in."""
    return whole_buckets(since, until, Interval.DAY, zone)


def whole_buckets(since: int, until: int, interval: Interval, zone: ZoneInfo, fiscal_year_starts: int = 1) -> TimeRange:
    last = max(since, until - 1)
    later = (edge for edge in edges(last, interval, zone, fiscal_year_starts) if edge > last)
    return next(edges(since, interval, zone, fiscal_year_starts)), next(later)


def month_number(at: int, zone: ZoneInfo) -> int:
    moment = local(at, zone)
    return moment.year * 12 + moment.month - 1


def buckets(
    since: int, until: int, interval: Interval, zone: ZoneInfo, fiscal_year_starts: int = 1
) -> Iterator[TimeRange]:
    """The buckets of a span; the first and the last are cut to it."""
    for edge in edges(since, interval, zone, fiscal_year_starts):
        if since >= until:
            return
        if edge > since:
            yield since, min(edge, until)
            since = edge


def edges(at: int, interval: Interval, zone: ZoneInfo, fiscal_year_starts: int = 1) -> Iterator[int]:
    """The start of the bucket that holds `at`, and of every later one."""
    if interval is Interval.HOUR:
        yield from _hours(at, zone)
        return
    day = first_day(local(at, zone).date(), interval, fiscal_year_starts)
    while True:
        yield midnight(day, zone)
        day += _STEPS[interval]


def first_day(day: date, interval: Interval, fiscal_year_starts: int) -> date:
    """Of the bucket that holds this day."""
    if interval is Interval.WEEK:
        return day - timedelta(days=day.weekday())
    if interval not in MONTHS_IN:
        return day
    first_month = fiscal_year_starts if interval in _FISCAL else 1
    return day.replace(day=1) - relativedelta(months=(day.month - first_month) % MONTHS_IN[interval])


def _hours(at: int, zone: ZoneInfo) -> Iterator[int]:
    # Some zones are off by part of an hour, and one shifts by half an hour, so the local minute decides.
    minute = 60_000
    at -= at % minute
    while local(at, zone).minute:
        at -= minute
    while True:
        yield at
        at += HOUR
        while local(at, zone).minute:
            at += minute
