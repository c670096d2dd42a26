"""Exact amounts, rounded to a currency's decimals."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from math import floor

import iso4217


@cache
def decimals_of(currency: str) -> int:
    """Two for a site's own unit, such as credits."""
    known = {each.code: each.exponent for each in iso4217.Currency}
    exponent = known.get(currency.strip().upper())
    return 2 if exponent is None else exponent


def rounded(number: Fraction, places: int) -> Decimal:
    """A half goes away from 0. From text, which no context's precision can cut."""
    size = floor(abs(number) * 10**places + Fraction(1, 2))
    return Decimal(f"{size if number >= 0 else -size}e-{places}")


def exact_sum(amounts: Iterable[Decimal | None]) -> Fraction:
    return sum((Fraction(amount) for amount in amounts if amount), Fraction())


def apportioned(parts: Sequence[Fraction], places: int) -> list[Fraction]:
    """Parts of one sign, rounded so that they add up to their rounded sum. The largest remainders get the odd cents."""
    step = Fraction(1 if sum(parts) >= 0 else -1, 10**places)
    counts = [floor(part / step) for part in parts]
    odd = int(Fraction(rounded(sum(parts, Fraction()), places)) / step) - sum(counts)
    for index in sorted(range(len(parts)), key=lambda index: counts[index] - parts[index] / step)[:odd]:
        counts[index] += 1
    return [count * step for count in counts]


def plain(number: Decimal) -> str:
    """With no exponent, and no zeros at the end of its decimals."""
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
