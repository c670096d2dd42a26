"""Time for which nothing vouches, and the time before it in which the missing runs may have begun."""

from collections.abc import Iterator, Mapping

from ...model.findings import FindingCode
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, common, length, merged, without
from ...model.time.spans import EARLIEST, LATEST, Bounds
from ...store.tables.coverage import LONGEST_REACH
from ...store.tables.runs import QUARTER
from ..query.context import QueryContext, describe_times
from ..query.coverage import WHOLE_JOBS, ClusterCoverage
from .finding import CheckFinding, hours

# All the time of which nothing is known is one doubt, which is accepted in parts.
SUBJECT = "time"


def lifetime(query: QueryContext, cluster: str) -> TimeRange:
    settings = query.settings.cluster(cluster)
    since, until = (day and clock.midnight(day, query.zone) for day in (settings.since, settings.until))
    return since or EARLIEST, until or LATEST


def unknown(query: QueryContext, cluster: str, known: Intervals, bounds: Bounds, span: TimeRange) -> Intervals:
    """An open end asks only as far as the cluster's own data goes."""
    if not known and bounds.is_open:
        return []
    since, until = span
    if known:
        since, until = known[0][0] if bounds.since is None else since, known[-1][1] if bounds.until is None else until
    return clipped(without([(since, until)], known), *lifetime(query, cluster))


def short_of_runs(
    query: QueryContext, cluster: str, held: ClusterCoverage, answers: Mapping[Origin, Intervals], bounds: Bounds
) -> Iterator[tuple[str, TimeRange]]:
    """Where a log answers, and lacks the runs that ended in one of its gaps. Each gap is a subject of its own."""
    for origin in sorted(answers.keys() & held.logs.keys()):
        log, times = held.logs[origin], answers[origin]
        if not times:
            continue
        gaps = clipped(log.gaps, times[0][0], times[-1][1] + LONGEST_REACH)
        # A log holds only the runs that ended after it began. An open span asks no further back.
        first_end = log.ended[0][0] if log.ended else EARLIEST
        if bounds.since is None:
            gaps = clipped(gaps, first_end, LATEST)
        elif bounds.stretch[1] <= first_end and query.settings.cluster(cluster).since is None:
            gaps = merged(gaps + without(times, log.evidence.watched))
        gaps = clipped(gaps, *lifetime(query, cluster))
        reach = _overhang(query, cluster, origin, gaps) if gaps else 0
        for since, until in gaps:
            first = next((gap[0] for gap in log.gaps if gap[0] <= since < gap[1] and first_end <= gap[0]), EARLIEST)
            short = without(clipped(times, since - reach, until), answers.get(WHOLE_JOBS, []))
            yield from ((f"{origin} {first}", part) for part in short)


def _overhang(query: QueryContext, cluster: str, origin: Origin, gaps: Intervals) -> int:
    """The most by which a run near these began before the day of its end. A missing one may have been longer."""
    rows = query.store.records([cluster]).rows(
        f"""SELECT ended_at / {QUARTER}, min(started_at) FROM runs WHERE cluster = $cluster AND origin = $origin
            AND ended_at >= {gaps[0][0] - LONGEST_REACH} AND ended_at < {gaps[-1][1] + LONGEST_REACH}
            AND started_at IS NOT NULL GROUP BY 1""",
        {"cluster": cluster, "origin": str(origin)},
    )
    before = (clock.whole_days(end * QUARTER, end * QUARTER, query.zone)[0] - start for end, start in rows)
    return min(2 * max([0, *before]), LONGEST_REACH)


def findings(query: QueryContext, cluster: str, held: ClusterCoverage, bounds: Bounds) -> Iterator[CheckFinding]:
    """What is still to come is not missing, nor is the last hour, while its records may be on their way."""
    span = bounds.stretch[0], min(bounds.stretch[1], query.now)
    if bounds.stretch[1] > query.now and bounds.until is not None:
        query.expires(query.now + clock.HOUR)
    answering = held.answering(query.settings.cluster(cluster).origins, query.zone)
    answers = {origin: clipped(common(days, _known(held, origin, days)), *span) for origin, days in answering.items()}
    known = merged(part for parts in answers.values() for part in parts)

    def gap(part: TimeRange, words: str, cause: str, subject: str = SUBJECT) -> CheckFinding:
        message = f"{words} {describe_times([part], bounds.zone)}, {hours(length([part]))} hours. {cause}"
        return CheckFinding(FindingCode.GAP, *part, message, (part,), subject)

    for part in clipped(unknown(query, cluster, known, bounds, span), *span):
        around = [
            origin
            for origin, times in held.covered.items()
            if times and times[0][0] < part[0] and part[1] < times[-1][1]
        ]
        if around:
            yield gap(part, f"{around[0]} has nothing for", cause_of_gap(held, around[0]))
        elif part[1] < query.now or length([part]) > clock.HOUR:
            remedy = "Load that time. If the cluster was not there then, set its since or until."
            yield gap(part, f"Nothing is known about {cluster} for", remedy)
    for subject, part in short_of_runs(query, cluster, held, answers, bounds):
        cause = "No run ended then or just after, against the cluster's rhythm. A log file is probably missing."
        yield gap(part, f"The log of {cluster} may lack runs of", cause, subject)


def _known(held: ClusterCoverage, origin: Origin, days: Intervals) -> Intervals:
    return held.reported[origin].covered if origin.traits.is_profile else days


def cause_of_gap(held: ClusterCoverage, origin: Origin) -> str:
    if origin in held.logs:
        return "A log file is probably missing."
    if origin is WHOLE_JOBS:
        return "No job ended, or an export is missing."
    return "The scheduler was down, profiling was off, its slot length changed, or that time was not fetched."
