"""What a figure's reader must know. An answer that cannot be complete says so."""

from collections import defaultdict
from collections.abc import Iterator
from zoneinfo import ZoneInfo

from ...model.dimensions import Dimension
from ...model.questions import WarningCode
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, common, merged, without
from ...model.time.spans import LATEST, Bounds
from ...store.engines.engine import Values
from ...store.rollup.slices import MAY_RUN_UNTIL, OVERDUE
from ...store.tables import findings
from .answers import AnswerWarning, warning
from .context import QueryContext, describe_times
from .coverage import WHOLE_JOBS
from .plan import Plan, Source
from .witnesses import Said, Witness, by_day, covered_days


def plan_warnings(plan: Plan, with_capacity: bool) -> Iterator[AnswerWarning]:
    yield from plan.row_filter.unknown_values()
    if plan.span is None:
        yield warning(WarningCode.NO_DATA, "Nothing is stored for this question. Load data with `corehours import`.")
    else:
        for cluster in plan.row_filter.clusters:
            known = merged(part for s in plan.sources if s.cluster == cluster for part in (*s.answers, *s.left_out))
            yield from gap_warnings(cluster, known, plan.bounds, plan.span)
            yield from _disagreement(plan, cluster, plan.span)
            if with_capacity and (unsized := without(plan.answered(cluster), plan.sized(cluster))):
                yield warning(
                    WarningCode.UNKNOWN_CAPACITY,
                    f"The capacity of {cluster} is not known for {describe_times(unsized, plan.zone)}. Add "
                    f"capacity = [{{ since = DATE, cores = N }}] under [clusters.{cluster}] in the settings.",
                    cluster,
                )
        yield from partial_warnings(plan)
        for source in plan.sources:
            yield from _of_source(plan, source)
        yield from _unfinished(plan, plan.span)
        yield from _forwarded(plan, plan.span)
    yield from set_aside_warnings(plan.query, plan.row_filter.clusters, plan.bounds.since, plan.bounds.until)


def gap_warnings(cluster: str, known: Intervals, bounds: Bounds, span: TimeRange) -> Iterator[AnswerWarning]:
    since, until = span
    if known:  # an open end asks only as far as each cluster's own data goes
        since, until = known[0][0] if bounds.since is None else since, known[-1][1] if bounds.until is None else until
    if (known or not bounds.is_open) and (unknown := without([(since, until)], known)):
        times = describe_times(unknown, bounds.zone) if known else "this span"
        yield warning(WarningCode.NOT_COVERED, f"Nothing is known about {cluster} for {times}.", cluster)


def partial_warnings(plan: Plan) -> Iterator[AnswerWarning]:
    return (only_some_credentials(each.cluster, each.partial, plan.zone) for each in plan.sources if each.partial)


def only_some_credentials(cluster: str, times: Intervals, zone: ZoneInfo) -> AnswerWarning:
    """It names none, as the caller may not be allowed to know them."""
    message = (
        f"For {describe_times(times, zone)}, the profile of {cluster} comes from replies about one credential, and "
        "nothing is known about the others. Import `mcredctl -q profile TYPE` with no name, or Moab's day files."
    )
    return warning(WarningCode.NOT_COVERED, message, cluster)


