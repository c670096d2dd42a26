"""Adds up a plan's facts by bucket and group."""

from collections.abc import Collection, Sequence

from ...model import limits
from ...model.dimensions import Dimension
from ...model.time.intervals import TimeRange
from ...store.engines.engine import Values
from .dimensions import column_of
from .facts import Shape, facts
from .measures import AGGREGATES, Sums
from .paging import check_size
from .plan import Plan

Keys = tuple[str | None, ...]
# A row's bucket, whether it folds the groups below the top, and its keys.
Cell = tuple[int, bool, Keys]


class Aggregation:
    def __init__(
        self, plan: Plan, group_by: tuple[Dimension, ...], buckets: Sequence[TimeRange], top: list[Keys] | None = None
    ) -> None:
        self.plan, self._group_by, self._buckets, self._top = plan, group_by, buckets, top
        # The columns that make a Cell.
        self.columns = ["bucket", "other", *(f"key{index}" for index in range(len(group_by)))]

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
        numbered = "".join(f", {key} AS key{index}" for index, key in enumerate(keys))
        return f"(SELECT fact.*, {other} AS other{numbered} FROM {source}) AS keyed"

    def add_up(self, sums: Sequence[str]) -> tuple[dict[Cell, Sums], Sums | None]:
        """The sums of each cell that has a record, and of them all."""
        values = Values()
        if (source := self.source(values, sums)) is None:
            return {}, None
        group, width = ", ".join(self.columns), len(self.columns)
        rows = self.plan.session.rows(
            f"""SELECT {", ".join([group, "count(*)", *(AGGREGATES[name].sql for name in sums)])} FROM {source}
            GROUP BY GROUPING SETS (({group}), ()) LIMIT {limits.ROWS.value + 2}""",
            values,
        )
        check_size(len(rows) - 1)
        cells = {
            (row[0], row[1], row[2:width]): dict(zip(sums, row[width + 1 :], strict=True)) for row in rows if row[width]
        }
        total = cells.pop((None, None, (None,) * len(self._group_by)), None)
        return dict(cells), total
