"""The runs that a simulated cluster records."""

from collections.abc import Iterator
from random import Random

from ..model.enums import Result
from ..model.records import Run, allocation, job_key
from ..model.schedulers import Origin, Scheduler
from .clusters import Cluster
from .scheduling import Attempt, attempts
from .workload import DAY, HOUR, jobs, unfinished_jobs

_ORIGINS = {
    Scheduler.MOAB: Origin.MOAB_EVENTS,
    Scheduler.LSF: Origin.LSF_ACCT,
    Scheduler.SLURM: Origin.SLURM_SACCT,
    Scheduler.YARN: Origin.YARN_APPS,
}
# A shell reports a signal as 128 plus its number.
_EXIT_CODES = {Result.COMPLETED: 0, Result.FAILED: 1, Result.CANCELLED: 130, Result.TIMEOUT: 140}
_KILLED = 137
_FIRST_JOB_ID = 410_000


def runs(cluster: Cluster, since: int, now: int) -> Iterator[Run]:
    """Simulate a cluster from the midnight `since` until `now`, both in Unix seconds."""
    random = Random(f"{cluster.scheduler} {since // DAY}")
    submitted = [*jobs(cluster.workload, since, now, random), *unfinished_jobs(cluster.workload, now)]
    for attempt in attempts(submitted, cluster.nodes, cluster.cores_per_node, now):
        yield _run(cluster.scheduler, attempt, since, now, random)


def _run(scheduler: Scheduler, attempt: Attempt, since: int, now: int, random: Random) -> Run:
    job, kind, user = attempt.job, attempt.job.kind, attempt.job.user
    if scheduler is Scheduler.YARN:
        key = job_id = f"application_{since * 1000}_{attempt.number:04}"
    else:
        job_id = str(_FIRST_JOB_ID + attempt.number)
        key = job_key(job_id, job.submitted * 1000)
    run = Run(
        origin=_ORIGINS[scheduler],
        key=key,
        attempt=0 if scheduler is Scheduler.YARN else (attempt.started or 0) * 1000,
        job_id=job_id,
        result=attempt.result,
        submitted_at=job.submitted * 1000,
        ended_at=None if attempt.ended is None else attempt.ended * 1000,
        seen_at=now * 1000 if attempt.ended is None else None,
        time_limit_ms=kind.limit_hours * HOUR * 1000,
        name=f"{kind.name}-{attempt.number % 100:02}",
        user_name=user.login,
        group_name=user.group,
        account=user.account,
        queue=kind.queue.format(account=user.account),
        qos=kind.qos,
        application=kind.application,
        requested_cores=job.cores,
        requested_memory_kib=job.cores * kind.mib_per_core * 1024,
        wall_ms=0,
        core_ms=0,
    )
    return run if attempt.started is None else _with_usage(run, attempt, attempt.started, now, random)


def _with_usage(run: Run, attempt: Attempt, started: int, now: int, random: Random) -> Run:
    job, kind = attempt.job, attempt.job.kind
    wall_ms = ((attempt.ended or now) - started) * 1000
    hosts, slots_through = allocation((f"node{node + 1:02}", cores) for node, cores in attempt.placement)
    gpus = job.cores // kind.cores_per_gpu if kind.cores_per_gpu else 0
    memory_mib = job.cores * kind.mib_per_core
    memory_share = 1 if attempt.result is Result.OUT_OF_MEMORY else random.uniform(0.1, 0.9)
    cpu_ms = int(job.cores * wall_ms * kind.cpu_efficiency * random.uniform(0.8, 1))
    return run._replace(
        started_at=started * 1000,
        wait_ms=(started - job.submitted) * 1000,
        exit_code=None if attempt.ended is None else _EXIT_CODES.get(attempt.result, _KILLED),
        cores=job.cores,
        nodes=len(attempt.placement),
        gpus=gpus,
        gpu_model=("h100" if hosts[0] == "node01" else "a100")
        if gpus and hosts and run.origin is Origin.SLURM_SACCT
        else None,
        hosts=hosts,
        slots_through=slots_through,
        peak_memory_kib=int(memory_mib * 1024 * memory_share),
        wall_ms=wall_ms,
        core_ms=job.cores * wall_ms,
        node_ms=len(attempt.placement) * wall_ms,
        gpu_ms=gpus * wall_ms,
        memory_mib_ms=memory_mib * wall_ms,
        cpu_us=cpu_ms * 1000,
        system_us=cpu_ms * 30,
    )
