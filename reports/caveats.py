"""What a figure's reader must know. An answer that cannot be complete says so."""

from collections import defaultdict
from collections.abc import Iterator

from ..model import clock
from ..model.questions import Caveat
from ..model.stretches import Stretch, Stretches, clipped, common, merged, without
from ..model.words import Interval, Origin
from ..store import findings
from ..store.engine import Values
from ..store.pieces import LONGEST_UNSEEN, OVERDUE
from .facts import Shape, facts
from .origins import Holdings
from .plan import Plan, Source
from .reading import Answer, Reading, told, warning

_TOLERATED = 0.05


def of_plan(plan: Plan, with_capacity: bool) -> Iterator[Answer]:
    yield from plan.selection.unknown_values()
    if plan.span is None:
        yield warning(Caveat.NO_DATA, "Nothing is stored for this question. Load data with `corehours import`.")
    else:
        for cluster in plan.selection.clusters:
            yield from _gaps(plan, cluster, plan.span)
            yield from _disagreement(plan, cluster, plan.span)
            if with_capacity and (unsized := without(plan.covered[cluster], plan.sized(cluster))):
                yield warning(
                    Caveat.UNKNOWN_CAPACITY,
                    f"The capacity of {cluster} is not known for {told(unsized, plan.zone)}. Add "
                    f"capacity = [{{ since = DATE, cores = N }}] under [clusters.{cluster}] in the settings.",
                    cluster,
                )
        for source in plan.sources:
            yield from _of_source(plan, source)
        yield from _unfinished(plan, plan.span)
        yield from _forwarded(plan, plan.span)
    yield from set_aside(plan.reading, plan.selection.clusters, plan.bounds.since, plan.bounds.until)


def _gaps(plan: Plan, cluster: str, span: Stretch) -> Iterator[Answer]:
    known = merged(part for s in plan.sources if s.cluster == cluster for part in (*s.covered, *s.left_out))
    # An open end asks only as far as each cluster's own data goes.
    since = span[0] if plan.bounds.since is not None else known[0][0] if known else span[1]
    until = span[1] if plan.bounds.until is not None else known[-1][1] if known else span[0]
    if not known and (plan.bounds.since, plan.bounds.until) != (None, None):
        since, until = span
    if gaps := without(merged([(since, until)]), known):
        yield warning(Caveat.NOT_COVERED, f"Nothing is known about {cluster} for {told(gaps, plan.zone)}.", cluster)


def _of_source(plan: Plan, source: Source) -> Iterator[Answer]:
    cluster, by = source.cluster, " and ".join(dimension.lower() for dimension in source.unknown)
    for times, outcome in ((source.left_out, "is left out"), (source.unfiltered, "is counted with nothing excluded")):
        if times:
            message = f"{source.origin} of {cluster} cannot be filtered by {by}, so {told(times, plan.zone)} {outcome}."
            yield warning(Caveat.FILTER_NOT_APPLIED, message, cluster)

    log = plan.holdings[cluster].logs.get(source.origin)
    if log and plan.span and (plan.bounds.since, plan.bounds.until) != (None, None):
        before_log = bool(log.ended) and plan.span[1] <= log.ended[0][0]
        if doubtful := source.covered if before_log else common(source.covered, log.doubtful):
            plan.reading.depends_on([cluster])
            yield warning(
                Caveat.LOG_MAY_BE_MISSING,
                f"No run of {cluster} is known to have ended in {told(doubtful, plan.zone)}, so only runs that ended "
                "later count there. Import the log of that time, if there is one.",
                cluster,
            )


def _disagreement(plan: Plan, cluster: str, span: Stretch) -> Iterator[Answer]:
    held = plan.holdings[cluster]
    if len(held.covered) < 2:
        return
    reading = plan.reading
    answered = merged(part for source in plan.sources if source.cluster == cluster for part in source.answers)
    if not answered:
        return
    days = list(
        clock.buckets(*clock.whole_days(answered[0][0], answered[-1][1], reading.zone), Interval.DAY, reading.zone)
    )
    totals = core_ms_by_day(reading, cluster, held, days)
    for source in (source for source in plan.sources if source.cluster == cluster):
        higher: dict[Origin, Stretches] = defaultdict(list)
        for day, by_origin in totals.items():
            for origin, core_ms in by_origin.items():
                if clipped(source.answers, *day) and core_ms > by_origin.get(source.origin, 0) * (1 + _TOLERATED):
                    higher[origin].append(day)
        for origin, times in sorted(higher.items()):
            yield warning(
                Caveat.ORIGINS_DISAGREE,
                f"{source.origin} answers for {cluster} on {told(clipped(merged(times), *span), plan.zone)}, where "
                f"{origin} shows over {_TOLERATED:.0%} more. Records may be missing, or their jobs still running. "
                f"Compare with origin={origin}.",
                cluster,
            )


