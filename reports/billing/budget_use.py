"""What counts against budgets. Those that differ only in their one account, unit or user are added up together."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from functools import cache

from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.questions import Filter, Names, WarningCode
from ...model.schedulers import Origin
from ...model.settings.billing import Budget
from ...model.settings.budgets import filter_of, span_of
from ...model.settings.prices import GPUS, RESOURCES, Resource
from ...model.time import spans
from ...model.time.intervals import TimeRange
from ...store.rollup.slices import LACKS
from ..doubts.warnings import warnings_by_owner
from ..query.aggregate import Aggregation, Cell
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from ..query.filters import RowFilter
from ..query.measures import COST, SERVICE_UNITS
from ..query.owners import NOBODY, Owners
from ..query.plan import Plan
from . import unrecorded
from .charges import counted_as
from .use import priced_by, use_by_owner

_OWNING = (Dimension.ACCOUNT, Dimension.UNIT, Dimension.USER)
_Used = tuple[dict[Cell, Fraction | None], list[AnswerWarning]]


def uses_of(query: QueryContext, budgets: Sequence[Budget], now: int) -> list[tuple["BudgetUse", str]]:
    """For each budget: its use, and which owner of that it is."""
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for index, budget in enumerate(budgets):
        where, dimension = filter_of(budget), _owning(budget)
        others = [(each, names) for each, names in where.only.items() if each is not dimension]
        alike[dimension, span_of(budget), _is_priced(budget), tuple(others), tuple(where.excluded.items())].append(
            index
        )

    found: dict[int, tuple[BudgetUse, str]] = {}
    for indexes in alike.values():
        first = budgets[indexes[0]]
        if len(indexes) > 1 and (dimension := _owning(first)):
            names = {index: filter_of(budgets[index]).only[dimension][0] for index in indexes}
            together = BudgetUse(query, first, now, Owners(dimension, tuple(dict.fromkeys(names.values()))))
            if together.plan is None or together.plan.serves_each_owner:
                found |= {index: (together, name) for index, name in names.items()}
                continue
        found |= {index: (BudgetUse(query, budgets[index], now, None), NOBODY) for index in indexes}
    return [found[index] for index in range(len(budgets))]


def _is_priced(budget: Budget) -> bool:
    return budget.cost is not None or budget.service_units is not None


def _owning(budget: Budget) -> Dimension | None:
    only = filter_of(budget).only
    return next((each for each in _OWNING if len(only.get(each, ())) == 1 and only[each][0]), None)


class BudgetUse:
    def __init__(self, query: QueryContext, budget: Budget, now: int, owners: Owners | None) -> None:
        self._query, self._owners = query, owners
        period = spans.resolve(span_of(budget), query.zone, now, query.settings.fiscal_year_starts)
        if period.expires_at is not None and period.expires_at > query.now:
            query.expires(period.expires_at)
        self.since, self.until = period.stretch
        self.now = min(max(now, self.since), self.until)
        self.unknown_clusters: list[str] = []
        # None before the period begins.
        self.plan = self._planned(budget) if self.now > self.since else None
        self._used, self._warnings = cache(self._add_up), cache(self._warn)

    def warnings(self, owner: str) -> list[AnswerWarning]:
        return self._warnings(self.plan)[owner] if self.plan else []

    def by_day(self, measure: str, owner: str) -> tuple[list[tuple[TimeRange, Fraction]], list[AnswerWarning]]:
        if self.plan is None:
            return [], []
        used, warnings = self._used(self.plan, measure)[owner]
        return [(self.plan.buckets[cell[0]], used[cell] or Fraction()) for cell in sorted(used)], warnings

    def _planned(self, budget: Budget) -> Plan:
        query, where = self._query, filter_of(budget)
        named = {*where.only.get(Dimension.CLUSTER, ()), *where.excluded.get(Dimension.CLUSTER, ())}
        self.unknown_clusters = sorted(name for name in named if name not in query.clusters and query.caller.sees(name))

        def known(fields: Names) -> Names:
            clusters = tuple(name for name in fields.get(Dimension.CLUSTER, ()) if name in query.clusters)
            return {**fields, Dimension.CLUSTER: clusters} if Dimension.CLUSTER in fields else fields

        shared = {each: names for each, names in where.only.items() if not self._owners or each is not self._owners[0]}
        named = priced_by(query) if _is_priced(budget) else []
        row_filter = RowFilter(query, Filter(known(shared), known(where.excluded)), named, owners=self._owners)
        wanted = named and priced_by(query, row_filter.clusters)
        return Plan(
            query, row_filter, spans.Bounds(self.since, self.now, query.zone), Interval.DAY, wanted, list(Origin)
        )

    def _warn(self, plan: Plan) -> dict[str, list[AnswerWarning]]:
        found = warnings_by_owner(plan)
        unknown = plan.row_filter.unknown_owners(found)
        return {owner: [*unknown[owner], *own] for owner, own in found.items()}

    def _add_up(self, plan: Plan, measure: str) -> dict[str, _Used]:
        aggregation = Aggregation(plan, (), plan.buckets)
        if measure in (COST, SERVICE_UNITS):
            counts = {owner: counted_as(measure, plan, use) for owner, use in use_by_owner(aggregation).items()}
            return {owner: (own.totals, list(own.warnings())) for owner, own in counts.items()}
        resource = next(resource for resource in RESOURCES if resource.measure == measure)
        wanted = [resource.amount, "lacking"]
        return {
            owner: (
                {cell: Fraction(int(sums[resource.amount] or 0), resource.size) for cell, sums in cells.items()},
                list(_unrecorded(plan, resource, int(total["lacking"] or 0) if total else 0)),
            )
            for owner, (cells, total) in aggregation.figures_of(aggregation.rows(wanted), wanted).items()
        }


def _unrecorded(plan: Plan, resource: Resource, lacking: int) -> Iterator[AnswerWarning]:
    if lacking & LACKS[resource.amount]:
        yield warning(WarningCode.PARTIAL_MEASURE, f"Some records do not say their {resource.unit}, and count none.")
    for cluster in plan.row_filter.clusters if resource is GPUS else ():
        for message in unrecorded.gpu_messages(plan, cluster):
            yield warning(WarningCode.PARTIAL_MEASURE, message, cluster)
