"""The `statement` and `budgets` fields."""

from decimal import Decimal
from typing import Annotated

import strawberry

from ..model.enums import Dimension
from ..reports.billing import budgets as budget_report
from ..reports.billing import statement as report
from .basics import AnswerWarning, Moment, about, argument, warnings
from .context import Info
from .inputs import Span, UnitDepth, Where, filter_of, span_of
from .usage import Measure, add_dimensions


class StatementLine:
    keys: list[str | None] = about("The values of the groupBy dimensions, in that order. Null is unattributed.")
    start: Moment = about("The start of the span, or of the rate if that is later.")
    end: Moment = about("The end of the span, or of the rate if that is earlier. Not included.")
    resource: str = about("CORE_HOURS, GPU_HOURS or MEMORY_GIB_HOURS.")
    quantity: Decimal = about("How much of the resource was used, to six decimals.")
    rate: Decimal | None = about("The price of one. Null if there is none.")
    amount: Decimal | None = about("Quantity times rate, rounded half up to two decimals. Null if there is no rate.")
    currency: str = about("That of the statement.")


add_dimensions(StatementLine)
strawberry.type(StatementLine, description="One group, resource and rate.")


@strawberry.type(description="A bill.")
class Statement:
    rows: list[StatementLine] = about("By group, then resource, then time.")
    currency: str = about("The setting `currency`.")
    total: Decimal = about("The sum of the lines' amounts, exactly.")
    complete: bool = about("False if a warning says that the figures may change, or lack something.")
    as_of: Moment = about("When it was worked out. A cached one stands until what it was made from changes.")
    warnings: list[AnswerWarning] = warnings()


@strawberry.type(description="One limit of one budget.")
class Budget:
    name: str = about("As in the settings.")
    start: Moment = about("The start of its period.")
    end: Moment = about("The end of its period. Not included.")
    measure: Measure = about("What limit, used and remaining count.")
    limit: float = about("How much may be used in the period.")
    used: float = about("From the start of the period up to `at`.")
    remaining: float = about("limit less used. Negative once it is overspent.")
    elapsed_share: float = about("The share of the period that has gone. 1 is 100 %.")
    runs_out_at: Moment | None = about(
        f"When it ran out, or will at the pace of the last {budget_report.PACE_DAYS} days. Null if it lasts the period."
    )


@strawberry.type(description="The budgets that the caller may see whole.")
class BudgetList:
    rows: list[Budget] = about("In the order of the settings.")
    warnings: list[AnswerWarning] = warnings()


def statement(
    info: Info,
    during: Annotated[Span, argument("The span to bill.")],
    group_by: Annotated[list[Dimension], argument("Lines for each combination of these. It may be empty.")],
    where: Where = None,
    unit_depth: UnitDepth = None,
) -> Statement:
    """Quantity, rate and amount for each group, in exact decimals that add up to the total."""
    question = report.Question(span_of(during), tuple(group_by), filter_of(where), unit_depth)
    return info.context.finish(report.statement(info.context.query, question))


def budgets(
    info: Info,
    name: Annotated[str | None, argument("Only budgets of this name.")] = None,
    account: Annotated[str | None, argument("Only budgets whose filter names this account.")] = None,
    at: Annotated[Moment | None, argument("As they stood at this moment. Default: now.")] = None,
) -> BudgetList:
    """How much of each budget is used, and when it runs out."""
    return info.context.finish(budget_report.budgets(info.context.query, name, account, at))
