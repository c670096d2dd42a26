"""The roll-up, the runs and the reported figures as one table of slices, ready to be filtered and added up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.records import Figure
from ...model.time import clock
from ...model.time.intervals import TimeRange, clipped, merged, without
from ...store.engines.engine import MANY_ROWS, Values
from ...store.rollup import rollups
from ...store.rollup.slices import LACKS, NAMES, RUN_NAMES, RUN_SPREAD, SPREAD, Grid, combined, lacks, run_slices, share
from ...store.tables import figures
from .context import QueryContext
from .coverage import NOON, WHOLE_JOBS
from .dimensions import column_of
from .plan import Source

_FIGURE_NAMES = [column for column in map(column_of, Dimension) if column in Figure._fields]


@dataclass(frozen=True)
class Shape:
    names: Collection[str]
    amounts: Collection[str]
    # For percentiles: each slice's runs have the same wait.
    by_wait: bool = False
    # Further moments that no slice may span.
    edges: Collection[int] = ()
    # Integers that no roll-up keeps, each with the SQL that gives it from a run.
    of_runs: Mapping[str, str] = field(default_factory=dict[str, str])


def facts(
    query: QueryContext,
    sources: Sequence[Source],
    buckets: Sequence[TimeRange],
    shape: Shape,
    values: Values,
) -> str | None:
    """SQL with bucket (an index), cluster, scheduler, origin, the names and the amounts; None if it is empty."""
    shifts = [
        (source.cluster, str(query.clusters[source.cluster]), str(source.origin), since, until)
        for source in sources
        for since, until in source.answers
    ]
    # Nothing changes inside a segment: not the bucket, not who answers.
    edges = {edge for shift in shifts for edge in shift[3:5]} | {edge for bucket in buckets for edge in bucket}
    segments = list(pairwise(sorted({*edges, *shape.edges})))
    names = {**{name: sql for name, sql in (NAMES | RUN_NAMES).items() if name in shape.names}, **shape.of_runs}
    by_host = "host" in shape.names
    keys = ["cluster", "origin", "segment", *names, *(["host"] if by_host else [])]
    columns = ", ".join([*keys, *shape.amounts])

    def summed(runs: str, times: list[TimeRange]) -> str:
        """Where the runs are sharded, each shard then sends a few rows, and not its runs."""
        slices = run_slices(query.store.series, runs, Grid(times, values), names, shape.amounts, by_host)
        sums = [f"{combined(amount)} AS {amount}" for amount in shape.amounts]
        group = [*keys, "longest_wait_ms"] if shape.by_wait else keys
        return f"SELECT {', '.join([*keys, *sums])} FROM ({slices}) AS time_slice GROUP BY {', '.join(group)}"

    logs = [source for source in sources if source.views is None]
    is_rolled_up = names.keys() <= NAMES.keys() and RUN_SPREAD.keys().isdisjoint(shape.amounts)
    days, ragged = _split(_within(segments, logs), query, by_host or shape.by_wait or not is_rolled_up)
    parts: list[str] = []
    mine = values.any_of("cluster", sorted({source.cluster for source in logs}))
    months, other_days = _whole_months(days, query) if set(names) <= set(rollups.MONTHLY_NAMES) else ([], days)
    for table, periods in (("monthly", months), ("daily", other_days)):
        if periods:
            # Beside sharded runs, Citus makes a copy of all that this selects.
            rolled = f"""(SELECT {", ".join(["cluster", "origin", "day", *names, *shape.amounts])} FROM {table}
                WHERE {mine} AND day >= {periods[0][0]} AND day < {periods[-1][1]})"""
            parts.append(rollups.within(rolled, Grid(periods, values)))
    if days and any(source.unfinished for source in logs):
        parts.append(summed(f"(SELECT * FROM runs WHERE {mine} AND ended_at IS NULL)", days))
    if ragged:
        parts.append(summed(f"(SELECT * FROM runs WHERE {mine})", ragged))
    reported = [
        (source, own) for source in sources if source.views is not None and (own := _within(segments, [source]))
    ]
    parts += [_reported(query, source, Grid(own, values), shape, values) for source, own in reported]
    if not parts:
        return None

    cuts = (*days, *months, *other_days, *ragged, *(part for _, own in reported for part in own))
    starts = sorted({since for since, _ in cuts})
    union = " UNION ALL ".join(f"SELECT {columns} FROM ({part}) AS part" for part in parts)
    shift = values.table("cluster text, scheduler text, origin text, since bigint, until bigint", shifts)
    return f"""SELECT {MANY_ROWS} time_slice.*, scheduler, bucket FROM ({union}) AS time_slice
        JOIN {values.table("segment bigint, bucket integer", _numbered(starts, buckets))} AS bucket USING (segment)
        JOIN {shift} AS shift ON shift.cluster = time_slice.cluster AND shift.origin = time_slice.origin
            AND time_slice.segment >= shift.since AND time_slice.segment < shift.until"""


def _within(segments: list[TimeRange], sources: Sequence[Source]) -> list[TimeRange]:
    answered = merged(part for source in sources for part in source.answers)
    return [segment for segment in segments if clipped(answered, *segment)]


def _split(segments: list[TimeRange], query: QueryContext, runs_only: bool) -> tuple[list[TimeRange], list[TimeRange]]:
    """The whole reporting days in each segment, which the roll-up has, and the rest."""
    days: list[TimeRange] = []
    ragged: list[TimeRange] = []
    for since, until in segments:
        first = last = until
        if not runs_only and until - since > clock.HOUR:
            start, end = clock.whole_days(since, since, query.zone)
            first, last = since if start == since else end, clock.whole_days(until, until, query.zone)[0]
        if first >= last:
            ragged.append((since, until))
        else:
            days.append((first, last))
            ragged += [(low, high) for low, high in ((since, first), (last, until)) if low < high]
    return days, ragged


def _whole_months(days: list[TimeRange], query: QueryContext) -> tuple[list[TimeRange], list[TimeRange]]:
    """The whole reporting months in each stretch of days, and the rest."""
    months: list[TimeRange] = []
    for since, until in (part for part in days if part[1] - part[0] > 27 * clock.DAY):
        touched = clock.buckets(
            *clock.whole_buckets(since, until, Interval.MONTH, query.zone), Interval.MONTH, query.zone
        )
        months += merged(month for month in touched if since <= month[0] and month[1] <= until)
    return months, [rest for part in days for rest in without([part], clipped(months, *part))]


def _numbered(starts: list[int], buckets: Sequence[TimeRange]) -> list[tuple[int, int]]:
    index, rows = 0, list[tuple[int, int]]()
    for start in starts:
        while start >= buckets[index][1]:
            index += 1
        rows.append((start, index))
    return rows


def slots_of(source: Source, span: TimeRange, values: Values) -> tuple[str, str]:
    """The condition for a source's figures in a span, and SQL for the totals of its slots that count."""
    mine = f"""cluster = {values.bind(source.cluster)} AND origin = {values.bind(str(source.origin))}
        AND starts_at < {span[1]} AND ends_at > {span[0]}"""
    if source.only_view is not None:
        mine += f" AND view = {values.bind(source.only_view)}"
    slots = f"(SELECT * FROM slots WHERE {mine})"
    if source.uneven:  # the slot length was changed, and both lengths may describe one time
        slots = f"""(SELECT * FROM {slots} AS slot WHERE NOT EXISTS (
            SELECT 1 FROM {slots} AS longer WHERE longer.starts_at < slot.ends_at AND longer.ends_at > slot.starts_at
                AND longer.ends_at - longer.starts_at > slot.ends_at - slot.starts_at))"""
    return mine, slots


