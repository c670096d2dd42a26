"""The queues as last seen, and one queue over time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

from ...model.enums import Interval
from ...model.questions import WarningCode
from ...model.samples import HELD_JOBS, QueueState
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, common, merged
from ...model.time.spans import Bounds, Span
from ...store.engines.engine import Values
from ...store.rollup.slices import Grid
from ...store.tables import gauges
from ..doubts.warnings import gap_warnings
from ..query.answers import warning
from ..query.context import QueryContext
from ..query.plan import buckets_of, span_of
from .answers import Queue, QueueHistory, QueueHistoryRow, QueueList
from .companions import without_held
from .sampling import Samples, in_turn, laid_over, segments
from .weights import Totals, added, mean, mean_sql

_MEANS = (
    *("allocated_memory_mib", "pending_memory_mib", "reserved_memory_mib", "allocated_cores", "pending_cores"),
    *("waiting_jobs", "pending_containers", "running_jobs", "allocated_containers"),
)
_MAXIMA = ("pending_memory_mib", "waiting_jobs")
_SUMS = {
    "observed_ms": "sum(ms)",
    **{key: sql for name in _MEANS for key, sql in mean_sql(name).items()},
    **{f"{name}_max": f"max({name})" for name in _MAXIMA},
}
_SHOWN = [field.name for field in fields(Queue) if field.name in QueueState._fields]
# A source that was sampled this long before the newest describes another time.
_CONTEMPORARY = 900_000


def queues(query: QueryContext, cluster: str | None) -> QueueList:
    clusters = query.whole_clusters("queues", cluster)
    rows = [row for name in clusters for row in _last_seen(query, name)]
    nothing = "No queue has been sampled. Set up collection, or import showq, bqueues or YARN's scheduler reply."
    return QueueList(rows=rows, warnings=[] if rows else [warning(WarningCode.NO_DATA, nothing, cluster)])


def _last_seen(query: QueryContext, cluster: str) -> list[Queue]:
    """What the newest source lacks comes from others of about the same time."""
    samples = gauges.latest(query.store.records([cluster]), cluster)
    latest = [sample for sample in samples if sample[0] != HELD_JOBS and any(queue.queue for queue in sample[2])]
    holds = [(at, state) for source, at, states in samples if source == HELD_JOBS for state in states]
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for _, at, states in latest:
        if at < latest[0][1] - _CONTEMPORARY:
            continue
        held = {state.queue: state for held_at, state in holds if abs(held_at - at) <= _CONTEMPORARY}
        for given in states:
            if given.queue is not None:
                state = without_held(given, held[given.queue]) if given.queue in held else given
                fresh = {"name": given.queue, "seen_at": clock.local(at, query.zone)}
                row = rows.setdefault((given.queue, given.partition or ""), fresh)
                row |= {name: getattr(state, name) for name in _SHOWN if row.get(name) is None}
    return [Queue(cluster=cluster, **rows[key]) for key in sorted(rows)]


def queue_history(
    query: QueryContext, cluster: str, queue: str | None, partition: str | None, during: Span, interval: Interval | None
) -> QueueHistory:
    query.whole_clusters("queueHistory", cluster)
    bounds = query.bounds(during)
    samples = Samples(query, cluster, queue, partition, bounds)
    feeds = samples.feeds([*_MEANS, "containers_allocated"])
    span = span_of(bounds, [part for feed in feeds for part in feed.observed], interval)
    buckets = buckets_of(span, interval, bounds)

    sums: dict[int, list[Totals]] = defaultdict(list)
    for feed, times in in_turn(feeds):
        values = Values()
        slices = laid_over(
            query.store.series, samples.states(feed, values), "bucket integer", segments(times, buckets), values
        )
        sql = f"SELECT bucket, {', '.join(_SUMS.values())} FROM {slices} AS time_slice GROUP BY bucket"
        for index, *row in samples.session.rows(sql, values):
            sums[index].append(dict(zip(_SUMS, row, strict=True)))
    counting = {feed.source: samples.counting(feed) for feed in feeds if "containers_allocated" in feed.knows}
    counted = [replace(feed, observed=common(feed.observed, counting.get(feed.source, []))) for feed in feeds]
    for feed, times in in_turn(counted):
        for index, totals in _containers(samples, feed.source, counting[feed.source], segments(times, buckets)):
            sums[index].append(totals)

    by_bucket = [added(sums[index]) for index in query.deadline.watching(range(len(buckets)))]
    total = added(by_bucket)
    warnings = [] if feeds else samples.unknown_name()
    if span is None:
        warnings.append(warning(WarningCode.NO_DATA, f"{cluster} has no samples for this question.", cluster))
    else:
        warnings += gap_warnings(query, cluster, merged(part for feed in feeds for part in feed.observed), bounds, span)
    if restarts := total.get("restarts"):
        message = f"The counters started again {restarts:,} times. Containers around a restart are an estimate."
        warnings.append(warning(WarningCode.COUNTERS_RESTARTED, message, cluster))
    rows = (_row(totals, bucket, bounds) for totals, bucket in zip(by_bucket, buckets, strict=True))
    return QueueHistory(rows=rows, total=_row(total, span, bounds), warnings=warnings)


def _containers(
    samples: Samples, source: str, counting: Intervals, parts: list[tuple[int, int, int]]
) -> Iterator[tuple[int, Totals]]:
    """A change counts where it was seen, and so does the time that it took, which makes a steady rate exact.

    One that built up while the counters were not read is real, but has no part in a rate.
    """
    values = Values()
    grid = Grid([part[:2] for part in parts], values)
    resumed = {since for since, _ in counting}
    tags = values.table(
        "segment bigint, bucket integer, resumed boolean", [(p[0], p[2], p[0] in resumed) for p in parts]
    )
    for index, watched, ms, allocated, released, restarts in samples.session.rows(
        f"""SELECT bucket, ms IS NOT NULL AND NOT (resumed AND sampled_at = segment), sum(ms),
            sum(allocated), sum(released), count(*) FILTER (WHERE restarted)
        FROM {samples.polls(source, values)} AS poll
        LEFT JOIN {samples.counters(source, counting[0][0], values)} AS change USING (sampled_at)
        JOIN {grid.table} AS grid ON grid.cell = {grid.cell("sampled_at")} AND sampled_at >= lo AND sampled_at < hi
        JOIN {tags} AS tags USING (segment) GROUP BY 1, 2""",
        values,
    ):
        if watched:
            allocated, released = allocated or 0, released or 0
            yield index, {"watched_ms": ms, "watched_allocated": allocated, "watched_released": released}
        yield index, {"allocated": allocated, "released": released, "restarts": restarts}


def _row(totals: Totals, time: TimeRange | None, bounds: Bounds) -> QueueHistoryRow:
    def rate(name: str) -> float | None:
        watched = totals.get("watched_ms")
        return totals[f"watched_{name}"] * 1000 / watched if watched else None

    means: dict[str, Any] = {f"{name}_mean": mean(totals, name) for name in _MEANS}
    return QueueHistoryRow(
        start=clock.local(time[0], bounds.zone) if time else None,
        end=clock.local(time[1], bounds.zone) if time else None,
        hours_observed=totals.get("observed_ms", 0) / clock.HOUR,
        **means,
        pending_memory_mib_max=totals.get("pending_memory_mib_max"),
        waiting_jobs_max=totals.get("waiting_jobs_max"),
        container_allocations=totals.get("allocated"),
        container_releases=totals.get("released"),
        container_allocations_per_second=rate("allocated"),
        container_releases_per_second=rate("released"),
    )
