"""What a row of `usage` is measured against."""

from collections.abc import Collection, Iterator
from functools import cache, partial

from ..model.dimensions import Dimension
from ..model.questions import WarningCode
from ..model.time.intervals import TimeRange, clipped
from ..model.time.spans import EARLIEST, LATEST
from .billing.misspellings import known_names
from .query import cluster_size
from .query.answers import AnswerWarning, warning
from .query.context import describe_times
from .query.measures import CAPACITIES
from .query.plan import Plan


class Capacities:
    def __init__(self, plan: Plan, sums: Collection[str]) -> None:
        self._plan = plan
        self.wanted = {name: resource for name, resource in CAPACITIES.items() if name in sums}
        self._answered = {name: plan.answered(name) for name in plan.covered}
        self._sized_queues = cache(partial(cluster_size.sized_queues, plan.query))
        self._queues = cache(partial(known_names, plan.query, dimension=Dimension.QUEUE))
        self._steps = cache(self._find_steps)

    def of_row(self, clusters: frozenset[str], queue: str | None, time: TimeRange) -> dict[str, int | None]:
        """Times their covered time. `queue` is the row's, if it has just one."""
        found: dict[str, int | None] = {}
        for name, resource in self.wanted.items():
            parts: list[int] = []
            for cluster, steps in self._steps(clusters, queue, resource).items():
                since = max(time[0], self._plan.capacity(cluster, resource).since)
                if since < time[1] and (times := clipped(self._answered[cluster], since, time[1])):
                    parts.append(steps.over(times))
            found[name] = sum(parts) if parts else None
        return found

    def _find_steps(self, clusters: frozenset[str], queue: str | None, resource: str) -> dict[str, cluster_size.Steps]:
        whole = {cluster: self._plan.capacity(cluster, resource) for cluster in clusters}
        own = {
            cluster: steps
            for cluster in clusters
            if queue
            and queue in self._sized_queues(cluster)
            and (steps := self._plan.capacity(cluster, resource, queue)).starts
        }
        if not own:
            return whole
        # A cluster that has no such queue adds nothing to what the queue could have used.
        others = {cluster: whole[cluster] for cluster in clusters - own.keys() if queue in self._queues((cluster,))}
        return others | {cluster: whole[cluster].then(steps) for cluster, steps in own.items()}

    def warnings(self) -> Iterator[AnswerWarning]:
        plan = self._plan
        for resource in self.wanted.values():
            known = plan.sized_since(resource)
            for cluster, answered in self._answered.items():
                if unsized := clipped(answered, EARLIEST, known.get(cluster, LATEST)):
                    what = "capacity" if resource == cluster_size.CORES else "number of GPUs"
                    yield warning(
                        WarningCode.UNKNOWN_CAPACITY,
                        f"The {what} of {cluster} is not known for {describe_times(unsized, plan.zone)}. Add "
                        f"capacity = [{{ since = DATE, {resource} = N }}] under [clusters.{cluster}] in the settings.",
                        cluster,
                    )
