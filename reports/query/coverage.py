"""Which origin answers for which days, so that nothing counts twice."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, common, merged, without
from ...model.time.spans import EARLIEST, LATEST
from ...store.engines.engine import Values
from ...store.tables import coverage
from ...store.tables.coverage import Log, Reported
from ...store.tables.open_findings import OF_REMOVAL, still_open
from .context import QueryContext

# RTM's rows hold whole jobs, so they are none of the runs that ended on other days, and displace none.
# They count at noon, which keeps them on their date in a report of a nearby zone.
WHOLE_JOBS = Origin.RTM_DAILY
NOON = 12 * clock.HOUR
# In 812[4], or in application_1700000000000_0812.
_NUMBER = re.compile(r"(?:application_[0-9]+_)?([0-9]{1,18})")


@dataclass(frozen=True)
class ClusterCoverage:
    """What is stored for one cluster."""

    logs: dict[Origin, Log]
    reported: dict[Origin, Reported]
    # The reporting days of RTM rows that share a job with a log, although no logged run ended on that reporting day.
    displaced: Intervals = field(default_factory=list[TimeRange])

    @property
    def covered(self) -> dict[Origin, Intervals]:
        both: dict[Origin, Log | Reported] = {**self.logs, **self.reported}
        return {origin: both[origin].covered for origin in Origin if origin in both}

    @property
    def everything(self) -> Intervals:
        return merged(part for parts in self.covered.values() for part in parts)

    @property
    def ended(self) -> Intervals:
        return merged(part for log in self.logs.values() for part in log.ended)

    def only(self, origins: Collection[Origin]) -> "ClusterCoverage":
        return ClusterCoverage(
            {name: log for name, log in self.logs.items() if name in origins},
            {name: figures for name, figures in self.reported.items() if name in origins},
            self.displaced if self.logs.keys() & origins else [],
        )

    def answering(self, preferred: tuple[Origin, ...], zone: ZoneInfo) -> dict[Origin, Intervals]:
        """The reporting days of each origin, as far as a load saw them. No two overlap, but for RTM's."""
        order = list(dict.fromkeys((*preferred, *Origin)))
        with_data = {origin: log.ended for origin, log in self.logs.items()}
        # Replies about one credential displace no log that has runs on the day.
        partial: dict[Origin, Intervals] = {}
        for origin, figures in self.reported.items():
            if origin is not WHOLE_JOBS:
                times = figures.partial(figures.views)
                with_data[origin], partial[origin] = _days(without(figures.covered, times), zone), _days(times, zone)
        # On a day when none of its runs ended a log may lack files, so it answers only if nothing else does.
        touched = {origin: log.touched for origin, log in self.logs.items()}
        idle = {origin: log.covered for origin, log in self.logs.items()}
        chosen: dict[Origin, Intervals] = {}
        taken: Intervals = []
        for claims in (with_data, touched, partial, idle):
            for origin in order:
                if days := without(claims.get(origin, []), taken):
                    chosen[origin] = merged(chosen.get(origin, []) + days)
                    taken = merged(taken + days)
        for origin in chosen.keys() & self.logs.keys():
            chosen[origin] = common(chosen[origin], self.logs[origin].covered)
        if WHOLE_JOBS in self.reported:
            covered = self.reported[WHOLE_JOBS].covered
            days = merged(
                clock.whole_days(since + NOON, until - NOON + clock.HOUR + 1, zone) for since, until in covered
            )
            chosen[WHOLE_JOBS] = without(days, merged(self.ended + self.displaced))
        return chosen


def _days(times: Intervals, zone: ZoneInfo) -> Intervals:
    return merged(clock.whole_days(since, until, zone) for since, until in times)


def coverage_of(
    query: QueryContext, clusters: Collection[str], since: int | None = None, until: int | None = None
) -> dict[str, ClusterCoverage]:
    """Right for the reporting days that the span touches."""
    return query.once((_read, tuple(clusters), since, until), lambda: _read(query, clusters, since, until))


