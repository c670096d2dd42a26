"""A run's size, as a formula reads it. One whose size changed counts at its mean."""

from collections.abc import Collection, Mapping
from fractions import Fraction

from ...model.settings.formulas import Formula
from ...model.settings.prices import CORES, GPUS, MEMORY, NODES, UNITS, Resource
from ...model.time import clock

_RUN_TIME = UNITS._replace(unit="sizes and run times")
_BILLING = Resource("billing", "", "billing", clock.HOUR, "billing weight")
# What a record must state for each name of a formula.
_READ_FROM = {"cores": CORES, "nodes": NODES, "gpus": GPUS, "memory_gib": MEMORY, "billing": _BILLING}

# By a run's columns. Only the proportions of its amounts count.
Stated = Mapping[str, int | None]


def unstated(formula: Formula, stated: Stated) -> list[Resource]:
    """A figure that adds up many runs has no run time, and so no size."""
    if stated.get(_RUN_TIME.amount) is None:
        return [_RUN_TIME]
    return [_READ_FROM[name] for name in sorted(formula.names) if stated.get(_READ_FROM[name].amount) is None]


def units_per_hour(formula: Formula, stated: Stated) -> Fraction | None:
    """None if the record does not state enough, or the formula has no value for it."""
    wall_ms = stated.get(_RUN_TIME.amount)
    if not wall_ms or unstated(formula, stated):
        return None
    size: dict[str, Fraction] = {}
    for name in formula.names:
        resource = _READ_FROM[name]
        held = Fraction(stated[resource.amount] or 0)
        size[name] = held if resource is _BILLING else held * clock.HOUR / (resource.size * wall_ms)
    return formula.units_per_hour(size)


def columns(names: Collection[str]) -> dict[str, str]:
    """SQL for what formulas with these names read, in lowest terms, so that runs of one size are alike."""
    amounts = [_READ_FROM[name].amount for name in sorted(names) if _READ_FROM[name] is not _BILLING]
    divisor = _RUN_TIME.amount
    for amount in amounts:
        divisor = f"gcd({divisor}, coalesce({amount}, 0))"
    reduced = {amount: f"{amount} / greatest({divisor}, 1)" for amount in (_RUN_TIME.amount, *amounts)}
    return reduced | ({"billing": "billing"} if "billing" in names else {})
