"""Running and waiting jobs: `bjobs -o ... -json`. Finished ones soon vanish from it, and are left to lsb.acct."""

import re
from collections.abc import Iterator
from typing import TextIO

from ...model.enums import Origin, Result
from ...model.errors import Code, Problem, quoted
from ...model.plausibility import checked_run
from ...model.records import Record, Run, SetAside, Skipped, Unfinished, allocation, job_key
from ...model.time.clock import DAY, HOUR
from ..format import Hints
from .gpus import gpus_of
from .job_times import VOLCLAVA, duration_ms, limit_ms, readings
from .rows import Damaged, Row, Table

FIELDS = (
    "jobid jobindex stat user user_group queue project app sla exec_host slots min_req_proc "
    "submit_time start_time run_time runtimelimit cpu_used effective_resreq"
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
_ELEMENT_NAME = re.compile(r"[^\[]*+\[([0-9]{1,10})\]")
_HOST = re.compile(r"(?:([1-9][0-9]{0,8})\*)?([\w.@-]{1,255})")
# LSF's clock may be a little ahead of ours. A job that has just started must not be taken for last year's.
_SKEW = 5 * 60_000
# The most that a wrong time zone can put it ahead.
_ZONES_APART = 26 * HOUR
_HEAD = 1 << 16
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
        yield Unfinished(Origin.LSF_ACCT, hints.at, ())
    elif any(map(_TABLE.header, head.partition("{")[0].split("\n"))):
        raise Problem(Code.BAD_INPUT, _AS_JSON)
    else:
        yield from _records(_TABLE.records(head, text), hints)


def says_none(head: str) -> bool:
    """A banner or a prompt may stand beside the words, and a list may not."""
    is_alone = len(head) < _LONGEST_BANNER and "{" not in head and "JOBID" not in head
    return is_alone and bool(NO_JOBS.search(head))


def _records(rows: Iterator[Row], hints: Hints) -> Iterator[Record]:
    runs: dict[str, tuple[int, Run]] = {}
    latest = 0
    for row in rows:
        if error := row.cells.get("ERROR"):
            if not error.rstrip(".").endswith("found"):
                raise Damaged(row.line, f"bjobs reports {quoted(error)}")
            yield Skipped("job not found")
        elif (state := row.cells.get("STAT")) in _FINISHED:
            for column in ("SUBMIT_TIME", "START_TIME", "FINISH_TIME"):
                latest = max([latest, *readings(row.cells.get(column, ""), hints.zone, hints.at)])
            yield Skipped(f"{state} job")
        else:
            run = _run(row, hints)
            if run.job_id in runs:
                raise Damaged(row.line, f"job {run.job_id} is listed twice, as arrays are without the field jobindex")
            runs[run.job_id] = row.line, run
            latest = max(latest, run.submitted_at or 0, run.started_at or 0, run.seen_at or 0)
    at = hints.at if hints.at_known else latest or hints.at
    yield Unfinished(Origin.LSF_ACCT, at, tuple(_counted(run, line, at) for line, run in runs.values()))


def _run(row: Row, hints: Hints) -> Run:
    """It has `seen_at` only if the record gives its run time."""
    if (result := _STATES.get(row.cells.get("STAT", ""))) is None:
        raise row.unreadable("STAT")
    job_id = _job_id(row)
    # A waiting job's START_TIME is a prediction.
    started_at, seen_at = _stretch(row, hints) if result is Result.RUNNING else (None, None)
    if not (submissions := readings(row.cells.get("SUBMIT_TIME", ""), hints.zone, (started_at or hints.at) + _SKEW)):
        raise row.unreadable("SUBMIT_TIME")
    submitted_at = submissions[0]
    # JOB_NAME is not kept, since it is the command of a job that has no name.
    run = Run(
        origin=Origin.LSF_ACCT,
        key=job_key(job_id, submitted_at),
        attempt=started_at or 0,
        job_id=job_id,
        result=result,
        submitted_at=submitted_at,
        started_at=started_at,
        seen_at=seen_at,
        time_limit_ms=limit_ms(row.cells.get("RUNTIMELIMIT", "")),
        user_name=row.name("USER"),
        group_name=row.name("USER_GROUP"),
        account=row.name("PROJ_NAME"),
        queue=row.name("QUEUE"),
        qos=row.name("SERVICE_CLASS"),
        application=row.name("APPLICATION"),
        native_state=row.name("STAT"),
        requested_cores=row.number("MIN_REQ_PROC") or row.number("NREQ_SLOT") or None,
        forwarded_to=_destination(row),
    )
    if started_at is None:
        return run
    cpu_ms = duration_ms(row.cells.get("CPU_USED", ""))
    return _placed(run, row)._replace(
        wait_ms=started_at - submitted_at if submitted_at <= started_at else None,
        cpu_us=None if cpu_ms is None else cpu_ms * 1000,
    )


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


def _stretch(row: Row, hints: Hints) -> tuple[int, int | None]:
    """A running job's start, and that plus its run time."""
    text, run_ms = row.cells.get("START_TIME", ""), duration_ms(row.cells.get("RUN_TIME", ""))
    if not (starts := readings(text, hints.zone, hints.at + _SKEW)):
        raise row.unreadable("START_TIME")
    # The run time tells which year, or which of an hour that came twice, is meant.
    start = starts[0] if run_ms is None else min(starts, key=lambda start: abs(start + run_ms - hints.at))
    is_ahead = readings(text, hints.zone, hints.at + _ZONES_APART)[0] > starts[0] + DAY
    if is_ahead and (run_ms or 0) < (hints.at - start) // 2:
        raise Damaged(
            row.line, f"a job starts at {quoted(text)}, which is still to come in {hints.zone}; check the time zone"
        )
    return start, None if run_ms is None else max(start, min(start + run_ms, hints.at))


def _placed(run: Run, row: Row) -> Run:
    cores = row.number("SLOTS") or None
    entries = [_HOST.fullmatch(entry) for entry in row.cells.get("EXEC_HOST", "").split(":")]
    # volclava, known by how it writes the start, names the first host alone.
    if not all(entries) or VOLCLAVA.fullmatch(row.cells["START_TIME"]):
        entries = []
    hosts, slots_through = allocation((entry[2], int(entry[1] or 1)) for entry in entries if entry)
    if not hosts or not slots_through or cores not in (None, slots_through[-1]):
        return run._replace(cores=cores)
    cores, nodes = slots_through[-1], len(hosts)
    gpus = gpus_of(row.cells.get("EFFECTIVE_RESREQ", ""), cores, nodes)
    return run._replace(cores=cores, nodes=nodes, gpus=gpus, hosts=hosts, slots_through=slots_through)


def _counted(run: Run, line: int, at: int) -> Run:
    seen_at = run.seen_at or max(at, run.started_at or run.submitted_at or 0)
    if run.started_at is None:
        run = run._replace(seen_at=seen_at, wall_ms=0, core_ms=0, node_ms=0)
    else:
        wall_ms = seen_at - run.started_at
        core_ms, node_ms, gpu_ms = (count and count * wall_ms for count in (run.cores, run.nodes, run.gpus))
        run = run._replace(seen_at=seen_at, wall_ms=wall_ms, core_ms=core_ms, node_ms=node_ms, gpu_ms=gpu_ms)
    if isinstance(checked := checked_run(run, line), SetAside):
        raise Damaged(line, checked.cause)
    return checked
