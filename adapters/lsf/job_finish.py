"""Maps the fields of JOB_FINISH records to runs."""

import polars as pl
from polars import col

from ...model.records import Runs, SetAside
from ...model.schedulers import Origin
from ..input.frames import WIDE, positive
from ..runs import checked_runs, job_key, with_allocation
from . import outcomes
from .gpus import with_gpus

_UNLIMITED = 2**31 - 1


def _moment(field: str) -> pl.Expr:
    """0 is never."""
    return pl.when(col(field) != 0).then(col(field).cast(WIDE) * 1000)


def _microseconds(field: str) -> pl.Expr:
    """LSF writes -1 for unknown."""
    seconds = pl.when(col(field).str.contains(r"^[0-9]{1,11}(?:\.[0-9]*)?$")).then(field)
    return seconds.cast(pl.Decimal(38, 24)).to_physical() // 10**18


_ELEMENT_ID = pl.when(col("idx") > 0).then(pl.format("{}[{}]", "jobId", "idx")).otherwise("jobId")

_RUN = {
    "origin": pl.lit(Origin.LSF_ACCT.value),
    "job_id": pl.coalesce(pl.format("{}[{}]", "jobId", "indexes"), _ELEMENT_ID),
    "jobs": col("elements").fill_null(1),
    "result": outcomes.result(col("jStatus"), col("exitInfo")),
    "native_state": outcomes.native_state(col("jStatus"), col("exitInfo")),
    "exit_code": pl.when(col("startTime") != 0).then(outcomes.exit_code(col("exitStatus"))),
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
    "gpus": pl.when(col("startTime") != 0).then("gpus"),
    "requested_cores": positive(col("numProcessors")),
    "peak_memory_kib": positive(col("maxRMem")),
    # Half of a sum is unknown too.
    "cpu_us": col("user_us") + col("system_us"),
    "system_us": pl.when(col("user_us").is_not_null()).then("system_us"),
}


def runs_of(fields: pl.DataFrame) -> list[Runs | SetAside]:
    readable = fields.filter(col("fault").is_null())
    entry = col("execHostsList")
    host = entry.str.extract(r'([^*"]+)"$')
    slots = entry.str.extract(r'^"([0-9]+)\*').fill_null("1")
    readable = with_allocation(readable, "execHostsList", host, slots)
    readable = readable.with_columns(
        cores=col("slots_through").list.last(),
        nodes=col("hosts").list.len(),
        user_us=_microseconds("ru_utime"),
        system_us=_microseconds("ru_stime"),
    )
    mapped = with_gpus(readable, "effectiveResReq").select("line", "hosts", "slots_through", "cores", "nodes", **_RUN)
    return checked_runs(mapped, _set_aside(fields.filter(col("fault").is_not_null())))


def _set_aside(faulty: pl.DataFrame) -> list[SetAside]:
    """They name the job and its end too, as far as those could be read."""
    if faulty.is_empty():
        return []
    key = job_key(_ELEMENT_ID, _moment("submitTime"))
    ended_at = pl.when(col("eventTime").is_between(1, 2**32 - 1)).then(col("eventTime") * 1000)
    return [SetAside(*row) for row in faulty.select("line", "fault", key=key, at=ended_at).rows()]
