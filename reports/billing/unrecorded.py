"""When records leave out what has a price."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...model.findings import FindingCode
from ...model.questions import WarningCode
from ...model.settings.prices import Resource
from ...model.time import clock
from ...model.time.intervals import TimeRange, clipped, merged, without
from ...store.engines.engine import Values
from ...store.rollup.slices import COUNTED, UNCOUNTED_GPUS
from ...store.tables.runs import QUARTER
from ..doubts.finding import CheckFinding
from ..query import cluster_size
from ..query.answers import AnswerWarning, warning
from ..query.context import describe_times
from ..query.plan import Plan

# A cluster, a finding about it, and words for any caller.
Doubt = tuple[str, CheckFinding, str]


def doubts(plan: Plan, unstated: Iterable[tuple[str, Resource]], with_gpu_rate: Iterable[str]) -> Iterator[Doubt]:
    """Amounts that would be charged if the records had them."""
    for cluster, resource in sorted(unstated):
        words = f"Some records of {cluster} do not say their {resource.unit}, and none is charged for them."
        yield from ((cluster, each, words) for each in _of_amounts(plan, cluster, resource))
    for cluster in sorted(with_gpu_rate):
        yield from ((cluster, each, each.message) for each in _of_gpus(plan, cluster))


def warnings(plan: Plan, found: Iterable[Doubt]) -> list[AnswerWarning]:
    """Of those that nobody has accepted."""
    left = plan.acceptances.left
    blocking = [(name, words) for name, each, words in found if left(name, each.code, each.subject, each.stretch)]
    return [warning(WarningCode.PARTIAL_MEASURE, words, name) for name, words in dict.fromkeys(blocking)]


def gpu_messages(plan: Plan, cluster: str) -> list[str]:
    """For a cluster whose GPU time counts against a budget or an allocation: the doubts that nobody has accepted."""
    left = plan.acceptances.left
    return [each.message for each in _of_gpus(plan, cluster) if left(cluster, each.code, each.subject, each.stretch)]


def _of_amounts(plan: Plan, cluster: str, resource: Resource) -> list[CheckFinding]:
    """One for each day on which such runs ended, and one for the time of reported figures."""
    return plan.query.once((_amounts, plan, cluster, resource), lambda: list(_amounts(plan, cluster, resource)))


def _of_gpus(plan: Plan, cluster: str) -> list[CheckFinding]:
    return plan.query.once((_gpus, plan, cluster), lambda: list(_gpus(plan, cluster)))


def _amounts(plan: Plan, cluster: str, resource: Resource) -> Iterator[CheckFinding]:
    query, code = plan.query, FindingCode.AMOUNT_UNKNOWN
    for source in (source for source in plan.sources if source.cluster == cluster and source.answers):
        since, until = source.answers[0][0], source.answers[-1][1]
        if source.views is not None:
            message = (
                f"{source.origin} does not give all {resource.unit} of {describe_times(source.answers, plan.zone)}."
            )
            yield CheckFinding(code, since, until, message, tuple(source.answers), f"{source.origin} {resource.amount}")
            continue
        counts, first_starts = Counter[TimeRange](), dict[TimeRange, int]()
        for quarter, count, first in query.store.records([cluster]).rows(
            f"""SELECT coalesce(ended_at, seen_at) / {QUARTER}, count(*), min(started_at) FROM runs
            WHERE cluster = $cluster AND origin = $origin AND {resource.amount} IS NULL AND {COUNTED}
                AND started_at IS NOT NULL AND (ended_at IS NULL OR ended_at >= {since - 2 * clock.DAY}) GROUP BY 1""",
            {"cluster": cluster, "origin": str(source.origin)},
        ):
            day = clock.whole_days(quarter * QUARTER, quarter * QUARTER + 1, query.zone)
            counts[day] += count
            first_starts[day] = min(first, first_starts.get(day, first))
        for day, count in sorted(counts.items()):
            if times := clipped(source.answers, first_starts[day], day[1]):
                message = (
                    f"{count:,} of the runs that ended on {describe_times([day], query.zone)}, or were last seen then, "
                    f"do not say their {resource.unit}. None is charged for them."
                )
                yield CheckFinding(
                    code, *day, message, tuple(times), f"{source.origin} {resource.amount} {day[0]} {count}"
                )


def _gpus(plan: Plan, cluster: str) -> Iterator[CheckFinding]:
    query = plan.query
    blind = merged(
        part
        for source in plan.sources
        if source.cluster == cluster and source.origin.traits.may_omit_gpus
        for part in source.answers
    )
    given = cluster_size.configured(query, cluster, cluster_size.GPUS).stretches()
    without_gpus = merged((since, until) for since, until, count in given if count == 0)
    if not (blind := without(blind, without_gpus)):
        return
    places = (
        f"monthly WHERE cluster = $cluster AND (gpu_ms > 0 OR lacking & {UNCOUNTED_GPUS} > 0)",
        "runs WHERE cluster = $cluster AND ended_at IS NULL AND (gpus > 0 OR uncounted_gpus)",
    )
    if not query.store.find(
        [cluster], ((f"SELECT 1 FROM {place} LIMIT 1", Values(cluster=cluster)) for place in places)
    ):
        message = (
            f"No record of {cluster} has any GPU, so they may not be recorded. If it has some, add gres/gpu to its "
            f"AccountingStorageTRES. If it has none, add gpus = 0 to its capacity under [clusters.{cluster}]."
        )
        yield CheckFinding(FindingCode.GPUS_NOT_RECORDED, blind[0][0], blind[-1][1], message, tuple(blind), "gpus")
