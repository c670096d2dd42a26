"""More in use than the cluster has. Either the records or the capacity is wrong."""

from collections.abc import Iterator, Mapping

from ...model.findings import FindingCode
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, length
from ...store.engines.engine import Values
from ...store.tables.coverage import Log
from ..query import cluster_size
from ..query.context import QueryContext, describe_times
from ..query.coverage import ClusterCoverage
from .finding import CheckFinding, hours

# Moab adds up once an iteration, so a slot can be off by one: 30 s in 1,800. A suspended run is spread evenly.
SAMPLING_ERROR = 0.02
_CODE = FindingCode.DEDICATED_ABOVE_CAPACITY
_Sizes = list[tuple[int, int, int]]


def findings(
    query: QueryContext, cluster: str, held: ClusterCoverage, answers: Mapping[Origin, Intervals], span: TimeRange
) -> Iterator[CheckFinding]:
    """One bears on amounts where its origin answers."""
    window = clock.whole_days(*span, query.zone)
    if not (sizes := cluster_size.largest(query, cluster, window[1]).stretches()):
        return
    settings = query.settings.cluster(cluster)
    found: list[tuple[Origin, TimeRange, str, str]] = []
    for origin, log in held.logs.items():
        # YARN hands out more vcores than it has, unless it enforces them.
        if not origin.traits.has_usage_alone or settings.enforces_cores:
            found += [(origin, *each) for each in _days_of_log(query, origin, log, sizes, window)]
    for origin in (origin for origin in held.reported if origin.traits.is_profile):
        found += [(origin, *each) for each in _slots(query, cluster, origin, sizes, window)]
    for origin, time, subject, message in found:
        yield CheckFinding(_CODE, *time, message, tuple(clipped(answers.get(origin, []), *time)), f"{origin} {subject}")


def _days_of_log(
    query: QueryContext, origin: Origin, log: Log, sizes: _Sizes, window: TimeRange
) -> Iterator[tuple[TimeRange, str, str]]:
    for day, (_, core_ms) in sorted(log.days.items()):
        if core_ms and window[0] <= day[0] < window[1]:
            parts = [(length(clipped([day], since, until)), cores) for since, until, cores in sizes]
            most, is_known = sum(time * cores for time, cores in parts), sum(time for time, _ in parts) == length([day])
            if is_known and core_ms > most * (1 + SAMPLING_ERROR):
                message = (
                    f"On {describe_times([day], query.zone)}, {origin} has {hours(core_ms)} core-hours, and the "
                    f"cluster had {hours(most)}. The capacity may be out of date, cores may be shared, "
                    "or another cluster's files were imported here."
                )
                yield day, f"{day[0]} {core_ms}", message


def _slots(
    query: QueryContext, cluster: str, origin: Origin, sizes: _Sizes, window: TimeRange
) -> Iterator[tuple[TimeRange, str, str]]:
    values = Values(cluster=cluster, origin=str(origin))
    by_day: dict[TimeRange, list[tuple[float, int]]] = {}
    for starts_at, cores, busy in query.store.records([cluster], *window).rows(
        f"""SELECT starts_at, cores, max(core_ms::double precision / (ends_at - starts_at))
        FROM slots JOIN {values.table("since bigint, until bigint, cores bigint", sizes)} AS size
            ON starts_at >= since AND starts_at < until
        WHERE cluster = $cluster AND origin = $origin AND starts_at >= {window[0]} AND starts_at < {window[1]}
            AND core_ms::double precision / (ends_at - starts_at) > cores * {1 + SAMPLING_ERROR}
        GROUP BY starts_at, cores ORDER BY starts_at""",
        values,
    ):
        by_day.setdefault(clock.whole_days(starts_at, starts_at + 1, query.zone), []).append((busy, cores))
    for day, slots in by_day.items():
        busy, cores = max(slots)
        message = (
            f"On {describe_times([day], query.zone)}, Moab's profile has up to {busy:,.1f} cores dedicated on a "
            f"cluster of {cores:,}, in {len(slots):,} of its slots. The capacity may be out of date; or Moab counted "
            "a job with several resource requests once for each."
        )
        yield day, f"{day[0]} {len(slots)} {busy:.1f}", message
