"""What has changed in the periods that are closed."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from hashlib import sha256
from typing import NamedTuple

import msgspec

from ...model.bills import Line, LineKind
from ...model.money import decimals_of, rounded
from ...model.questions import Filter
from ...model.settings.kept import Kept
from ...model.settings.people import Tie, Ties
from ...model.time.spans import Bounds
from ...model.versions import Scope as VersionScope
from ...store.tables import closed_periods, invoices
from ...store.tables.closed_periods import ClosedPeriod
from ..billing.bill import Bill
from ..billing.own_use import Scope
from ..query.context import QueryContext, describe_times


class Repriced(NamedTuple):
    # As it is to be stored.
    period: ClosedPeriod
    # By payer.
    lines: dict[str, Line]
    warnings: list[str]


class _Basis(NamedTuple):
    """What a period's amounts were worked out from. While that stands, they need not be again."""

    scopes: list[VersionScope]
    stamp: int
    settings: str


def scope_of(query: QueryContext, period: ClosedPeriod) -> Scope:
    bounds = Bounds(*period.time, query.zone, None, query.settings.fiscal_year_starts)
    return Scope(bounds, (period.payer,), Filter(), period.unit_depth)


class Pricing:
    """Prices closed periods under the settings that they keep. `release` tells one version of the code from another."""

    def __init__(self, query: QueryContext, release: str) -> None:
        self._query, self._release = query, release
        self._session, self._versions = query.store.invoices(), query.store.versions()
        self._people = cache(self._read_people)

    def bill(self, period: ClosedPeriod, kept: Kept) -> tuple[Bill, ClosedPeriod]:
        """With the period, which notes what the bill rests on."""
        added = kept.lacking(self._query.people)
        query = replace(self._query, store=self._query.store.apart(), live=kept.in_force(self._query.live, added))
        bill = Bill(query, scope_of(query, period))
        scopes = sorted(query.store.scopes)
        basis = _Basis(scopes, self._versions.stamp(scopes), self._digest(period, added))
        return bill, period._replace(last_priced=msgspec.json.encode(basis).decode())

    def again(self, period: ClosedPeriod) -> Repriced:
        kept = Kept(closed_periods.rules_of(self._session, period), self._people(period.people_id))
        if period.last_priced:
            basis = msgspec.json.decode(period.last_priced, type=_Basis)
            now = self._versions.stamp(basis.scopes), self._digest(period, kept.lacking(self._query.people))
            if (basis.stamp, basis.settings) == now:
                return Repriced(period, {}, [])
        return self.differences(*self.bill(period, kept), kept)

    def differences(self, bill: Bill, period: ClosedPeriod, kept: Kept) -> Repriced:
        billed, due = (
            invoices.billed(self._session, period.since),
            {keys[0]: total for keys, total in bill.totals.items()},
        )
        changes = {payer: due.get(payer, 0) - billed.get(payer, Fraction()) for payer in {*due, *billed} if payer}
        changes = {payer: change for payer, change in changes.items() if change}
        when, places = describe_times([period.time], self._query.zone), decimals_of(period.currency)
        has_gaps = due.get(None) or any(line.amount is None for lines in bill.lines.values() for line in lines)
        doubts = [each.message for each in bill.warnings() if each.is_incomplete] if changes or has_gaps else []

        refunds = sum((change for change in changes.values() if change < 0), Fraction())
        reach = kept.rules.reach(period.time, self._query.zone)
        if refunds and closed_periods.lacks_forgotten(self._session, period, reach):
            changes = {payer: change for payer, change in changes.items() if change > 0}
            lower = f"{rounded(-refunds, places):,f} {period.currency}"
            doubts = [f"Records were removed with `forget`, so the {lower} by which it has fallen is not refunded."]

        def line(payer: str) -> Line:
            now, before = (rounded(Fraction(amounts.get(payer, 0)), places) for amounts in (due, billed))
            description = f"{when} now comes to {now:,f}, and {before:,f} was billed"
            return Line(LineKind.ADJUSTMENT, description, *period.time, rounded(changes[payer], places))

        return Repriced(period, {payer: line(payer) for payer in changes}, [f"In {when}: {each}" for each in doubts])

    def _read_people(self, people_id: str) -> Ties:
        return closed_periods.people_of(self._session, people_id)

    def _digest(self, period: ClosedPeriod, added: tuple[Tie, ...]) -> str:
        rests_on = self._release, period.rules_id, period.people_id, added, self._query.settings.clusters
        return sha256(msgspec.json.encode(rests_on)).hexdigest()
