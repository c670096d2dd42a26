"""Gives the fields of one job of `sacct --json`, in any schema from dbv0.0.37 on."""

from typing import Any, cast

from ...model.enums import Result
from ...model.errors import quoted
from ...model.records import SetAside, job_key
from ..input.bad_record import BadRecord
from ..neighbours import span_of
from .fields import HELD, Entry, Job
from .resources import Resources, resources_of
from .states import RESULTS, REVOKED, state_in

# Slurm's marks for "no value" and "infinite", which some schemas let through.
_NO_VALUE = frozenset({2**32 - 2, 2**32 - 1, 2**64 - 2, 2**64 - 1})
# JSON's numbers have no bound, and a frame's have. Anything this large is set aside all the same.
_LARGEST = 2**80


def is_job(value: object) -> bool:
    return _at(value, "job_id") is not None and isinstance(_at(value, "time"), dict)


def entry_of(job: object, line: int, is_old: bool) -> Entry:
    cluster, if_lost = _text(job, "cluster"), _if_lost(job, line)
    try:
        return line, cluster, Job(_fields(job, is_old), if_lost)
    except BadRecord as fault:
        return line, cluster, if_lost._replace(cause=f"{if_lost.cause}{fault}")


def _if_lost(job: object, line: int) -> SetAside:
    """With the run's key and time where they can be read, so that answers warn until a whole copy is loaded."""
    raw_id, submit, end = _at(job, "job_id"), _at(job, "time.submission"), _at(job, "time.end")
    if type(raw_id) is not int or type(submit) is not int or not 0 < raw_id < 2**32:
        return SetAside(line, "", around=_own_times(job))
    record = SetAside(line, f"job {raw_id}: ", job_key(str(raw_id), submit * 1000))
    if type(end) is int and end:
        return record._replace(at=_bounded(end) * 1000)
    return record._replace(around=_own_times(job))


def _own_times(job: object) -> tuple[int, int] | None:
    values = (_at(job, f"time.{name}") for name in ("submission", "start", "end", "elapsed"))
    submit, start, end, elapsed = (value * 1000 if type(value) is int else 0 for value in values)
    return span_of(submit, start, end, start and start + elapsed)


def _fields(job: object, is_old: bool) -> dict[str, Any]:
    raw_id, elapsed = _number(job, "job_id"), _number(job, "time.elapsed")
    if not raw_id or elapsed is None:
        raise BadRecord("the job has no id, or no elapsed time")
    submit, start, end = (_number(job, f"time.{name}") for name in ("submission", "start", "end"))
    steps, suspended = _list(job, "steps"), _number(job, "time.suspended")
    # The first schemas give the time at which the job became eligible as its start.
    if (start or 0) == (_number(job, "time.eligible") or 0) and (start or elapsed):
        if end:
            start = max(start or 0, end - elapsed - (suspended or 0))
        elif is_old:
            start = min(filter(None, (_number(step, "time.start") for step in steps)), default=start)
    cpu_us, system_us = (
        _as_printed(_microseconds(job, name) or sum(_microseconds(step, name) for step in steps))
        for name in ("total", "system")
    )
    if any(_state(_at(step, "state")) == "RUNNING" for step in steps):
        cpu_us = None
    # Unlike required.memory, this is the job's total in every schema.
    asked_mib = _amounts(job, "tres.requested").get("mem")
    peaks_kib = [_memory_kib(step, "max") for step in steps]
    return {
        "JobID": _job_id(job, raw_id),
        "JobIDRaw": str(raw_id),
        "JobName": _text(job, "name"),
        "User": _text(job, "user") or _text(job, "association.user"),
        "Group": _text(job, "group"),
        "Account": _text(job, "account") or _text(job, "association.account"),
        "Partition": _text(job, "partition"),
        "QOS": _text(job, "qos"),
        "State": _state(_at(job, "state.current")),
        "Submit": _ms(submit),
        "Start": _ms(start),
        "End": _ms(end),
        "Elapsed": elapsed * 1000,
        "Suspended": None if suspended is None else suspended * 1000,
        "Timelimit": _ms((_number(job, "time.limit") or 0) * 60),
        "NodeList": _text(job, "nodes"),
        **dict(zip(HELD, _held(job), strict=True)),
        "ReqCPUS": _number(job, "required.CPUs"),
        "ReqMem": asked_mib << 10 if asked_mib else None,
        "ExitCode": _exit_code(job),
        "TotalCPU": cpu_us,
        "SystemCPU": system_us,
        "MaxRSS": max(peaks_kib, default=None),
        "TRESUsageInTot": max(map(_used_kib, steps, peaks_kib), default=None),
    }


