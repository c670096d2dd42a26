"""What a figure's reader must know. An answer that cannot be complete says so."""

from collections import defaultdict
from collections.abc import Iterator

from ..model import clock
from ..model.questions import Caveat
from ..model.spans import LATEST, Bounds
from ..model.stretches import Stretch, Stretches, clipped, common, merged, without
from ..model.words import Dimension, Origin
from ..store import findings
from ..store.engine import Values
from ..store.pieces import MAY_RUN_UNTIL, OVERDUE
from .origins import WHOLE_JOBS
from .plan import Plan, Source
from .reading import Answer, Reading, told, warning
from .reconciliation import Said, Witness, by_day, covered_days


def of_plan(plan: Plan, with_capacity: bool) -> Iterator[Answer]:
    yield from plan.selection.unknown_values()
    if plan.span is None:
        yield warning(Caveat.NO_DATA, "Nothing is stored for this question. Load data with `corehours import`.")
    else:
        for cluster in plan.selection.clusters:
            known = merged(part for s in plan.sources if s.cluster == cluster for part in (*s.covered, *s.left_out))
            yield from gaps(cluster, known, plan.bounds, plan.span)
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


def gaps(cluster: str, known: Stretches, bounds: Bounds, span: Stretch) -> Iterator[Answer]:
    since, until = span
    if known:  # an open end asks only as far as each cluster's own data goes
        since, until = known[0][0] if bounds.since is None else since, known[-1][1] if bounds.until is None else until
    if (known or not bounds.is_open) and (unknown := without([(since, until)], known)):
        times = told(unknown, bounds.zone) if known else "this span"
        yield warning(Caveat.NOT_COVERED, f"Nothing is known about {cluster} for {times}.", cluster)


def _of_source(plan: Plan, source: Source) -> Iterator[Answer]:
    cluster, by = source.cluster, " and ".join(dimension.lower() for dimension in source.unknown)
    for times, outcome in ((source.left_out, "is left out"), (source.unfiltered, "is counted with nothing excluded")):
        if times:
            message = f"{source.origin} of {cluster} cannot be filtered by {by}, so {told(times, plan.zone)} {outcome}."
            yield warning(Caveat.FILTER_NOT_APPLIED, message, cluster)

    needed = plan.behind_units(cluster, source.origin)
    if Dimension.ACCOUNT in needed and (blind := plan.blind(source, set(needed))):
        yield warning(
            Caveat.UNIT_UNCERTAIN,
            f"{source.origin} of {cluster} is split by one thing at a time, so in {told(blind, plan.zone)} "
            "units go by the account alone or the login alone. Import the cluster's job log.",
            cluster,
        )

    if source.origin is WHOLE_JOBS:
        edges = {edge for bucket in plan.buckets for edge in bucket if clipped(source.covered, edge - 1, edge + 1)}
        if any(clock.whole_days(edge, edge, plan.reading.zone)[0] != edge for edge in edges):
            message = (
                f"RTM's rows for {cluster} are whole days, and a bucket or the span cuts one. Each counts at noon."
            )
            yield warning(Caveat.SLOT_CUT, message, cluster)

    if source.origin is Origin.MOAB_PROFILE and plan.bounds.until is not None and source.covered:
        yield from _open_slot(plan, source)

    log = plan.holdings[cluster].logs.get(source.origin)
    if log and plan.span and not plan.bounds.is_open:
        before_log = bool(log.ended) and plan.span[1] <= log.ended[0][0]
        if not log.ended:  # the first end, wherever it falls, may bring the warning
            plan.reading.depends_on([cluster])
        filled = merged(
            part for s in plan.sources if (s.cluster, s.origin) == (cluster, WHOLE_JOBS) for part in s.covered
        )
        if doubtful := without(source.covered if before_log else common(source.covered, log.doubtful), filled):
            plan.reading.depends_on([cluster])
            yield warning(
                Caveat.LOG_MAY_BE_MISSING,
                f"No run of {cluster} is known to have ended in {told(doubtful, plan.zone)}, so at most runs that "
                "ended later count there. Import the log of that time, if there is one.",
                cluster,
            )


