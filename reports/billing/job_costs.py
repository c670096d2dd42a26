"""What whole runs cost."""

from collections.abc import Iterable, Iterator

from ...model.records import Run
from ...model.settings.prices import RESOURCES, PriceList, Resource, Use
from ...store.engines.engine import Session, Values
from ...store.rollup.slices import OVERDUE
from ..query.answers import AnswerWarning
from .charges import unpriced

# For each resource, when some use began to take it. No rate ends, so that is when a price is likeliest to lack.
_Begun = Iterable[tuple[Use, Resource, int]]


def _time(run: Run) -> tuple[int, int]:
    until = run.ended_at or run.seen_at or 0
    return run.started_at or until, until


def cost(prices: PriceList, cluster: str, run: Run) -> float | None:
    use = Use(run.account, run.qos, run.queue, cluster)
    parts = [
        part
        for resource in RESOURCES
        if (amount := getattr(run, resource.amount)) and prices.bills(resource, cluster)
        for part in prices.cost(resource, use, amount, *_time(run))
    ]
    priced = [part for part in parts if part is not None]
    unknown = parts or (run.core_ms is None and run.started_at is not None)
    return None if unknown and not priced else float(sum(priced))


def begun_in(runs: Iterable[tuple[str, Run]]) -> _Begun:
    return (
        (Use(run.account, run.qos, run.queue, cluster), resource, _time(run)[0])
        for cluster, run in runs
        for resource in RESOURCES
        if getattr(run, resource.amount)
    )


def begun_in_all(session: Session, runs: str, values: Values) -> _Begun:
    """For an export, whose warnings go out before its rows. `runs` is what follows FROM, with its conditions."""
    firsts = (f"min(CASE WHEN {r.amount} > 0 THEN coalesce(started_at, ended_at, seen_at) END)" for r in RESOURCES)
    use = ", ".join(Use._fields)
    rows = session.rows(f"SELECT {use}, {', '.join(firsts)} FROM {runs} AND NOT {OVERDUE} GROUP BY {use}", values)
    return (
        (Use._make(row[:4]), resource, at)
        for row in rows
        for resource, at in zip(RESOURCES, row[4:], strict=True)
        if at is not None
    )


def warnings(prices: PriceList, begun: _Begun) -> Iterator[AnswerWarning]:
    gaps = {
        (use.cluster, resource)
        for use, resource, at in begun
        if prices.term(resource, use, at).price is None and prices.bills(resource, use.cluster)
    }
    for cluster, resource in sorted(gaps):
        yield unpriced(f"Some {resource.unit} of these runs on {cluster}", resource, cluster)
