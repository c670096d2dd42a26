"""For which times each origin of a cluster has something to say."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from ..model import clock
from ..model.spans import EARLIEST, LATEST
from ..model.stretches import Stretches, merged, without
from ..model.words import Origin
from .engine import Session, Values
from .pieces import COUNTED

# A log with no job for up to a week was idle; after a longer silence, part of it is taken to be missing.
# The hour allows for a clock change.
LONGEST_IDLE = 7 * clock.DAY + clock.HOUR


@dataclass(frozen=True)
class Log:
    """All in whole reporting days."""

    # When a run was submitted, ran or ended.
    touched: Stretches
    ended: Stretches

    @property
    def covered(self) -> Stretches:
        return merged(self.touched, LONGEST_IDLE)

    @property
    def doubtful(self) -> Stretches:
        """Covered, but so long without any end that a file is probably missing."""
        return [(since, until) for since, until in without(self.covered, self.ended) if until - since > LONGEST_IDLE]


def logs(session: Session, clusters: Collection[str], zone: ZoneInfo) -> dict[tuple[str, Origin], Log]:
    values = Values()
    mine = values.any_of("cluster", list(clusters))
    touched: dict[tuple[str, str], Stretches] = defaultdict(list)
    ended: dict[tuple[str, str], Stretches] = defaultdict(list)
    for cluster, origin, since, until, has_ends in session.rows(
        f"""SELECT cluster, origin, day, day_end, has_ends FROM log_days WHERE {mine}
        UNION ALL
        SELECT cluster, origin,
            min(least(submitted_at, started_at, seen_at)), max(greatest(submitted_at, seen_at)), NULL
        FROM runs WHERE {mine} AND ended_at IS NULL AND {COUNTED}
        GROUP BY cluster, origin, seen_at / {clock.HOUR}""",
        values,
    ):
        touched[cluster, origin].append(
            clock.whole_days(since, until + 1, zone) if has_ends is None else (since, until)
        )
        if has_ends:
            ended[cluster, origin].append((since, until))
    return {
        (cluster, Origin(origin)): Log(merged(days), merged(ended[cluster, origin]))
        for (cluster, origin), days in touched.items()
    }


@dataclass(frozen=True)
class Reported:
    # For each view, the slots that it has.
    views: dict[str, Stretches]
    # Whether the slots differ in length, and so may overlap.
    uneven: bool

    @property
    def covered(self) -> Stretches:
        return merged(stretch for stretches in self.views.values() for stretch in stretches)


def reported(
    session: Session, clusters: Collection[str], since: int = EARLIEST, until: int = LATEST
) -> dict[tuple[str, Origin], Reported]:
    values = Values()
    views: dict[tuple[str, str], dict[str, Stretches]] = defaultdict(lambda: defaultdict(list))
    lengths: dict[tuple[str, str], set[int]] = defaultdict(set)
    # In a row of adjoining slots, the start less the length of those before it is constant.
    for cluster, origin, view, length, first, last in session.rows(
        f"""SELECT cluster, origin, view, length, min(starts_at), max(ends_at) FROM (
            SELECT cluster, origin, view, starts_at, ends_at, ends_at - starts_at AS length,
                starts_at - (ends_at - starts_at) * row_number() OVER (
                    PARTITION BY cluster, origin, view, ends_at - starts_at ORDER BY starts_at) AS island
            FROM slots WHERE {values.any_of("cluster", list(clusters))} AND ends_at > {since} AND starts_at < {until}
        ) AS slot GROUP BY cluster, origin, view, length, island""",
        values,
    ):
        views[cluster, origin][view].append((first, last))
        lengths[cluster, origin].add(length)
    return {
        (cluster, Origin(origin)): Reported(
            {view: merged(slots) for view, slots in by_view.items()}, len(lengths[cluster, origin]) > 1
        )
        for (cluster, origin), by_view in views.items()
    }
