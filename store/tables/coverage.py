"""For which times each origin of a cluster has something to say."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ...model.enums import Interval
from ...model.history import rhythm
from ...model.history.rhythm import Silence
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, common, merged, without
from ...model.time.spans import EARLIEST, LATEST
from ..engines.engine import Session, Values
from ..rollup.slices import COUNTED
from . import vouched
from .vouched import Evidence

# After a longer silence, part of a log is taken to be missing, whatever its rhythm. The hour allows for a clock change.
_LONGEST_IDLE = 7 * clock.DAY + clock.HOUR
# Runs that ended in a gap began before it. They are taken to have begun within this.
LONGEST_REACH = 45 * clock.DAY

# The `only_key` of what format 1 imported with several names: one whole reply, or one reply for each.
# It passes for whole until a reply about one credential of that view and time is loaded. No name is empty.
UNSURE = ""


class LogDay(NamedTuple):
    """Of the runs that have ended."""

    ends: int
    # Without the jobs that were forwarded to another cluster.
    core_ms: int | None


@dataclass(frozen=True)
class Log:
    zone: ZoneInfo
    # The reporting days on which a run was submitted, ran or ended.
    touched: Intervals
    days: dict[TimeRange, LogDay]
    unfinished: bool = False
    evidence: Evidence = field(default_factory=lambda: Evidence([], []))
    # Silences that are known to have been idle.
    excused: Intervals = field(default_factory=list[TimeRange])

    @cached_property
    def ended(self) -> Intervals:
        return merged(time for time, day in self.days.items() if day.ends)

    @cached_property
    def _watched_days(self) -> Intervals:
        return merged(clock.whole_days(*window, self.zone) for window in self.evidence.watched)

    @cached_property
    def reach(self) -> Intervals:
        """The whole days that it has anything to say about, and the short silences between them."""
        return merged(self.touched + self._watched_days, _LONGEST_IDLE)

    @cached_property
    def silences(self) -> list[Silence]:
        if not without(self.reach, merged(self.ended + self._watched_days)):
            return []
        ends = tuple((time, day.ends) for time, day in sorted(self.days.items()) if day.ends)
        return _silences(tuple(self.reach), ends, tuple(self._watched_days), self.zone)

    @cached_property
    def doubtful(self) -> Intervals:
        """The days without any end, against the cluster's rhythm."""
        return without(common([silence[:2] for silence in self.silences], self.reach), self.excused)

    @cached_property
    def covered(self) -> Intervals:
        """Stored runs always count, so a day in doubt is left out only if it has none."""
        return without(self.reach, merged(without(self.doubtful, self.touched) + self.evidence.unseen))

    @cached_property
    def gaps(self) -> Intervals:
        """Where runs that ended are probably missing, between its first day and its last."""
        whole = [(self.reach[0][0], self.reach[-1][1])] if self.reach else []
        return merged(without(whole, self.reach) + self.doubtful)


@lru_cache(64)
def _silences(
    reach: tuple[TimeRange, ...],
    ends: tuple[tuple[TimeRange, int], ...],
    watched: tuple[TimeRange, ...],
    zone: ZoneInfo,
) -> list[Silence]:
    counts, watched_days = dict(ends), list(watched)
    return rhythm.silences(
        [
            rhythm.Day(day, clock.local(day[0], zone).date(), counts.get(day, 0), bool(clipped(watched_days, *day)))
            for stretch in reach
            for day in clock.buckets(*stretch, Interval.DAY, zone)
        ]
    )


def logs(session: Session, clusters: Collection[str], zone: ZoneInfo) -> dict[tuple[str, Origin], Log]:
    values = Values()
    mine = values.any_of("cluster", list(clusters))
    touched: dict[tuple[str, Origin], Intervals] = defaultdict(list)
    days: dict[tuple[str, Origin], dict[TimeRange, LogDay]] = defaultdict(dict)
    unfinished: set[tuple[str, Origin]] = set()
    for cluster, origin, since, until, ends, core_ms in session.rows(
        f"""SELECT cluster, origin, day, day_end, ends, core_ms FROM log_days WHERE {mine}
        UNION ALL
        SELECT cluster, origin,
            min(least(submitted_at, started_at, seen_at)), max(greatest(submitted_at, seen_at)), NULL, NULL
        FROM runs WHERE {mine} AND ended_at IS NULL AND {COUNTED}
        GROUP BY cluster, origin, seen_at / {clock.HOUR}""",
        values,
    ):
        log = cluster, Origin[origin]
        touched[log].append(clock.whole_days(since, until + 1, zone) if ends is None else (since, until))
        if ends is None:
            unfinished.add(log)
        else:
            days[log][since, until] = LogDay(ends, core_ms)
    evidence = vouched.evidence(session, clusters, zone) if touched else {}
    return {
        log: Log(zone, merged(times), days[log], log in unfinished, evidence.get(log, Evidence([], [])))
        for log, times in touched.items()
    }