def _reported(query: QueryContext, source: Source, grid: Grid, shape: Shape, values: Values) -> str:
    """Each slot from its best view, and what that view lacks of the slot's total under no name."""
    mine, slots = slots_of(source, (grid.since, grid.until), values)
    views = source.views if any(name in shape.names for name in _FIGURE_NAMES) else None
    ranks = values.table("view text, place integer", list((views or {}).items()))
    # Of views that serve equally well, the fullest: another may come from a filtered export.
    chosen = f"""(SELECT * FROM (
        SELECT cluster, origin, starts_at, ends_at, CASE WHEN place IS NOT NULL THEN view END AS view,
            {", ".join(f"max({amount}) OVER slot AS {amount}" for amount in figures.AMOUNTS)},
            row_number() OVER (
                slot ORDER BY place NULLS LAST, core_ms DESC NULLS LAST, ended DESC NULLS LAST, view) AS best
        FROM {slots} AS own LEFT JOIN {ranks} AS ranks USING (view) WINDOW slot AS (PARTITION BY starts_at, ends_at)
    ) AS ranked WHERE best = 1)"""
    same = "own.view = total.view AND own.starts_at = total.starts_at AND own.ends_at = total.ends_at"
    slot = "total.cluster, total.origin, total.starts_at, total.ends_at"
    if source.origin is WHOLE_JOBS:
        noon = f"total.starts_at + {NOON}"
        slot = f"total.cluster, total.origin, {noon} AS starts_at, {noon} + 1 AS ends_at"
    rows = f"""
        SELECT {slot}, {", ".join(f"own.{column}" for column in (*_FIGURE_NAMES, *figures.AMOUNTS))}
        FROM {chosen} AS total JOIN (SELECT * FROM figures WHERE {mine}) AS own ON {same}
        UNION ALL
        SELECT {slot}, {", ".join("NULL" for _ in _FIGURE_NAMES)},
            {", ".join(f"total.{amount} - coalesce(own.{amount}, 0)" for amount in figures.AMOUNTS)}
        FROM {chosen} AS total LEFT JOIN {slots} AS own ON {same} WHERE {_falls_short(source)}"""

    names = [f"{name if name in _FIGURE_NAMES else 'NULL::text'} AS {name}" for name in (*NAMES, *RUN_NAMES, "host")]
    names += [f"NULL::bigint AS {name}" for name in shape.of_runs]
    amounts = [f"{_of_figure(amount)} AS {amount}" for amount in shape.amounts]
    return f"""SELECT cluster, origin, segment, {", ".join(names + amounts)} FROM (
            SELECT *, {grid.cells(query.store.series, "starts_at", "ends_at - 1")} AS cell FROM ({rows}) AS figure
            WHERE {" OR ".join(f"{amount} > 0" for amount in figures.AMOUNTS)}
        ) AS figure JOIN {grid.table} AS grid USING (cell) WHERE starts_at < hi AND ends_at > lo"""


