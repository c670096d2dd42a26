"""How an answer knows that it is still right.

The store keeps a version for each cluster and reporting month, and one for everything else. An answer notes the
scopes that it read, and is good while the sum of their versions, its stamp, stands.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

# The version of what every answer depends on: the list of clusters and the reporting zone.
SHARED = ("", 0)


def rewritten(cluster: str | None) -> str:
    """The name of the version that a correction raises: of one cluster, or of all. Only subscribers look at it."""
    return f"{cluster or ''}/rewritten"


class Scope(NamedTuple):
    cluster: str
    first_month: int = 0
    last_month: int = 1_000_000


@dataclass(frozen=True)
class Versions:
    by_cluster: Mapping[str, Mapping[int, int]]

    def stamp(self, scopes: Iterable[Scope]) -> int:
        return sum(
            version
            for cluster, first, last in (Scope(SHARED[0]), *scopes)
            for month, version in self.by_cluster.get(cluster, {}).items()
            if first <= month <= last
        )
