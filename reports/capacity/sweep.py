"""Rebuilds what a cluster held and what waited, by a sweep along its runs' submits, starts and ends.

The store only gives the runs. Sorting and adding up are several times quicker here, and spare a shared server.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from math import ceil
from typing import Any

import polars as pl
import pyarrow as pa
from polars import col

from ...model import polars_threads
from ...model.background import ahead
from ...model.schedulers import Origin
from ...model.time.intervals import TimeRange
from .changes import AMOUNTS, LEVELS, Changes, changes_of
from .lives import PARTS
from .occupancy import WAITS

_MOST_WORKERS = 4
# A worker takes as many batches at once as it may, since more runs share more seconds.
_MIB_FOR_A_BATCH = 60
_FITS_64_BITS = 2**62


class DoesNotFit(Exception):
    """A dense window's times are finer than seconds, or its sums need more than 64 bits."""


def levels(
    lives: Iterable[pa.RecordBatch], origin: Origin, segments: Sequence[TimeRange], is_dense: bool, memory_mib: float
) -> Any:
    """An Arrow table of slices, each in one `segment`, with some of the columns that `occupancy` describes."""
    # In whole seconds, since all that lies outside falls on its edges.
    span = 1000 * (segments[0][0] // 1000), 1000 * ceil(segments[-1][1] / 1000)
    count = min(polars_threads.start(), _MOST_WORKERS)
    sweep, shares = _Sweep(span, is_dense), _several(lives, ceil(memory_mib / count / _MIB_FOR_A_BATCH))
    with ThreadPoolExecutor(count) as pool:
        for changes in ahead(pool, count, partial(changes_of, span=span, add_up=is_dense), shares):
            sweep.add(changes)

    signs, usage_alone = sweep.signs, origin.traits.has_usage_alone
    any_size, any_wait = "size" in signs or "no_size" not in signs, "wait" in signs or "runs" not in signs
    any_memory = "memory" in signs if "runs" in signs else usage_alone
    any_asked = "asked" in signs if "runs" in signs else not usage_alone
    slices = sweep.slices(segments).select(
        "segment",
        "low",
        "high",
        col(WAITS).cast(pl.Int64, strict=False),
        busy_cores=pl.when(any_size).then(col("cores").cast(pl.Float64) / PARTS),
        busy_memory=pl.when(any_memory).then(col("memory").cast(pl.Float64) / PARTS),
        waiting_jobs=pl.when(any_wait).then(col("jobs").cast(pl.Int64, strict=False)),
        pending_cores=pl.when(any_wait and any_asked).then(col("asked").cast(pl.Int64, strict=False)),
        lacking="no_size" in signs or "no_wait" in signs or ("no_asked" in signs and any_asked),
    )
    return slices.collect(engine="streaming").to_arrow()


def _several(lives: Iterable[pa.RecordBatch], count: int) -> Iterator[list[pa.RecordBatch]]:
    coming = iter(lives)
    while batches := list(islice(coming, count)):
        yield batches


class _Sweep:
    def __init__(self, span: TimeRange, is_dense: bool) -> None:
        self.signs, self._largest_sum, self._by_moment = set[str](), 0.0, list[pl.DataFrame]()
        self._seconds = range(span[0] // 1000, span[1] // 1000 + 1) if is_dense else range(0)
        self._by_second = {name: pl.zeros(len(self._seconds), pl.Int64, eager=True) for name in AMOUNTS}

    def add(self, changes: Changes) -> None:
        self.signs |= changes.signs
        self._largest_sum += changes.largest_sum
        self._by_moment += changes.by_moment
        if self._seconds and (self._largest_sum > _FITS_64_BITS or sum(map(len, self._by_moment)) > len(self._seconds)):
            raise DoesNotFit
        for summed in changes.by_second:
            for amounts in summed.drop("second"):
                sums = self._by_second[amounts.name]
                sums.scatter(summed["second"], sums.gather(summed["second"]) + amounts)

    def slices(self, segments: Sequence[TimeRange]) -> pl.LazyFrame:
        """From each moment at which anything changes to the next, with the levels then."""
        edges = pl.Series("moment", [edge for segment in segments for edge in segment], pl.Int64)
        amounts = col(AMOUNTS).cast(pl.Int128 if self._largest_sum > _FITS_64_BITS else pl.Int64)
        totals = self._in_order(edges).with_columns(amounts.cum_sum())
        slices = totals.filter(col("moment").ne_missing(col("moment").shift(-1))).select(
            *LEVELS,
            col(WAITS) - col(WAITS).shift(fill_value=0),
            low="moment",
            high=col("moment").shift(-1),
            edges_passed=pl.lit(edges).search_sorted(col("moment"), side="right"),
        )
        return slices.filter(col("edges_passed") % 2 == 1).with_columns(segment=col("edges_passed") // 2)

    def _in_order(self, edges: pl.Series) -> pl.LazyFrame:
        moments = pl.int_range(self._seconds.start, self._seconds.stop, eager=True) * 1000
        seconds = pl.DataFrame(self._by_second | {"moment": moments})
        if self._seconds:
            edges = edges.filter(edges % 1000 != 0)
        others = pl.concat([seconds.clear(), edges.to_frame(), *self._by_moment], how="diagonal").fill_null(0)
        return (pl.concat([seconds, others]).sort("moment") if len(others) else seconds).lazy()
