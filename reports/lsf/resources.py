"""LSF's shared resources: what bhosts says is left of each, beside its value from lshosts or lsload."""

from collections.abc import Iterator
from decimal import Decimal

from msgspec.structs import replace

from ...model.lsf.configuration import Instance, Listing
from ...model.samples import Topic
from ...model.time import clock
from ...store.reader import Seen
from ..query.context import QueryContext
from .answers import SharedResource, SharedResourceList
from .listings import Subject, last_said, outdated

_Instances = tuple[Instance, ...]
_RESOURCES = Subject(
    "sharedResources", Topic.SHARED_RESOURCES, "shared resources", "the output of bhosts -s, lshosts -s and lsload -s"
)
_COMMANDS = {Listing.LSHOSTS, Listing.LSLOAD}
# In place of the hosts of an instance that the whole cluster shares.
_EVERYWHERE = "ALL"


def shared_resources(query: QueryContext, cluster: str | None, at: str | None) -> SharedResourceList:
    found, warnings = last_said(query, _RESOURCES, cluster, at, _Instances)
    rows = [
        SharedResource(
            cluster=name,
            name=instance.name,
            hosts=list(instance.hosts),
            total=instance.total,
            available=instance.available,
            reserved=instance.reserved,
            value=instance.value,
            seen_at=clock.local(seen_at, query.zone),
        )
        for name, sources in found.items()
        for instance, seen_at in _joined(sources)
    ]
    return SharedResourceList(rows=sorted(rows, key=lambda row: (row.cluster, row.name, row.hosts)), warnings=warnings)


def _joined(sources: list[Seen[_Instances]]) -> Iterator[tuple[Instance, int]]:
    use = next((seen for seen in sources if seen.source == Listing.BHOSTS), None)
    # bhosts lists every numeric resource, so an old number may only contradict it.
    values = [
        (instance, seen.seen_at)
        for seen, instance in _values([seen for seen in sources if seen is not use])
        if instance.value is not None or use is None or not outdated(seen, use)
    ]
    if use is None:
        yield from values
        return
    places: dict[tuple[str, str], int] = {}
    for index, (instance, _) in enumerate(values):
        places |= {(instance.name, host): index for host in (*instance.hosts, "")}
    unmatched = dict(enumerate(values))
    for instance in use.content:
        valued, seen_at = unmatched.pop(_place(instance, places), (None, use.seen_at))
        total = _sum(instance) if valued is None or valued.total is None else valued.total
        joined = replace(instance, total=total, value=valued and valued.value)
        yield joined, min(seen_at, use.seen_at)
    yield from unmatched.values()


def _place(instance: Instance, places: dict[tuple[str, str], int]) -> int:
    """A host is in one instance of a resource at most, so one host in common is a match. "" stands for any."""
    hosts = ("",) if instance.hosts in ((), (_EVERYWHERE,)) else (*instance.hosts, _EVERYWHERE)
    return next((places[instance.name, host] for host in hosts if (instance.name, host) in places), -1)


def _sum(instance: Instance) -> float | None:
    if instance.available is None or instance.reserved is None:
        return None
    return float(Decimal(str(instance.available)) + Decimal(str(instance.reserved)))


def _values(sources: list[Seen[_Instances]]) -> Iterator[tuple[Seen[_Instances], Instance]]:
    """The newest word on each resource.

    An imported list does not say which command gave it. No resource is both static and dynamic, so a newer list
    that has one of its resources is of the same command, and replaces it. So do newer lists of both commands.
    """
    newer_names: set[str] = set()
    newer_sources: set[str] = set()
    imported_names: set[str] = set()
    for seen in sources:
        names = {instance.name for instance in seen.content}
        if seen.source in _COMMANDS:
            replaced = not names.isdisjoint(imported_names)
        else:
            replaced = not names.isdisjoint(newer_names) or newer_sources >= _COMMANDS
            imported_names |= names
        if not replaced:
            yield from ((seen, instance) for instance in seen.content if instance.name not in newer_names)
        newer_names |= names
        newer_sources.add(seen.source)
