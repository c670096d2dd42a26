"""Maps the fields of a record to a run."""

import polars as pl
from polars import col

from ...model.schedulers import Origin
from ...model.settings.declared import ClusterSettings
from ..input.frames import WIDE, first_that_holds, positive
from . import outcomes
from .request import with_request
from .values import moment, name, payer

_HAS_STARTED = col("started_at").is_not_null()
_INDEX = pl.when(col("task_number") > 0).then(pl.format("[{}]", "task_number")).otherwise(pl.lit(""))
# Past all that the checks allow, and within what the cast does.
_MOST = 1e24


def _whole(amount: pl.Expr) -> pl.Expr:
    return amount.clip(-_MOST, _MOST).round().cast(WIDE)


_FIRST_STEP = {
    "job_id": pl.concat_str("job_number", _INDEX),
    "submitted_at": moment(col("submission_time")),
    "started_at": moment(col("start_time")),
    "ended_at": moment(col("end_time")),
    "cpu_us": _whole(col("cpu") * 1e6),
    "system_us": _whole(col("ru_stime") * 1e6),
    # It names all the slots of its job, and so must never pass for a run.
    "is_task": name(col("pe_taskid")).is_not_null(),
}
_FAULT = first_that_holds(
    ("the record has a negative time", pl.min_horizontal("submission_time", "start_time", "end_time") < 0),
    ("the record has a start and no end", ~col("is_task") & _HAS_STARTED & col("ended_at").is_null()),
    ("the job ran, but the record has no start time", ~col("is_task") & ~_HAS_STARTED & (col("cpu") > 1)),
    ("the job ran, but the record has no slots", ~col("is_task") & _HAS_STARTED & (col("slots") == 0)),
)

# What a record and a line of qstat both say.
JOB = {
    "origin": pl.lit(Origin.GRID_ENGINE_ACCOUNTING.value),
    "job_id": col("job_id"),
    "submitted_at": col("submitted_at"),
    "started_at": col("started_at"),
    "time_limit_ms": col("time_limit_ms"),
    "name": col("job_name").replace("", None),
    "user_name": name(col("owner")),
    "group_name": name(col("group")),
    "account": payer(col("project"), col("account")),
    "queue": name(col("qname")),
    "cores": col("slots"),
    "requested_cores": positive(col("slots")),
    # Only the first host is named, and nothing says whether a parallel job had others.
    "nodes": pl.when(col("slots") == 1).then(1),
    "hosts": pl.when((col("slots") == 1) & name(col("hostname")).is_not_null()).then(pl.concat_list("hostname")),
    "slots_through": pl.when((col("slots") == 1) & name(col("hostname")).is_not_null()).then(pl.concat_list("slots")),
    "gpus": col("gpus"),
    "gpu_model": pl.when(col("gpus").ne_missing(0)).then("gpu_model"),
    "uncounted_gpus": _HAS_STARTED & col("gpus").is_null(),
    "memory_bytes": col("memory_bytes"),
    "requested_memory_kib": (col("memory_bytes") + 1023) // 1024,
}
# Virtual memory is compared with a request for that. A parallel job's peak may be that of its first host alone.
_PEAK_BYTES = pl.when(col("slots") == 1).then(pl.when("is_virtual").then("maxvmem").otherwise("maxrss"))
_ENDED = JOB | {
    # In whole seconds, so that a record is the same run in either form.
    "attempt": col("started_at").fill_null(0) // 1000 * 1000,
    "result": outcomes.RESULT,
    # A job that could not start has no time but that of its submission.
    "ended_at": pl.coalesce("ended_at", "submitted_at"),
    "native_state": pl.when(col("failed") != 0).then(pl.format("failed {}", "failed")),
    "exit_code": pl.when(_HAS_STARTED).then("exit_status"),
    "peak_memory_kib": (_whole(positive(_PEAK_BYTES)) + 1023) // 1024,
    "cpu_us": col("cpu_us"),
    "system_us": pl.when(col("system_us") > col("cpu_us")).then("cpu_us").otherwise("system_us"),
}


def with_times(fields: pl.DataFrame) -> pl.DataFrame:
    """Adds what the records of jobs and of their tasks share, and the faults that this shows."""
    timed = fields.lazy().with_columns(**_FIRST_STEP).with_columns(fault=pl.coalesce("fault", _FAULT))
    return timed.collect(engine="in-memory")


def mapped(jobs: pl.DataFrame, settings: ClusterSettings) -> pl.DataFrame:
    """As `checked_runs` takes them."""
    return with_request(jobs, settings).lazy().select("line", **_ENDED).collect(engine="in-memory")