def _open_slot(plan: Plan, source: Source) -> Iterator[Answer]:
    """The newest slot has clearly fewer iterations than the one before if it was read before it was over."""
    last, *earlier = plan.reading.session.rows(
        f"""SELECT starts_at, ends_at, max(quality) FROM figures
        WHERE cluster = $cluster AND origin = '{source.origin}' AND starts_at >= {source.covered[-1][1] - clock.DAY * 2}
        GROUP BY starts_at, ends_at ORDER BY starts_at DESC LIMIT 2""",
        {"cluster": source.cluster},
    ) or [(0, 0, 0)]
    if earlier and last[2] < earlier[0][2] * 0.8 and clipped(source.covered, *last[:2]):
        plan.reading.depends_on([source.cluster])
        message = f"Moab's slot {told([last[:2]], plan.zone)} of {source.cluster} was read before it was over."
        yield warning(Caveat.STILL_RUNNING, f"{message} Its figures will grow.", source.cluster)


def _disagreement(plan: Plan, cluster: str, span: Stretch) -> Iterator[Answer]:
    held, reading = plan.holdings[cluster], plan.reading
    if len(held.covered) < 2:
        return
    days = covered_days(held, *clock.whole_days(*span, reading.zone), reading.zone)
    said, tolerated = by_day(reading, cluster, held, days), reading.settings.tolerated_spread
    for source in (source for source in plan.sources if source.cluster == cluster):
        higher: dict[Origin, Stretches] = defaultdict(list)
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
            yield warning(
                Caveat.ORIGINS_DISAGREE,
                f"{source.origin} answers for {cluster} on {told(clipped(merged(times), *span), plan.zone)}, where "
                f"{origin} shows over {tolerated * 100:g} % more. Records may be missing, or their jobs still running. "
                "`reconciliation` shows both.",
                cluster,
            )


def _unfinished(plan: Plan, span: Stretch) -> Iterator[Answer]:
    values = Values()
    # A log covers the whole day of a sighting, though it knows nothing of the hours after it.
    since = clock.whole_days(span[0], span[0], plan.reading.zone)[0]
    answering = {(source.cluster, source.origin) for source in plan.sources if source.answers}
    for cluster, origin, count in plan.reading.session.rows(
        f"""SELECT cluster, origin, count(*) FROM {plan.selection.runs(values)}
        WHERE ended_at IS NULL AND started_at < {span[1]} AND NOT {OVERDUE}
            AND (seen_at >= {since} OR {MAY_RUN_UNTIL} > {span[0]})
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
                f"""SELECT DISTINCT forwarded_to FROM (
                    SELECT cluster, forwarded_to FROM daily WHERE day >= {since} AND day < {span[1]}
                    UNION ALL
                    SELECT cluster, forwarded_to FROM runs
                    WHERE ended_at IS NULL AND started_at < {span[1]} AND seen_at >= {since}
                ) AS sent WHERE cluster = $cluster AND {values.any_of("forwarded_to", peers)} ORDER BY 1""",
                values,
            ):
                yield warning(
                    Caveat.FORWARDED_TWICE,
                    f"{cluster} forwarded jobs to {peer}, and both log them. To count them once, add "
                    f'skip_forwarded_to = ["{peer}"] under [clusters.{cluster}] in the settings.',
                    cluster,
                )


def no_job_records(cluster: str) -> Answer:
    message = f"{cluster} has only figures that its scheduler added up here. Import its job log to get its jobs."
    return warning(Caveat.NO_JOB_RECORDS, message, cluster)


def set_aside(reading: Reading, clusters: list[str], since: int | None, until: int | None) -> Iterator[Answer]:
    values = Values()
    # A question about all that is stored does not miss what was removed.
    kinds = findings.MENDABLE if since is None else f"({findings.MENDABLE} OR {findings.OF_REMOVAL})"
    chosen = f"""findings WHERE {values.any_of("cluster", clusters)} AND {kinds}
        AND until > {since or 0} AND since < {LATEST if until is None else until}"""
    # Usually there is none, and planning the full query takes longer than most reports.
    if not reading.session.rows(f"SELECT 1 FROM {chosen} LIMIT 1", values):
        return
    for cluster, removed in reading.session.rows(
        f"SELECT DISTINCT cluster, {findings.OF_REMOVAL} FROM {chosen} AND {findings.OPEN} ORDER BY 1, 2", values
    ):
        reading.depends_on([cluster])
        fate = "were removed with `forget`" if removed else "could not be read"
        message = f"Records of {cluster} in this span {fate} and are not counted. `findings` names them."
        yield warning(Caveat.FORGOTTEN if removed else Caveat.RECORDS_SET_ASIDE, message, cluster)
