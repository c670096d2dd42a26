"""A row's figures under Moab's own names. They are explained only when asked for, since most answers need few."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ...model.errors import Code, Problem
from ...model.glossary import entry_of
from ..query.context import Answer
from ..query.filters import checked_text

_MOST_NAMES = 1000


@dataclass(frozen=True)
class Attributes:
    values: Mapping[str, float | None]
    means: Mapping[str, float] = field(default_factory=dict[str, float])

    def named(self, names: Iterable[str] | None) -> list[Answer]:
        """All of them, or one for each name. A name that Moab did not send has no value."""
        return [
            {
                "name": name,
                "value": self.values.get(name),
                "mean": self.means.get(name),
                "unit": (entry := entry_of(name)).unit,
                "description": entry.description,
            }
            for name in (sorted(self.values) if names is None else names)
        ]


def checked_names(names: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > _MOST_NAMES:
        raise Problem(Code.LIMIT_EXCEEDED, f"Over {_MOST_NAMES:,} attributes are named. Name none to get them all.")
    return [checked_text("An attribute's name", name) for name in distinct]
