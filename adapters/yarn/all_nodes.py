"""The whole cluster's figures where every node has a label, so that the default partition has none to show."""

from collections.abc import Mapping

from .readings import Amounts, Extent, total

_UNITS = ("cores", "memory_mib", "containers")
_HELD = [f"{kind}_{unit}" for kind in ("allocated", "reserved") for unit in _UNITS]
_PENDING = [f"pending_{unit}" for unit in _UNITS]
# These are of all partitions as they stand. The container counters are not, and get no sum: it would leap
# whenever the default partition gains its first node or loses its last, and read as containers allocated.
_APPLICATIONS = ("running_jobs", "waiting_jobs")


def row(
    partitions: Mapping[str | None, Amounts], sizes: Mapping[str | None, Extent], are_all: bool, stated: Amounts
) -> Amounts:
    """`stated` is what /metrics says is held in all partitions together."""
    found: Amounts = {name: partitions[None].get(name) for name in _APPLICATIONS}
    with_nodes = [one for partition, one in partitions.items() if sizes[partition].memory_mib != 0]
    for name in _HELD:
        summed = total(one.get(name) for one in with_nodes) if are_all else None
        found[name] = stated.get(name) if summed is None else summed
    for name in _PENDING:
        parts = [one.get(name) for one in partitions.values()]
        summed = total(parts) if are_all else None
        # That something waits in one partition is enough to show that work waits. That nothing does shows nothing.
        found[name] = (sum(filter(None, parts)) or None) if summed is None else summed
    return found
