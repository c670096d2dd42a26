"""How long a cluster was full, and what was waiting then."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.errors import Code, Problem
from ...model.questions import Filter, WarningCode
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, merged, without
from ...model.time.spans import Span
from ...store.engines.engine import Values
from ...store.rollup.slices import COUNTED, LAST_ATTEMPT
from ..doubts.warnings import doubts_of_cluster, finding_warnings, gap_warnings
from ..query import cluster_size
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from ..query.coverage import WHOLE_JOBS
from ..query.filters import RowFilter
from ..query.plan import Plan
from . import occupancy
from .answers import SaturationReport, SaturationRow
from .sampling import Samples, in_turn, laid_over, segments
from .weights import Totals, added, mean, mean_sql

_QUEUED = ("waiting_jobs", "pending_cores", "pending_memory_mib", "pending_containers")
# Pieces are added up by these first, which leaves few rows for the conditions of the sums below.
_KINDS = "bucket, rebuilt, lacking, unsized, is_full, waiting"
_AMOUNTS = {
    "ms": "sum(ms)",
    "waiting_jobs_max": "max(waiting_jobs)",
    **{key: sql for name in ("used", *_QUEUED) for key, sql in mean_sql(name).items()},
}
_SUMS = {
    "observed_ms": "sum(ms)",
    "rebuilt_ms": "sum(CASE WHEN rebuilt THEN ms END)",
    "lacking_ms": "sum(CASE WHEN lacking THEN ms END)",
    "full_ms": "sum(CASE WHEN is_full THEN ms WHEN NOT is_full THEN 0 END)",
    "waiting_ms": "sum(CASE WHEN waiting THEN ms WHEN NOT waiting THEN 0 END)",
    "blocked_ms": """sum(CASE WHEN is_full IS NULL OR waiting IS NULL THEN NULL
        WHEN waiting AND NOT is_full THEN ms ELSE 0 END)""",
    "unsized_ms": "sum(CASE WHEN unsized THEN ms END)",
    "waiting_jobs_max": "max(CASE WHEN is_full THEN waiting_jobs_max END)",
    **{key: f"sum({key})" for key in mean_sql("used")},
    **{key: f"sum(CASE WHEN is_full THEN {key} END)" for name in _QUEUED for key in mean_sql(name)},
}
# A suspended job may have lent its cores to the one that preempted it.
_BLOCKED = "greatest(0, least(coalesce(blocked_cores, 0), coalesce(total_cores, size_cores) - busy_cores))"
# A log covers today to its end, so an answer that reaches past now ages by itself.
_OPEN_DAY_MS = 60_000
_MINUTE = 60_000


@dataclass(frozen=True)
class Question:
    cluster: str
    partition: str | None = None
    during: Span = field(default_factory=Span)
    interval: Interval = Interval.DAY
    threshold: float = 0.95


def saturation(query: QueryContext, question: Question) -> SaturationReport:
    if not 0 < question.threshold <= 1:
        raise Problem(Code.INVALID_ARGUMENT, "threshold is a fraction above 0 and at most 1: for 95 %, give 0.95.")
    query.whole_clusters("saturation", question.cluster)
    report = _Report(query, question)
    sums = report.sums()
    by_bucket = [added(sums[index]) for index in query.deadline.watching(range(len(report.plan.buckets)))]
    total = added(by_bucket)
    return SaturationReport(
        rows=(report.row(totals, bucket) for totals, bucket in zip(by_bucket, report.plan.buckets, strict=True)),
        total=report.row(total, report.plan.span),
        warnings=list(report.warnings(total)),
    )


class _Report:
    def __init__(self, query: QueryContext, question: Question) -> None:
        self._query, self._question, self._cluster = query, question, question.cluster
        bounds = query.bounds(question.during)
        self._samples = Samples(query, self._cluster, None, question.partition, bounds)
        feeds = self._samples.feeds(
            [*_QUEUED, "total_memory_mib", "total_cores", "allocated_memory_mib", "allocated_cores", "enforces_cores"]
        )
        # Of replies that were imported one by one, only the scheduler's has the policy. It holds for the others too.
        reach, saying = self._samples.longest, (feed for feed in feeds if "enforces_cores" in feed.knows)
        self._enforced = merged((since - reach, until + reach) for feed in saying for since, until in feed.observed)
        self._turns = in_turn(feed for feed in feeds if feed.knows & {"allocated_memory_mib", "allocated_cores"})
        self._sampled = merged(part for _, times in self._turns for part in times)
        # Job records do not name a partition.
        origins = set[Origin]() if question.partition else set(Origin) - {WHOLE_JOBS}
        row_filter = RowFilter(query, Filter({Dimension.CLUSTER: (self._cluster,)}))
        self.plan = Plan(query, row_filter, bounds, question.interval, (), origins, self._sampled)
        unsampled = [(source, without(source.covered, self._sampled)) for source in self.plan.sources]
        if any(times and times[-1][1] > query.now for _, times in unsampled):
            query.expires(query.now + _OPEN_DAY_MS)
        self._rebuilt = [(source, past) for source, times in unsampled if (past := clipped(times, 0, query.now))]

    def sums(self) -> dict[int, list[Totals]]:
        values, settings = Values(), self._query.settings.cluster(self._cluster)
        parts: list[str] = []
        for feed, times in self._turns:
            sized = bool(feed.knows & {"total_cores", "total_memory_mib"})
            states = self._samples.states(feed, values)
            enforced = [] if "enforces_cores" in feed.knows else self._enforced
            parts.append(self._pieces(occupancy.sampled(states, sized), times, not sized, False, enforced, values))
        for source, times in self._rebuilt:
            build = occupancy.from_runs if source.views is None else occupancy.from_slots
            parts.append(self._pieces(build(source, times, values), times, True, True, [], values))
        sums: dict[int, list[Totals]] = defaultdict(list)
        if not parts:
            return sums

        time_slice = f"""SELECT bucket, low, high, rebuilt, lacking, used, {", ".join(_QUEUED)},
                used IS NULL AND needs_size AND (total_cores IS NULL OR NOT lacking) AS unsized,
                used >= {values.bind(self._question.threshold)}::double precision AS is_full,
                greatest({", ".join(_QUEUED)}) > 0 AS waiting
            FROM (SELECT *, {occupancy.used(settings.enforces_cores)} AS used
                FROM ({" UNION ALL ".join(parts)}) AS part) AS time_slice"""
        for index, *row in self.plan.session.rows(
            f"""WITH time_slice AS MATERIALIZED ({time_slice})
            SELECT * FROM (SELECT bucket, {", ".join(f"{sql} AS {name}" for name, sql in _SUMS.items())}
                FROM (
                    SELECT {_KINDS}, {", ".join(f"{sql} AS {name}" for name, sql in _AMOUNTS.items())}
                    FROM (SELECT *, high - low AS ms FROM time_slice) AS time_slice GROUP BY {_KINDS}
                ) AS kind GROUP BY bucket) AS sums
            LEFT JOIN ({self._waits(values)}) AS waits USING (bucket)""",
            values,
        ):
            sums[index].append(dict(zip((*_SUMS, "wait_ms", "waits"), row, strict=True)))
        return sums

    def _pieces(
        self, states: str, times: Intervals, needs_size: bool, rebuilt: bool, enforced: Intervals, values: Values
    ) -> str:
        """States that carry no totals are measured against the cluster's capacity at the time."""
        known = needs_size and not self._question.partition
        sizes = [
            cluster_size.sizes(self._query, self._cluster, self.plan.bounds.until, what) if known else []
            for what in cluster_size.RESOURCES
        ]
        cuts = {*(since for steps in sizes for since, _, _ in steps), *(edge for part in enforced for edge in part)}
        rows = [
            (
                *part,
                *(next((size for since, until, size in steps if since <= part[0] < until), None) for steps in sizes),
                bool(clipped(enforced, *part[:2])) or None,
            )
            for part in segments(times, self.plan.buckets, cuts)
        ]
        columns = "bucket integer, size_cores bigint, size_memory bigint, enforced boolean"
        slices = laid_over(self._query, states, columns, rows, values)
        return f"""SELECT bucket, low, high, {rebuilt} AS rebuilt, {needs_size} AS needs_size, lacking,
            busy_cores + {_BLOCKED} AS busy_cores, coalesce(total_cores, size_cores) AS total_cores,
            coalesce(enforces_cores, enforced) AS enforces_cores,
            busy_memory, coalesce(total_memory_mib, size_memory) AS total_memory, {", ".join(_QUEUED)}
            FROM {slices} AS time_slice"""

    def _waits(self, values: Values) -> str:
        """The waits of the jobs that were submitted while it was full."""
        logs = [source for source in self.plan.sources if source.views is None]
        shifts = [(str(source.origin), *part) for source in logs for part in source.answers]
        if not shifts or self.plan.span is None:
            return "SELECT 0 AS bucket, NULL::bigint AS wait_ms, NULL::bigint AS waits"
        # Matching by the minute first makes it a join on equality.
        minutes = self.plan.session.series(f"low / {_MINUTE}", f"(high - 1) / {_MINUTE}")
        return f"""SELECT bucket, sum(wait_ms) AS wait_ms, count(*) AS waits FROM (
                SELECT submitted_at, wait_ms FROM runs
                JOIN {values.table("origin text, since bigint, until bigint", shifts)} AS shift
                    ON shift.origin = runs.origin AND submitted_at >= since AND submitted_at < until
                WHERE cluster = {values.bind(self._cluster)} AND {COUNTED} AND forwarded_to IS NULL
                    AND wait_ms IS NOT NULL AND {LAST_ATTEMPT}
                    AND submitted_at >= {self.plan.span[0]} AND submitted_at < {self.plan.span[1]}
            ) AS job JOIN (SELECT bucket, low, high, {minutes} AS cell FROM time_slice WHERE is_full) AS time_slice
                ON cell = submitted_at / {_MINUTE} AND submitted_at >= low AND submitted_at < high
            GROUP BY bucket"""

    def row(self, totals: Totals, time: TimeRange | None) -> SaturationRow:
        def hours(name: str) -> float | None:
            return totals[name] / clock.HOUR if name in totals else None

        return SaturationRow(
            start=clock.local(time[0], self.plan.zone) if time else None,
            end=clock.local(time[1], self.plan.zone) if time else None,
            reconstructed="rebuilt_ms" in totals,
            hours_observed=hours("observed_ms") or 0.0,
            hours_full=hours("full_ms"),
            hours_waiting=hours("waiting_ms"),
            hours_waiting_not_full=hours("blocked_ms"),
            utilization=mean(totals, "used"),
            waiting_jobs_when_full_mean=mean(totals, "waiting_jobs"),
            waiting_jobs_when_full_max=totals.get("waiting_jobs_max"),
            waiting_cores_when_full_mean=mean(totals, "pending_cores"),
            waiting_memory_mib_when_full_mean=mean(totals, "pending_memory_mib"),
            waiting_containers_when_full_mean=mean(totals, "pending_containers"),
            wait_seconds_when_full_mean=totals["wait_ms"] / totals["waits"] / 1000 if totals.get("waits") else None,
        )

    def warnings(self, total: Totals) -> Iterator[AnswerWarning]:
        plan, cluster = self.plan, self._cluster
        if self._question.partition and not self._turns:
            yield from self._samples.unknown_name()
        if plan.span is None:
            yield warning(
                WarningCode.NO_DATA, f"{cluster} has neither samples nor job records for this question.", cluster
            )
            return
        yield from gap_warnings(
            self._query, cluster, merged(self._sampled + plan.covered[cluster]), plan.bounds, plan.span
        )
        if total.get("unsized_ms"):
            yield warning(
                WarningCode.UNKNOWN_CAPACITY,
                f"The capacity of {cluster} is not known for {total['unsized_ms'] / clock.HOUR:,.1f} hours of the "
                "span, so neither is whether it was full. Add capacity = [{ since = DATE, cores = N }] under "
                f"[clusters.{cluster}] in the settings; for YARN, with memory_gib = N.",
                cluster,
            )
        if total.get("lacking_ms"):
            message = (
                f"Some job records of {cluster} do not say what the job held or asked for, or how long it waited, "
                "so what was rebuilt covers the others alone."
            )
            yield warning(WarningCode.PARTIAL_MEASURE, message, cluster)
        if self._rebuilt:
            rebuilt = {source.origin: times for source, times in self._rebuilt}
            yield from doubts_of_cluster(plan, cluster, plan.span, rebuilt)
            yield from finding_warnings(self._query, [cluster], plan.bounds)
