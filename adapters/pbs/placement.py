"""The cores and hosts that a run was given."""

import re
from typing import NamedTuple

from ...model.records import allocation
from .message import Fields, Product, number

_HOST = re.compile(r"([^/ ]++)/(?:[0-9]{1,9}\*([0-9]{1,9})|([0-9,-]++))")
_CHUNKS = re.compile(r"(?>(?:\([^() ]++\)\+?)+)")
_NCPUS = re.compile(r":ncpus=([^:+)]*)")

_Slots = list[tuple[str, int]]


class Placement(NamedTuple):
    cores: int | None = None
    nodes: int | None = None
    hosts: tuple[str, ...] | None = None
    slots_through: tuple[int, ...] | None = None


def placement_of(fields: Fields, product: Product) -> Placement:
    slots = _host_slots(fields.get("exec_host", ""))
    nodes = len({host for host, _ in slots}) or None
    if product is Product.PRO and (chunks := chunk_cores(fields.get("exec_vnode", ""))):
        cores = sum(chunks)
        # exec_host has one entry for each chunk, but its count is wrong for a chunk that spans vnodes.
        if len(chunks) == len(slots):
            slots = [(host, count) for (host, _), count in zip(slots, chunks, strict=True)]
    else:
        cores = (
            number(fields.get("total_execution_slots"))
            or sum(count for _, count in slots)
            or number(fields.get("resources_used.ncpus"))
            or None
        )
    if nodes == 1 and cores:
        slots = [(slots[0][0], cores)]
    hosts, slots_through = allocation(slots)
    # Shares that do not add up to the cores would put usage on the wrong hosts.
    if not slots_through or slots_through[-1] != cores:
        return Placement(cores, nodes)
    return Placement(cores, nodes, hosts, slots_through)


def _host_slots(exec_host: str) -> _Slots:
    """From a/0+a/1, a/0-3,8 or a/0*13. Nothing, unless every entry can be read."""
    slots: _Slots = []
    for entry in exec_host.split("+"):
        if not (parts := _HOST.fullmatch(entry)):
            return []
        host, stated, indices = parts.groups()
        count = int(stated) if stated else index_count(indices)
        if count is None:
            return []
        slots.append((host, count))
    return slots


def index_count(indices: str) -> int | None:
    if indices.isdigit():
        return 1
    count = 0
    for item in indices.split(","):
        low, dash, high = item.partition("-")
        first, last = number(low), number(high if dash else low)
        if first is None or last is None or last < first:
            return None
        count += last - first + 1
    return count


def chunk_cores(exec_vnode: str) -> list[int]:
    """(a:ncpus=2)+(b[0]:ncpus=4+b[1]:ncpus=4) is 2 and 8."""
    if ":ncpus=" not in exec_vnode or not _CHUNKS.fullmatch(exec_vnode):
        return []
    chunks: list[int] = []
    for chunk in exec_vnode.split(")+("):
        counts = [number(value) for value in _NCPUS.findall(chunk)]
        if None in counts:
            return []
        chunks.append(sum(filter(None, counts)))
    return chunks
