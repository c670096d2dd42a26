"""A store too large for a log: one day of jobs, shifted to each day of the year, through the store's own loading."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import polars as pl
import pyarrow as pa
from harness import Store
from loading import load_anew, log_of

from corehours.model.arrow import RUN_SCHEMA
from corehours.model.records import Runs
from corehours.model.schedulers import Scheduler
from corehours.model.settings.declared import Settings
from corehours.model.time.clock import DAY
from corehours.service.service import Service
from corehours.store import batches
from corehours.store.tables.loads import Load

_DAYS = 365
# As an import's batches, and as the workload's ids, which start again where LSF's do.
_BATCH_ROWS, _LAST_ID = 122_880, 999_999


def _first_day(folder: Path, jobs: int) -> pl.DataFrame:
    day = Store(folder / "other", jobs)
    load_anew(day, log_of(folder, "lsf-acct", jobs, days=1))
    with closing(Service(Settings(), day.folder)) as service, service.engine.reading() as session:
        sql = f"SELECT {', '.join(RUN_SCHEMA.names)} FROM runs ORDER BY ended_at"
        return pl.DataFrame(pa.Table.from_batches(session.batches(sql, RUN_SCHEMA)))


def _shifted(runs: pl.DataFrame, days: int) -> pl.DataFrame:
    number = (pl.col("job_id").str.extract(r"^(\d+)").cast(pl.Int64) - 1 + days * len(runs)) % _LAST_ID + 1
    moved = runs.with_columns(
        pl.col("submitted_at", "started_at", "ended_at") + days * DAY,
        job_id=pl.format("{}{}", number, pl.col("job_id").str.strip_chars_start("0123456789")),
    )
    key = pl.format("{}:{}", pl.col("submitted_at") // 1000, "job_id")
    return moved.with_columns(attempt=pl.col("started_at").fill_null(0), key=key)


def _batches(day: pl.DataFrame) -> Iterator[pl.DataFrame]:
    waiting = day.clear()
    for number in range(_DAYS):
        waiting = pl.concat([waiting, _shifted(day, number)])
        while len(waiting) >= _BATCH_ROWS:
            yield waiting.head(_BATCH_ROWS)
            waiting = waiting.slice(_BATCH_ROWS)
    if len(waiting):
        yield waiting


def fill(folder: Path, store: Store) -> None:
    """A store that is there already is used again."""
    if store.folder.exists():
        return
    day, draft, load = _first_day(folder, -(-store.jobs // _DAYS)), folder / "draft-store", Load("big", "repeated")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    with closing(Service(Settings(), draft)) as service:
        for runs in _batches(day):
            table = runs.to_arrow().cast(RUN_SCHEMA).combine_chunks()
            batches.store(service.engine, load, batches.Batch([Runs(table)], Scheduler.LSF))
    draft.replace(store.folder)
