"""How many of a cluster's cores were up and down, in the time that was sampled."""

from ...model.time.intervals import Intervals, clipped, common, merged
from ...model.time.spans import LATEST, Bounds
from ...store.tables.sizes import REPEATED_EVERY
from ..query import cluster_size
from ..query.cluster_size import Steps
from ..query.context import QueryContext
from .sampling import pace_of, unbroken

_SIZES = "sizes WHERE cluster = $cluster AND queue IS NULL AND cores IS NOT NULL"


class DownTime:
    def __init__(self, query: QueryContext, cluster: str, bounds: Bounds) -> None:
        step, longest = pace_of(query, cluster)
        self.longest = longest
        since, until = bounds.stretch
        first, end = max(0, since - longest - 2 * REPEATED_EVERY), min(LATEST, until + longest + REPEATED_EVERY)
        self._session, self._values = query.store.records([cluster], first, end), {"cluster": cluster}
        self._near = f"sampled_at >= {first} AND sampled_at < {end}"
        # A poll that finds the size unchanged stores none, so the queues' samples tell that it was looked at.
        looked = self._unbroken([_SIZES, "polls WHERE cluster = $cluster"], longest, step)
        sized = self._unbroken([_SIZES], longest + REPEATED_EVERY, step + REPEATED_EVERY)
        self.observed = clipped(common(looked, sized), since, until)

        changes = self._changes()
        up, told = Steps((at, cores) for at, cores, _ in changes), Steps((at, down) for at, _, down in changes)
        given, largest = (
            cluster_size.configured(query, cluster),
            cluster_size.largest(query, cluster, bounds.until, cluster_size.UP_OR_DOWN),
        )

        def down_at(moment: int) -> int:
            cores, down = up.at(moment) or 0, told.at(moment)
            if moment < given.since and down is not None and down >= 0:
                return down
            return max(0, (largest.at(moment) or 0) - cores)

        moments = sorted(at for at in {*up.starts, *largest.starts} if at >= up.since)
        ends = [*told.starts[1:], LATEST]
        untold = merged((at, end) for (at, _, down), end in zip(changes, ends, strict=False) if down < 0)
        # When nothing says how many cores there are beyond those that were seen up.
        self.estimated = clipped(common(untold, self.observed), 0, given.since)
        self.up, self.down, self.largest = up, Steps((at, down_at(at)) for at in moments), largest

    def _unbroken(self, tables: list[str], longest: int, last_stands: int) -> Intervals:
        moments = " UNION ".join(f"SELECT sampled_at FROM {table} AND {self._near}" for table in tables)
        return unbroken(self._session, moments, self._values, longest, last_stands)[0]

    def _changes(self) -> list[tuple[int, int, int]]:
        """From when so many cores were up, and so many down: -1 where the scheduler does not say."""
        return self._session.rows(
            f"""SELECT sampled_at, cores, down FROM (
                SELECT *, lag(cores) OVER line AS old_cores, lag(down) OVER line AS old_down FROM (
                    SELECT sampled_at, max(cores) AS cores, coalesce(max(down_cores), -1) AS down
                    FROM {_SIZES} AND {self._near} GROUP BY sampled_at
                ) AS size WINDOW line AS (ORDER BY sampled_at)
            ) AS size WHERE old_cores IS NULL OR cores <> old_cores OR down <> old_down ORDER BY sampled_at""",
            self._values,
        )
