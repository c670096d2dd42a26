"""Makes runs of E, R and S records."""

import re

from ...model.enums import Origin, Result
from ...model.records import Run, job_key
from .message import Fields, Unreadable, duration_ms, moment, name, product_of, size_bytes
from .outcomes import outcome
from .placement import Placement, placement_of
from .request import requested_bytes, requested_cores, requested_gpus

NO_PROJECT = "_pbs_project_default"
_STATUS = re.compile(r"-?[0-9]{1,9}")


def ended_run(full_id: str, fields: Fields, result: Result | None) -> Run:
    """`result` is given where the log says more than the exit status does."""
    started_at, ended_at = moment(fields, "start"), moment(fields, "end")
    if not ended_at:
        raise Unreadable("the record has no end time")
    if "start" not in fields and ("exec_host" in fields or "resources_used.walltime" in fields):
        raise Unreadable("the job ran, but the record has no start time")
    product, submitted_at = product_of(fields), _submitted_at(fields)
    queued_at = moment(fields, "qtime") or submitted_at
    wall_ms = ended_at - started_at if started_at else 0
    limit_ms = _limit_ms(fields)
    status = int(text) if _STATUS.fullmatch(text := fields.get("Exit_status", "")) else None

    # A job that could not start may still name hosts.
    cores, nodes, hosts, slots_through = placement_of(fields, product) if started_at else Placement()
    asked_cores, gpus = requested_cores(fields, product), requested_gpus(fields, product)
    memory = requested_bytes(fields, product, asked_cores)
    peak = size_bytes(fields.get("resources_used.mem"))
    cpu_ms = duration_ms(fields.get("resources_used.cput")) if started_at else 0
    out_of_time = limit_ms is not None and wall_ms >= limit_ms
    return Run(
        origin=Origin.PBS_LOG,
        key=job_key(full_id, submitted_at),
        attempt=started_at or 0,
        job_id=_short(full_id),
        result=result or outcome(status, product, started=bool(started_at), out_of_time=out_of_time),
        submitted_at=submitted_at,
        started_at=started_at,
        ended_at=ended_at,
        wait_ms=started_at - queued_at if started_at and queued_at and queued_at <= started_at else None,
        time_limit_ms=limit_ms,
        name=name(fields.get("jobname")),
        user_name=name(fields.get("user")),
        group_name=name(fields.get("group")),
        account=_account(fields),
        queue=name(fields.get("queue")),
        qos=name(fields.get("Resource_List.qos")),
        exit_code=status if started_at or status else None,
        cores=cores,
        nodes=nodes,
        gpus=gpus if started_at else None,
        hosts=hosts,
        slots_through=slots_through,
        requested_cores=asked_cores,
        requested_memory_kib=_kib(memory),
        peak_memory_kib=_kib(peak),
        wall_ms=wall_ms,
        core_ms=_times(cores, wall_ms) if started_at else 0,
        node_ms=_times(nodes, wall_ms) if started_at else 0,
        gpu_ms=_times(gpus, wall_ms),
        memory_mib_ms=None if memory is None else memory * wall_ms >> 20,
        cpu_us=_times(cpu_ms, 1000),
    )


def provisional_run(full_id: str, fields: Fields, seen_at: int | None) -> Run:
    """An S is only an attempt to start, so it gives no amounts."""
    started_at, submitted_at = moment(fields, "start"), _submitted_at(fields)
    if not started_at:
        raise Unreadable("the record has no start time")
    return Run(
        origin=Origin.PBS_LOG,
        key=job_key(full_id, submitted_at),
        attempt=started_at,
        job_id=_short(full_id),
        result=Result.RUNNING,
        submitted_at=submitted_at,
        started_at=started_at,
        seen_at=max(seen_at or 0, started_at),
        time_limit_ms=_limit_ms(fields),
        name=name(fields.get("jobname")),
        user_name=name(fields.get("user")),
        group_name=name(fields.get("group")),
        account=_account(fields),
        queue=name(fields.get("queue")),
        qos=name(fields.get("Resource_List.qos")),
        provisional=True,
    )


def _short(full_id: str) -> str:
    return full_id.partition(".")[0]


def _submitted_at(fields: Fields) -> int | None:
    return moment(fields, "ctime") or moment(fields, "qtime")


def _limit_ms(fields: Fields) -> int | None:
    return duration_ms(fields.get("Resource_List.walltime")) or None


def _account(fields: Fields) -> str | None:
    if account := name(fields.get("account")):
        return account
    project = name(fields.get("project"))
    return None if project == NO_PROJECT else project


def _times(amount: int | None, factor: int) -> int | None:
    return None if amount is None else amount * factor


def _kib(size: int | None) -> int | None:
    return None if size is None else (size + 1023) >> 10
