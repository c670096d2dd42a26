"""What a cluster held and what waited, moment by moment: from samples, and else rebuilt from its records."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.questions import Filter
from ...model.schedulers import Origin
from ...model.time.intervals import Intervals, TimeRange, clipped, merged, without
from ...model.time.spans import LATEST, Span
from ...store.engines.engine import Row, Session, Values, mib_for_a_part
from ..query import cluster_size
from ..query.context import QueryContext
from ..query.coverage import WHOLE_JOBS
from ..query.filters import RowFilter
from ..query.plan import Plan, Source
from . import occupancy
from .lives import lives
from .sampling import Samples, in_turn, laid_over, segments
from .windows import windows

QUEUED = ("waiting_jobs", "pending_cores", "pending_memory_mib", "pending_containers")
# A suspended job may have lent its cores to the one that preempted it.
_BLOCKED = "greatest(0, least(coalesce(blocked_cores, 0), coalesce(total_cores, size_cores) - busy_cores))"
# A log covers today to its end, so an answer that reaches past now ages by itself.
_OPEN_DAY_MS = 60_000
_TAGS = "bucket integer, size_cores bigint, size_memory bigint, enforced boolean, recorded boolean"


class Part(NamedTuple):
    # Where its SQL runs: in the store, or beside it.
    session: Session
    # Stretches from `low` to `high`, each within a bucket, in which nothing changes.
    slices: str
    values: Values
    # Whether each has `occupancy.WAITS`.
    has_waits: bool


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
        """Together they hold each moment once. Rebuilding takes memory, so it goes window by window."""
        session, values = self.plan.session, Values()
        if self.plan.span and (stored := list(self._stored(self.plan.span, values))):
            yield Part(session, f"({' UNION ALL '.join(stored)})", values, has_waits=False)
        for source, times in self.rebuilt:
            if source.views is None:
                yield from self._from_runs(source, times)

    def _from_runs(self, source: Source, times: Intervals, in_seconds: bool = True) -> Iterator[Part]:
        from . import sweep  # slow to import

        session, log = self.plan.session, self.plan.coverage[self._cluster].logs[source.origin]
        ends, memory_mib = {day: count for day, (count, _) in log.days.items()}, mib_for_a_part(session)
        for window in windows(times, ends, memory_mib, in_seconds):
            rows = self._segments(window.times, True, [])
            runs = lives(session, source, window.times, all_fit=not window.is_dense)
            try:
                levels = sweep.levels(runs, source.origin, [row[:2] for row in rows], window.is_dense, memory_mib)
            except sweep.DoesNotFit:
                yield from self._from_runs(source, clipped(times, window.times[0][0], LATEST), in_seconds=False)
                return
            values = Values()
            tags = values.table(f"segment bigint, {_TAGS}", [(number, *row[2:]) for number, row in enumerate(rows)])
            slices = f"(SELECT * FROM {occupancy.rebuilt('levels')} AS level JOIN {tags} AS tags USING (segment))"
            with session.local() as local:
                local.stage("levels", levels)
                yield Part(local, f"({_measured(slices, True, True, *occupancy.WAITS)})", values, has_waits=True)

    def _stored(self, span: TimeRange, values: Values) -> Iterator[str]:
        """Samples and profiles."""
        for feed, observed in self._turns:
            if times := clipped(observed, *span):
                sized = bool(feed.knows & {"total_cores", "total_memory_mib"})
                states = occupancy.sampled(self.samples.states(feed, values), sized)
                enforced = [] if "enforces_cores" in feed.knows else self._enforced
                yield self._cut(states, times, not sized, False, enforced, values)
        for source, unsampled in self.rebuilt:
            if source.views is not None and (times := clipped(unsampled, *span)):
                yield self._cut(occupancy.from_slots(source, times, values), times, True, True, [], values)

    def _largest(self, resource: str) -> cluster_size.Steps:
        asked = self._cluster, self.plan.bounds.until, resource
        return self._query.once((cluster_size.largest, *asked), lambda: cluster_size.largest(self._query, *asked))

    def _cut(
        self, states: str, times: Intervals, needs_size: bool, rebuilt: bool, enforced: Intervals, values: Values
    ) -> str:
        rows = self._segments(times, needs_size, enforced)
        return _measured(laid_over(self.plan.session.series, states, _TAGS, rows, values), needs_size, rebuilt)

    def _segments(self, times: Intervals, needs_size: bool, enforced: Intervals) -> list[Row]:
        """Each with its tags. States that carry no totals are measured against the cluster's size at the time."""
        sizes = [
            self._largest(what) if needs_size and not self._partition else cluster_size.Steps(())
            for what in (cluster_size.CORES, cluster_size.MEMORY)
        ]
        recorded = self.plan.answered(self._cluster)
        cuts = {
            *(at for steps in sizes for at in steps.starts),
            *(at for part in (*enforced, *recorded) for at in part),
        }
        return [
            (
                *part,
                *(steps.at(part[0]) for steps in sizes),
                bool(clipped(enforced, *part[:2])) or None,
                bool(clipped(recorded, *part[:2])),
            )
            for part in segments(times, self.plan.buckets, cuts)
        ]


def _measured(slices: str, needs_size: bool, rebuilt: bool, *kept: str) -> str:
    return f"""SELECT bucket, low, high, {rebuilt} AS rebuilt, {needs_size} AS needs_size, lacking, recorded,
        busy_cores{"" if rebuilt else " - coalesce(reserved_cores, 0)"} AS allocated_cores,
        busy_cores + {_BLOCKED} AS busy_cores, coalesce(total_cores, size_cores) AS total_cores,
        coalesce(enforces_cores, enforced) AS enforces_cores,
        busy_memory, coalesce(total_memory_mib, size_memory) AS total_memory, {", ".join((*QUEUED, *kept))}
        FROM {slices} AS time_slice"""
