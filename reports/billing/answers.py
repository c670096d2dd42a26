"""The answers of `statement` and `budgets`."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

import strawberry

from ...model.bills import LineKind
from ..query.answers import (
    AnswerWarning,
    MeasureName,
    Report,
    Rows,
    about,
    dimension_fields,
    publish,
    warnings_field,
    with_fields,
)

# A budget is taken to go on at the pace of so many days.
PACE_DAYS = 30

publish(
    LineKind,
    "What a line of a statement or an invoice is for.",
    {
        LineKind.USE: "A resource at a rate.",
        LineKind.FACTOR: "A discount or surcharge on some of the use.",
        LineKind.TIER: "What changes as the period's cost adds up.",
        LineKind.SPLIT: "A share that moves from an account to one that pays for it.",
        LineKind.ADJUSTMENT: "What has changed in a period that was closed earlier.",
        LineKind.CREDIT: "An amount that an admin has granted.",
    },
)


@strawberry.type(description="One group, and a resource at one rate; or a factor, tier or split of that group.")
@with_fields(dimension_fields(), after="description")
class StatementLine:
    keys: list[str | None] = about("The values of the groupBy dimensions, in that order. Null is unattributed.")
    start: datetime = about("The start of the span, or of the rate if that is later.")
    end: datetime = about("The end of the span, or of the rate if that is earlier. Not included.")
    resource: str = about("CORE_HOURS, GPU_HOURS, MEMORY_GIB_HOURS, NODE_HOURS or SERVICE_UNITS; else COST.")
    quantity: Decimal = about("How much of the resource was used, to six decimals; or the cost that a rule applies to.")
    rate: Decimal | None = about("The price of one. Null if there is none, and for a tier.")
    amount: Decimal | None = about("What it adds, in the currency's decimals. Null for use that has no rate.")
    currency: str = about("That of the statement.")
    kind: LineKind = about("USE, FACTOR, TIER or SPLIT.")
    description: str = about("Which rate, factor, tier or split it is.")
    complete: bool = about("That of the statement, so that its CSV says it too.")


@strawberry.type(description="A preview of a bill. `close` issues it.")
class Statement(Report):
    rows: Rows[StatementLine] = about("By group, then kind, resource and time.")
    currency: str = about("The setting `currency`.")
    total: Decimal = about("The sum of the lines' amounts, exactly.")
    complete: bool = about("False if a warning says that the figures may change, or lack something.")
    closed: bool = about("Whether all of its span has been invoiced.")
    invoiced: Decimal | None = about(
        "With later adjustments, and before credits. Null unless the span is one closed period, and the filter and "
        "the token choose whole payers."
    )
    difference: Decimal | None = about("Today's total, grouped as the invoices are, less `invoiced`.")
    as_of: datetime = about("When it was worked out. A cached one stands until what it was made from changes.")
    warnings: list[AnswerWarning] = warnings_field()
    columns: strawberry.Private[Sequence[str] | None]


@strawberry.type(name="Budget", description="One limit of one budget.")
class BudgetRow:
    name: str = about("As in the settings.")
    start: datetime = about("The start of its period.")
    end: datetime = about("The end of its period. Not included.")
    measure: MeasureName = about("What limit, used and remaining count.")
    limit: float = about("How much may be used in the period.")
    used: float = about("From the start of the period up to `at`.")
    complete: bool = about("Whether all of its use so far is known. If not, `used` holds the known part.")
    remaining: float = about("limit less used. Negative once it is overspent.")
    elapsed_share: float = about("The share of the period that has gone. 1 is 100 %.")
    runs_out_at: datetime | None = about(
        f"When it ran out, or will at the pace of the last {PACE_DAYS} days. Null if it lasts the period."
    )


@strawberry.type(description="The budgets that the caller may see whole.")
class BudgetList(Report):
    rows: Rows[BudgetRow] = about("In the order of the settings.")
    warnings: list[AnswerWarning] = warnings_field()
