"""Tiers: prices that change as a holder's cost adds up. They go by all of that cost, whatever a statement asks for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from math import prod

from ...model.access import OWNER, Caller
from ...model.bills import MONEY, Line, LineKind
from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.errors import quoted
from ...model.money import apportioned, rounded
from ...model.questions import Filter, WarningCode
from ...model.schedulers import Origin
from ...model.settings.billing import Tier
from ...model.time import clock
from ...model.time.intervals import TimeRange
from ...model.time.spans import Bounds
from ..doubts.warnings import plan_warnings
from ..query.aggregate import Aggregation, Keys
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from ..query.filters import RowFilter
from ..query.paging import sortable
from ..query.plan import Plan, buckets_of
from . import unapplied
from .charges import Charge, Charges, charges_of
from .use import priced_by
from .use_lines import QUANTITY_PLACES

# A holder's dimension and name, and the start of a bucket.
_Costs = dict[tuple[Dimension, str | None, int], Fraction]


def holders_of(query: QueryContext) -> list[Dimension]:
    return list(dict.fromkeys(Dimension(tier.each) for tier in query.settings.tiers))


def cut_at_periods(query: QueryContext, span: TimeRange, *more: int) -> list[TimeRange]:
    """Buckets within which no tier's period begins."""
    bounds = Bounds(*span, query.zone, None, query.settings.fiscal_year_starts)
    periods = {Interval(tier.period) for tier in query.settings.tiers}
    edges = {edge for period in periods for bucket in buckets_of(span, period, bounds) for edge in bucket}
    return list(pairwise(sorted({*span, *edges, *more})))


class _Spending:
    """What each holder has spent from the start of its periods, as far as a caller sees."""

    def __init__(self, query: QueryContext, caller: Caller, span: TimeRange) -> None:
        query, holders = query if caller == query.caller else replace(query, caller=caller), holders_of(query)
        reach = query.settings.rules.reach(span, query.zone)
        row_filter = RowFilter(query, Filter(), [*holders, *priced_by(query)])
        self.plan = Plan(
            query, row_filter, Bounds(*reach, query.zone), None, [*holders, *priced_by(query)], list(Origin)
        )
        self.buckets = cut_at_periods(query, reach, span[0])
        self.charges = charges_of(Aggregation(self.plan, (), self.buckets), holders)
        self.costs: _Costs = defaultdict(Fraction)
        for charge in query.deadline.watching(self.charges.all):
            cost, since = charge.cost, self.buckets[charge.cell[0]][0]
            for holder in holders:
                self.costs[holder, charge.use.name(holder), since] += cost

    def around(self, tier: Tier, name: str | None, since: int) -> tuple[Fraction, Fraction]:
        """In the tier's period: before a bucket, and after it."""
        query, holder = self.plan.query, Dimension(tier.each)
        start, _ = clock.whole_buckets(
            since, since + 1, Interval(tier.period), query.zone, query.settings.fiscal_year_starts
        )
        earlier = (self.costs.get((holder, name, at), Fraction()) for at, _ in self.buckets if start <= at < since)
        before = sum(earlier, Fraction())
        return before, before + self.costs.get((holder, name, since), Fraction())


