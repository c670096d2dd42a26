"""The kinds of value that a message holds. Each is null where the text is not of its kind."""

import re

import polars as pl

from ..input.frames import WIDE, positive

_NUMBER = re.compile(r"[0-9]{1,18}")
_DURATION = r"(?:(?:(?:[0-9]{1,4}:)?[0-9]{1,7}:)?[0-9]{1,7}:)?[0-9]{1,12}"
_SECONDS_BY_PLACE = {-2: 60, -3: 3600, -4: 86_400}
_SIZE = r"^(?P<whole>[0-9]{1,18})(?:\.(?P<fraction>[0-9]{1,6}))?(?P<unit>[kmgtp]?[bw]?)$"
_SCALES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "p": 1 << 50}
# Bytes, or words of eight.
_UNITS = {scale + unit: size * each for scale, size in _SCALES.items() for unit, each in (("", 1), ("b", 1), ("w", 8))}


def matching(text: pl.Expr, pattern: str) -> pl.Expr:
    return pl.when(text.str.contains(f"^(?:{pattern})$")).then(text)


def name(text: pl.Expr) -> pl.Expr:
    """Without its quotes. Null if it is empty."""
    is_quoted = text.str.contains(r"""^(?:".*"|'.*')$""")
    inside = pl.when(is_quoted).then(text.str.slice(1).str.head(-1)).otherwise(text)
    return inside.replace("", None)


def number(text: pl.Expr) -> pl.Expr:
    return matching(text, _NUMBER.pattern).cast(pl.Int64)


def number_in(text: str) -> int | None:
    """`number`, for one text."""
    return int(text) if _NUMBER.fullmatch(text) else None


def moment(seconds: pl.Expr) -> pl.Expr:
    """In milliseconds. PBS writes 0 for what never happened."""
    return positive(seconds).cast(WIDE) * 1000


def duration_ms(text: pl.Expr) -> pl.Expr:
    """Seconds, or [[DD:]HH:]MM:SS. One log can hold both."""
    parts = matching(text, _DURATION).str.split(":").cast(pl.List(pl.Int64))
    seconds = parts.list.last()
    for place, length in _SECONDS_BY_PLACE.items():
        seconds += parts.list.get(place, null_on_oob=True).fill_null(0) * length
    return seconds * 1000


def size_bytes(text: pl.Expr) -> pl.Expr:
    """Such as 4000mb, 12.27M or 1025."""
    parts = text.str.to_lowercase().str.extract_groups(_SIZE)
    unit = pl.field("unit").replace_strict(_UNITS, default=None, return_dtype=pl.Int64).cast(WIDE)
    millionths = pl.field("fraction").fill_null("").str.pad_end(6, "0").cast(WIDE)
    size = pl.field("whole").cast(WIDE) * unit + millionths * unit // 1_000_000
    return parts.struct.with_fields(size=size).struct.field("size")
