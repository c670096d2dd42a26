"""Where a cluster's core time went: to jobs, to nothing, or to hosts that were down."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...model.enums import Interval
from ...model.questions import WarningCode
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, common, length, merged, without
from ...model.time.spans import Span
from ..doubts.capacity import SAMPLING_ERROR
from ..doubts.warnings import gap_warnings, plan_warnings
from ..query.aggregate import Aggregation
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext, describe_times
from .answers import AvailabilityReport, AvailabilityRow
from .down_time import DownTime
from .timeline import QUEUED, Timeline
from .weights import Totals, added


class _Parts(NamedTuple):
    """In core-milliseconds, but for the first."""

    observed_ms: int
    allocated: float | None
    idle: float | None
    idle_while_waiting: float | None
    down: float | None


def availability(query: QueryContext, cluster: str, during: Span, interval: Interval) -> AvailabilityReport:
    query.whole_clusters("availability", cluster)
    report = _Report(query, cluster, during, interval)
    buckets = report.plan.buckets
    parts = [report.parts(index) for index in query.deadline.watching(range(len(buckets)))]
    columns = [[each[place] for each in parts if each[place] is not None] for place in range(len(_Parts._fields))]
    total = _Parts._make(sum(filter(None, known)) if known else None for known in columns)
    return AvailabilityReport(
        rows=map(report.row, parts, buckets),
        total=report.row(total, report.plan.span),
        warnings=list(report.warnings()),
    )


class _Report:
    def __init__(self, query: QueryContext, cluster: str, during: Span, interval: Interval) -> None:
        self._query, self._cluster = query, cluster
        self._down_time = DownTime(query, cluster, query.bounds(during))
        self._timeline = Timeline(query, cluster, None, during, interval, self._down_time.observed)
        plan = self.plan = self._timeline.plan
        self._accounted = merged([*plan.answered(cluster), *self._timeline.sampled])
        self._observed = merged([*self._accounted, *self._down_time.observed])
        # Records are exact, so samples give what was allocated only where there are none.
        cells, _ = Aggregation(plan, (), plan.buckets).add_up(["core_ms"])
        self._recorded = {cell[0]: int(sums["core_ms"] or 0) for cell, sums in cells.items()}
        self._sampled = self._from_timeline()
        self._unsized: Intervals = []
        self._overfull: Intervals = []

    def _from_timeline(self) -> dict[int, list[Totals]]:
        """By bucket: what was allocated in time with no records, and what was free while anything waited."""
        waits = f"greatest({', '.join(QUEUED)}) > 0"
        free = "CASE WHEN total_cores > allocated_cores THEN total_cores - allocated_cores ELSE 0 END"
        sums: dict[int, list[Totals]] = defaultdict(list)
        for part in self._timeline.parts():
            for bucket, unrecorded, while_waiting in part.session.rows(
                f"""SELECT bucket, sum(CASE WHEN NOT recorded THEN allocated_cores * (high - low) END),
                    sum(CASE WHEN {waits} THEN {free} * (high - low) WHEN NOT {waits} THEN 0 END)
                FROM {part.slices} AS time_slice GROUP BY bucket""",
                part.values,
            ):
                sums[bucket].append({"unrecorded": unrecorded, "free_while_waiting": while_waiting})
        return sums

    def parts(self, index: int) -> _Parts:
        bucket, down_time = self.plan.buckets[index], self._down_time
        observed, sampled = clipped(self._observed, *bucket), clipped(down_time.observed, *bucket)
        down = down_time.down.over(sampled) if sampled else None
        if not (accounted := clipped(self._accounted, *bucket)):
            return _Parts(length(observed), None, None, None, down)
        unrecorded, free_while_waiting = map(added(self._sampled[index]).get, ("unrecorded", "free_while_waiting"))
        allocated = self._recorded.get(index, 0) + round(unrecorded or 0)

        unsampled = without(accounted, sampled)
        if unsized := clipped(unsampled, 0, down_time.largest.since):
            self._unsized += unsized
            return _Parts(length(observed), allocated, None, None, down)
        up = down_time.up.over(common(accounted, sampled)) + down_time.largest.over(unsampled)
        if allocated > up * (1 + SAMPLING_ERROR):
            self._overfull.append(bucket)
        free = max(0, up - allocated)
        waiting = None if free_while_waiting is None else min(free, round(free_while_waiting))
        return _Parts(length(observed), allocated, free - (waiting or 0), waiting, down)

    def row(self, parts: _Parts, time: TimeRange | None) -> AvailabilityRow:
        observed, allocated, idle, waiting, down = (None if ms is None else ms / clock.HOUR for ms in parts)
        return AvailabilityRow(
            start=clock.local(time[0], self.plan.zone) if time else None,
            end=clock.local(time[1], self.plan.zone) if time else None,
            hours_observed=observed or 0.0,
            allocated_core_hours=allocated,
            idle_core_hours=idle,
            idle_while_waiting_core_hours=waiting,
            down_core_hours=down,
        )

    def warnings(self) -> Iterator[AnswerWarning]:
        """Ask after all parts."""
        plan, cluster = self.plan, self._cluster
        if plan.span is None:
            message = f"{cluster} has neither samples nor job records for this question."
            yield warning(WarningCode.NO_DATA, message, cluster)
            return
        yield from gap_warnings(self._query, cluster, self._accounted, plan.bounds, plan.span)
        of_records = [each for each in plan_warnings(plan) if each.code != WarningCode.NOT_COVERED.name]
        yield from of_records
        if self._unsized:
            when = describe_times(merged(self._unsized), plan.zone)
            remedy = f"Add capacity = [{{ since = DATE, cores = N }}] under [clusters.{cluster}] in the settings."
            message = f"The size of {cluster} is not known for {when}, so neither is what was idle."
            yield warning(WarningCode.UNKNOWN_CAPACITY, f"{message} {remedy}", cluster)
        unsampled = without(self._observed, self._down_time.observed)
        if self._down_time.observed and length(unsampled) > self._down_time.longest:
            message = f"{cluster} has no samples for {describe_times(unsampled, plan.zone)}."
            yield warning(WarningCode.PARTIAL_MEASURE, f"{message} What was down then counts as idle.", cluster)
        if estimated := self._down_time.estimated:
            yield warning(
                WarningCode.UNKNOWN_CAPACITY,
                f"The samples of {cluster} do not say what was down in {describe_times(estimated, plan.zone)}, so "
                "hosts that were down all day are not counted. "
                f"Add capacity = [{{ cores = N }}] under [clusters.{cluster}] in the settings.",
                cluster,
            )
        if self._overfull and not any(each.code == WarningCode.ABOVE_CAPACITY.name for each in of_records):
            when = describe_times(merged(self._overfull), plan.zone)
            message = f"In {when}, more cores of {cluster} were allocated than were up, so the parts exceed its size."
            yield warning(WarningCode.ABOVE_CAPACITY, message, cluster)
