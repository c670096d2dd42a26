"""The size of the cluster and of its queues: `qhost -xml -q -F`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TextIO

from ...model.samples import Size
from ..input.bad_record import BadRecord
from .commands import Element, count, elements
from .request import GPU_NAMES

# Unknown, in error, disabled, suspended by an admin or a calendar, misconfigured or orphaned. An alarm is only load.
_DOWN = frozenset("uEdDsCco")
_LEFT = re.compile(r"(-?[0-9]{1,9})(?:\.0*)?")
_GPU_COUNT = re.compile(rf"(?<![^\s,])(?:{'|'.join(GPU_NAMES)})=([0-9]{{1,6}})", re.IGNORECASE)


class _Instance(NamedTuple):
    """One queue on one host."""

    queue: str
    slots: int
    used: int
    is_down: bool

    @property
    def up(self) -> int:
        """Slots that jobs still hold are not down."""
        return min(self.used, self.slots) if self.is_down else self.slots


class Host(NamedTuple):
    name: str
    instances: list[_Instance]
    processors: int
    # From its complex_values, over all its queues.
    slot_limit: int | None
    has_gpus: bool

    def cores(self, slots: Sequence[int]) -> int:
        """Queues may share the host's cores, or divide them. One queue may also have more slots than it has cores."""
        if self.slot_limit is not None:
            return min(sum(slots), self.slot_limit)
        return max(*slots, min(sum(slots), self.processors))

    @property
    def all_cores(self) -> int:
        return self.cores([each.slots for each in self.instances])

    @property
    def up_cores(self) -> int:
        return self.cores([each.up for each in self.instances])


def listed(text: TextIO) -> list[Host]:
    """Those that have a queue."""
    hosts = [host for host in map(_host, elements(text, "qhost", "host")) if host.instances]
    if not hosts:
        raise BadRecord("it lists no host with a queue")
    return hosts


def _host(element: Element) -> Host:
    instances = [_instance(queue) for queue in element.iterfind("queue")]
    processors = element.findtext("hostvalue[@name='num_proc']") or ""
    # A consumable shows what is left of it.
    consumables = {
        each.get("name", "").lower(): each.text or "" for each in element.iterfind("resourcevalue[@dominance='hc']")
    }
    free_slots = _LEFT.fullmatch(consumables.get("slots", ""))
    return Host(
        name=element.get("name", ""),
        instances=instances,
        processors=int(processors) if processors.isdecimal() else 0,
        slot_limit=int(free_slots[1]) + sum(each.used for each in instances) if free_slots else None,
        has_gpus=not consumables.keys().isdisjoint(GPU_NAMES),
    )


def _instance(queue: Element) -> _Instance:
    name = queue.get("name", "")
    values = {each.get("name"): each.text for each in queue.iterfind("queuevalue")}
    slots, used = (count(values.get(key), f"{key} of {name}") for key in ("slots", "slots_used"))
    return _Instance(name, slots, used, is_down=not _DOWN.isdisjoint(values.get("state_string") or ""))


def gpus_in(text: TextIO) -> int:
    """From `qconf -se`."""
    lines = text.read().replace("\\\n", "").splitlines()
    found = _GPU_COUNT.search(next((line for line in lines if line.startswith("complex_values")), ""))
    return int(found[1]) if found else 0


def sizes(hosts: Sequence[Host], gpus: dict[str, int], at: int) -> list[Size]:
    """The whole cluster first. `gpus` is by host."""
    cores = sum(host.up_cores for host in hosts)
    down_cores = sum(host.all_cores for host in hosts) - cores
    up_gpus = sum(gpus.get(host.name, 0) for host in hosts if host.up_cores) if gpus else None
    queues = Counter[str]()
    for host in hosts:
        for instance in host.instances:
            queues[instance.queue] += min(instance.up, host.up_cores)
    return [
        Size(at, cores, down_cores=down_cores, gpus=up_gpus),
        *(Size(at, slots, queue=name) for name, slots in sorted(queues.items())),
    ]
