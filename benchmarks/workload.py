"""Writes a seeded year of a large site's jobs, in order of their end, as each scheduler would log them.

    .venv/bin/python benchmarks/workload.py FORMAT PATH JOBS

2,000 users of very unequal activity each use a few of 150 projects and 12 queues, on 1,000 hosts.
"""

import heapq
import sys
import time
from bisect import bisect, bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import NamedTuple

SINCE = 1_735_689_600  # 2025-01-01, UTC, which is also the zone of every local time written
UNTIL = SINCE + 365 * 86_400
USERS = [f"user{number:04}" for number in range(2_000)]
PROJECTS = [f"proj{number:03}" for number in range(150)]
QUEUES = ["normal", "short", "long", "gpu", "bigmem", "debug", "night", "mpi", "serial", "priority", "idle", "test"]
HOSTS = [f"node{number:04}" for number in range(1_000)]

_SEED = 7
_LONGEST_RUN, _LONGEST_WAIT = 14 * 86_400, 2 * 86_400
# Hosts and cores on each, with their share of the jobs.
_SHAPES = {(1, 1): 0.55, (1, 2): 0.08, (1, 4): 0.12, (1, 8): 0.1, (1, 32): 0.07, (2, 32): 0.04, (4, 32): 0.03}
_SHAPES[16, 32] = 0.01
_LIMITS = [hours * 3600 for hours in (1, 4, 12, 24, 72, 168, 336)]
_DONE, _FAILED, _KILLED, _TIMEOUT, _NEVER_STARTED = range(5)
_ENDINGS = [0.86, 0.08, 0.03, 0.01, 0.02]


class Job(NamedTuple):
    number: int
    # In its array, or 0.
    element: int
    uid: int
    user: str
    project: str
    queue: str
    submit: int
    # 0 if it never started.
    start: int
    end: int
    limit: int
    first_host: int
    nodes: int
    cores_each: int
    gpus_each: int
    memory_mib: int
    peak_kib: int
    cpu_seconds: float
    ending: int

    @property
    def hosts(self) -> list[str]:
        return HOSTS[self.first_host : self.first_host + self.nodes]

    @property
    def cores(self) -> int:
        return self.nodes * self.cores_each

    @property
    def seconds(self) -> int:
        return self.end - self.start if self.start else 0

    @property
    def name(self) -> str:
        return f"case{self.number % 9973}"


def write(format_name: str, path: Path | str, jobs: int, days: int = 365) -> None:
    with Path(path).open("w", encoding="ascii", newline="\n", buffering=1 << 20) as file:
        file.writelines(WRITERS[format_name](jobs_of(jobs, days)))


def jobs_of(count: int, days: int) -> Iterator[Job]:
    random = Random(_SEED)
    chance = random.random

    def weighted(weights: Iterable[float]) -> Callable[[], int]:
        *edges, total = accumulate(weights)
        return lambda: bisect(edges, chance() * total)

    def unequal(among: int) -> Callable[[], int]:
        return weighted(1 / rank for rank in range(1, among + 1))

    any_user, any_queue, any_habit = unequal(len(USERS)), unequal(len(QUEUES)), unequal(3)
    any_ending, any_shape, shapes = weighted(_ENDINGS), weighted(_SHAPES.values()), list(_SHAPES)
    projects = [random.sample(PROJECTS, 3) for _ in USERS]
    queues = [[QUEUES[any_queue()] for _ in range(3)] for _ in USERS]
    for place in range(count):
        end = SINCE + int((place + chance()) * days * 86_400 / count)
        user, ending, (nodes, each) = any_user(), any_ending(), shapes[any_shape()]
        queue = queues[user][any_habit()]
        seconds = min(int(random.lognormvariate(6.7, 2.3)) + 2, _LONGEST_RUN)
        limit = _LIMITS[bisect_left(_LIMITS, seconds)]
        seconds = {_TIMEOUT: limit, _NEVER_STARTED: 0}.get(ending, seconds)
        memory_mib = 1024 << int(chance() * 5)
        yield Job(
            number=1000 + place,
            element=1 + int(chance() * 500) if chance() < 0.2 else 0,
            uid=10_000 + user,
            user=USERS[user],
            project=projects[user][any_habit()],
            queue=queue,
            submit=end - seconds - min(int(random.lognormvariate(4, 2.2)) + 1, _LONGEST_WAIT),
            start=end - seconds if seconds else 0,
            end=end,
            limit=limit,
            first_host=int(chance() * (len(HOSTS) - nodes + 1)),
            nodes=nodes,
            cores_each=each,
            gpus_each=min(each, 4) if queue == "gpu" else 0,
            memory_mib=memory_mib,
            peak_kib=int(memory_mib * 1024 * chance()) if seconds else 0,
            cpu_seconds=seconds * nodes * each * random.uniform(0.3, 0.98),
            ending=ending,
        )


