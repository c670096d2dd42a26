"""What the records that `forget` removed had added to closed periods. It stands in for them until they are back."""

from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

import msgspec

from ...model.dimensions import Dimension
from ...model.time.intervals import TimeRange
from ..engines.engine import Session, Values

# A tier's holder, its name, and the start of a month.
Costs = dict[tuple[Dimension, str | None, int], Fraction]
_StoredCost = tuple[Dimension, str | None, int, str]
_SAMPLE = 200


class Records(NamedTuple):
    """Enough of those that were removed to tell whether they are back."""

    # The time that they used some of, and that in which they ended.
    reach: TimeRange
    ends: TimeRange
    number: int
    keys: list[str]


class ForgottenUse(NamedTuple):
    period_since: int
    cluster: str
    records: Records
    # What it added to each payer's bill, and to the sums by which tiers go.
    amounts: dict[str, Fraction]
    costs: Costs


class Return(Enum):
    NONE = auto()
    SOME = auto()
    ALL = auto()


def records_in(session: Session, cluster: str, span: TimeRange, reach: TimeRange) -> Records | None:
    """Those that `forget` would remove for a span, and that used some of the reach."""
    values = Values(cluster=cluster)
    chosen = f"FROM {_using(reach)} AS record WHERE cluster = $cluster AND moment >= {span[0]} AND moment < {span[1]}"
    [(number, first, last)] = session.rows(f"SELECT count(*), min(moment), max(moment) {chosen}", values)
    if not number:
        return None
    # A run that has not ended comes back with another moment, so only its key finds it again.
    sample = f"SELECT key {chosen} AND key IS NOT NULL ORDER BY has_ended, md5(key) LIMIT {_SAMPLE}"
    return Records(reach, (first, last + 1), number, sorted({key for (key,) in session.rows(sample, values)}))


def how_many_are_back(session: Session, use: ForgottenUse) -> Return:
    """They may have been imported again under another cluster's name."""
    records, values = use.records, Values(cluster=use.cluster)
    is_known = values.any_of("key", records.keys)
    [(here, elsewhere)] = session.rows(
        f"""SELECT count(*) FILTER (WHERE cluster = $cluster), count(DISTINCT key) FILTER (WHERE cluster <> $cluster)
        FROM {_using(records.reach)} AS record
        WHERE (cluster = $cluster AND moment >= {records.ends[0]} AND moment < {records.ends[1]}) OR {is_known}""",
        values,
    )
    if here >= records.number or 0 < len(records.keys) <= elsewhere:
        return Return.ALL
    return Return.SOME if here or elsewhere else Return.NONE


def _using(reach: TimeRange) -> str:
    since, until = reach
    return f"""(SELECT cluster, key, coalesce(ended_at, seen_at) AS moment, ended_at IS NOT NULL AS has_ended FROM runs
            WHERE (ended_at >= {since} OR seen_at >= {since}) AND coalesce(started_at, ended_at) < {until}
        UNION ALL
        SELECT cluster, NULL, starts_at, true FROM figures WHERE ends_at > {since} AND starts_at < {until})"""


def read(session: Session) -> list[ForgottenUse]:
    rows = session.rows("SELECT period_since, cluster, records, amounts, costs FROM forgotten_use ORDER BY 1, 2, 3")
    return [
        ForgottenUse(
            period_since,
            cluster,
            msgspec.json.decode(records, type=Records),
            {payer: Fraction(text) for payer, text in msgspec.json.decode(amounts, type=dict[str, str]).items()},
            {
                (holder, name, since): Fraction(text)
                for holder, name, since, text in msgspec.json.decode(costs, type=list[_StoredCost])
            },
        )
        for period_since, cluster, records, amounts, costs in rows
    ]


def replace_all(session: Session, uses: list[ForgottenUse]) -> None:
    def stored(use: ForgottenUse) -> tuple[object, ...]:
        amounts = {payer: str(amount) for payer, amount in use.amounts.items()}
        costs = [(*key, str(cost)) for key, cost in use.costs.items()]
        return (
            use.period_since,
            use.cluster,
            *(msgspec.json.encode(each).decode() for each in (use.records, amounts, costs)),
        )

    values = Values()
    rows = values.table(
        "period_since bigint, cluster text, records text, amounts text, costs text", [*map(stored, uses)]
    )
    session.run("DELETE FROM forgotten_use")
    session.run(f"INSERT INTO forgotten_use SELECT * FROM {rows} AS new_rows", values)
