"""How a statement stands to what was invoiced for its span."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from ...model.dimensions import Dimension
from ...model.money import decimals_of, rounded
from ...model.questions import WarningCode
from ...model.settings.people import unit_path, within
from ...model.time.intervals import clipped, merged
from ...store.tables import invoices
from ...store.tables.closed_periods import ClosedPeriod
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext, describe_times
from ..query.filters import callers_limits
from .bill import Bill
from .own_use import Scope


class Comparison(NamedTuple):
    is_closed: bool
    warnings: list[AnswerWarning]
    invoiced: Decimal | None = None
    difference: Decimal | None = None


def compare_with_invoices(query: QueryContext, scope: Scope, bill: Bill) -> Comparison:
    session, span = query.store.invoices(), scope.bounds.stretch
    periods = query.store.closed_periods().all
    if not (closed := clipped(merged(period.time for period in periods), *span)):
        return Comparison(False, [])
    said = f"{describe_times(closed, query.zone)} is closed"
    period = next((period for period in periods if period.time == span), None)
    if period is None or period.currency != query.settings.currency or not _is_of_whole_payers(query, scope, period):
        message = f"{said}. This is a preview from today's records and settings, and `invoices` has what was issued."
        return Comparison(closed == [span], [warning(WarningCode.PERIOD_CLOSED, message)])

    # Another grouping rounds other lines, and would show a difference of cents where nothing has changed.
    as_closed = replace(scope, group_by=(period.payer,), unit_depth=period.unit_depth)
    today = sum((bill if as_closed == scope else Bill(query, as_closed)).totals.values(), Fraction())
    billed = invoices.billed(session, period.since)
    invoiced = sum((amount for payer, amount in billed.items() if _is_chosen(query, scope, period, payer)), Fraction())
    shown, difference = (rounded(amount, decimals_of(period.currency)) for amount in (invoiced, today - invoiced))
    outcome = f"{abs(difference):,f} {'more' if difference > 0 else 'less'}" if difference else "the same"
    to = f" to the {period.payer.lower()}s chosen" if _lists(query, scope) else ""
    message = f"{said}, and {shown:,f} {period.currency} was invoiced{to}. Today's records and settings give {outcome}."
    return Comparison(True, [warning(WarningCode.PERIOD_CLOSED, message)], shown, difference)


def _lists(query: QueryContext, scope: Scope) -> list[tuple[Dimension, tuple[str, ...], bool]]:
    """The filter's and the token's, each with whether a name must be in it."""
    return [
        (dimension, names, side is not scope.where.excluded)
        for side in (callers_limits(query.caller), scope.where.only, scope.where.excluded)
        for dimension, names in side.items()
    ]


def _is_of_whole_payers(query: QueryContext, scope: Scope, period: ClosedPeriod) -> bool:
    def cuts_a_unit(names: tuple[str, ...]) -> bool:
        return any(unit_path(name).count("/") >= period.unit_depth for name in names) if period.unit_depth else False

    return all(dimension is period.payer and not cuts_a_unit(names) for dimension, names, _ in _lists(query, scope))


def _is_chosen(query: QueryContext, scope: Scope, period: ClosedPeriod, payer: str) -> bool:
    def is_among(names: tuple[str, ...]) -> bool:
        return bool(within([payer], names)) if period.payer is Dimension.UNIT else payer in names

    return all(is_among(names) is is_wanted for _, names, is_wanted in _lists(query, scope))
