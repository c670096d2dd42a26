"""Which rates and factors hold for some use. All of it is exact."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import groupby, product
from math import prod
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ..amounts import AMOUNTS
from ..dimensions import Dimension
from ..questions import Filter
from ..schedulers import Scheduler
from ..time import clock
from ..time.intervals import TimeRange
from ..time.spans import EARLIEST, LATEST
from . import formulas
from .billing import WAYS, Factor, Rate
from .budgets import filter_of
from .people import within


class Resource(NamedTuple):
    # Its measure, its key in a rate, and its stored amount with how many of that make one unit.
    measure: str
    key: str
    amount: str
    size: int
    unit: str


def _resource(column: str, key: str, unit: str) -> Resource:
    return Resource(AMOUNTS[column].measure, key, column, AMOUNTS[column].per_unit, unit)


CORES, GPUS, MEMORY, NODES, UNITS = RESOURCES = (
    _resource("core_ms", "core_hour", "core-hours"),
    _resource("gpu_ms", "gpu_hour", "GPU-hours"),
    _resource("memory_mib_ms", "memory_gib_hour", "GiB-hours of memory"),
    _resource("node_ms", "node_hour", "node-hours"),
    # The run time is stored, and a formula says how many units an hour of it is.
    Resource("service_units", "service_unit", "wall_ms", clock.HOUR, "service units"),
)
# What a rate can name beside its cluster, the most specific first.
SELECTORS = (Dimension.ACCOUNT, Dimension.QOS, Dimension.GPU_MODEL, Dimension.QUEUE)


class Use(NamedTuple):
    """What a price can depend on, by its columns. What no rule names may be left out."""

    cluster: str
    account: str | None = None
    qos: str | None = None
    gpu_model: str | None = None
    queue: str | None = None
    user_name: str | None = None
    group_name: str | None = None
    application: str | None = None
    result: str | None = None
    host: str | None = None
    person: str | None = None
    unit_path: str | None = None
    nodes: int | None = None

    def name(self, dimension: Dimension) -> str | None:
        return getattr(self, field_of(dimension))


def field_of(dimension: Dimension) -> str:
    return "unit_path" if dimension is Dimension.UNIT else dimension.traits.column


class Term(NamedTuple):
    """A stretch of time with one rate for a resource, or with none."""

    since: int
    until: int
    rate: Rate | None
    price: Decimal | None


class Tariff(NamedTuple):
    """All that holds for some use at some moment."""

    # For each resource that is charged for.
    terms: Mapping[Resource, Term]
    formula: formulas.Formula | None
    # The places in the settings of the factors that match, and their product.
    factors: tuple[int, ...]
    times: Fraction
    # Those that would match if the use had enough nodes, which is not known.
    undecided: tuple[int, ...]


class PriceList:
    def __init__(
        self, rates: Sequence[Rate], factors: Sequence[Factor], zone: ZoneInfo, schedulers: Mapping[str, Scheduler]
    ) -> None:
        self.rates, self.factors, self._zone, self._schedulers = rates, factors, zone, schedulers
        self._filters = [filter_of(factor) for factor in factors]
        # The moments at which any tariff may change.
        self.changes = sorted({EARLIEST, *(at for rule in (*rates, *factors) for at in self.time(rule))} - {LATEST})
        self._by_selectors: dict[tuple[str | None, ...], list[Rate]] = defaultdict(list)
        for rate in sorted(rates, key=lambda rate: rate.since or date.min, reverse=True):
            self._by_selectors[rate.selectors].append(rate)
        self._tariff, self._terms = lru_cache(100_000)(self._find_tariff), lru_cache(100_000)(self._find_terms)

    def time(self, rule: Rate | Factor) -> TimeRange:
        def at(day: date) -> int:
            return max(EARLIEST, clock.midnight(day, self._zone))

        return at(rule.since) if rule.since else EARLIEST, at(rule.until) if rule.until else LATEST

    def of_clusters(self, clusters: Collection[str]) -> list[Rate]:
        return [rate for rate in self.rates if rate.cluster is None or rate.cluster in clusters]

    def factors_of(self, clusters: Collection[str]) -> list[tuple[Factor, Filter]]:
        """Those that can match use of these clusters."""
        placing = (Dimension.CLUSTER, Dimension.SCHEDULER)
        return [
            (factor, where)
            for factor, where in zip(self.factors, self._filters, strict=True)
            if any(self._passes(Use(cluster), where, placing) for cluster in clusters)
        ]

    def names(self, dimension: Dimension) -> set[str]:
        """Those that any rate is for."""
        return {name for rate in self.rates if (name := getattr(rate, dimension.lower(), None))}

    def names_in_factors(self, dimension: Dimension) -> set[str]:
        lists = (side.get(dimension, ()) for where in self._filters for side in (where.only, where.excluded))
        return {name for names in lists for name in names}

    def dimensions(self, clusters: Collection[str]) -> list[Dimension]:
        """Those that the rates and factors of these clusters name, beside the cluster itself."""
        rates = self.of_clusters(clusters)
        named = [each for each in SELECTORS if any(getattr(rate, each.lower()) for rate in rates)]
        named += [each for _, where in self.factors_of(clusters) for each in (*where.only, *where.excluded)]
        return [each for each in dict.fromkeys(named) if each not in (Dimension.CLUSTER, Dimension.SCHEDULER)]

    def era(self, at: int) -> int:
        """The last change up to a moment."""
        return self.changes[max(0, bisect_right(self.changes, at) - 1)]

    def tariff(self, use: Use, at: int) -> Tariff:
        return self._tariff(use, self.era(at))

    def _find_tariff(self, use: Use, at: int) -> Tariff:
        rated = Use(use.cluster, use.account, use.qos, use.gpu_model, use.queue)
        terms = {resource: term for resource, term in self._terms(rated) if term.since <= at < term.until}
        counting = next((rate for rate in self._matching(rated) if rate.service_units and self._holds(rate, at)), None)
        factors, undecided = list[int](), list[int]()
        for place, (factor, where) in enumerate(zip(self.factors, self._filters, strict=True)):
            if self._holds(factor, at) and self._passes(use, where, Dimension):
                if factor.where.min_nodes and use.nodes is None:
                    undecided.append(place)
                elif (use.nodes or 0) >= (factor.where.min_nodes or 0):
                    factors.append(place)
        return Tariff(
            terms,
            formulas.parse(counting.service_units) if counting and counting.service_units else None,
            tuple(factors),
            prod((Fraction(self.factors[place].times) for place in factors), start=Fraction(1)),
            tuple(undecided),
        )

    def _holds(self, rule: Rate | Factor, at: int) -> bool:
        since, until = self.time(rule)
        return since <= at < until

    def _find_terms(self, use: Use) -> list[tuple[Resource, Term]]:
        """For all of time."""
        rates = list(self._matching(use))
        starts = sorted({EARLIEST, *(at for rate in rates for at in self.time(rate))} - {LATEST})
        steps = [
            (since, until, self._billed([rate for rate in rates if self._holds(rate, since)], use.cluster))
            for since, until in zip(starts, [*starts[1:], LATEST], strict=True)
        ]
        terms: list[tuple[Resource, Term]] = []
        for resource in RESOURCES:
            states = [(since, until, (resource in billed, billed.get(resource))) for since, until, billed in steps]
            for (is_billed, rate), same in groupby(states, lambda state: state[2]):
                own = list(same)
                if is_billed:
                    terms.append((resource, Term(own[0][0], own[-1][1], rate, rate and getattr(rate, resource.key))))
        return terms

    def _billed(self, rates: list[Rate], cluster: str) -> dict[Resource, Rate | None]:
        """What is charged for under these rates, the most specific first. One with no rate is a gap in the bill."""

        def first_with(*keys: str) -> Rate | None:
            return next((rate for rate in rates if any(getattr(rate, key) is not None for key in keys)), None)

        deciding = first_with(*WAYS)
        if deciding and deciding.core_hour is None:
            return {NODES if deciding.node_hour is not None else UNITS: deciding}
        billed = {CORES: deciding, GPUS: first_with(GPUS.key)}
        # Most sites fold memory into the price of a core.
        if any(rate.memory_gib_hour is not None for rate in self.of_clusters([cluster])):
            billed[MEMORY] = first_with(MEMORY.key)
        return billed

    def _matching(self, use: Use) -> Iterator[Rate]:
        """The most specific first, and of equals the newest."""
        choices = ([use.account], [use.qos], [use.gpu_model], self._queues(use), [use.cluster])
        for selectors in product(*([*filter(None, names), None] for names in choices)):
            yield from self._by_selectors.get(selectors, ())

    def _queues(self, use: Use) -> list[str | None]:
        """Its own, and then those above it."""
        if not use.queue or not self._schedulers[use.cluster].traits.has_dotted_queues:
            return [use.queue]
        return [use.queue.rsplit(".", up)[0] for up in range(use.queue.count(".") + 1)]

    def _passes(self, use: Use, where: Filter, dimensions: Collection[Dimension]) -> bool:
        is_asked = all(self._is_among(use, each, names) for each, names in where.only.items() if each in dimensions)
        excluded = (self._is_among(use, each, names) for each, names in where.excluded.items() if each in dimensions)
        return is_asked and not any(excluded)

    def _is_among(self, use: Use, dimension: Dimension, names: Collection[str]) -> bool:
        if dimension is Dimension.SCHEDULER:
            return self._schedulers[use.cluster] in names
        if dimension is Dimension.QUEUE:
            return any(queue in names for queue in self._queues(use))
        if dimension is Dimension.UNIT:
            return bool(use.unit_path and within([use.unit_path], names))
        return use.name(dimension) in names


def describe_rate(rate: Rate) -> str:
    """Enough to tell it from the others."""
    if rate.name:
        return rate.name
    words = ("account", "QoS", "GPU model", "queue", "cluster")
    parts = [f"{word} {name}" for word, name in zip(words, rate.selectors, strict=True) if name] or ["standard rate"]
    parts += [f"{word} {day}" for word, day in (("from", rate.since), ("until", rate.until)) if day]
    return ", ".join(parts)
