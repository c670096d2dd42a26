"""Prices an aggregation's use, exactly."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from ...model.dimensions import Dimension
from ...model.questions import WarningCode
from ...model.settings.prices import CORES, GPUS, MEMORY, NODES, UNITS, Resource, Tariff, Term, Use
from ...model.time.intervals import Intervals, common, merged
from ...store.rollup.slices import LACKS, UNCOUNTED_GPUS
from ..query.aggregate import Aggregation, Cell
from ..query.answers import AnswerWarning, warning
from ..query.context import describe_times
from ..query.measures import COST
from ..query.owners import NOBODY
from ..query.plan import Plan
from . import unapplied, unrecorded
from .service_units import Counter, ServiceUnits
from .use import Used, use_by_owner


class Charge(NamedTuple):
    cell: Cell
    use: Use
    tariff: Tariff
    resource: Resource
    # In the resource's stored unit.
    amount: int | Fraction

    @property
    def term(self) -> Term:
        return self.tariff.terms[self.resource]

    @property
    def cost(self) -> Fraction:
        """After factors. 0 for use that has no price."""
        return Fraction(self.amount, self.resource.size) * Fraction(self.term.price or 0) * self.tariff.times


def charges_of(aggregation: Aggregation, named: Collection[Dimension] = ()) -> "Charges":
    """For a plan with no owners."""
    return Charges(aggregation.plan, use_by_owner(aggregation, named)[NOBODY])


def counted_as(measure: str, plan: Plan, use: Iterable[Used]) -> "Charges | ServiceUnits":
    return Charges(plan, use) if measure == COST else ServiceUnits(plan, use)


class Charges:
    def __init__(self, plan: Plan, use: Iterable[Used]) -> None:
        self.plan, self._prices, self._counter = plan, plan.query.prices, Counter()
        self.all: list[Charge] = []
        # Cells with a record of unknown size.
        self._unsized: set[Cell] = set()
        # By cluster: what records leave out that has a price, and the bits of what those under a GPU rate lack.
        self._unstated: set[tuple[str, Resource]] = set()
        self._lacking_with_gpus: dict[str, int] = defaultdict(int)
        # The clusters with use whose GPUs would have a price.
        self._with_gpu_rate: set[str] = set()
        self._models: set[tuple[str, str | None]] = set()
        for used in plan.query.deadline.watching(use):
            self._note_gaps(used)
            for resource in used.tariff.terms:
                amount = self._counter.count(used) if resource is UNITS else used.amounts[resource]
                if amount is None:
                    self._unsized.add(used.cell)
                elif amount:
                    self.all.append(Charge(used.cell, used.use, used.tariff, resource, amount))

    def _note_gaps(self, used: Used) -> None:
        cluster, terms = used.use.cluster, used.tariff.terms
        if used.amounts[GPUS]:
            self._models.add((cluster, used.use.gpu_model))
        if GPUS in terms:
            self._lacking_with_gpus[cluster] |= used.lacking
            if terms[GPUS].price:
                self._with_gpu_rate.add(cluster)
        for resource in (CORES, MEMORY, NODES):
            is_expected = resource in terms and (resource is CORES or terms[resource].price)
            if is_expected and used.lacking & LACKS[resource.amount]:
                self._unstated.add((cluster, resource))
                if resource is not MEMORY:
                    self._unsized.add(used.cell)

    @cached_property
    def totals(self) -> dict[Cell, Fraction | None]:
        """The cost of each cell that used something. None where none of it has a price."""
        costs: dict[Cell, Fraction | None] = dict.fromkeys(self._unsized)
        for charge in self.plan.query.deadline.watching(self.all):
            costs.setdefault(charge.cell, None)
            if charge.term.price is not None:
                costs[charge.cell] = (costs[charge.cell] or 0) + charge.cost
        return costs

    def warnings(self) -> Iterator[AnswerWarning]:
        plan = self.plan
        yield from self._unpriced()
        yield from self._counter.failures()
        yield from unapplied.rates(plan)
        yield from unapplied.factors(plan)
        yield from unapplied.gpu_models(plan, self._models)
        undecided = {(charge.use.cluster, place) for charge in self.all for place in charge.tariff.undecided}
        yield from unapplied.node_counts(plan, undecided)
        yield from unrecorded.warnings(plan, self.doubts())

    def doubts(self) -> Iterator[unrecorded.Doubt]:
        charged = {charge.use.cluster for charge in self.all if charge.resource is GPUS and charge.term.price}
        unstated = self._unstated | self._counter.unstated
        for cluster, lacking in self._lacking_with_gpus.items():
            has_gpu_rate = any(rate.gpu_hour for rate in self._prices.of_clusters([cluster]))
            if lacking & LACKS[GPUS.amount] and (cluster in charged or (has_gpu_rate and lacking & UNCOUNTED_GPUS)):
                unstated.add((cluster, GPUS))
        return unrecorded.doubts(self.plan, unstated, (self._with_gpu_rate | self._counter.reading_gpus) - charged)

    def _unpriced(self) -> Iterator[AnswerWarning]:
        amounts: dict[tuple[str, Resource], int | Fraction] = defaultdict(int)
        times: dict[tuple[str, Resource], Intervals] = defaultdict(list)
        for charge in self.all:
            if charge.term.price is None:
                amounts[charge.use.cluster, charge.resource] += charge.amount
                times[charge.use.cluster, charge.resource].append(charge.term[:2])
        for (cluster, resource), amount in sorted(amounts.items()):
            when = describe_times(common(merged(times[cluster, resource]), self.plan.answered(cluster)), self.plan.zone)
            what = f"{float(amount / resource.size):,.6g} {resource.unit} on {cluster} in {when}"
            yield unpriced(what, resource, cluster)


def unpriced(what: str, resource: Resource, cluster: str) -> AnswerWarning:
    remedy = f'Add a rate with {resource.key} to the settings; "0" makes them free.'
    return warning(WarningCode.UNPRICED, f"{what} have no rate, and are not charged. {remedy}", cluster)
