"""For which times each origin of a cluster has something to say."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from zoneinfo import ZoneInfo

from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, common, merged, without
from ...model.time.spans import EARLIEST, LATEST
from ..engines.engine import Session, Values
from ..rollup.slices import COUNTED

# A log with no job for up to a week was idle; after a longer silence, part of it is taken to be missing.
# The hour allows for a clock change.
LONGEST_IDLE = 7 * clock.DAY + clock.HOUR


# A shorter silence is doubted too, if the days on both sides of it would have put this many ends in it.
_MISSED_ENDS = 100

# The `only_key` of what format 1 imported with several names: one whole reply, or one reply for each.
# It passes for whole until a reply about one credential of that view and time is loaded. No name is empty.
UNSURE = ""


@dataclass(frozen=True)
class Log:
    """All in whole reporting days."""

    # When a run was submitted, ran or ended.
    touched: Intervals
    # Each day on which runs ended, and how many did.
    ends: dict[TimeRange, int]
    unfinished: bool = False

    @cached_property
    def ended(self) -> Intervals:
        return merged(self.ends)

    @cached_property
    def covered(self) -> Intervals:
        return merged(self.touched, LONGEST_IDLE)

    @property
    def doubtful(self) -> Intervals:
        """Covered, but so strangely without any end that a file is probably missing."""
        before, after = ({day[edge]: count for day, count in self.ends.items()} for edge in (1, 0))
        return [
            (since, until)
            for since, until in without(self.covered, self.ended)
            if until - since > LONGEST_IDLE
            or (
                since in before
                and until in after
                and (before[since] + after[until]) / 2 * (until - since) / clock.DAY >= _MISSED_ENDS
            )
        ]


def logs(session: Session, clusters: Collection[str], zone: ZoneInfo) -> dict[tuple[str, Origin], Log]:
    values = Values()
    mine = values.any_of("cluster", list(clusters))
    touched: dict[tuple[str, str], Intervals] = defaultdict(list)
    ended: dict[tuple[str, str], dict[TimeRange, int]] = defaultdict(dict)
    unfinished: set[tuple[str, str]] = set()
    for cluster, origin, since, until, ends in session.rows(
        f"""SELECT cluster, origin, day, day_end, ends FROM log_days WHERE {mine}
        UNION ALL
        SELECT cluster, origin,
            min(least(submitted_at, started_at, seen_at)), max(greatest(submitted_at, seen_at)), NULL
        FROM runs WHERE {mine} AND ended_at IS NULL AND {COUNTED}
        GROUP BY cluster, origin, seen_at / {clock.HOUR}""",
        values,
    ):
        touched[cluster, origin].append(clock.whole_days(since, until + 1, zone) if ends is None else (since, until))
        if ends is None:
            unfinished.add((cluster, origin))
        elif ends:
            ended[cluster, origin][since, until] = ends
    return {
        (cluster, Origin[origin]): Log(merged(days), ended[cluster, origin], (cluster, origin) in unfinished)
        for (cluster, origin), days in touched.items()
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
        if named := {key: times for key, times in by_key.items() if key}:
            single[view] = named
        whole[view] = merged(by_key[None] + without(by_key[UNSURE], _united(named.values())))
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
    """Where coverage changed. A new day can turn the gap beside it from unknown to idle."""
    changed: Intervals = []
    for log in before.keys() | after.keys():
        old, new = before.get(log, Log([], {})), after.get(log, Log([], {}))
        for first, second in ((old.covered, new.covered), (old.doubtful, new.doubtful)):
            changed += without(first, second) + without(second, first)
    return changed
