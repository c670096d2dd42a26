"""Means that are weighted by time, and maxima, kept so that rows add up to their total."""

from collections.abc import Iterable, Mapping
from typing import Any

Totals = dict[str, Any]


def mean_sql(name: str) -> dict[str, str]:
    """The two sums behind a mean, over the time for which the value is known."""
    return {name: f"sum({name}::double precision * ms)", f"{name}_ms": f"sum(CASE WHEN {name} IS NOT NULL THEN ms END)"}


def mean(totals: Mapping[str, Any], name: str) -> float | None:
    # The order of adding floats shows in the last digits, and differs from run to run.
    return float(f"{totals[name] / totals[f'{name}_ms']:.12g}") if totals.get(f"{name}_ms") else None


def added(parts: Iterable[Mapping[str, Any]]) -> Totals:
    """A name that ends in _max is a maximum, and any other a sum. One that is never known is left out."""
    totals: Totals = {}
    for part in parts:
        for name, value in part.items():
            if value is not None:
                value = value if isinstance(value, float) else int(value)
                totals[name] = (
                    max(totals.get(name, value), value) if name.endswith("_max") else totals.get(name, 0) + value
                )
    return totals
