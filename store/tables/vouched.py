"""The time that each load vouches for. A log's load covers whole days, but none covers time after it was made."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, merged, without
from ..engines.engine import Session, Values
from .loads import Load
from .writer import Writer

_LONGEST_DAY = 26 * clock.HOUR


class Evidence(NamedTuple):
    # When polls watched the cluster.
    watched: Intervals
    # The parts of days that their loads could not see.
    unseen: Intervals


class _Span(NamedTuple):
    source: str | None
    # Whether it is a poll's window. Otherwise it reaches from the first to the last moment of some runs.
    is_window: bool
    since: int
    until: int
    read_at: int


def note(
    writer: Writer, load: Load, origin: Origin, format_name: str | None, span: TimeRange, is_window: bool, now: int
) -> None:
    values = {"origin": str(origin), "source": load.source, "format": format_name, "window": is_window, "now": now}
    values |= {"since": span[0], "until": span[1]}
    if not writer.rows(
        """UPDATE vouched SET since = least(since, $since), until = greatest(until, $until), read_at = $now
        WHERE load_id = $load AND origin = $origin AND is_window = $window AND format IS NOT DISTINCT FROM $format::text
        RETURNING load_id""",
        values,
    ):
        columns = "$cluster, $load, $origin, $source, $format, $window, $since, $until, $now"
        writer.session.run(f"INSERT INTO vouched VALUES ({columns})", writer.values(values))


def read_on(session: Session, cluster: str, source: str, now: int, zone: ZoneInfo) -> Intervals:
    """A followed log that has nothing new still vouches for its last day up to now. Returns what that adds."""
    mine = "cluster = $cluster AND source = $source AND NOT is_window"
    values = {"cluster": cluster, "source": source}
    [(until, read_at)] = session.rows(f"SELECT max(until), max(read_at) FROM vouched WHERE {mine}", values)
    if until is None or read_at >= min(now, day_end := clock.whole_days(until - 1, until, zone)[1]):
        return []
    session.run(f"UPDATE vouched SET read_at = {now} WHERE {mine} AND until = {until}", values)
    return [(read_at, min(now, day_end))]


def evidence(session: Session, clusters: Collection[str], zone: ZoneInfo) -> dict[tuple[str, Origin], Evidence]:
    values = Values()
    spans: dict[tuple[str, Origin], list[_Span]] = defaultdict(list)
    # A source goes on where it stopped, so its loads make one span.
    for cluster, origin, *span in session.rows(
        f"""SELECT cluster, origin, source, is_window, min(since), max(until), max(read_at) FROM vouched
        WHERE {values.any_of("cluster", list(clusters))} GROUP BY cluster, origin, source, is_window,
            CASE WHEN source IS NULL THEN load_id WHEN is_window THEN read_at / {clock.DAY} END""",
        values,
    ):
        spans[cluster, Origin[origin]].append(_Span(*span))
    return {key: _evidence(key[1], own, zone) for key, own in spans.items()}


def _evidence(origin: Origin, spans: list[_Span], zone: ZoneInfo) -> Evidence:
    watching = {span.source for span in spans if span.is_window}
    if not watching and all(span.read_at > span.until + _LONGEST_DAY for span in spans):
        return Evidence([], [])
    days: Intervals = []
    seen: Intervals = []
    for source, _, since, until, read_at in spans:
        first, last = clock.whole_days(since, until, zone)
        days.append((first, last))
        if source in watching:
            seen.append((since if origin.traits.forgets_soon else first, until))
        else:
            seen.append((first, min(last, max(until, read_at))))
    watched = merged((span.since, span.until) for span in spans if span.is_window)
    return Evidence(watched, without(merged(days), merged(seen)))
