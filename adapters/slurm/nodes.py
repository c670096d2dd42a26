"""The size of the cluster: `sinfo`. It prints a node once for each of its partitions."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

from ...model.errors import Code, Problem, quoted
from ...model.records import Record
from ...model.samples import Gauges, QueueState, Size
from ..format import Hints
from .hosts import expand
from .table import Damaged, Table

FORMAT = "%N|%R|%C"

# Allocated, idle, other and total. "Other" is down or drained.
_CPUS = re.compile(r"([0-9]{1,9})/([0-9]{1,9})/[0-9]{1,9}/[0-9]{1,9}")
_ANY_LAYOUT = re.compile(rf"(?:[^\s|]++[ |]++){{1,12}}{_CPUS.pattern}[\s|]")
_STATE = r"(?:idle|mixed|allocated|down|drained|draining)[a-z_+*~#!%$@^-]*"
_TABLE = Table(
    titles={
        **dict.fromkeys(("nodelist", "hostnames", "nodehost"), "nodes"),
        **dict.fromkeys(("cpus(a/i/o/t)", "cpusstate"), "cpus"),
        **dict.fromkeys(("partition", "partitionname"), "partition"),
    },
    is_header=lambda cells: "CPUS(A/I/O/T)" in cells or ("NODELIST" in cells and "STATE" in cells),
    known={
        _CPUS: ("CPUsState",),
        re.compile(rf"[\w.-]+\|[\w.*-]+\|{_CPUS.pattern}"): ("NodeList", "Partition", "CPUsState"),
        # As Prometheus's Slurm exporters ask for it.
        re.compile(rf"\S+ +[0-9]+ +[0-9]+ +{_CPUS.pattern}(?: +\S+){{4}}"): (
            *("NodeList", "AllocMem", "Memory", "CPUsState", "StateLong", "Partition", "Gres", "GresUsed"),
        ),
        re.compile(rf"[\w.,\[\]-]+\|{_STATE}\|?"): ("NodeList", "StateComplete"),
    },
)
_HOW = f"Save `sinfo --all --Node --format='{FORMAT}'` instead."


class Nodes(NamedTuple):
    allocated_cores: int
    # Those that are up.
    total_cores: int
    partitions: tuple[str, ...]


def recognises(head: str) -> bool:
    return _TABLE.recognises(head) or bool(_ANY_LAYOUT.match(head))


def read(text: TextIO, hints: Hints) -> Iterator[Record]:
    try:
        nodes = counted(text, hints.columns)
    except Damaged as damage:
        yield damage.record
        return
    cluster = QueueState(allocated_cores=nodes.allocated_cores, total_cores=nodes.total_cores)
    yield Gauges("sinfo", hints.at, (cluster,))
    yield Size(hints.at, nodes.total_cores)


def counted(text: TextIO, columns: Sequence[str] = ()) -> Nodes:
    seen: set[str] = set()
    partitions: dict[str, None] = {}
    allocated = total = 0
    for line, row in _TABLE.rows(text, columns):
        if "cpus" not in row:
            raise Problem(Code.BAD_INPUT, f"This sinfo output does not count CPUs by state. {_HOW}")
        if not (cpus := _CPUS.fullmatch(row["cpus"])):
            raise Damaged(line, f"{quoted(row['cpus'])} is not allocated/idle/other/total")
        if partition := row.get("partition", "").rstrip("*"):
            partitions[partition] = None
        # A line with no nodes stands for all of them.
        names = set(expand(row.get("nodes", "")) or ("",))
        if names.isdisjoint(seen):
            seen |= names
            allocated, total = allocated + int(cpus[1]), total + int(cpus[1]) + int(cpus[2])
        elif "" in names or not names <= seen:
            raise Problem(Code.BAD_INPUT, f"Partitions can share nodes, so these lines cannot be added up. {_HOW}")
    if not seen:
        raise Damaged(None, "sinfo lists no node")
    return Nodes(allocated, total, tuple(partitions))
