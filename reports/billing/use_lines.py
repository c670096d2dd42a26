"""A group's lines for its use, and for the factors on that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction

from ...model.bills import MONEY, Line, LineKind
from ...model.money import rounded
from ...model.settings.prices import RESOURCES, PriceList, Resource, describe_rate
from ...model.time.intervals import TimeRange
from .charges import Charge

QUANTITY_PLACES = 6


def lines_of(charges: Iterable[Charge], prices: PriceList, span: TimeRange, places: int) -> list[Line]:
    """A line's use is rounded once with its factors applied, so that a full refund leaves exactly nothing."""
    alike: dict[tuple[Resource, Decimal | None], list[Charge]] = defaultdict(list)
    for charge in charges:
        alike[charge.resource, charge.term.price].append(charge)
    lines, bases, changes = list[Line](), defaultdict[int, Fraction](Fraction), defaultdict[int, Fraction](Fraction)
    for same in sorted(alike.values(), key=_place):
        lines.append(_use_line(same, span, places))
        for place, base, change in _factored(same, prices, places):
            bases[place] += base
            changes[place] += change
    for place in sorted(bases):
        factor, (since, until) = prices.factors[place], prices.time(prices.factors[place])
        time, amount = (max(since, span[0]), min(until, span[1])), rounded(changes[place], places)
        figures = rounded(bases[place], QUANTITY_PLACES), factor.times - 1
        lines.append(Line(LineKind.FACTOR, factor.name, *time, amount, MONEY, *figures))
    return lines


def _held(charges: Sequence[Charge]) -> TimeRange:
    return min(charge.term.since for charge in charges), max(charge.term.until for charge in charges)


def _place(charges: Sequence[Charge]) -> tuple[object, ...]:
    price = charges[0].term.price
    return RESOURCES.index(charges[0].resource), _held(charges), price is None, price or 0


def _use_line(charges: Sequence[Charge], span: TimeRange, places: int) -> Line:
    resource, (since, until) = charges[0].resource, _held(charges)
    quantity = Fraction(sum(charge.amount for charge in charges), resource.size)
    # Equal prices may be written differently, and the engines give rows in different orders.
    price = min((charge.term.price for charge in charges), key=str)
    due = None if price is None else rounded(quantity * Fraction(price), places)
    rates = sorted({describe_rate(rate) if (rate := charge.term.rate) else "no rate" for charge in charges})
    description = f"{resource.unit[0].upper()}{resource.unit[1:]}: {'; '.join(rates)}"
    time = max(since, span[0]), min(until, span[1])
    shown = _quantity(quantity, price, due, places)
    return Line(LineKind.USE, description, *time, due, resource.measure.upper(), shown, price)


def _quantity(quantity: Fraction, price: Decimal | None, due: Decimal | None, places: int) -> Decimal:
    """Rounded to the side on which, times the rate, it gives the amount: readers will check."""
    nearest, step = rounded(quantity, QUANTITY_PLACES), Fraction(1, 10**QUANTITY_PLACES)
    other = rounded(Fraction(nearest) + (step if nearest < quantity else -step), QUANTITY_PLACES)
    fitting = (q for q in (nearest, other) if price and rounded(Fraction(q) * Fraction(price), places) == due)
    return next(fitting, nearest)


def _factored(charges: Sequence[Charge], prices: PriceList, places: int) -> Iterator[tuple[int, Fraction, Fraction]]:
    """For each factor in turn: its place, the cost that it applies to, and what it adds to the rounded line."""
    matching = sorted({place for charge in charges for place in charge.tariff.factors})
    if not matching or not (price := charges[0].term.price):
        return
    costs: dict[tuple[int, ...], Fraction] = defaultdict(Fraction)
    for charge in charges:
        costs[charge.tariff.factors] += Fraction(charge.amount, charge.resource.size) * Fraction(price)
    due = Fraction(rounded(sum(costs.values(), Fraction()), places))
    for place in matching:
        base = sum((cost for factors, cost in costs.items() if place in factors), Fraction())
        times = Fraction(prices.factors[place].times)
        costs = {factors: cost * times if place in factors else cost for factors, cost in costs.items()}
        before, due = due, Fraction(rounded(sum(costs.values(), Fraction()), places))
        yield place, base, due - before
