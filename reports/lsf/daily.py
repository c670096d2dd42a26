"""RTM's Daily Statistics: whole jobs, on the day that they ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...model.dimensions import DURATIONS, Dimension
from ...model.enums import Interval
from ...model.questions import Filter, Page, WarningCode
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import clipped
from ...model.time.spans import Span
from ...store.engines.engine import MANY_ROWS, Row, Values
from ...store.rollup.slices import LAST_ATTEMPT, NAMES, RUN_NAMES, Grid, share
from ..doubts.warnings import no_job_records, plan_warnings
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from ..query.dimensions import checked_grouping, column_of
from ..query.facts import Shape, facts
from ..query.filters import RowFilter
from ..query.paging import ELSEWHERE, Pager, SortableKeys, check_size, in_window, sortable
from ..query.plan import Plan
from .answers import DailyStatisticsPage, DailyStatisticsRow

_AMOUNTS = ("ended", "slots", "core_ms", "cpu_us", "system_us")
_SUMS = """sum(ended), sum(slots), sum(core_ms), sum(cpu_us), sum(system_us), sum(cpu_us - system_us),
    sum(CASE WHEN core_ms IS NOT NULL THEN cpu_us END), sum(CASE WHEN cpu_us IS NOT NULL THEN core_ms END),
    bool_or(core_ms IS NULL), bool_or(cpu_us IS NULL AND core_ms > 0)"""
# The others say what is lacking.
_AMOUNTS_SUMMED = 8
_FIGURES = (
    *("total_jobs", "total_slots", "slot_seconds", "slot_seconds_mean"),
    *("system_seconds", "user_seconds", "cpu_seconds", "cpu_efficiency"),
)
_Place = tuple[int, int, SortableKeys]


@dataclass(frozen=True)
class Question:
    during: Span = field(default_factory=Span)
    group_by: tuple[Dimension, ...] = ()
    where: Filter = field(default_factory=Filter)
    summarize: bool = False
    unit_depth: int | None = None


def daily_statistics(query: QueryContext, question: Question, page: Page) -> DailyStatisticsPage:
    pager, group_by = Pager(page, question, _Place), checked_grouping(question.group_by)
    interval = None if question.summarize else Interval.DAY
    origins = set(Origin) - {Origin.MOAB_PROFILE}
    plan = Plan(
        query,
        RowFilter(query, question.where, group_by, question.unit_depth),
        query.bounds(question.during),
        interval,
        group_by,
        origins,
    )
    rows, width = _add_up(plan, group_by, pager), 1 + len(group_by)
    names = ["rtm_result" if dimension is Dimension.RESULT else dimension.lower() for dimension in group_by]

    def answer(row: Row) -> DailyStatisticsRow:
        start, end = (clock.local(at, plan.zone) for at in plan.buckets[int(row[0])])
        keys = list(row[1:width])
        named = dict(zip(names, keys, strict=True))
        return DailyStatisticsRow(start=start, end=end, keys=keys, **named, **_figures(row[width:]))

    listed = query.deadline.watching(row for row in rows if row[0] != ELSEWHERE)
    weight = -1 if set(DURATIONS).isdisjoint(group_by) else 0
    placed = (((row[0], weight * int(row[width + 2] or 0), sortable(row[1:width])), row) for row in listed)
    shown, cursor = pager.page(placed, lambda row: row[:width], basis=plan.buckets[0][0] if plan.buckets else None)
    return DailyStatisticsPage(
        rows=map(answer, shown),
        total=_total(plan, [row[width:] for row in rows]),
        columns=["start", "end", *names, *_FIGURES],
        next=cursor,
        warnings=list(_warnings(plan, [row[width:] for row in rows])),
    )


def _add_up(plan: Plan, group_by: tuple[Dimension, ...], pager: Pager) -> list[Row]:
    """All rows, or enough for the page."""
    values = Values()
    names = sorted(plan.columns - {"cluster", "scheduler"})
    reported = [source for source in plan.sources if source.views is not None]
    parts = [
        _runs(plan, "host" in names, values),
        facts(plan.query, reported, plan.buckets, Shape(names, _AMOUNTS, edges=plan.row_filter.changes), values),
    ]
    columns = ", ".join(["bucket", "segment", "cluster", "scheduler", *names, *_AMOUNTS])
    if not (union := " UNION ALL ".join(f"SELECT {columns} FROM ({part}) AS part" for part in parts if part)):
        return []
    result = "CASE WHEN result = 'COMPLETED' THEN 'DONE' WHEN result IS NOT NULL THEN 'EXIT' END"
    keys = [result if dimension is Dimension.RESULT else column_of(dimension) for dimension in group_by]
    jobs = f"{plan.row_filter.named(f'({union})', 'segment', values)} AS job WHERE {plan.row_filter.condition(values)}"

    def grouped(window: range | None) -> str:
        cell = [f"{in_window(window, 'bucket', str(ELSEWHERE))} AS day", *(in_window(window, key) for key in keys)]
        places = ", ".join(str(place + 1) for place in range(len(cell)))
        return f"SELECT {', '.join(cell)}, {_SUMS} FROM {jobs} GROUP BY {places}"

    rows = plan.session.rows(f"{grouped(None)} LIMIT {pager.rows_worth_reading + 1}", values)
    if pager.size and len(rows) > pager.rows_worth_reading:
        counts = plan.session.rows(f"SELECT day, count(*) FROM ({grouped(None)}) AS cell GROUP BY day", values)
        return plan.session.rows(grouped(pager.window(dict(counts))), values)
    check_size(len(rows))
    return rows


def _runs(plan: Plan, by_host: bool, values: Values) -> str | None:
    shifts = [
        (source.cluster, str(plan.query.clusters[source.cluster]), str(source.origin), *part)
        for source in plan.sources
        for part in (source.answers if source.views is None else ())
    ]
    if not shifts:
        return None
    grid = Grid(plan.buckets, values)
    hosts = "coalesce(array_length(hosts, 1), 1)" if by_host else "1"
    all_slots = "coalesce(slots_through[array_length(hosts, 1)], 1)"
    own_slots = "coalesce(slots_through[place - 1], 0)", "coalesce(slots_through[place], 1)"
    # As RTM does: slots by each host's share, CPU time equally, and the job itself on the first host.
    amounts = {
        "slots": f"""CASE WHEN started_at IS NULL OR NOT {LAST_ATTEMPT} THEN 0 * coalesce(cores, requested_cores)
            ELSE cores END""",
        # RTM counts from start to end, suspended or not.
        "core_ms": "core_ms + coalesce(cores * suspended_ms, 0)",
        **{name: name for name in ("cpu_us", "system_us")},
    }
    if by_host:
        amounts = {
            name: share(f"({sql})", ("0", all_slots), own_slots)
            if name in ("slots", "core_ms")
            else share(sql, ("0", hosts), ("place - 1", "place"))
            for name, sql in amounts.items()
        }
    return f"""SELECT {MANY_ROWS} bucket, ended_at AS segment, run.cluster, scheduler, hosts[place] COLLATE "C" AS host,
            {", ".join(f"{sql} AS {name}" for name, sql in (NAMES | RUN_NAMES | amounts).items())},
            CASE WHEN place = 1 AND {LAST_ATTEMPT} THEN jobs ELSE 0 END AS ended
        FROM (
            SELECT *, {plan.session.series("1", hosts) if by_host else "1"} AS place FROM runs
            WHERE {values.any_of("cluster", plan.row_filter.clusters)}
                AND ended_at >= {grid.since} AND ended_at < {grid.until}
        ) AS run
        JOIN {grid.table} AS grid ON grid.cell = {grid.cell("ended_at")} AND ended_at >= lo AND ended_at < hi
        JOIN {values.table("segment bigint, bucket integer", [(b[0], i) for i, b in enumerate(plan.buckets)])} AS bucket
            USING (segment)
        JOIN {values.table("cluster text, scheduler text, origin text, since bigint, until bigint", shifts)} AS shift
            ON shift.cluster = run.cluster AND shift.origin = run.origin AND ended_at >= since AND ended_at < until"""


def _total(plan: Plan, sums: list[Row]) -> DailyStatisticsRow:
    start, end = (clock.local(at, plan.zone) for at in plan.span) if plan.span else (None, None)
    known = ([row[place] for row in sums if row[place] is not None] for place in range(_AMOUNTS_SUMMED))
    added = tuple(sum(amounts) if amounts else None for amounts in known)
    return DailyStatisticsRow(start=start, end=end, keys=[], **_figures(added))


def _figures(sums: Row) -> dict[str, Any]:
    jobs, slots, core_ms, cpu_us, system_us, user_us, rated_cpu_us, rated_core_ms = sums[:_AMOUNTS_SUMMED]

    def over(amount: int | None, size: int | None) -> float | None:
        return int(amount) / int(size) if amount is not None and size else None

    figures = (
        *(int(jobs or 0), over(slots, 1), over(core_ms, 1000), over(core_ms, jobs and jobs * 1000)),
        *(over(system_us, 10**6), over(user_us, 10**6), over(cpu_us, 10**6)),
        over(rated_cpu_us, rated_core_ms and rated_core_ms * 1000),
    )
    return dict(zip(_FIGURES, figures, strict=True))


def _warnings(plan: Plan, sums: list[Row]) -> Iterator[AnswerWarning]:
    # A job that still runs will count on the day that it ends, which changes no earlier day.
    yield from (found for found in plan_warnings(plan) if found.code != WarningCode.STILL_RUNNING.name)
    for name, held in plan.coverage.items():
        if not any(source.cluster == name for source in plan.sources) and clipped(
            held.everything, *plan.bounds.stretch
        ):
            yield no_job_records(name)
    for what, value, lacking in (("slots and their time", 2, 8), ("CPU time", 3, 9)):
        if any(row[lacking] and row[value] is not None for row in sums):
            yield warning(WarningCode.PARTIAL_MEASURE, f"Only some jobs carry {what}, so it covers those alone.")
