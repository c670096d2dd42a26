"""Writes runs as `sacct --parsable2` would print them, for the demo and for tests."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo
from zlib import crc32

from ...adapters.slurm.layout import XDMOD
from ...adapters.slurm.runs import NO_NODES
from ...adapters.slurm.states import RESULTS
from ...model.enums import Result
from ...model.records import Run

_COLUMNS = (*XDMOD[:-1], "TotalCPU", "SystemCPU", "MaxRSS", "TRESUsageInTot", "JobName")
# The first state for each result.
_STATES = {result: state for state, result in reversed(RESULTS.items())}


def sacct_lines(runs: Iterable[Run], zone: tzinfo = UTC, *, xdmod: bool = False) -> Iterator[str]:
    """A header, then each run and its batch step. With `xdmod`, that layout: no header, steps or CPU time.

    A run's id must be like 812, 812_4, 812_[4-9] or 812+1.
    """
    columns = XDMOD if xdmod else _COLUMNS
    if not xdmod:
        yield "|".join(columns) + "\n"
    for run in runs:
        job = _job(run, zone)
        for row in (job, _step(job, run)) if run.started_at and not xdmod else (job,):
            yield "|".join([row.get(name, "") for name in columns]) + "\n"


def _job(run: Run, zone: tzinfo) -> dict[str, str]:
    def stamp(at: int | None, otherwise: str = "Unknown") -> str:
        return f"{datetime.fromtimestamp(at // 1000, zone):%Y-%m-%dT%H:%M:%S}" if at else otherwise

    last = run.ended_at or run.seen_at or 0
    wall_ms = (last - run.started_at if run.wall_ms is None else run.wall_ms) if run.started_at else 0
    asked, hosts = run.requested_cores or run.cores or 1, run.hosts or ("node01",)
    memory_mib = (
        run.memory_mib_ms // wall_ms if run.memory_mib_ms and wall_ms else (run.requested_memory_kib or 0) >> 10
    )
    user, group = run.user_name or "", run.group_name or ""
    return {
        "JobID": run.job_id,
        "JobIDRaw": _raw_id(run.job_id),
        "Partition": run.queue or "",
        "QOS": run.qos or "",
        "Account": run.account or "",
        "Group": group,
        "GID": str(1000 + crc32(group.encode()) % 9000) if group else "",
        "User": user,
        "UID": str(1000 + crc32(user.encode()) % 9000) if user else "",
        "Submit": stamp(run.submitted_at),
        "Eligible": stamp(run.submitted_at),
        "Start": stamp(run.started_at, "None" if run.ended_at else "Unknown"),
        "End": stamp(run.ended_at),
        "Elapsed": _duration(wall_ms // 1000),
        "ExitCode": f"{run.exit_code or 0}:0",
        "State": _STATES.get(run.result, _STATES[Result.FAILED]),
        "NNodes": str(len(hosts)),
        "NCPUS": str(run.cores or asked),
        "ReqCPUS": str(asked),
        "ReqMem": f"{(run.requested_memory_kib or 0) >> 10}M",
        "ReqTRES": _tres(asked, run.gpus, memory_mib, len(hosts)),
        "AllocTRES": _tres(run.cores or asked, run.gpus, memory_mib, len(hosts), run.gpu_model)
        if run.started_at
        else "",
        "Timelimit": _duration(run.time_limit_ms // 1000) if run.time_limit_ms else "UNLIMITED",
        "NodeList": ",".join(hosts) if run.started_at else NO_NODES,
        "TotalCPU": _cpu_time(run.cpu_us or 0),
        "SystemCPU": _cpu_time(run.system_us or 0),
        "JobName": run.name or "",
    }


def _step(job: dict[str, str], run: Run) -> dict[str, str]:
    blank = dict.fromkeys(("Partition", "QOS", "Group", "GID", "User", "UID", "ReqMem", "ReqTRES", "Timelimit"), "")
    ids = {name: f"{job[name]}.batch" for name in ("JobID", "JobIDRaw")}
    peak = f"{run.peak_memory_kib}K" if run.peak_memory_kib else ""
    used_kib = run.used_memory_kib or run.peak_memory_kib
    memory = {"MaxRSS": peak, "TRESUsageInTot": f"mem={used_kib}K" if used_kib else ""}
    return job | blank | ids | memory | {"Submit": job["Start"], "Eligible": job["Start"], "JobName": "batch"}


def _raw_id(job_id: str) -> str:
    """Slurm gives each task and part a number of its own. These are far above any plain job's."""
    number, _, task = job_id.replace("+", "_").partition("_")
    return str(10**11 + int(number) % 10**7 * 10**4 + int(task) % 10**4) if task.isdigit() else number


def _tres(cores: int, gpus: int | None, memory_mib: int, nodes: int, model: str | None = None) -> str:
    typed = f"gres/gpu:{model}={gpus}," if gpus and model else ""
    more = (f"gres/gpu={gpus}," if gpus else "") + (f"mem={memory_mib}M," if memory_mib else "")
    return f"billing={cores},cpu={cores},{typed}{more}node={nodes}"


def _duration(seconds: int) -> str:
    days, rest = divmod(seconds, 86_400)
    return f"{f'{days}-' if days else ''}{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def _cpu_time(microseconds: int) -> str:
    seconds, ms = divmod(microseconds // 1000, 1000)
    return f"{seconds // 60:02}:{seconds % 60:02}.{ms:03}" if ms and seconds < 3600 else _duration(seconds)
