"""The span that another is compared with."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from ..enums import Interval
from ..errors import Code, Problem
from . import clock
from .intervals import TimeRange
from .spans import EARLIEST, Bounds


class Comparison(StrEnum):
    PERIOD_BEFORE = "PERIOD_BEFORE"
    YEAR_BEFORE = "YEAR_BEFORE"


def compared(bounds: Bounds, comparison: Comparison, interval: Interval | None) -> Bounds:
    """Whole months go back by months, and whole days by days, however long those were."""
    if bounds.since is None or bounds.until is None:
        raise Problem(Code.INVALID_ARGUMENT, "compare needs a span with both ends, such as a period.")
    start, end = (clock.local(at, bounds.zone) for at in bounds.stretch)
    is_of_days = clock.whole_days(*bounds.stretch, bounds.zone) == bounds.stretch
    if comparison is Comparison.YEAR_BEFORE:
        moments = (_year_before(moment, interval) for moment in (start, end))
        since, until = (clock.midnight(at.date(), bounds.zone) if is_of_days else clock.instant(at) for at in moments)
    elif is_of_days:
        is_of_months = start.day == end.day == 1
        step = relativedelta(end.date(), start.date()) if is_of_months else end.date() - start.date()
        since, until = clock.midnight(start.date() - step, bounds.zone), bounds.since
    else:
        since, until = 2 * bounds.since - bounds.until, bounds.since
    if not EARLIEST <= since < until:
        raise Problem(Code.INVALID_ARGUMENT, "There is no such earlier span to compare with.")
    return replace(bounds, since=since, until=until)


def _year_before(moment: datetime, interval: Interval | None) -> datetime:
    if interval is Interval.WEEK:
        return moment - timedelta(weeks=52)
    if (moment.month, moment.day) == (2, 29):
        return moment.replace(year=moment.year - 1, month=3, day=1, hour=0, minute=0, second=0, microsecond=0)
    return moment.replace(year=moment.year - 1)


def paired(
    buckets: Sequence[TimeRange],
    earlier: Sequence[TimeRange],
    comparison: Comparison,
    interval: Interval | None,
    zone: ZoneInfo,
) -> dict[int, int]:
    """For the place of each bucket that has one: that of its earlier one. A leap day or a repeated hour has none."""
    if comparison is Comparison.PERIOD_BEFORE or interval not in (Interval.DAY, Interval.HOUR):
        return {place: place for place in range(min(len(buckets), len(earlier)))}

    def label(bucket: TimeRange, years_later: int) -> tuple[int, ...]:
        at = clock.local(bucket[0], zone)
        return at.year + years_later, at.month, at.day, *((at.hour, at.fold) if interval is Interval.HOUR else ())

    places = {label(bucket, 1): place for place, bucket in enumerate(earlier)}
    return {place: places[label(bucket, 0)] for place, bucket in enumerate(buckets) if label(bucket, 0) in places}
