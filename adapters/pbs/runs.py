"""Maps the fields of E, R and S entries to runs."""

import polars as pl
from polars import col

from ...model.enums import Result
from ...model.records import Runs, SetAside
from ...model.schedulers import Origin
from ..input.frames import WIDE, positive
from ..runs import checked_runs, job_key
from . import outcomes
from .placement import with_placement
from .products import IS_PRO
from .request import with_request
from .values import duration_ms, matching, moment, name, size_bytes

_NO_PROJECT = "_pbs_project_default"
_SUBMITTED_AT = pl.coalesce(moment(col("ctime")), moment(col("qtime")))
_HAS_STARTED = col("start") > 0


def _kib(size: pl.Expr) -> pl.Expr:
    return (size + 1023) // 1024


# What a start and an end both say.
_JOB = {
    "origin": pl.lit(Origin.PBS_LOG.value),
    # Ids that differ in their server's name are different jobs.
    "key": job_key(col("id"), _SUBMITTED_AT),
    "job_id": col("id").str.splitn(".", 2).struct[0],
    "submitted_at": _SUBMITTED_AT,
    "started_at": moment(col("start")),
    "time_limit_ms": positive(col("limit_ms")),
    "name": name(col("jobname")),
    "user_name": name(col("user")),
    "group_name": name(col("group")),
    "account": pl.coalesce(name(col("account")), name(col("project")).replace(_NO_PROJECT, None)),
    "queue": name(col("queue")),
    "qos": name(col("Resource_List.qos")),
}
# An S is only an attempt to start, so it gives no amounts.
_START = _JOB | {
    "result": pl.lit(Result.RUNNING.value),
    "provisional": pl.lit(True),
    "seen_at": pl.max_horizontal("seen_at", moment(col("start"))),
    "wait_ms": pl.lit(None),
}
_IS_OUT_OF_TIME = _HAS_STARTED & (col("end") - col("start") >= positive(col("limit_ms")) // 1000)
_ELAPSED_MS = (col("end") - col("start")).cast(WIDE) * 1000
_REPORTED_MS = pl.when(IS_PRO & _HAS_STARTED).then(duration_ms(col("resources_used.walltime")))
# Only a job that was started again can have run for longer than from its start to its end.
_RAN_BEFORE = col("run_count").ne_missing("1")
_END = _JOB | {
    "result": outcomes.result(col("status"), has_started=_HAS_STARTED, is_out_of_time=_IS_OUT_OF_TIME),
    "exit_code": pl.when(_HAS_STARTED | (col("status") != 0)).then("status"),
    "queued_at": moment(col("qtime")),
    "ended_at": moment(col("end")),
    # The store takes suspension and checkpoints from these: see model/history/changes.py.
    "reported_wall_ms": pl.when(_RAN_BEFORE | (_REPORTED_MS < _ELAPSED_MS)).then(_REPORTED_MS),
    "suspended_ms": pl.when(_REPORTED_MS.is_not_null()).then(0),
    "uncounted_gpus": _HAS_STARTED & col("gpus").is_null(),
    "peak_memory_kib": _kib(size_bytes(col("resources_used.mem"))),
    "cpu_us": pl.when(_HAS_STARTED).then(duration_ms(col("resources_used.cput")) * 1000).otherwise(0),
}
_PLACED = ("cores", "nodes", "hosts", "slots_through")
_REQUESTED = ("requested_cores", "gpus", "gpu_model", "memory_bytes", "requested_memory_kib")

_SIZES = ("cores", "nodes", "gpus", "memory_bytes")
# With -1 to -3, both products say that the job could not be started. Such a record has a start, and may have no hosts.
_HELD_NOTHING = (
    col("status").is_between(-3, -1) & _HAS_STARTED & col("cores").is_null() & col("exec_host").is_null()
) & (duration_ms(col("resources_used.walltime")).fill_null(0) == 0)

_LIMIT_MS = duration_ms(col("Resource_List.walltime"))
_STATUS = matching(col("Exit_status"), "-?[0-9]{1,9}").cast(pl.Int64)


def ended_runs(fields: pl.DataFrame) -> list[Runs | SetAside]:
    """From `end_fields`, with `is_deleted`: whether a D came first."""
    if fields.is_empty():
        return []
    # Only a lazy frame works out once what several columns share.
    known = with_request(with_placement(fields)).lazy().with_columns(limit_ms=_LIMIT_MS, status=_STATUS)
    known = known.with_columns(
        *(pl.when(_HELD_NOTHING).then(0).otherwise(size).alias(size) for size in _SIZES),
        requested_memory_kib=_kib(col("memory_bytes")),
    )
    return checked_runs(known.select("line", *_PLACED, *_REQUESTED, **_END).collect(engine="in-memory"))


def provisional_runs(fields: pl.DataFrame, unreadable: list[SetAside]) -> list[Runs | SetAside]:
    """From `start_fields`, with `seen_at`."""
    return checked_runs(fields.with_columns(limit_ms=_LIMIT_MS).select("line", **_START), unreadable)