class Tiers:
    def __init__(self, plan: Plan, buckets: Sequence[TimeRange], charges: Charges) -> None:
        """The charges are of these buckets, and name each tier's holder."""
        query = self._query = plan.query
        self._span, self._tiers = (buckets[0][0], buckets[-1][1]), query.settings.tiers
        self._all = _Spending(query, query.caller if query.caller.sees_everything else OWNER, self._span)
        self._seen = self._all if query.caller.sees_everything else _Spending(query, query.caller, self._span)
        self._changes: dict[tuple[int, str | None, int], Fraction] = {}
        # The places of the tiers that were left out somewhere.
        self._withheld: set[int] = set()
        # By tier and holder, and then by group: the cost that it applies to, and what it adds.
        self._bases = defaultdict[tuple[int, Keys], Fraction](Fraction)
        self._shares = defaultdict[tuple[int, str | None], dict[Keys, Fraction]](lambda: defaultdict(Fraction))
        # Each group's cost after all tiers.
        self._left = defaultdict[Keys, Fraction](Fraction)
        for (keys, since, names), cost in query.deadline.watching(self._costs(buckets, charges.all).items()):
            self._share_out(keys, since, names, cost)

    def _costs(self, buckets: Sequence[TimeRange], charges: Iterable[Charge]) -> dict[tuple[Keys, int, Keys], Fraction]:
        holders, costs = (
            [Dimension(tier.each) for tier in self._tiers],
            defaultdict[tuple[Keys, int, Keys], Fraction](Fraction),
        )
        for charge in self._query.deadline.watching(charges):
            costs[charge.cell[2], buckets[charge.cell[0]][0], tuple(map(charge.use.name, holders))] += charge.cost
        return costs

    def _share_out(self, keys: Keys, since: int, names: Keys, cost: Fraction) -> None:
        """Tiers multiply, as factors do. Those of another holder or period do so by their mean."""
        left = defaultdict[tuple[str, str], Fraction](lambda: Fraction(1))
        for place, (tier, name) in enumerate(zip(self._tiers, names, strict=True)):
            if cost and name is not None and (change := self._change(place, name, since)):
                kind = tier.each, tier.period
                base = cost * prod(share for other, share in left.items() if other != kind)
                self._bases[place, keys] += cost
                self._shares[place, name][keys] += base * change
                left[kind] += change
        self._left[keys] += cost * prod(left.values())

    def _change(self, place: int, name: str, since: int) -> Fraction:
        """What the tier adds to each unit that a holder spends in a bucket."""
        if (place, name, since) not in self._changes:
            tier = self._tiers[place]
            before, after = self._all.around(tier, name, since)
            change = Fraction()
            if self._seen.around(tier, name, since) != (before, after):
                self._withheld.add(place)
            elif before < after:
                alike = [each for each in self._tiers[:place] if (each.each, each.period) == (tier.each, tier.period)]
                change = _added(tier, alike, before, after) / (after - before)
            self._changes[place, name, since] = change
        return self._changes[place, name, since]

    def lines(self, due: Mapping[Keys, Fraction], places: int) -> dict[Keys, list[Line]]:
        """`due` has what each group's rounded lines come to. What is wholly free then comes to exactly 0."""
        amounts = defaultdict[Keys, dict[int, Fraction]](lambda: defaultdict(Fraction))
        for (place, _), shares in sorted(self._shares.items()):
            for is_refund in (True, False):
                groups = sorted((keys for keys, share in shares.items() if (share < 0) is is_refund), key=sortable)
                for keys, amount in zip(groups, apportioned([shares[keys] for keys in groups], places), strict=True):
                    amounts[keys][place] += amount
        for keys, own in amounts.items():
            rest = due[keys] + sum(own.values())
            if rest < 0 or not self._left[keys]:
                own[min(own, key=own.__getitem__)] -= rest
        return {keys: [self._line(keys, *each, places) for each in own.items()] for keys, own in amounts.items()}

    def _line(self, keys: Keys, place: int, amount: Fraction, places: int) -> Line:
        base = rounded(self._bases[place, keys], QUANTITY_PLACES)
        return Line(LineKind.TIER, self._tiers[place].name, *self._span, rounded(amount, places), MONEY, base)

    def warnings(self, known: Sequence[AnswerWarning]) -> Iterator[AnswerWarning]:
        """Beyond those that are `known` of the statement's own use."""
        for place in sorted(self._withheld):
            message = f"The tier {quoted(self._tiers[place].name)} goes by use that this token cannot see."
            yield warning(WarningCode.RATE_NOT_APPLIED, f"{message} It is left out here, and is on the invoice.")
        plan, told = self._all.plan, {(each.code, each.cluster) for each in known}
        found = [*plan_warnings(plan, False), *self._all.charges.warnings()]
        for source in plan.sources:
            for holder in holders_of(self._query):
                found += unapplied.unsplit(plan, source, holder, [plan.bounds.stretch], "tiers that go by it")
        start = f"Tiers go by all use from {clock.local(plan.bounds.stretch[0], plan.zone):%Y-%m-%d} on."
        for each in found:
            if not each.is_incomplete or (each.code, each.cluster) in told:
                continue
            if self._query.caller.sees_everything:
                yield warning(WarningCode[each.code], f"{start} {each.message}", each.cluster)
            else:
                yield warning(WarningCode[each.code], f"{start} Some of that is in doubt.")


def _added(tier: Tier, earlier: Sequence[Tier], before: Fraction, after: Fraction) -> Fraction:
    """To the cost between two sums, on top of earlier tiers that go by the same sums."""
    starts = (Fraction(step.from_) for each in (tier, *earlier) for step in each.steps)
    edges = sorted({before, after, *(start for start in starts if before < start < after)})
    parts = (
        (high - low) * prod(_times(each, low) for each in earlier) * (_times(tier, low) - 1)
        for low, high in pairwise(edges)
    )
    return sum(parts, Fraction())


def _times(tier: Tier, spent: Fraction) -> Fraction:
    return next((Fraction(step.times) for step in reversed(tier.steps) if step.from_ <= spent), Fraction(1))
