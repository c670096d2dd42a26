"""One credential's slots, combined by each attribute's rule, and the readable figures that follow from them."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import groupby
from math import fsum
from typing import Any, NamedTuple

from ...model.moab.glossary import Rule, entry_of
from ...model.time.clock import HOUR
from .attributes import Attributes

# Fields that are one attribute, and how many of Moab's units make one of ours.
_AMOUNTS = {
    "dedicated_core_hours": ("TPSD", 3600),
    "utilized_core_hours": ("TPSU", 3600),
    "dedicated_memory_gib_hours": ("TMSD", 3600 * 1024),
    "utilized_memory_gib_hours": ("TMSU", 3600 * 1024),
    "ended_core_hours": ("TPSE", 3600),
    "ended_requested_core_hours": ("TPSR", 3600),
    "submitted_core_hours": ("TSubmitPH", 1),
    "wait_seconds_max": ("MQT", 1),
    "expansion_factor_max": ("MXF", 1),
    "bypasses_max": ("MBP", 1),
}
_COUNTS = {"jobs_submitted": "TSubmitJC", "jobs_started": "TStartJC", "jobs_ended": "TJC"}
_RATIOS = {
    "wait_seconds_mean": ("TQT", "TJC"),
    "run_seconds_mean": ("TET", "TJC"),
    "expansion_factor_mean": ("TXF", "TJC"),
    "bypasses_mean": ("TBP", "TJC"),
    "walltime_accuracy_mean": ("TJA", "TJC"),
    "walltime_accuracy_weighted": ("TNJA", "TPSE"),
    "job_cores_mean": ("TNJC", "TJC"),
    "cpu_efficiency": ("TPSU", "TPSD"),
    "wait_seconds_per_start": ("TStartQT", "TStartJC"),
    "expansion_factor_per_start": ("TStartXF", "TStartJC"),
    "cores_per_start": ("TStartPC", "TStartJC"),
    "core_hours_per_submit": ("TSubmitPH", "TSubmitJC"),
}
_MEANS = {"active_cores_mean": "TAPC", "active_nodes_mean": "TANC", "waiting_core_hours_mean": "TQPH"}
# The attributes behind the fields that would be too low if a slot lacked them.
TOTALLED = frozenset({*(name for name, _ in _AMOUNTS.values()), *_COUNTS.values()})


class Slots(NamedTuple):
    """Slots in which Moab sent the very same, as it does for an idle credential."""

    names: str
    values: str
    iterations: int
    slots: int
    length_ms: int
    last_start: int


class _Part(NamedTuple):
    """Slots that have the same attributes. These change with Moab's version, and with the query that fetched them."""

    last_start: int
    length_ms: int
    values: dict[str, float]
    means: dict[str, float]


def combined(slots: Iterable[Slots]) -> dict[str, Any]:
    """The figures of a ProfileRow. Slots with the same names must come together."""
    parts = [_part(names, list(alike)) for names, alike in groupby(slots, lambda each: each.names)]
    parts.sort(key=lambda part: part.last_start)
    values, means = (parts[0].values, parts[0].means) if len(parts) == 1 else _joined(parts)

    def ratio(above: str, below: str) -> float | None:
        both = [part.values for part in parts if above in part.values and below in part.values]
        return over(sum(part[above] for part in both), sum(part[below] for part in both))

    dedicated_ms = sum(part.length_ms for part in parts if "TPSD" in part.values)
    return {
        "hours_observed": sum(part.length_ms for part in parts) / HOUR,
        **{field: over(values.get(name), size) for field, (name, size) in _AMOUNTS.items()},
        **{field: round(values[name]) if name in values else None for field, name in _COUNTS.items()},
        **{field: ratio(*names) for field, names in _RATIOS.items()},
        **{field: means.get(name) for field, name in _MEANS.items()},
        "busy_cores_mean": over(values.get("TPSD"), dedicated_ms / 1000),
        "figures": Attributes(values, means),
    }


def _part(names: str, alike: Sequence[Slots]) -> _Part:
    last = max(range(len(alike)), key=lambda index: alike[index].last_start)
    length_ms = sum(each.length_ms for each in alike)
    part = _Part(alike[last].last_start, length_ms, {}, {})
    if not names:
        return part
    alone = len(alike) == 1 and alike[0].slots == 1
    counted = all(each.iterations for each in alike)
    columns = zip(*(each.values.split(",") for each in alike), strict=True)
    for name, texts in zip(names.split(","), columns, strict=True):
        rule = entry_of(name).rule
        if alone or rule is Rule.LAST:
            part.values[name] = float(texts[last])
        elif rule is Rule.MAXIMUM:
            part.values[name] = max(map(float, texts))
        else:  # as decimals, so that the sum has the digits that Moab's figures have
            added = (Decimal(text) * each.slots for text, each in zip(texts, alike, strict=True) if text != "0")
            part.values[name] = float(sum(added))
        if rule is Rule.PER_ITERATION and counted:
            part.means[name] = fsum(
                float(text) / each.iterations * (each.length_ms / length_ms)
                for text, each in zip(texts, alike, strict=True)
                if text != "0"
            )
    return part


def _joined(parts: Sequence[_Part]) -> tuple[dict[str, float], dict[str, float]]:
    ways: dict[Rule, Callable[[list[float]], float]] = {Rule.MAXIMUM: max, Rule.LAST: lambda found: found[-1]}
    values: dict[str, float] = {}
    means: dict[str, float] = {}
    for name in {name for part in parts for name in part.values}:
        values[name] = ways.get(entry_of(name).rule, fsum)([part.values[name] for part in parts if name in part.values])
        if timed := [(part.means[name], part.length_ms) for part in parts if name in part.means]:
            means[name] = fsum(mean * length for mean, length in timed) / sum(length for _, length in timed)
    return values, means


def over(amount: float | None, size: float | None) -> float | None:
    return amount / size if amount is not None and size else None