def core_ms_by_day(
    reading: Reading, cluster: str, held: Holdings, days: list[Stretch]
) -> dict[Stretch, dict[Origin, int]]:
    """What each origin would say by itself."""
    sources = [
        Source(
            cluster, origin, within, within, [], views=() if figures else None, uneven=bool(figures and figures.uneven)
        )
        for origin, covered in held.covered.items()
        for figures in [held.reported.get(origin)]
        if (within := clipped(covered, days[0][0], days[-1][1]))
    ]
    values = Values()
    totals: dict[Stretch, dict[Origin, int]] = defaultdict(dict)
    if pieces := facts(reading, sources, days, {}, Shape((), ("core_ms",)), values):
        sql = f"SELECT bucket, origin, coalesce(sum(core_ms), 0) FROM ({pieces}) AS fact GROUP BY bucket, origin"
        for index, origin, core_ms in reading.session.rows(sql, values):
            totals[days[index]][Origin(origin)] = int(core_ms)
    return totals


def _unfinished(plan: Plan, span: Stretch) -> Iterator[Answer]:
    values = Values()
    # A log covers the whole day of a sighting, though it knows nothing of the hours after it.
    since = clock.whole_days(span[0], span[0], plan.reading.zone)[0]
    answering = {(source.cluster, source.origin) for source in plan.sources if source.answers}
    for cluster, origin, count in plan.reading.session.rows(
        f"""SELECT cluster, origin, count(*) FROM runs
        WHERE ended_at IS NULL AND started_at < {span[1]} AND NOT {OVERDUE}
            AND (seen_at >= {since}
                OR (provisional AND started_at + least(coalesce(time_limit_ms, 0), {LONGEST_UNSEEN}) > {span[0]}))
            AND {plan.selection.condition(values, whole_runs=True)}
        GROUP BY cluster, origin ORDER BY cluster, origin""",
        values,
    ):
        if (cluster, origin) in answering:
            plan.reading.depends_on([cluster])
            message = f"{count:,} of the runs on {cluster} had not ended when last seen, so these figures will change."
            yield warning(Caveat.STILL_RUNNING, message, cluster)


def _forwarded(plan: Plan, span: Stretch) -> Iterator[Answer]:
    reading = plan.reading
    since = clock.whole_days(span[0], span[0], reading.zone)[0]
    for cluster in plan.selection.clusters:
        counted_there = {cluster, *reading.settings.cluster(cluster).skip_forwarded_to}
        peers = [name for name, kind in reading.clusters.items() if kind is reading.clusters[cluster]]
        if peers := [name for name in peers if name not in counted_there]:
            values = Values(cluster=cluster)
            for (peer,) in reading.session.rows(
                f"""SELECT DISTINCT forwarded_to FROM daily WHERE cluster = $cluster
                AND day >= {since} AND day < {span[1]} AND {values.any_of("forwarded_to", peers)} ORDER BY 1""",
                values,
            ):
                yield warning(
                    Caveat.FORWARDED_TWICE,
                    f"{cluster} forwarded jobs to {peer}, and both log them. To count them once, add "
                    f'skip_forwarded_to = ["{peer}"] under [clusters.{cluster}] in the settings.',
                    cluster,
                )


def set_aside(reading: Reading, clusters: list[str], since: int | None, until: int | None) -> Iterator[Answer]:
    """Only for records that can be named: no later import could end a warning about the others."""
    values = Values(code=findings.SET_ASIDE)
    for (cluster,) in reading.session.rows(
        f"""SELECT DISTINCT cluster FROM findings WHERE code = $code AND {values.any_of("cluster", clusters)}
        AND coalesce(lasted_until - 1, happened_at) >= {since or 0} AND happened_at < {until or 2**62}
        AND record_key IS NOT NULL AND {findings.OPEN} ORDER BY cluster""",
        values,
    ):
        reading.depends_on([cluster])
        message = f"Records of {cluster} in this span could not be read and are not counted. The import named each one."
        yield warning(Caveat.RECORDS_SET_ASIDE, message, cluster)
