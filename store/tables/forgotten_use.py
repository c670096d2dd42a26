"""What the records that `forget` removed had added to closed periods. It stands in for them until they are back."""

from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

import msgspec

from ...model.dimensions import Dimension
from ...model.time.clock import DAY
from ...model.time.intervals import TimeRange
from ..engines.engine import Session, Values

# A tier's holder, its name, and the start of a month.
Costs = dict[tuple[Dimension, str | None, int], Fraction]
_StoredCost = tuple[Dimension, str | None, int, str]
_SAMPLE = 1000


class Records(NamedTuple):
    """Enough of those that were removed to tell whether they are back."""

    # The time that they used some of, and that in which they ended.
    reach: TimeRange
    ends: TimeRange
    number: int
    # A sample. Job ids find them again under another zone, and keys in another cluster.
    job_ids: list[str]
    keys: list[str]
    # How many of the cluster's records with those ids went, and stayed.
    went: int
    stayed: int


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
    values, chosen = Values(cluster=cluster), _chosen(span, reach)
    sql = f"SELECT count(*), min(moment), max(moment) FROM {_near(reach)} AS record WHERE {chosen}"
    [(number, first, last)] = session.rows(sql, values)
    if not number:
        return None
    sql = f"SELECT job_id, key FROM {_near(reach)} AS record WHERE {chosen} ORDER BY md5(job_id), key LIMIT {_SAMPLE}"
    sample = session.rows(sql, values)
    job_ids, keys = sorted({job_id for job_id, _ in sample}), sorted({key for _, key in sample if key})
    [(went, sampled)] = session.rows(
        f"""SELECT count(*) FILTER (WHERE {_in(span)}), count(*) FROM {_near(reach)} AS record
        WHERE cluster = $cluster AND {values.any_of("job_id", job_ids)}""",
        values,
    )
    return Records(reach, (first, last + 1), number, job_ids, keys, went, sampled - went)


def any_loaded_since(session: Session, cluster: str, span: TimeRange, reach: TimeRange, moment: int) -> bool:
    """Of the same records."""
    lately = f"load_id IN (SELECT id FROM loads WHERE loaded_at >= {moment})"
    sql = f"SELECT 1 FROM {_near(reach)} AS record WHERE {_chosen(span, reach)} AND {lately} LIMIT 1"
    return bool(session.rows(sql, Values(cluster=cluster)))


def how_many_are_back(session: Session, use: ForgottenUse) -> Return:
    records, values = use.records, Values(cluster=use.cluster)
    [(with_ids, in_their_time, elsewhere)] = session.rows(
        f"""SELECT count(*) FILTER (WHERE cluster = $cluster AND {values.any_of("job_id", records.job_ids)}),
            count(*) FILTER (WHERE {_chosen(records.ends, records.reach)}),
            count(DISTINCT key) FILTER (WHERE cluster <> $cluster AND {values.any_of("key", records.keys)})
        FROM {_near(records.reach)} AS record""",
        values,
    )
    here = with_ids - records.stayed
    if here >= records.went or 0 < len(records.keys) <= elsewhere:
        return Return.ALL
    may_be_unsampled = records.number > _SAMPLE and in_their_time
    return Return.SOME if here > 0 or elsewhere or may_be_unsampled else Return.NONE


def _in(span: TimeRange) -> str:
    return f"moment >= {span[0]} AND moment < {span[1]}"


def _chosen(span: TimeRange, reach: TimeRange) -> str:
    return f"cluster = $cluster AND {_in(span)} AND last_at >= {reach[0]} AND first_at < {reach[1]}"


def _near(reach: TimeRange) -> str:
    """Runs and figures that use some of it, or would in another zone. `moment` is the one that `forget` goes by."""
    since, until = reach[0] - 2 * DAY, reach[1] + 2 * DAY
    return f"""(SELECT cluster, load_id, job_id, key, coalesce(ended_at, seen_at) AS moment,
            coalesce(started_at, ended_at) AS first_at, coalesce(ended_at, seen_at) AS last_at
        FROM runs WHERE (ended_at >= {since} OR seen_at >= {since}) AND coalesce(started_at, ended_at) < {until}
        UNION ALL
        SELECT cluster, load_id, view || ' ' || key || ' ' || starts_at::text, NULL, starts_at, starts_at, ends_at - 1
        FROM figures WHERE ends_at > {since} AND starts_at < {until})"""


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
