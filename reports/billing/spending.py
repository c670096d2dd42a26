"""What each holder has spent since its tiers' periods began."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec import structs

from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.questions import Filter
from ...model.schedulers import Origin
from ...model.settings.billing import Tier
from ...model.settings.kept import Kept
from ...model.time import clock
from ...model.time.intervals import TimeRange
from ...model.time.spans import Bounds
from ...store.tables.forgotten_use import Costs, Return
from ..doubts.warnings import plan_warnings
from ..query.aggregate import Aggregation
from ..query.answers import AnswerWarning
from ..query.context import QueryContext
from ..query.dimensions import OF_PEOPLE
from ..query.filters import RowFilter
from ..query.plan import Plan, buckets_of
from . import unapplied
from .charges import Charges, charges_of
from .use import priced_by


def holders_of(query: QueryContext) -> list[Dimension]:
    return list(dict.fromkeys(Dimension(tier.each) for tier in query.settings.tiers))


def cut_at_periods(query: QueryContext, span: TimeRange) -> list[TimeRange]:
    """Buckets within which no tier's period begins."""
    bounds = Bounds(*span, query.zone, None, query.settings.fiscal_year_starts)
    periods = {Interval(tier.period) for tier in query.settings.tiers}
    edges = {edge for period in periods for bucket in buckets_of(span, period, bounds) for edge in bucket}
    return list(pairwise(sorted({*span, *edges})))


def costs_in(query: QueryContext, buckets: Sequence[TimeRange], holders: Sequence[Dimension]) -> tuple[Costs, Charges]:
    """After factors, of all use that the caller sees."""
    wanted, bounds = [*holders, *priced_by(query)], Bounds(buckets[0][0], buckets[-1][1], query.zone)
    plan = Plan(query, RowFilter(query, Filter(), wanted), bounds, None, wanted, list(Origin))
    charges = charges_of(Aggregation(plan, (), buckets), holders)
    costs: Costs = defaultdict(Fraction)
    for charge in query.deadline.watching(charges.all):
        cost, since = charge.cost, buckets[charge.cell[0]][0]
        for holder in holders:
            costs[holder, charge.use.name(holder), since] += cost
    return costs, charges


class _Past(NamedTuple):
    # The settings that it keeps, unless they price it as today's do.
    kept: Kept | None = None
    is_forgotten: bool = False


class Spending:
    """As far as the caller sees. Earlier periods that are closed count as they were priced, so no edit reaches them."""

    def __init__(self, query: QueryContext, span: TimeRange) -> None:
        self._query, self._holders = query, holders_of(query)
        self.since = query.settings.rules.reach(span, query.zone)[0]
        self._costs: Costs = {}
        self._starts: list[int] = []
        # Each with whether it is under today's rates.
        self._charges: list[tuple[Charges, bool]] = []
        forgotten = [use for use, back in query.store.forgotten_use() if back is Return.NONE]
        for (kept, is_forgotten), buckets in self._stretches(span, {use.period_since for use in forgotten}):
            costs, charges = costs_in(self._under(kept) if kept else query, buckets, self._holders)
            self._costs |= costs
            self._starts += [since for since, _ in buckets]
            # What the records lack there is known, and no doubt.
            if not is_forgotten:
                self._charges.append((charges, kept is None))
        self._forgotten = defaultdict[tuple[Dimension, str | None], list[tuple[int, Fraction]]](list)
        for use in forgotten:
            for (holder, name, since), cost in use.costs.items():
                self._forgotten[holder, name].append((since, cost))

    def _stretches(self, span: TimeRange, forgotten: set[int]) -> Iterator[tuple[_Past, list[TimeRange]]]:
        """Buckets in a row that are alike. `forgotten` has the starts of closed periods."""
        closed, pasts = self._query.store.closed_periods(), dict[TimeRange, _Past]()
        for period in (each for each in closed.all if each.since < span[0] and each.until > self.since):
            kept = closed.kept(period)
            past = _Past(kept if self._prices_otherwise(kept) else None, period.since in forgotten)
            if past != _Past():
                pasts[max(period.since, self.since), min(period.until, span[0])] = past
        times = (*cut_at_periods(self._query, (self.since, span[1])), *pasts, span)

        def past_of(bucket: TimeRange) -> _Past:
            return next((past for (since, until), past in pasts.items() if since <= bucket[0] < until), _Past())

        buckets = pairwise(sorted({edge for time in times for edge in time}))
        return ((past, list(alike)) for past, alike in groupby(buckets, past_of))

    def _prices_otherwise(self, kept: Kept) -> bool:
        query, rules = self._query, kept.rules
        if rules.currency != query.settings.currency:
            return False
        goes_by_people = not OF_PEOPLE.isdisjoint([*self._holders, *priced_by(query)])
        is_edited = (rules.rates, rules.factors) != (query.settings.rates, query.settings.factors)
        return is_edited or (goes_by_people and kept.people != query.people.ties)

    def _under(self, kept: Kept) -> QueryContext:
        query = self._query
        rules = structs.replace(query.settings.rules, rates=kept.rules.rates, factors=kept.rules.factors)
        return replace(query, live=Kept(rules, kept.people).in_force(query.live, kept.lacking(query.people)))

    def around(self, tier: Tier, name: str | None, bucket: TimeRange) -> tuple[Fraction, Fraction]:
        """In the tier's period: before a bucket, and after it."""
        query, holder, (since, until) = self._query, Dimension(tier.each), bucket
        start = clock.whole_buckets(since, until, Interval(tier.period), query.zone, query.settings.fiscal_year_starts)[
            0
        ]
        earlier = [self._costs.get((holder, name, at), Fraction()) for at in self._starts if start <= at < since]
        earlier += [cost for at, cost in self._forgotten.get((holder, name), ()) if start <= at < until]
        before = sum(earlier, Fraction())
        return before, before + self._costs.get((holder, name, since), Fraction())

    def warnings(self) -> Iterator[AnswerWarning]:
        for charges, is_todays in self._charges:
            plan = charges.plan
            yield from plan_warnings(plan)
            yield from charges.warnings() if is_todays else ()
            for source in plan.sources:
                for holder in self._holders:
                    yield from unapplied.unsplit(plan, source, holder, [plan.bounds.stretch], "tiers that go by it")
