"""Which records a question is about. This is the one place where a caller's limits are applied to rows."""

from collections.abc import Sequence

from ..model.errors import Code, Problem, quoted
from ..model.questions import Caveat, Filter
from ..model.words import Dimension, Scheduler
from ..store.engine import Values
from .dimensions import column_of
from .reading import Answer, Reading, listed, warning

_OF_CLUSTERS = (Dimension.CLUSTER, Dimension.SCHEDULER)
_Clause = tuple[Dimension, Sequence[str]]


class Selection:
    def __init__(self, reading: Reading, where: Filter) -> None:
        self._reading = reading
        for dimension, names in (*where.only.items(), *where.excluded.items()):
            for name in names:
                checked_text(f"The filter {dimension.lower()}", name)
            if dimension is Dimension.CLUSTER:
                reading.check_clusters(names)
        self.clusters = [
            name
            for name, scheduler in reading.clusters.items()
            if all(
                value in where.only.get(dimension, (value,)) and value not in where.excluded.get(dimension, ())
                for dimension, value in zip(_OF_CLUSTERS, (name, scheduler), strict=True)
            )
        ]
        self._asked = [(d, names) for d, names in where.only.items() if d not in _OF_CLUSTERS]
        self._excluded = [(d, names) for d, names in where.excluded.items() if d not in _OF_CLUSTERS and names]
        limits = ((Dimension.USER, reading.caller.users), (Dimension.ACCOUNT, reading.caller.accounts))
        self._limits = [(dimension, names) for dimension, names in limits if names is not None]
        # A source must know these to give anything. An empty list matches nothing, which any source can say.
        self.required = {dimension for dimension, names in self._asked + self._limits if names}
        self.excluding = {dimension for dimension, _ in self._excluded}
        self.dimensions = {dimension for dimension, _ in self._asked + self._limits + self._excluded}

    def condition(self, values: Values, whole_runs: bool = False) -> str:
        """For pieces, which have one host each, or for whole runs."""
        parts = [values.any_of("cluster", self.clusters)]
        parts += [self._matches(clause, values, whole_runs) for clause in self._asked + self._limits]
        parts += [f"NOT coalesce({self._matches(clause, values, whole_runs)}, false)" for clause in self._excluded]
        for cluster in self.clusters:
            if skipped := self._reading.settings.cluster(cluster).skip_forwarded_to:
                forwarded = values.any_of("forwarded_to", skipped)
                parts.append(f"NOT coalesce(cluster = {values.bind(cluster)} AND {forwarded}, false)")
        return " AND ".join(parts)

    def _matches(self, clause: _Clause, values: Values, whole_runs: bool) -> str:
        dimension, names = clause
        if dimension is Dimension.HOST and whole_runs:
            return f"hosts && {values.bind(list(names))}::text[]"
        exact = values.any_of(column_of(dimension), names)
        nested = [name for name in self.clusters if self._reading.clusters[name] is Scheduler.YARN]
        if dimension is not Dimension.QUEUE or not nested or not names:
            return exact
        below = " OR ".join(f"starts_with(queue, {values.bind(name + '.')})" for name in names)
        return f"({exact} OR ({values.any_of('cluster', nested)} AND ({below})))"

    def unknown_values(self) -> list[Answer]:
        """A misspelt name would otherwise look like someone who used nothing."""
        found: list[Answer] = []
        for dimension, names in self._asked + self._excluded:
            if dimension is not Dimension.RESULT and (unseen := self._unseen(dimension, set(names))):
                self._reading.depends_on(self.clusters)
                message = f"No record has the {dimension.lower()} {listed(sorted(unseen), quoted)}. Check the spelling."
                found.append(warning(Caveat.UNKNOWN_VALUE, message))
        return found

    def _unseen(self, dimension: Dimension, names: set[str]) -> set[str]:
        sources = ["runs"] if dimension is Dimension.HOST else ["daily", "(SELECT * FROM runs WHERE ended_at IS NULL)"]
        for source in [*sources, "figures"]:
            listed_hosts = dimension is Dimension.HOST and source == "runs"
            column = "hosts" if listed_hosts else column_of(dimension)
            # Stopping at the first matches is far cheaper than listing all that there are.
            while names:
                values = Values()
                clauses = [
                    self._matches(clause, values, listed_hosts)
                    for clause in [(dimension, sorted(names)), *self._limits]
                ]
                rows = self._reading.session.rows(
                    f"""SELECT {column} FROM {source} AS source WHERE {values.any_of("cluster", self.clusters)}
                    AND {" AND ".join(clauses)} LIMIT {50 * len(names)}""",
                    values,
                )
                if not rows:
                    break
                for (seen,) in rows:
                    if dimension is Dimension.QUEUE:
                        names -= {seen[:index] for index, character in enumerate(seen) if character == "."}
                    names -= set(seen) if listed_hosts else {seen}
        return names


def checked_text(argument: str, text: str) -> str:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise Problem(Code.INVALID_ARGUMENT, f"{argument} holds a character that no name can have: {quoted(text)}.")
    return text
