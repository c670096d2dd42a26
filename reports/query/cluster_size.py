"""How large a cluster was, and when: from its settings, else as its scheduler reported."""

from itertools import pairwise

from ...model.enums import Interval
from ...model.time import clock
from ...model.time.spans import EARLIEST, LATEST
from .context import QueryContext

CORES, MEMORY = RESOURCES = ("cores", "memory_mib")


def sizes(
    query: QueryContext, cluster: str, until: int | None = None, resource: str = CORES
) -> list[tuple[int, int, int]]:
    """(since, until, size), in order, and right up to `until`. Before the first, the size is unknown."""
    steps = sorted(
        (EARLIEST if step.since is None else clock.midnight(step.since, query.zone), size)
        for step in query.settings.cluster(cluster).capacity
        if (size := step.cores if resource == CORES else step.memory_gib and step.memory_gib * 1024) is not None
    )
    if (before := min(steps[0][0] if steps else LATEST, until or LATEST)) > EARLIEST:
        steps = [step for step in _reported(query, cluster, before, resource) if step[0] < before] + steps
    return [(since, until, size) for (since, size), (until, _) in pairwise([*steps, (LATEST, 0)])]


def _reported(query: QueryContext, cluster: str, before: int, resource: str) -> list[tuple[int, int]]:
    """The most that was up on each reporting day, which stands until the next day that was sampled."""
    largest: dict[int, int] = {}
    for size, first, last in query.store.records([cluster], None, before).rows(
        f"""SELECT size, min(sampled_at), max(sampled_at) FROM (
            SELECT sampled_at, {resource} AS size, row_number() OVER (ORDER BY sampled_at, {resource})
                - row_number() OVER (PARTITION BY {resource} ORDER BY sampled_at) AS island
            FROM sizes WHERE cluster = $cluster AND queue IS NULL AND {resource} > 0 AND sampled_at < {before + 2 * clock.DAY}
        ) AS seen GROUP BY size, island""",
        {"cluster": cluster},
    ):
        for day, _ in clock.buckets(*clock.whole_days(first, last + 1, query.zone), Interval.DAY, query.zone):
            largest[day] = max(size, largest.get(day, 0))
    days = sorted(largest.items())
    return days[:1] + [day for earlier, day in pairwise(days) if day[1] != earlier[1]]
