"""The daily roll-up of ended runs, kept in the transaction that changes them.

Runs that have not ended stay out of it: they are few, and change with every poll.
"""

from collections.abc import Collection
from zoneinfo import ZoneInfo

from ..model import clock
from ..model.stretches import Stretch, Stretches
from ..model.words import Interval
from .engine import Session, Values
from .pieces import AMOUNTS, NAMES, Grid, combined, run_pieces

_KEYS = ", ".join(NAMES)
_COLUMNS = f"cluster, origin, day, {_KEYS}, {', '.join(AMOUNTS)}"


def add(session: Session, cluster: str, runs: str, days: Stretches, zone: ZoneInfo) -> None:
    """Add runs that the roll-up does not hold yet. They lie within `days`."""
    values = Values(cluster=cluster)
    split = _each_day(days, zone)
    session.run(f"CREATE TEMP TABLE fresh AS {_summed(_pieces(session, runs, split, values))}", values)
    # Rows of the same day and user are summed again, or frequent small loads would grow it as large as the runs.
    touched = f"""cluster = $cluster AND day >= {days[0][0]} AND day < {days[-1][1]} AND EXISTS (
        SELECT 1 FROM fresh WHERE fresh.day = daily.day
            AND coalesce(fresh.user_name, '') = coalesce(daily.user_name, ''))"""
    session.run(f"CREATE TEMP TABLE earlier AS SELECT {_COLUMNS} FROM daily WHERE {touched}", values)
    session.run(f"DELETE FROM daily WHERE {touched}", values)
    both = f"SELECT {_COLUMNS} FROM fresh UNION ALL SELECT {_COLUMNS} FROM earlier"
    session.run(f"INSERT INTO daily ({_COLUMNS}) {_summed(both)} ORDER BY day")
    session.run("DROP TABLE fresh")
    session.run("DROP TABLE earlier")
    _note_days(session, cluster, split)


def redo(session: Session, cluster: str, days: Stretches, zone: ZoneInfo, users: Collection[str] | None = None) -> None:
    """Work some days out again from the runs. Subtracting would lose maxima, and the difference of 0 and unknown."""
    values = Values(cluster=cluster)
    split = _each_day(days, zone)
    whose = "cluster = $cluster"
    if users is not None:
        whose += " AND " + values.any_of("coalesce(user_name, '')", list(users))
    starts = values.bind([since for since, _ in split])
    session.run(f"DELETE FROM daily WHERE {whose} AND day = ANY({starts}::bigint[])", values)
    pieces = _pieces(session, f"(SELECT * FROM runs WHERE {whose})", split, values)
    session.run(f"INSERT INTO daily ({_COLUMNS}) {_summed(pieces)} ORDER BY day", values)
    _note_days(session, cluster, split)


def rebuild(session: Session, zone: ZoneInfo) -> None:
    session.run("DELETE FROM daily")
    session.run("DELETE FROM log_days")
    for cluster, first, last in session.rows(
        """SELECT cluster, min(least(submitted_at, started_at, ended_at)), max(greatest(submitted_at, ended_at))
        FROM runs WHERE ended_at IS NOT NULL GROUP BY cluster"""
    ):
        # A quarter at a time bounds the memory.
        for quarter in clock.buckets(*clock.whole_days(first, last + 1, zone), Interval.QUARTER, zone):
            redo(session, cluster, [quarter], zone)


def _each_day(days: Stretches, zone: ZoneInfo) -> list[Stretch]:
    return [day for since, until in days for day in clock.buckets(since, until, Interval.DAY, zone)]


def _pieces(session: Session, runs: str, days: list[Stretch], values: Values) -> str:
    ended = f"(SELECT * FROM {runs} AS every_run WHERE ended_at IS NOT NULL)"
    pieces = run_pieces(session, ended, Grid(days, values), NAMES, AMOUNTS)
    return f"SELECT *, segment AS day FROM ({pieces}) AS piece"


def _summed(pieces: str) -> str:
    sums = ", ".join(f"{combined(amount)}::bigint AS {amount}" for amount in AMOUNTS)
    return (
        f"SELECT cluster, origin, day, {_KEYS}, {sums} FROM ({pieces}) AS part GROUP BY cluster, origin, day, {_KEYS}"
    )


def _note_days(session: Session, cluster: str, days: list[Stretch]) -> None:
    values = Values(cluster=cluster)
    table = values.table("day bigint, day_end bigint", days)
    within = f"cluster = $cluster AND day >= {days[0][0]} AND day < {days[-1][1]}"
    session.run(f"DELETE FROM log_days WHERE {within} AND day IN (SELECT day FROM {table} AS days)", values)
    session.run(
        f"""INSERT INTO log_days
        SELECT cluster, origin, day, day_end, sum(runs_ended) FROM daily JOIN {table} AS days USING (day)
        WHERE {within} GROUP BY cluster, origin, day, day_end""",
        values,
    )
