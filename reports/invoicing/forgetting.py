"""Keeps `forget` from changing what is due for a closed period."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction

from ...model.enums import Interval
from ...model.time import clock
from ...model.time.intervals import TimeRange
from ...store.engines.engine import Session
from ...store.reader import StoreReader
from ...store.tables import forgotten_use, invoices
from ...store.tables.closed_periods import ClosedPeriod
from ...store.tables.forgotten_use import Costs, ForgottenUse, Return
from ..billing.bill import Bill
from ..billing.spending import costs_in, holders_of
from ..query.context import QueryContext
from .adjustments import due_for, scope_of, under_kept_settings


@contextmanager
def keeping_what_is_due(session: Session, query: QueryContext, cluster: str, span: TimeRange) -> Generator[None]:
    """Around the removal, in its transaction."""
    closed = query.store.closed_periods()
    reaches = {period: closed.kept(period).rules.reach(period.time, query.zone) for period in closed.all}
    removed = {
        period: records
        for period, reach in reaches.items()
        if (records := forgotten_use.records_in(session, cluster, span, reach))
    }
    if not removed:
        yield
        return
    standing = [(use, back) for use, back in query.store.forgotten_use() if back is not Return.ALL]
    due_before = {period: _due(query, period) for period in removed}
    last_close = max(period.closed_at for period in closed.all)
    all_billed = {
        period
        for period in removed
        if period.last_priced
        and not forgotten_use.any_loaded_since(session, cluster, span, reaches[period], last_close)
    }
    costs_before = {period: _costs(query, period) for period in removed}
    yield

    query, added = replace(query, store=StoreReader(session)), dict[ClosedPeriod, ForgottenUse]()
    # Records that had come back are in the sums of the time that they were first forgotten.
    again = {use.period_since for use, back in standing if back is Return.SOME and use.cluster == cluster}
    for period, records in removed.items():
        left = _costs(query, period)
        lost = {key: cost - left.get(key, 0) for key, cost in costs_before[period].items() if cost != left.get(key, 0)}
        added[period] = ForgottenUse(period.since, cluster, records, {}, {} if period.since in again else lost)
    # Tiers must go by the lost costs already, when what is now due is worked out.
    forgotten_use.replace_all(session, [*(use for use, _ in standing), *added.values()])
    query = replace(query, store=StoreReader(session))
    for period, use in added.items():
        billed = due_before[period] if period in all_billed else invoices.billed(session, period.since)
        use.amounts.update(_lost_amounts(due_before[period], _due(query, period), billed))
    forgotten_use.replace_all(session, [*(use for use, _ in standing), *added.values()])


def _lost_amounts(
    before: dict[str, Fraction], after: dict[str, Fraction], billed: dict[str, Fraction]
) -> dict[str, Fraction]:
    """Where late records go too, what was unbilled goes first: a wrong one that is forgotten is never billed."""
    amounts: dict[str, Fraction] = {}
    for payer in {*before, *after}:
        lost = before.get(payer, Fraction()) - after.get(payer, Fraction())
        unbilled = before.get(payer, Fraction()) - billed.get(payer, Fraction())
        if amount := lost - max(Fraction(), min(unbilled, lost)):
            amounts[payer] = amount
    return amounts


def _due(query: QueryContext, period: ClosedPeriod) -> dict[str, Fraction]:
    return due_for(query, period, Bill(under_kept_settings(query, period), scope_of(query, period)))


def _costs(query: QueryContext, period: ClosedPeriod) -> Costs:
    kept = under_kept_settings(query, period)
    holders = list(dict.fromkeys([*holders_of(kept), *holders_of(query)]))
    months = list(clock.buckets(*period.time, Interval.MONTH, query.zone))
    return costs_in(kept, months, holders)[0] if holders else {}