def _lsf(jobs: Iterable[Job]) -> Iterator[str]:
    endings = [(64, 0, 0), (32, 256, 0), (32, 33280, 14), (32, 35840, 5), (32, 0, 14)]
    for job in jobs:
        number, element, uid, user, project, queue, submit, start, end, limit, *_ = job
        *_, each, gpus, memory, peak, cpu, ending = job
        status, wait_status, exit_info = endings[ending]
        cores, hosts, usage, requirement = job.cores, "0", "-1.000000 -1.000000" + " -1" * 17, ""
        if start:
            slots = f"{each}*" if each > 1 else ""
            hosts = f'{job.nodes} "{slots}' + f'" "{slots}'.join(job.hosts) + '"'
            usage = f"{cpu:.6f} {cpu / 50:.6f} {peak} 0 -1 0 0 {peak >> 2} 2 0 1024 96 -1 0 0 0 412 37 -1"
            more = f":ngpus_physical={gpus}.00/host" if gpus else ""
            requirement = f"select[type == local] order[r15s:pg] rusage[mem={memory}.00{more}] "
        yield (
            f'"JOB_FINISH" "10.1" {end} {number % 999_999 + 1} {uid} 33816594 {cores} {submit} 0 0 {start} "{user}" '
            f'"{queue}" "rusage[mem={memory}]" "" "" "login1" "/home/{user}/work" "" "%J.out" "" "{submit}.{number}" '
            f'0 {hosts} {status} 60.0 "{job.name}{"[1-500]" if element else ""}" "./solve ""case {number}.dat""" '
            f'{usage} "" "{project}" {wait_status} {cores} "" "" {element} {peak} 0 "" "" "" "" 0 "" {exit_info} "" -1 '
            f'"/{user}" "" "" "" -1 "" "" 1040 "" {start} "" "" 3 1075 "g{project}" 1032 "0" 1033 "0" '
            f'0 {limit} 0 {peak * 3 // 4} "{requirement}" "" -1 "" -1 0 "" 0 0 "" {job.seconds} "/home/{user}/work" '
            f'0 "" 0.000000 0.00 0.00 0.00 0.00 {hosts} -1 0 0 0\n'
        )


def _in_order(events: Callable[[Job], Iterable[tuple[int, str]]], jobs: Iterable[Job]) -> Iterator[str]:
    """A line is held back until no job that ends later can have an event before it."""
    held: list[tuple[int, str]] = []
    for job in jobs:
        for event in events(job):
            heapq.heappush(held, event)
        while held[0][0] < job.end - _LONGEST_RUN - _LONGEST_WAIT:
            yield heapq.heappop(held)[1]
    yield from (line for _, line in sorted(held))


