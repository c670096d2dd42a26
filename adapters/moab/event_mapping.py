"""What the fields of an event say about its job."""

import re
from collections import Counter
from functools import lru_cache
from itertools import accumulate

from msgspec import Struct

from ..input.bad_record import BadRecord
from .event_fields import EMPTY, Fields

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,15}")
_SECONDS = re.compile(r"([0-9]{1,15})(?:\.([0-9]{0,6})[0-9]*+)?")
_HOST = re.compile(r"\w[\w.-]{0,254}")
# No field holds a job's GPUs. The extensions show only those that were asked for there, for each task or node.
_GPUS = re.compile(r"(?:^|[;?])(?:x=)?(?:gpus[=:]0*+[1-9]|gres[=:][^;?]{0,500}gpus?+(?![:+]0\b))", re.IGNORECASE)
_NO_NAME = {"", EMPTY, "[NONE]", "NONE"}
_LONGEST_NAME = 500
# A job's events repeat its fields, and jobs repeat each other's. No long text is kept: it raises, or is let past.
_remembered = lru_cache(4096)
_LONGEST_REMEMBERED = 2000

_Allocation = tuple[tuple[str, ...] | None, tuple[int, ...] | None]


class Details(Struct, array_like=True, frozen=True, gc=False):
    """None for what is not known. Stored carries hold these fields by position."""

    user_name: str | None
    group_name: str | None
    account: str | None
    queue: str | None
    qos: str | None
    state: str | None
    time_limit_ms: int | None
    requested_cores: int | None
    cores: int | None
    memory_mib: int | None
    hosts: tuple[str, ...] | None
    slots_through: tuple[int, ...] | None
    uncounted_gpus: bool = False


class Event(Struct, gc=False):
    """Times are in milliseconds, and 0 for what did not happen."""

    name: str
    at: int
    job_id: str
    details: Details
    # In lower case.
    state: str
    submitted_at: int
    start: int
    written_start: int
    # Until a job has finished, this holds the current time.
    completed_at: int
    is_array_parent: bool
    # For what is needed only where a run stops.
    fields: Fields

    @property
    def cpu_us(self) -> int | None:
        """Moab writes 0 when nothing was measured."""
        found = _SECONDS.fullmatch(self.fields.PSUTILIZED)
        if not found:
            return None
        whole, fraction = found.groups("")
        return int(whole + fraction.ljust(6, "0")) or None

    @property
    def exit_code(self) -> int | None:
        code = self.fields.EXITCODE.partition(",")[0]
        return int(code) if _WHOLE_NUMBER.fullmatch(code) else None


def event_of(name: str, at: int, job_id: str, fields: Fields) -> Event:
    tasks, requested_cores, cores, memory_mib = _sizes(
        fields.is_keyed, fields.REQUESTEDTC, fields.DPROCS, fields.DMEM, fields.TASKS
    )
    are_short = len(fields.RCLASS) + len(fields.QOS) + len(fields.TASKMAP) <= _LONGEST_REMEMBERED
    queue_and_qos, allocation = _REMEMBERING if are_short else (_queue_and_qos, _allocation)
    queue, qos = queue_and_qos(fields.RCLASS, fields.QOS)
    hosts, slots_through = allocation(fields.TASKMAP, tasks, cores)
    state = _name(fields.STATE)
    details = Details(
        _name(fields.UNAME),
        _name(fields.GNAME),
        _name(fields.ACCOUNT),
        queue,
        qos,
        state,
        _time_limit_ms(fields.WCLIMIT),
        requested_cores,
        cores,
        memory_mib,
        hosts,
        slots_through,
        fields.RMXSTRING != EMPTY and bool(_GPUS.search(fields.RMXSTRING)),
    )
    submitted_at = _number(fields.SUBMITTIME, "SUBMITTIME") * 1000
    dispatched_at = _number(fields.DISPATCHTIME, "DISPATCHTIME") * 1000
    written_start = _number(fields.STARTTIME, "STARTTIME") * 1000
    completed_at = _number(fields.COMPLETETIME, "COMPLETETIME") * 1000
    # A checkpointed job's start is moved back by the time already run, to before its dispatch.
    start = dispatched_at if written_start and dispatched_at > written_start else written_start
    state = state.lower() if state else ""
    is_parent = job_id.endswith("[]") or "ARRAYMASTER" in fields.FLAGS.upper()
    return Event(name, at, job_id, details, state, submitted_at, start, written_start, completed_at, is_parent, fields)


def _queue_and_qos(rclass: str, qos: str) -> tuple[str | None, str | None]:
    """From `batch`, `[batch]` or `[batch:1]`, and from `requested:delivered`."""
    return _name(rclass.lstrip("[").partition("]")[0].partition(":")[0]), _name(qos.rpartition(":")[2])


@_remembered
def _sizes(
    is_keyed: bool, requestedtc: str, dprocs: str, dmem: str, allocated_tasks: str
) -> tuple[int, int | None, int | None, int | None]:
    """The tasks, the requested cores, the cores and the MiB of the whole job."""
    requested = _number(requestedtc, "REQUESTEDTC")
    processors = _number(dprocs, "DPROCS")
    memory_mib = _number(dmem if dmem == "-M" else dmem.removesuffix("M"), "DMEM")
    tasks = _number(allocated_tasks, "TASKS") or requested
    # DPROCS and DMEM are for each task by position, and mostly for all of them by key.
    if is_keyed:
        cores = requested_cores = max(processors, tasks) or None
    else:
        cores = tasks * processors if tasks else None
        requested_cores = requested * processors or None
        memory_mib *= tasks
    # -1 asks for all of a node's processors, however many those are.
    if processors < 0:
        cores = requested_cores = None
    return tasks, requested_cores, cores, max(memory_mib, 0) or None


@_remembered
def _time_limit_ms(wclimit: str) -> int | None:
    return max(_number(wclimit, "WCLIMIT"), 0) * 1000 or None


def _number(text: str, key: str) -> int:
    # The first test is only quicker.
    if (text.isdigit() and text.isascii() and len(text) <= 15) or _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    if text == EMPTY:
        return 0
    raise BadRecord(f"has no whole number for {key}")


@_remembered
def _name(text: str) -> str | None:
    if len(text) > _LONGEST_NAME:
        raise BadRecord(f"has a name of over {_LONGEST_NAME} characters")
    return None if text in _NO_NAME else text


def _allocation(task_map: str, tasks: int, cores: int | None) -> _Allocation:
    """Only a plain list with an entry for each task is believed: a range such as n01-04 can pass for a name."""
    if task_map == EMPTY or not cores:
        return None, None
    entries = task_map.split(",")
    if len(entries) not in (tasks, cores) or cores % len(entries):
        return None, None
    if entries[0] == entries[-1] and entries.count(entries[0]) == len(entries):
        # Most jobs have one host.
        return ((entries[0],), (cores,)) if _HOST.fullmatch(entries[0]) else (None, None)
    listed = Counter(entries)
    if not all(map(_HOST.fullmatch, listed)):
        return None, None
    cores_each = cores // len(entries)
    return tuple(listed), tuple([count * cores_each for count in accumulate(listed.values())])


_REMEMBERING = _remembered(_queue_and_qos), _remembered(_allocation)
