"""Runs as changes: at a moment, so many more or fewer cores are held, and so many more or fewer jobs wait."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from polars import col

from ...model.time.intervals import TimeRange
from .occupancy import WAITS

LEVELS = ("cores", "memory", "jobs", "asked")
AMOUNTS = (*LEVELS, *WAITS)
# Some records never say what was asked for, and old ones neither usage nor the launch. None of that is 0.
_SIGNS = {
    "runs": pl.len() > 0,
    "size": col("has_size").any(),
    "no_size": (~col("has_size")).any(),
    "wait": col("has_wait").any(),
    "no_wait": (~col("has_wait")).any(),
    "memory": (col("memory") > 0).any(),
    "asked": col("asked").count() > 0,
    "no_asked": (col("asked").is_null() & (col("wait_from") < col("wait_until"))).any(),
}
_LARGEST_SUM = pl.len() * pl.max_horizontal(col(*LEVELS, "wait_ms").max()).cast(pl.Float64)


class Changes(NamedTuple):
    """Those of some runs."""

    # Which of the signs any of them shows.
    signs: set[str]
    # No sum of their amounts is larger.
    largest_sum: float
    # Each has `moment` and some of the amounts.
    by_moment: list[pl.DataFrame]
    # The same with `second`, counted from the span's, and at most one row for each.
    by_second: list[pl.DataFrame]


def changes_of(lives: Sequence[pa.RecordBatch], span: TimeRange, add_up: bool) -> Changes:
    """What came before the span comes at its start, and what comes after it at its end."""
    runs = pl.concat(map(pl.DataFrame, lives))
    shown = runs.select(**_SIGNS, largest_sum=_LARGEST_SUM).row(0, named=True)
    largest_sum, signs = shown["largest_sum"], {sign for sign in _SIGNS if shown[sign]}

    held, waiting = col("cores", "memory") if "memory" in signs else col("cores"), col("jobs", "asked")
    has_wait = col("wait_ms").is_not_null() & (col("submitted_at") >= span[0])
    # Nearly all jobs wait from their submit, and then one change holds both.
    is_alike = col("submitted_at") == col("wait_from")
    waits = (has_wait & is_alike).cast(pl.Int64)
    apart = runs.filter(has_wait & ~is_alike)
    changes = [
        runs.select(waiting, col("wait_ms") * waits, waits=waits, moment=col("wait_from").clip(*span)),
        apart.select("wait_ms", waits=pl.lit(1, pl.Int64), moment=col("submitted_at").clip(*span)),
        runs.select(held, -waiting, moment=col("wait_until").clip(*span)),
        runs.select(-held, moment=col("run_until").clip(*span)),
    ]
    if not add_up:
        return Changes(signs, largest_sum, changes, [])
    parts = [_by_second(each, span[0] // 1000) for each in changes if len(each)]
    return Changes(signs, largest_sum, [rest for _, rest in parts], [summed for summed, _ in parts])


def _by_second(changes: pl.DataFrame, first: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sums of those that fall on a whole second, and the others."""
    seconds = changes["moment"] // 1000
    is_whole = seconds * 1000 == changes["moment"]
    whole = changes.drop("moment").with_columns(second=(seconds - first).cast(pl.UInt32)).filter(is_whole)
    return whole.lazy().group_by("second").sum().collect(engine="streaming").rechunk(), changes.filter(~is_whole)
