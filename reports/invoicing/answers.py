"""The answer of `invoices`."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

import strawberry

from ...model.bills import LineKind
from ...model.dimensions import Dimension
from ..query.answers import AnswerWarning, Report, Rows, about, next_page, warnings_field

# The field of an invoice that adds up each kind of line.
SUBTOTALS = {
    LineKind.USE: "use",
    LineKind.FACTOR: "factors",
    LineKind.TIER: "tiers",
    LineKind.SPLIT: "splits",
    LineKind.ADJUSTMENT: "adjustments",
    LineKind.CREDIT: "credits",
}


@strawberry.type(description="One amount of an invoice.")
class InvoiceLine:
    kind: LineKind = about("What it is for.")
    description: str = about("The rate, factor, tier, split or closed period; or a credit's note.")
    start: datetime = about("The start of the time that it is for.")
    end: datetime = about("The end of that time. Not included.")
    resource: str | None = about("As in a statement. Null for an adjustment or a credit.")
    quantity: Decimal | None = about("How much of the resource was used; or the cost that a rule applies to.")
    rate: Decimal | None = about("The price of one.")
    amount: Decimal = about("What it adds to the total. It may be negative.")


@strawberry.type(description="What one person used of what a payer is billed for.")
class InvoicePerson:
    person: str | None = about("By the people file; else the login. Null if the records name none.")
    core_hours: Decimal = about("To two decimals.")
    gpu_hours: Decimal = about("To two decimals.")
    cost: Decimal = about("At rates and factors, before tiers and splits.")


@strawberry.type(description="What one payer owes for one closed period. It never changes.")
class Invoice:
    id: strawberry.ID = about("Opaque, stable, and unique among all nodes.")
    number: str = about("Counted from 1, with no gap.")
    keys: list[str | None] = about("The payer, as a list like a statement's keys.")
    payer: str = about("The account, unit or person.")
    payer_kind: Dimension = about("ACCOUNT, UNIT or PERSON.")
    start: datetime = about("The start of the period.")
    end: datetime = about("The end of the period. Not included.")
    issued_at: datetime = about("When the period was closed.")
    issuer: str | None = about("The setting `site_name`, as it was then.")
    currency: str = about("That of all its amounts.")
    use: Decimal = about("The sum of its lines for use.")
    factors: Decimal = about("The sum of its lines for factors.")
    tiers: Decimal = about("The sum of its lines for tiers.")
    splits: Decimal = about("The sum of its lines for splits.")
    adjustments: Decimal = about("The sum of its adjustments to earlier periods.")
    credits: Decimal = about("The sum of its credits, which is negative.")
    total: Decimal = about("The sum of all its lines, exactly. If negative, the payer is owed it.")
    lines: list[InvoiceLine] = about("By kind.")
    people: list[InvoicePerson] = about("The payer's own use in the period, the costliest first.")


@strawberry.type(description="A page of the invoices that the caller may see.")
class InvoicePage(Report):
    rows: Rows[Invoice] = about("By number.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()
    columns: strawberry.Private[Sequence[str] | None]
