"""One question, asked of several users, accounts or units at once. Each gets an answer of its own."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...model import limits
from ...model.dimensions import Dimension
from ...model.errors import Code, Problem
from ...store.engines.engine import Row

# The owner of all rows, in a question that has no owners. No name is empty.
NOBODY = ""


class Owners(NamedTuple):
    dimension: Dimension
    names: tuple[str, ...]

    def one_by_one(self) -> list["Owners"]:
        return [Owners(self.dimension, (name,)) for name in self.names]


def names_of(owners: Owners | None) -> tuple[str, ...]:
    return owners.names if owners else (NOBODY,)


def by_owner(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Rows that start with their owner, and now without it. An owner that has none gets an empty list."""
    found: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        found[row[0]].append(row[1:])
    return found


def check_nested_size(rows: int) -> None:
    if rows > limits.NESTED_ROWS.value:
        raise Problem(
            Code.LIMIT_EXCEEDED,
            f"A nested field has over {limits.NESTED_ROWS.value:,} rows in all (nestedRows). "
            "Give it, or the list that holds it, a smaller `first`.",
        )