def _memory_kib(step: object, kind: str) -> int:
    """Despite its name, a step's `tres.requested` is sacct's TRESUsageIn."""
    return _amounts(step, f"tres.requested.{kind}").get("mem", 0) >> 10


def _used_kib(step: object, peak_kib: int) -> int:
    return _memory_kib(step, "total") or _bounded(peak_kib * (_number(step, "tasks.count") or 0))


def _job_id(job: object, raw_id: int) -> str:
    if array := _number(job, "array.job_id"):
        if tasks := _text(job, "array.task"):
            return f"{array}_[{tasks}]"
        if (task := _number(job, "array.task_id")) is not None:
            return f"{array}_{task}"
    if leader := _number(job, "het.job_id"):
        return f"{leader}+{_number(job, 'het.job_offset') or 0}"
    return str(raw_id)


def _state(value: object) -> str:
    """From 23.11 it is a list. A requeued run is PENDING with the flag REQUEUED, so the flags come first."""
    words = cast(list[object], value) if isinstance(value, list) else [value]
    states = [state_in(_storable(word)) for word in words if isinstance(word, str)]
    flags = [state for state in states if state == REVOKED or RESULTS.get(state) is Result.REQUEUED]
    return next(iter(flags + states), "")


def _held(job: object) -> Resources:
    if not (amounts := _amounts(job, "tres.allocated")):
        return Resources()
    nodes = amounts.get("node") or _number(job, "allocation_nodes")
    return resources_of(amounts | {"node": nodes}, amounts.get("mem", 0) << 10 or None)


def _amounts(value: object, path: str) -> dict[str, int]:
    """By the names that the columns use. A negative count means none."""
    return {
        f"{_text(entry, 'type')}/{_text(entry, 'name')}".rstrip("/"): count
        for entry in _list(value, path)
        if (count := _number(entry, "count")) is not None and 0 <= count < 2**60
    }


def _exit_code(job: object) -> int | None:
    code = _number(job, "exit_code.return_code")
    return code if code is not None and 0 <= code < 256 else None


def _microseconds(value: object, name: str) -> int:
    seconds, rest = _number(value, f"time.{name}.seconds"), _number(value, f"time.{name}.microseconds")
    return (seconds or 0) * 1_000_000 + (rest or 0)


def _as_printed(microseconds: int) -> int:
    """Cut as sacct's columns cut it, so that a job loaded from both does not disagree with itself."""
    return microseconds - microseconds % (1000 if microseconds < 3_600_000_000 else 1_000_000)


def _ms(seconds: int | None) -> int | None:
    return seconds * 1000 if seconds else None


def _number(value: object, path: str) -> int | None:
    """From 23.02, some are wrapped: {"set": true, "infinite": false, "number": 5}."""
    found = _at(value, path)
    if isinstance(found, dict):
        wrapped = cast(dict[str, object], found)
        found = wrapped.get("number") if wrapped.get("set", True) and not wrapped.get("infinite") else None
    if found is None or type(found) is int:
        return None if found is None or found in _NO_VALUE else _bounded(found)
    raise BadRecord(f"{path} is {quoted(found)}, and not a whole number")


def _bounded(number: int) -> int:
    return number if -_LARGEST < number < _LARGEST else _LARGEST if number > 0 else -_LARGEST


def _text(value: object, path: str) -> str:
    return _storable(found) if isinstance(found := _at(value, path), str) else ""


def _storable(text: str) -> str:
    """JSON can spell half a character, which no store takes."""
    return text.encode(errors="replace").decode()


def _list(value: object, path: str) -> list[object]:
    return cast(list[object], found) if isinstance(found := _at(value, path), list) else []


def _at(value: object, path: str) -> object:
    for name in path.split("."):
        value = cast(dict[str, object], value).get(name) if isinstance(value, dict) else None
    return value
