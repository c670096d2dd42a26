"""What each origin would say by itself, day by day."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ...model import limits
from ...model.enums import Interval
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, merged
from ...model.time.spans import EARLIEST, LATEST
from ...store.engines.engine import Values
from .context import QueryContext
from .coverage import ClusterCoverage
from .facts import Shape, facts
from .plan import Source

_CREDENTIAL_TYPES = {"USER": "USER", "GROUP": "GROUP", "ACCOUNT": "ACCOUNT", "QUEUE": "CLASS", "QOS": "QOS"}


class Witness(NamedTuple):
    origin: Origin
    # One view of reported figures. None for a log, or for all views together.
    view: str | None = None

    @property
    def credential_type(self) -> str | None:
        return _CREDENTIAL_TYPES.get(self.view or "") if self.origin.traits.is_profile else None


class Said(NamedTuple):
    core_ms: int
    ended: int | None


def spread(amounts: Iterable[int]) -> float | None:
    """Largest minus smallest, over the largest. None where there is nothing to compare."""
    ordered = sorted(amounts)
    return None if len(ordered) < 2 else (ordered[-1] - ordered[0]) / (ordered[-1] or 1)


def covered_days(held: ClusterCoverage, since: int | None, until: int | None, zone: ZoneInfo) -> list[TimeRange]:
    window = EARLIEST if since is None else since, LATEST if until is None else until
    whole = clipped(merged(clock.whole_days(*part, zone) for part in clipped(held.everything, *window)), *window)
    return list(
        islice((day for part in whole for day in clock.buckets(*part, Interval.DAY, zone)), limits.BUCKETS.value)
    )


def by_day(
    query: QueryContext, cluster: str, held: ClusterCoverage, days: list[TimeRange], each_view: bool = False
) -> dict[TimeRange, dict[Witness, Said]]:
    """A witness is absent from a day that it does not cover, or for which it knows no core time."""
    witnesses: dict[Witness, Intervals] = {}
    for origin, covered in held.covered.items():
        views = held.reported[origin].views if each_view and origin.traits.is_profile else {None: covered}
        witnesses |= {Witness(origin, view): views[view] for view in sorted(views, key=str)}  # pyright: ignore

    said: dict[TimeRange, dict[Witness, Said]] = defaultdict(dict)
    for witness, covered in witnesses.items():
        if not (within := merged(part for day in days for part in clipped(covered, *day))):
            continue
        figures = held.reported.get(witness.origin)
        source = Source(
            *(cluster, witness.origin, within, within),
            left_out=[],
            views={} if figures else None,
            only_view=witness.view,
            uneven=bool(figures and figures.uneven),
        )
        values = Values()
        slices = facts(query, [source], days, Shape((), ("core_ms", "ended")), values)
        sql = f"SELECT bucket, sum(core_ms), sum(ended) FROM ({slices}) AS fact GROUP BY bucket"
        session = query.store.records([cluster], within[0][0], within[-1][1])
        sums = {row[0]: row[1:] for row in session.rows(sql, values)}
        for index, day in enumerate(days):
            core_ms, ended = sums.get(index, (0, 0))
            if clipped(within, *day) and core_ms is not None:
                said[day][witness] = Said(int(core_ms), None if ended is None else int(ended))
    if each_view:
        _drop_partial(said, held)
    return said


def _drop_partial(said: dict[TimeRange, dict[Witness, Said]], held: ClusterCoverage) -> None:
    """A view that has only some credentials does not contradict one that shows more."""
    for origin, figures in held.reported.items():
        for view in figures.single:
            witness, partial = Witness(origin, view), figures.partial([view])
            for day, all_said in said.items():
                most = max((each.core_ms for each in all_said.values()), default=0)
                if witness in all_said and all_said[witness].core_ms < most and clipped(partial, *day):
                    del all_said[witness]
