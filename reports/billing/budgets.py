"""How much of each budget is used, and when it runs out."""

from collections.abc import Iterator
from fractions import Fraction

from ...model.access import Caller
from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.errors import suggestion
from ...model.findings import FindingCode
from ...model.questions import Filter, Names, WarningCode
from ...model.schedulers import Origin
from ...model.settings.billing import Budget
from ...model.settings.budgets import filter_of, limits_of, span_of
from ...model.settings.people import within
from ...model.settings.prices import GPUS, RESOURCES, Resource
from ...model.time import clock, spans
from ...model.time.intervals import TimeRange, clipped, length, merged, without
from ...store.rollup.slices import LACKS
from ..doubts import gaps
from ..doubts.warnings import plan_warnings
from ..query.aggregate import Aggregation
from ..query.answers import AnswerWarning, MeasureName, warning
from ..query.context import QueryContext
from ..query.filters import RowFilter
from ..query.plan import Plan
from . import unrecorded
from .answers import PACE_DAYS, BudgetList, BudgetRow
from .charges import Charges, priced_by

# With no `at`, an answer ages by the clock alone.
_FRESH_MS = 60_000
_JUST_NOW_MS = 15 * 60_000
_UNKNOWN = WarningCode.UNKNOWN_VALUE.name


def budgets(query: QueryContext, name: str | None, account: str | None, at: str | None) -> BudgetList:
    now = query.now if at is None else spans.moment("at", at, query.zone)
    if at is None:
        query.expires(now + _FRESH_MS)
    visible = [budget for budget in query.budgets if _visible(query.caller, filter_of(budget))]
    chosen = [
        budget
        for budget in visible
        if name in (None, budget.name)
        and (account is None or account in filter_of(budget).only.get(Dimension.ACCOUNT, ()))
    ]
    rows, warnings = list[BudgetRow](), list[AnswerWarning]()
    if not visible:
        warnings.append(
            warning(WarningCode.NO_DATA, "There is no budget to show. They are [[budgets]] in the settings.")
        )
    elif not chosen:
        hint = suggestion(name, (budget.name for budget in visible)) if name and account is None else ""
        warnings.append(warning(WarningCode.UNKNOWN_VALUE, f"No budget matches. {hint}".strip()))
    for budget in chosen:
        report = _Report(query, budget, now)
        rows += [report.row(measure, limit) for measure, limit in limits_of(budget).items()]
        warnings += report.warnings
    distinct = {(each.code, each.message, each.cluster): each for each in warnings}
    return BudgetList(rows=rows, warnings=list(distinct.values()))


def _visible(caller: Caller, where: Filter) -> bool:
    """Only to one who may see all that counts against it. A part would pass for the whole."""
    limits = {
        Dimension.CLUSTER: caller.clusters,
        Dimension.USER: caller.users,
        Dimension.ACCOUNT: caller.accounts,
        Dimension.UNIT: caller.units,
    }
    return all(
        dimension in where.only
        and all(within([n], allowed) if dimension is Dimension.UNIT else n in allowed for n in where.only[dimension])
        for dimension, allowed in limits.items()
        if allowed is not None
    )


def _unrecorded(plan: Plan, resource: Resource, lacking: int) -> Iterator[AnswerWarning]:
    if lacking & LACKS[resource.amount]:
        yield warning(WarningCode.PARTIAL_MEASURE, f"Some records do not say their {resource.unit}, and count none.")
    for cluster in plan.row_filter.clusters if resource is GPUS else ():
        for found in unrecorded.gpus(plan, cluster):
            if plan.acceptances.left(cluster, found.code, found.subject, found.stretch):
                yield warning(WarningCode.PARTIAL_MEASURE, found.message, cluster)


