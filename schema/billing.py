"""The `statement` and `budgets` fields."""

from typing import Annotated

from ..model.dimensions import Dimension
from ..reports.billing import budgets as budget_report
from ..reports.billing import statement as report
from ..reports.billing.answers import BudgetList, Statement
from .context import Asked
from .inputs import Span, UnitDepth, Where, argument, filter_of, span_of
from .scalars import Moment


def statement(
    context: Asked,
    during: Annotated[Span, argument("The span to bill.")],
    group_by: Annotated[list[Dimension], argument("Lines for each combination of these. It may be empty.")],
    where: Where = None,
    unit_depth: UnitDepth = None,
) -> Statement:
    """Quantity, rate and amount for each group, in exact decimals that add up to the total."""
    question = report.Question(span_of(during), tuple(group_by), filter_of(where), unit_depth)
    return report.statement(context.query, question)


def budgets(
    context: Asked,
    name: Annotated[str | None, argument("Only budgets of this name.")] = None,
    account: Annotated[str | None, argument("Only budgets whose filter names this account.")] = None,
    at: Annotated[Moment | None, argument("As they stood at this moment. Default: now.")] = None,
) -> BudgetList:
    """How much of each budget is used, and when it runs out."""
    return budget_report.budgets(context.query, name, account, at)
