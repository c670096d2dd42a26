"""Small YARN clusters of our own, as the replies that their ResourceManagers would give, and ways to read replies."""

import io
import json
from typing import NamedTuple
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfo

import polars as pl

from corehours.adapters.format import Hints
from corehours.adapters.yarn.application import COLUMNS
from corehours.adapters.yarn.mapping import runs_of
from corehours.adapters.yarn.replies import rows_in
from corehours.model.records import Run
from corehours.model.samples import Size
from support.reading import one_by_one

HINTS = Hints(ZoneInfo("UTC"), 1_800_000_000_000)


def mapped(rows):
    return one_by_one(runs_of(pl.DataFrame(rows, COLUMNS), HINTS))


def read_each(texts):
    """What each saved reply gives. They are mapped together, so a record's name or line is its text's place."""
    rows = [
        fields | {"line": place, "name": str(place)}
        for place, text in enumerate(texts)
        for fields in rows_in(io.StringIO(text))
    ]
    found = [[] for _ in texts]
    for record in mapped(rows):
        found[int(record.name) if isinstance(record, Run) else record.line].append(record)
    return found


def row(records, fields, queue=None, partition=None):
    (found,) = (one for one in records[0].queues if (one.queue, one.partition) == (queue, partition))
    return tuple(getattr(found, field) for field in fields.split())


def size(records):
    return next(((record.cores, record.memory_mib) for record in records if isinstance(record, Size)), None)


def as_xml(reply):
    """As in Hadoop's manual: a list repeats its element, and the kind of a scheduler or a queue is an attribute."""

    def element(name, value):
        if isinstance(value, list):
            return "".join(element(name, item) for item in value)
        if not isinstance(value, dict):
            text = json.dumps(value) if isinstance(value, bool) else escape(str(value))
            return f"<{name}/>" if value in (None, "") else f"<{name}>{text}</{name}>"
        members = dict(value)
        kind = members.pop("type", None) if name != "app" else None
        attributes = f' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="{kind}"' if kind else ""
        return f"<{name}{attributes}>{''.join(element(*member) for member in members.items())}</{name}>"

    [root] = reply.items()
    return f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>{element(*root)}'


class Use(NamedTuple):
    """What a queue has of one partition. Every container has one vcore."""

    memory_mib: int = 0
    containers: int = 0
    reserved_mib: int = 0
    reserved_containers: int = 0
    pending_mib: int = 0
    pending_containers: int = 0
    released: int = 0
    running_apps: int = 0
    waiting_apps: int = 0


_CHILDREN = {"root": ["root.team", "root.default"], "root.team": ["root.team.etl"]}
_QUEUES = ("root", "root.team", "root.team.etl", "root.default")


def _resource(memory_mib, cores):
    return {"memory": memory_mib, "vCores": cores}


