"""What a cluster held and what waited, moment by moment: from samples, and else rebuilt from its records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.questions import Filter
from ...model.schedulers import Origin
from ...model.time.intervals import Intervals, TimeRange, clipped, merged, without
from ...model.time.spans import Span
from ...store.engines.engine import Session, Values, runs_at_once
from ..query import cluster_size
from ..query.context import QueryContext
from ..query.coverage import WHOLE_JOBS
from ..query.filters import RowFilter
from ..query.plan import Plan, Source
from . import occupancy
from .sampling import Samples, in_turn, laid_over, segments

QUEUED = ("waiting_jobs", "pending_cores", "pending_memory_mib", "pending_containers")
# A suspended job may have lent its cores to the one that preempted it.
_BLOCKED = "greatest(0, least(coalesce(blocked_cores, 0), coalesce(total_cores, size_cores) - busy_cores))"
# A log covers today to its end, so an answer that reaches past now ages by itself.
_OPEN_DAY_MS = 60_000
_MINUTE = 60_000
_RUNS_IN_A_MIB = 400


class Part(NamedTuple):
    window: TimeRange
    # Where its SQL runs: in the store, or beside it.
    session: Session
    # Stretches from `low` to `high`, each within a bucket, in which nothing changes.
    slices: str
    values: Values
    # About how long they are.
    step_ms: int


class Timeline:
    def __init__(
        self,
        query: QueryContext,
        cluster: str,
        partition: str | None,
        during: Span,
        interval: Interval,
        also_known: Sequence[TimeRange] = (),
    ) -> None:
        """An open span reaches to the time that is `also_known` too."""
        self._query, self._cluster, self._partition = query, cluster, partition
        bounds = query.bounds(during)
        self.samples = Samples(query, cluster, None, partition, bounds)
        feeds = self.samples.feeds(
            [*QUEUED, "total_memory_mib", "total_cores", "allocated_memory_mib", "allocated_cores", "enforces_cores"]
        )
        # Of replies that were imported one by one, only the scheduler's has the policy. It holds for the others too.
        reach, saying = self.samples.longest, (feed for feed in feeds if "enforces_cores" in feed.knows)
        self._enforced = merged((since - reach, until + reach) for feed in saying for since, until in feed.observed)
        self._turns = in_turn(feed for feed in feeds if feed.knows & {"allocated_memory_mib", "allocated_cores"})
        self.sampled = merged(part for _, times in self._turns for part in times)
        # Job records do not name a partition.
        origins = set[Origin]() if partition else set(Origin) - {WHOLE_JOBS}
        row_filter = RowFilter(query, Filter({Dimension.CLUSTER: (cluster,)}))
        self.plan = Plan(query, row_filter, bounds, interval, (), origins, [*self.sampled, *also_known])
        unsampled = [(source, without(source.covered, self.sampled)) for source in self.plan.sources]
        if any(times and times[-1][1] > query.now for _, times in unsampled):
            query.expires(query.now + _OPEN_DAY_MS)
        self.rebuilt = [(source, past) for source, times in unsampled if (past := clipped(times, 0, query.now))]

    def parts(self) -> Iterator[Part]:
        """Together they hold each moment once. Rebuilding takes memory for each run, so it goes window by window."""
        session, values = self.plan.session, Values()
        if self.plan.span and (stored := list(self._stored(self.plan.span, values))):
            yield Part(self.plan.span, session, f"({' UNION ALL '.join(stored)})", values, _MINUTE)
        for window in pairwise(self._edges()):
            for source, unsampled in self.rebuilt:
                if source.views is None and (times := clipped(unsampled, *window)):
                    yield from self._from_runs(source, times)

    def _from_runs(self, source: Source, times: Intervals) -> Iterator[Part]:
        from . import sweep  # slow to import

        levels, values = sweep.levels(self.plan.session, source, times), Values()
        since, until = times[0][0], times[-1][1]
        with self.plan.session.local() as local:
            local.stage("levels", levels)
            slices = self._cut(local, occupancy.rebuilt("levels"), times, True, True, [], values)
            yield Part((since, until), local, f"({slices})", values, ceil((until - since) / len(levels)))

    def _edges(self) -> list[int]:
        if self.plan.span is None:
            return []
        ends, logs = Counter[TimeRange](), self.plan.coverage[self._cluster].logs
        for source, times in (each for each in self.rebuilt if each[0].views is None):
            ends.update({day: count for day, (count, _) in logs[source.origin].days.items() if clipped(times, *day)})
        edges, taken, most = set(self.plan.span), 0, runs_at_once(self.plan.session, _RUNS_IN_A_MIB)
        for (since, until), count in sorted(ends.items()):
            if taken + count > most:
                edges.update(range(since, until, ceil((until - since) / max(1, ceil(count / most)))))
                taken = 0
            taken += count
        return sorted(edge for edge in edges if self.plan.span[0] <= edge <= self.plan.span[1])

    def _stored(self, span: TimeRange, values: Values) -> Iterator[str]:
        """Samples and profiles."""
        session = self.plan.session
        for feed, observed in self._turns:
            if times := clipped(observed, *span):
                sized = bool(feed.knows & {"total_cores", "total_memory_mib"})
                states = occupancy.sampled(self.samples.states(feed, values), sized)
                enforced = [] if "enforces_cores" in feed.knows else self._enforced
                yield self._cut(session, states, times, not sized, False, enforced, values)
        for source, unsampled in self.rebuilt:
            if source.views is not None and (times := clipped(unsampled, *span)):
                yield self._cut(session, occupancy.from_slots(source, times, values), times, True, True, [], values)

    def _largest(self, resource: str) -> cluster_size.Steps:
        asked = self._cluster, self.plan.bounds.until, resource
        return self._query.once((cluster_size.largest, *asked), lambda: cluster_size.largest(self._query, *asked))

    def _cut(
        self,
        session: Session,
        states: str,
        times: Intervals,
        needs_size: bool,
        rebuilt: bool,
        enforced: Intervals,
        values: Values,
    ) -> str:
        """States that carry no totals are measured against the cluster's size at the time."""
        sizes = [
            self._largest(what) if needs_size and not self._partition else cluster_size.Steps(())
            for what in (cluster_size.CORES, cluster_size.MEMORY)
        ]
        recorded = self.plan.answered(self._cluster)
        cuts = {
            *(at for steps in sizes for at in steps.starts),
            *(at for part in (*enforced, *recorded) for at in part),
        }
        rows = [
            (
                *part,
                *(steps.at(part[0]) for steps in sizes),
                bool(clipped(enforced, *part[:2])) or None,
                bool(clipped(recorded, *part[:2])),
            )
            for part in segments(times, self.plan.buckets, cuts)
        ]
        columns = "bucket integer, size_cores bigint, size_memory bigint, enforced boolean, recorded boolean"
        slices = laid_over(session.series, states, columns, rows, values)
        return f"""SELECT bucket, low, high, {rebuilt} AS rebuilt, {needs_size} AS needs_size, lacking, recorded,
            busy_cores{"" if rebuilt else " - coalesce(reserved_cores, 0)"} AS allocated_cores,
            busy_cores + {_BLOCKED} AS busy_cores, coalesce(total_cores, size_cores) AS total_cores,
            coalesce(enforces_cores, enforced) AS enforces_cores,
            busy_memory, coalesce(total_memory_mib, size_memory) AS total_memory, {", ".join(QUEUED)}
            FROM {slices} AS time_slice"""
