"""How much of each budget is used, and when it runs out."""

from fractions import Fraction
from typing import NamedTuple

from ...model.access import Caller
from ...model.dimensions import Dimension
from ...model.errors import suggestion
from ...model.findings import FindingCode
from ...model.questions import Filter, WarningCode
from ...model.settings.billing import Budget
from ...model.settings.budgets import filter_of, limits_of
from ...model.settings.people import unit_key, within
from ...model.time import clock, spans
from ...model.time.intervals import TimeRange, clipped, length, merged, without
from ..doubts import gaps
from ..query.answers import AnswerWarning, MeasureName, distinct, warning
from ..query.context import QueryContext
from ..query.filters import callers_limits
from ..query.owners import Owners
from .answers import PACE_DAYS, BudgetList, BudgetRow
from .budget_use import BudgetUse, uses_of

# With no `at`, an answer ages by the clock alone.
_FRESH_MS = 60_000
_JUST_NOW_MS = 15 * 60_000
_UNKNOWN = WarningCode.UNKNOWN_VALUE.name


class Standing(NamedTuple):
    """One limit of a budget, with the exact figures that its row rounds."""

    measure: str
    used: Fraction
    limit: Fraction
    row: BudgetRow


def budgets(query: QueryContext, name: str | None, account: str | None, at: str | None) -> BudgetList:
    visible = visible_budgets(query)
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
    for report in _reports(query, chosen, at):
        rows += report.rows()
        warnings += report.warnings
    return BudgetList(rows=rows, warnings=distinct(warnings))


def budgets_by_owner(query: QueryContext, owners: Owners) -> dict[str, list[BudgetRow]]:
    """Those whose filter names the owner."""
    key_of = unit_key if owners.dimension is Dimension.UNIT else str
    names = {key_of(name): name for name in owners.names}

    def named_in(budget: Budget) -> set[str]:
        return {names[key] for key in map(key_of, filter_of(budget).only.get(owners.dimension, ())) if key in names}

    found: dict[str, list[BudgetRow]] = {name: [] for name in owners.names}
    chosen = [budget for budget in visible_budgets(query) if named_in(budget)]
    for budget, report in zip(chosen, _reports(query, chosen, None), strict=True):
        rows = report.rows()
        for name in named_in(budget):
            found[name] += rows
    return found


def standings(query: QueryContext, chosen: list[Budget]) -> list[list[Standing]]:
    """For each of these budgets."""
    return [report.standings() for report in _reports(query, chosen, None)]


def visible_budgets(query: QueryContext) -> list[Budget]:
    return [budget for budget in query.budgets if _visible(query.caller, filter_of(budget))]


def _reports(query: QueryContext, chosen: list[Budget], at: str | None) -> list["_Report"]:
    now = query.now if at is None else spans.moment("at", at, query.zone)
    if at is None:
        query.expires(now + _FRESH_MS)
    return [_Report(query, budget, *use) for budget, use in zip(chosen, uses_of(query, chosen, now), strict=True)]


def _visible(caller: Caller, where: Filter) -> bool:
    """Only to one who may see all that counts against it. A part would pass for the whole."""
    return all(
        dimension in where.only
        and all(within([n], allowed) if dimension is Dimension.UNIT else n in allowed for n in where.only[dimension])
        for dimension, allowed in callers_limits(caller).items()
    )


class _Report:
    def __init__(self, query: QueryContext, budget: Budget, use: BudgetUse, owner: str) -> None:
        self._query, self._budget, self._use, self._owner = query, budget, use, owner
        self._since, self._until, self._now, self._plan = use.since, use.until, use.now, use.plan
        self.warnings = [
            warning(WarningCode.UNKNOWN_VALUE, f"The budget {budget.name} names the cluster {name}, which has no data.")
            for name in use.unknown_clusters
        ]
        self.warnings += map(self._without_names, use.warnings(owner))
        self._of_all_measures = list(self.warnings)

    def rows(self) -> list[BudgetRow]:
        return [standing.row for standing in self.standings()]

    def standings(self) -> list[Standing]:
        return [self._standing(measure, limit) for measure, limit in limits_of(self._budget).items()]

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

    def _standing(self, measure: str, limit: Fraction) -> Standing:
        (days, own), zone = self._use.by_day(measure, self._owner), self._query.zone
        self.warnings += own
        used = sum((amount for _, amount in days), Fraction())
        out = self._ran_out(days, limit) if used >= limit else self._runs_out(days, limit - used)
        row = BudgetRow(
            name=self._budget.name,
            start=clock.local(self._since, zone),
            end=clock.local(self._until, zone),
            measure=MeasureName(measure.upper()),
            limit=float(limit),
            used=float(used),
            complete=self._is_known(own),
            remaining=float(limit - used),
            elapsed_share=(self._now - self._since) / (self._until - self._since),
            runs_out_at=None if out is None else clock.local(out // 1000 * 1000, zone),
        )
        return Standing(measure, used, limit, row)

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
