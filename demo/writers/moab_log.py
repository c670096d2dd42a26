"""The event log and the statistics that Moab would have made of some runs, for the demo."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from ...model.enums import Result
from ...model.records import Run


def event_lines(runs: Sequence[Run], now: int) -> Iterator[str]:
    """In the layout with keys, up to a line at `now`. No run may be a requeued one."""
    events = [
        (at, stage, number)
        for number, run in enumerate(runs)
        for stage, at in enumerate((run.submitted_at, run.started_at, run.ended_at))
        if at is not None
    ]
    for at, stage, number in sorted(events):
        yield f"{_stamp(at)} job {runs[number].job_id} {_event(runs[number], stage)}\n"
    yield f"{_stamp(now)} node node01 NODEUP\n"


def _stamp(at: int) -> str:
    return f"{datetime.fromtimestamp(at // 1000, UTC):%H:%M:%S} {at // 1000}:1"


def _event(run: Run, stage: int) -> str:
    ending = "Completed" if run.result in (Result.COMPLETED, Result.FAILED) else "Removed"
    name, state = (("JOBSUBMIT", "Idle"), ("JOBSTART", "Running"), ("JOBEND", ending))[stage]
    fields: dict[str, object] = {
        "REQUESTEDTC": run.requested_cores,
        "UNAME": run.user_name,
        "GNAME": run.group_name,
        "WCLIMIT": (run.time_limit_ms or 0) // 1000,
        "STATE": state,
        "RCLASS": f"[{run.queue}]",
        "SUBMITTIME": (run.submitted_at or 0) // 1000,
        "QOS": run.qos,
        "ACCOUNT": run.account,
        "DPROCS": run.requested_cores,
        "DMEM": (run.requested_memory_kib or 0) >> 10,
    }
    if stage and run.started_at:
        fields["DISPATCHTIME"] = fields["STARTTIME"] = run.started_at // 1000
        through = run.slots_through or ()
        slots = zip(run.hosts or (), (0, *through), through, strict=False)
        fields["TASKMAP"] = ",".join(host for host, first, last in slots for _ in range(first, last))
    if name == "JOBEND":
        fields["COMPLETETIME"] = (run.ended_at or 0) // 1000
        fields |= {"PSUTILIZED": f"{(run.cpu_us or 0) / 1e6:.2f}", "EXITCODE": run.exit_code or 0}
    return f"{name} {run.job_id} " + " ".join(f"{key}={value}" for key, value in fields.items())


def statistics_xml(runs: Sequence[Run], since: int, now: int, cores: int) -> Iterator[str]:
    """The output of `showstats --xml`, with the commonest attributes."""
    started = [run for run in runs if run.started_at]
    ended = [run for run in started if run.ended_at]
    running = [run for run in started if not run.ended_at]
    waiting = sum(not run.started_at and not run.ended_at for run in runs)
    waits = [(run.wait_ms or 0) / 1000 for run in ended]
    stretches = [((run.wait_ms or 0) + (run.wall_ms or 0)) / (run.time_limit_ms or 1) for run in ended]
    sizes = [(run.core_ms or 0) / 1000 for run in ended]
    dedicated, utilized = sum(run.core_ms or 0 for run in runs) / 1e3, sum(run.cpu_us or 0 for run in runs) / 1e6
    stats = {
        "TSubmitJC": len(runs),
        "TStartJC": len(started),
        "TJC": len(ended),
        "TSchedDuration": (now - since) // 10,
        "GCAJobs": len(running),
        "GCEJobs": waiting,
        "GCIJobs": waiting,
        "TPSD": dedicated,
        "TPSU": utilized,
        "GPHAvl": cores * (now - since) / 3.6e6,
        "GPHDed": dedicated / 3600,
        "GPHUtl": utilized / 3600,
        "AQT": sum(waits) / len(ended),
        "MQT": max(waits),
        "MXF": max(stretches),
        "TPSE": sum(sizes),
        "AXF": sum(stretch * size for stretch, size in zip(stretches, sizes, strict=True)) / sum(sizes),
        "TJA": sum((run.wall_ms or 0) / (run.time_limit_ms or 1) for run in ended),
    }
    system = {
        "statInitTime": since // 1000,
        "time": now // 1000,
        "UPP": cores,
        "IPC": cores - sum(run.cores or 0 for run in running),
        "SCJC": sum(run.result is Result.COMPLETED for run in ended),
        "APS": sum((run.cores or 0) * ((run.time_limit_ms or 0) - (run.wall_ms or 0)) for run in running) / 1000,
    }
    yield "<Data>"
    for tag, values in (("stats", stats), ("sys", system)):
        yield f"<{tag} " + " ".join(f'{name}="{round(value, 2)}"' for name, value in values.items()) + "/>"
    yield "</Data>\n"
