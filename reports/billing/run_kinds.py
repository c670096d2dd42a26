"""Runs that are priced alike, so that a long list can be sorted by cost, and warned about, with no look at each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...model import limits
from ...model.dimensions import Dimension
from ...model.enums import Result
from ...model.records import Run
from ...model.schedulers import Origin
from ...model.settings.prices import CORES, NODES, RESOURCES, UNITS
from ...store.engines.engine import Session, Values
from ...store.rollup.slices import OVERDUE
from ..query.dimensions import OF_PEOPLE
from ..query.paging import check_size
from .job_costs import JobCosts
from .use import era_of, name_columns, node_columns, size_columns

_FIRST, _LAST = "coalesce(started_at, ended_at, seen_at)", "coalesce(ended_at, seen_at)"
_LISTS = ("hosts", "slots_through")
_PRICE_COLUMNS = {"billed": "boolean", "price": "float8"}


class _Column(NamedTuple):
    sql: str
    is_text: bool

    @property
    def key(self) -> str:
        """Never null, for a join on equality."""
        return f"coalesce({self.sql}, '')" if self.is_text else f"coalesce({self.sql}, -1)"


class RunKinds:
    def __init__(self, costs: JobCosts, clusters: list[str], session: Session, runs: str, values: Values) -> None:
        """`runs` is what follows FROM, with its conditions."""
        self._costs, self._values = costs, values
        self._columns = _columns(costs, clusters, values)
        keys = [column.key for column in self._columns.values()]
        keys += [f"coalesce(sign({resource.amount}), -1)" for resource in RESOURCES] + ["started_at IS NOT NULL"]
        sql = f"SELECT DISTINCT {', '.join(keys)} FROM {runs} AND NOT {OVERDUE} LIMIT {limits.ROWS.value + 1}"
        self._rows = session.rows(sql, values)
        check_size(len(self._rows))

    def examples(self) -> Iterator[tuple[str, Run]]:
        """A run of each kind, for each choice of amounts that some run of it has."""
        for row in self._rows:
            cluster, run = self._example(row[: len(self._columns)])
            *signs, has_started = row[len(self._columns) :]
            amounts: dict[str, Any] = {
                resource.amount: None if sign < 0 else int(sign)
                for resource, sign in zip(RESOURCES, signs, strict=True)
                if resource.amount not in self._columns
            }
            yield cluster, run._replace(**amounts, started_at=run.started_at if has_started else None)

    def cost_in_sql(self) -> tuple[str, str]:
        """A join that gives the runs their prices, and the cost."""
        kinds = {row[: len(self._columns)] for row in self._rows}
        rows = [(*kind, *self._prices(kind)) for kind in kinds]
        columns = [f"kind{i} {'text' if each.is_text else 'bigint'}" for i, each in enumerate(self._columns.values())]
        columns += [f"{name}{i} {kind}" for i in range(len(RESOURCES)) for name, kind in _PRICE_COLUMNS.items()]
        same = " AND ".join(f"{column.key} = kind{i}" for i, column in enumerate(self._columns.values()))
        join = f" LEFT JOIN {self._values.table(', '.join(columns), rows)} AS prices ON {same}"

        parts = [f"nullif({resource.amount}, 0) * price{i}" for i, resource in enumerate(RESOURCES)]
        gaps = [f"(billed{i} AND {resource.amount} > 0)" for i, resource in enumerate(RESOURCES)]
        gaps += [
            f"(billed{RESOURCES.index(resource)} AND {resource.amount} IS NULL AND started_at IS NOT NULL)"
            for resource in (CORES, NODES, UNITS)
        ]
        return (
            join,
            f"""CASE WHEN {OVERDUE} THEN NULL
            WHEN coalesce({", ".join(parts)}) IS NOT NULL THEN {" + ".join(f"coalesce({part}, 0)" for part in parts)}
            WHEN {" OR ".join(gaps)} THEN NULL ELSE 0 END""",
        )

    def _prices(self, kind: tuple[Any, ...]) -> Iterator[object]:
        """As _PRICE_COLUMNS, for each resource."""
        found = list(self._costs.unit_prices(*self._example(kind)))
        for resource in RESOURCES:
            own = [price for each, price in found if each is resource]
            known = [price for price in own if price is not None]
            yield from (bool(own), float(sum(known)) if known else None)

    def _example(self, kind: tuple[Any, ...]) -> tuple[str, Run]:
        fields = {name: None if key in ("", -1) else key for name, key in zip(self._columns, kind, strict=True)}
        for name, read in zip(_LISTS, (str, int), strict=True):
            if text := fields.get(name):
                fields[name] = tuple(map(read, text.split("\n")))
        cluster = fields.pop("cluster")
        ones: dict[str, Any] = {resource.amount: 1 for resource in RESOURCES}
        return str(cluster), Run(Origin.LSF_ACCT, "", 0, "", Result.UNKNOWN, seen_at=1)._replace(**ones | fields)


def _columns(costs: JobCosts, clusters: list[str], values: Values) -> dict[str, _Column]:
    """By the fields of a run."""
    prices, stored = costs.prices, [each for each in costs.dimensions if each not in {*OF_PEOPLE, Dimension.HOST}]
    texts = name_columns(prices, stored, (Dimension.USER, Dimension.ACCOUNT) if costs.by_people else (), values)
    if Dimension.HOST in costs.dimensions:
        texts |= {name: f"array_to_string({name}, chr(10))" for name in _LISTS}
    # A run that sees no change stands for all of its era. An era may start at 0, which is no time for a run.
    first, last = era_of(_FIRST, costs.changes), era_of(_LAST, costs.changes)
    times = {
        name: f"CASE WHEN {first} = {last} THEN {first} + 1 ELSE {own} END"
        for name, own in (("started_at", _FIRST), ("ended_at", _LAST))
    }
    numbers = size_columns(prices, clusters) | node_columns(prices, clusters) | times
    return {name: _Column(sql, name in texts) for name, sql in (texts | numbers).items()}
