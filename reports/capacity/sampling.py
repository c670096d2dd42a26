"""Queue samples as intervals of time: a sample stands until the next, unless that is long in coming."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ...model.errors import quoted, suggestion
from ...model.questions import WarningCode
from ...model.time.clock import DAY
from ...model.time.intervals import Intervals, TimeRange, clipped, merged, without
from ...model.time.spans import LATEST, Bounds
from ...store.engines.engine import Row, Series, Session, Values
from ...store.rollup.slices import Grid
from ...store.tables import gauges
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from ..query.filters import checked_text
from .companions import COMPANIONS, Companion, corrected

_USUAL_POLL = 60_000
_LONGEST_SILENCE = 900_000
_COUNTED = "containers_allocated IS NOT NULL AND containers_released IS NOT NULL"


@dataclass(frozen=True)
class Feed:
    """One source's samples of one queue."""

    source: str
    observed: Intervals
    # The columns that it ever gives a value for.
    knows: frozenset[str]
    # The first poll of each day, which has a row for every queue that is still there.
    day_starts: list[int]


def pace_of(query: QueryContext, cluster: str) -> tuple[int, int]:
    """The time between two polls, and the longest for which a sample stands until the next."""
    step = (query.settings.cluster(cluster).poll_seconds or 0) * 1000 or _USUAL_POLL
    return step, max(_LONGEST_SILENCE, 3 * step)


def unbroken(
    session: Session, moments: str, values: Mapping[str, object], longest: int, last_stands: int
) -> tuple[Intervals, list[int]]:
    """The stretches in which a query's `sampled_at` are at most `longest` apart, and the first of each UTC day.

    The last before a silence stands for `last_stands`.
    """
    edges = session.rows(
        f"""SELECT sampled_at, begins, ends, new_day FROM (
            SELECT sampled_at, coalesce(sampled_at - lag(sampled_at) OVER line > {longest}, true) AS begins,
                coalesce(lead(sampled_at) OVER line - sampled_at > {longest}, true) AS ends,
                coalesce(lag(sampled_at) OVER line / {DAY} < sampled_at / {DAY}, true) AS new_day
            FROM ({moments}) AS moment WINDOW line AS (ORDER BY sampled_at)
        ) AS moment WHERE begins OR ends OR new_day ORDER BY sampled_at""",
        values,
    )
    starts, ends = (row[0] for row in edges if row[1]), (row[0] + last_stands for row in edges if row[2])
    return merged(zip(starts, ends, strict=True)), [row[0] for row in edges if row[3]]


