"""What an application holds and asks for while it has not ended. A bad field here never costs its usage."""

import re
from collections.abc import Iterator, Mapping
from typing import cast

import msgspec

from ...model.records import Live

REQUESTS = "resourceRequests"
FIELD_NAMES = frozenset(
    {"allocatedMB", "allocatedVCores", "runningContainers", REQUESTS, "resourceInfo"}
    | {"clusterUsagePercentage", "queueUsagePercentage", "progress", "trackingUrl"}
)

_COUNT = re.compile(r"\s*([0-9]{1,12})(?:\.0+)?\s*")
_PERCENTAGE = re.compile(r"\s*[0-9]{1,12}(?:\.[0-9]+)?(?:[eE]-?[0-9])?\s*")
_WEB_ADDRESS = re.compile(r"https?://[!-~]{1,2000}", re.IGNORECASE | re.ASCII)
_LARGEST = 2**53


def live_of(fields: Mapping[str, object]) -> str | None:
    containers, memory_mib = _pending(fields)
    url = fields.get("trackingUrl")
    live = Live(
        allocated_memory_mib=_count(fields.get("allocatedMB")),
        allocated_cores=_count(fields.get("allocatedVCores")),
        running_containers=_count(fields.get("runningContainers")),
        pending_containers=containers,
        pending_memory_mib=memory_mib,
        cluster_share=_fraction(fields.get("clusterUsagePercentage")),
        queue_share=_fraction(fields.get("queueUsagePercentage")),
        progress=_fraction(fields.get("progress")),
        tracking_url=url if isinstance(url, str) and _WEB_ADDRESS.fullmatch(url) else None,
    )
    return None if live == Live() else msgspec.json.encode(live).decode()


def _pending(fields: Mapping[str, object]) -> tuple[int | None, int | None]:
    if REQUESTS not in fields:
        # YARN leaves out an empty list just as it does a deselected one. Capacity's own sums tell them apart.
        sums = _within(fields.get("resourceInfo"), "resourceUsagesByPartition", "pending", "memory")
        return (0, 0) if set(map(_count, sums)) == {0} else (None, None)
    containers = memory_mib = 0
    for request in _within(fields[REQUESTS]):
        # One request is repeated for each host and rack that it would like.
        if "*" in _within(request, "resourceName"):
            number = _count(next(_within(request, "numContainers"), None))
            size = _count(next(_within(request, "capability", "memory"), None))
            if number is None or size is None:
                return None, None
            containers, memory_mib = containers + number, memory_mib + number * size
    return (containers, memory_mib) if max(containers, memory_mib) < _LARGEST else (None, None)


def _within(value: object, *path: str) -> Iterator[object]:
    """Every value that the keys lead to. An object is a tuple of pairs, and a list may be a repeated key."""
    for item in cast(list[object], value) if isinstance(value, list) else [value]:
        if not path:
            yield item
        elif isinstance(item, tuple):
            for name, member in cast(tuple[tuple[str, object], ...], item):
                if name == path[0]:
                    yield from _within(member, *path[1:])


def _count(value: object) -> int | None:
    digits = _COUNT.fullmatch(str(value)) if isinstance(value, str | int) else None
    return int(digits[1]) if digits else None


def _fraction(percentage: object) -> float | None:
    digits = _PERCENTAGE.fullmatch(str(percentage)) if isinstance(percentage, str | int | float) else None
    return round(float(digits[0]) / 100, 10) if digits else None
