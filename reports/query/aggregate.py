"""Adds up a plan's facts by bucket and group."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ...model import limits
from ...model.dimensions import Dimension
from ...model.time.intervals import TimeRange
from ...store.engines.engine import Row, Values
from .dimensions import column_of
from .facts import Shape, facts
from .measures import AGGREGATES, PERCENTILES, SIZED, Sums
from .owners import NOBODY, by_owner, check_nested_size, names_of
from .paging import ELSEWHERE, check_size, in_window
from .percentiles import percentiles
from .plan import Plan

Keys = tuple[str | None, ...]
# A row's bucket, whether it folds the groups below the top, and its keys.
Cell = tuple[int, bool, Keys]


class Figures(NamedTuple):
    """The sums of each cell that has a record, and of them all."""

    cells: dict[Cell, Sums]
    total: Sums | None


class Aggregation:
    def __init__(
        self,
        plan: Plan,
        group_by: tuple[Dimension, ...],
        buckets: Sequence[TimeRange],
        top: Mapping[str, list[Keys]] | None = None,
        window: range | None = None,
    ) -> None:
        """`top` has, for each owner, the groups that are not folded."""
        self.plan, self._group_by, self._buckets, self._top = plan, group_by, buckets, top
        self._window = window
        # The columns that make a Cell.
        self.columns = ["cell_bucket", "other", *(f"key{index}" for index in range(len(group_by)))]

    def source(
        self,
        values: Values,
        sums: Collection[str],
        edges: Collection[int] = (),
        of_runs: Mapping[str, str] | None = None,
    ) -> str | None:
        """SQL for the facts that count, with `owner_name`, `columns` and what these sums need. None for none."""
        plan, row_filter = self.plan, self.plan.row_filter
        amounts = dict.fromkeys(amount for name in sums for amount in AGGREGATES[name].amounts)
        sized = {resource: plan.sized_since(resource) for name, resource in SIZED.items() if name in sums}
        cuts = {*edges, *row_filter.changes, *(at for starts in sized.values() for at in starts.values())}
        shape = Shape(plan.columns, amounts, PERCENTILES in sums, cuts, of_runs or {})
        slices = facts(plan.query, plan.sources, self._buckets, shape, values)
        if slices is None:
            return None

        columns = [column_of(dimension) for dimension in self._group_by]
        named = row_filter.named(f"({slices})", "segment", values)
        source = f"""(SELECT time_slice.*, {row_filter.owner} AS owner_name
            FROM {named} AS time_slice {row_filter.owner_join(values)} WHERE {row_filter.condition(values)}) AS fact"""
        keys, other = columns, "bucket < 0"
        if self._top is not None:
            # No name is empty, so that can stand for null in a join on equality.
            kinds = ", ".join(f"top_{column} text" for column in columns)
            kept = [(owner, *(key or "" for key in group)) for owner, groups in self._top.items() for group in groups]
            table = values.table(f"top_owner text, {kinds}", kept)
            same = " AND ".join(f"coalesce({column}, '') = top_{column}" for column in columns)
            source += f" LEFT JOIN {table} AS largest ON top_owner = owner_name AND {same}"
            keys, other = [f"nullif(top_{column}, '')" for column in columns], f"top_{columns[0]} IS NULL"
        cell = [
            in_window(self._window, "bucket", str(ELSEWHERE)),
            in_window(self._window, other, "false"),
            *(in_window(self._window, key) for key in keys),
        ]
        numbered = ", ".join(f"{sql} AS {name}" for sql, name in zip(cell, self.columns, strict=True))
        for resource, starts in sized.items():
            known = [f"(cluster = {values.bind(name)} AND segment >= {at})" for name, at in starts.items()]
            numbered += f", {' OR '.join(known) or 'false'} AS has_known_{resource}"
        return f"(SELECT fact.*, {numbered} FROM {source}) AS keyed"

    def add_up(self, sums: Sequence[str]) -> Figures:
        """For a plan with no owners."""
        return self.figures_of(self.rows(sums), sums)[NOBODY]

    def rows(self, sums: Sequence[str], most_cells: int | None = None) -> list[Row]:
        """One for each cell, and one for each owner. Past `most_cells`, only enough to show that there are more."""
        values, owners = Values(), len(names_of(self.plan.row_filter.owners))
        if (source := self.source(values, [name for name in sums if name != PERCENTILES])) is None:
            return []
        group, limit = ", ".join(self.columns), limits.ROWS if owners == 1 else limits.NESTED_ROWS
        rows = self.plan.session.rows(
            f"""SELECT {", ".join(["owner_name", group, *(AGGREGATES[name].sql for name in sums)])} FROM {source}
            GROUP BY GROUPING SETS ((owner_name, {group}), (owner_name))
            LIMIT {(most_cells or limit.value) + owners + 1}""",
            values,
        )
        (check_size if owners == 1 else check_nested_size)(len(rows) - owners)
        if PERCENTILES in sums and len(rows) - owners <= (most_cells or limit.value):
            return self._with_percentiles(rows, sums.index(PERCENTILES))
        return rows

    def _with_percentiles(self, rows: list[Row], index: int) -> list[Row]:
        """They alone need the runs, so the other sums can come from the roll-ups."""
        values, width = Values(), 1 + len(self.columns)
        source = self.source(values, [PERCENTILES])
        found = percentiles(self.plan.session, source, self.columns, values) if source else {}
        return [(*row[: width + index], found.get(row[:width]), *row[width + index + 1 :]) for row in rows]

    def figures_of(self, rows: list[Row], sums: Sequence[str]) -> dict[str, Figures]:
        width, watching = len(self.columns), self.plan.query.deadline.watching
        owned, found = by_owner(watching(rows)), dict[str, Figures]()
        for owner in names_of(self.plan.row_filter.owners):
            cells: dict[Any, Sums] = {
                (row[0], row[1], row[2:width]): dict(zip(sums, row[width:], strict=True))
                for row in watching(owned[owner])
            }
            found[owner] = Figures(cells, cells.pop((None, None, (None,) * len(self._group_by)), None))
        return found

    def cells_in_buckets(self, sums: Sequence[str]) -> dict[int, int]:
        values = Values()
        cells = f"SELECT DISTINCT {', '.join(self.columns)} FROM {self.source(values, sums)}"
        return dict(self.plan.session.rows(f"SELECT cell_bucket, count(*) FROM ({cells}) AS cell GROUP BY 1", values))

    def groups(self, sums: Sequence[str]) -> set[tuple[bool, Keys]]:
        values = Values()
        distinct = f"SELECT DISTINCT {', '.join(self.columns[1:])} FROM {self.source(values, sums)}"
        return {(row[0], row[1:]) for row in self.plan.session.rows(distinct, values)}

    def names_by_owner(self) -> dict[str, list[str]]:
        """Of the one dimension that is grouped by, in order."""
        values = Values()
        source = self.source(values, ())
        sql = f"""SELECT DISTINCT owner_name, key0 FROM {source}
            WHERE key0 IS NOT NULL LIMIT {limits.NESTED_ROWS.value + 1}"""
        rows = self.plan.session.rows(sql, values) if source else []
        check_nested_size(len(rows))
        owned = by_owner(sorted(rows))
        return {owner: [name for (name,) in owned[owner]] for owner in names_of(self.plan.row_filter.owners)}
