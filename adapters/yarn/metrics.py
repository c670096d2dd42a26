"""The reply of /ws/v1/cluster/metrics. Its resources are the default partition's, and its applications everyone's."""

from .documents import Members, amount, integer, members
from .readings import Amounts, Extent, Place, Reading, amounts, extent, gpus_in, less, named, summed_cores

_NAMES = {
    "running_jobs": "appsRunning",
    "waiting_jobs": "appsPending",
    "allocated_cores": "allocatedVirtualCores",
    "reserved_cores": "reservedVirtualCores",
    "pending_cores": "pendingVirtualCores",
    "allocated_memory_mib": "allocatedMB",
    "reserved_memory_mib": "reservedMB",
    "pending_memory_mib": "pendingMB",
    "allocated_containers": "containersAllocated",
    "reserved_containers": "containersReserved",
    "pending_containers": "containersPending",
}


def reading(reply: object) -> Reading:
    metrics = members(reply, "clusterMetrics")
    if not metrics:
        return Reading()
    may_be_capacity = metrics.get("crossPartitionMetricsAvailable") not in (False, "false")
    resources: Members = members(metrics, "totalClusterResourcesAcrossPartition") if may_be_capacity else {}
    size = extent(resources)
    memory_mib = amount(metrics.get("totalMB"))
    if size.memory_mib is None and memory_mib == amount(metrics.get("activeNodes")) == 0:
        size = Extent(0, 0)
    if size.memory_mib is not None and memory_mib is not None and memory_mib >= size.memory_mib:
        default = size
    else:
        cores, available = (integer(metrics.get(f"{kind}VirtualCores")) for kind in ("total", "available"))
        default = Extent(summed_cores(cores, available, may_be_capacity), memory_mib)
    return Reading(
        rows={Place(): amounts(metrics, _NAMES)},
        totals={None: default},
        # shutdownNodes came with 2.8, as did leaving labelled nodes out.
        has_every_partition=not may_be_capacity or "shutdownNodes" not in metrics,
        size=size,
        gpus=gpus_in(resources),
        held=_held_everywhere(metrics) if may_be_capacity else {},
    )


def _held_everywhere(metrics: Members) -> Amounts:
    used, reserved = (extent(members(metrics, f"total{kind}ResourcesAcrossPartition")) for kind in ("Used", "Reserved"))
    # What is used includes reservations, and 3.2 does not say how much of it they are.
    held = named("allocated", used if reserved == Extent() else less(used, reserved)) | named("reserved", reserved)
    # Despite its name, this count includes them too.
    if reserved.memory_mib == 0:
        held["allocated_containers"] = amount(metrics.get("totalAllocatedContainersAcrossPartition"))
    return held
