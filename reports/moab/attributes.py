"""A row's figures under Moab's own names. They are explained only when asked for, since most answers need few."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import strawberry

from ...model.errors import Code, Problem
from ...model.moab.glossary import entry_of
from ..query.answers import about
from ..query.filters import checked_text

_MOST_NAMES = 1000


@strawberry.type(description="One of Moab's figures, under Moab's own name.")
class Attribute:
    name: str = about("As Moab writes it: TPSD, GMetric.watts.")
    value: float | None = about(
        "As Moab sent it, combined over slots by the attribute's rule: a sum, a maximum or the last value. "
        "Null if it is not known."
    )
    mean: float | None = about(
        "For a profile's attribute that Moab adds up at every iteration, such as TAPC: its mean per iteration, "
        "with slots weighted by their length. Null for others."
    )
    unit: str | None = about("The unit of value. Null for an attribute that is not in the glossary.")
    description: str | None = about("What it means. Null for an attribute that is not in the glossary.")


@dataclass(frozen=True)
class Attributes:
    values: Mapping[str, float | None]
    means: Mapping[str, float] = field(default_factory=dict[str, float])

    def named(self, names: Iterable[str] | None) -> list[Attribute]:
        """All of them, or one for each name. A name that Moab did not send has no value."""
        return [self._explained(name) for name in (sorted(self.values) if names is None else names)]

    def _explained(self, name: str) -> Attribute:
        entry = entry_of(name)
        return Attribute(
            name=name,
            value=self.values.get(name),
            mean=self.means.get(name),
            unit=entry.unit,
            description=entry.description,
        )


def attributes_field(description: str) -> Any:
    """For a type that has its Attributes as `figures`."""
    only = strawberry.argument(description="Only these attributes, by Moab's names. Default: all.")

    def resolve(row: strawberry.Parent[Any], names: Annotated[list[str] | None, only] = None) -> list[Attribute]:
        return row.figures.named(None if names is None else checked_names(names))

    return about(description, resolver=resolve)


def checked_names(names: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > _MOST_NAMES:
        raise Problem(Code.LIMIT_EXCEEDED, f"Over {_MOST_NAMES:,} attributes are named. Name none to get them all.")
    return [checked_text("An attribute's name", name) for name in distinct]
