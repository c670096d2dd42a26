"""Prices an aggregation. The database adds up whatever shares a rate, and the rate is applied here, exactly."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ...model import limits
from ...model.dimensions import Dimension
from ...model.questions import WarningCode
from ...model.settings.prices import CORES, GPUS, MEMORY, RESOURCES, SELECTORS, PriceList, Resource, Term, Use, exact
from ...model.time.intervals import Intervals, clipped, common, merged
from ...model.time.spans import EARLIEST
from ...store.engines.engine import Row, Values
from ...store.rollup.slices import LACKS, UNCOUNTED_GPUS
from ..doubts.finding import CheckFinding
from ..query.aggregate import Aggregation, Cell
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext, describe_times
from ..query.dimensions import column_of
from ..query.owners import NOBODY, by_owner, names_of
from ..query.paging import check_size
from . import misspellings, unrecorded

_SUMS = ("lacking", *(resource.amount for resource in RESOURCES))


class Charge(NamedTuple):
    cell: Cell
    cluster: str
    resource: Resource
    term: Term
    amount: int


def priced_by(query: QueryContext, clusters: Sequence[str]) -> list[Dimension]:
    """The dimensions that these clusters' rates name."""
    rates = [rate for rate in query.prices.rates if rate.cluster is None or rate.cluster in clusters]
    return [dimension for dimension in SELECTORS if any(getattr(rate, dimension.lower()) for rate in rates)]


def charges_by_owner(aggregation: Aggregation) -> dict[str, "Charges"]:
    """The aggregation's plan must want the dimensions of `priced_by`."""
    owned = by_owner(_use(aggregation))
    return {owner: Charges(aggregation, owned[owner]) for owner in names_of(aggregation.plan.row_filter.owners)}


def charges_of(aggregation: Aggregation) -> "Charges":
    """The same for a plan with no owners."""
    return charges_by_owner(aggregation)[NOBODY]


def _use(aggregation: Aggregation) -> list[Row]:
    plan, prices, values = aggregation.plan, aggregation.plan.query.prices, Values()
    if (source := aggregation.source(values, _SUMS, prices.changes)) is None:
        return []
    named = priced_by(plan.query, plan.row_filter.clusters)
    use = [*(_selector(prices, d, values) if d in named else "NULL::text" for d in SELECTORS), "cluster"]
    eras = "".join(f"WHEN segment >= {at} THEN {at} " for at in reversed(prices.changes))
    group = ["owner_name", *aggregation.columns, *use, f"CASE {eras} ELSE {EARLIEST} END" if eras else "0 * segment"]
    rows = plan.session.rows(
        f"""SELECT {", ".join(group)}, bit_or(lacking), {", ".join(f"sum({name})" for name in _SUMS[1:])}
        FROM {source} GROUP BY {", ".join(str(place + 1) for place in range(len(group)))}
        LIMIT {limits.ROWS.value + 1}""",
        values,
    )
    check_size(len(rows))
    return rows


def _selector(prices: PriceList, dimension: Dimension, values: Values) -> str:
    """Names that no rate has are folded into one. A queue may be below one that has."""
    column, names = column_of(dimension), sorted(prices.names(dimension))
    return column if dimension is Dimension.QUEUE else f"CASE WHEN {values.any_of(column, names)} THEN {column} END"


