"""The queues' beans in a reply of /jmx. Nothing else in it is kept."""

from collections.abc import Iterator

from .documents import Members, amount, integer, label, members, objects
from .readings import Extent, Place, Reading, amounts, summed_cores, total

_SERVICE = "Hadoop:service=ResourceManager,"
_RESOURCES = {
    **{
        f"{kind.lower()}_{ours}": f"{kind}{theirs}"
        for kind in ("Allocated", "Reserved", "Pending")
        for ours, theirs in (("cores", "VCores"), ("memory_mib", "MB"), ("containers", "Containers"))
    },
    "containers_allocated": "AggregateContainersAllocated",
    "containers_released": "AggregateContainersReleased",
}
# A partition's beans have these too, always 0.
_APPLICATIONS = {"running_jobs": "AppsRunning", "waiting_jobs": "AppsPending"}


def of_queues(reply: object) -> Reading:
    """The plain beans, whose resources are the default partition's."""
    return _reading(reply, "QueueMetrics", _RESOURCES | _APPLICATIONS)


def of_partitions(reply: object) -> Reading:
    found = _reading(reply, "PartitionQueueMetrics", _RESOURCES)
    # A partition that was never asked for may have no beans.
    found.has_every_partition = False
    return found


def _reading(reply: object, kind: str, names: dict[str, str]) -> Reading:
    found = Reading()
    for path, partition, bean in _beans(reply, kind):
        row, queue = amounts(bean, names), ".".join(path)
        if path:
            found.rows[Place(queue, partition)] = row
            found.parents[queue] = ".".join(path[:-1]) or None
        # The top queue is root, or FIFO's "default". It wins over a partition's own bean, which has no queue.
        if len(path) == 1 or (not path and partition not in found.totals):
            is_capacity = "FairShareMB" not in bean and queue != "default"
            found.rows[Place(None, partition)] = row
            found.totals[partition] = _size(bean, is_capacity)
            found.has_every_partition = not is_capacity
    # A standby has every bean, and nothing but zeros in them.
    is_blank = not any(any(row.values()) for row in found.rows.values()) and not any(
        size.memory_mib for size in found.totals.values()
    )
    return Reading() if is_blank else found


def _beans(reply: object, kind: str) -> Iterator[tuple[list[str], str | None, Members]]:
    for bean in objects(members(reply).get("beans")):
        name = label(bean.get("name")) or ""
        if not name.startswith(_SERVICE):
            continue
        keys = {key: value for key, _, value in (part.partition("=") for part in name.split(","))}
        if keys.get("name") == kind and "user" not in keys:
            path = [keys[key] for depth in range(len(keys)) if (key := f"q{depth}") in keys]
            if all(path):
                yield path, keys.get("partition") or None, bean


def _size(bean: Members, is_capacity: bool) -> Extent:
    # Only Capacity takes reservations off what is available.
    kinds = ("Available", "Allocated", "Reserved") if is_capacity else ("Available", "Allocated")
    cores, memory_mib = (total(integer(bean.get(kind + unit)) for kind in kinds) for unit in ("VCores", "MB"))
    return Extent(summed_cores(cores, integer(bean.get("AvailableVCores")), is_capacity), amount(memory_mib))
