"""What each origin would say by itself, day by day."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ...model import limits
from ...model.enums import Interval, Origin
from ...model.questions import WarningCode
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, merged
from ...model.time.spans import EARLIEST, LATEST, Span
from ...store.engines.engine import Values
from ..query.context import Answer, QueryContext, describe_times, warning
from ..query.coverage import ClusterCoverage, coverage_of
from ..query.facts import Shape, facts
from ..query.plan import Source

_CREDENTIAL_TYPES = {"USER": "USER", "GROUP": "GROUP", "ACCOUNT": "ACCOUNT", "QUEUE": "CLASS", "QOS": "QOS"}


class Witness(NamedTuple):
    origin: Origin
    # One view of reported figures. None for a log, or for all views together.
    view: str | None = None

    @property
    def credential_type(self) -> str | None:
        return _CREDENTIAL_TYPES.get(self.view or "") if self.origin is Origin.MOAB_PROFILE else None


class Said(NamedTuple):
    core_ms: int
    ended: int | None


def reconciliation(query: QueryContext, cluster: str, during: Span) -> Answer:
    query.whole_clusters("reconciliation", cluster)
    bounds = query.bounds(during)
    query.depends_on([cluster], bounds.since, bounds.until)
    held = coverage_of(query, [cluster], bounds.since, bounds.until)[cluster]
    days = covered_days(held, bounds.since, bounds.until, bounds.zone)
    said = by_day(query, cluster, held, days, each_view=True)
    rows = [
        {
            "start": clock.local(day[0], bounds.zone),
            "end": clock.local(day[1], bounds.zone),
            "figures": [
                {
                    "origin": witness.origin,
                    "credential_type": witness.credential_type,
                    "core_hours": figure.core_ms / clock.HOUR,
                    "jobs_ended": figure.ended,
                }
                for witness, figure in said[day].items()
            ],
            "spread": spread(figure.core_ms for figure in said[day].values()),
        }
        for day in days
        if said[day]
    ]
    warnings = [] if rows else [warning(WarningCode.NO_DATA, f"Nothing is stored for {cluster} in this span.", cluster)]
    for origin, log in held.logs.items():
        if doubtful := clipped(log.doubtful, *bounds.stretch):
            message = f"No run in {origin} ended in {describe_times(doubtful, bounds.zone)}, so it may lack a file."
            warnings.append(warning(WarningCode.LOG_MAY_BE_MISSING, message, cluster))
    return {"rows": rows, "warnings": warnings}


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
        views = held.reported[origin].views if each_view and origin is Origin.MOAB_PROFILE else {None: covered}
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
        slices = facts(query, [source], days, {}, Shape((), ("core_ms", "ended")), values)
        sql = f"SELECT bucket, sum(core_ms), sum(ended) FROM ({slices}) AS fact GROUP BY bucket"
        sums = {row[0]: row[1:] for row in query.session.rows(sql, values)}
        for index, day in enumerate(days):
            core_ms, ended = sums.get(index, (0, 0))
            if clipped(within, *day) and core_ms is not None:
                said[day][witness] = Said(int(core_ms), None if ended is None else int(ended))
    return said
