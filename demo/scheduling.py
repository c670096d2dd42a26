"""A first-come, first-served scheduler. Times here are Unix seconds."""

from collections.abc import Iterable, Iterator
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from ..model.enums import Result
from .workload import Job

# Pairs of a node's index and the cores taken on it.
Placement = tuple[tuple[int, int], ...]

_DISPATCH_SECONDS = 3


class Attempt(NamedTuple):
    number: int
    job: Job
    result: Result
    started: int | None = None
    ended: int | None = None
    placement: Placement = ()


class _Nodes:
    def __init__(self, nodes: int, cores_per_node: int) -> None:
        self._free = [cores_per_node] * nodes
        self._running: list[tuple[int, Placement]] = []

    def wait_for(self, cores: int, clock: int) -> int:
        """The first moment from `clock` on with so many cores free."""
        while self._running and (self._running[0][0] <= clock or sum(self._free) < cores):
            ended, placement = heappop(self._running)
            clock = max(clock, ended)
            for node, taken in placement:
                self._free[node] += taken
        return clock

    def take(self, cores: int, until: int) -> Placement:
        placement: list[tuple[int, int]] = []
        while cores:
            fitting = [free for free in self._free if free >= cores]
            node = self._free.index(min(fitting) if fitting else max(self._free))
            taken = min(cores, self._free[node])
            self._free[node] -= taken
            cores -= taken
            placement.append((node, taken))
        heappush(self._running, (until, tuple(placement)))
        return tuple(placement)


def attempts(jobs: Iterable[Job], nodes: int, cores_per_node: int, now: int) -> Iterator[Attempt]:
    """What has become of the jobs by `now`. They are numbered from 1, in the order of their submission."""
    machine = _Nodes(nodes, cores_per_node)
    in_order = sorted(jobs, key=lambda job: job.submitted)
    queue = [(job.submitted, number, job) for number, job in enumerate(in_order, start=1)]
    heapify(queue)
    clock = 0
    while queue:
        queued, number, job = heappop(queue)
        if job.abandoned <= min(clock, now):
            yield Attempt(number, job, Result.CANCELLED, ended=job.abandoned)
            continue

        clock = machine.wait_for(job.cores, max(clock, queued + _DISPATCH_SECONDS))
        if clock >= now:
            yield Attempt(number, job, Result.WAITING)
            continue

        ended = clock + job.seconds
        placement = machine.take(job.cores, until=ended)
        if ended > now:
            yield Attempt(number, job, Result.RUNNING, clock, None, placement)
            continue

        yield Attempt(number, job, job.result, clock, ended, placement)
        if job.result is Result.REQUEUED:
            heappush(queue, (ended, number, job._replace(result=Result.COMPLETED, abandoned=now + 1)))
