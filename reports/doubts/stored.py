"""The findings that loads have left, as far as they block."""

from collections.abc import Iterator

from ...model.findings import FindingCode
from ...model.time.intervals import clipped
from ...model.time.spans import Bounds
from ...store.engines.engine import Values
from ...store.tables.open_findings import OF_REMOVAL, still_open
from ..query.acceptances import Acceptances
from ..query.context import QueryContext

_BLOCKING = ", ".join(f"'{code.name}'" for code in FindingCode if code.blocks)
_HAS_ACCEPTANCE = "EXISTS (SELECT 1 FROM acceptances WHERE acceptances.cluster = findings.cluster AND subject = id)"


def blocking(
    query: QueryContext, acceptances: Acceptances, clusters: list[str], bounds: Bounds
) -> Iterator[tuple[str, FindingCode]]:
    """The clusters and kinds of those that bear on a span."""
    values, (since, until) = Values(), bounds.stretch
    # A question about all that is stored does not miss what was removed.
    kinds = f"code IN ({_BLOCKING})" + (f" AND NOT {OF_REMOVAL}" if bounds.since is None else "")
    chosen = f"{values.any_of('cluster', clusters)} AND {kinds} AND until > {since} AND since < {until}"
    # Usually there is none, and planning the full query takes longer than most reports.
    session = query.store.records(clusters, bounds.since, bounds.until)
    if not session.rows(f"SELECT 1 FROM findings WHERE {chosen} LIMIT 1", values):
        return
    found: set[tuple[str, str]] = set()
    # A record of any time may mend one.
    session = query.store.records(clusters)
    for cluster, code, subject, first, last in session.rows(
        f"""SELECT cluster, code, CASE WHEN {_HAS_ACCEPTANCE} THEN id END, min(since), max(until)
        FROM findings WHERE {still_open(session, chosen, values)} GROUP BY 1, 2, 3""",
        values,
    ):
        if subject is None or acceptances.left(
            cluster, FindingCode[code], subject, clipped([(first, last)], since, until)
        ):
            found.add((cluster, code))
    yield from ((cluster, FindingCode[code]) for cluster, code in sorted(found))
