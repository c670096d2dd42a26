"""Writes runs as Hadoop 3.4 would report them, for the demo and for tests."""

import json
from collections.abc import Iterable, Iterator

from ...adapters.yarn.application import GPU
from ...model.enums import Result
from ...model.records import Run

# YARN knows fewer endings than the model. The others are written as a failure.
_STATES = {
    Result.WAITING: ("ACCEPTED", "UNDEFINED"),
    Result.RUNNING: ("RUNNING", "UNDEFINED"),
    Result.COMPLETED: ("FINISHED", "SUCCEEDED"),
    Result.UNKNOWN: ("FINISHED", "UNDEFINED"),
    Result.CANCELLED: ("KILLED", "KILLED"),
    Result.TIMEOUT: ("KILLED", "KILLED"),
}
_FAILURE = ("FAILED", "FAILED")
ACCOUNT_TAG = "project:"
_NODE = "node01.example.org"


def apps_json(runs: Iterable[Run]) -> Iterator[str]:
    """A reply of /ws/v1/cluster/apps, in pieces.

    Each job_id must have YARN's form, application_<number>_<number>. Usage is rounded down to whole seconds.
    """
    is_empty = True
    for run in runs:
        yield ('{"apps":{"app":[' if is_empty else ",") + _application(run)
        is_empty = False
    yield '{"apps":{}}' if is_empty else "]}}"


def _application(run: Run) -> str:
    state, final_status = _STATES.get(run.result, _FAILURE)
    submitted_at = run.submitted_at or run.started_at or run.ended_at or run.seen_at or 0
    last = run.ended_at or run.seen_at or run.started_at or submitted_at
    has_ended, has_master = run.ended_at is not None, run.started_at is not None
    number = run.job_id.removeprefix("application_")
    epoch = number.partition("_")[0]

    def held(amount_ms: int | None) -> int:
        wall_ms = last - (run.started_at or last)
        return -1 if has_ended else round((amount_ms or 0) / wall_ms) if wall_ms > 0 else 0

    usage = {"memory-mb": run.memory_mib_ms, GPU: run.gpu_ms, "vcores": run.core_ms}
    seconds = {resource: amount // 1000 for resource, amount in usage.items() if amount is not None}
    logs = f"http://{_NODE}:8042/node/containerlogs/container_{number}_01_000001/{run.user_name or ''}"
    before: dict[str, object] = {
        "id": run.job_id,
        "user": run.user_name or "",
        "name": run.name or "",
        "queue": run.queue or "",
        "state": state,
        "finalStatus": final_status,
        "progress": 100.0 if has_ended else 50.0 if has_master else 0.0,
        "trackingUI": "History" if has_ended else "ApplicationMaster" if has_master else "UNASSIGNED",
        "trackingUrl": f"http://rm1.example.org:8088/proxy/{run.job_id}/" if has_master else None,
        "diagnostics": "",
        "clusterId": int(epoch) if epoch.isdecimal() else 0,
        "applicationType": run.application or "",
        "applicationTags": f"{ACCOUNT_TAG}{run.account}" if run.account else "",
        "priority": 0,
        "startedTime": submitted_at,
        "launchTime": run.started_at or 0,
        "finishedTime": run.ended_at or 0,
        "elapsedTime": last - submitted_at,
        "amContainerLogs": logs if has_master else None,
        "amHostHttpAddress": f"{_NODE}:8042" if has_master else None,
        "allocatedMB": held(run.memory_mib_ms),
        "allocatedVCores": held(run.core_ms),
        "reservedMB": held(0),
        "reservedVCores": held(0),
        "runningContainers": held(run.core_ms),
        "memorySeconds": seconds.get("memory-mb"),
        "vcoreSeconds": seconds.get("vcores"),
        "queueUsagePercentage": 0.0,
        "clusterUsagePercentage": 0.0,
    }
    # YARN repeats the key, which no JSON library will write.
    entries = ",".join(f'"entry":{{"key":"{resource}","value":"{value}"}}' for resource, value in seconds.items())
    return f'{{{_members(before)},"resourceSecondsMap":{{{entries}}},{_AFTER}}}'


def _members(fields: dict[str, object]) -> str:
    present = {name: value for name, value in fields.items() if value is not None}
    return json.dumps(present, separators=(",", ":"))[1:-1]


_AFTER = _members(
    {
        "preemptedResourceMB": 0,
        "preemptedResourceVCores": 0,
        "numNonAMContainerPreempted": 0,
        "numAMContainerPreempted": 0,
        "preemptedMemorySeconds": 0,
        "preemptedVcoreSeconds": 0,
        "preemptedResourceSecondsMap": {},
        "logAggregationStatus": "DISABLED",
        "unmanagedApplication": False,
        "amNodeLabelExpression": "",
        "timeouts": {"timeout": [{"type": "LIFETIME", "expiryTime": "UNLIMITED", "remainingTimeInSeconds": -1}]},
    }
)
