"""The size of the cluster and of its partitions: `sinfo`. It prints a node once for each of its partitions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TextIO

from ...model.errors import Code, Problem, quoted
from ...model.records import Record
from ...model.samples import Gauges, QueueState, Size
from ..format import Hints
from .hosts import expand
from .table import Damaged, Table

FORMAT = "%N|%R|%C|%T|%G"

# Allocated, idle, other and total. "Other" is what no job holds of a node that is down, drained or draining.
_CPUS = re.compile(r"([0-9]{1,9})/([0-9]{1,9})/([0-9]{1,9})/[0-9]{1,9}")
_ANY_LAYOUT = re.compile(rf"(?:[^\s|]++[ |]++){{1,12}}{_CPUS.pattern}[\s|]")
_STATE = r"(?:idle|mixed|allocated|down|drained|draining)[a-z_+*~#!%$@^-]*"
_TABLE = Table(
    titles={
        **dict.fromkeys(("nodelist", "hostnames", "nodehost"), "nodes"),
        **dict.fromkeys(("cpus(a/i/o/t)", "cpusstate"), "cpus"),
        **dict.fromkeys(("partition", "partitionname"), "partition"),
        **dict.fromkeys(("state", "statelong", "statecompact", "statecomplete"), "state"),
        "gres": "gres",
    },
    is_header=lambda cells: "CPUS(A/I/O/T)" in cells or ("NODELIST" in cells and "STATE" in cells),
    known={
        _CPUS: ("CPUsState",),
        re.compile(rf"[\w.-]+\|[\w.*-]+\|{_CPUS.pattern}"): ("NodeList", "Partition", "CPUsState"),
        re.compile(rf"[\w.-]+\|[\w.*-]+\|{_CPUS.pattern}\|[a-z_]+[*~#!%$@^+-]?\|[^|\s]+"): (
            *("NodeList", "Partition", "CPUsState", "StateLong", "Gres"),
        ),
        # As Prometheus's Slurm exporters ask for it.
        re.compile(rf"\S+ +[0-9]+ +[0-9]+ +{_CPUS.pattern}(?: +\S+){{4}}"): (
            *("NodeList", "AllocMem", "Memory", "CPUsState", "StateLong", "Partition", "Gres", "GresUsed"),
        ),
        re.compile(rf"[\w.,\[\]-]+\|{_STATE}\|?"): ("NodeList", "StateComplete"),
    },
)
_HOW = f"Save `sinfo --all --Node --format='{FORMAT}'` instead."

# States are written in full (`idle~`), in short (`futr`) or with their flags (`idle+cloud+powered_down`).
# sinfo calls the CPUs of these idle. To sreport they are planned down, and `$` is maintenance too.
_PLANNED_DOWN = re.compile(r"maint|future|futr|powered_down|[~$]")
# sreport has a node down only once its last job has gone.
_LEAVING = re.compile(r"drain|drng|fail")
_STILL_BUSY = re.compile(r"draining|drng|failing|failg|alloc|mix|comp")
# Such as (S:0-1,3), the sockets.
_REMARK = re.compile(r"\([^()]*\)")
_GPUS = re.compile(r"gpu(?::[^:]+){0,2}?:([0-9]{1,6})")


class _Line(NamedTuple):
    allocated_cores: int
    idle_cores: int
    up_cores: int
    down_cores: int
    gpus: int | None


@dataclass
class Nodes:
    """Those of the cluster, or of one partition."""

    allocated_cores: int = 0
    # Those that are allocated, or that sinfo offers to a job.
    usable_cores: int = 0
    # As sreport divides them.
    up_cores: int = 0
    down_cores: int = 0
    gpus: int | None = 0
    names: set[str] = field(default_factory=set[str])

    def add(self, names: set[str], line: _Line) -> None:
        if names.isdisjoint(self.names):
            self.names |= names
            self.allocated_cores += line.allocated_cores
            self.usable_cores += line.allocated_cores + line.idle_cores
            self.up_cores += line.up_cores
            self.down_cores += line.down_cores
            self.gpus = None if self.gpus is None or line.gpus is None else self.gpus + line.gpus
        elif "" in names or not names <= self.names:
            raise Problem(Code.BAD_INPUT, f"Partitions can share nodes, so these lines cannot be added up. {_HOW}")

    def size(self, at: int, queue: str | None = None) -> Size:
        return Size(at, self.up_cores, down_cores=self.down_cores, gpus=self.gpus, queue=queue)


class Listing(NamedTuple):
    cluster: Nodes
    partitions: dict[str, Nodes]

    def sizes(self, at: int) -> list[Size]:
        return [self.cluster.size(at), *(nodes.size(at, name) for name, nodes in self.partitions.items())]


def recognises(head: str) -> bool:
    return _TABLE.recognises(head) or bool(_ANY_LAYOUT.match(head))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    try:
        listing = counted(text, hints.columns)
    except Damaged as damage:
        yield damage.record
        return
    cluster = QueueState(allocated_cores=listing.cluster.allocated_cores, total_cores=listing.cluster.usable_cores)
    yield Gauges("sinfo", hints.at, (cluster,))
    yield from listing.sizes(hints.at)


def counted(text: TextIO, columns: Sequence[str] = ()) -> Listing:
    cluster, partitions = Nodes(), defaultdict[str, Nodes](Nodes)
    for number, row in _TABLE.rows(text, columns):
        if "cpus" not in row:
            raise Problem(Code.BAD_INPUT, f"This sinfo output does not count CPUs by state. {_HOW}")
        if not (cpus := _CPUS.fullmatch(row["cpus"])):
            raise Damaged(number, f"{quoted(row['cpus'])} is not allocated/idle/other/total")
        listed = set(expand(row.get("nodes", "")) or ())
        line = _line(row, len(listed), *map(int, cpus.groups()))
        # A line with no nodes stands for all of them.
        names = listed or {""}
        cluster.add(names, line)
        if partition := row.get("partition", "").rstrip("*"):
            partitions[partition].add(names, line)
    if not cluster.names:
        raise Damaged(None, "sinfo lists no node")
    return Listing(cluster, dict(partitions))


def _line(row: dict[str, str], nodes: int, allocated: int, idle: int, other: int) -> _Line:
    state = row.get("state", "").lower()
    # sinfo gives each state a line of its own, if it prints states.
    are_alike = nodes == 1 or bool(state)
    down = _down_cores(state, allocated, idle, other) if are_alike else other
    up = allocated + idle + other - down
    each = _gpus_of_a_node(row["gres"]) if "gres" in row else None
    if each == 0 or ("gres" in row and not up):
        gpus = 0
    else:
        gpus = each * nodes if each and nodes and (are_alike or not down) else None
    return _Line(allocated, idle, up, down, gpus)


def _down_cores(state: str, allocated: int, idle: int, other: int) -> int:
    """Of nodes that are all in one state, which may not have been printed."""
    if _PLANNED_DOWN.search(state):
        return idle + other
    if (allocated or _STILL_BUSY.search(state)) and not state.startswith("down"):
        return 0
    return idle + other if _LEAVING.search(state) else other


def _gpus_of_a_node(gres: str) -> int | None:
    """From `gpu:a100:2(S:0),gpu:v100:2(S:1),shard:32` or `(null)`. None if a column's width has cut it."""
    gpus = 0
    for entry in filter(None, _REMARK.sub("", gres).split(",")):
        found = _GPUS.fullmatch(entry)
        if found and "(" not in entry:
            gpus += int(found[1])
        elif entry.startswith("gpu:") or "gpu".startswith(entry) or "(" in entry:
            return None
    return gpus
