"""What whole runs cost."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from ...model.records import Run
from ...model.settings.prices import MEMORY, RESOURCES, PriceList, Resource, Use
from ...model.time.intervals import TimeRange
from ...model.time.spans import EARLIEST, LATEST
from ...store.engines.engine import Session, Values
from ...store.rollup.slices import OVERDUE
from ..query.answers import AnswerWarning
from .charges import unpriced

# For each resource, when some use began to take it. No rate ends, so that is when a price is likeliest to lack.
Begun = Iterable[tuple[Use, Resource, int]]


def time_of(run: Run) -> tuple[int, int]:
    until = run.ended_at or run.seen_at or 0
    return run.started_at or until, until


def cost(prices: PriceList, cluster: str, run: Run, span: TimeRange = (EARLIEST, LATEST)) -> float | None:
    """Of its part in the span."""
    use = Use(run.account, run.qos, run.queue, cluster)
    parts = [
        part
        for resource in RESOURCES
        if (amount := getattr(run, resource.amount)) and prices.bills(resource, cluster)
        for part in prices.cost(resource, use, amount, time_of(run), span)
    ]
    priced = [part for part in parts if part is not None]
    unknown = parts or (run.core_ms is None and run.started_at is not None)
    return None if unknown and not priced else float(sum(priced))


def in_sql(prices: PriceList, session: Session, runs: str, values: Values) -> tuple[str, str]:
    """To sort by: a join that gives these runs their prices, and the cost. `runs` is what follows FROM."""
    if not prices.rates:
        return "", "CASE WHEN false THEN attempt END"
    uses = [Use._make(row) for row in session.rows(f"SELECT DISTINCT {', '.join(Use._fields)} FROM {runs}", values)]
    eras = list(pairwise(sorted({EARLIEST, *prices.changes, LATEST})))
    priced = [(resource, era) for resource in RESOURCES for era in eras]

    def price(use: Use, resource: Resource, era: TimeRange) -> float | None:
        term = prices.term(resource, use, era[0])
        return None if term.price is None else float(term.price) / resource.size

    rows = [
        (*(name or "" for name in use), prices.bills(MEMORY, use.cluster), *(price(use, *each) for each in priced))
        for use in uses
    ]
    columns = [*(f"priced_{name} text" for name in Use._fields), "bills_memory boolean"]
    table = values.table(", ".join([*columns, *(f"price{index} float8" for index in range(len(priced)))]), rows)
    join = f" JOIN {table} AS prices ON " + " AND ".join(
        f"coalesce({name}, '') = priced_{name}" for name in Use._fields
    )

    parts = [
        f"nullif({resource.amount}, 0) * nullif({_share_in(era)}, 0) * price{index}"
        for index, (resource, era) in enumerate(priced)
    ]
    has_use = "core_ms > 0 OR gpu_ms > 0 OR (memory_mib_ms > 0 AND bills_memory)"
    return (
        join,
        f"""CASE WHEN {OVERDUE} THEN NULL
        WHEN coalesce({", ".join(parts)}) IS NOT NULL THEN {" + ".join(f"coalesce({part}, 0)" for part in parts)}
        WHEN {has_use} OR (core_ms IS NULL AND started_at IS NOT NULL) THEN NULL ELSE 0 END""",
    )


def _share_in(era: TimeRange) -> str:
    first, last = "coalesce(started_at, ended_at, seen_at)", "coalesce(ended_at, seen_at)"
    overlap = f"greatest(0, least({last}, {era[1]}) - greatest({first}, {era[0]}))::double precision"
    return f"""CASE WHEN {first} < {last} THEN {overlap} / ({last} - {first})
        WHEN {last} >= {era[0]} AND {last} < {era[1]} THEN 1 ELSE 0 END"""


def begun_in(runs: Iterable[tuple[str, Run]]) -> Begun:
    return (
        (Use(run.account, run.qos, run.queue, cluster), resource, time_of(run)[0])
        for cluster, run in runs
        for resource in RESOURCES
        if getattr(run, resource.amount)
    )


def begun_in_all(session: Session, runs: str, values: Values) -> Begun:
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


def warnings(prices: PriceList, begun: Begun) -> Iterator[AnswerWarning]:
    gaps = {
        (use.cluster, resource)
        for use, resource, at in begun
        if prices.term(resource, use, at).price is None and prices.bills(resource, use.cluster)
    }
    for cluster, resource in sorted(gaps):
        yield unpriced(f"Some {resource.unit} of these runs on {cluster}", resource, cluster)
