"""Which origin answers for which days, so that nothing counts twice."""

from collections.abc import Collection
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from ..model import clock
from ..model.spans import EARLIEST, LATEST
from ..model.stretches import Stretches, merged, without
from ..model.words import Origin
from ..store import coverage
from ..store.coverage import Log, Reported
from .reading import Reading

# RTM's rows hold whole jobs, so they are none of the runs that ended on other days, and displace none.
# They count at noon, which keeps them on their date in a report of a nearby zone.
WHOLE_JOBS = Origin.RTM_DAILY
NOON = 12 * clock.HOUR


@dataclass(frozen=True)
class Holdings:
    """What is stored for one cluster."""

    logs: dict[Origin, Log]
    reported: dict[Origin, Reported]

    @property
    def covered(self) -> dict[Origin, Stretches]:
        both: dict[Origin, Log | Reported] = {**self.logs, **self.reported}
        return {origin: both[origin].covered for origin in Origin if origin in both}

    @property
    def everything(self) -> Stretches:
        return merged(part for parts in self.covered.values() for part in parts)

    def only(self, origins: Collection[Origin]) -> "Holdings":
        return Holdings(
            {name: log for name, log in self.logs.items() if name in origins},
            {name: figures for name, figures in self.reported.items() if name in origins},
        )

    def answering(self, preferred: tuple[Origin, ...], zone: ZoneInfo) -> dict[Origin, Stretches]:
        """The whole reporting days of each origin. No two overlap, but for RTM's."""
        order = list(dict.fromkeys((*preferred, *Origin)))
        with_data = {origin: log.ended for origin, log in self.logs.items()} | {
            origin: merged(clock.whole_days(since, until, zone) for since, until in figures.covered)
            for origin, figures in self.reported.items()
            if origin is not WHOLE_JOBS
        }
        # On a day when none of its runs ended a log may lack files, so it answers only if nothing else does.
        touched = {origin: log.touched for origin, log in self.logs.items()}
        idle = {origin: log.covered for origin, log in self.logs.items()}
        chosen: dict[Origin, Stretches] = {}
        taken: Stretches = []
        for claims in (with_data, touched, idle):
            for origin in order:
                if days := without(claims.get(origin, []), taken):
                    chosen[origin] = merged(chosen.get(origin, []) + days)
                    taken = merged(taken + days)
        if WHOLE_JOBS in self.reported:
            covered = self.reported[WHOLE_JOBS].covered
            days = merged(
                clock.whole_days(since + NOON, until - NOON + clock.HOUR + 1, zone) for since, until in covered
            )
            chosen[WHOLE_JOBS] = without(days, merged(part for log in self.logs.values() for part in log.ended))
        return chosen


def holdings(
    reading: Reading, clusters: Collection[str], since: int | None = None, until: int | None = None
) -> dict[str, Holdings]:
    """Right for the reporting days that the span touches."""
    window = clock.whole_days(since or EARLIEST, until or LATEST, reading.zone)
    logs = coverage.logs(reading.session, clusters, reading.zone)
    reported = coverage.reported(reading.session, clusters, *window)
    return {
        name: Holdings(
            {origin: log for (cluster, origin), log in logs.items() if cluster == name},
            {origin: figures for (cluster, origin), figures in reported.items() if cluster == name},
        )
        for name in clusters
    }
