"""The users, accounts and units that a caller may know of. To that caller, no other exists."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from ..model.dimensions import Dimension
from ..model.questions import Filter
from ..model.schedulers import Origin
from ..model.settings.budgets import filter_of
from ..model.settings.people import Placed, enclosing, unit_key, within
from ..model.time import clock
from ..model.time.spans import Span
from ..store.engines.engine import Values
from .billing.budgets import visible_budgets
from .query.aggregate import Aggregation
from .query.context import QueryContext
from .query.dimensions import column_of
from .query.filters import RowFilter, checked_text
from .query.owners import Owners
from .query.people import with_parents
from .query.plan import Plan


def directory_of(query: QueryContext) -> "Directory":
    return query.once(Directory, lambda: Directory(query))


class Directory:
    def __init__(self, query: QueryContext) -> None:
        self._query = query

    def names(self, dimension: Dimension) -> list[str]:
        """Of all users, or all accounts, in order."""
        return sorted(self._recorded(dimension) | self._named_for_caller(dimension))

    def has(self, dimension: Dimension, name: str) -> bool:
        if checked_text("name", name) in self._named_for_caller(dimension):
            return True
        return not RowFilter(self._query, Filter()).unseen(dimension, [name])

    def used_with(self, owners: Owners, dimension: Dimension, during: Span) -> dict[str, list[str]]:
        """For each account, its users in that time; or the other way round."""
        query = self._query
        plan = Plan(query, RowFilter(query, Filter(), owners=owners), query.bounds(during), None, [dimension], Origin)
        return Aggregation(plan, (dimension,), plan.buckets).names_by_owner()

    def person_of(self, login: str) -> str | None:
        caller = self._query.caller
        person = _agreed(tie.person or login for tie in self._logins[login]) if login in self._logins else login
        # The login may have gone to someone new, of whom this caller has no record.
        is_known = person == login or caller.sees_everything or login in (caller.users or ())
        return person if is_known or person in self._recorded(Dimension.PERSON) else None

    def unit_of(self, dimension: Dimension, name: str) -> str | None:
        return self.unit(self._listed_unit(dimension, name) or "")

    def unit(self, path: str) -> str | None:
        """As the people file spells it."""
        return self._units.get(unit_key(path))

    def children(self, path: str) -> list[str]:
        return self._children.get(unit_key(path), [])

    def _named_for_caller(self, dimension: Dimension) -> set[str]:
        """They exist before their first job."""
        query = self._query

        def find() -> set[str]:
            own = (query.caller.users if dimension is Dimension.USER else query.caller.accounts) or ()
            budgets = visible_budgets(query) if query.settings.budgets else ()
            return {*own, *(name for budget in budgets for name in filter_of(budget).only.get(dimension, ()))} - {""}

        return query.once((Directory, "named", dimension), find)

    def _recorded(self, dimension: Dimension) -> set[str]:
        return self._query.once((Directory, dimension), lambda: self._read_names(dimension))

    def _read_names(self, dimension: Dimension) -> set[str]:
        row_filter, values = RowFilter(self._query, Filter(), [dimension]), Values()
        # A person or a unit can change within a month.
        names, rolled_up = "cluster, user_name, account", "daily" if row_filter.people_join else "monthly"
        records = f"""(SELECT {names}, forwarded_to, day AS used_at FROM {rolled_up}
            UNION ALL SELECT {names}, forwarded_to, seen_at FROM runs WHERE ended_at IS NULL
            UNION ALL SELECT {names}, NULL, starts_at FROM figures)"""
        sql = f"""SELECT DISTINCT {column_of(dimension)} FROM {row_filter.named(records, "used_at", values)} AS record
            WHERE {row_filter.condition(values)}"""
        return {name for (name,) in self._query.store.records(row_filter.clusters).rows(sql, values) if name}

    @cached_property
    def _logins(self) -> dict[str, list[Placed]]:
        return self._latest(self._query.people.logins)

    @cached_property
    def _accounts(self) -> dict[str, list[Placed]]:
        return self._latest(self._query.people.accounts)

    def _latest(self, placed: Callable[..., list[Placed]]) -> dict[str, list[Placed]]:
        """For each name, the rows of the people file that hold today; else those that held last."""
        query, begun = self._query, defaultdict[str, list[Placed]](list)
        query.expires(clock.whole_days(query.now, query.now, query.zone)[1])
        for tie in placed(list(query.clusters), query.zone):
            if tie.since <= query.now:
                begun[tie.name].append(tie)
        lasts = {name: min(query.now + 1, max(tie.until for tie in ties)) for name, ties in begun.items()}
        return {name: [tie for tie in ties if tie.until >= lasts[name]] for name, ties in begun.items()}

    def _listed_unit(self, dimension: Dimension, name: str) -> str | None:
        ties = self._logins if dimension is Dimension.USER else self._accounts
        return _agreed(tie.unit for tie in ties.get(name, ()) if tie.unit)

    @cached_property
    def _units(self) -> dict[str, str]:
        """The paths, by their keys."""
        caller = self._query.caller
        paths = {unit_key(path): path for unit in sorted(self._query.people.units) for path in with_parents(unit)}
        if caller.units is not None:
            paths = {unit_key(path): path for path in within(paths.values(), caller.units)}
        if not paths or caller.sees_everything or (caller.units and caller.users is caller.accounts is None):
            return paths
        own = [
            *(self._listed_unit(Dimension.USER, name) for name in caller.users or ()),
            *(self._listed_unit(Dimension.ACCOUNT, name) for name in caller.accounts or ()),
        ]
        known = {key for unit in (*self._recorded(Dimension.UNIT), *own) if unit for key in enclosing(unit)}
        return {key: path for key, path in paths.items() if key in known}

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        below: dict[str, list[str]] = defaultdict(list)
        for key, path in sorted(self._units.items()):
            below[key.rpartition("/")[0]].append(path)
        return below


def _agreed(names: Iterable[str]) -> str | None:
    """None where the clusters differ."""
    distinct = set(names)
    return distinct.pop() if len(distinct) == 1 else None
