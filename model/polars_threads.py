"""Polars starts its threads when it is first used, and they take the priority of the thread that used it."""

from functools import cache

import polars as pl

from .background import workers


@cache
def start() -> int:
    """Gives the cores that the process may use, by its affinity, its container's quota or POLARS_MAX_THREADS."""
    with workers(1) as starter:
        return starter.submit(_use).result()


def _use() -> int:
    counts = pl.LazyFrame({"number": [1, 2]}).group_by("number").len()
    counts.collect(engine="streaming")
    counts.collect(engine="in-memory")
    return pl.thread_pool_size()
