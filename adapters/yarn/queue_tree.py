"""The reply of /ws/v1/cluster/scheduler, for Capacity, Fair and FIFO."""

from collections.abc import Iterator

from ...model.errors import quoted
from .documents import Members, amount, label, members, objects, unusable
from .readings import Amounts, Extent, Place, Reading, amounts, extent, gpus_in, less, named, total

_DEEPEST = 100
# Under Capacity, these are the default partition's.
_CONTAINERS = {f"{kind}_containers": f"{kind}Containers" for kind in ("allocated", "reserved", "pending")}
# Capacity has no such counts: its "pending" applications are only those that a limit keeps from being activated.
_FAIR_APPLICATIONS = {"running_jobs": "numActiveApps", "waiting_jobs": "numPendingApps"}
_RESOURCES = [name for kind in ("allocated", "reserved", "pending") for name in named(kind, Extent())]


def reading(reply: object) -> Reading:
    info = members(reply, "scheduler", "schedulerInfo")
    if not info:
        return Reading()
    read = _SCHEDULERS.get(label(info.get("type")) or "")
    if read is None:
        raise unusable(f"its scheduler is {quoted(info.get('type'))}, and not Capacity, Fair or FIFO")
    found = Reading(has_every_partition=True)
    top = read(info, found)
    found.rows |= {Place(None, place.partition): row for place, row in found.rows.items() if place.queue == top}
    if Place(top) in found.used:
        found.used[Place()] = found.used[Place(top)]
    if top in found.enforcing_cores:
        found.enforcing_cores.add(None)
    return found


def _capacity(info: Members, found: Reading) -> str:
    for name, queue, children in _walk(info, "queues", found):
        if found.parents[name]:
            _capacity_queue(name, queue, found)
        else:
            _capacity_root(name, queue, children, found)
    return "root"


def _capacity_queue(name: str, queue: Members, found: Reading) -> None:
    found.rows[Place(name)] = {}
    for usage in objects(members(queue, "resources").get("resourceUsagesByPartition")):
        used, reserved, pending = (extent(members(usage, kind)) for kind in ("used", "reserved", "pending"))
        found.rows[Place(name, label(usage.get("partitionName")))] = (
            named("allocated", less(used, reserved)) | named("reserved", reserved) | named("pending", pending)
        )
    if not found.rows[Place(name)]:
        found.used[Place(name)] = extent(members(queue, "resourcesUsed"))
    found.rows[Place(name)] |= amounts(queue, _CONTAINERS)


def _capacity_root(name: str, root: Members, children: list[str], found: Reading) -> None:
    """Root states no use of its own, so it is the sum of the queues just below it."""
    for capacity in objects(members(root, "capacities").get("queueCapacitiesByPartition")):
        found.totals[label(capacity.get("partitionName"))] = extent(members(capacity, "effectiveMaxResource"))
    below: dict[str | None, list[Amounts]] = {partition: [] for partition in (None, *found.totals)}
    for place, row in found.rows.items():
        if found.parents[place.queue or name] == name:
            below.setdefault(place.partition, []).append(row)
    for partition, rows in below.items():
        fields = _RESOURCES if partition else [*_RESOURCES, *_CONTAINERS]
        found.rows[Place(name, partition)] = {f: total(row.get(f) for row in rows) for f in fields} if children else {}
    if found.used:
        parts = [found.used.get(Place(child), Extent()) for child in children]
        found.used[Place(name)] = Extent(*map(total, zip(*parts, strict=True)))


def _fair(info: Members, found: Reading) -> str:
    root = members(info, "rootQueue")
    found.totals[None] = extent(members(root, "clusterResources"))
    found.gpus = gpus_in(members(root, "clusterResources"))
    for name, queue, children in _walk(root, "childQueues", found):
        used, reserved, demand = (extent(members(queue, f"{kind}Resources")) for kind in ("used", "reserved", "demand"))
        row = named("allocated", used) | named("reserved", reserved) | named("pending", less(demand, used))
        row |= amounts(queue, _CONTAINERS | _FAIR_APPLICATIONS)
        if children:
            row |= {f: total(found.rows[Place(child)][f] for child in children) for f in _FAIR_APPLICATIONS}
        found.rows[Place(name)] = row
        if (label(queue.get("schedulingPolicy")) or "").upper() == "DRF":
            found.enforcing_cores.add(name)
    return "root"


def _fifo(info: Members, found: Reading) -> str:
    found.parents["default"] = None
    found.totals[None] = Extent(None, amount(info.get("totalNodeCapacity")))
    found.rows[Place("default")] = amounts(
        info, {"allocated_memory_mib": "usedNodeCapacity", "allocated_containers": "numContainers"}
    )
    return "default"


def _walk(
    queue: Members, key: str, found: Reading, name: str = "root", parent: str | None = None, depth: int = 0
) -> Iterator[tuple[str, Members, list[str]]]:
    """Each queue after its children: its full name, its fields and its children's names."""
    if depth > _DEEPEST:
        raise unusable(f"its queues are nested over {_DEEPEST} deep")
    if name in found.parents:
        raise unusable(f"it has two queues named {quoted(name)}")
    found.parents[name] = parent
    children: list[str] = []
    # Up to 2.7, Fair has no wrapper around the list.
    for child in objects(members(queue, key).get("queue", queue.get(key))):
        own_name = label(child.get("queueName"))
        if own_name is None:
            raise unusable(f"a queue below {quoted(name)} has no name")
        # Fair gives the whole path, and Capacity its last part.
        children.append(own_name if own_name.startswith(f"{name}.") else f"{name}.{own_name}")
        yield from _walk(child, key, found, children[-1], name, depth + 1)
    yield name, queue, children


_SCHEDULERS = {"capacityScheduler": _capacity, "fairScheduler": _fair, "fifoScheduler": _fifo}
