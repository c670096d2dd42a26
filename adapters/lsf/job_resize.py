"""JOB_RESIZE records. Each ends a phase of a run, whose JOB_FINISH names only the last allocation."""

import re
from collections import Counter

from ...model.plausibility import LARGEST_COUNT
from ...model.records import Change, ChangeKind, SetAside, allocation
from ...model.schedulers import Origin
from .layout import HOST, QUOTED

_HOSTS = f"(?:{HOST})*"
_TIME = "[1-3][0-9]{9}"
_EVENT_TIME = re.compile(rf' *"JOB_RESIZE" +"[^"]*" +(?P<at>{_TIME}) +')
# IBM's manual has one lastResizeTime, and its API two.
_RECORD = re.compile(
    rf"{_EVENT_TIME.pattern}(?P<job>[0-9]{{1,18}}) +(?P<idx>[0-9]{{1,10}}) +(?P<start>{_TIME}) +-?[0-9]+ +{QUOTED} +"
    rf"(?P<type>[01]) +(?:[0-9]+ +){{1,2}}[0-9]+ +(?=\")(?P<execHosts>{_HOSTS})[0-9]+ +(?P<resizeHosts>{_HOSTS})"
    rf"(?:[0-9]+ +(?P<allocSlots>{_HOSTS})[0-9]+ +(?P<resizeSlots>{_HOSTS}))?"
)
_ENTRY = re.compile(r'"(?:([0-9]+)\*)?([^"]+)"')
_SHRINK = "1"


def phase_in(line: int, text: str) -> Change | SetAside:
    found = _RECORD.match(f"{text.rstrip()} ")
    slots = _slots_before(found) if found else Counter[str]()
    if not found or slots.total() > LARGEST_COUNT:
        dated = _EVENT_TIME.match(text)
        cause = "a JOB_RESIZE record cannot be read, so its job counts with its last allocation"
        return SetAside(line, cause, at=int(dated["at"]) * 1000 if dated else None)
    hosts, slots_through = allocation(slots.items())
    return Change(
        origin=Origin.LSF_ACCT,
        job_id=f"{found['job']}[{found['idx']}]" if int(found["idx"]) else found["job"],
        kind=ChangeKind.PHASE,
        changed_at=int(found["at"]) * 1000,
        started_at=int(found["start"]) * 1000,
        cores=slots.total(),
        nodes=len(slots),
        hosts=hosts,
        slots_through=slots_through,
    )


def _slots_before(record: re.Match[str]) -> Counter[str]:
    lists = ("allocSlots", "resizeSlots") if record["allocSlots"] else ("execHosts", "resizeHosts")
    held, changed = (_slots(record[name]) for name in lists)
    # The first list is that of before the change. One that lacks the released slots must be that of after it.
    return held + changed if record["type"] == _SHRINK and not changed < held else held


def _slots(hosts: str) -> Counter[str]:
    slots = Counter[str]()
    for count, host in _ENTRY.findall(hosts.replace("\0", "\ufffd")):
        slots[host] += int(count or 1)
    return slots
