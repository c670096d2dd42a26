"""An aggregation's use, added up by the database as far as it shares a price."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from ...model import limits
from ...model.dimensions import Dimension
from ...model.settings import formulas
from ...model.settings.prices import CORES, RESOURCES, UNITS, PriceList, Resource, Tariff, Use, field_of
from ...store.engines.engine import Row, Values
from ...store.rollup.slices import LACKS
from ..query.aggregate import Aggregation, Cell
from ..query.context import QueryContext
from ..query.owners import names_of
from ..query.paging import check_size
from . import sizes

# A rule for another name may bear on these: one above it, or one of its parts.
_NEVER_FOLDED = (Dimension.QUEUE, Dimension.UNIT, Dimension.GPU_MODEL)


class Used(NamedTuple):
    cell: Cell
    use: Use
    tariff: Tariff
    lacking: int
    amounts: Mapping[Resource, int]
    # The run time of each size of run that held anything. A size is a value for each of `size_columns`.
    size_columns: tuple[str, ...]
    sizes: list[tuple[tuple[int | None, ...], int]]


def priced_by(query: QueryContext, clusters: Collection[str] | None = None) -> list[Dimension]:
    """The dimensions that the rules name. A plan must want those of its clusters, and its filter know of them all."""
    return query.prices.dimensions(query.clusters if clusters is None else clusters)


def use_by_owner(aggregation: Aggregation, named: Collection[Dimension] = ()) -> dict[str, list[Used]]:
    """Each `Use` has the names that its price depends on, and those of the `named` dimensions."""
    plan, prices, values = aggregation.plan, aggregation.plan.query.prices, Values()
    clusters, owned = plan.row_filter.clusters, {owner: list[Used]() for owner in names_of(plan.row_filter.owners)}
    size, nodes = size_columns(prices, clusters), node_columns(prices, clusters)
    of_runs = {f"run_{name}": sql for name, sql in (size | nodes).items()}
    amounts = [resource.amount for resource in RESOURCES]
    if (source := aggregation.source(values, ["lacking", *amounts], prices.changes, of_runs)) is None:
        return owned

    names = name_columns(prices, prices.dimensions(clusters), named, values) | {name: f"run_{name}" for name in nodes}
    group = ["owner_name", *aggregation.columns, era_of("segment", prices.changes), *names.values()]
    group += [f"run_{name}" for name in size]
    rows = plan.session.rows(
        f"""SELECT {", ".join(group)}, bit_or(lacking), {", ".join(f"sum({name})" for name in amounts)}
        FROM {source} GROUP BY {", ".join(str(place + 1) for place in range(len(group)))}
        LIMIT {limits.ROWS.value + 1}""",
        values,
    )
    check_size(len(rows))

    era_at = 1 + len(aggregation.columns)
    size_at, sums_at = era_at + 1 + len(names), len(group)
    alike: dict[Row, list[Row]] = defaultdict(list)
    for row in rows:
        alike[row[:size_at]].append(row)
    tariffs: dict[Row, tuple[Use, Tariff]] = {}
    for head, same in plan.query.deadline.watching(alike.items()):
        if (kind := head[era_at:]) not in tariffs:
            use = Use(**dict(zip(names, kind[1:], strict=True)))
            tariffs[kind] = use, prices.tariff(use, kind[0])
        lacking, *columns = zip(*(row[sums_at:] for row in same), strict=True)
        by_resource = dict(zip(RESOURCES, columns, strict=True))
        sums = {resource: int(sum(filter(None, column))) for resource, column in by_resource.items()}
        sized = [
            (row[size_at:sums_at], int(wall_ms or 0))
            for row, wall_ms, core_ms in zip(same, by_resource[UNITS], by_resource[CORES], strict=True)
            if wall_ms or core_ms or row[sums_at] & LACKS[CORES.amount]
        ]
        cell = head[1], head[2], head[3:era_at]
        owned[head[0]].append(Used(cell, *tariffs[kind], reduce(int.__or__, lacking), sums, tuple(size), sized))
    return owned


def name_columns(
    prices: PriceList, priced: Collection[Dimension], named: Collection[Dimension], values: Values
) -> dict[str, str]:
    """SQL for fields of `Use`. Names that no rule has are folded into one."""
    columns = {"cluster": "cluster"}
    for dimension in dict.fromkeys((*priced, *named)):
        column = field_of(dimension)
        if dimension in named or dimension in _NEVER_FOLDED:
            columns[column] = column
        else:
            names = sorted(prices.names(dimension) | prices.names_in_factors(dimension))
            columns[column] = f"CASE WHEN {values.any_of(column, names)} THEN {column} END"
    return columns


def size_columns(prices: PriceList, clusters: Collection[str]) -> dict[str, str]:
    written = [formulas.parse(rate.service_units) for rate in prices.of_clusters(clusters) if rate.service_units]
    return sizes.columns({name for formula in written for name in formula.names}) if written else {}


def node_columns(prices: PriceList, clusters: Collection[str]) -> dict[str, str]:
    """A run's nodes, as the largest `min_nodes` that it reaches."""
    steps = {factor.where.min_nodes for factor, _ in prices.factors_of(clusters) if factor.where.min_nodes}
    return {"nodes": era_of("nodes", sorted({0, *steps}))} if steps else {}


def era_of(column: str, starts: Sequence[int]) -> str:
    """SQL for the last of some sorted numbers that a column reaches."""
    return f"CASE {' '.join(f'WHEN {column} >= {start} THEN {start}' for start in reversed(starts))} END"
