"""The roll-ups of ended runs, by day and by month, kept in the transaction that changes them.

Runs that have not ended stay out of them: they are few, and change with every poll.
"""

from collections.abc import Collection, Iterator
from functools import partial
from zoneinfo import ZoneInfo

import pyarrow as pa

from ...model.enums import Interval
from ...model.records import Run
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, merged
from ..engines.engine import Session, Values, differences, if_it_fits
from .slices import AMOUNTS, NAMES, Grid, lives_in, run_slices
from .summing import Summing, most_of_months, most_of_runs

# Without the two names that vary from job to job, a month is a few rows for each user. Its `day` is its first.
MONTHLY_NAMES = tuple(name for name in NAMES if name not in ("result", "job_size"))
_KEYS = {"daily": ", ".join(NAMES), "monthly": ", ".join(MONTHLY_NAMES)}
_COLUMNS = {table: f"cluster, origin, day, {keys}, {', '.join(AMOUNTS)}" for table, keys in _KEYS.items()}
# So many share few daily rows with those before, and finding those few would cost more than it saves.
_MANY_RUNS = 20_000
# The names by which a few runs' rows are told from the others of their days.
_NARROWING = ("user_name", "account", "queue")


def add(session: Session, cluster: str, runs: pa.Table, days: Intervals, zone: ZoneInfo) -> None:
    """Add runs that the roll-ups do not hold yet. They lie within `days`."""
    values, split, months = Values(cluster=cluster), _each(Interval.DAY, days, zone), _each(Interval.MONTH, days, zone)
    held = most_of_months(session, months, values)
    with session.local() as local:
        local.stage("added", runs)
        most = most_of_runs(local, "added", values) + (held or 0)
        slices = _slices(local, "(SELECT $cluster::text AS cluster, * FROM added)", split, values)
        by_day = _table(local, Summing(local, most), "daily", slices, values)
        local.stage("added_days", by_day)
        by_month = _table(local, Summing(local, most), "monthly", _by_month("added_days", months, values), values)
    for table, fresh, periods in (("daily", by_day, split), ("monthly", by_month, months)):
        if held is None or (table == "daily" and len(runs) >= _MANY_RUNS):
            session.append(table, fresh)
        else:
            _merge(session, Summing(session, most), table, fresh, periods, values)
    _note_days(session, cluster, split)


def _table(session: Session, summing: Summing, table: str, rows: str, values: Values) -> pa.Table:
    names = _COLUMNS[table].split(", ")
    schema = pa.schema([(name, pa.int64() if name in ("day", *AMOUNTS) else pa.string()) for name in names])
    summed = session.batches(_summed(summing, table, rows), schema, values)
    return pa.Table.from_batches(summed, schema).combine_chunks()


def _merge(
    session: Session, summing: Summing, table: str, fresh: pa.Table, periods: list[TimeRange], values: Values
) -> None:
    """Rows of the same day and user are summed again, or frequent small loads would grow it as large as the runs."""
    session.stage("fresh", fresh)
    columns = _COLUMNS[table]
    touched = f"""cluster = $cluster AND day >= {periods[0][0]} AND day < {periods[-1][1]} AND EXISTS (
        SELECT 1 FROM fresh WHERE fresh.day = {table}.day
            AND coalesce(fresh.user_name, '') = coalesce({table}.user_name, ''))"""
    both = f"SELECT {columns} FROM fresh UNION ALL SELECT {columns} FROM {table} WHERE {touched}"
    session.run(f"CREATE TEMP TABLE summed AS {_summed(summing, table, both)}", values)
    session.run(f"DELETE FROM {table} WHERE {touched}", values)
    _insert(session, table, "SELECT * FROM summed", values)
    session.run("DROP TABLE summed")


def redo(session: Session, cluster: str, days: Intervals, zone: ZoneInfo, like: Collection[Run] = ()) -> None:
    """Work some days out again from the runs: all their rows, or at least those that held the runs in `like`.

    Subtracting would lose maxima, and the difference of 0 and unknown.
    """
    values, split, months = Values(cluster=cluster), _each(Interval.DAY, days, zone), _each(Interval.MONTH, days, zone)
    whose = " AND ".join(["cluster = $cluster", *(_named_as(like, name, values) for name in _NARROWING if like)])
    runs = _runs_in(whose, days[0][0], days[-1][1])
    summing = Summing(session, most_of_runs(session, runs, values) + (most_of_months(session, months, values) or 0))
    for table, periods, rows in (
        ("daily", split, _slices(session, runs, split, values)),
        ("monthly", months, _by_month(f"(SELECT * FROM daily WHERE {whose})", months, values)),
    ):
        starts = values.bind([since for since, _ in periods])
        session.run(f"DELETE FROM {table} WHERE {whose} AND day = ANY({starts}::bigint[])", values)
        _insert(session, table, _summed(summing, table, rows), values)
    _note_days(session, cluster, split)


def _named_as(runs: Collection[Run], column: str, values: Values) -> str:
    names = {getattr(run, column) for run in runs}
    known = values.any_of(column, sorted(names - {None}))
    return f"({known} OR {column} IS NULL)" if None in names else known


