"""Tiers: prices that change as a holder's cost adds up. They go by all of that cost, whatever a statement asks for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from math import prod

from ...model.access import OWNER
from ...model.bills import MONEY, Line, LineKind
from ...model.dimensions import Dimension
from ...model.errors import quoted
from ...model.money import apportioned, rounded
from ...model.questions import WarningCode
from ...model.settings.billing import Holder, Tier
from ...model.time import clock
from ...model.time.intervals import TimeRange
from ..query.aggregate import Keys
from ..query.answers import AnswerWarning, warning
from ..query.paging import sortable
from ..query.plan import Plan
from .charges import Charge, Charges
from .spending import Spending
from .use_lines import QUANTITY_PLACES


class Tiers:
    def __init__(self, plan: Plan, buckets: Sequence[TimeRange], charges: Charges) -> None:
        """The charges are of these buckets, and name each tier's holder."""
        query = self._query = plan.query
        self._span, self._tiers = (buckets[0][0], buckets[-1][1]), query.settings.tiers
        self._buckets = dict(buckets)
        self._seen = Spending(query, self._span)
        self._all = self._seen if query.caller.sees_everything else Spending(replace(query, caller=OWNER), self._span)
        self._changes: dict[tuple[int, str | None, int], Fraction] = {}
        # The places of the tiers that were left out somewhere.
        self._withheld: set[int] = set()
        self._without_holder: set[int] = set()
        # By tier and holder, and then by group: the cost that it applies to, and what it adds.
        self._bases = defaultdict[tuple[int, Keys], Fraction](Fraction)
        self._shares = defaultdict[tuple[int, str | None], dict[Keys, Fraction]](lambda: defaultdict(Fraction))
        # Each group's cost after all tiers.
        self._left = defaultdict[Keys, Fraction](Fraction)
        for (keys, since, names), cost in query.deadline.watching(self._costs(buckets, charges.all).items()):
            self._share_out(keys, since, names, cost)

    def _costs(self, buckets: Sequence[TimeRange], charges: Iterable[Charge]) -> dict[tuple[Keys, int, Keys], Fraction]:
        holders = [Dimension(tier.each) for tier in self._tiers]
        costs: dict[tuple[Keys, int, Keys], Fraction] = defaultdict(Fraction)
        for charge in self._query.deadline.watching(charges):
            costs[charge.cell[2], buckets[charge.cell[0]][0], tuple(map(charge.use.name, holders))] += charge.cost
        return costs

    def _share_out(self, keys: Keys, since: int, names: Keys, cost: Fraction) -> None:
        """Tiers multiply, as factors do. Those of another holder or period do so by their mean."""
        left = defaultdict[tuple[str, str], Fraction](lambda: Fraction(1))
        for place, (tier, name) in enumerate(zip(self._tiers, names, strict=True)):
            if cost and name is None:
                self._without_holder.add(place)
            elif cost and name and (change := self._change(place, name, since)):
                kind = tier.each, tier.period
                base = cost * prod(share for other, share in left.items() if other != kind)
                self._bases[place, keys] += cost
                self._shares[place, name][keys] += base * change
                left[kind] += change
        self._left[keys] += cost * prod(left.values())

    def _change(self, place: int, name: str, since: int) -> Fraction:
        """What the tier adds to each unit that a holder spends in a bucket."""
        if (place, name, since) not in self._changes:
            tier, bucket = self._tiers[place], (since, self._buckets[since])
            before, after = self._all.around(tier, name, bucket)
            change = Fraction()
            if self._seen.around(tier, name, bucket) != (before, after):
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
        for tier in (self._tiers[place] for place in sorted(self._without_holder)):
            message = f"Some use has no {tier.each.lower()}, so the tier {quoted(tier.name)} cannot be applied to it."
            remedy = "Give it one in the people file" if tier.each is Holder.UNIT else "Import records that name one"
            yield warning(WarningCode.RATE_NOT_APPLIED, f"{message} {remedy}, or make it free with a factor.")
        told = {(each.code, each.cluster) for each in known}
        start = f"Tiers go by all use from {clock.local(self._all.since, self._query.zone):%Y-%m-%d} on."
        for each in self._all.warnings():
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
