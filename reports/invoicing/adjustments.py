"""What has changed in the periods that are closed."""

from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from hashlib import sha256
from typing import NamedTuple

import msgspec

from ...model.bills import Line, LineKind
from ...model.money import decimals_of, rounded
from ...model.questions import Filter, WarningCode
from ...model.time.spans import Bounds
from ...model.versions import Scope as VersionScope
from ...store.tables import invoices
from ...store.tables.closed_periods import ClosedPeriod
from ...store.tables.forgotten_use import Return
from ..billing.bill import Bill
from ..billing.own_use import Scope
from ..query.context import QueryContext, describe_times

# Under these doubts the records may show use that never was.
_TOO_MUCH = {
    each.name for each in (WarningCode.ABOVE_CAPACITY, WarningCode.SUSPECTED_COPIES, WarningCode.FORWARDED_TWICE)
}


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


def under_kept_settings(query: QueryContext, period: ClosedPeriod) -> QueryContext:
    kept = query.store.closed_periods().kept(period)
    return replace(query, store=query.store.apart(), live=kept.in_force(query.live, kept.lacking(query.people)))


def due_for(query: QueryContext, period: ClosedPeriod, bill: Bill) -> dict[str, Fraction]:
    """By payer, with the use that was forgotten and is not back."""
    due = defaultdict[str, Fraction](Fraction, {keys[0]: total for keys, total in bill.totals.items() if keys[0]})
    for use, back in query.store.forgotten_use():
        if use.period_since == period.since and back is not Return.ALL:
            for payer, amount in use.amounts.items():
                due[payer] += amount
    return due


class Pricing:
    """Prices closed periods under the settings that they keep. `release` tells one version of the code from another."""

    def __init__(self, query: QueryContext, release: str) -> None:
        self._query, self._release, self._versions = query, release, query.store.versions()

    def bill(self, period: ClosedPeriod) -> tuple[Bill, ClosedPeriod]:
        """With the period, which notes what the bill rests on."""
        query = under_kept_settings(self._query, period)
        bill = Bill(query, scope_of(query, period))
        # What is due rests on whether forgotten records are back. Reading that adds it to the scopes.
        query.store.forgotten_use()
        scopes = sorted(query.store.scopes)
        basis = _Basis(scopes, self._versions.stamp(scopes), self._digest(period))
        return bill, period._replace(last_priced=msgspec.json.encode(basis).decode())

    def again(self, period: ClosedPeriod) -> Repriced:
        if period.last_priced:
            basis = msgspec.json.decode(period.last_priced, type=_Basis)
            if (basis.stamp, basis.settings) == (self._versions.stamp(basis.scopes), self._digest(period)):
                return Repriced(period, {}, [])
        return self.differences(*self.bill(period))

    def differences(self, bill: Bill, period: ClosedPeriod) -> Repriced:
        query, unsettled = self._query, period._replace(last_priced=None)
        billed, due = invoices.billed(query.store.invoices(), period.since), due_for(query, period, bill)
        changed = sorted(payer for payer in {*due, *billed} if due.get(payer, 0) != billed.get(payer, 0))
        when, places = describe_times([period.time], query.zone), decimals_of(period.currency)

        for use, back in query.store.forgotten_use():
            if changed and use.period_since == period.since and back is Return.SOME:
                cause = f"only some of the records that `forget` removed from {use.cluster} are back"
                remedy = "Import the others, or forget those again."
                return Repriced(unsettled, {}, [f"Changes in {when} are not billed yet, as {cause}. {remedy}"])
        has_gaps = bill.totals.get((None,)) or any(line.amount is None for own in bill.lines.values() for line in own)
        doubts = [each for each in bill.warnings() if each.is_incomplete] if changed or has_gaps else []
        warnings = [f"In {when}: {each.message}" for each in doubts]
        if any(each.code in _TOO_MUCH for each in doubts):
            return Repriced(
                unsettled, {}, [*warnings, f"Changes in {when} are billed once that is mended or accepted."]
            )
        if has_gaps:
            warnings.append(f"Some use of {when} is not billed. Only --reprice brings edited settings to that time.")

        def line(payer: str) -> Line:
            now, before = (amounts.get(payer, Fraction()) for amounts in (due, billed))
            description = f"{when} now comes to {rounded(now, places):,f}, and {rounded(before, places):,f} was billed"
            return Line(LineKind.ADJUSTMENT, description, *period.time, rounded(now - before, places))

        return Repriced(unsettled if has_gaps else period, {payer: line(payer) for payer in changed}, warnings)

    def _digest(self, period: ClosedPeriod) -> str:
        """Its tiers go by the closed periods before it too."""
        query, closed = self._query, self._query.store.closed_periods()
        since = closed.kept(period).rules.reach(period.time, query.zone)[0]
        periods = [
            (each.time, each.rules_id, each.people_id, closed.kept(each).lacking(query.people))
            for each in closed.all
            if each.until > since and each.since <= period.since
        ]
        return sha256(msgspec.json.encode((self._release, periods, query.settings.clusters))).hexdigest()
