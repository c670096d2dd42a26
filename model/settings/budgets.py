"""A budget's settings, as a question."""

from fractions import Fraction

from ..dimensions import Dimension
from ..questions import Filter, Names
from ..time.spans import Span
from .billing import Among, Budget


def span_of(budget: Budget) -> Span:
    since, through = (day and day.isoformat() for day in (budget.since, budget.through))
    return Span(since=since, through=through, period=budget.period)


def filter_of(budget: Budget) -> Filter:
    def lists(among: Among) -> Names:
        found = {dimension: getattr(among, dimension.lower(), None) for dimension in Dimension}
        return {
            dimension: tuple(map(str, [names] if isinstance(names, str) else names))
            for dimension, names in found.items()
            if names is not None
        }

    return Filter(lists(budget.where), lists(budget.where.not_))


def limits_of(budget: Budget) -> dict[str, Fraction]:
    """By measure."""
    given = {name: getattr(budget, name) for name in ("core_hours", "gpu_hours", "memory_gib_hours", "cost")}
    return {name: Fraction(limit) for name, limit in given.items() if limit is not None}
