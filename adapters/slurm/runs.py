"""Maps what sacct says about a job to a run, whether it said so in columns or in JSON."""

import polars as pl
from polars import col

from ...model.enums import Result
from ...model.schedulers import Origin
from ..input.frames import WIDE, first_that_holds, positive, with_values
from ..runs import job_key, with_checks
from .arrays import tasks_in
from .fields import ENTRY, IS_JOB
from .hosts import with_placement
from .states import RESULTS, REVOKED
from .values import or_fault

NO_NODES = "None assigned"

_UNKNOWN, _WAITING, _RUNNING = Result.UNKNOWN.value, Result.WAITING.value, Result.RUNNING.value
_FAR_TOO_LARGE = 2**100
_LARGEST_PEAK_KIB = 1 << 50


def nonzero(field: str) -> pl.Expr:
    return pl.when(col(field) != 0).then(field)


def _name(field: str) -> pl.Expr:
    return pl.when(col(field) != "").then(field)


def product(size: pl.Expr, times: pl.Expr) -> pl.Expr:
    """Sizes can be so large that even 128 bits would wrap round, perhaps to something plausible."""
    is_too_large = size.cast(pl.Float64) * times.cast(pl.Float64) > float(_FAR_TOO_LARGE)
    return pl.when(is_too_large).then(pl.lit(_FAR_TOO_LARGE, WIDE)).otherwise(size * times)


def plausible_peak(kib: pl.Expr) -> pl.Expr:
    """A peak that cannot be true must not cost the job its core-hours."""
    return pl.when(kib.is_between(1, _LARGEST_PEAK_KIB - 1)).then(kib)


def used_memory(total_kib: pl.Expr, task_kib: pl.Expr, nodes: pl.Expr) -> pl.Expr:
    """Without a total, the largest task stands for a job on one node, and says too little of a job on several."""
    return pl.max_horizontal(total_kib, pl.when(nodes == 1).then(task_kib))


def _state_means(*results: Result) -> pl.Expr:
    return col("State").is_in([state for state, result in RESULTS.items() if result in results])


IS_FINISHED = _state_means(*set(Result) - {Result.WAITING, Result.RUNNING})
_IS_UNFINISHED = _state_means(Result.WAITING, Result.RUNNING)
_HAS_ENDED = nonzero("End").is_not_null()
_HAS_STARTED = (
    nonzero("Start").is_not_null()
    & ~_state_means(Result.WAITING)
    # Before 22.05, a job that never started was given its end as its start.
    & col("NodeList").ne_missing(NO_NODES)
    & ~(col("cpu").eq_missing(0) & col("Start").eq_missing(col("End")))
)
# After a resize, a new record is "submitted". In 22.05 it keeps the start, and so repeats the old one's time.
_IS_RESIZED = nonzero("Submit").is_between(
    "Start", pl.coalesce(nonzero("End"), col("Start") + col("Elapsed")), closed="right"
)
_SINCE_RESIZE = pl.max_horizontal(0, col("Elapsed") - (col("Submit") - col("Start")))
_REQUESTS = (
    pl.when(col("ReqMemPer") == "c")
    .then(pl.coalesce(nonzero("cpu"), nonzero("ReqCPUS")))
    .when(col("ReqMemPer") == "n")
    .then(nonzero("node"))
    .otherwise(1)
)
# sacct cuts Elapsed at 0. Suspended may then be a time since 1970, and only an end can bound it.
_SUSPENDED_MS = pl.when(_HAS_ENDED | (col("Elapsed") != 0)).then(col("Suspended").clip(0))
# Slurm's own sum can be longer than the run, as when a runaway job's end was moved back to its start.
_NOT_RUNNING_MS = (col("End") - col("started_at") - col("wall_ms")).clip(0)
_IS_TOO_LONG = _HAS_ENDED & (_SUSPENDED_MS > _NOT_RUNNING_MS)