def rebuild(session: Session, zone: ZoneInfo) -> None:
    for table in (*_KEYS, "log_days"):
        session.run(f"DELETE FROM {table}")
    for cluster, month in _months(session, zone):
        redo(session, cluster, [month], zone)


def wrong_days(session: Session, zone: ZoneInfo) -> Iterator[tuple[str, int]]:
    """The clusters and days for which the roll-up is not what the runs give."""
    for cluster, (since, until) in _months(session, zone):
        values = Values(cluster=cluster)
        mine = f"cluster = $cluster AND day >= {since} AND day < {until}"
        days = _each(Interval.DAY, [(since, until)], zone)
        runs = _runs_in("cluster = $cluster", since, until)
        most = most_of_runs(session, runs, values) + (most_of_months(session, [(since, until)], values) or 0)
        summed = partial(_summed, Summing(session, most))
        right = summed("daily", _slices(session, runs, days, values))
        ends = f"SELECT origin, day, sum(runs_ended)::bigint FROM daily WHERE {mine} GROUP BY origin, day"
        pairs = (
            (right, summed("daily", f"SELECT * FROM daily WHERE {mine}")),
            (
                summed(
                    "monthly", _by_month("(SELECT * FROM daily WHERE cluster = $cluster)", [(since, until)], values)
                ),
                summed("monthly", f"SELECT * FROM monthly WHERE {mine}"),
            ),
            (ends, f"SELECT origin, day, ends FROM log_days WHERE {mine}"),
        )
        wrong = {day for pair in pairs for (day,) in session.rows(differences("day", *pair), values)}
        yield from ((cluster, day) for day in sorted(wrong))


def _months(session: Session, zone: ZoneInfo) -> Iterator[tuple[str, TimeRange]]:
    """A month at a time bounds the memory."""
    for cluster, first, last in session.rows(
        """SELECT cluster, min(first_at), max(last_at) FROM (
            SELECT cluster, least(submitted_at, started_at, ended_at) AS first_at,
                greatest(submitted_at, ended_at) AS last_at FROM runs WHERE ended_at IS NOT NULL
            UNION ALL SELECT cluster, day, day FROM daily
            UNION ALL SELECT cluster, day, day FROM monthly
            UNION ALL SELECT cluster, day, day FROM log_days
        ) AS known GROUP BY cluster ORDER BY cluster"""
    ):
        for month in _each(Interval.MONTH, [(first, last + 1)], zone):
            yield cluster, month


def _runs_in(whose: str, since: int, until: int) -> str:
    return f"(SELECT * FROM runs WHERE {whose} AND {lives_in(since, until)})"


def _each(interval: Interval, times: Intervals, zone: ZoneInfo) -> list[TimeRange]:
    """The whole days or months that these touch."""
    whole = merged(clock.whole_buckets(since, until, interval, zone) for since, until in times)
    return [period for since, until in whole for period in clock.buckets(since, until, interval, zone)]


def _by_month(days: str, months: list[TimeRange], values: Values) -> str:
    return f"""SELECT cluster, origin, segment AS day, {_KEYS["monthly"]}, {", ".join(AMOUNTS)}
        FROM ({within(days, Grid(months, values))}) AS dated"""


def within(rows: str, grid: Grid) -> str:
    """A roll-up's rows, each with the segment that holds its day."""
    return f"""SELECT rolled.*, segment FROM {rows} AS rolled JOIN {grid.table} AS grid
        ON grid.cell = {grid.cell("day")} AND day >= lo AND day < hi WHERE day >= {grid.since} AND day < {grid.until}"""


def _slices(session: Session, runs: str, days: list[TimeRange], values: Values) -> str:
    ended = f"(SELECT * FROM {runs} AS every_run WHERE ended_at IS NOT NULL)"
    slices = run_slices(session.series, ended, Grid(days, values), NAMES, AMOUNTS)
    return f"SELECT *, segment AS day FROM ({slices}) AS time_slice"


def _summed(summing: Summing, table: str, rows: str) -> str:
    return summing.summed(f"cluster, origin, day, {_KEYS[table]}", rows)


def _insert(session: Session, table: str, summed: str, values: Values) -> None:
    session.insert(table, _COLUMNS[table].split(", "), summed, values)


def _note_days(session: Session, cluster: str, days: list[TimeRange]) -> None:
    values = Values(cluster=cluster)
    table = values.table("day bigint, day_end bigint", days)
    mine = f"cluster = $cluster AND day >= {days[0][0]} AND day < {days[-1][1]}"
    own_use = if_it_fits("sum(core_ms) FILTER (WHERE forwarded_to IS NULL)")
    session.run(f"DELETE FROM log_days WHERE {mine} AND day IN (SELECT day FROM {table} AS days)", values)
    session.run(
        f"""INSERT INTO log_days
        SELECT cluster, origin, day, day_end, sum(runs_ended), {own_use}
        FROM daily JOIN {table} AS days USING (day) WHERE {mine} GROUP BY cluster, origin, day, day_end""",
        values,
    )
