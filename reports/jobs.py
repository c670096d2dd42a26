"""Whole runs, one by one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import strawberry
from msgspec import Meta, json
from msgspec.structs import asdict

from ..model.questions import Filter, Page
from ..model.records import Live, Run
from ..model.schedulers import Origin, Scheduler
from ..model.settings.prices import PriceList
from ..model.time import clock
from ..model.time.intervals import clipped, merged
from ..model.time.spans import Bounds, Span
from ..store.engines.engine import Row, Values
from ..store.rollup.slices import OVERDUE
from .answers import JOB_NAMES, Job, JobPage, LiveApplication
from .billing import job_costs
from .doubts.warnings import finding_warnings, gap_warnings, no_job_records
from .query.answers import NOT_ASKED, AnswerWarning
from .query.context import QueryContext
from .query.coverage import ClusterCoverage, coverage_of
from .query.exports import slices
from .query.filters import RowFilter, checked_text
from .query.paging import Pager, Text, digest_of, rows_moved


class JobOrder(StrEnum):
    SUBMITTED_AT = "SUBMITTED_AT"
    ENDED_AT = "ENDED_AT"
    WAIT_SECONDS = "WAIT_SECONDS"
    CORE_HOURS = "CORE_HOURS"
    CPU_EFFICIENCY = "CPU_EFFICIENCY"
    WALLTIME_ACCURACY = "WALLTIME_ACCURACY"


_ORDER = {
    JobOrder.SUBMITTED_AT: "submitted_at",
    JobOrder.ENDED_AT: "ended_at",
    JobOrder.WAIT_SECONDS: "wait_ms",
    JobOrder.CORE_HOURS: f"CASE WHEN NOT {OVERDUE} THEN core_ms END",
    JobOrder.CPU_EFFICIENCY: "cpu_us::double precision / nullif(core_ms, 0)",
    JobOrder.WALLTIME_ACCURACY: """CASE WHEN started_at IS NOT NULL AND ended_at IS NOT NULL
        THEN wall_ms::double precision / nullif(time_limit_ms, 0) END""",
}
_TIES = ("key", "attempt", "cluster", "origin")
_Integer = Annotated[int, Meta(ge=0, lt=2**63 - 1)]
_Place = tuple[_Integer | float | None, Text, _Integer, Text, Text]


@dataclass(frozen=True)
class Question:
    during: Span = field(default_factory=Span)
    where: Filter = field(default_factory=Filter)
    job_id: str | None = None
    order_by: JobOrder = JobOrder.SUBMITTED_AT
    ascending: bool = False
    origin: Origin | None = None


def jobs(query: QueryContext, question: Question, page: Page, with_count: bool, with_cost: bool) -> JobPage:
    pager = Pager(page, question, _Place)
    row_filter, bounds, values = RowFilter(query, question.where), query.bounds(question.during), Values()
    session = query.store.records(row_filter.clusters, bounds.since, bounds.until)
    held = coverage_of(query, row_filter.clusters, bounds.since, bounds.until)
    conditions = ["NOT provisional", row_filter.condition(values, whole_runs=True), *_in_span(bounds)]
    if question.job_id is not None:
        conditions.append(_named(checked_text("jobId", question.job_id), values))
    if question.origin is not None:
        conditions.append(f"origin = {values.bind(str(question.origin))}")
    else:
        conditions += [_once(query, name, values) for name, own in held.items() if len(own.logs) > 1]

    warnings = list(_warnings(query, row_filter, bounds, held))
    runs, count, cursor = row_filter.runs(values), NOT_ASKED, None
    if with_count:
        [(count,)] = session.rows(f"SELECT count(*) FROM {runs} WHERE {' AND '.join(conditions)}", values)

    order, way = _ORDER[question.order_by], "ASC" if question.ascending else "DESC"
    sign, every_page = ">" if question.ascending else "<", f"{runs} WHERE {' AND '.join(conditions)}"

    def sides(place: tuple[object, ...]) -> bytes:
        """A digest each of the runs up to a place, and of those beyond it. No run changes its submission."""
        if question.order_by is JobOrder.SUBMITTED_AT:
            return b""
        beyond = f"coalesce({_beyond(order, sign, place, values)}, false)"
        sql = f"SELECT {beyond}, count(*), coalesce(sum(submitted_at), 0) FROM {every_page} GROUP BY 1"
        found = {is_beyond: (runs, int(total)) for is_beyond, runs, total in session.rows(sql, values)}
        return digest_of(found.get(False)) + digest_of(found.get(True))

    if pager.after is not None:
        # New runs may come on either side. One that moves across the cursor changes both.
        now = sides(pager.after)
        if now[:8] != pager.passed[:8] and now[8:] != pager.passed[8:]:
            raise rows_moved()
        conditions.append(_beyond(order, sign, pager.after, values))
    ties = ", ".join(f"{tie} {way}" for tie in _TIES)
    chosen = f"{runs} WHERE {' AND '.join(conditions)}"
    select = f"SELECT {order} AS place, cluster, {OVERDUE}, {', '.join(Run._fields)}"
    in_order = f"ORDER BY place {way} NULLS LAST, {ties}"
    prices = query.prices if with_cost and query.settings.rates else None
    if pager.size is None:
        query.deadline.for_export()
        begun = job_costs.begun_in_all(session, chosen, values) if prices else ()
        rows = (
            row
            for part in slices(session, order, chosen, question.ascending, values)
            for row in session.stream(f"{select} FROM {chosen} AND {part} {in_order}", values)
        )
    else:
        rows = session.rows(f"{select} FROM {chosen} {in_order} LIMIT {pager.size + 1}", values)
        if len(rows) > pager.size:
            del rows[-1]
            last = Run._make(rows[-1][3:])
            place = rows[-1][0], last.key, last.attempt, rows[-1][1], last.origin
            cursor = pager.cursor(place, sides(place))
        begun = job_costs.begun_in((row[1], Run._make(row[3:])) for row in rows if not row[2])
    if prices:
        warnings += job_costs.warnings(prices, begun)
    listed = (_job(row, query.clusters[row[1]], bounds.zone, prices) for row in rows)
    return JobPage(rows=listed, next=cursor, warnings=warnings, count=count)


def _in_span(bounds: Bounds) -> Iterator[str]:
    if bounds.until is not None:
        yield f"least(submitted_at, started_at, ended_at, seen_at) < {bounds.until}"
    if (since := bounds.since) is not None:
        yield f"(ended_at > {since} OR seen_at >= {since} OR started_at >= {since} OR submitted_at >= {since})"


def _named(job_id: str, values: Values) -> str:
    """The id of an array finds its elements too, 846[0] or 846_0; and that of a heterogeneous job its parts, 846+0."""
    own = values.bind(job_id)
    if any(mark in job_id for mark in "[_+"):
        return f"job_id = {own}"
    # A range, which an index can serve: the backtick follows all three marks.
    return f"""job_id >= {own} AND job_id < {values.bind(job_id + "`")}
        AND substr(job_id, {len(job_id) + 1}, 1) IN ('', '[', '_', '+')"""


def _once(query: QueryContext, cluster: str, values: Values) -> str:
    """Where two logs describe a cluster, a run is listed from the one that answers for its last day."""
    # That day may lie outside the span.
    held = coverage_of(query, [cluster])[cluster]
    chosen = ClusterCoverage(held.logs, {}).answering(query.settings.cluster(cluster).origins, query.zone)
    table = values.table(
        "origin text, since bigint, until bigint",
        [(str(origin), *days) for origin in chosen for days in chosen[origin]],
    )
    return f"""(cluster <> {values.bind(cluster)} OR NOT EXISTS (SELECT 1 FROM {table} AS shift
        WHERE shift.origin <> runs.origin AND coalesce(ended_at, seen_at) BETWEEN since AND until - 1))"""


def _beyond(order: str, sign: str, place: tuple[object, ...], values: Values) -> str:
    value, *ties = place
    later = f"({', '.join(_TIES)}) {sign} ({', '.join(map(values.bind, ties))})"
    if value is None:
        return f"({order}) IS NULL AND {later}"
    bound = values.bind(value)
    return f"(({order}) {sign} {bound} OR ({order}) IS NULL OR (({order}) = {bound} AND {later}))"


def _warnings(
    query: QueryContext, row_filter: RowFilter, bounds: Bounds, held: dict[str, ClusterCoverage]
) -> Iterator[AnswerWarning]:
    yield from row_filter.unknown_values()
    for name, own in held.items():
        logged = clipped(merged(part for log in own.logs.values() for part in log.covered), *bounds.stretch)
        if not logged and any(clipped(figures.covered, *bounds.stretch) for figures in own.reported.values()):
            yield no_job_records(name)
        else:
            yield from gap_warnings(query, name, logged, bounds, bounds.stretch)
    yield from finding_warnings(query, row_filter.clusters, bounds)


def _job(row: Row, scheduler: Scheduler, zone: ZoneInfo, prices: PriceList | None) -> Job:
    _, cluster, overdue, *fields = row
    run = Run._make(fields)

    def over(amount: int | None, size: int | None) -> float | None:
        return amount / size if amount is not None and size else None

    hour = None if overdue else clock.HOUR
    identity = sha256(f"{cluster}\n{run.origin}\n{run.key}\n{run.attempt}".encode()).hexdigest()
    names: dict[str, Any] = {field: getattr(run, dimension.traits.column) for field, dimension in JOB_NAMES.items()}
    ran = run.started_at is not None
    return Job(
        id=strawberry.ID(identity[:24]),
        cluster=cluster,
        scheduler=scheduler,
        origin=run.origin,
        job_id=run.job_id,
        name=run.name,
        **names,
        result=run.result,
        native_state=run.native_state,
        exit_code=run.exit_code,
        submitted_at=clock.local_or_none(run.submitted_at, zone),
        started_at=clock.local_or_none(run.started_at, zone),
        ended_at=clock.local_or_none(run.ended_at, zone),
        wait_seconds=over(run.wait_ms, 1000),
        run_seconds=over(run.wall_ms, 1000) if ran else None,
        time_limit_seconds=over(run.time_limit_ms, 1000),
        cores=run.cores,
        nodes=run.nodes,
        gpus=run.gpus,
        hosts=list(run.hosts or ()),
        core_hours=over(run.core_ms, hour),
        cpu_hours=over(run.cpu_us, hour and hour * 1000),
        gpu_hours=over(run.gpu_ms, hour),
        memory_gib_hours=over(run.memory_mib_ms, hour and hour * 1024),
        peak_memory_mib=over(run.peak_memory_kib, 1024),
        requested_memory_mib=over(run.requested_memory_kib, 1024),
        cpu_efficiency=over(run.cpu_us, run.core_ms and run.core_ms * 1000),
        walltime_accuracy=over(run.wall_ms, run.time_limit_ms) if ran and run.ended_at else None,
        cost=job_costs.cost(prices, cluster, run) if prices and not overdue else None,
        live=LiveApplication(**asdict(json.decode(run.live, type=Live))) if run.live else None,
        suspended_seconds=over(run.suspended_ms, 1000),
        gpu_model=run.gpu_model,
        billing=run.billing,
    )
