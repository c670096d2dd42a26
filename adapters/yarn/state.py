"""Merges the replies of one moment into one sample."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...model.records import Record
from ...model.samples import Gauges, QueueState, Size
from . import all_nodes, beans, queue_tree
from . import metrics as cluster_metrics
from . import nodes as cluster_nodes
from .documents import amount, members
from .readings import Amounts, Extent, Place, Reading, named, total


def sample(
    source: str,
    at: int,
    *,
    info: object = None,
    metrics: object = None,
    scheduler: object = None,
    jmx: Sequence[object] = (),
    nodes: object = None,
    tree: Reading | None = None,
) -> list[Record]:
    """Gauges, and a Size if it is known, from any parsed replies. Nothing if they hold no figures.

    `tree` takes the place of `scheduler`, for a caller that has read it already.
    """
    cluster = members(info, "clusterInfo")
    if cluster.get("haState", "ACTIVE") != "ACTIVE":
        return []
    return merged(
        source,
        at,
        epoch=amount(cluster.get("id")),
        metrics=cluster_metrics.reading(metrics),
        tree=tree or queue_tree.reading(scheduler),
        jmx=[*map(beans.of_queues, jmx), *map(beans.of_partitions, jmx)],
        nodes=cluster_nodes.reading(nodes),
    )


def merged(
    source: str,
    at: int,
    *,
    epoch: int | None = None,
    metrics: Reading | None = None,
    tree: Reading | None = None,
    jmx: Sequence[Reading] = (),
    nodes: Reading | None = None,
) -> list[Record]:
    """Replies overlap, so each figure is taken from the best one that has it, and none are added up."""
    metrics, tree, nodes = metrics or Reading(), tree or Reading(), nodes or Reading()
    # Beans come before the tree, where Fair cuts a queue's demand off at its limit.
    rows = _rows([metrics, *jmx, tree, nodes])
    _fill_from_used(rows, tree)
    # The first two know the hardware. The others add up what is booked and what is left.
    by_size = [nodes, tree, metrics, *jmx]
    totals = {place.partition: _total(place.partition, by_size, nodes) for place in rows}
    has_every_partition = any(reading.has_every_partition for reading in by_size)
    sizes = [metrics.size]
    if has_every_partition:
        sizes.append(Extent(*map(total, zip(*totals.values(), strict=True))))
    size = _first([*sizes, nodes.size])
    gpus = next((reading.gpus for reading in (metrics, nodes, tree) if reading.gpus is not None), None)
    sized = _sizes(at, size, gpus, rows, is_stated_empty=_first([metrics.size, nodes.size]).memory_mib == 0)
    if not any(rows.values()) and not any(map(any, totals.values())) and not tree.parents:
        return [*sized]
    # The default partition has no nodes, and others have or may have some.
    if totals.get(None) == Extent(0, 0) and size.memory_mib != 0:
        partitions = {place.partition: row for place, row in rows.items() if place.queue is None}
        rows[Place()] = all_nodes.row(partitions, totals, has_every_partition, metrics.held)
        totals[None] = size
    # Beans outlive their queues.
    parents = tree.parents or {queue: parent for reading in jmx for queue, parent in reading.parents.items()}
    inner = set(parents.values())

    states: list[QueueState] = []
    for place in sorted(rows, key=lambda place: (place.queue or "", place.partition or "")):
        fields: dict[str, Any] = {**rows[place], "enforces_cores": place.queue in tree.enforcing_cores or None}
        if place.queue is None:
            fields |= named("total", _known(totals[place.partition]))
        elif place.queue in parents:
            fields |= {"parent": parents[place.queue], "leaf": place.queue not in inner}
        else:
            continue
        states.append(QueueState(*place, **fields))
    return [Gauges(source, at, tuple(states), epoch), *sized]


def _sizes(at: int, size: Extent, gpus: int | None, rows: dict[Place, Amounts], is_stated_empty: bool) -> list[Size]:
    # A queue's limit of 0 is no proof that there are no nodes, while anything is allocated.
    is_idle = not any(row.get("allocated_memory_mib") for row in rows.values())
    if is_stated_empty or (size.memory_mib == 0 and is_idle):
        return [Size(at, 0, 0, gpus=None if gpus is None else 0)]
    known = _known(size)
    return [Size(at, known.cores, known.memory_mib, gpus=gpus)] if any(known) else []


def _rows(best_first: Sequence[Reading]) -> dict[Place, Amounts]:
    rows: dict[Place, Amounts] = {}
    for reading in best_first:
        for place, row in reading.rows.items():
            known: Amounts = {name: value for name, value in row.items() if value is not None}
            rows[place] = known | rows.get(place, {})
    return rows


def _fill_from_used(rows: dict[Place, Amounts], tree: Reading) -> None:
    """What an old Capacity scheduler calls used counts as allocated, unless it is known to hold reservations."""
    for place, used in tree.used.items():
        reserved = [
            rows[at].get(f"reserved_{unit}") for at in (place, Place()) for unit in ("containers", "memory_mib")
        ]
        if used.memory_mib == 0 or 0 in reserved or not any(reserved):
            rows[place] = named("allocated", used) | rows[place]


def _total(partition: str | None, best_first: Sequence[Reading], nodes: Reading) -> Extent:
    if nodes.totals and partition not in nodes.totals:
        return Extent(0, 0)
    found = _first(reading.totals.get(partition, Extent()) for reading in best_first)
    return Extent(0, 0) if found.memory_mib == 0 else found


def _first(extents: Iterable[Extent]) -> Extent:
    columns = zip(*extents, strict=True)
    return Extent(*(next((value for value in column if value is not None), None) for column in columns))


def _known(size: Extent) -> Extent:
    """Without nodes there is no size to be a share of."""
    return Extent(size.cores or None, size.memory_mib or None)
