"""Writes runs as LSF 10.1 would log them, for the demo and for tests."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from zlib import crc32

from ...adapters.lsf.outcomes import DONE, EXIT
from ...model.enums import Result
from ...model.records import Run

_EXIT_INFO = {
    Result.PREEMPTED: 1,
    Result.TIMEOUT: 5,
    Result.REQUEUED: 10,
    Result.CANCELLED: 14,
    Result.OUT_OF_MEMORY: 16,
    Result.NODE_FAILURE: 19,
}
_RUSAGE = "4120 0 -1 0 0 18233 2 0 1024 96 -1 0 0 0 412 37 -1"
_NO_RUSAGE = " ".join(["-1"] * 17)


def acct_lines(runs: Iterable[Run]) -> Iterator[str]:
    """One JOB_FINISH line for each run, which must have ended and have an id such as 812, 812[4] or 812[4-9]."""
    return map(_line, runs)


def _line(run: Run) -> str:
    if run.ended_at is None:
        raise ValueError(f"job {run.job_id} has not ended, so LSF would not have logged it")
    number, index, ranges = _identity(run.job_id)
    submit, start, end = ((at or 0) // 1000 for at in (run.submitted_at, run.started_at, run.ended_at))
    user = run.user_name or ""
    requested = run.requested_cores or run.cores or 1
    hosts = _hosts(run) if start else "0"
    folder = _quoted(f"/home/{user}/work")
    memory = run.peak_memory_kib or 0
    group = [f"1075 {_quoted(run.group_name)}"] if run.group_name else []
    extensions = _counted([*group, '1058 "1"', '1110 "default"', '1032 "0"', '1033 "0"'])
    effective = f"select[type == local] order[r15s:pg] {_requirement(run)} " if start else ""
    run_time = end - start - (run.suspended_ms or 0) // 1000 if start else 0
    return (
        f'"JOB_FINISH" "10.1" {end} {number} {1000 + crc32(user.encode()) % 9000} 33816594 {requested} '
        f'{submit} 0 0 {start} {_quoted(user)} {_quoted(run.queue)} "{_requirement(run)}" "" "" "login1" {folder} '
        f'"" "%J.out" "" "{submit}.{number}" 0 {hosts} '
        f"{DONE if run.result is Result.COMPLETED else EXIT} 60.0 {_quoted(run.name)} "
        f'"./solve ""case {number}.dat""" {_rusage(run)} '
        f'"" {_quoted(run.account)} {(run.exit_code or 0) << 8} {requested} "" "" {index} {memory} 0 "" "" "" '
        f'{_quoted(run.qos)} 0 "" {_EXIT_INFO.get(run.result, 0)} "" -1 {_quoted(f"/{user}")} "" '
        f'{_quoted(run.application)} "" -1 "" "" 1040 "" {start} "" "" {extensions} '
        f'0 {(run.time_limit_ms or 0) // 1000 or -1} 0 {memory * 3 // 4} "{effective}" '
        f'"" -1 {_quoted(run.forwarded_to)} {f"{number} {submit}" if run.forwarded_to else "-1 0"} '
        f'"" 0 0 "" {run_time} {folder} 0 "" 0.000000 0.00 0.00 0.00 0.00 {hosts} '
        f"-1 {_counted(ranges)} 0 0\n"
    )


def _identity(job_id: str) -> tuple[int, int, list[str]]:
    """The job's number, its idx, and its index ranges."""
    number, _, indices = job_id.removesuffix("]").partition("[")
    if not indices or indices.isdigit():
        return int(number), int(indices or 0), []
    ranges: list[str] = []
    for each in indices.split(","):
        span, _, step = each.partition(":")
        first, _, last = span.partition("-")
        ranges.append(f"{first} {last or first} {step or 1}")
    return int(number), -1, ranges


def _hosts(run: Run) -> str:
    names = run.hosts or (("node01",) if run.cores else ())
    slots = [through - before for before, through in pairwise((0, *(run.slots_through or (run.cores or 0,))))]
    return _counted([_quoted(name if n == 1 else f"{n}*{name}") for name, n in zip(names, slots, strict=False) if n])


def _requirement(run: Run) -> str:
    terms = [f"mem={run.requested_memory_kib / 1024:.2f}/job"] if run.requested_memory_kib else []
    if run.gpus:
        each, left_over = divmod(run.gpus, len(run.hosts or ()) or 1)
        terms.append(f"ngpus_physical={run.gpus}.00/job" if left_over else f"ngpus_physical={each}.00/host")
    return f"rusage[{':'.join(terms)}]" if terms else ""


def _rusage(run: Run) -> str:
    if run.cpu_us is None:
        return f"-1.000000 -1.000000 {_NO_RUSAGE}"
    system_us = run.system_us or 0
    return f"{_seconds(run.cpu_us - system_us)} {_seconds(system_us)} {_RUSAGE}"


def _seconds(microseconds: int) -> str:
    return f"{microseconds // 1_000_000}.{microseconds % 1_000_000:06}"


def _counted(items: list[str]) -> str:
    return " ".join([str(len(items)), *items])


def _quoted(text: str | None) -> str:
    return '"' + (text or "").replace('"', '""') + '"'
