"""Days on which another origin shows more than the one that answers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped
from ..query.context import QueryContext
from ..query.coverage import WHOLE_JOBS, ClusterCoverage
from ..query.witnesses import Said, Witness, by_day, covered_days


class Excess(NamedTuple):
    day: TimeRange
    answering: Origin
    other: Origin
    # Core time, or for RTM jobs.
    ours: int
    theirs: int

    @property
    def is_in_jobs(self) -> bool:
        return WHOLE_JOBS in (self.answering, self.other)

    @property
    def subject(self) -> str:
        return f"{self.day[0]} {self.answering} {self.other} {self.theirs - self.ours}"


def excesses(
    query: QueryContext, cluster: str, held: ClusterCoverage, answers: Mapping[Origin, Intervals], span: TimeRange
) -> Iterator[Excess]:
    if len(held.covered) < 2:
        return
    days = covered_days(held, *clock.whole_days(*span, query.zone), query.zone)
    said = by_day(query, cluster, held, days)
    for day in days:
        counted = [origin for origin, times in answers.items() if clipped(times, *day)]
        for origin in counted:
            own = said[day].get(Witness(origin), Said(0, None))
            for witness, figure in (each for each in said[day].items() if each[0].origin not in counted):
                # RTM's time is that of whole jobs, so only its count of them compares.
                by_jobs = WHOLE_JOBS in (witness.origin, origin)
                theirs, ours = (figure.ended or 0, own.ended or 0) if by_jobs else (figure.core_ms, own.core_ms)
                if theirs > ours * (1 + query.settings.tolerated_spread):
                    yield Excess(day, origin, witness.origin, ours, theirs)
