"""A preview of a bill: quantity, rate and amount for each group."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from ...model.bills import MONEY
from ...model.dimensions import Dimension
from ...model.money import decimals_of, rounded
from ...model.questions import Filter
from ...model.time import clock
from ...model.time.spans import Span
from ..query.answers import dimension_values
from ..query.context import QueryContext
from ..query.dimensions import checked_grouping
from .answers import Statement, StatementLine
from .bill import Bill
from .closed import compare_with_invoices
from .own_use import Scope

_COLUMNS = ("start", "end", "resource", "quantity", "rate", "amount", "currency", "kind", "description", "complete")


@dataclass(frozen=True)
class Question:
    during: Span
    group_by: tuple[Dimension, ...]
    where: Filter
    unit_depth: int | None = None


def statement(query: QueryContext, question: Question) -> Statement:
    group_by, currency = checked_grouping(question.group_by), query.settings.currency
    scope = Scope(query.bounds(question.during), group_by, question.where, question.unit_depth)
    bill, zone = Bill(query, scope), scope.bounds.zone
    closed = compare_with_invoices(query, scope, bill)
    warnings = [*bill.warnings(), *closed.warnings]
    is_complete = not any(each.is_incomplete for each in (*warnings, *query.setting_faults()))
    rows = [
        StatementLine(
            keys=list(keys),
            start=clock.local(line.since, zone),
            end=clock.local(line.until, zone),
            resource=line.resource or MONEY,
            quantity=line.quantity or Decimal("0.000000"),
            rate=line.rate,
            amount=line.amount,
            currency=currency,
            kind=line.kind,
            description=line.description,
            complete=is_complete,
            **dimension_values(group_by, keys),
        )
        for keys, lines in query.deadline.watching(bill.lines.items())
        for line in lines
    ]
    return Statement(
        rows=rows,
        columns=[*map(str.lower, group_by), *_COLUMNS],
        currency=currency,
        total=rounded(sum(bill.totals.values(), Fraction()), decimals_of(currency)),
        complete=is_complete,
        closed=closed.is_closed,
        invoiced=closed.invoiced,
        difference=closed.difference,
        as_of=clock.local(query.now, zone),
        warnings=warnings,
    )
