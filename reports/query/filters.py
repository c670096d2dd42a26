"""Which records a question is about. This is the one place where a caller's limits are applied to rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ...model import limits
from ...model.access import Caller
from ...model.dimensions import Dimension
from ...model.errors import Code, Problem, quoted
from ...model.questions import Filter, WarningCode
from ...model.records import Figure
from ...model.settings.people import enclosing, unit_key, within
from ...store.engines.engine import Values
from .answers import AnswerWarning, warning
from .context import QueryContext, listed
from .dimensions import OF_PEOPLE, column_of
from .owners import NOBODY, Owners
from .people import PeopleJoin

_OF_CLUSTERS = (Dimension.CLUSTER, Dimension.SCHEDULER)
_LAST_MOMENT = "coalesce(ended_at, seen_at)"
# A statement with a condition for each of many takes long to plan, and cannot be stopped meanwhile.
_FEW_QUEUES = 20
_Clause = tuple[Dimension, Sequence[str]]


def callers_limits(caller: Caller) -> dict[Dimension, tuple[str, ...]]:
    """Those that are set."""
    names = {
        Dimension.CLUSTER: caller.clusters,
        Dimension.USER: caller.users,
        Dimension.ACCOUNT: caller.accounts,
        Dimension.UNIT: caller.units,
    }
    return {dimension: allowed for dimension, allowed in names.items() if allowed is not None}


class RowFilter:
    def __init__(
        self,
        query: QueryContext,
        where: Filter,
        group_by: Sequence[Dimension] = (),
        unit_depth: int | None = None,
        owners: Owners | None = None,
    ) -> None:
        if unit_depth is not None and unit_depth < 1:
            raise Problem(Code.INVALID_ARGUMENT, "unitDepth must be 1 or more. Leave it out to get whole paths.")
        self._query, self.owners = query, owners
        for dimension, names in (*where.only.items(), *where.excluded.items()):
            for name in names:
                checked_text(f"The filter {dimension.lower()}", name)
            if dimension is Dimension.CLUSTER:
                query.check_clusters(names)
        self.clusters = [
            name
            for name, scheduler in query.clusters.items()
            if all(
                value in where.only.get(dimension, (value,)) and value not in where.excluded.get(dimension, ())
                for dimension, value in zip(_OF_CLUSTERS, (name, scheduler), strict=True)
            )
        ]
        self._asked = [(d, names) for d, names in where.only.items() if d not in _OF_CLUSTERS]
        self._excluded = [(d, names) for d, names in where.excluded.items() if d not in _OF_CLUSTERS and names]
        self._callers_limits = [
            (d, names) for d, names in callers_limits(query.caller).items() if d not in _OF_CLUSTERS
        ]
        self._limits: list[tuple[Dimension, tuple[str, ...]]] = [*self._callers_limits, *([owners] if owners else [])]
        # A source must know these to give anything. An empty list matches nothing, which any source can say.
        self.required = {dimension for dimension, names in self._asked + self._limits if names}
        self.excluding = {dimension for dimension, _ in self._excluded}
        self.dimensions = {dimension for dimension, _ in self._asked + self._limits + self._excluded}
        named = OF_PEOPLE & {*self.dimensions, *group_by}
        self.people_join = PeopleJoin(query, self.clusters, Dimension.UNIT in named, unit_depth) if named else None
        # The stored columns that `named` and `condition` read.
        self.columns = {"forwarded_to", *map(column_of, self.dimensions - OF_PEOPLE)}
        self.columns |= self.people_join.columns if self.people_join else set[str]()

    @property
    def changes(self) -> set[int]:
        """The moments at which a slice must be cut to have one person and one unit."""
        return self.people_join.changes if self.people_join else set()

    def only(self, dimension: Dimension) -> set[str] | None:
        """The names that can match, if the filter or the caller's limits list them."""
        lists = [set(names) for each, names in self._asked + self._limits if each is dimension]
        excluded = {name for each, names in self._excluded if each is dimension for name in names}
        return lists[0].intersection(*lists) - excluded if lists else None

    def named(self, source: str, moment: str, values: Values) -> str:
        """Rows as `condition` needs them. They have the person and the unit of that moment."""
        return self.people_join.applied(source, moment, values) if self.people_join else source

    def runs(self, values: Values) -> str:
        """Whole runs, under that name, with their owners. Each goes by its last moment."""
        return f"{self.named('runs', _LAST_MOMENT, values)} AS runs {self.owner_join(values)}"

    @property
    def owner(self) -> str:
        """SQL for the owner of a named row."""
        if self.owners is None:
            return f"'{NOBODY}'::text"
        return "owning_unit" if self.owners.dimension is Dimension.UNIT else column_of(self.owners.dimension)

    def owner_join(self, values: Values) -> str:
        """A row counts for its unit, and for each above it."""
        if self.owners is None or self.owners.dimension is not Dimension.UNIT:
            return ""
        spellings: dict[str, list[str]] = defaultdict(list)
        for name in self.owners.names:
            spellings[unit_key(name)].append(name)
        pairs = [
            (name, unit) for unit in self._query.people.units for key in enclosing(unit) for name in spellings[key]
        ]
        return f"JOIN {values.table('owning_unit text, owned_unit text', pairs)} AS owned ON owned_unit = unit_path"

    def condition(self, values: Values, whole_runs: bool = False) -> str:
        """For named slices, which have one host each, or for whole runs."""
        parts = [values.any_of("cluster", self.clusters)]
        parts += [self._matches(clause, values, whole_runs) for clause in self._asked + self._limits]
        parts += [f"NOT coalesce({self._matches(clause, values, whole_runs)}, false)" for clause in self._excluded]
        for cluster in self.clusters:
            if skipped := self._query.settings.cluster(cluster).skip_forwarded_to:
                forwarded = values.any_of("forwarded_to", skipped)
                parts.append(f"NOT coalesce(cluster = {values.bind(cluster)} AND {forwarded}, false)")
        return " AND ".join(parts)

    def _matches(self, clause: _Clause, values: Values, whole_runs: bool) -> str:
        dimension, names = clause
        if dimension is Dimension.HOST and whole_runs:
            return f"hosts && {values.bind(list(names))}::text[]"
        if dimension is Dimension.UNIT:
            return values.any_of("unit_path", sorted(within(self._query.people.units, names)))
        exact = values.any_of(column_of(dimension), names)
        nested = [name for name in self.clusters if self._query.clusters[name].traits.has_dotted_queues]
        if dimension is not Dimension.QUEUE or not nested or not names:
            return exact
        if len(names) <= _FEW_QUEUES:
            below = " OR ".join(f"starts_with(queue, {values.bind(name + '.')})" for name in names)
        else:
            parents = values.table("parent text", [(f"{name}.",) for name in names])
            below = f"EXISTS (SELECT 1 FROM {parents} AS parents WHERE starts_with(queue, parent))"
        return f"({exact} OR ({values.any_of('cluster', nested)} AND ({below})))"

    def unknown_values(self) -> list[AnswerWarning]:
        """A misspelt name would otherwise look like someone who used nothing."""
        found: list[AnswerWarning] = []
        for dimension, names in self._asked + self._excluded:
            if dimension is not Dimension.RESULT and (unseen := self.unseen(dimension, names)):
                found.append(_never_seen(dimension, unseen))
        return found

    def unknown_owners(self, idle: Iterable[str]) -> dict[str, list[AnswerWarning]]:
        """The same for those owners who have no rows. A token or a budget can name one that no record has."""
        found: dict[str, list[AnswerWarning]] = defaultdict(list)
        if self.owners:
            for name in self.unseen(self.owners.dimension, idle):
                found[name].append(_never_seen(self.owners.dimension, [name]))
        return found

    def unseen(self, dimension: Dimension, asked: Iterable[str]) -> set[str]:
        names = set(asked)
        if dimension in OF_PEOPLE and self._query.caller.sees_everything:
            names = {name for name in names if not self._listed(dimension, name)}
        # Stopping at the first matches is far cheaper than listing all that there are.
        while names:
            rows = self._query.store.find(self.clusters, self._searches(dimension, sorted(names)))
            if not rows:
                break
            seen = {name for (found,) in rows for name in ([found] if isinstance(found, str) else found)}
            if dimension is Dimension.QUEUE:
                seen |= {queue[:index] for queue in seen for index, character in enumerate(queue) if character == "."}
            if dimension is Dimension.UNIT:
                keys = {key for unit in seen for key in enclosing(unit)}
                seen |= {name for name in names if unit_key(name) in keys}
            names -= seen
        return names

    def _searches(self, dimension: Dimension, names: list[str]) -> Iterator[tuple[str, Values]]:
        """For records with any of these names, in each table that may have them."""
        if dimension is Dimension.HOST:
            moments = {"runs": _LAST_MOMENT}
        else:
            moments = {"daily": "day", "(SELECT * FROM runs WHERE ended_at IS NULL)": _LAST_MOMENT}
        if dimension in OF_PEOPLE or column_of(dimension) in Figure._fields:
            moments["figures"] = "starts_at"
        for table, moment in moments.items():
            values, whole_runs = Values(), table == "runs"
            column = "hosts" if whole_runs else "unit_path" if dimension is Dimension.UNIT else column_of(dimension)
            clauses = [
                self._matches(clause, values, whole_runs) for clause in [(dimension, names), *self._callers_limits]
            ]
            sql = f"""SELECT {column} FROM {self.named(table, moment, values)} AS source
                WHERE {values.any_of("cluster", self.clusters)} AND {" AND ".join(clauses)} LIMIT {50 * len(names)}"""
            yield sql, values

    def _listed(self, dimension: Dimension, name: str) -> bool:
        people = self._query.people
        return name in people.persons if dimension is Dimension.PERSON else unit_key(name) in people.unit_keys


def _never_seen(dimension: Dimension, names: Iterable[str]) -> AnswerWarning:
    message = f"No record has the {dimension.lower()} {listed(sorted(names), quoted)}. Check the spelling."
    return warning(WarningCode.UNKNOWN_VALUE, message)


def check_name_count(count: int) -> None:
    if count > limits.FILTER_NAMES.value:
        message = (
            f"The filter has over {limits.FILTER_NAMES.value:,} names (filterNames). Split it into several questions."
        )
        raise Problem(Code.LIMIT_EXCEEDED, message)


def checked_text(argument: str, text: str) -> str:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise Problem(Code.INVALID_ARGUMENT, f"{argument} holds a character that no name can have: {quoted(text)}.")
    return text
