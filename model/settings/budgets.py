"""A budget's settings, as a question."""

from fractions import Fraction

from ..dimensions import Dimension
from ..questions import Filter, Names
from ..time.spans import Span
from .billing import LIMITS, Among, Budget, Factor


def span_of(budget: Budget) -> Span:
    since, through = (day and day.isoformat() for day in (budget.since, budget.through))
    return Span(since=since, through=through, period=budget.period)


def filter_of(rule: Budget | Factor) -> Filter:
    def lists(among: Among) -> Names:
        found = {dimension: getattr(among, dimension.lower(), None) for dimension in Dimension}
        return {
            dimension: tuple(map(str, [names] if isinstance(names, str) else names))
            for dimension, names in found.items()
            if names is not None
        }

    return Filter(lists(rule.where), lists(rule.where.not_))


def limits_of(budget: Budget) -> dict[str, Fraction]:
    """By measure."""
    given = {name: getattr(budget, name) for name in LIMITS}
    return {name: Fraction(limit) for name, limit in given.items() if limit is not None}
