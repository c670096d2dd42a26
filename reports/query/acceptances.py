"""What admins have accepted, as one answer meets it."""

from collections import defaultdict
from collections.abc import Iterable

from ...model.findings import FindingCode
from ...model.time.intervals import Intervals, TimeRange, clipped, merged, without
from ...store.tables.acceptances import COLUMNS, Acceptance
from .context import QueryContext


class Acceptances:
    """They are read only when there is a doubt. Accepting changes every answer's version."""

    def __init__(self, query: QueryContext) -> None:
        self._query = query
        self._read: dict[str, dict[tuple[str, str], list[Acceptance]]] = {}
        # By cluster: those that have taken a doubt out of the answer.
        self.used: dict[str, set[Acceptance]] = defaultdict(set)

    def of(self, cluster: str) -> dict[tuple[str, str], list[Acceptance]]:
        """By code and subject."""
        if cluster not in self._read:
            self._read[cluster] = defaultdict(list)
            sql = f"SELECT {COLUMNS} FROM acceptances WHERE cluster = $cluster ORDER BY accepted_at, since"
            for row in self._query.store.records([]).rows(sql, {"cluster": cluster}):
                self._read[cluster][row[:2]].append(Acceptance(*row))
        return self._read[cluster]

    def covering(self, cluster: str, code: FindingCode, subject: str, stretch: Iterable[TimeRange]) -> list[Acceptance]:
        """Those that cover any of it, oldest first."""
        times = merged(stretch)
        found = self.of(cluster).get((code.name, subject), []) if times else []
        return [each for each in found if clipped(times, each.since, each.until)]

    def left(self, cluster: str, code: FindingCode, subject: str, stretch: Iterable[TimeRange]) -> Intervals:
        """The part of a finding's time that still blocks."""
        times = merged(stretch)
        covering = self.covering(cluster, code, subject, times)
        self.used[cluster].update(covering)
        return without(times, merged((each.since, each.until) for each in covering))