class Samples:
    """Those of one queue and partition, within a span. Without a queue: the whole cluster."""

    def __init__(
        self, query: QueryContext, cluster: str, queue: str | None, partition: str | None, bounds: Bounds
    ) -> None:
        self._query, self._cluster = query, cluster
        self._names = {
            "queue": queue and checked_text("queue", queue),
            "partition_name": partition and checked_text("partition", partition),
        }
        self._table = "gauges" if queue else "cluster_gauges"
        self._step, self.longest = pace_of(query, cluster)
        since, until = self._span = bounds.stretch
        # A day starts with a row for every queue.
        self._first, self._end = (since - self.longest) // DAY * DAY, until + self.longest
        self.session = query.store.records(
            [cluster], bounds.since and max(0, since - self.longest), bounds.until and until + self.longest
        )

    def _mine(self, values: Values, source: str | None = None, named: bool = True, first: int | None = None) -> str:
        names = {"cluster": self._cluster, **({"source": source} if source else {}), **(self._names if named else {})}
        parts = [f"{column} = {values.bind(name)}" if name else f"{column} IS NULL" for column, name in names.items()]
        return " AND ".join(
            [*parts, f"sampled_at >= {self._first if first is None else first} AND sampled_at < {self._end}"]
        )

    def feeds(self, columns: Sequence[str]) -> list[Feed]:
        """Those that give any of these columns. The one that gives the earlier columns comes first."""
        values = Values()
        rows = self.session.rows(
            f"""SELECT source, {", ".join(f"count({column}) > 0" for column in columns)} FROM {self._table}
            WHERE {self._mine(values)} GROUP BY source""",
            values,
        )
        return [
            self._feed(source, frozenset(column for column, has in zip(columns, known, strict=True) if has))
            for source, *known in sorted(rows, key=lambda row: ([not has for has in row[1:]], row[0]))
            if any(known)
        ]

    def _feed(self, source: str, knows: frozenset[str]) -> Feed:
        observed, day_starts = self._polled(source)
        return Feed(source, clipped(observed, *self._span), knows, day_starts)

    def _polled(self, source: str) -> tuple[Intervals, list[int]]:
        values = Values()
        polls = f"SELECT sampled_at FROM polls WHERE {self._mine(values, source, named=False)}"
        return unbroken(self.session, polls, values, self.longest, self._step)

    def states(self, feed: Feed, values: Values) -> str:
        """SQL for the source's rows, each with the since and until between which it stood."""
        states = self._as_given(feed.source, feed.day_starts, values)
        for companion in self._companions:
            if companion.source != feed.source:
                states = corrected(states, self._widened(companion, values), companion)
        return states

    @cached_property
    def _companions(self) -> list[Companion]:
        def has_any(companion: Companion) -> bool:
            values = Values()
            mine = f"{self._mine(values, companion.source)} AND {companion.matters}"
            return bool(self.session.rows(f"SELECT 1 FROM {self._table} WHERE {mine} LIMIT 1", values))

        return list(filter(has_any, COMPANIONS))

    def _widened(self, companion: Companion, values: Values) -> str:
        """Commands that describe one moment are run or imported a little apart, in either order."""
        observed, day_starts = self._polled(companion.source)
        reach = self.longest // 3
        return f"""(SELECT held_jobs, held_cores, all_held, blocked_cores,
                CASE WHEN since <= low THEN low - {reach} ELSE since END AS since,
                CASE WHEN until >= high THEN high + {reach} ELSE until END AS until
            FROM {self._as_given(companion.source, day_starts, values)} AS state
            JOIN {values.table("low bigint, high bigint", observed)} AS observed ON since < high AND until > low
            WHERE {companion.matters})"""

    def _as_given(self, source: str, day_starts: list[int], values: Values) -> str:
        ends = {start // DAY: end for start, end in pairwise([*day_starts, LATEST])}
        # A list by day, since DuckDB would hash the rows and not the days in a join.
        by_day = values.bind([ends.get(day, LATEST) for day in range(min(ends), max(ends) + 1)])
        next_day = f"({by_day}::bigint[])[(sampled_at / {DAY} - {min(ends) - 1})::integer]"
        return f"""(SELECT *, sampled_at AS since, least(next_change, {next_day}) AS until FROM (
                SELECT *, lead(sampled_at) OVER (ORDER BY sampled_at) AS next_change FROM {self._table}
                WHERE {self._mine(values, source)}
            ) AS state WHERE NOT gone)"""

    def counting(self, feed: Feed) -> Intervals:
        """When the queue was there and had container counters. Each stretch starts at a poll."""
        values = Values()
        edges = self.session.rows(
            f"""SELECT since, until, begins, ends FROM (
                SELECT since, until, coalesce(lag(until) OVER line < since, true) AS begins,
                    coalesce(lead(since) OVER line > until, true) AS ends
                FROM {self.states(feed, values)} AS state WHERE {_COUNTED} WINDOW line AS (ORDER BY since)
            ) AS state WHERE begins OR ends ORDER BY since""",
            values,
        )
        return list(zip((row[0] for row in edges if row[2]), (row[1] for row in edges if row[3]), strict=True))

    def polls(self, source: str, values: Values) -> str:
        """SQL for each poll's sampled_at, and the `ms` since the one before, which is null after a silence."""
        return f"""(SELECT sampled_at, CASE WHEN ms <= {self.longest} THEN ms END AS ms FROM (
            SELECT sampled_at, sampled_at - lag(sampled_at) OVER (ORDER BY sampled_at) AS ms FROM polls
            WHERE {self._mine(values, source, named=False)}) AS poll)"""

    def _counted_before(self, source: str, moment: int) -> int | None:
        session = self._query.store.records([self._cluster], None, moment)
        values = Values()
        earlier = f"{self._mine(values, source, first=0)} AND sampled_at < {moment} AND {_COUNTED}"
        return session.rows(f"SELECT max(sampled_at) FROM {self._table} WHERE {earlier}", values)[0][0]

    def counters(self, source: str, counted_from: int, values: Values) -> str:
        """SQL for each change of the container counters: sampled_at, allocated, released and restarted."""
        # A bucket must not depend on where the span starts, however long ago the counters were last read.
        first = self._counted_before(source, counted_from) if counted_from >= self._span[0] else None
        names = {"allocated": "containers_allocated", "released": "containers_released", "epoch": "epoch"}
        before = ", ".join(
            f"{column} AS {name}, lag({column}) OVER changes AS old_{name}" for name, column in names.items()
        )
        # After a failover the counters hold the recovered containers again, so only what is live can be compared.
        return f"""(SELECT sampled_at, restarted,
                CASE WHEN restarted THEN greatest(0, allocated - (old_allocated - old_released))
                    ELSE allocated - old_allocated END AS allocated,
                CASE WHEN restarted THEN released ELSE released - old_released END AS released
            FROM (
                SELECT *, allocated < old_allocated OR released < old_released
                    OR coalesce(epoch <> old_epoch, false) AS restarted
                FROM (
                    SELECT sampled_at, {before}
                    FROM (SELECT * FROM {self._table} WHERE {self._mine(values, source, first=first)}) AS gauge JOIN (
                        SELECT sampled_at, epoch FROM polls WHERE {self._mine(values, source, False, first)}
                    ) AS poll USING (sampled_at) WHERE {_COUNTED}
                    WINDOW changes AS (ORDER BY sampled_at)
                ) AS pair WHERE old_allocated IS NOT NULL
            ) AS change)"""

    def unknown_name(self) -> list[AnswerWarning]:
        """For when there is no feed: a name that is misspelt should not look like a quiet time."""
        session = self._query.store.records([self._cluster])
        seen = [queue for *_, queues in gauges.latest(session, self._cluster) for queue in queues]
        known = {"queue": {queue.queue for queue in seen}, "partition_name": {queue.partition for queue in seen}}
        return [
            warning(
                WarningCode.UNKNOWN_VALUE,
                f"The last sample has no {column.removesuffix('_name')} {quoted(name)}. "
                + suggestion(name, sorted(filter(None, known[column]))),
                self._cluster,
            )
            for column, name in self._names.items()
            if name and name not in known[column]
        ]


def in_turn(feeds: Iterable[Feed]) -> list[tuple[Feed, Intervals]]:
    """Sources describe the same queues, so each answers only for the time that no better one observed."""
    taken: Intervals = []
    turns: list[tuple[Feed, Intervals]] = []
    for feed in feeds:
        if own := without(feed.observed, taken):
            turns.append((feed, own))
            taken = merged(taken + own)
    return turns


def segments(times: Intervals, buckets: Sequence[TimeRange], cuts: Iterable[int] = ()) -> list[tuple[int, int, int]]:
    """(since, until, the bucket's index) for the parts of `times` in each bucket, cut also at `cuts`."""
    cuts = sorted(cuts)
    return [
        (low, high, index)
        for index, bucket in enumerate(buckets)
        for since, until in clipped(times, *bucket)
        for low, high in pairwise([since, *(cut for cut in cuts if since < cut < until), until])
    ]


def laid_over(series: Series, states: str, columns: str, parts: Sequence[Row], values: Values) -> str:
    """SQL for states cut to segments, with `low`, `high` and `ms`. Each part is since, until, then `columns`."""
    grid = Grid([part[:2] for part in parts], values)
    tags = values.table(f"segment bigint, {columns}", [(part[0], *part[2:]) for part in parts])
    return f"""(SELECT *, greatest(since, lo) AS low, least(until, hi) AS high,
            least(until, hi) - greatest(since, lo) AS ms
        FROM (SELECT *, {grid.cells(series, "since", "until - 1")} AS cell FROM {states} AS state
            WHERE since < {grid.until} AND until > {grid.since}) AS state
        JOIN {grid.table} AS grid USING (cell) JOIN {tags} AS tags USING (segment) WHERE since < hi AND until > lo)"""
