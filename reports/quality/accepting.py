"""Which findings an admin means to accept, and for what time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...model.errors import Code, Problem, quoted
from ...model.findings import FindingCode
from ...model.time.intervals import clipped, merged
from ...model.time.spans import Bounds, Span
from ..doubts.finding import CheckFinding
from ..query.acceptances import Acceptances
from ..query.context import QueryContext
from ..query.filters import checked_text
from . import findings
from .findings import Listed


class Choice(NamedTuple):
    """Either ids, or a code and a span."""

    ids: tuple[str, ...]
    code: FindingCode | None
    cluster: str | None
    during: Span


def chosen(query: QueryContext, choice: Choice) -> dict[str, list[CheckFinding]]:
    """By cluster. Each has as its stretch the time that is to be accepted."""
    clusters, bounds = query.whole_clusters("accept", choice.cluster), query.bounds(choice.during)
    is_closed = bounds.since is not None and bounds.until is not None
    if bool(choice.ids) == bool(choice.code) or not (bounds.is_open if choice.ids else is_closed):
        raise Problem(Code.INVALID_ARGUMENT, "Give the ids of findings, or else a code and a period.")
    if choice.ids:
        rows = [row for finding_id in dict.fromkeys(choice.ids) for row in _named(query, clusters, finding_id)]
    else:
        both = (*findings.checked(query, clusters, bounds), *findings.stored(query, clusters, bounds))
        rows = [row for row in both if row.found.code is choice.code]

    acceptances, found = Acceptances(query), defaultdict[str, list[CheckFinding]](list)
    for _, cluster, _, finding in sorted(rows, key=lambda row: (row.cluster, row.at, row.id)):
        times = clipped(merged(finding.stretch), bounds.stretch[0], min(bounds.stretch[1], query.now))
        if finding.code.blocks and (left := acceptances.left(cluster, finding.code, finding.subject, times)):
            found[cluster].append(finding._replace(stretch=tuple(left)))
    if not found:
        raise Problem(
            Code.NOT_FOUND, "No such finding blocks, so nothing was accepted. `corehours findings` lists them."
        )
    return found


def _named(query: QueryContext, clusters: list[str], finding_id: str) -> Iterator[Listed]:
    if span := findings.span_in(checked_text("finding", finding_id)):
        rows = [row for row in findings.checked(query, clusters, Bounds(*span, query.zone)) if row.id == finding_id]
    else:
        rows = list(findings.stored(query, clusters, Bounds(None, None, query.zone), ids=[finding_id]))
    if not rows:
        raise Problem(
            Code.NOT_FOUND, f"There is no finding {quoted(finding_id)}: it may have changed. Nothing was accepted."
        )
    yield from rows
