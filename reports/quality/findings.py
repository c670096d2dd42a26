"""What cannot be true or is missing: noticed while loading, or by the checks."""

from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from heapq import merge
from itertools import islice
from typing import Annotated

from msgspec import Meta

from ...model.questions import Page
from ...model.time import clock
from ...model.time.spans import LATEST, Bounds, Span
from ...store.engines.engine import Row, Values
from ...store.tables.findings import OPEN
from ..query.context import QueryContext
from ..query.paging import Pager, Text
from .answers import Finding, FindingPage
from .checks import CheckFinding, Checks

# A finding with no time has -1, and so comes last.
_Place = tuple[Annotated[int, Meta(ge=-1, le=LATEST)], Text, Text]


def findings(query: QueryContext, cluster: str | None, during: Span, page: Page) -> FindingPage:
    pager = Pager(page, (cluster, during), _Place)
    clusters, bounds = query.whole_clusters("findings", cluster), query.bounds(during)
    checked = [
        (found.at, name, _id_of(found), found.code.name, found.message, found.until)
        for name in clusters
        for found in Checks(query, name, bounds)
    ]
    checked = sorted((row for row in checked if pager.after is None or row[:3] < pager.after), reverse=True)
    rows = merge(checked, _stored(query, clusters, bounds, pager), key=lambda row: row[:3], reverse=True)
    cursor = None
    if pager.size is not None:
        rows = list(islice(rows, pager.size + 1))
        cursor = pager.cursor(rows[-2][:3]) if len(rows) > pager.size else None
        del rows[pager.size :]

    def moment(at: int | None) -> datetime | None:
        return None if at is None or at < 0 else clock.local(at, bounds.zone)

    answers = (
        Finding(cluster=name, code=code, message=message, at=moment(at), until=moment(until))
        for at, name, _, code, message, until in rows
    )
    return FindingPage(rows=answers, next=cursor, warnings=[])


def _id_of(found: CheckFinding) -> str:
    """It orders the findings of one moment, and stands in cursors, so it must not follow the names of our classes."""
    code = f"<Flaw.{found.code.name}: {found.code.meaning!r}>"
    text = f"Found(flaw={code}, at={found.at}, until={found.until}, message={found.message!r})"
    return sha256(text.encode()).hexdigest()[:32]


def _stored(query: QueryContext, clusters: list[str], bounds: Bounds, pager: Pager) -> Iterator[Row]:
    values = Values()
    conditions = [values.any_of("cluster", clusters), OPEN]
    if bounds.since is not None:
        conditions.append(f"coalesce(until - 1, happened_at) >= {bounds.since}")
    if bounds.until is not None:
        conditions.append(f"coalesce(since, happened_at) < {bounds.until}")
    if pager.after is not None:
        conditions.append(f"(coalesce(happened_at, -1), cluster, id) < ({', '.join(map(values.bind, pager.after))})")
    sql = f"""SELECT coalesce(happened_at, -1), cluster, id, code, message, NULL FROM findings
        WHERE {" AND ".join(conditions)} ORDER BY 1 DESC, 2 DESC, 3 DESC"""
    # A record of any time may mend a finding.
    session = query.store.records(clusters)
    if pager.size is None:
        return session.stream(sql, values)
    return iter(session.rows(f"{sql} LIMIT {pager.size + 1}", values))
