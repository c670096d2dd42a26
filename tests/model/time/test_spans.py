from zoneinfo import ZoneInfo

import pytest

from corehours.model.enums import Interval
from corehours.model.errors import Problem
from corehours.model.time import clock
from corehours.model.time.spans import Span, resolve
from support.records import ms

UTC = ZoneInfo("UTC")


def resolved(**span):
    bounds = resolve(Span(**span), UTC, ms("2026-03-14T12:00"), fiscal_year_starts=10)
    return bounds.since, bounds.until


@pytest.mark.parametrize(
    ("period", "since", "until"),
    [
        ("2026", "2026-01-01", "2027-01-01"),
        ("2026-q4", "2026-10-01", "2027-01-01"),
        ("2024-02", "2024-02-01", "2024-03-01"),
        ("2026-03-14", "2026-03-14", "2026-03-15"),
        ("FY2026", "2025-10-01", "2026-10-01"),
        ("FY2026-Q2", "2026-01-01", "2026-04-01"),
        ("today", "2026-03-14", "2026-03-15"),
        ("Yesterday", "2026-03-13", "2026-03-14"),
        ("this-month", "2026-03-01", "2026-04-01"),
        ("last-month", "2026-02-01", "2026-03-01"),
        ("last-quarter", "2025-10-01", "2026-01-01"),
        ("this-fiscal-year", "2025-10-01", "2026-10-01"),
        ("last-fiscal-year", "2024-10-01", "2025-10-01"),
        ("last-30d", "2026-02-13", "2026-03-15"),
        ("last-12m", "2025-03-15", "2026-03-15"),
    ],
)
def test_periods(period, since, until):
    assert resolved(period=period) == (ms(since), ms(until))


@pytest.mark.parametrize(
    "text", ["2026-03-14T10:00", "2026-03-14 10:00:00", "2026-03-14T09:00Z", "2026-03-14T11:00 02:00", "1773478800"]
)
def test_moments_are_local_unless_they_say_otherwise(text):
    assert resolved(since=text, timezone="europe/brussels") == (ms("2026-03-14T09:00"), None)


def test_through_includes_its_whole_day():
    assert resolved(through="2026-03-14") == (None, ms("2026-03-15"))


@pytest.mark.parametrize(
    "span",
    [
        *(
            {"since": text}
            for text in ("2026", "20260314", "01/02/2026", "202603140930", "17734788000000", "2026-02-30", "")
        ),
        *({"period": text} for text in ("2026-13", "0000", "last-0d", "march")),
        {"period": "2026", "since": "2026-01-01"},
        {"until": "2026-01-01", "through": "2026-01-01"},
        {"since": "2026-01-02", "until": "2026-01-01"},
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(span):
    with pytest.raises(Problem, match="|".join(span)):
        resolved(**span)


@pytest.mark.parametrize(
    ("zone", "since", "until", "interval", "hours"),
    [
        ("Europe/Brussels", "2024-10-25T22:00", "2024-10-27T23:00", Interval.DAY, [24, 25]),
        ("America/Santiago", "2024-09-07T04:00", "2024-09-09T03:00", Interval.DAY, [24, 23]),
        ("Asia/Kolkata", "2024-01-01T00:00", "2024-01-01T02:00", Interval.HOUR, [0.5, 1, 0.5]),
        ("Australia/Lord_Howe", "2024-10-05T13:30", "2024-10-05T17:00", Interval.HOUR, [1, 1.5, 1]),
        ("UTC", "2024-03-03T00:00", "2024-03-12T00:00", Interval.WEEK, [24, 168, 24]),
    ],
)
def test_buckets_follow_the_local_clock(zone, since, until, interval, hours):
    buckets = clock.buckets(ms(since), ms(until), interval, ZoneInfo(zone))
    assert [(end - start) / 3_600_000 for start, end in buckets] == hours