def _of_source(plan: Plan, source: Source) -> Iterator[AnswerWarning]:
    cluster, by = source.cluster, " and ".join(dimension.lower() for dimension in source.unknown)
    for times, outcome in ((source.left_out, "is left out"), (source.unfiltered, "is counted with nothing excluded")):
        if times:
            when = describe_times(times, plan.zone)
            message = f"{source.origin} of {cluster} cannot be filtered by {by}, so {when} {outcome}."
            yield warning(WarningCode.FILTER_NOT_APPLIED, message, cluster)

    needed = plan.behind_units(cluster, source.origin)
    if Dimension.ACCOUNT in needed and (blind := plan.blind(source, set(needed))):
        yield warning(
            WarningCode.UNIT_UNCERTAIN,
            f"{source.origin} of {cluster} is split by one thing at a time, so in {describe_times(blind, plan.zone)} "
            "units go by the account alone or the login alone. Import the cluster's job log.",
            cluster,
        )

    if source.origin is WHOLE_JOBS:
        edges = {edge for bucket in plan.buckets for edge in bucket if clipped(source.covered, edge - 1, edge + 1)}
        if any(clock.whole_days(edge, edge, plan.query.zone)[0] != edge for edge in edges):
            message = (
                f"RTM's rows for {cluster} are whole days, and a bucket or the span cuts one. Each counts at noon."
            )
            yield warning(WarningCode.SLOT_CUT, message, cluster)

    if source.origin.traits.is_profile and plan.bounds.until is not None and source.answers:
        yield from _open_slot(plan, source)

    log = plan.coverage[cluster].logs.get(source.origin)
    if log and plan.span and not plan.bounds.is_open:
        before_log = bool(log.ended) and plan.span[1] <= log.ended[0][0]
        filled = merged(
            part for s in plan.sources if (s.cluster, s.origin) == (cluster, WHOLE_JOBS) for part in s.covered
        )
        if doubtful := without(source.covered if before_log else common(source.covered, log.doubtful), filled):
            yield warning(
                WarningCode.LOG_MAY_BE_MISSING,
                f"No run of {cluster} is known to have ended in {describe_times(doubtful, plan.zone)}, "
                "so at most runs that ended later count there. Import the log of that time, if there is one.",
                cluster,
            )


def _open_slot(plan: Plan, source: Source) -> Iterator[AnswerWarning]:
    """The newest slot has clearly fewer iterations than the one before if it was read before it was over."""
    store, values = plan.query.store, Values(cluster=source.cluster)
    later = f"""SELECT 1 FROM slots
        WHERE cluster = $cluster AND origin = '{source.origin}' AND starts_at >= {source.answers[-1][1]} LIMIT 1"""
    if store.find([source.cluster], [(later, values)]):
        return
    last, *earlier = store.records([source.cluster]).rows(
        f"""SELECT starts_at, ends_at, max(quality) FROM figures
        WHERE cluster = $cluster AND origin = '{source.origin}' AND starts_at >= {source.answers[-1][1] - clock.DAY * 2}
        GROUP BY starts_at, ends_at ORDER BY starts_at DESC LIMIT 2""",
        values,
    ) or [(0, 0, 0)]
    if earlier and last[2] < earlier[0][2] * 0.8 and clipped(source.answers, *last[:2]):
        message = (
            f"Moab's slot {describe_times([last[:2]], plan.zone)} of {source.cluster} was read before it was over."
        )
        yield warning(WarningCode.STILL_RUNNING, f"{message} Its figures will grow.", source.cluster)


def _disagreement(plan: Plan, cluster: str, span: TimeRange) -> Iterator[AnswerWarning]:
    held, query = plan.coverage[cluster], plan.query
    if len(held.covered) < 2:
        return
    days = covered_days(held, *clock.whole_days(*span, query.zone), query.zone)
    said, tolerated = by_day(query, cluster, held, days), query.settings.tolerated_spread
    for source in (source for source in plan.sources if source.cluster == cluster):
        higher: dict[Origin, Intervals] = defaultdict(list)
        for day in (day for day in days if clipped(source.answers, *day)):
            own = said[day].get(Witness(source.origin), Said(0, None))
            counted = {s.origin for s in plan.sources if s.cluster == cluster and clipped(s.answers, *day)}
            for witness, figure in ((w, f) for w, f in said[day].items() if w.origin not in counted):
                # RTM's time is that of whole jobs, so only its count of them compares.
                by_jobs = WHOLE_JOBS in (witness.origin, source.origin)
                theirs, ours = (figure.ended or 0, own.ended or 0) if by_jobs else (figure.core_ms, own.core_ms)
                if theirs > ours * (1 + tolerated):
                    higher[witness.origin].append(day)
        for origin, times in sorted(higher.items()):
            when = describe_times(clipped(merged(times), *span), plan.zone)
            yield warning(
                WarningCode.ORIGINS_DISAGREE,
                f"{source.origin} answers for {cluster} on {when}, where "
                f"{origin} shows over {tolerated * 100:g} % more. Records may be missing, or their jobs still running. "
                "`reconciliation` shows both.",
                cluster,
            )


