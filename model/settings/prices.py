"""Which rate holds for some use, and what that use comes to. All of it is exact."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import groupby, product
from math import floor
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ..amounts import AMOUNTS
from ..dimensions import Dimension
from ..schedulers import Scheduler
from ..time import clock
from ..time.intervals import TimeRange
from ..time.spans import EARLIEST, LATEST
from .billing import Rate


class Resource(NamedTuple):
    # Its measure, its key in a rate, and its stored amount with how many of that make one unit.
    measure: str
    key: str
    amount: str
    size: int
    unit: str


def _resource(column: str, key: str, unit: str) -> Resource:
    return Resource(AMOUNTS[column].measure, key, column, AMOUNTS[column].per_unit, unit)


CORES, GPUS, MEMORY = RESOURCES = (
    _resource("core_ms", "core_hour", "core-hours"),
    _resource("gpu_ms", "gpu_hour", "GPU-hours"),
    _resource("memory_mib_ms", "memory_gib_hour", "GiB-hours of memory"),
)
# What a rate can name beside its cluster, the most specific first.
SELECTORS = (Dimension.ACCOUNT, Dimension.QOS, Dimension.QUEUE)


class Use(NamedTuple):
    account: str | None
    qos: str | None
    queue: str | None
    cluster: str


class Term(NamedTuple):
    """A stretch of time with one price, or with none."""

    since: int
    until: int
    price: Decimal | None


class PriceList:
    def __init__(self, rates: Sequence[Rate], zone: ZoneInfo, schedulers: Mapping[str, Scheduler]) -> None:
        self.rates, self._zone, self._schedulers = rates, zone, schedulers
        self.changes = sorted({self.start(rate) for rate in rates})
        self._by_selectors: dict[tuple[str | None, ...], list[Rate]] = defaultdict(list)
        for rate in sorted(rates, key=lambda rate: rate.since or date.min, reverse=True):
            self._by_selectors[rate.account, rate.qos, rate.queue, rate.cluster].append(rate)
        self.terms = lru_cache(100_000)(self._terms)

    def start(self, rate: Rate) -> int:
        return EARLIEST if rate.since is None else max(EARLIEST, clock.midnight(rate.since, self._zone))

    def of_cluster(self, cluster: str) -> list[Rate]:
        return [rate for rate in self.rates if rate.cluster in (None, cluster)]

    def names(self, dimension: Dimension) -> set[str]:
        """Those that any rate is for."""
        return {name for rate in self.rates if (name := getattr(rate, dimension.lower()))}

    def bills(self, resource: Resource, cluster: str) -> bool:
        """Whether use without a price is a gap. Most sites fold memory into the price of a core."""
        return resource is not MEMORY or any(rate.memory_gib_hour is not None for rate in self.of_cluster(cluster))

    def term(self, resource: Resource, use: Use, at: int) -> Term:
        terms = self.terms(resource, use)
        return terms[bisect_right(terms, at, key=lambda term: term.since) - 1]

    def _terms(self, resource: Resource, use: Use) -> list[Term]:
        """All of time, in order."""
        steps = [
            (self.start(rate), price)
            for rate in self._matching(use)
            if (price := getattr(rate, resource.key)) is not None
        ]
        starts = sorted({EARLIEST, *(since for since, _ in steps)})
        held = [(at, next((price for since, price in steps if since <= at), None)) for at in starts]
        changes = [next(same) for _, same in groupby(held, lambda step: step[1])]
        ends = [*(since for since, _ in changes[1:]), LATEST]
        return [Term(since, until, price) for (since, price), until in zip(changes, ends, strict=True)]

    def _matching(self, use: Use) -> Iterator[Rate]:
        """The most specific first, and of equals the newest."""
        queues = [use.queue]
        if use.queue and self._schedulers[use.cluster].traits.has_dotted_queues:
            queues += [use.queue.rsplit(".", up)[0] for up in range(1, use.queue.count(".") + 1)]
        choices = ([use.account], [use.qos], queues, [use.cluster])
        for selectors in product(*([*filter(None, names), None] for names in choices)):
            yield from self._by_selectors.get(selectors, ())

    def cost(
        self, resource: Resource, use: Use, amount: int, run: TimeRange, span: TimeRange
    ) -> Iterator[Fraction | None]:
        """Of an amount that is spread over a run, within a span, term by term. None for a part with no price."""
        since, until = run
        for term in self.terms(resource, use):
            first, last = max(term.since, span[0]), min(term.until, span[1])
            if since < until:
                part = Fraction(max(0, min(until, last) - max(since, first)), until - since)
            else:
                part = Fraction(first <= since < last)
            if part:
                yield None if term.price is None else part * exact(resource, amount, term.price)


def exact(resource: Resource, amount: int, price: Decimal) -> Fraction:
    return Fraction(amount, resource.size) * Fraction(price)


def rounded(number: Fraction, places: int) -> Decimal:
    """Half up. From text, which no context's precision can cut."""
    return Decimal(f"{floor(number * 10**places + Fraction(1, 2))}e-{places}")
