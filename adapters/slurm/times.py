"""sacct's moments: Unix seconds, or local times that name no zone."""

import re
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache, partial
from itertools import product

import polars as pl
from polars import col

from ...model.errors import quoted
from ...model.time.clock import DAY, instant
from ..input.bad_record import BadRecord
from ..input.frames import WIDE, positive, with_values
from .durations import whole

_Moments = tuple[int | None, int | None, int | None]

_MOMENTS = ("Submit", "Start", "End")
_NOT_YET = ("", "Unknown", "None")
_SECONDS = re.compile(r"[0-9]{1,19}")
_LOCAL = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
_STAMP = re.compile(rf"{_LOCAL}(?:Z|[+-][0-9]{{2}}:?[0-9]{{2}})?")

# As if it were UTC. Polars alone would also take what sacct never writes, such as 2024-3-5.
_LOCAL_MS = (
    pl.when(col("text").str.contains(f"^{_LOCAL}$"))
    .then(col("text").str.replace(" ", "T", literal=True))
    .str.to_datetime("%Y-%m-%dT%H:%M:%S", time_unit="ms", strict=False, cache=False)
    .cast(pl.Int64)
)
_UNIX_MS = positive(whole(col("text"))) * 1000


def with_moments(jobs: pl.DataFrame, zone: tzinfo) -> pl.DataFrame:
    """Turn Submit, Start and End into Unix milliseconds. Add `time_fault`, and `undecided`: why it must wait.

    `length_ms` is the run time plus the time suspended. Where an hour came twice, it tells which is meant.
    """
    texts = jobs.select(col(_MOMENTS).fill_null(""))
    moments = {name: _certain(texts[name], zone) for name in _MOMENTS}
    is_open = pl.any_horizontal(moments[name].is_null() & ~texts[name].is_in(_NOT_YET) for name in _MOMENTS)
    doubts = texts.with_columns(jobs["length_ms"]).select(pl.when(is_open).then(pl.all()).name.prefix("open_"))
    results = {**dict.fromkeys(_MOMENTS, WIDE), "time_fault": pl.String(), "undecided": pl.String()}
    settled = with_values(doubts, partial(_settled, zone), doubts.columns, **results)
    return jobs.with_columns(
        *(pl.coalesce(settled[name], moments[name]) for name in _MOMENTS), settled["time_fault"], settled["undecided"]
    )


def _certain(texts: pl.Series, zone: tzinfo) -> pl.Series:
    """Nearly every time is Unix seconds, or lies in a day on which the clocks did not change. Others are null."""
    times = texts.to_frame("text").with_columns(local=_LOCAL_MS).with_columns(day=col("local") // DAY)
    offsets = {day: _steady_offset_ms(day, zone) for day in times["day"].drop_nulls().unique()}
    moment = col("local") - col("day").replace_strict(offsets, default=None, return_dtype=pl.Int64)
    return times.select(pl.coalesce(moment.cast(WIDE), _UNIX_MS).alias(texts.name)).to_series()


@lru_cache(8192)
def _steady_offset_ms(days_since_1970: int, zone: tzinfo) -> int | None:
    """None for a day on which the clocks change, or that does not exist."""
    try:
        midnight = datetime(1970, 1, 1, tzinfo=zone) + timedelta(days_since_1970)
    except OverflowError:
        return None
    times = midnight, midnight.replace(hour=12), midnight.replace(hour=23, minute=59, second=59)
    offsets = {time.replace(fold=fold).utcoffset() for time in times for fold in (0, 1)}
    return days_since_1970 * DAY - instant(midnight) if len(offsets) == 1 else None


def readings(text: str, zone: tzinfo) -> tuple[int | None, ...]:
    """There are two where the clocks changed."""
    if text in _NOT_YET:
        return (None,)
    if _SECONDS.fullmatch(text):
        return (int(text) * 1000 or None,)
    try:
        local = datetime.fromisoformat(text if _STAMP.fullmatch(text) else "")
    except ValueError:
        raise BadRecord(f"{quoted(text)} is not a time like 2026-03-14T09:30:00, nor Unix seconds") from None
    if local.tzinfo:
        return (instant(local),)
    return tuple(sorted({instant(local.replace(tzinfo=zone, fold=fold)) for fold in (0, 1)}))


def _settled(zone: tzinfo, submit: str, start: str, end: str, length_ms: int | None) -> tuple[int | str | None, ...]:
    """The three moments, the fault, and why they cannot be told yet."""
    try:
        submits, starts, ends = readings(submit, zone), readings(start, zone), readings(end, zone)
    except BadRecord as fault:
        return None, None, None, str(fault), None
    # The submission names the run, so a guess that a later record overturned would count it twice.
    if len(submits) > 1 and ends == (None,) and (len(starts) > 1 or starts == (None,)):
        undecided = f"it was submitted at {submit}, which came twice, so it loads only once it has ended"
        return None, None, None, None, undecided
    return *min(product(submits, starts, ends), key=lambda moments: _oddness(moments, length_ms)), None, None


def _oddness(moments: _Moments, length_ms: int | None) -> tuple[int, ...]:
    """The best reading fits the run time, keeps the events in order, and has the shortest wait."""
    submit, start, end = moments
    misfit = abs(end - start - length_ms) if start and end and length_ms is not None else 0
    known = [moment for moment in moments if moment]
    return misfit, known != sorted(known), abs((start or end or 0) - submit) if submit else 0, *known