# What the table below uses more than once.
_STARTED = col("started_at").is_not_null()
_SHARED = {
    "started_at": pl.when(_HAS_STARTED).then(pl.when(_IS_RESIZED).then("Submit").otherwise("Start")),
    "wall_ms": pl.when(~_HAS_STARTED).then(0).when(_IS_RESIZED).then(_SINCE_RESIZE).otherwise("Elapsed"),
    "requested_memory_kib": product(col("ReqMem"), _REQUESTS),
    # Without its steps, or without a plugin that measures, a job shows a CPU time of 0.
    "cpu_us": pl.when(_HAS_STARTED & _HAS_ENDED).then(nonzero("TotalCPU")),
}
_NODES = pl.coalesce(nonzero("node"), "host_count")
_RUN = {
    "origin": pl.lit(Origin.SLURM_SACCT.value),
    "key": job_key(col("JobIDRaw"), pl.coalesce(nonzero("Submit"), nonzero("Start"), "End")),
    "attempt": pl.lit(0),
    "job_id": col("JobID"),
    "jobs": col("tasks").fill_null(1),
    "result": pl.coalesce(
        col("State").replace_strict({state: result.value for state, result in RESULTS.items()}, default=None),
        first_that_holds((_UNKNOWN, _HAS_ENDED), (_RUNNING, _STARTED), (_WAITING, ~_STARTED)),
    ),
    "native_state": _name("State"),
    "exit_code": pl.when(_STARTED & _HAS_ENDED).then("ExitCode"),
    "submitted_at": col("Submit"),
    "ended_at": col("End"),
    "seen_at": pl.when(~_HAS_ENDED).then(
        pl.coalesce(col("started_at") + col("wall_ms") + _SUSPENDED_MS.fill_null(0), "Submit")
    ),
    "suspended_ms": pl.when(_IS_TOO_LONG).then(_NOT_RUNNING_MS).otherwise(_SUSPENDED_MS),
    # A finished job whose end was lost has an Elapsed that grows for ever.
    "provisional": IS_FINISHED & ~_HAS_ENDED,
    "time_limit_ms": nonzero("Timelimit"),
    "name": _name("JobName"),
    "user_name": _name("User"),
    "group_name": _name("Group"),
    "account": _name("Account"),
    "queue": _name("Partition"),
    "qos": _name("QOS"),
    "cores": col("cpu"),
    "nodes": _NODES,
    "gpu_model": col("gpu_model"),
    "billing": col("billing"),
    "requested_cores": nonzero("ReqCPUS"),
    "peak_memory_kib": positive(col("MaxRSS")),
    "used_memory_kib": used_memory(plausible_peak(col("TRESUsageInTot")), positive(col("MaxRSS")), _NODES),
    "memory_mib_ms": product(pl.coalesce(nonzero("mem"), "requested_memory_kib"), col("wall_ms")) // 1024,
    "system_us": pl.when(col("cpu_us").is_not_null()).then("SystemCPU"),
}

# Beside whole GPUs, as in a job that has its nodes to itself, the parts are those of the same GPUs.
_HAS_PARTS = (col("gres/gpu") == 0) & ((col("gres/shard") != 0) | (col("gres/mps") != 0))


def _gpus(shards_per_gpu: int | None) -> dict[str, pl.Expr]:
    """No record says how many shards make a GPU, nor how much MPS."""
    each = pl.lit(shards_per_gpu, WIDE)
    shards = pl.when(col("gres/mps") == 0).then("gres/shard")
    gpus = pl.when(_HAS_PARTS).then(pl.when(shards % each == 0).then(shards // each)).otherwise("gres/gpu")
    shard_ms = product(shards, col("wall_ms")) // each
    return {
        "gpus": gpus,
        "gpu_ms": pl.when(_HAS_PARTS).then(shard_ms).otherwise(col("gres/gpu") * col("wall_ms")),
        "uncounted_gpus": (_STARTED & _HAS_PARTS & (shards // each).is_null()).fill_null(False),
    }


_TRUNCATED = pl.format("it is {} and has an end, as under --truncate, whose times are not the job's own", "State")
_CONTRADICTION = first_that_holds(
    (_TRUNCATED, _HAS_ENDED & _IS_UNFINISHED),
    ("it has started, and has neither a run time nor an end", _HAS_STARTED & col("Elapsed").is_null()),
    (col("tasks_fault"), ~_HAS_STARTED),
)


def with_contradictions(entries: pl.DataFrame) -> pl.DataFrame:
    """Skip what is no job of this cluster's own. Of the rest, add `tasks` and `contradiction`: why it is no run."""
    is_revoked = IS_JOB & (col("State") == REVOKED)
    entries = entries.with_columns(
        skipped=pl.when(is_revoked).then(pl.lit("revoked federation job")).otherwise("skipped"),
        folded=pl.when(col("JobID").str.contains("[", literal=True) & ~_HAS_STARTED).then("JobID"),
    )
    entries = with_values(entries, or_fault(tasks_in), ["folded"], tasks=WIDE, tasks_fault=pl.String())
    return entries.with_columns(contradiction=pl.when(IS_JOB).then(_CONTRADICTION)).drop("folded", "tasks_fault")


def with_runs(entries: pl.DataFrame, shards_per_gpu: int | None) -> pl.DataFrame:
    """Put a checked run, with `failed`, in place of a job's fields. For other entries, those columns mean nothing.

    Its hosts are still text: see hosts.py. `records` counts the records of the output that an entry stands for.
    """
    jobs = entries.lazy().with_columns(**_SHARED).with_columns(pl.when(IS_JOB & _STARTED).then("NodeList"))
    jobs = with_placement(jobs.collect(engine="in-memory"))
    runs = with_checks(jobs.lazy().select(*_SHARED, **_RUN, **_gpus(shards_per_gpu)).collect(engine="in-memory"))
    return runs.with_columns(
        *jobs.select(*ENTRY, "host_count", "host_names", "host_slots"), records=pl.lit(1, pl.Int64)
    )


# Of the rows that `with_runs` gives.
IS_RUN = IS_JOB & col("failed").is_null()
