"""Makes a run of a JOB_FINISH record."""

import re
from itertools import groupby

from ...model.enums import Origin
from ...model.plausibility import checked_run
from ...model.records import Run, SetAside, allocation, job_key
from . import layout
from .entries import Entry
from .gpus import gpus_of
from .layout import unquoted
from .outcomes import exit_code, outcome
from .tail import Tail, index_ranges, tail_of

_VOLCLAVA_POST_EXEC = 0x40000000
_COMBINED_ELEMENTS = -1
_RANGES_SHOWN = 8
_HOST = re.compile(r'(?:([1-9][0-9]{0,8})\*)?([^*"\s]++)')
_SECONDS = re.compile(r"([0-9]{1,11})(?:\.([0-9]{0,6})[0-9]*+)?")


class _Unreadable(Exception):
    """Its message is the cause."""


def run_of(entry: Entry) -> Run | SetAside:
    try:
        return checked_run(_run(_padded(entry.text), has_line_end=entry.text.endswith("\n")), entry.line)
    except _Unreadable as cause:
        return set_aside(entry, str(cause))


def set_aside(entry: Entry, cause: str) -> SetAside:
    """Name the job and its end too, as far as they can be read."""
    text = _padded(entry.text[max(entry.text.find('"JOB_FINISH" '), 0) :])
    indexed = layout.THROUGH_INDEX.match(text)
    if not text.startswith('"JOB_FINISH" ') or not (head := indexed or layout.HEAD.match(text)):
        return SetAside(entry.line, cause)
    job_id = _job_id(head["jobId"], int(indexed["idx"]) if indexed else 0)
    ended_at = int(head["eventTime"]) * 1000
    return SetAside(
        entry.line,
        cause,
        job_key(job_id, int(head["submitTime"]) * 1000),
        ended_at if 0 < ended_at < 2**32 * 1000 else None,
    )


def _padded(text: str) -> str:
    """Put a blank after the last token, which lets it match, unless it may be the first digits of a longer number."""
    if text.endswith(("\n", "\r", " ", '"', " 0")):
        return text.strip(" \r\n") + " "
    return text.lstrip(" ")


def _run(text: str, has_line_end: bool) -> Run:
    fields = layout.REQUIRED.match(text)
    if not fields:
        raise _Unreadable(layout.misfit(text))
    version = fields["version"]
    is_openlava = "." not in version or version == "1.0"
    if fields["extraText"] and not (is_openlava and int(fields["options"]) & _VOLCLAVA_POST_EXEC):
        raise _Unreadable("there is one string too many before the host lists")
    tail = Tail() if is_openlava else tail_of(text, fields.end())
    # The rest may say that the job was requeued or forwarded, and will be there when the file is next read.
    if not (has_line_end or is_openlava or tail.is_whole(version)):
        raise _Unreadable("the record is cut short, and has no line end")

    submitted_at = int(fields["submitTime"]) * 1000 or None
    started_at = int(fields["startTime"]) * 1000 or None
    ended_at = int(fields["eventTime"]) * 1000

    index = int(fields["idx"])
    if index >= 0:
        job_id, jobs = _job_id(fields["jobId"], index), 1
    elif index == _COMBINED_ELEMENTS and not started_at and (ranges := index_ranges(text, tail)):
        job_id, jobs = _range_id(fields["jobId"], ranges), sum(map(len, ranges))
    else:
        raise _Unreadable("the record stands for several array elements, and they cannot be counted")

    _listed(fields["askedHosts"], fields["numAskedHosts"], "list of requested hosts")
    executing = _listed(fields["execHosts"], fields["numExHosts"], "host list")
    hosts = slots_through = cores = nodes = gpus = wait_ms = None
    wall_ms = 0
    core_ms = node_ms = None if started_at else 0
    if started_at:
        wall_ms = ended_at - started_at
        if submitted_at and submitted_at <= started_at:
            wait_ms = started_at - submitted_at
        hosts, slots_through = _allocation(executing)
        if hosts and slots_through:
            cores, nodes = slots_through[-1], len(hosts)
            core_ms, node_ms = cores * wall_ms, nodes * wall_ms
            gpus = gpus_of(tail.requirement, cores, nodes)

    result, native_state = outcome(int(fields["jStatus"]), tail.exit_info)
    cpu_us, system_us = _cpu_us(fields["ru_utime"], fields["ru_stime"])
    return Run(
        origin=Origin.LSF_ACCT,
        key=job_key(job_id, submitted_at),
        attempt=started_at or 0,
        job_id=job_id,
        result=result,
        submitted_at=submitted_at,
        started_at=started_at,
        ended_at=ended_at,
        wait_ms=wait_ms,
        time_limit_ms=tail.run_limit_ms,
        name=unquoted(fields["jobName"]),
        user_name=unquoted(fields["userName"]),
        group_name=tail.user_group,
        account=unquoted(fields["projectName"]),
        queue=unquoted(fields["queue"]),
        qos=tail.sla,
        application=tail.application,
        native_state=native_state,
        exit_code=exit_code(int(fields["exitStatus"])) if started_at else None,
        cores=cores,
        nodes=nodes,
        gpus=gpus,
        hosts=hosts,
        slots_through=slots_through,
        requested_cores=max(int(fields["numProcessors"]), 0) or None,
        peak_memory_kib=max(int(fields["maxRMem"]), 0) or None,
        wall_ms=wall_ms,
        core_ms=core_ms,
        node_ms=node_ms,
        gpu_ms=gpus * wall_ms if gpus else None,
        cpu_us=cpu_us,
        system_us=system_us,
        jobs=jobs,
        forwarded_to=tail.destination,
    )


def _job_id(number: str, index: int) -> str:
    return f"{number}[{index}]" if index > 0 else number


def _range_id(number: str, ranges: list[range]) -> str:
    """In bsub's syntax: 819[1-9:2,40]. An element ends once, so the first few ranges tell records apart."""
    shown = [
        f"{each[0]}" if len(each) == 1 else f"{each[0]}-{each[-1]}" + (f":{each.step}" if each.step > 1 else "")
        for each in ranges[:_RANGES_SHOWN]
    ]
    return f"{number}[{','.join(shown)}{',...' if len(ranges) > _RANGES_SHOWN else ''}]"


def _listed(strings: str, announced: str, what: str) -> list[str]:
    names: list[str] = layout.STRINGS.findall(strings) if strings else []
    if len(names) != int(announced):
        raise _Unreadable(
            f"the {what} announces {announced} host{'' if announced == '1' else 's'} and holds {len(names)}"
        )
    return names


def _allocation(entries: list[str]) -> tuple[tuple[str, ...] | None, tuple[int, ...] | None]:
    """An entry is one slot, "node01", or with SHORT_EVENTFILE several, "16*node01"."""
    slots: list[tuple[str, int]] = []
    for entry, repeats in groupby(entries):
        if not (host := _HOST.fullmatch(entry)):
            raise _Unreadable("an entry of the host list is neither a name nor slots*name")
        slots.append((host[2], int(host[1] or 1) * len(list(repeats))))
    return allocation(slots)


def _cpu_us(user_seconds: str, system_seconds: str) -> tuple[int | None, int | None]:
    """The whole and the system's part. LSF writes -1 for unknown, and half of a sum is unknown too."""
    user, system = _SECONDS.fullmatch(user_seconds), _SECONDS.fullmatch(system_seconds)
    if not user or not system:
        return None, None
    system_us = _microseconds(system)
    return _microseconds(user) + system_us, system_us


def _microseconds(seconds: re.Match[str]) -> int:
    return int(seconds[1] + (seconds[2] or "").ljust(6, "0"))
