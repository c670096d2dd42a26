"""Running and waiting jobs: `bjobs -o ... -json`. Finished ones soon vanish from it, and are left to lsb.acct."""

import re
from collections.abc import Iterator
from typing import Any, TextIO, cast

import polars as pl
from polars import col

from ...model.enums import Result
from ...model.errors import Code, Problem, quoted
from ...model.history.listed import ZONES_APART_MS
from ...model.records import Record, Runs, SetAside, Skipped, Unfinished
from ...model.schedulers import Origin
from ...model.settings.declared import ClusterSettings
from ...model.time.clock import DAY
from ..format import Hints
from ..runs import checked_runs, with_allocation
from .held import held_in_table, held_sample
from .job_times import VOLCLAVA, duration_ms, has_seconds, limit_ms, readings
from .requirements import with_reserved
from .rows import Damaged, Row, Table

FIELDS = (
    "jobid jobindex stat user user_group queue project app sla exec_host slots min_req_proc "
    "submit_time start_time run_time runtimelimit cpu_used effective_resreq alloc_slot nalloc_slot pend_time"
)
# All of use that volclava has. Only the name tells an array's elements apart.
SHORT_FIELDS = "jobid stat user queue proj_name job_name exec_host submit_time start_time cpu_used"
NO_JOBS = re.compile(r"^No (?:unfinished )?job found\.?\r?$", re.MULTILINE)

_TABLE = Table("bjobs", frozenset({"JOBID", "STAT"}))
_STATES = {
    **dict.fromkeys(("RUN", "SSUSP", "USUSP", "UNKWN"), Result.RUNNING),
    **dict.fromkeys(("PEND", "PSUSP", "FWD_PEND", "WAIT", "PROV"), Result.WAITING),
}
_FINISHED = frozenset({"DONE", "EXIT", "ZOMBI"})
_ID = re.compile(r"([0-9]{1,18})(?:\[([0-9]{1,10})\])?")
# A job with no name goes by its command, which may end in brackets too.
_ELEMENT_NAME = re.compile(r"[^\[\s/$;|]++\[([0-9]{1,10})\]")
_HOST = re.compile(r"(?:([1-9][0-9]{0,8})\*)?([\w.@-]{1,255})")
# LSF's clock may be a little ahead of ours. A job that has just started must not be taken for last year's.
_SKEW = 5 * 60_000
_HEAD = 1 << 16
_LONGEST_TABLE = 64 << 20
_LONGEST_BANNER = 1 << 12
_AS_JSON = f'The columns of this table cannot be told apart. Save `bjobs -u all -o "{FIELDS}" -json` instead.'


def recognises(head: str) -> bool:
    return _TABLE.recognises(head) or says_none(head)


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    try:
        yield from listed(text, hints)
    except Damaged as damage:
        yield damage.record


def listed(text: TextIO, hints: Hints) -> Iterator[Record]:
    head = text.read(_HEAD)
    if says_none(head):
        yield from nothing_listed(hints.at)
    elif any(map(_TABLE.header, head.partition("{")[0].split("\n"))):
        if not (held := held_in_table(head + text.read(_LONGEST_TABLE), hints.at)):
            raise Problem(Code.BAD_INPUT, _AS_JSON)
        yield from held
    else:
        yield from _records(_TABLE.records(head, text), hints)


def nothing_listed(at: int) -> list[Record]:
    return [Unfinished(Origin.LSF_ACCT, at, None), held_sample([], at)]


def says_none(head: str) -> bool:
    """A banner or a prompt may stand beside the words, and a list may not."""
    is_alone = len(head) < _LONGEST_BANNER and "{" not in head and "JOBID" not in head
    return is_alone and bool(NO_JOBS.search(head))


def _records(rows: Iterator[Row], hints: Hints) -> Iterator[Record]:
    jobs: dict[str, dict[str, Any]] = {}
    latest = 0
    for row in rows:
        error, state = row.cells.get("ERROR"), row.cells.get("STAT")
        if error:
            if not error.rstrip(".").endswith("found"):
                raise Damaged(row.line, f"bjobs reports {quoted(error)}")
            yield Skipped("job not found")
        elif state in _FINISHED:
            for column in ("SUBMIT_TIME", "START_TIME", "FINISH_TIME"):
                latest = max([latest, *readings(row.cells.get(column, ""), hints.zone, hints.at)])
            yield Skipped(f"{state} job")
        else:
            job = _fields(row, hints)
            job_id = job["job_id"]
            if job_id in jobs:
                raise Damaged(row.line, f"job {job_id} is listed twice, as arrays are without the field jobindex")
            jobs[job_id] = job
            latest = max(latest, job["submitted_at"], job["started_at"] or 0, job["seen_at"] or 0)
    at = hints.at if hints.at_known else latest or hints.at
    yield Unfinished(Origin.LSF_ACCT, at, _runs(list(jobs.values()), at, hints.settings) if jobs else None)
    yield held_sample([(job["native_state"], job["queue"], job["requested_cores"]) for job in jobs.values()], hints.at)


