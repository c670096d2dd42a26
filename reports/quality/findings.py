"""What cannot be true or is missing: noticed while loading, or by the checks."""

import re
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from heapq import merge
from itertools import islice
from typing import Annotated, NamedTuple

import strawberry
from msgspec import Meta

from ...model.findings import FindingCode
from ...model.questions import Page
from ...model.time import clock
from ...model.time.intervals import TimeRange, clipped, merged
from ...model.time.spans import LATEST, Bounds, Span
from ...store.engines.engine import Values
from ...store.tables.open_findings import still_open
from ..doubts.finding import CheckFinding
from ..query.acceptances import Acceptances
from ..query.context import QueryContext
from ..query.paging import Pager, Text
from .answers import Finding, FindingPage
from .checks import Checks

# A finding with no time has -1, and so comes last.
_Place = tuple[Annotated[int, Meta(ge=-1, le=LATEST)], Text, Text]
# What a check finds depends on the span, so its id holds one in which it is found again.
_CHECKED_ID = re.compile(r"([0-9a-f]{1,11})-([0-9a-f]{1,11})-[0-9a-f]{8}")


class Listed(NamedTuple):
    at: int
    cluster: str
    id: str
    found: CheckFinding


def findings(query: QueryContext, cluster: str | None, during: Span, page: Page) -> FindingPage:
    pager = Pager(page, (cluster, during), _Place)
    clusters, bounds = query.whole_clusters("findings", cluster), query.bounds(during)
    acceptances = Acceptances(query)
    for name in clusters:  # nothing else can be asked while the rows stream
        acceptances.of(name)
    found = [row for row in checked(query, clusters, bounds) if pager.after is None or row[:3] < pager.after]
    found.sort(key=lambda row: row[:3], reverse=True)
    rows = merge(found, stored(query, clusters, bounds, pager), key=lambda row: row[:3], reverse=True)
    cursor = None
    if pager.size is not None:
        rows = list(islice(rows, pager.size + 1))
        cursor = pager.cursor(rows[-2][:3]) if len(rows) > pager.size else None
        del rows[pager.size :]
    return FindingPage(rows=(_answer(row, bounds, acceptances) for row in rows), next=cursor, warnings=[])


def _answer(row: Listed, bounds: Bounds, acceptances: Acceptances) -> Finding:
    def moment(at: int | None) -> datetime | None:
        return None if at is None or at < 0 else clock.local(at, bounds.zone)

    code, _, until, message, stretch, subject = row.found
    times = clipped(merged(stretch), *bounds.stretch) if code.blocks else []
    last = next(reversed(acceptances.covering(row.cluster, code, subject, times)), None)
    return Finding(
        id=strawberry.ID(row.id),
        cluster=row.cluster,
        code=code.name,
        message=message,
        at=moment(row.at),
        until=moment(until),
        blocks=bool(acceptances.left(row.cluster, code, subject, times)),
        accepted_at=last and moment(last.accepted_at),
        accepted_by=last and last.accepted_by,
        note=last and last.note,
    )


def checked(query: QueryContext, clusters: list[str], bounds: Bounds) -> Iterator[Listed]:
    for cluster in clusters:
        for found in Checks(query, cluster, bounds):
            since, until = (found.stretch[0][0], found.stretch[-1][1]) if found.stretch else (found.at, found.at + 1)
            named = found.code.name, cluster, found.subject or found.message
            mark = sha256(repr(named).encode()).hexdigest()[:8]
            yield Listed(found.at, cluster, f"{since:x}-{until - since:x}-{mark}", found)


def span_in(finding_id: str) -> TimeRange | None:
    """None for one that a load has left."""
    if not (parts := _CHECKED_ID.fullmatch(finding_id)):
        return None
    since = min(int(parts[1], 16), LATEST - 1)
    return since, min(since + max(int(parts[2], 16), 1), LATEST)


def stored(
    query: QueryContext, clusters: list[str], bounds: Bounds, pager: Pager | None = None, ids: list[str] | None = None
) -> Iterator[Listed]:
    values = Values()
    conditions = [values.any_of("cluster", clusters), *([] if ids is None else [values.any_of("id", ids)])]
    if bounds.since is not None:
        conditions.append(f"coalesce(until - 1, happened_at) >= {bounds.since}")
    if bounds.until is not None:
        conditions.append(f"coalesce(since, happened_at) < {bounds.until}")
    if pager and pager.after is not None:
        conditions.append(f"(coalesce(happened_at, -1), cluster, id) < ({', '.join(map(values.bind, pager.after))})")
    # A record of any time may mend a finding.
    session = query.store.records(clusters)
    sql = f"""SELECT coalesce(happened_at, -1), cluster, id, code, message, since, until FROM findings
        WHERE {still_open(session, " AND ".join(conditions), values)} ORDER BY 1 DESC, 2 DESC, 3 DESC"""
    if pager and pager.size is None:
        rows = session.stream(sql, values)
    else:
        rows = session.rows(f"{sql} LIMIT {pager.size + 1}" if pager and pager.size else sql, values)
    for at, cluster, identity, code, message, since, until in rows:
        stretch = () if since is None else ((since, until),)
        yield Listed(at, cluster, identity, CheckFinding(FindingCode[code], at, None, message, stretch, identity))
