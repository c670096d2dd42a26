"""Maps the fields of JOB_FINISH records to runs."""

import re

import polars as pl
from polars import col

from ...model.findings import FindingCode
from ...model.records import LoadFinding, Runs, SetAside
from ...model.schedulers import Origin
from ...model.settings.declared import ClusterSettings
from ..input.frames import WIDE, positive
from ..neighbours import span_of
from ..runs import checked_runs, job_key, with_allocation
from . import outcomes
from .requirements import with_reserved

_UNLIMITED = 2**31 - 1
# eventTime, submitTime and startTime by their places, whatever has become of the tokens between them.
_TIMES = re.compile(r"\S+ +\S+ +(\S+) +(?:(?:\S+ +){4}(\S+) +(?:(?:\S+ +){2}(\S+) )?)?")
_EPOCH = re.compile(r"[0-9]{10}")


def _moment(field: str) -> pl.Expr:
    """0 is never."""
    return pl.when(col(field) != 0).then(col(field).cast(WIDE) * 1000)


def _microseconds(field: str) -> pl.Expr:
    """LSF writes -1 for unknown."""
    seconds = pl.when(col(field).str.contains(r"^[0-9]{1,11}(?:\.[0-9]*)?$")).then(field)
    return seconds.cast(pl.Decimal(38, 24)).to_physical() // 10**18


_ELEMENT_ID = pl.when(col("idx") > 0).then(pl.format("{}[{}]", "jobId", "idx")).otherwise("jobId")
_HAS_STARTED = col("startTime") != 0
_NOT_RUNNING = col("eventTime") - col("startTime") - col("runTime")
# A job that used a CPU did run, so its 0 says that the time was not kept.
_HAS_RUN_TIME = (col("runTime") > 0) | ((col("runTime") == 0) & (col("user_us") + col("system_us") < 1_000_000))
# `bsub -gpu` and a queue's own requirement show only in the effective one.
_REQUIREMENT = pl.coalesce(
    "effectiveResReq", pl.when(~col("lacks_placement") | ~_HAS_STARTED).then(col("resReq").fill_null(""))
)

_RUN = {
    "origin": pl.lit(Origin.LSF_ACCT.value),
    "job_id": pl.coalesce(pl.format("{}[{}]", "jobId", "indexes"), _ELEMENT_ID),
    "jobs": col("elements").fill_null(1),
    "result": outcomes.result(col("jStatus"), col("exitInfo")),
    "native_state": outcomes.native_state(col("jStatus"), col("exitInfo")),
    "exit_code": pl.when(_HAS_STARTED).then(outcomes.exit_code(col("exitStatus"))),
    "submitted_at": _moment("submitTime"),
    "started_at": _moment("startTime"),
    "ended_at": _moment("eventTime").fill_null(0),
    "time_limit_ms": pl.when(col("runLimit").is_between(1, _UNLIMITED - 1)).then(col("runLimit") * 1000),
    "name": col("jobName"),
    "user_name": col("userName"),
    "group_name": col("userGroup"),
    "account": col("projectName"),
    "queue": col("queue"),
    "qos": col("sla"),
    "application": col("app"),
    "forwarded_to": col("dstCluster"),
    "suspended_ms": pl.when(_HAS_RUN_TIME).then(_NOT_RUNNING.clip(0).cast(WIDE) * 1000),
    "gpus": pl.when(_HAS_STARTED).then("gpus").otherwise(0),
    "uncounted_gpus": _HAS_STARTED & col("uncounted_gpus"),
    "requested_cores": positive(col("numProcessors")),
    "peak_memory_kib": positive(col("maxRMem")),
    # Half of a sum is unknown too.
    "cpu_us": col("user_us") + col("system_us"),
    "system_us": pl.when(col("user_us").is_not_null()).then("system_us"),
}
_AS_FOUND = (
    *("hosts", "slots_through", "cores", "nodes"),
    *("gpu_model", "gpus_per", "requested_memory_kib", "memory_bytes", "memory_per"),
)


def _slots_in(entry: pl.Expr) -> pl.Expr:
    return entry.str.extract(r'^"([0-9]+)\*').fill_null("1").cast(pl.Int64)


def runs_of(fields: pl.DataFrame, settings: ClusterSettings, others: list[SetAside]) -> list[Runs | SetAside]:
    """`others` are the records of other types that were set aside among these."""
    # An exclusive job, or one that is bound to cores, is allocated more slots than it has tasks.
    tasks = pl.when(col("allocSlotsList").is_not_null()).then("execHostsList").list.eval(_slots_in(pl.element()))
    readable = fields.filter(col("fault").is_null())
    readable = readable.with_columns(held=pl.coalesce("allocSlotsList", "execHostsList"), tasks=tasks.list.sum())
    readable = with_allocation(readable, "held", col("held").str.extract(r'([^*"]+)"$'), _slots_in(col("held")))
    cores = col("slots_through").list.last()
    readable = readable.with_columns(
        cores=cores,
        tasks=pl.coalesce("tasks", cores, positive(col("numProcessors"))),
        requirement=_REQUIREMENT,
        nodes=col("hosts").list.len(),
        user_us=_microseconds("ru_utime"),
        system_us=_microseconds("ru_stime"),
    )
    mapped = with_reserved(readable, settings).select("line", *_AS_FOUND, **_RUN)
    return checked_runs(mapped, [*_set_aside(fields.filter(col("fault").is_not_null())), *others])


def damaged_tails(fields: pl.DataFrame) -> list[LoadFinding]:
    """One finding for all the runs that count by less than their records should have said."""
    damaged = fields.select("jobId", "idx", "startTime", "eventTime", "lacks_amounts", "fault")
    damaged = damaged.filter("lacks_amounts", col("fault").is_null(), _HAS_STARTED)
    stretch = span_of(*(seconds * 1000 for seconds in (*damaged["startTime"], *damaged["eventTime"])))
    if stretch is None:
        return []
    more = f" and of {len(damaged) - 1:,} more" if len(damaged) > 1 else ""
    message = (
        f"The end of the JOB_FINISH record of job {damaged.select(_ELEMENT_ID).item(0, 0)}{more} cannot be read. "
        "Such a job may count from its start to its end, with any suspension, and on its tasks, not its allocated "
        "slots. Compare it with `bacct -l`."
    )
    return [LoadFinding(FindingCode.AMOUNT_UNKNOWN, message, stretch[1], (stretch[0], stretch[1] + 1))]


def _set_aside(faulty: pl.DataFrame) -> list[SetAside]:
    """They name the job and its end too, as far as those could be read."""
    if faulty.is_empty():
        return []
    key = job_key(_ELEMENT_ID, _moment("submitTime"))
    ended_at = pl.when(col("eventTime").is_between(1, 2**32 - 1)).then(col("eventTime") * 1000)
    rows = faulty.select("line", "fault", key.alias("key"), ended_at.alias("at"), "text").rows()
    return [
        SetAside(line, fault, key, at, around=None if at else _legible(text)) for line, fault, key, at, text in rows
    ]


def _legible(text: str | None) -> tuple[int, int] | None:
    found = _TIMES.match((text or "")[:1000].lstrip())
    return found and span_of(*(int(token) * 1000 for token in found.groups("") if _EPOCH.fullmatch(token)))
