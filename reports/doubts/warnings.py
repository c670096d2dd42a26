"""What a figure's reader must know. An answer that cannot be complete says so."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from zoneinfo import ZoneInfo

from ...model.dimensions import Dimension
from ...model.errors import quoted
from ...model.findings import FindingCode
from ...model.questions import WarningCode
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, merged
from ...model.time.spans import Bounds
from ...store.engines.engine import Values
from ...store.rollup.slices import OVERDUE
from ..query.acceptances import Acceptances
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext, describe_times
from ..query.coverage import WHOLE_JOBS
from ..query.owners import NOBODY, by_owner, names_of
from ..query.plan import Plan, Source
from . import capacity, gaps, origins, runs, stored


def plan_warnings(plan: Plan) -> list[AnswerWarning]:
    """For a plan with no owners."""
    return warnings_by_owner(plan)[NOBODY]


def warnings_by_owner(plan: Plan) -> dict[str, list[AnswerWarning]]:
    first = list(_of_coverage(plan))
    unfinished = by_owner(_unfinished(plan, plan.span) if plan.span else ())
    last = [
        *(_forwarded(plan, plan.span) if plan.span else ()),
        *finding_warnings(plan.query, plan.row_filter.clusters, plan.bounds, plan.acceptances),
    ]
    return {
        owner: [*first, *(own for (own,) in unfinished[owner]), *last] for owner in names_of(plan.row_filter.owners)
    }


def _of_coverage(plan: Plan) -> Iterator[AnswerWarning]:
    yield from plan.row_filter.unknown_values()
    if plan.span is None:
        yield warning(WarningCode.NO_DATA, "Nothing is stored for this question. Load data with `corehours import`.")
    else:
        for cluster in plan.row_filter.clusters:
            known = merged(part for s in plan.sources if s.cluster == cluster for part in (*s.answers, *s.left_out))
            yield from gap_warnings(plan.query, cluster, known, plan.bounds, plan.span, plan.acceptances)
            answers = {source.origin: source.answers for source in plan.sources if source.cluster == cluster}
            yield from doubts_of_cluster(plan, cluster, plan.span, answers)
        yield from _partial_warnings(plan)
        for source in plan.sources:
            yield from source_warnings(plan, source)


def gap_warnings(
    query: QueryContext,
    cluster: str,
    known: Intervals,
    bounds: Bounds,
    span: TimeRange,
    acceptances: Acceptances | None = None,
) -> Iterator[AnswerWarning]:
    missing = gaps.unknown(query, cluster, known, bounds, span)
    if missing := (acceptances or Acceptances(query)).left(cluster, FindingCode.GAP, gaps.SUBJECT, missing):
        times = "this span" if missing == [span] and not known else describe_times(missing, bounds.zone)
        yield warning(WarningCode.NOT_COVERED, f"Nothing is known about {cluster} for {times}.", cluster)


def _partial_warnings(plan: Plan) -> Iterator[AnswerWarning]:
    for source in plan.sources:
        if times := plan.acceptances.left(source.cluster, FindingCode.GAP, gaps.SUBJECT, source.partial):
            yield only_some_credentials(source.cluster, times, plan.zone)


def only_some_credentials(cluster: str, times: Intervals, zone: ZoneInfo) -> AnswerWarning:
    """It names none, as the caller may not be allowed to know them."""
    message = (
        f"For {describe_times(times, zone)}, the profile of {cluster} comes from replies about one credential, and "
        "nothing is known about the others. Import `mcredctl -q profile TYPE` with no name, or Moab's day files."
    )
    return warning(WarningCode.NOT_COVERED, message, cluster)


def source_warnings(plan: Plan, source: Source) -> Iterator[AnswerWarning]:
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


def doubts_of_cluster(
    plan: Plan, cluster: str, span: TimeRange, answers: Mapping[Origin, Intervals]
) -> Iterator[AnswerWarning]:
    """Those that are found by looking at the days for which each origin answers."""
    query, held, left = plan.query, plan.coverage[cluster], plan.acceptances.left

    def when(times: Intervals) -> str:
        return describe_times(merged(times), plan.zone) if query.caller.sees_whole_clusters else "this span"

    doubted = gaps.short_of_runs(query, cluster, held, answers, plan.bounds)
    if short := [part for subject, time in doubted for part in left(cluster, FindingCode.GAP, subject, [time])]:
        message = (
            f"The log of {cluster} may lack runs of {when(short)}: none is known to have ended then, or just after. "
            "Import the log of that time, if there is one."
        )
        yield warning(WarningCode.LOG_MAY_BE_MISSING, message, cluster)

    higher: dict[tuple[Origin, Origin], Intervals] = defaultdict(list)
    for excess in origins.excesses(query, cluster, held, answers, span):
        day = clipped([excess.day], *span)
        higher[excess.answering, excess.other] += left(cluster, FindingCode.ORIGINS_DISAGREE, excess.subject, day)
    for (answering, other), times in sorted(higher.items()):
        if times:
            yield warning(
                WarningCode.ORIGINS_DISAGREE,
                f"{answering} answers for {cluster} on {when(times)}, where {other} shows over "
                f"{query.settings.tolerated_spread * 100:g} % more. Records may be missing, or their jobs still "
                "running. `reconciliation` shows both.",
                cluster,
            )

    above = capacity.findings(query, cluster, held, answers, span)
    if times := [part for each in above for part in left(cluster, each.code, each.subject, each.stretch)]:
        message = f"The records of {cluster} show more in use than it has, in {when(times)}. `findings` says more."
        yield warning(WarningCode.ABOVE_CAPACITY, message, cluster)


def _unfinished(plan: Plan, span: TimeRange) -> Iterator[tuple[str, AnswerWarning]]:
    """Each with its owner."""
    values = Values()
    # A log covers the whole day of a sighting, though it knows nothing of the hours after it.
    since = clock.whole_days(span[0], span[0], plan.query.zone)[0]
    # A run that counts nothing gives its log no day to answer for, so only another origin's answer displaces it.
    answering = {(source.cluster, source.origin) for source in plan.sources if source.answers}
    answered = {cluster for cluster, _ in answering}
    counts = Counter[tuple[str, str, bool]]()
    subjects = plan.session.rows(f"SELECT DISTINCT subject FROM acceptances WHERE {runs.IS_THEIRS}")
    is_accepted = values.any_of(f"({runs.SUBJECT})", [subject for (subject,) in subjects])
    for owner, cluster, origin, is_overdue, subject, count, first, last in plan.session.rows(
        f"""SELECT {plan.row_filter.owner}, cluster, origin, {OVERDUE},
            CASE WHEN {is_accepted} THEN {runs.SUBJECT} END,
            count(*), min(started_at), max({runs.UNTIL}) FROM {plan.row_filter.runs(values)}
        WHERE ended_at IS NULL AND started_at < {span[1]} AND (seen_at >= {since} OR {runs.UNTIL} > {span[0]})
            AND {plan.row_filter.condition(values, whole_runs=True)} GROUP BY 1, 2, 3, 4, 5""",
        values,
    ):
        times = clipped([(first, last)], *span)
        for code in runs.CODES if subject else ():
            times = plan.acceptances.left(cluster, code, subject, times)
        if (times or not subject) and ((cluster, origin) in answering or (is_overdue and cluster not in answered)):
            counts[owner, cluster, is_overdue] += count
    for (owner, cluster, is_overdue), count in sorted(counts.items()):
        if is_overdue:
            message = f"{count:,} of the runs on {cluster} have no end a day past their limit, and count nothing."
            yield owner, warning(WarningCode.NEVER_ENDED, f"{message} `findings` names them.", cluster)
        else:
            message = f"{count:,} of the runs on {cluster} had not ended when last seen, so these figures will change."
            yield owner, warning(WarningCode.STILL_RUNNING, message, cluster)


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


_FATES = {
    WarningCode.RECORDS_SET_ASIDE: "could not be read and are not counted",
    WarningCode.FORGOTTEN: "were removed with `forget` and are not counted",
    WarningCode.POSSIBLY_LOST: "may have been lost or withheld before they could be loaded",
    WarningCode.SUSPECTED_COPIES: "seem to be stored twice",
    WarningCode.PAYER_CHANGED: "were given another payer by a later import",
    WarningCode.PARTIAL_MEASURE: "do not say all that their runs used",
}


def finding_warnings(
    query: QueryContext, clusters: list[str], bounds: Bounds, acceptances: Acceptances | None = None
) -> Iterator[AnswerWarning]:
    """For what loads have found. They name no record, as the caller may not be allowed to see it."""
    found = stored.blocking(query, acceptances or Acceptances(query), clusters, bounds)
    for cluster, code in dict.fromkeys((cluster, kind.warning) for cluster, kind in found):
        if code:
            fate = _FATES.get(code, "are in doubt")
            yield warning(code, f"Records of {cluster} in this span {fate}. `findings` names them.", cluster)


def accepted_warnings(plan: Plan) -> Iterator[AnswerWarning]:
    """Ask after all other warnings. A note may name anyone."""
    for cluster, used in sorted(plan.acceptances.used.items()):
        if used and not plan.query.caller.sees_whole_clusters:
            yield warning(
                WarningCode.ACCEPTED, f"An admin has accepted findings about {cluster} in this span.", cluster
            )
            continue
        times: dict[tuple[int, str, str, str], Intervals] = defaultdict(list)
        for each in used:
            times[each.accepted_at, each.accepted_by, each.code, each.note].append((each.since, each.until))
        for (at, by, code, note), parts in sorted(times.items()):
            message = (
                f"{code} of {cluster} in {describe_times(clipped(merged(parts), *plan.bounds.stretch), plan.zone)} was "
                f"accepted by {by} on {clock.local(at, plan.zone):%Y-%m-%d}: {quoted(note, len(note))}."
            )
            yield warning(WarningCode.ACCEPTED, message, cluster)
