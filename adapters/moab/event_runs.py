"""The attempts of jobs as runs: in tables for the store, and singly where one has to beat an earlier copy."""

from typing import Any

import polars as pl
from msgspec import Struct
from msgspec.structs import astuple
from polars import col

from ...model.arrow import run_column
from ...model.enums import Result
from ...model.history.copies import one_run, worth_keeping
from ...model.plausibility import LARGEST_AMOUNT
from ...model.records import Run, Runs, SetAside, job_key
from ...model.schedulers import Origin
from ..input.frames import WIDE
from ..runs import checked_runs, frame_of
from .event_mapping import Details

# Still too large to be true, and small enough to multiply in 128 bits.
_TOO_LARGE = 2 * LARGEST_AMOUNT


class Attempt(Struct, gc=False):
    """One run of a job, without its amounts."""

    job_id: str
    submitted_at: int
    details: Details
    result: Result
    # 0 if it never started.
    start: int
    # Its amounts count up to here.
    until: int
    ended_at: int | None = None
    exit_code: int | None = None
    cpu_us: int | None = None
    seen_at: int | None = None
    # How much later than `start` the store is told that it started.
    delay_ms: int = 0
    jobs: int = 1
    suspended_ms: int | None = None


_START = pl.when(col("start") != 0).then("start")
_SUBMITTED_AT = pl.when(col("submitted_at") != 0).then("submitted_at")
_RUN = {
    "origin": pl.lit(Origin.MOAB_EVENTS.value),
    "attempt": col("start"),
    "submitted_at": _SUBMITTED_AT,
    "started_at": _START + col("delay_ms"),
    # The delay changes no amount.
    "queued_at": _SUBMITTED_AT + col("delay_ms"),
    "wall_ms": (col("until") - _START - col("suspended_ms").fill_null(0)).fill_null(0),
    "native_state": col("state"),
    "nodes": col("hosts").list.len(),
    "memory_bytes": col("memory_mib").clip(upper_bound=_TOO_LARGE) * 2**20,
}
_TEXTS = ("job_id", "result", "user_name", "group_name", "account", "queue", "qos", "state")
_LISTS = ("hosts", "slots_through")


def checked_attempts(numbered: list[tuple[int | None, Attempt]]) -> list[Runs | SetAside]:
    """Each comes with its line."""
    if not numbered:
        return []
    lines = [line for line, _ in numbered]
    columns = _columns([attempt for _, attempt in numbered])
    columns |= _columns(columns.pop("details"))
    columns["slots_through"] = list(map(_storable_slots, columns["slots_through"]))
    frame = pl.DataFrame([pl.Series("line", lines), *(_series(name, values) for name, values in columns.items())])
    return checked_runs(frame.with_columns(**_RUN).drop("start", "until", "delay_ms", "state", "memory_mib"))


def _columns(rows: list[Any]) -> dict[str, Any]:
    return dict(zip(rows[0].__struct_fields__, zip(*map(astuple, rows), strict=True), strict=True))


def _series(name: str, values: Any) -> pl.Series:
    if name in _LISTS:
        # Arrow takes lists from Python many times faster than Polars does.
        return pl.Series(name, run_column(name, values))
    if name == "uncounted_gpus":
        return pl.Series(name, values, pl.Boolean)
    return pl.Series(name, values, pl.String if name in _TEXTS else WIDE)


def _storable_slots(slots_through: tuple[int, ...] | None) -> tuple[int, ...] | None:
    return slots_through if slots_through and slots_through[-1] < 2**63 else None


def as_stored(attempt: Attempt) -> Run:
    """A stopped attempt as the store will hold it. Its amounts decide which of two copies the store prefers."""
    details, start, submitted_at = attempt.details, attempt.start, attempt.submitted_at or None
    wall_ms = attempt.until - start - (attempt.suspended_ms or 0) if start else 0
    run = Run(
        origin=Origin.MOAB_EVENTS,
        key=job_key(attempt.job_id, submitted_at),
        attempt=start,
        job_id=attempt.job_id,
        result=attempt.result,
        submitted_at=submitted_at,
        ended_at=attempt.ended_at,
        time_limit_ms=details.time_limit_ms,
        user_name=details.user_name,
        group_name=details.group_name,
        account=details.account,
        queue=details.queue,
        qos=details.qos,
        native_state=details.state,
        exit_code=attempt.exit_code,
        requested_cores=details.requested_cores,
        wall_ms=wall_ms,
        memory_mib_ms=details.memory_mib and details.memory_mib * wall_ms,
        cpu_us=attempt.cpu_us,
        uncounted_gpus=details.uncounted_gpus,
    )
    if not start:
        return run._replace(core_ms=0, node_ms=0)
    nodes = len(details.hosts) if details.hosts else None
    return run._replace(
        started_at=start,
        wait_ms=start - submitted_at if submitted_at and submitted_at <= start else None,
        cores=details.cores,
        nodes=nodes,
        hosts=details.hosts,
        slots_through=details.slots_through,
        core_ms=details.cores and details.cores * wall_ms,
        node_ms=nodes and nodes * wall_ms,
        suspended_ms=attempt.suspended_ms,
    )


def correction(before: Run, run: Run) -> Run:
    """`run`, with what it lacks from `before`. If the store would prefer `before`, it ends a millisecond later."""
    if one_run(worth_keeping([before, run])[0]) != one_run([run, before]):
        run = run._replace(ended_at=(before.ended_at or 0) + 1)
    return one_run([run, before])


def checked_corrections(numbered: list[tuple[int | None, Run]]) -> list[Runs | SetAside]:
    """They keep the amounts by which they were ranked."""
    rows = [_bounded(run)._asdict() | {"line": line} for line, run in numbered]
    return checked_runs(frame_of(rows)) if rows else []


def _bounded(run: Run) -> Run:
    """Products of a file's numbers can pass 128 bits."""
    core_ms, memory_mib_ms = (
        amount and max(-_TOO_LARGE, min(amount, _TOO_LARGE)) for amount in (run.core_ms, run.memory_mib_ms)
    )
    return run._replace(core_ms=core_ms, memory_mib_ms=memory_mib_ms, slots_through=_storable_slots(run.slots_through))