@dataclass(frozen=True)
class Reported:
    # For each view, the slots that it has.
    views: dict[str, Intervals]
    # Whether the slots differ in length, and so may overlap.
    uneven: bool
    # For each view: the times of the replies about one credential, by its name; and of those about all.
    single: dict[str, dict[str, Intervals]] = field(default_factory=dict[str, dict[str, Intervals]])
    whole: dict[str, Intervals] = field(default_factory=dict[str, Intervals])

    @property
    def covered(self) -> Intervals:
        return merged(stretch for stretches in self.views.values() for stretch in stretches)

    def partial(self, views: Collection[str]) -> Intervals:
        """The slots that these views have from replies about one credential, and none of them from a whole one."""
        if not self.single:
            return []
        single = {view: _united(self.single.get(view, {}).values()) for view in views}
        return without(self._with_slots(single), self._with_slots({view: self.whole.get(view, []) for view in views}))

    def loaded(self, view: str, names: Collection[str], times: Intervals) -> Intervals:
        """The part of these times for which each of these credentials has a reply of its own."""
        for name in names:
            times = common(times, self.single.get(view, {}).get(name, []))
        return times

    def _with_slots(self, times: dict[str, Intervals]) -> Intervals:
        return _united(common(parts, self.views.get(view, [])) for view, parts in times.items())


def _united(times: Iterable[Intervals]) -> Intervals:
    return merged(part for parts in times for part in parts)


def reported(
    session: Session, clusters: Collection[str], since: int = EARLIEST, until: int = LATEST
) -> dict[tuple[str, Origin], Reported]:
    values = Values()
    islands: dict[tuple[str, Origin], list[tuple[str, int, TimeRange]]] = defaultdict(list)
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
        islands[cluster, Origin[origin]].append((view, length, (first, last)))
    held = {key: _reported(found) for key, found in islands.items()}
    return {
        (cluster, origin): _with_replies(session, cluster, figures, since, until)
        if origin.traits.is_profile
        else figures
        for (cluster, origin), figures in held.items()
    }


def _with_replies(session: Session, cluster: str, figures: Reported, since: int, until: int) -> Reported:
    replies: dict[str, dict[str | None, Intervals]] = defaultdict(lambda: defaultdict(list))
    for view, key, first, last in session.rows(
        f"""SELECT view, only_key, since, until FROM fetched
        WHERE cluster = $cluster AND until > {since} AND since < {until} ORDER BY since""",
        {"cluster": cluster},
    ):
        replies[view][key].append((first, last))
    single: dict[str, dict[str, Intervals]] = {}
    whole: dict[str, Intervals] = {}
    for view, by_key in replies.items():
        if named := {key: merged(times) for key, times in by_key.items() if key}:
            single[view] = named
        whole[view] = merged(by_key[None] + without(merged(by_key[UNSURE]), _united(named.values())))
    return replace(figures, single=single, whole=whole)


def _reported(islands: list[tuple[str, int, TimeRange]]) -> Reported:
    """Where slots of two lengths describe one time, the longer count."""
    lengths = {length for _, length, _ in islands}
    longer = {length: merged(part for _, other, part in islands if other > length) for length in lengths}
    views: dict[str, Intervals] = defaultdict(list)
    for view, length, part in islands:
        views[view] += without([part], longer[length])
    return Reported({view: merged(parts) for view, parts in views.items()}, len(lengths) > 1)


def shifted(before: dict[tuple[str, Origin], Log], after: dict[tuple[str, Origin], Log]) -> Intervals:
    """Where coverage changed. A new day can turn the gap beside it from unknown to idle, or make one."""

    def differences(name: str, old: Log | None, new: Log | None) -> Intervals:
        first: Intervals = getattr(old, name, [])
        second: Intervals = getattr(new, name, [])
        return without(first, second) + without(second, first)

    changed: Intervals = []
    for log in before.keys() | after.keys():
        changed += differences("covered", before.get(log), after.get(log))
        gaps = differences("gaps", before.get(log), after.get(log))
        changed += [(max(EARLIEST, since - LONGEST_REACH), until) for since, until in gaps]
    return changed