class Charges:
    def __init__(self, aggregation: Aggregation, rows: list[Row]) -> None:
        self._plan, self._prices = aggregation.plan, aggregation.plan.query.prices
        self.all: list[Charge] = []
        # Cells with a record of unknown size, and for each cluster what such records lack.
        self._unsized: set[Cell] = set()
        self._lacking: dict[str, int] = defaultdict(int)
        # The clusters with use whose GPUs would have a price.
        self._with_gpu_rate: set[str] = set()
        # Those with use whose memory would have a price, and is not known.
        self._with_unknown_memory: set[str] = set()
        self._price(rows, len(aggregation.columns))

    def _price(self, rows: list[Row], width: int) -> None:
        plan, prices = self._plan, self._prices
        for row in plan.query.deadline.watching(rows):
            cell, use = (row[0], row[1], row[2:width]), Use._make(row[width : width + 4])
            era, lacking, *amounts = row[width + 4 :]
            self._lacking[use.cluster] |= lacking
            if prices.bills(GPUS, use.cluster) and prices.term(GPUS, use, era).price:
                self._with_gpu_rate.add(use.cluster)
            if lacking & LACKS[MEMORY.amount] and prices.term(MEMORY, use, era).price:
                self._with_unknown_memory.add(use.cluster)
            if lacking & LACKS[CORES.amount]:
                self._unsized.add(cell)
            for resource, amount in zip(RESOURCES, amounts, strict=True):
                if amount and prices.bills(resource, use.cluster):
                    self.all.append(Charge(cell, use.cluster, resource, prices.term(resource, use, era), int(amount)))

    def costs(self) -> dict[Cell, Fraction | None]:
        """For the cells that used something. None where none of it has a price."""
        costs: dict[Cell, Fraction | None] = dict.fromkeys(self._unsized)
        for cell, _, resource, term, amount in self._plan.query.deadline.watching(self.all):
            costs.setdefault(cell, None)
            if term.price is not None:
                costs[cell] = (costs[cell] or 0) + exact(resource, amount, term.price)
        return costs

    def warnings(self) -> Iterator[AnswerWarning]:
        yield from self._unpriced()
        query = self._plan.query
        yield from query.once((self._plan, "unsure"), lambda: list(self._unsure()))
        yield from query.once(misspellings.in_rates, lambda: list(misspellings.in_rates(query)))
        left = self._plan.acceptances.left
        blocking = [
            (name, words) for name, each, words in self.doubts() if left(name, each.code, each.subject, each.stretch)
        ]
        yield from (warning(WarningCode.PARTIAL_MEASURE, words, name) for name, words in dict.fromkeys(blocking))

    def doubts(self) -> Iterator[tuple[str, CheckFinding, str]]:
        """Amounts that would be charged if the records had them. Each with its cluster, and words for any caller."""
        charged = {(charge.cluster, charge.resource) for charge in self.all if charge.term.price}
        for cluster, lacking in sorted(self._lacking.items()):
            for resource in self._expected_resources(cluster, lacking, charged):
                if lacking & LACKS[resource.amount]:
                    words = f"Some records of {cluster} do not say their {resource.unit}, and none is charged for them."
                    yield from ((cluster, each, words) for each in unrecorded.amounts(self._plan, cluster, resource))
            if cluster in self._with_gpu_rate and (cluster, GPUS) not in charged:
                yield from ((cluster, each, each.message) for each in unrecorded.gpus(self._plan, cluster))

    def _expected_resources(self, cluster: str, lacking: int, charged: set[tuple[str, Resource]]) -> Iterator[Resource]:
        """Those that each of a cluster's records must state, for its bill to be whole."""
        yield CORES
        has_gpu_rate = any(rate.gpu_hour for rate in self._prices.of_cluster(cluster))
        if (cluster, GPUS) in charged or (has_gpu_rate and lacking & UNCOUNTED_GPUS):
            yield GPUS
        if cluster in self._with_unknown_memory:
            yield MEMORY

    def _unpriced(self) -> Iterator[AnswerWarning]:
        amounts: dict[tuple[str, Resource], int] = defaultdict(int)
        times: dict[tuple[str, Resource], Intervals] = defaultdict(list)
        for _, cluster, resource, term, amount in self.all:
            if term.price is None:
                amounts[cluster, resource] += amount
                times[cluster, resource].append(term[:2])
        for (cluster, resource), amount in sorted(amounts.items()):
            when = describe_times(
                common(merged(times[cluster, resource]), self._plan.answered(cluster)), self._plan.zone
            )
            yield unpriced(f"{amount / resource.size:,.6g} {resource.unit} on {cluster} in {when}", resource, cluster)

    def _unsure(self) -> Iterator[AnswerWarning]:
        """Reported figures come broken down by one thing or another, and a rate may name a different one."""
        for source in (source for source in self._plan.sources if source.views is not None):
            for dimension in SELECTORS:
                starts = [
                    self._prices.start(rate)
                    for rate in self._prices.of_cluster(source.cluster)
                    if getattr(rate, dimension.lower())
                ]
                if starts and (blind := clipped(self._plan.blind(source, {dimension}), min(starts), 2**62)):
                    yield warning(
                        WarningCode.RATE_NOT_APPLIED,
                        f"{source.origin} of {source.cluster} cannot be split by {dimension.lower()} in this question, "
                        f"so rates that name one are not applied in {describe_times(blind, self._plan.zone)}. "
                        "Import the cluster's job log.",
                        source.cluster,
                    )


def unpriced(what: str, resource: Resource, cluster: str) -> AnswerWarning:
    remedy = f'Add a rate with {resource.key} to the settings; "0" makes them free.'
    return warning(WarningCode.UNPRICED, f"{what} have no rate, and are not charged. {remedy}", cluster)