def _fields(row: Row, hints: Hints) -> dict[str, Any]:
    """Under a run's names where it has them. `seen_at` is there only if the record gives its run time."""
    result = _STATES.get(row.cells.get("STAT", ""))
    if result is None:
        raise row.unreadable("STAT")
    job_id = _job_id(row)
    # A waiting job's START_TIME is a prediction.
    started_at, seen_at = _start_and_sighting(row, hints) if result is Result.RUNNING else (None, None)
    submissions = readings(row.cells.get("SUBMIT_TIME", ""), hints.zone, (started_at or hints.at) + _SKEW)
    if not submissions:
        raise row.unreadable("SUBMIT_TIME")
    cpu_ms = duration_ms(row.cells.get("CPU_USED", "")) if started_at else None
    # JOB_NAME is not kept, since it is the command of a job that has no name.
    return {
        "line": row.line,
        "job_id": job_id,
        "result": result.value,
        "submitted_at": submissions[0],
        "started_at": started_at,
        "seen_at": seen_at,
        "wait_ms": _wait_ms(row, started_at - submissions[0]) if started_at else None,
        "time_limit_ms": limit_ms(row.cells.get("RUNTIMELIMIT", "")),
        "user_name": row.name("USER"),
        "group_name": row.name("USER_GROUP"),
        "account": row.name("PROJ_NAME"),
        "queue": row.name("QUEUE"),
        "qos": row.name("SERVICE_CLASS"),
        "application": row.name("APPLICATION"),
        "native_state": row.name("STAT"),
        "requested_cores": row.number("MIN_REQ_PROC") or row.number("NREQ_SLOT") or None,
        "forwarded_to": _destination(row),
        "cpu_us": None if cpu_ms is None else cpu_ms * 1000,
        "tasks": (row.number("SLOTS") or None) if started_at else None,
        "SLOTS": (row.number("NALLOC_SLOT") or row.number("SLOTS") or None) if started_at else None,
        "GPU_NUM": row.number("GPU_NUM") if started_at else None,
        "EXEC_HOST": _host_list(row) if started_at else None,
        "requirement": row.cells.get("EFFECTIVE_RESREQ", "").encode(errors="replace").decode() or None,
    }


def _wait_ms(row: Row, between_ms: int) -> int | None:
    """Times that are cut to the minute give no wait. The logged record will."""
    if has_seconds(row.cells["SUBMIT_TIME"]) and has_seconds(row.cells["START_TIME"]):
        return between_ms if between_ms >= 0 else None
    seconds = row.cells.get("PEND_TIME", "")
    return duration_ms(f"{seconds} second(s)" if seconds.isdigit() else seconds)


def _job_id(row: Row) -> str:
    if not (found := _ID.fullmatch(row.cells.get("JOBID", ""))):
        raise row.unreadable("JOBID")
    index = row.number("JOBINDEX") or int(found[2] or 0)
    if not index and "JOBINDEX" not in row.cells and (named := _ELEMENT_NAME.fullmatch(row.cells.get("JOB_NAME", ""))):
        index = int(named[1])
    return f"{found[1]}[{index}]" if index else found[1]


def _destination(row: Row) -> str | None:
    """A forwarded job's hosts read host@cluster, and the cluster that runs it lists it too."""
    first = _HOST.fullmatch(row.cells.get("EXEC_HOST", "").partition(":")[0])
    return (first[2].partition("@")[2] or None) if first else None


def _start_and_sighting(row: Row, hints: Hints) -> tuple[int, int | None]:
    """A running job's start, and that plus its run time."""
    text, run_ms = row.cells.get("START_TIME", ""), duration_ms(row.cells.get("RUN_TIME", ""))
    if not (starts := readings(text, hints.zone, hints.at + _SKEW)):
        raise row.unreadable("START_TIME")
    # The run time tells which year, or which of an hour that came twice, is meant.
    start = starts[0] if run_ms is None else min(starts, key=lambda start: abs(start + run_ms - hints.at))
    is_ahead = readings(text, hints.zone, hints.at + ZONES_APART_MS)[0] > starts[0] + DAY
    if is_ahead and (run_ms or 0) < (hints.at - start) // 2:
        raise Damaged(
            row.line, f"a job starts at {quoted(text)}, which is still to come in {hints.zone}; check the time zone"
        )
    return start, None if run_ms is None else max(start, min(start + run_ms, hints.at))


def _host_list(row: Row) -> str | None:
    """None unless it names every host. volclava, known by how it writes the start, names the first alone."""
    hosts = row.cells.get("ALLOC_SLOT") or row.cells.get("EXEC_HOST", "")
    is_whole = all(map(_HOST.fullmatch, hosts.split(":"))) and not VOLCLAVA.fullmatch(row.cells["START_TIME"])
    return hosts if is_whole else None


def _runs(jobs: list[dict[str, Any]], at: int, settings: ClusterSettings) -> Runs:
    entry = col("EXEC_HOST")
    fields = pl.DataFrame(jobs, infer_schema_length=None).with_columns(entry.cast(pl.String).str.split(":"))
    host, slots = entry.str.extract(r"([^*]+)$"), entry.str.extract(r"^([0-9]+)\*").fill_null("1")
    fields = with_allocation(fields, "EXEC_HOST", host, slots)

    # A list that does not add up to SLOTS has been cut.
    listed_slots = col("slots_through").list.last()
    cores = pl.coalesce("SLOTS", listed_slots)
    fields = fields.with_columns(pl.when(cores == listed_slots).then(col("hosts", "slots_through")), cores=cores)
    fields = fields.with_columns(
        col("requirement").cast(pl.String), nodes=col("hosts").list.len(), tasks=pl.coalesce("tasks", "cores")
    )
    fields = with_reserved(fields, settings).with_columns(gpus=pl.coalesce("GPU_NUM", "gpus"))
    mapped = fields.select(
        pl.exclude("seen_at", "uncounted_gpus", "SLOTS", "GPU_NUM", "EXEC_HOST"),
        uncounted_gpus=col("uncounted_gpus") & col("gpus").is_null() & col("started_at").is_not_null(),
        origin=pl.lit(Origin.LSF_ACCT.value),
        seen_at=pl.coalesce("seen_at", pl.max_horizontal(at, pl.coalesce("started_at", "submitted_at"))),
    )
    records = checked_runs(mapped)
    for record in records:
        if isinstance(record, SetAside):
            raise Damaged(record.line, record.cause)
    return cast(Runs, records[0])
