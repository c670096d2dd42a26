"""Who can be a payer, who may see a payer's invoice, and who is behind its use."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from ...model.bills import Audience, PersonsUse
from ...model.dimensions import Dimension
from ...model.money import decimals_of, rounded
from ...model.settings.people import Placed, unit_key
from ...model.settings.prices import CORES, GPUS
from ...model.time.intervals import TimeRange, merged, without
from ...store.tables import invoices
from ..billing.charges import Charges
from ..billing.misspellings import known_names
from ..billing.own_use import Scope, plan_of
from ..billing.splits import funds_of
from ..billing.use import use_by_owner
from ..query.aggregate import Aggregation, Keys
from ..query.context import QueryContext
from ..query.owners import NOBODY


def known_payers(query: QueryContext, kind: Dimension, unit_depth: int | None) -> set[str]:
    names = known_names(query, query.clusters, kind)
    if kind is Dimension.ACCOUNT:
        names |= funds_of(query)
    elif kind is Dimension.UNIT:
        names = {"/".join(unit.split("/")[:unit_depth]) for unit in query.people.units}
    else:
        logins = query.people.ties.logins
        names -= {tie.name for tie in logins if tie.person} - query.people.persons
    return names | invoices.payers(query.store.invoices())


def spelt(name: str, known: Iterable[str]) -> str | None:
    """The payer that a name means, where only its case and spaces may differ."""
    alike = [each for each in known if unit_key(each) == unit_key(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None


class Audiences:
    """By the people file at the close."""

    def __init__(self, query: QueryContext, kind: Dimension, period: TimeRange) -> None:
        self._query, self._kind, self._period = query, kind, period

    def of(self, payer: str) -> Audience:
        if self._kind is Dimension.UNIT:
            return Audience(units=(payer,))
        if self._kind is Dimension.ACCOUNT:
            return Audience(accounts=(payer,), units=_units(self._accounts[payer], self._period))
        ties = self._logins[payer]
        return Audience(users=tuple(sorted({tie.name for tie in ties})) or (payer,))

    @cached_property
    def _accounts(self) -> dict[str, list[Placed]]:
        found: dict[str, list[Placed]] = defaultdict(list)
        for tie in self._query.people.accounts(self._query.clusters, self._query.zone):
            found[tie.name].append(tie)
        return found

    @cached_property
    def _logins(self) -> dict[str, list[Placed]]:
        """By person."""
        found: dict[str, list[Placed]] = defaultdict(list)
        for tie in self._query.people.logins(self._query.clusters, self._query.zone):
            if tie.since < self._period[1] and tie.until > self._period[0]:
                found[tie.person or tie.name].append(tie)
        return found


def _units(ties: list[Placed], period: TimeRange) -> tuple[str, ...]:
    """An account's, if it was booked to one on every cluster for all of the period."""
    during = [tie for tie in ties if tie.unit and tie.since < period[1] and tie.until > period[0]]
    if not during or any(tie.cluster for tie in during) or without([period], merged(tie[2:4] for tie in during)):
        return ()
    return tuple(sorted({tie.unit for tie in during if tie.unit}))


def use_by_person(query: QueryContext, scope: Scope) -> dict[str | None, list[PersonsUse]]:
    """For each payer."""
    group_by = tuple(dict.fromkeys((*scope.group_by, Dimension.PERSON)))
    plan = plan_of(query, replace(scope, group_by=group_by))
    use = use_by_owner(Aggregation(plan, group_by, plan.buckets))[NOBODY]
    hours = {resource: defaultdict[Keys, Fraction](Fraction) for resource in (CORES, GPUS)}
    for used in use:
        for resource, sums in hours.items():
            sums[used.cell[2]] += Fraction(used.amounts[resource], resource.size)

    found, places = defaultdict[str | None, list[PersonsUse]](list), decimals_of(query.settings.currency)
    for (_, _, keys), cost in Charges(plan, use).totals.items():
        used_hours = rounded(hours[CORES][keys], 2), rounded(hours[GPUS][keys], 2)
        found[keys[0]].append(PersonsUse(keys[-1], *used_hours, rounded(cost or Fraction(), places)))
    for people in found.values():
        people.sort(key=lambda each: (-each.cost, each.person or ""))
    return found
