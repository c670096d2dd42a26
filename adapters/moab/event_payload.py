"""What one line of an event log says about its job, in either layout. Commands, scripts and messages stop here."""

import re
from collections import Counter
from typing import NamedTuple

from ...model.records import allocation

# Positions in versions 6.1 to 9, under the names that the key=value layout uses.
_BEFORE_COMMAND = {
    "REQUESTEDTC": 7,
    "UNAME": 8,
    "GNAME": 9,
    "WCLIMIT": 10,
    "STATE": 11,
    "RCLASS": 12,
    "SUBMITTIME": 13,
    "DISPATCHTIME": 14,
    "STARTTIME": 15,
    "COMPLETETIME": 16,
    "TASKS": 25,
    "QOS": 27,
    "FLAGS": 28,
    "ACCOUNT": 29,
}
_AFTER_COMMAND = {"PSUTILIZED": 33, "DPROCS": 35, "DMEM": 36, "TASKMAP": 41, "EXITCODE": 52}
POSITIONS = _BEFORE_COMMAND | _AFTER_COMMAND
_KEYS = set(POSITIONS) - {"TASKS"}
_FIRST, _NETWORK, _COMPARISON, _BYPASSES = 6, 17, 19, 32
_COMPARISONS = {">=", ">", "==", "=", "<=", "<", "!=", "<>"}
# Fields 32 to 38. Their shape shows that nothing before them has shifted.
_USAGE = re.compile(r"-?[0-9]++ -?[0-9.]++ \S++ -?[0-9]++(?: -?[0-9]++M?){3}")
_USAGE_FIELDS = 7

_KEYED = re.compile(r"(?:\S++\s++)?[A-Z]++=")
_WORD = re.compile(r'[A-Z]++=".*?(?:"(?!\S)|(?P<unclosed>$))|\S++')
_NUMBER = re.compile(r"-?[0-9]{1,15}")
_SECONDS = re.compile(r"([0-9]{1,15})(?:\.([0-9]{0,6})[0-9]*+)?")
_HOST = re.compile(r"\w[\w.-]{0,254}")
_ANOTHER_EVENT = re.compile(r":[0-9]{2}:[0-9]{2} ++[0-9]{9,10}(?::[0-9]++)? ++[a-z]++ ")
LONGEST_NAME = 500
NO_NAME = ("", "-", "[NONE]", "NONE")
_CUT = "is cut short, and has no line end"


class Unreadable(Exception):
    """Its message is the cause. It never quotes the line, since a shifted field may be a command."""


class Details(NamedTuple):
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


class Payload(NamedTuple):
    """Times are as written, in milliseconds, and 0 for what did not happen."""

    details: Details
    submitted_at: int
    dispatched_at: int
    started_at: int
    completed_at: int
    cpu_us: int | None
    exit_code: int | None
    is_array_parent: bool


def payload_of(text: str, has_line_end: bool) -> Payload:
    is_keyed = bool(_KEYED.match(text))
    fields = _keyed(text, has_line_end) if is_keyed else _positional(text, has_line_end)
    requested, dedicated, memory_mib = (_number(fields, key) for key in ("REQUESTEDTC", "DPROCS", "DMEM"))
    tasks = _number(fields, "TASKS") or requested
    if is_keyed:
        cores, requested_cores = max(dedicated, tasks) or None, max(dedicated, tasks)
    else:
        cores, requested_cores, memory_mib = (
            tasks * dedicated if tasks else None,
            requested * dedicated,
            memory_mib * tasks,
        )
    # -1 asks for all of a node's processors, however many those are.
    if dedicated < 0:
        cores, requested_cores = None, 0
    exit_code = fields.get("EXITCODE", "0" if is_keyed else "").partition(",")[0]
    details = Details(
        _name(fields.get("UNAME")),
        _name(fields.get("GNAME")),
        _name(fields.get("ACCOUNT")),
        queue_in(fields.get("RCLASS")),
        qos_in(fields.get("QOS")),
        _name(fields.get("STATE")),
        max(_number(fields, "WCLIMIT"), 0) * 1000 or None,
        requested_cores or None,
        cores,
        max(memory_mib, 0) or None,
        *_hosts(fields.get("TASKMAP", ""), tasks, cores),
    )
    return Payload(
        details,
        submitted_at=_number(fields, "SUBMITTIME") * 1000,
        dispatched_at=_number(fields, "DISPATCHTIME") * 1000,
        started_at=_number(fields, "STARTTIME") * 1000,
        completed_at=_number(fields, "COMPLETETIME") * 1000,
        cpu_us=_microseconds(fields.get("PSUTILIZED", "")),
        exit_code=int(exit_code) if _NUMBER.fullmatch(exit_code) else None,
        is_array_parent="ARRAYMASTER" in fields.get("FLAGS", "").upper(),
    )


