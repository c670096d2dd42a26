"""Makes a run of what sacct says about a job, whether it said so in columns or in JSON."""

from ...model.enums import Origin, Result
from ...model.plausibility import checked_run
from ...model.records import Run, SetAside, Skipped, job_key
from .arrays import tasks_in
from .hosts import placement
from .states import RESULTS, REVOKED
from .times import Moments
from .values import Request, Resources, Unreadable

# The job's name, user, group, account, partition and QoS. An empty one is unknown.
Names = tuple[str, str, str, str, str, str]

NO_NODES = "None assigned"
_UNFINISHED = (Result.WAITING, Result.RUNNING)
_ORIGIN, _WAITING, _RUNNING, _UNKNOWN = Origin.SLURM_SACCT, Result.WAITING, Result.RUNNING, Result.UNKNOWN


def run_of(
    line: int,
    job_id: str,
    raw_id: str,
    state: str,
    moments: Moments,
    wall_ms: int | None,
    limit_ms: int | None,
    names: Names,
    node_list: str,
    held: Resources,
    asked_cores: int | None,
    asked: Request | None,
    exit_code: int | None,
    cpu_us: int | None,
    system_us: int | None,
) -> Run | SetAside | Skipped:
    """It is called for every line of a file, so its arguments are plain and the run is built by position."""
    submit, start, end = moments
    result = RESULTS.get(state, _UNKNOWN)
    if state == REVOKED:
        return Skipped("revoked federation job")
    if end and result in _UNFINISHED:
        raise Unreadable(f"it is {state} and has an end, as under --truncate, whose times are not the job's own")
    key = job_key(raw_id, submit or start or end)
    cores, nodes, gpus, memory_kib = held
    asked_kib = asked and total_kib(asked, cores or asked_cores, nodes)
    # Before 22.05, a job that never started was given its end as its start.
    if not start or node_list == NO_NODES or result is _WAITING or (cores == 0 and start == end):
        start = wait_ms = exit_code = cpu_us = hosts = slots = cores = nodes = None
        wall_ms = core_ms = node_ms = 0
        gpu_ms, memory_ms = None if gpus is None else 0, None if (memory_kib or asked_kib) is None else 0
        gpus = None
    elif wall_ms is None:
        raise Unreadable("it has started, and has neither a run time nor an end")
    else:
        # After a resize, a new record is "submitted". In 22.05 it keeps the start, and so repeats the old one's time.
        if submit and start < submit <= (end or start + wall_ms):
            start, wall_ms = submit, max(0, wall_ms - (submit - start))
        wait_ms = start - submit if submit and submit <= start else None
        hosts, slots = placement(node_list, cores)
        nodes, memory_kib = nodes or (len(hosts) if hosts else None), memory_kib or asked_kib
        core_ms, node_ms, gpu_ms = cores and cores * wall_ms, nodes and nodes * wall_ms, gpus and gpus * wall_ms
        memory_ms = memory_kib and memory_kib * wall_ms >> 10

    seen, provisional = None, False
    if not end:
        seen, exit_code, cpu_us = start + wall_ms if start else submit, None, None
        if result is _UNKNOWN:
            result = _RUNNING if start else _WAITING
        # A finished job whose end was lost has an Elapsed that grows for ever.
        elif provisional := result not in _UNFINISHED:
            wall_ms = core_ms = node_ms = gpu_ms = memory_ms = None
    name, user, group, account, queue, qos = names
    # fmt: off
    run = Run._make((
        _ORIGIN, key, 0, job_id, result,
        submit, start, end, seen, wait_ms, limit_ms,
        name or None, user or None, group or None, account or None, queue or None, qos or None, None,
        state or None, exit_code,
        cores, nodes, gpus, hosts, slots, asked_cores or None, asked_kib, None,
        # Without its steps, or without a plugin that measures, a job shows a CPU time of 0.
        wall_ms, core_ms, node_ms, gpu_ms, memory_ms, cpu_us or None, system_us if cpu_us else None,
        tasks_in(job_id) if "[" in job_id and not start else 1, None, provisional, None,
    ))
    # fmt: on
    return checked_run(run, line)


def total_kib(asked: Request, cores: int | None, nodes: int | None) -> int | None:
    times = cores if asked.per == "c" else nodes if asked.per == "n" else 1
    return asked.memory_kib * times if times else None
