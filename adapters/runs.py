"""The last step of every reader of jobs: works out the amounts of mapped runs, and sets aside what cannot be true.

A mapping gives a frame with a column for each field of `Run` that its scheduler knows, and `line`. It need not give
what follows from the others: see `_DERIVED`. Where a number in a file has no bound, give it as Int128.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import polars as pl
from polars import col

from ..model.arrow import RUN_SCHEMA
from ..model.records import Run, Runs, SetAside
from . import checks
from .input.frames import WIDE, with_looked_up
from .neighbours import with_neighbours

# What a mapping may give beside a run's fields.
_OTHER_COLUMNS = {
    "line": pl.Int64(),
    # When the wait began, if that is not the submission.
    "queued_at": pl.Int64(),
    # The memory that was held for the whole run.
    "memory_bytes": pl.Int64(),
}
_STORED: dict[str, pl.DataType] = dict(pl.Schema(RUN_SCHEMA))
_TYPES = {name: WIDE if kind == pl.Int64 else kind for name, kind in (_STORED | _OTHER_COLUMNS).items()}

_HAS_STARTED = col("started_at").is_not_null()
_ELAPSED = checks.LAST_MOMENT - col("started_at")
_QUEUED_AT = pl.coalesce("queued_at", "submitted_at")


def job_key(job_id: pl.Expr, submitted_at: pl.Expr) -> pl.Expr:
    """`records.job_key`, for columns."""
    return pl.concat_str(submitted_at.fill_null(0) // 1000, job_id, separator=":")


def _over_the_run(size: str) -> pl.Expr:
    return pl.when(_HAS_STARTED).then(col(size) * col("wall_ms")).otherwise(0)


# In order: each step may use those before it. A column that the mapping gives stands.
_DERIVED = (
    {
        "key": job_key(col("job_id"), col("submitted_at")),
        "attempt": col("started_at").fill_null(0),
        "jobs": pl.lit(1),
        "used_memory_kib": col("peak_memory_kib"),
        **dict.fromkeys(("provisional", "uncounted_gpus", "requeued"), pl.lit(False)),
        "wait_ms": pl.when(_QUEUED_AT.le(col("started_at"))).then(col("started_at") - _QUEUED_AT),
        "wall_ms": pl.when(_HAS_STARTED).then(_ELAPSED - col("suspended_ms").fill_null(0)).otherwise(0),
    },
    {
        "core_ms": _over_the_run("cores"),
        "node_ms": _over_the_run("nodes"),
        # Unlike cores, these are unknown for a run that never started, unless its record has them.
        "gpu_ms": col("gpus") * col("wall_ms"),
        "memory_mib_ms": col("memory_bytes") * col("wall_ms") // 2**20,
    },
)
_ALLOCATED = ("cores", "nodes", "gpus", "hosts", "slots_through", "gpu_model", "billing", "suspended_ms")
_USED = ("wall_ms", "core_ms", "node_ms", "gpu_ms", "memory_mib_ms")
_TEXTS = [name for name, kind in _STORED.items() if kind == pl.String]


def checked_runs(
    mapped: pl.DataFrame, unreadable: Iterable[SetAside] = (), *, in_order: bool = True
) -> list[Runs | SetAside]:
    """The sound runs as one table, if there are any. Then the others, with `unreadable`, by line.

    Unless the lines are `in_order` of time, one that shows no time may have that of any other.
    """
    runs = with_checks(mapped)
    sound, failed = runs.filter(col("failed").is_null()), runs.filter(col("failed").is_not_null())
    set_aside = [*unreadable, *map(checks.set_aside, failed.iter_rows(named=True))]
    set_aside.sort(key=lambda record: record.line or 0)
    set_aside = with_neighbours(set_aside, lambda: ends_of(sound), in_order=in_order)
    return [Runs(storable(sound)), *set_aside] if len(sound) else [*set_aside]


def ends_of(runs: pl.DataFrame) -> pl.DataFrame:
    """As `with_neighbours` takes them."""
    return runs.select(col("line").cast(pl.Int64), at=checks.LAST_MOMENT.cast(pl.Int64))


def with_checks(mapped: pl.DataFrame) -> pl.DataFrame:
    """Every field of a run, and `failed`: see checks.py. For a reader that has more to do with its sound runs."""
    return _with_amounts(mapped).with_columns(failed=checks.FIRST_FAILED).collect(engine="in-memory")


def frame_of(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """For a reader that maps its runs in Python. Every row has the same keys."""
    return pl.DataFrame(rows, {name: _TYPES[name] for name in (rows[0] if rows else ())})


def _with_amounts(mapped: pl.DataFrame) -> pl.LazyFrame:
    runs = mapped.lazy()
    for step in _steps(frozenset(mapped.columns)):
        runs = runs.with_columns(step)
    return runs


@cache
def _steps(given: frozenset[str]) -> list[list[pl.Expr]]:
    """From the columns that a mapping gives to all of a run's. They are kept, as building them holds the GIL."""
    assert given <= _TYPES.keys(), f"a run has no {given - _TYPES.keys()}"
    typed = [(col(name) if name in given else pl.lit(None)).cast(kind).alias(name) for name, kind in _TYPES.items()]
    derived = [
        [rule.cast(_TYPES[name]).alias(name) for name, rule in step.items() if name not in given] for step in _DERIVED
    ]
    where_known: list[pl.Expr] = [
        # A job that could not start may still name hosts.
        *(pl.when(_HAS_STARTED).then(col(name)) for name in _ALLOCATED),
        *(pl.when(~col("provisional")).then(col(name)) for name in _USED),
    ]
    return [typed, *derived, where_known]


def storable(runs: pl.DataFrame) -> Any:
    """PostgreSQL refuses NUL in text, so both engines get the replacement character."""
    stored = runs.select(Run._fields)
    texts = pl.concat([*stored.select(_TEXTS), stored["hosts"].explode()])
    if texts.str.join().str.contains("\0", literal=True).item():
        stored = stored.with_columns(_without_nul(col(_TEXTS)), col("hosts").list.eval(_without_nul(pl.element())))
    return stored.cast({WIDE: pl.Int64}).to_arrow().cast(RUN_SCHEMA)


def _without_nul(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("\0", "\ufffd", literal=True)


def with_allocation(runs: pl.DataFrame, entries: str, host: pl.Expr, slots: pl.Expr) -> pl.DataFrame:
    """Add `hosts` and `slots_through`, from a column of lists in which a host may repeat.

    `host` and `slots` read one entry, which goes by the column's name. Both are null for a run with no slots.
    """
    numbered = runs.with_row_index("row")
    listed = numbered.select("row", entries).explode(entries).drop_nulls()
    shares = listed.select("row", hosts=host, slots=slots.cast(pl.Int64))
    shares = shares.group_by("row", "hosts", maintain_order=True).agg(col("slots").sum())
    # One running sum for all is ten times as fast as one for each run.
    so_far = col("slots").cum_sum()
    of_earlier_runs = pl.when(col("row").is_first_distinct()).then(so_far - col("slots")).forward_fill()
    shares = shares.with_columns(slots_through=so_far - of_earlier_runs)
    allocations = shares.set_sorted("row").group_by("row").agg("hosts", "slots_through")
    return with_looked_up(numbered, allocations.filter(col("slots_through").list.last() > 0), ["row"]).drop("row")