def _unfinished(plan: Plan, span: TimeRange) -> Iterator[AnswerWarning]:
    values = Values()
    # A log covers the whole day of a sighting, though it knows nothing of the hours after it.
    since = clock.whole_days(span[0], span[0], plan.query.zone)[0]
    answering = {(source.cluster, source.origin) for source in plan.sources if source.answers}
    for cluster, origin, count in plan.session.rows(
        f"""SELECT cluster, origin, count(*) FROM {plan.row_filter.runs(values)}
        WHERE ended_at IS NULL AND started_at < {span[1]} AND NOT {OVERDUE}
            AND (seen_at >= {since} OR {MAY_RUN_UNTIL} > {span[0]})
            AND {plan.row_filter.condition(values, whole_runs=True)}
        GROUP BY cluster, origin ORDER BY cluster, origin""",
        values,
    ):
        if (cluster, origin) in answering:
            message = f"{count:,} of the runs on {cluster} had not ended when last seen, so these figures will change."
            yield warning(WarningCode.STILL_RUNNING, message, cluster)


def _forwarded(plan: Plan, span: TimeRange) -> Iterator[AnswerWarning]:
    query = plan.query
    since = clock.whole_days(span[0], span[0], query.zone)[0]
    for cluster in plan.row_filter.clusters:
        counted_there = {cluster, *query.settings.cluster(cluster).skip_forwarded_to}
        peers = [name for name, kind in query.clusters.items() if kind is query.clusters[cluster]]
        if peers := [name for name in peers if name not in counted_there]:
            values = Values(cluster=cluster)
            for (peer,) in plan.session.rows(
                f"""SELECT DISTINCT forwarded_to FROM (
                    SELECT cluster, forwarded_to FROM daily WHERE day >= {since} AND day < {span[1]}
                    UNION ALL
                    SELECT cluster, forwarded_to FROM runs
                    WHERE ended_at IS NULL AND started_at < {span[1]} AND seen_at >= {since}
                ) AS sent WHERE cluster = $cluster AND {values.any_of("forwarded_to", peers)} ORDER BY 1""",
                values,
            ):
                yield warning(
                    WarningCode.FORWARDED_TWICE,
                    f"{cluster} forwarded jobs to {peer}, and both log them. To count them once, add "
                    f'skip_forwarded_to = ["{peer}"] under [clusters.{cluster}] in the settings.',
                    cluster,
                )


def no_job_records(cluster: str) -> AnswerWarning:
    message = f"{cluster} has only figures that its scheduler added up here. Import its job log to get its jobs."
    return warning(WarningCode.NO_JOB_RECORDS, message, cluster)


def set_aside_warnings(
    query: QueryContext, clusters: list[str], since: int | None, until: int | None
) -> Iterator[AnswerWarning]:
    values = Values()
    # A question about all that is stored does not miss what was removed.
    kinds = findings.MENDABLE if since is None else f"({findings.MENDABLE} OR {findings.OF_REMOVAL})"
    chosen = f"""findings WHERE {values.any_of("cluster", clusters)} AND {kinds}
        AND until > {since or 0} AND since < {LATEST if until is None else until}"""
    # Usually there is none, and planning the full query takes longer than most reports.
    if not query.store.records(clusters, since, until).rows(f"SELECT 1 FROM {chosen} LIMIT 1", values):
        return
    # A record of any time may mend one.
    for cluster, removed in query.store.records(clusters).rows(
        f"SELECT DISTINCT cluster, {findings.OF_REMOVAL} FROM {chosen} AND {findings.OPEN} ORDER BY 1, 2", values
    ):
        fate = "were removed with `forget`" if removed else "could not be read"
        message = f"Records of {cluster} in this span {fate} and are not counted. `findings` names them."
        yield warning(WarningCode.FORGOTTEN if removed else WarningCode.RECORDS_SET_ASIDE, message, cluster)