class _Report:
    def __init__(self, query: QueryContext, budget: Budget, now: int) -> None:
        self._query, self._budget, self.warnings = query, budget, list[AnswerWarning]()
        period = spans.resolve(span_of(budget), query.zone, now, query.settings.fiscal_year_starts)
        if period.expires_at is not None and period.expires_at > query.now:
            query.expires(period.expires_at)
        self._since, self._until = period.stretch
        self._now = min(max(now, self._since), self._until)
        self._plan = self._planned() if self._now > self._since else None
        self._of_all_measures = list(self.warnings)

    def _planned(self) -> Plan:
        query, where = self._query, filter_of(self._budget)
        named = {*where.only.get(Dimension.CLUSTER, ()), *where.excluded.get(Dimension.CLUSTER, ())}
        for cluster in sorted(name for name in named if name not in query.clusters and query.caller.sees(name)):
            message = f"The budget {self._budget.name} names the cluster {cluster}, which has no data."
            self.warnings.append(warning(WarningCode.UNKNOWN_VALUE, message))

        def known(fields: Names) -> Names:
            clusters = tuple(name for name in fields.get(Dimension.CLUSTER, ()) if name in query.clusters)
            return {**fields, Dimension.CLUSTER: clusters} if Dimension.CLUSTER in fields else fields

        row_filter = RowFilter(query, Filter(known(where.only), known(where.excluded)))
        wanted = [] if self._budget.cost is None else priced_by(query, row_filter.clusters)
        bounds = spans.Bounds(self._since, self._now, query.zone)
        plan = Plan(query, row_filter, bounds, Interval.DAY, wanted, list(Origin))
        self.warnings += map(self._without_names, plan_warnings(plan, False))
        return plan

    def _without_names(self, found: AnswerWarning) -> AnswerWarning:
        """The filter comes from the settings, and may name people that this caller must not learn of."""
        if found.code != _UNKNOWN or self._query.caller.sees_everything:
            return found
        message = f"The budget {self._budget.name} names something that no record within this token's limits has."
        return warning(WarningCode.UNKNOWN_VALUE, message)

    def _is_known(self, own: list[AnswerWarning]) -> bool:
        """A budget that is under way always has jobs running, and a last poll that was a little while ago."""
        if (plan := self._plan) is None:
            return True
        passing: set[str] = set()
        if self._now < self._until:
            settled = self._since, max(self._since, self._now - _JUST_NOW_MS)
            is_recent = not any(
                plan.acceptances.left(
                    name, FindingCode.GAP, gaps.SUBJECT, gaps.unknown(self._query, name, known, plan.bounds, settled)
                )
                for name, known in plan.covered.items()
            )
            passing = {WarningCode.STILL_RUNNING.name, *([WarningCode.NOT_COVERED.name] if is_recent else [])}
        found = (*self._of_all_measures, *own)
        return not any(each.code == _UNKNOWN or (each.is_incomplete and each.code not in passing) for each in found)

    def _by_day(self, measure: str) -> Iterator[tuple[TimeRange, Fraction]]:
        if (plan := self._plan) is None:
            return
        aggregation = Aggregation(plan, (), plan.buckets)
        if resource := next((resource for resource in RESOURCES if resource.measure == measure), None):
            cells, total = aggregation.add_up([resource.amount, "lacking"])
            self.warnings += _unrecorded(plan, resource, int(total["lacking"] or 0) if total else 0)
            used = {cell: Fraction(int(sums[resource.amount] or 0), resource.size) for cell, sums in cells.items()}
        else:
            used = (charges := Charges(aggregation)).costs()
            self.warnings += charges.warnings()
        yield from ((plan.buckets[cell[0]], used[cell] or Fraction()) for cell in sorted(used))

    def row(self, measure: str, limit: Fraction) -> BudgetRow:
        told = len(self.warnings)
        days, zone = list(self._by_day(measure)), self._query.zone
        used = sum((amount for _, amount in days), Fraction())
        out = self._ran_out(days, limit) if used >= limit else self._runs_out(days, limit - used)
        return BudgetRow(
            name=self._budget.name,
            start=clock.local(self._since, zone),
            end=clock.local(self._until, zone),
            measure=MeasureName(measure.upper()),
            limit=float(limit),
            used=float(used),
            complete=self._is_known(self.warnings[told:]),
            remaining=float(limit - used),
            elapsed_share=(self._now - self._since) / (self._until - self._since),
            runs_out_at=None if out is None else clock.local(out // 1000 * 1000, zone),
        )

    def _ran_out(self, days: list[tuple[TimeRange, Fraction]], left: Fraction) -> int:
        """Within its day, use is taken to be even."""
        for (since, until), amount in days:
            if amount and amount >= left:
                return since + int((until - since) * left / amount)
            left -= amount
        return self._since

    def _runs_out(self, days: list[tuple[TimeRange, Fraction]], left: Fraction) -> int | None:
        if self._plan is None:
            return None
        whole = self._plan.buckets[-1][1] == clock.whole_days(self._now - 1, self._now - 1, self._query.zone)[1]
        # The last whole days and today so far, less any time that no cluster covers: that was not idle.
        since = self._plan.buckets[-PACE_DAYS - (not whole) :][0][0]
        sources, zone = self._plan.sources, self._query.zone
        answered = clipped(merged(part for source in sources for part in source.answers), since, self._now)
        # Days with only some credentials would slow the pace, so they count only if there are no others.
        partial = merged(clock.whole_days(*part, zone) for source in sources for part in source.partial)
        known = without(answered, partial) or answered
        if not (recent := sum(amount for day, amount in days if clipped(known, *day))):
            return None
        out = self._now + int(left * length(known) / recent)
        return out if out < self._until else None