class _Cluster(NamedTuple):
    # By partition, where "" is the default one: the memory and cores of its one node.
    sizes: dict
    # By leaf queue and partition.
    uses: dict
    is_fair: bool = False

    def replies(self):
        """By the names that the stand-in gives to requests."""
        nodes = [self._node(partition) for partition, (memory_mib, _) in self.sizes.items() if memory_mib]
        tree = {"type": "fairScheduler", "rootQueue": self._fair_queue("root")} if self.is_fair else self._capacity()
        labelled = self.sizes if len(self.sizes) > 1 else ()
        by_partition = [self.bean(queue, partition) for partition in labelled for queue in _QUEUES]
        return {
            "metrics": {"clusterMetrics": self._metrics()},
            "scheduler": {"scheduler": {"schedulerInfo": tree}},
            "nodes": {"nodes": {"node": nodes} if nodes else None},
            "QueueMetrics": {"beans": [self.bean(queue) for queue in _QUEUES]},
            "PartitionQueueMetrics": {"beans": by_partition},
        }

    def _use(self, queue="root", partition=""):
        """A parent has all that is below it. A partition of None is all of them."""
        below = [
            use
            for (leaf, own), use in self.uses.items()
            if f"{leaf}.".startswith(f"{queue}.") and partition in (own, None)
        ]
        return Use(*map(sum, zip(*below, strict=True)))

    def _available(self, partition=""):
        (memory_mib, cores), use = self.sizes[partition], self._use("root", partition)
        return memory_mib - use.memory_mib - use.reserved_mib, max(cores - use.containers - use.reserved_containers, 0)

    def _metrics(self):
        use, everywhere, (free_mib, free_cores) = self._use(), self._use(partition=None), self._available()
        across = {
            "totalClusterResourcesAcrossPartition": _resource(*map(sum, zip(*self.sizes.values(), strict=True))),
            "totalUsedResourcesAcrossPartition": _resource(
                everywhere.memory_mib + everywhere.reserved_mib, everywhere.containers + everywhere.reserved_containers
            ),
            "totalReservedResourcesAcrossPartition": _resource(everywhere.reserved_mib, everywhere.reserved_containers),
            "totalAllocatedContainersAcrossPartition": everywhere.containers + everywhere.reserved_containers,
        }
        return {
            "appsRunning": everywhere.running_apps,
            "appsPending": everywhere.waiting_apps,
            "allocatedMB": use.memory_mib,
            "reservedMB": use.reserved_mib,
            "pendingMB": use.pending_mib,
            "availableMB": free_mib,
            "totalMB": self.sizes[""][0],
            "allocatedVirtualCores": use.containers,
            "availableVirtualCores": free_cores,
            # A sum, which grows when vcores are over-committed.
            "totalVirtualCores": use.containers + use.reserved_containers + free_cores,
            "containersAllocated": use.containers,
            "containersReserved": use.reserved_containers,
            "containersPending": use.pending_containers,
            "shutdownNodes": 0,
            "crossPartitionMetricsAvailable": not self.is_fair,
            **({} if self.is_fair else across),
        }

    def _node(self, partition):
        (memory_mib, cores), use = self.sizes[partition], self._use("root", partition)
        return {
            "id": f"{partition or 'node'}01:8041",
            "state": "RUNNING",
            "numContainers": use.containers,
            "usedMemoryMB": use.memory_mib,
            "availMemoryMB": memory_mib - use.memory_mib,
            "usedVirtualCores": use.containers,
            "availableVirtualCores": cores - use.containers,
            **({"nodeLabels": [partition]} if partition else {}),
        }

    def bean(self, queue, partition=None):
        kind = "QueueMetrics" if partition is None else f"PartitionQueueMetrics,partition={partition}"
        path = ",".join(f"q{depth}={name}" for depth, name in enumerate(queue.split(".")))
        use, (free_mib, free_cores) = self._use(queue, partition or ""), self._available(partition or "")
        applications = self._use(queue, None) if partition is None else Use()
        return {
            "name": f"Hadoop:service=ResourceManager,name={kind},{path}",
            "tag.Queue": queue,
            "AppsRunning": applications.running_apps,
            "AppsPending": applications.waiting_apps,
            "AllocatedMB": use.memory_mib,
            "AllocatedVCores": use.containers,
            "AllocatedContainers": use.containers,
            "ReservedMB": use.reserved_mib,
            "ReservedVCores": use.reserved_containers,
            "PendingMB": use.pending_mib,
            "PendingContainers": use.pending_containers,
            "AvailableMB": free_mib,
            "AvailableVCores": free_cores,
            "AggregateContainersAllocated": use.containers + use.released,
            "AggregateContainersReleased": use.released,
            **({"FairShareMB": 0} if self.is_fair else {}),
        }

    def _capacity(self):
        limits = [
            {"partitionName": partition, "effectiveMaxResource": _resource(*extent)}
            for partition, extent in self.sizes.items()
        ]
        return {
            "type": "capacityScheduler",
            "queueName": "root",
            "capacities": {"queueCapacitiesByPartition": limits},
            "queues": {"queue": [self._capacity_queue(child) for child in _CHILDREN["root"]]},
        }

    def _capacity_queue(self, queue):
        def usage(partition):
            use = self._use(queue, partition)
            return {
                "partitionName": partition,
                "used": _resource(use.memory_mib + use.reserved_mib, use.containers + use.reserved_containers),
                "reserved": _resource(use.reserved_mib, use.reserved_containers),
                "pending": _resource(use.pending_mib, use.pending_containers),
            }

        children = [self._capacity_queue(child) for child in _CHILDREN.get(queue, ())]
        return {
            "queueName": queue.rpartition(".")[2],
            "resources": {"resourceUsagesByPartition": [usage(partition) for partition in self.sizes]},
            **({"queues": {"queue": children}} if children else {"numPendingApplications": 0}),
        }

    def _fair_queue(self, queue):
        use = self._use(queue)
        children = [self._fair_queue(child) for child in _CHILDREN.get(queue, ())]
        applications = {"numActiveApps": use.running_apps, "numPendingApps": use.waiting_apps}
        return {
            "queueName": queue,
            "schedulingPolicy": "DRF",
            "usedResources": _resource(use.memory_mib, use.containers),
            "reservedResources": _resource(use.reserved_mib, use.reserved_containers),
            "demandResources": _resource(use.memory_mib + use.pending_mib, use.containers + use.pending_containers),
            "clusterResources": _resource(*self.sizes[""]),
            **({"childQueues": {"queue": children}} if children else applications),
        }


_ONE_NODE, _ETL = {"": (8192, 4)}, ("root.team.etl", "")
_FULL = {
    _ETL: Use(6144, 6, pending_mib=2048, pending_containers=2, released=10, running_apps=1),
    ("root.default", ""): Use(2048, 2, pending_mib=1024, pending_containers=1, running_apps=1, waiting_apps=1),
}
_RESERVING = Use(
    4096, 2, reserved_mib=2048, reserved_containers=1, pending_mib=2048, pending_containers=1, running_apps=1
)
_OUT_OF_CORES = Use(2048, 4, pending_mib=1024, pending_containers=1, running_apps=1, waiting_apps=1)
_ON_GPUS = {("root.team.etl", "gpu"): Use(3072, 1, running_apps=1)}
_ALL_LABELLED = {
    _ETL: Use(pending_mib=1024, pending_containers=1),
    ("root.team.etl", "core"): Use(6144, 3, 2048, 1, pending_mib=2048, pending_containers=1, running_apps=1),
    ("root.default", "gpu"): Use(4096, 1, released=5, running_apps=1),
}

CLUSTERS = {
    "idle": _Cluster(_ONE_NODE, {}).replies(),
    "no nodes": _Cluster({"": (0, 0)}, {}).replies(),
    # Out of memory, with 8 vcores booked of 4.
    "full": _Cluster(_ONE_NODE, _FULL).replies(),
    "label only": _Cluster(_ONE_NODE | {"gpu": (4096, 2)}, _ON_GPUS).replies(),
    "all labelled": _Cluster({"": (0, 0), "core": (8192, 8), "gpu": (4096, 2)}, _ALL_LABELLED).replies(),
    "fragmented": _Cluster(_ONE_NODE, {_ETL: _RESERVING}).replies(),
    "fair": _Cluster(_ONE_NODE, {_ETL: _OUT_OF_CORES}, is_fair=True).replies(),
}
# A standby has every bean, and only zeros in them.
STANDBY_BEANS = CLUSTERS["no nodes"]["QueueMetrics"]


def root_bean(use):
    return {"beans": [_Cluster(_ONE_NODE, {_ETL: use}).bean("root")]}