@lru_cache(1024)
def _day(day: int, layout: str) -> str:
    return time.strftime(layout, time.gmtime(day * 86_400))


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _stamp(at: int, day_layout: str) -> str:
    return _day(at // 86_400, day_layout) + _clock(at % 86_400)


def _pbs_events(job: Job) -> Iterator[tuple[int, str]]:
    def line(at: int, kind: str, message: str) -> tuple[int, str]:
        element = f"[{job.element}]" if job.element else ""
        return at, f"{_stamp(at, '%m/%d/%Y ')};{kind};{job.number}{element}.head.example.org;{message}\n"

    yield line(job.submit, "Q", f"queue={job.queue}")
    if job.ending in (_KILLED, _NEVER_STARTED):
        yield line(job.end, "D", f"requestor={job.user}@login1.example.org")
    if not job.start:
        return
    request = f"{job.nodes}:ppn={job.cores_each}" + (f":gpus={job.gpus_each}" if job.gpus_each else "")
    slots = f"0-{job.cores_each - 1}" if job.cores_each > 1 else "0"
    message = (
        f"user={job.user} group=g{job.project} account={job.project} jobname={job.name} queue={job.queue} "
        f"ctime={job.submit} qtime={job.submit} etime={job.submit} start={job.start} "
        f"owner={job.user}@login1.example.org exec_host={'+'.join(f'{host}/{slots}' for host in job.hosts)} "
        f"Resource_List.mem={job.memory_mib}mb Resource_List.neednodes={request} Resource_List.nodect={job.nodes} "
        f"Resource_List.nodes={request} Resource_List.walltime={_clock(job.limit)} "
    )
    yield line(job.start, "S", message)
    yield line(
        job.end,
        "E",
        f"{message}session={job.number % 32_768} total_execution_slots={job.cores} unique_node_count={job.nodes} "
        f"end={job.end} Exit_status={(0, 1, 271, -11)[job.ending]} resources_used.cput={_clock(int(job.cpu_seconds))} "
        f"resources_used.energy_used=0 resources_used.mem={job.peak_kib}kb resources_used.vmem={job.peak_kib * 2}kb "
        f"resources_used.walltime={_clock(job.seconds)}",
    )


def _moab_events(job: Job) -> Iterator[tuple[int, str]]:
    def line(at: int, name: str, state: str, start: int = 0, cpu: float = 0, code: int = 0) -> tuple[int, str]:
        tasks = ",".join(host for host in job.hosts for _ in range(job.cores_each)) if start else "-"
        return at, (
            f"{_clock(at % 86_400)} {at}:{job.number % 1000} job      {job.number:<12} {name:<12} {job.nodes:3} "
            f"{job.cores:3} {job.user} g{job.project} {job.limit} {state} {job.queue} {job.submit} {start} {start} "
            f"{at}   -   -  >=  0M  >=  0M   - {job.submit} {job.cores if start else 0:3} {job.cores_each:3} -:normal "
            f"RESTARTABLE {job.project} /home/{job.user}/{job.name}.sh   -   0 {cpu:7.2f} pbs   1 "
            f"{job.memory_mib}M  0M  0M   0 2140000000 {tasks} pbs   -   -   -   -   - 0.00   -   -   - {code:3}   -   "
            f"-   - {start and start - job.submit:3}\n"
        )

    yield line(job.submit, "JOBSUBMIT", "Idle")
    if not job.start:
        yield line(job.end, "JOBCANCEL", "Removed")
        return
    yield line(job.start, "JOBSTART", "Running", job.start)
    state = "Completed" if job.ending in (_DONE, _FAILED) else "Removed"
    yield line(job.end, "JOBEND", state, job.start, job.cpu_seconds, (0, 1, 271, 271)[job.ending])


def _yarn(jobs: Iterable[Job]) -> Iterator[str]:
    endings = [("FINISHED", "SUCCEEDED"), ("FINISHED", "FAILED"), *[("KILLED", "KILLED")] * 3]
    for job in jobs:
        name, (state, final_status) = f"application_{SINCE}000_{job.number:04}", endings[job.ending]
        core_seconds, gpu_seconds = job.cores * job.seconds, job.gpus_each * job.nodes * job.seconds
        gpus = f"\\, {gpu_seconds} yarn.io/gpu-seconds" if gpu_seconds else ""
        yield (
            f"{_stamp(job.end, '%Y-%m-%d ')},000 INFO resourcemanager.RMAppManager$ApplicationSummary: appId={name},"
            f"name={job.name},user={job.user},queue=root.{job.queue},state={state},"
            f"trackingUrl=http://rm1.example.org:8088/proxy/{name}/,appMasterHost={job.hosts[0]},"
            f"submitTime={job.submit}000,startTime={job.submit}000,launchTime={job.start * 1000},"
            f"finishTime={job.end}000,finalStatus={final_status},memorySeconds={core_seconds * job.memory_mib},"
            f"vcoreSeconds={core_seconds},preemptedMemorySeconds=0,preemptedVcoreSeconds=0,preemptedAMContainers=0,"
            f"preemptedNonAMContainers=0,preemptedResources=<memory:0\\, vCores:0>,applicationType=SPARK,"
            f"resourceSeconds={core_seconds * job.memory_mib} MB-seconds\\, {core_seconds} vcore-seconds{gpus},"
            f"preemptedResourceSeconds=0 MB-seconds\\, 0 vcore-seconds,applicationTags=project:{job.project},"
            f"applicationNodeLabel=,diagnostics=,totalAllocatedContainers={job.cores}\n"
        )


def _slurm(jobs: Iterable[Job]) -> Iterator[str]:
    def duration(seconds: int) -> str:
        return f"{seconds // 86_400}-{_clock(seconds % 86_400)}" if seconds >= 86_400 else _clock(seconds)

    def cpu_time(seconds: float) -> str:
        whole = int(seconds)
        return duration(whole) if whole >= 3600 else f"{_clock(whole)[3:]}.{int(seconds % 1 * 1000):03}"

    yield (
        "JobID|JobIDRaw|Cluster|Partition|QOS|Account|Group|GID|User|UID|Submit|Eligible|Start|End|Elapsed|ExitCode|"
        "State|NNodes|NCPUS|ReqCPUS|ReqMem|ReqTRES|AllocTRES|Timelimit|NodeList|TotalCPU|SystemCPU|MaxRSS|JobName\n"
    )
    for job in jobs:
        job_id = f"{job.number - job.element}_{job.element}" if job.element else job.number
        submit, start, end = (_stamp(at, "%Y-%m-%dT") if at else "None" for at in (job.submit, job.start, job.end))
        state = ("COMPLETED", "FAILED", f"CANCELLED by {job.uid}", "TIMEOUT", f"CANCELLED by {job.uid}")[job.ending]
        gpus = f"gres/gpu={job.gpus_each * job.nodes}," if job.gpus_each else ""
        held = f"billing={job.cores},cpu={job.cores},{gpus}mem={job.memory_mib}M,node={job.nodes}"
        first = HOSTS[job.first_host]
        hosts = first if job.nodes == 1 else f"node[{job.first_host:04}-{job.first_host + job.nodes - 1:04}]"
        ran = f"{start}|{end}|{duration(job.seconds)}|{int(job.ending == _FAILED)}:0"
        cpu = f"{cpu_time(job.cpu_seconds)}|{cpu_time(job.cpu_seconds / 50)}"
        yield (
            f"{job_id}|{job.number}|big|{job.queue}|normal|{job.project}|g{job.project}|500|{job.user}|{job.uid}|"
            f"{submit}|{submit}|{ran}|{state}|{job.nodes}|{job.cores}|{job.cores}|{job.memory_mib}M|{held}|"
            f"{held if job.start else ''}|{duration(job.limit)}|{hosts if job.start else 'None assigned'}|{cpu}||"
            f"{job.name}\n"
        )
        if job.start:
            yield (
                f"{job_id}.batch|{job.number}.batch|big|||{job.project}|||||{start}|{start}|{ran}|"
                f"{state.partition(' ')[0]}|1|{job.cores_each}|{job.cores_each}|||"
                f"cpu={job.cores_each},mem={job.memory_mib}M,node=1||{first}|{cpu}|{job.peak_kib}K|batch\n"
            )


def _grid_engine(jobs: Iterable[Job]) -> Iterator[str]:
    """A job on several hosts is tightly integrated, and has a record for its task on each further one."""
    endings = ["0:0", "0:1", "100:137", "37:137", "26:0"]
    for job in jobs:
        gpus = f"gpu={job.gpus_each * job.nodes}," if job.gpus_each else ""
        pe = "mpi" if job.nodes > 1 else "smp" if job.cores > 1 else "NONE"
        category = f"-U g{job.project} -l {gpus}h_rt={job.limit},h_vmem={job.memory_mib}M"
        category += f" -pe {pe} {job.cores}" if job.cores > 1 else ""
        cpu = job.cpu_seconds / job.nodes
        for host in reversed(job.hosts if job.start else job.hosts[:1]):
            task = "NONE" if host == job.hosts[0] else f"1.{host}"
            yield (
                f"{job.queue}.q:{host}:g{job.project}:{job.user}:{job.name}:{job.number}:sge:0:{job.submit}:"
                f"{job.start}:{job.start and job.end}:{endings[job.ending]}:{job.seconds}:{cpu * 0.98:.6f}:"
                f"{cpu * 0.02:.6f}:{job.peak_kib}.000000:0:0:0:0:{job.peak_kib >> 2}:2:0:1024.000000:96:0:0:0:412:37:"
                f"{job.project}:defaultdepartment:{pe}:{job.cores}:{job.element}:{cpu:.6f}:{cpu / 3:.6f}:0.012345:"
                f"{category}:0.000000:{task}:{job.peak_kib * 1024}.000000:0:0\n"
            )


WRITERS: dict[str, Callable[[Iterable[Job]], Iterator[str]]] = {
    "lsf-acct": _lsf,
    "pbs-log": lambda jobs: _in_order(_pbs_events, jobs),
    "moab-events": lambda jobs: _in_order(_moab_events, jobs),
    "yarn-summary": _yarn,
    "slurm-sacct": _slurm,
    "grid-engine-accounting": _grid_engine,
}

if __name__ == "__main__":
    write(sys.argv[1], sys.argv[2], int(sys.argv[3]))