def _read(
    query: QueryContext, clusters: Collection[str], since: int | None, until: int | None
) -> dict[str, ClusterCoverage]:
    window = clock.whole_days(since or EARLIEST, until or LATEST, query.zone)
    session = query.store.records(clusters, since, until)
    logs = coverage.logs(session, clusters, query.zone)
    reported = coverage.reported(session, clusters, *window)
    # Whether a log lacks a file here is told from its ends at other times.
    query.store.records(cluster for (cluster, _), log in logs.items() if _may_lack_a_file(log, window))
    logs = {
        (name, origin): _with_what_else_is_known(query, name, origin, log, window)
        for (name, origin), log in logs.items()
    }
    found: dict[str, ClusterCoverage] = {}
    for name in clusters:
        held = ClusterCoverage(
            {origin: log for (cluster, origin), log in logs.items() if cluster == name},
            {origin: figures for (cluster, origin), figures in reported.items() if cluster == name},
        )
        if WHOLE_JOBS in held.reported:
            held = replace(held, displaced=_displaced(query, name, held.ended, window))
        found[name] = held
    return found


def _may_lack_a_file(log: Log, window: TimeRange) -> bool:
    return bool(clipped(log.gaps, window[0], window[1] + coverage.LONGEST_REACH))


def _with_what_else_is_known(query: QueryContext, cluster: str, origin: Origin, log: Log, window: TimeRange) -> Log:
    """Days that were forgotten were not idle. Those across which the job ids go on unbroken were."""
    if not (empty := clipped(without(log.reach, log.ended), window[0], window[1] + coverage.LONGEST_REACH)):
        return log
    holidays = [each[:2] for each in log.silences if each.may_be_holiday and clipped(empty, *each[:2])]
    excused = [days for days in holidays if _has_every_id(query, cluster, origin, log, days)]
    session, values = query.store.records([cluster], *window), Values(cluster=cluster)
    removed = f"cluster = $cluster AND {OF_REMOVAL} AND until > {empty[0][0]} AND happened_at < {empty[-1][1]}"
    spans = session.rows(
        f"SELECT happened_at, until FROM findings WHERE {still_open(session, removed, values)}", values
    )
    unknown = without(merged(clock.whole_days(since, until, query.zone) for since, until in spans), log.touched)
    if unknown:
        query.store.records([cluster])
    if not (excused or unknown):
        return log
    return replace(log, excused=excused, evidence=log.evidence._replace(unseen=merged(log.evidence.unseen + unknown)))


def _has_every_id(query: QueryContext, cluster: str, origin: Origin, log: Log, days: TimeRange) -> bool:
    """From the last day with an end before these days through the first after them."""
    before, after = clipped(log.ended, EARLIEST, days[0]), clipped(log.ended, days[1], LATEST)
    if not (before and after):
        return False
    submitted = f"submitted_at >= {before[-1][1] - clock.DAY} AND submitted_at < {after[0][0] + clock.DAY}"
    ids = query.store.records([cluster]).rows(
        f"SELECT job_id, submitted_at FROM runs WHERE cluster = $cluster AND origin = $origin AND {submitted}",
        {"cluster": cluster, "origin": str(origin)},
    )
    numbers = {int(found[1]): at for job_id, at in ids if (found := _NUMBER.match(job_id))}
    is_on_both_sides = bool(numbers) and min(numbers.values()) < days[0] and max(numbers.values()) >= days[1]
    return is_on_both_sides and max(numbers) - min(numbers) + 1 == len(numbers)


def _displaced(query: QueryContext, cluster: str, ended: Intervals, window: TimeRange) -> Intervals:
    """RTM's days are those of the cluster's zone, so one can reach into the reporting day beside its own."""
    values, days = {"cluster": cluster}, list[TimeRange]()
    session = query.store.records([cluster], max(window[0] - clock.DAY, EARLIEST), window[1] + clock.DAY)
    for since, until in session.rows(
        f"""SELECT DISTINCT starts_at, ends_at FROM slots WHERE cluster = $cluster AND origin = '{WHOLE_JOBS}'
        AND ends_at > {window[0]} AND starts_at < {window[1]}""",
        values,
    ):
        own = clock.whole_days(since + NOON, since + NOON + 1, query.zone)
        logged = f"SELECT 1 FROM runs WHERE cluster = $cluster AND ended_at >= {since} AND ended_at < {until} LIMIT 1"
        if clipped(ended, since, until) and not clipped(ended, *own) and session.rows(logged, values):
            days.append(own)
    return merged(days)
