"""Adds up a plan's facts by bucket and group."""

from collections.abc import Collection, Sequence
from typing import Any

from ...model import limits
from ...model.dimensions import Dimension
from ...model.time.intervals import TimeRange
from ...store.engines.engine import Row, Values
from .dimensions import column_of
from .facts import Shape, facts
from .measures import AGGREGATES, Sums
from .paging import ELSEWHERE, check_size, in_window
from .plan import Plan

Keys = tuple[str | None, ...]
# A row's bucket, whether it folds the groups below the top, and its keys.
Cell = tuple[int, bool, Keys]


class Aggregation:
    def __init__(
        self,
        plan: Plan,
        group_by: tuple[Dimension, ...],
        buckets: Sequence[TimeRange],
        top: list[Keys] | None = None,
        window: range | None = None,
    ) -> None:
        self.plan, self._group_by, self._buckets, self._top = plan, group_by, buckets, top
        self._window = window
        # The columns that make a Cell.
        self.columns = ["cell_bucket", "other", *(f"key{index}" for index in range(len(group_by)))]

    def source(self, values: Values, sums: Collection[str], edges: Collection[int] = ()) -> str | None:
        """SQL for the facts that count, with `columns` and what these sums need. None if there are none."""
        plan, row_filter = self.plan, self.plan.row_filter
        amounts = dict.fromkeys(amount for name in sums for amount in AGGREGATES[name].amounts)
        shape = Shape(plan.columns, amounts, "percentiles" in sums, {*edges, *row_filter.changes})
        sized = {name: plan.sized(name) for name in plan.covered} if "sized_core_ms" in sums else {}
        slices = facts(plan.query, plan.sources, self._buckets, sized, shape, values)
        if slices is None:
            return None

        columns = [column_of(dimension) for dimension in self._group_by]
        named = row_filter.named(f"({slices})", "segment", values)
        source = f"(SELECT * FROM {named} AS time_slice WHERE {row_filter.condition(values)}) AS fact"
        keys, other = columns, "bucket < 0"
        if self._top is not None:
            # No name is empty, so that can stand for null in a join on equality.
            kinds = ", ".join(f"top_{column} text" for column in columns)
            table = values.table(kinds, [tuple(key or "" for key in group) for group in self._top])
            same = " AND ".join(f"coalesce({column}, '') = top_{column}" for column in columns)
            source += f" LEFT JOIN {table} AS largest ON {same}"
            keys, other = [f"nullif(top_{column}, '')" for column in columns], f"top_{columns[0]} IS NULL"
        cell = [
            in_window(self._window, "bucket", str(ELSEWHERE)),
            in_window(self._window, other, "false"),
            *(in_window(self._window, key) for key in keys),
        ]
        numbered = ", ".join(f"{sql} AS {name}" for sql, name in zip(cell, self.columns, strict=True))
        return f"(SELECT fact.*, {numbered} FROM {source}) AS keyed"

    def add_up(self, sums: Sequence[str]) -> tuple[dict[Cell, Sums], Sums | None]:
        """The sums of each cell that has a record, and of them all."""
        rows = self.rows(sums, limits.ROWS.value)
        check_size(len(rows) - 1)
        return self.cells_of(rows, sums)

    def rows(self, sums: Sequence[str], most_cells: int) -> list[Row]:
        """One more than the cells. With too many cells, only enough to show that."""
        values = Values()
        if (source := self.source(values, sums)) is None:
            return []
        group = ", ".join(self.columns)
        return self.plan.session.rows(
            f"""SELECT {", ".join([group, "count(*)", *(AGGREGATES[name].sql for name in sums)])} FROM {source}
            GROUP BY GROUPING SETS (({group}), ()) LIMIT {most_cells + 2}""",
            values,
        )

    def cells_of(self, rows: list[Row], sums: Sequence[str]) -> tuple[dict[Cell, Sums], Sums | None]:
        width = len(self.columns)
        cells: dict[Any, Sums] = {
            (row[0], row[1], row[2:width]): dict(zip(sums, row[width + 1 :], strict=True))
            for row in self.plan.query.deadline.watching(rows)
            if row[width]
        }
        return cells, cells.pop((None, None, (None,) * len(self._group_by)), None)

    def cells_in_buckets(self, sums: Sequence[str]) -> dict[int, int]:
        values = Values()
        cells = f"SELECT DISTINCT {', '.join(self.columns)} FROM {self.source(values, sums)}"
        return dict(self.plan.session.rows(f"SELECT cell_bucket, count(*) FROM ({cells}) AS cell GROUP BY 1", values))

    def groups(self, sums: Sequence[str]) -> set[tuple[bool, Keys]]:
        values = Values()
        distinct = f"SELECT DISTINCT {', '.join(self.columns[1:])} FROM {self.source(values, sums)}"
        return {(row[0], row[1:]) for row in self.plan.session.rows(distinct, values)}
