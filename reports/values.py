"""The values that a dimension has, for a menu."""

from dataclasses import dataclass

from ..model.dimensions import DURATIONS, Dimension
from ..model.questions import Filter, Page
from ..model.schedulers import Origin
from ..model.time.spans import Span
from .answers import Value, ValueList
from .doubts.warnings import source_warnings
from .query.aggregate import Aggregation
from .query.context import QueryContext
from .query.filters import RowFilter
from .query.paging import Pager, Text
from .query.plan import Plan

_Place = tuple[int, float, float, Text]


@dataclass(frozen=True)
class Question:
    dimension: Dimension
    search: str
    where: Filter
    during: Span


def values(query: QueryContext, question: Question, page: Page) -> ValueList:
    pager, group_by = Pager(page, question, _Place), (question.dimension,)
    row_filter = RowFilter(query, question.where, group_by)
    plan = Plan(query, row_filter, query.bounds(question.during), None, group_by, Origin)
    cells, _ = Aggregation(plan, group_by, plan.buckets).add_up(["core_ms", "submitted"])
    weight = 0 if question.dimension in DURATIONS else -1
    placed = (
        ((0, weight * float(sums["core_ms"] or 0), weight * float(sums["submitted"] or 0), name), name)
        for (_, _, (name,)), sums in cells.items()
        if name is not None and question.search.casefold() in name.casefold()
    )
    shown, cursor = pager.page(placed, str)
    warnings = [
        *row_filter.unknown_values(),
        *(each for source in plan.sources for each in source_warnings(plan, source)),
    ]
    return ValueList(rows=[Value(value=name) for name in shown], next=cursor, warnings=warnings)
