"""Where a source cannot tell whether a rule holds, so that a wider one stands in."""

from collections.abc import Collection, Iterable, Iterator

from ...model.dimensions import Dimension
from ...model.errors import quoted
from ...model.questions import WarningCode
from ...model.settings.prices import SELECTORS
from ...model.time.intervals import Intervals, common, merged
from ..query.answers import AnswerWarning, warning
from ..query.context import describe_times
from ..query.plan import Plan, Source
from . import misspellings


def rates(plan: Plan) -> list[AnswerWarning]:
    query = plan.query
    misspelt = query.once(misspellings.in_rates, lambda: list(misspellings.in_rates(query)))
    return [*query.once((_rates, plan), lambda: list(_rates(plan))), *misspelt]


def factors(plan: Plan) -> list[AnswerWarning]:
    query = plan.query
    misspelt = query.once(misspellings.in_factors, lambda: list(misspellings.in_factors(query)))
    return [*query.once((_factors, plan), lambda: list(_factors(plan))), *misspelt]


def _rates(plan: Plan) -> Iterator[AnswerWarning]:
    prices = plan.query.prices
    for source in plan.sources:
        for dimension in SELECTORS:
            naming = (rate for rate in prices.of_clusters([source.cluster]) if getattr(rate, dimension.lower()))
            yield from unsplit(plan, source, dimension, merged(map(prices.time, naming)), "rates that name one")


def _factors(plan: Plan) -> Iterator[AnswerWarning]:
    prices = plan.query.prices
    for source in plan.sources:
        own = prices.factors_of([source.cluster])
        for dimension in prices.dimensions([source.cluster]):
            naming = (factor for factor, where in own if dimension in (*where.only, *where.excluded))
            yield from unsplit(plan, source, dimension, merged(map(prices.time, naming)), "factors that name one")


def unsplit(plan: Plan, source: Source, dimension: Dimension, times: Intervals, rules: str) -> Iterator[AnswerWarning]:
    """Reported figures come broken down by one thing or another, and a rule may name a different one."""
    if source.views is None or not times:
        return
    needed = set(plan.stored(source.cluster, source.origin, [dimension], False))
    if blind := common(plan.blind(source, needed), times):
        yield warning(
            WarningCode.RATE_NOT_APPLIED,
            f"{source.origin} of {source.cluster} cannot be split by {dimension.lower()} in this question, "
            f"so {rules} are not applied in {describe_times(blind, plan.zone)}. Import the cluster's job log.",
            source.cluster,
        )


def node_counts(plan: Plan, undecided: Iterable[tuple[str, int]]) -> Iterator[AnswerWarning]:
    """For each cluster and factor that needs to know a run's nodes."""
    for cluster, place in sorted(undecided):
        name = quoted(plan.query.prices.factors[place].name)
        message = f"Some records of {cluster} do not say their nodes, so the factor {name} is not applied to them."
        remedy = "Import a job log that does, or leave the cluster out in the factor's where."
        yield warning(WarningCode.RATE_NOT_APPLIED, f"{message} {remedy}", cluster)


def gpu_models(plan: Plan, held: Collection[tuple[str, str | None]]) -> Iterator[AnswerWarning]:
    """For each cluster and model of which GPUs were used."""
    for cluster, model in sorted(held, key=str):
        rated = {rate.gpu_model for rate in plan.query.prices.of_clusters([cluster]) if rate.gpu_model}
        if model and model not in rated and rated & set(model.split("+")):
            message = f"Some runs of {cluster} held GPUs of several models, and do not say how many of each."
            yield warning(WarningCode.RATE_NOT_APPLIED, f"{message} Add a rate for {quoted(model)}.", cluster)
        logs = [source.origin for source in plan.sources if source.cluster == cluster and source.views is None]
        if rated and logs and not model and not any(plan.log_knows(cluster, log, Dimension.GPU_MODEL) for log in logs):
            message = f"No record of {cluster} says the model of its GPUs, so rates that name one are not applied."
            yield warning(WarningCode.RATE_NOT_APPLIED, f"{message} Limit those rates to other clusters.", cluster)
