"""The reply of /ws/v1/cluster/nodes. It has the true size of each partition, and shows no reservations."""

from typing import cast

from .documents import Members, amount, integer, label, members, objects
from .readings import Extent, Place, Reading, gpus_in, total

_UP = ("RUNNING", "DECOMMISSIONING")
# These give no down cores: a restart forgets them, and a node that was retired for good stays among them.
_NOT_UP = ("NEW", "UNHEALTHY", "DECOMMISSIONED", "LOST", "REBOOTED", "SHUTDOWN")
_NAMES = {
    "allocated_cores": "usedVirtualCores",
    "allocated_memory_mib": "usedMemoryMB",
    "allocated_containers": "numContainers",
}


def reading(reply: object) -> Reading:
    by_partition: dict[str | None, list[Members]] = {}
    listed = objects(members(reply, "nodes").get("node"))
    up = [node for node in listed if node.get("state") in _UP]
    for node in up:
        by_partition.setdefault(_partition(node), []).append(node)
    found = Reading(has_every_partition=bool(up))
    if up:
        found.gpus = total(gpus_in(members(node, "totalResource")) for node in up)
    elif listed and all(node.get("state") in _NOT_UP for node in listed):
        found.size = Extent(0, 0)
    for partition, nodes in by_partition.items():
        found.rows[Place(None, partition)] = {ours: _sum(nodes, theirs) for ours, theirs in _NAMES.items()}
        # What is available is negative on a node that is over-committed.
        found.totals[partition] = Extent(
            _sum(nodes, "usedVirtualCores", "availableVirtualCores"), _sum(nodes, "usedMemoryMB", "availMemoryMB")
        )
    if by_partition and None not in by_partition:
        found.rows[Place()] = dict.fromkeys(_NAMES, 0)
    return found


def _partition(node: Members) -> str | None:
    labels = node.get("nodeLabels")
    return label(next(iter(cast(list[object], labels)), None) if isinstance(labels, list) else labels)


def _sum(nodes: list[Members], *names: str) -> int | None:
    return amount(total(integer(node.get(name)) for node in nodes for name in names))