def _falls_short(source: Source) -> str:
    """Each row of an RTM export is rounded, so two groupings of the same jobs differ a little in CPU time."""
    if source.origin is not WHOLE_JOBS:
        return "true"
    slack = {amount: 10**6 if amount.endswith("_us") else 0 for amount in figures.AMOUNTS}
    return " OR ".join(f"total.{amount} - coalesce(own.{amount}, 0) > {least}" for amount, least in slack.items())


def _of_figure(amount: str) -> str:
    if amount == "lacking":
        carried = [name for name in LACKS if name in (*figures.AMOUNTS, *_FIGURE_NAMES)]
        return f"{lacks(*carried)} + {sum(bit for name, bit in LACKS.items() if name not in carried)}"
    if amount == "wasted_core_ms":
        return share(f"({RUN_SPREAD[amount]})", ("starts_at", "ends_at"), ("lo", "hi"))
    if amount in SPREAD and (amount in figures.AMOUNTS or amount.startswith("rated_")):
        return share(f"({SPREAD[amount]})", ("starts_at", "ends_at"), ("lo", "hi"))
    if amount in figures.AMOUNTS or amount == "waits":
        paired = {
            "waits": "CASE WHEN wait_ms IS NOT NULL THEN started END",
            "timed_run_ms": "CASE WHEN timed_limit_ms IS NOT NULL THEN timed_run_ms END",
            "timed_limit_ms": "CASE WHEN timed_run_ms IS NOT NULL THEN timed_limit_ms END",
        }
        # A slot's counts fall on its start.
        return f"CASE WHEN starts_at >= lo THEN 1 ELSE 0 END * {paired.get(amount, amount)}"
    return "NULL::bigint"
