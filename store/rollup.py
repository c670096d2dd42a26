"""The daily roll-up of ended runs, kept in the transaction that changes them.

Runs that have not ended stay out of it: they are few, and change with every poll.
"""

from collections.abc import Collection, Iterator
from zoneinfo import ZoneInfo

from ..model import clock
from ..model.stretches import Stretch, Stretches
from ..model.words import Interval
from .engine import Session, Values, differences
from .pieces import AMOUNTS, NAMES, Grid, combined, run_pieces

# So many share few rows with those before, and finding those few would cost more than it saves.
_MANY_RUNS = 20_000
_KEYS = ", ".join(NAMES)
_COLUMNS = f"cluster, origin, day, {_KEYS}, {', '.join(AMOUNTS)}"


def add(session: Session, cluster: str, runs: str, count: int, days: Stretches, zone: ZoneInfo) -> None:
    """Add runs that the roll-up does not hold yet. They lie within `days`."""
    values, split = Values(cluster=cluster), _each_day(days, zone)
    fresh = _summed(_pieces(session, runs, split, values))
    if count >= _MANY_RUNS:
        session.run(f"INSERT INTO daily ({_COLUMNS}) {fresh} ORDER BY day", values)
    else:
        _merge(session, fresh, days, values)
    _note_days(session, cluster, split)


def _merge(session: Session, fresh: str, days: Stretches, values: Values) -> None:
    session.run(f"CREATE TEMP TABLE fresh AS {fresh}", values)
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


def redo(session: Session, cluster: str, days: Stretches, zone: ZoneInfo, users: Collection[str] | None = None) -> None:
    """Work some days out again from the runs. Subtracting would lose maxima, and the difference of 0 and unknown."""
    values = Values(cluster=cluster)
    split = _each_day(days, zone)
    whose = "cluster = $cluster"
    if users is not None:
        whose += " AND " + values.any_of("coalesce(user_name, '')", list(users))
    starts = values.bind([since for since, _ in split])
    session.run(f"DELETE FROM daily WHERE {whose} AND day = ANY({starts}::bigint[])", values)
    pieces = _pieces(session, _runs_from(whose, days[0][0]), split, values)
    session.run(f"INSERT INTO daily ({_COLUMNS}) {_summed(pieces)} ORDER BY day", values)
    _note_days(session, cluster, split)


def rebuild(session: Session, zone: ZoneInfo) -> None:
    session.run("DELETE FROM daily")
    session.run("DELETE FROM log_days")
    for cluster, month in _months(session, zone):
        redo(session, cluster, [month], zone)


def wrong_days(session: Session, zone: ZoneInfo) -> Iterator[tuple[str, int]]:
    """The clusters and days for which the roll-up is not what the runs give."""
    for cluster, (since, until) in _months(session, zone):
        values = Values(cluster=cluster)
        mine = f"cluster = $cluster AND day >= {since} AND day < {until}"
        days = _each_day([(since, until)], zone)
        right = _summed(_pieces(session, _runs_from("cluster = $cluster", since), days, values))
        ends = f"SELECT origin, day, sum(runs_ended)::bigint FROM daily WHERE {mine} GROUP BY origin, day"
        pairs = (
            (right, _summed(f"SELECT * FROM daily WHERE {mine}")),
            (ends, f"SELECT origin, day, ends FROM log_days WHERE {mine}"),
        )
        wrong = {day for pair in pairs for (day,) in session.rows(differences("day", *pair), values)}
        yield from ((cluster, day) for day in sorted(wrong))


def _months(session: Session, zone: ZoneInfo) -> Iterator[tuple[str, Stretch]]:
    """A month at a time bounds the memory."""
    for cluster, first, last in session.rows(
        """SELECT cluster, min(first_at), max(last_at) FROM (
            SELECT cluster, least(submitted_at, started_at, ended_at) AS first_at,
                greatest(submitted_at, ended_at) AS last_at FROM runs WHERE ended_at IS NOT NULL
            UNION ALL SELECT cluster, day, day FROM daily
            UNION ALL SELECT cluster, day, day FROM log_days
        ) AS known GROUP BY cluster ORDER BY cluster"""
    ):
        for month in clock.buckets(*clock.whole_days(first, last + 1, zone), Interval.MONTH, zone):
            yield cluster, month


def _runs_from(whose: str, since: int) -> str:
    return f"(SELECT * FROM runs WHERE {whose} AND (ended_at >= {since} OR submitted_at >= {since}))"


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
