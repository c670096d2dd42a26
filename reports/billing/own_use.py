"""What each group's own use comes to: its lines before anything is split."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

from ...model.bills import Line
from ...model.dimensions import Dimension
from ...model.money import decimals_of, exact_sum
from ...model.questions import Filter, WarningCode
from ...model.schedulers import Origin
from ...model.time.spans import Bounds
from ..doubts.warnings import plan_warnings
from ..query.aggregate import Aggregation, Keys
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from ..query.filters import RowFilter
from ..query.plan import Plan
from . import misspellings, tiers, use_lines
from .charges import Charge, charges_of
from .spending import cut_at_periods, holders_of
from .use import priced_by


@dataclass(frozen=True)
class Scope:
    """What a bill is of."""

    bounds: Bounds
    group_by: tuple[Dimension, ...]
    where: Filter
    unit_depth: int | None = None


def plan_of(query: QueryContext, scope: Scope) -> Plan:
    named = [*scope.group_by, *holders_of(query)]
    row_filter = RowFilter(query, scope.where, [*named, *priced_by(query)], scope.unit_depth)
    wanted = list(dict.fromkeys([*named, *priced_by(query, row_filter.clusters)]))
    return Plan(query, row_filter, scope.bounds, None, wanted, list(Origin))


class OwnUse:
    def __init__(self, query: QueryContext, scope: Scope) -> None:
        plan = self.plan = plan_of(query, scope)
        buckets = cut_at_periods(query, plan.span) if plan.span else []
        self._charges = charges_of(Aggregation(plan, scope.group_by, buckets), holders_of(query))
        places, watching = decimals_of(query.settings.currency), query.deadline.watching

        groups: dict[Keys, list[Charge]] = defaultdict(list)
        for charge in watching(self._charges.all):
            groups[charge.cell[2]].append(charge)
        self.lines: dict[Keys, list[Line]] = {
            keys: use_lines.lines_of(charges, query.prices, plan.buckets[0], places)
            for keys, charges in watching(groups.items())
        }
        self._tiers = tiers.Tiers(plan, buckets, self._charges) if query.settings.tiers and groups else None
        if self._tiers:
            for keys, lines in self._tiers.lines(totals_of(self.lines), places).items():
                self.lines[keys] += lines

    def warnings(self) -> list[AnswerWarning]:
        plan = self.plan
        found = [*plan_warnings(plan), *self._charges.warnings()]
        if plan.row_filter.unknown_values():
            found.append(warning(WarningCode.UNMATCHED_NAME, "The filter names something that no record has."))
        found += misspellings.in_people(plan.query) if plan.row_filter.people_join else ()
        return [*found, *(self._tiers.warnings(found) if self._tiers else ())]


def totals_of(lines: dict[Keys, list[Line]]) -> dict[Keys, Fraction]:
    return {keys: exact_sum(line.amount for line in own) for keys, own in lines.items()}
