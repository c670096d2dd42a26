"""How long a cluster was full, and what was waiting then."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...model.enums import Interval
from ...model.errors import Code, Problem
from ...model.questions import WarningCode
from ...model.time import clock
from ...model.time.intervals import TimeRange, merged
from ...model.time.spans import Span
from ...store.engines.engine import Row, Values
from ...store.rollup.slices import COUNTED, LAST_ATTEMPT, lives_in
from ..doubts.warnings import doubts_of_cluster, finding_warnings, gap_warnings
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from . import occupancy
from .answers import SaturationReport, SaturationRow
from .timeline import QUEUED, Part, Timeline
from .weights import Totals, added, mean, mean_sql

# Pieces are added up by these first, which leaves few rows for the conditions of the sums below.
_KINDS = "bucket, rebuilt, lacking, unsized, is_full, waiting"
_AMOUNTS = {
    "ms": "sum(ms)",
    "waiting_jobs_max": "max(waiting_jobs)",
    **{key: sql for name in ("used", *QUEUED) for key, sql in mean_sql(name).items()},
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
    **{key: f"sum(CASE WHEN is_full THEN {key} END)" for name in QUEUED for key in mean_sql(name)},
}
# About the time between two samples.
_CELL_MS = 60_000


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
        self._timeline = Timeline(query, question.cluster, question.partition, question.during, question.interval)
        self.plan = self._timeline.plan

    def sums(self) -> dict[int, list[Totals]]:
        sums: dict[int, list[Totals]] = defaultdict(list)
        for part in self._timeline.parts():
            judged, waits = self._judged(part), occupancy.WAITS if part.has_waits else ()
            amounts = _AMOUNTS | {name: f"sum({name})" for name in waits}
            wanted = _SUMS | {name: f"sum(CASE WHEN is_full THEN {name} END)" for name in waits}
            kinds = f"""SELECT {_KINDS}, {", ".join(f"{sql} AS {name}" for name, sql in amounts.items())}
                FROM {judged} AS time_slice GROUP BY {_KINDS}"""
            sql = f"SELECT bucket, {', '.join(wanted.values())} FROM ({kinds}) AS kind GROUP BY bucket"
            found = {index: dict(zip(wanted, row, strict=True)) for index, *row in part.session.rows(sql, part.values)}
            if not part.has_waits and any(totals["full_ms"] for totals in found.values()):
                for index, *row in self._waits(judged, part.values):
                    found[index].update(zip(occupancy.WAITS, row, strict=True))
            for index, totals in found.items():
                sums[index].append(totals)
        return sums

    def _judged(self, part: Part) -> str:
        used = occupancy.used(self._query.settings.cluster(self._cluster).enforces_cores)
        return f"""(SELECT *, high - low AS ms,
                used IS NULL AND needs_size AND (total_cores IS NULL OR NOT lacking) AS unsized,
                used >= {part.values.bind(self._question.threshold)}::double precision AS is_full,
                greatest({", ".join(QUEUED)}) > 0 AS waiting
            FROM (SELECT *, {used} AS used FROM {part.slices} AS part) AS time_slice)"""

    def _waits(self, judged: str, values: Values) -> list[Row]:
        """By bucket, the waits of the jobs that were submitted while it was full."""
        logs, session = [source for source in self.plan.sources if source.views is None], self.plan.session
        if not (shifts := [(str(source.origin), *times) for source in logs for times in source.answers]):
            return []
        since, until = min(shift[1] for shift in shifts), max(shift[2] for shift in shifts)
        jobs = f"""(SELECT submitted_at, wait_ms FROM runs
            JOIN {values.table("origin text, since bigint, until bigint", shifts)} AS shift
                ON shift.origin = runs.origin AND submitted_at >= since AND submitted_at < until
            WHERE cluster = {values.bind(self._cluster)} AND {COUNTED} AND forwarded_to IS NULL
                AND wait_ms IS NOT NULL AND {LAST_ATTEMPT} AND {lives_in(since, until)}
                AND submitted_at >= {since} AND submitted_at < {until})"""
        # Matching by cells of time first makes it a join on equality.
        cells = session.series(f"low / {_CELL_MS}", f"(high - 1) / {_CELL_MS}")
        return session.rows(
            f"""SELECT bucket, sum(wait_ms), count(*) FROM {jobs} AS job
            JOIN (SELECT bucket, low, high, {cells} AS cell FROM {judged} AS time_slice WHERE is_full) AS time_slice
                ON cell = submitted_at / {_CELL_MS} AND submitted_at >= low AND submitted_at < high
            GROUP BY bucket""",
            values,
        )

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
        if self._question.partition and not self._timeline.sampled:
            yield from self._timeline.samples.unknown_name()
        if plan.span is None:
            yield warning(
                WarningCode.NO_DATA, f"{cluster} has neither samples nor job records for this question.", cluster
            )
            return
        yield from gap_warnings(
            self._query, cluster, merged(self._timeline.sampled + plan.covered[cluster]), plan.bounds, plan.span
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
        if self._timeline.rebuilt:
            rebuilt = {source.origin: times for source, times in self._timeline.rebuilt}
            yield from doubts_of_cluster(plan, cluster, plan.span, rebuilt)
            yield from finding_warnings(self._query, [cluster], plan.bounds)
