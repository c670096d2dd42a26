"""How large a cluster or a queue was, and when: from its settings, else as its scheduler reported."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from ...model.enums import Interval
from ...model.settings.declared import Capacity
from ...model.time import clock
from ...model.time.intervals import TimeRange
from ...model.time.spans import EARLIEST, LATEST
from ...store.engines.engine import Values
from .context import QueryContext

CORES, MEMORY, GPUS = "cores", "memory_mib", "gpus"
UP_OR_DOWN = "cores + coalesce(down_cores, 0)"
# From when a size holds, and the size.
Step = tuple[int, int]


class Sampled(NamedTuple):
    """Samples in a row that say the same, and are at most a day apart."""

    first: int
    last: int
    size: int


class Steps:
    """A size over time. Before the first step it is unknown."""

    def __init__(self, steps: Iterable[Step]) -> None:
        # Of two at one moment, the later counts.
        ordered = sorted(dict(steps).items())
        self.starts, self._sizes = [since for since, _ in ordered], [size for _, size in ordered]
        areas = ((until - since) * size for (since, size), (until, _) in pairwise(ordered))
        self._before = list(accumulate(areas, initial=0))
        self.since = self.starts[0] if ordered else LATEST

    def at(self, moment: int) -> int | None:
        return self._sizes[bisect_right(self.starts, moment) - 1] if moment >= self.since else None

    def over(self, times: Iterable[TimeRange]) -> int:
        """The size times the milliseconds for which it is known."""
        return sum(self._up_to(until) - self._up_to(since) for since, until in times)

    def _up_to(self, moment: int) -> int:
        if moment <= self.since:
            return 0
        index = bisect_right(self.starts, moment) - 1
        return self._before[index] + (moment - self.starts[index]) * self._sizes[index]

    def then(self, later: "Steps") -> "Steps":
        """These until the others begin."""
        earlier = (step for step in zip(self.starts, self._sizes, strict=True) if step[0] < later.since)
        return Steps([*earlier, *zip(later.starts, later._sizes, strict=True)])

    def stretches(self) -> list[tuple[int, int, int]]:
        """(since, until, size)."""
        return list(zip(self.starts, [*self.starts[1:], LATEST], self._sizes, strict=False))


def largest(query: QueryContext, cluster: str, until: int | None = None, resource: str = CORES) -> Steps:
    """What it had, down or not: without a setting, the most that was up on each day. Right up to `until`."""
    given = configured(query, cluster, resource)
    return _largest_by_day(query, _sampled(query, cluster, None, resource, min(given.since, until or LATEST))).then(
        given
    )


def capacity(query: QueryContext, cluster: str, until: int | None, resource: str, queue: str | None = None) -> Steps:
    """What it had to give: without a setting, what was up at each moment. Right up to `until`."""
    given = configured(query, cluster, resource, queue)
    # Whether a sample stands on depends on how soon the next one came.
    sampled = _sampled(query, cluster, queue, resource, min(given.since, until + clock.DAY if until else LATEST))
    usual, steps = _largest_by_day(query, sampled), list[Step]()
    for before, own, after in zip([None, *sampled], sampled, [*sampled[1:], None], strict=False):
        first_day, last_day = (clock.whole_days(at, at + 1, query.zone) for at in own[:2])
        steps.append((own.first if before and own.first - before.last <= clock.DAY else first_day[0], own.size))
        # A cluster that was down when it was last seen is not taken to stay so.
        if after is None or after.first - own.last > clock.DAY:
            steps.append((last_day[1], usual.at(own.last) or own.size))
    return Steps(steps).then(given)


def sized_queues(query: QueryContext, cluster: str) -> set[str]:
    sql = "SELECT DISTINCT queue FROM sizes WHERE cluster = $cluster AND queue IS NOT NULL"
    sampled = {queue for (queue,) in query.store.records([cluster]).rows(sql, {"cluster": cluster})}
    return sampled | {step.queue for step in query.settings.cluster(cluster).capacity if step.queue}


def configured(query: QueryContext, cluster: str, resource: str = CORES, queue: str | None = None) -> Steps:
    def size_of(step: Capacity) -> int | None:
        return {MEMORY: step.memory_gib and step.memory_gib * 1024, GPUS: step.gpus}.get(resource, step.cores)

    return Steps(
        (EARLIEST if step.since is None else clock.midnight(step.since, query.zone), size)
        for step in query.settings.cluster(cluster).capacity
        if step.queue == queue and (size := size_of(step)) is not None
    )


def _sampled(query: QueryContext, cluster: str, queue: str | None, resource: str, before: int) -> list[Sampled]:
    if before <= EARLIEST:
        return []
    values, end = Values(cluster=cluster), min(LATEST, clock.whole_days(before - 1, before, query.zone)[1])
    whose = "queue IS NULL" if queue is None else f"queue = {values.bind(queue)}"
    rows = query.store.records([cluster], None, end).rows(
        f"""SELECT min(sampled_at), max(sampled_at), size FROM (
            SELECT *, count(*) FILTER (WHERE is_new) OVER (ORDER BY sampled_at, size) AS island FROM (
                SELECT *, size <> lag(size) OVER line OR sampled_at - lag(sampled_at) OVER line > {clock.DAY} AS is_new
                FROM (SELECT sampled_at, {resource} AS size FROM sizes WHERE cluster = $cluster AND {whose}) AS sample
                WHERE size IS NOT NULL AND sampled_at < {end} WINDOW line AS (ORDER BY sampled_at, size)
            ) AS sample
        ) AS sample GROUP BY size, island ORDER BY 1, 2, 3""",
        values,
    )
    return list(map(Sampled._make, rows))


def _largest_by_day(query: QueryContext, sampled: Sequence[Sampled]) -> Steps:
    """Each stands until the next reporting day on which anything was up."""
    most: dict[int, int] = {}
    for first, last, size in (each for each in sampled if each.size):
        for day, _ in clock.buckets(*clock.whole_days(first, last + 1, query.zone), Interval.DAY, query.zone):
            most[day] = max(size, most.get(day, 0))
    days = sorted(most.items())
    return Steps(days[:1] + [day for earlier, day in pairwise(days) if day[1] != earlier[1]])
