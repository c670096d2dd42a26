"""Moments and periods as people type them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from ..enums import Interval
from ..errors import Code, Problem, quoted
from . import clock

# No record lies outside these, and calendar arithmetic is safe between them.
EARLIEST = 0
LATEST = 221_845_392_000_000  # 9000-01-01

PERIODS = "2026, 2026-Q1, 2026-03, 2026-03-14, FY2026, FY2026-Q1, today, yesterday, this-month, last-month, this-fiscal-year, last-30d, last-12m"  # noqa: E501
_MOMENTS = "Use a date (2026-03-14), a date and time (2026-03-14T09:30, with an offset if you like) or Unix time."
_ONE_DAY = timedelta(days=1)
_HOURS_IN_UNIT = {"ms": 1 / 3_600_000, "s": 1 / 3600, "m": 1 / 60, "h": 1, "d": 24, "w": 168, "M": 720, "y": 8760}
_LEAST_HOURS = {Interval.YEAR: 8760, Interval.QUARTER: 2160, Interval.MONTH: 720, Interval.WEEK: 168, Interval.DAY: 24}


@dataclass(frozen=True)
class Span:
    """As asked."""

    since: str | None = None
    until: str | None = None
    through: str | None = None
    period: str | None = None
    timezone: str | None = None


@dataclass(frozen=True)
class Bounds:
    """As resolved. An end that is None is open."""

    since: int | None
    until: int | None
    zone: ZoneInfo
    # When a period such as "today" starts to mean something else.
    expires_at: int | None = None
    fiscal_year_starts: int = 1

    @property
    def stretch(self) -> tuple[int, int]:
        return EARLIEST if self.since is None else self.since, LATEST if self.until is None else self.until

    @property
    def is_open(self) -> bool:
        return self.since is None and self.until is None


def resolve(span: Span, zone: ZoneInfo, now: int, fiscal_year_starts: int) -> Bounds:
    if span.timezone is not None:
        zone = clock.zone_named(span.timezone)
    if span.period is not None:
        if (span.since, span.until, span.through) != (None, None, None):
            raise Problem(Code.INVALID_ARGUMENT, "period stands instead of since, until and through. Give it alone.")
        return _period(span.period, zone, now, fiscal_year_starts)
    if span.until is not None and span.through is not None:
        raise Problem(Code.INVALID_ARGUMENT, "through stands instead of until. Give one of them.")
    since = None if span.since is None else moment("since", span.since, zone)
    until = None if span.until is None else moment("until", span.until, zone)
    if span.through is not None:
        last = moment("through", span.through, zone)
        until = clock.whole_days(last, last, zone)[1]
    if until is not None and (since or EARLIEST) >= until:
        raise Problem(
            Code.INVALID_ARGUMENT,
            "The span is empty: since must be before its end. until is not included; for one day, use through.",
        )
    return Bounds(since, until, zone, None, fiscal_year_starts)


def moment(argument: str, text: str, zone: ZoneInfo) -> int:
    text = text.strip()
    # 2026, 202603, 20260314 and 202603140930 are valid Unix times, and never meant so.
    if re.fullmatch(r"(19|20)\d\d((\d\d){0,2}|\d{8})", text):
        raise Problem(Code.INVALID_ARGUMENT, f"{argument} {quoted(text)} is ambiguous. {_MOMENTS}")
    if re.fullmatch(r"[0-9]{1,11}(\.[0-9]+)?", text):
        return round(float(text) * 1000)
    # As seconds these would be after the year 5000. Grafana and JavaScript count in milliseconds.
    if re.fullmatch(r"[0-9]{12,13}", text):
        return int(text)
    if re.match(r"\d{4}-\d\d-\d\d($|[Tt ])", text):
        with suppress(ValueError):
            # In a URL, the plus sign of an offset arrives as a space.
            parsed = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$", r"\1+\2", text.upper()))
            return _bounded(clock.instant(parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)))
    raise Problem(Code.INVALID_ARGUMENT, f"{argument} {quoted(text)} is not a moment. {_MOMENTS}")


def interval_near(length: str) -> Interval | None:
    """For a length as Grafana writes it, like 30s, 1d or 1M: the longest interval within it, and at least an hour."""
    match = re.fullmatch(r"([1-9][0-9]{0,8})(ms|s|m|h|d|w|M|y)", length.strip())
    if match is None:
        return None
    hours = int(match[1]) * _HOURS_IN_UNIT[match[2]]
    return next((interval for interval, least in _LEAST_HOURS.items() if hours >= least), Interval.HOUR)


def _bounded(at: int) -> int:
    return min(max(at, EARLIEST), LATEST)


def _period(text: str, zone: ZoneInfo, now: int, fiscal_year_starts: int) -> Bounds:
    name, today = text.strip().lower(), clock.local(now, zone).date()
    with suppress(ValueError, OverflowError):
        relative = _relative(name, today, fiscal_year_starts)
        if days := relative or _fixed(name, fiscal_year_starts):
            since, until = (_bounded(clock.midnight(day, zone)) for day in days)
            expires_at = clock.midnight(today + _ONE_DAY, zone) if relative else None
            return Bounds(since, until, zone, expires_at, fiscal_year_starts)
    raise Problem(Code.INVALID_ARGUMENT, f"Unknown period {quoted(text)}. Use one like these: {PERIODS}.")


def _relative(name: str, today: date, fiscal_year_starts: int) -> tuple[date, date] | None:
    tomorrow = today + _ONE_DAY
    if name in ("today", "yesterday"):
        return (today, tomorrow) if name == "today" else (today - _ONE_DAY, today)
    if match := re.fullmatch(r"last-([1-9][0-9]{0,4})([dm])", name):
        count = int(match[1])
        return tomorrow - (relativedelta(days=count) if match[2] == "d" else relativedelta(months=count)), tomorrow
    if match := re.fullmatch(r"(this|last)-(month|quarter|year|fiscal-quarter|fiscal-year)", name):
        interval = Interval[match[2].upper().replace("-", "_")]
        first, step = (
            clock.first_day(today, interval, fiscal_year_starts),
            relativedelta(months=clock.MONTHS_IN[interval]),
        )
        return (first, first + step) if match[1] == "this" else (first - step, first)
    return None


def _fixed(name: str, fiscal_year_starts: int) -> tuple[date, date] | None:
    if match := re.fullmatch(r"(fy)?(\d{4})(?:-q([1-4]))?", name):
        first = date(int(match[2]), 1, 1)
        if match[1] and fiscal_year_starts > 1:  # named for the year in which it ends
            first = date(first.year - 1, fiscal_year_starts, 1)
        if match[3]:
            first += relativedelta(months=3 * (int(match[3]) - 1))
        return first, first + relativedelta(months=3 if match[3] else 12)
    if match := re.fullmatch(r"(\d{4})-(\d\d)(?:-(\d\d))?", name):
        first = date(int(match[1]), int(match[2]), int(match[3] or 1))
        return first, first + (_ONE_DAY if match[3] else relativedelta(months=1))
    return None