def legible_time(text: str, key: str) -> int | None:
    """A time in a payload that cannot be read, if that much of it is whole."""
    before = _BEFORE_COMMAND[key] - _FIRST
    found = re.search(rf" {key}=([0-9]{{9,10}}) |^(?:\S++ ++){{{before}}}([0-9]{{9,10}}) ", text)
    return int(found[1] or found[2]) * 1000 if found else None


def _positional(text: str, has_line_end: bool) -> dict[str, str]:
    text = text.partition(" MSG='")[0]
    _refuse_joined(text)
    words = [""] * _FIRST + text.split()
    if len(words) > _COMPARISON + 1 and words[_COMPARISON] not in _COMPARISONS:
        # Version 5 has a network field.
        del words[_NETWORK]
    shift = _shift(words)
    if not has_line_end and (shift is None or len(words) <= _AFTER_COMMAND["EXITCODE"] + shift + 1):
        raise Unreadable(_CUT)
    if shift is None or words[_COMPARISON] not in _COMPARISONS:
        raise Unreadable("has too few fields, or fields out of place")
    places = _BEFORE_COMMAND | {key: place + shift for key, place in _AFTER_COMMAND.items()}
    return {key: words[place] for key, place in places.items() if place < len(words)}


def _shift(words: list[str]) -> int | None:
    """How many fields the blanks in a command have added."""
    for first in range(_BYPASSES, len(words) - _USAGE_FIELDS + 1):
        usage = " ".join(words[first : first + _USAGE_FIELDS])
        if _USAGE.fullmatch(usage) and (first == _BYPASSES or (usage.count("M ") >= 2 and usage.endswith("M"))):
            return first - _BYPASSES
    return None


def _keyed(text: str, has_line_end: bool) -> dict[str, str]:
    words = list(_WORD.finditer(text))
    pairs = [word[0].partition("=")[::2] for word in words]
    # Zeros are left out, so only the closing USER shows that nothing is missing.
    if not has_line_end and pairs[-1][0] != "USER":
        raise Unreadable(_CUT)
    if words[-1]["unclosed"] is not None:
        raise Unreadable("has a quotation mark that is never closed")
    _refuse_joined(" ".join(word[0] for word in words if not word[0].endswith('"')))
    wanted = [(key, value.strip('"')) for key, value in pairs if key in _KEYS]
    fields = dict(wanted)
    if len(fields) < len(set(wanted)):
        raise Unreadable("gives two values for one field")
    if "SUBMITTIME" not in fields:
        raise Unreadable("has no SUBMITTIME")
    return fields


def _refuse_joined(text: str) -> None:
    if _ANOTHER_EVENT.search(text):
        raise Unreadable("is cut short, and runs into the next event")


def _number(fields: dict[str, str], key: str) -> int:
    value = fields.get(key, "-")
    if value == "-":
        return 0
    if not _NUMBER.fullmatch(digits := value.removesuffix("M") if key == "DMEM" else value):
        raise Unreadable(f"has no whole number for {key}")
    return int(digits)


def queue_in(text: str | None) -> str | None:
    return _name((text or "").lstrip("[").partition("]")[0].partition(":")[0])


def qos_in(text: str | None) -> str | None:
    return _name((text or "").rpartition(":")[2])


def _name(value: str | None) -> str | None:
    if value and len(value) > LONGEST_NAME:
        raise Unreadable(f"has a name of over {LONGEST_NAME} characters")
    return None if value in NO_NAME else value


def _microseconds(seconds: str) -> int | None:
    """Moab writes 0 when nothing was measured."""
    found = _SECONDS.fullmatch(seconds)
    return (int(found[1] + (found[2] or "").ljust(6, "0")) or None) if found else None


def _hosts(task_map: str, tasks: int, cores: int | None) -> tuple[tuple[str, ...] | None, tuple[int, ...] | None]:
    """Only a plain list with an entry for each task is believed: a range such as n01-04 can pass for a name."""
    entries = Counter(task_map.split(","))
    count = entries.total()
    if not cores or count not in (tasks, cores) or cores % count or not all(map(_HOST.fullmatch, entries)):
        return None, None
    return allocation((host, listed * cores // count) for host, listed in entries.items())
