"""sacct's lengths of time, as expressions on its text. Each is null for text that is no such length."""

import re

import polars as pl

from ..input.frames import WIDE

# Two parts are minutes and seconds.
_DURATION = (
    r"^(?:(?:(?<days>[0-9]{1,6})-)?(?<hours>[0-9]{1,6}):)?"
    r"(?<minutes>[0-9]{1,2}):(?<seconds>[0-5][0-9])(?:\.(?<fraction>[0-9]{1,6}))?$"
)
_ELAPSED = re.compile(r"(?:(?:([0-9]{1,4})-)?([0-9]{1,4}):([0-9]{2}):)?([0-9]{1,8})")


def whole(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.contains(r"^[0-9]{1,19}$")).then(text).cast(WIDE)


def duration_us(text: pl.Expr) -> pl.Expr:
    days, hours, minutes, seconds = (pl.field(name).cast(pl.Int64) for name in ("days", "hours", "minutes", "seconds"))
    whole_seconds = ((days.fill_null(0) * 24 + hours.fill_null(0)) * 60 + minutes) * 60 + seconds
    fraction = pl.field("fraction").str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    parts = text.str.extract_groups(_DURATION).struct.with_fields(total=whole_seconds * 1_000_000 + fraction)
    return parts.struct["total"].cast(WIDE)


def run_time_ms(text: pl.Expr) -> pl.Expr:
    """From Elapsed or ElapsedRaw."""
    return pl.coalesce(whole(text) * 1000, duration_us(text) // 1000)


def run_time_ms_in(text: str) -> int:
    """The same for one cell of a damaged line. 0 if it cannot be read."""
    if not (found := _ELAPSED.fullmatch(text)):
        return 0
    days, hours, minutes, seconds = map(int, found.groups("0"))
    return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000


def limit_ms(text: pl.Expr) -> pl.Expr:
    """From Timelimit or TimelimitRaw, which is in minutes. UNLIMITED and Partition_Limit give none."""
    return pl.coalesce(whole(text) * 60_000, duration_us(text) // 1000)
