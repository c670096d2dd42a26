"""Resource use of all clusters, in one shape."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ..model.dimensions import Dimension
from ..model.enums import Interval
from ..model.errors import Code, Problem
from ..model.questions import Filter, Page, WarningCode
from ..model.schedulers import Origin
from ..model.time import clock
from ..model.time.intervals import TimeRange, clipped, length
from ..model.time.spans import Span
from ..store.rollup.slices import LACKS, UNCOUNTED_GPUS
from .answers import UsageReport, UsageRow
from .billing.charges import Charges, priced_by
from .doubts.warnings import plan_warnings
from .query.aggregate import Aggregation, Cell, Keys
from .query.answers import AnswerWarning, dimension_values, warning
from .query.context import QueryContext
from .query.dimensions import checked_grouping
from .query.filters import RowFilter
from .query.measures import AGGREGATES, CAPACITY, COST, MEASURES, NOTHING, Sums
from .query.paging import Pager, SortableKeys, check_size, sortable
from .query.plan import Plan

_Place = tuple[int, bool, bool, float, SortableKeys]
# Whether it folds the groups below the top, and its keys.
_Group = tuple[bool, Keys]


@dataclass(frozen=True)
class Question:
    during: Span = field(default_factory=Span)
    interval: Interval | None = None
    group_by: tuple[Dimension, ...] = ()
    where: Filter = field(default_factory=Filter)
    order_by: str = "core_hours"
    ascending: bool = False
    fill: bool = False
    top: int | None = None
    origin: Origin | None = None
    unit_depth: int | None = None


def usage(query: QueryContext, question: Question, measures: Sequence[str], page: Page) -> UsageReport:
    if question.top is not None and question.top < 1:
        raise Problem(Code.INVALID_ARGUMENT, "top must be 1 or more. Leave it out to get every group.")
    checked_grouping(question.group_by)
    pager = Pager(page, question, _Place)
    report = _Report(query, question, measures)
    cells, total = report.cells(pager)

    placed = ((report.place(cell, sums), cell) for cell, sums in query.deadline.watching(cells.items()))
    groups, span = report.groups_to_fill(cells), report.plan.span
    empty = report.empty_cells(cells, groups, max(0, pager.after[0]) if pager.after else 0)
    shown, cursor = pager.page(placed, tuple, empty, basis=(span and span[0], groups))
    return UsageReport(
        rows=(report.row(cell, cells.get(cell)) for cell in shown),
        columns=[
            "start",
            "end",
            *map(str.lower, question.group_by),
            *(["other"] if question.top else []),
            *measures,
        ],
        total=report.total(total),
        next=cursor,
        origins=[origin for origin in Origin if any(s.origin is origin and s.answers for s in report.plan.sources)],
        warnings=list(report.warnings(total)),
    )


def _stored(sums: Sequence[str]) -> list[str]:
    """Those that the database works out."""
    return [name for name in sums if name in AGGREGATES]


class _Report:
    def __init__(self, query: QueryContext, question: Question, measures: Sequence[str]) -> None:
        self._query, self._question = query, question
        self._measures = [MEASURES[name] for name in measures]
        self._ranking = MEASURES[question.order_by]
        needed = [*self._measures, *([self._ranking] if question.group_by else [])]
        self._sums = list(dict.fromkeys(["lacking", *(name for measure in needed for name in measure.sums)]))
        row_filter = RowFilter(query, question.where, question.group_by, question.unit_depth)
        wanted = [
            *question.group_by,
            *([Dimension.USER] if "users" in self._sums else []),
            *(priced_by(query, row_filter.clusters) if COST in self._sums else []),
        ]
        origins = [question.origin] if question.origin else list(Origin)
        self.plan = Plan(query, row_filter, query.bounds(question.during), question.interval, wanted, origins)
        self._charges: Charges | None = None
        # The cost of using nothing.
        self._free = 0 if query.settings.rates else None
        self._watched = cache(self._watch)
        # The clusters of the groups that `top` leaves out.
        self._folded = frozenset[str]()
        # Where the cells are those of one page, and so do not show all groups.
        self._all_groups: set[_Group] | None = None

    def cells(self, pager: Pager) -> tuple[dict[Cell, Sums], Sums | None]:
        """The sums of the total, and of each row that has a record: of all, or of enough for the page."""
        question, buckets = self._question, self.plan.buckets
        top = self._largest(question.top) if question.top and question.group_by else None
        whole, stored = Aggregation(self.plan, question.group_by, buckets, top), _stored(self._sums)
        if pager.size is None or len(buckets) < 2:
            return self._add_up(whole, self._sums)
        rows = whole.rows(stored, pager.rows_worth_reading)
        if len(rows) <= pager.rows_worth_reading + 1:
            return self._priced(whole, self._sums, *whole.cells_of(rows, stored))

        window = pager.window(whole.cells_in_buckets(stored))
        self._all_groups = whole.groups(stored) if question.fill else None
        cells, total = self._add_up(Aggregation(self.plan, question.group_by, buckets, top, window), self._sums)
        return {cell: sums for cell, sums in cells.items() if cell[0] in window}, total

    def groups_to_fill(self, cells: Collection[Cell]) -> list[_Group]:
        """Those that get a row in every bucket."""
        question = self._question
        if not question.interval or (question.group_by and not question.fill):
            return []
        groups: set[_Group] = {(False, ())}
        if question.group_by:
            groups = self._all_groups or {(other, keys) for _, other, keys in cells}
        check_size(len(groups) * len(self.plan.buckets))
        return sorted(groups, key=repr)

    def empty_cells(self, cells: Collection[Cell], groups: list[_Group], first: int) -> Iterator[tuple[_Place, Cell]]:
        """In order, and a bucket at a time, as there may be far more of them than a page holds."""
        for bucket in range(first, len(self.plan.buckets)):
            self._query.deadline.check()
            empty = (cell for other, keys in groups if (cell := (bucket, other, keys)) not in cells)
            yield from sorted((self.place(cell, None), cell) for cell in empty)

    def _largest(self, count: int) -> list[Keys]:
        span = self.plan.span
        whole_span = Aggregation(self.plan, self._question.group_by, [span] if span else [])
        groups, _ = self._add_up(whole_span, ["lacking", *self._ranking.sums])

        def rank(cell: Cell) -> tuple[object, ...]:
            self._query.deadline.check()
            value = self._ranking.value(self._completed(groups[cell], cell, span))
            return value is None, -(value or 0), sortable(cell[2])

        ranked = [cell[2] for cell in sorted(groups, key=rank)]
        self._folded = frozenset(
            name for keys in self._query.deadline.watching(ranked[count:]) for name in self._clusters_of(keys)
        )
        return ranked[:count]

    def _add_up(self, aggregation: Aggregation, sums: Sequence[str]) -> tuple[dict[Cell, Sums], Sums | None]:
        return self._priced(aggregation, sums, *aggregation.add_up(_stored(sums)))

    def _priced(
        self, aggregation: Aggregation, sums: Sequence[str], cells: dict[Cell, Sums], total: Sums | None
    ) -> tuple[dict[Cell, Sums], Sums | None]:
        if COST in sums and total:
            self._charges = Charges(aggregation)
            costs = self._charges.costs()
            priced = [cost for cost in costs.values() if cost is not None]
            watching = self._query.deadline.watching
            cells = {cell: {**own, COST: costs.get(cell, self._free)} for cell, own in watching(cells.items())}
            total = {**total, COST: sum(watching(priced)) if priced else None if costs else self._free}
        return cells, total

    def _clusters_of(self, keys: Keys) -> frozenset[str]:
        named = dict(zip(self._question.group_by, keys, strict=False))
        return frozenset(
            name
            for name in self.plan.covered
            if named.get(Dimension.CLUSTER, name) == name
            and named.get(Dimension.SCHEDULER) in (None, self._query.clusters[name])
        )

    def _watch(self, names: frozenset[str], time: TimeRange) -> tuple[bool, int | None]:
        """Whether any of a row's clusters was covered in its time, and their capacity then."""
        sized = [
            cores * length(parts)
            for name in (names if CAPACITY in self._sums else ())
            for covered, cores in self.plan.capacities[name]
            if (parts := clipped(covered, *time))
        ]
        return any(clipped(self.plan.covered[name], *time) for name in names), sum(sized) if sized else None

    def _completed(self, sums: Sums | None, cell: Cell, time: TimeRange | None) -> Sums:
        if time is None or (sums is not None and CAPACITY not in self._sums):
            return sums or {}
        covered, capacity = self._watched(self._folded if cell[1] else self._clusters_of(cell[2]), time)
        if sums is None:
            sums = {**NOTHING, COST: self._free} if covered else {}
        return {**sums, CAPACITY: capacity}

    def place(self, cell: Cell, sums: Sums | None) -> _Place:
        value = self._ranking.value(self._completed(sums, cell, self.plan.buckets[cell[0]])) if cell[2] else None
        signed = float(value or 0) * (1 if self._question.ascending else -1)
        return cell[0], cell[1], value is None, signed, sortable(cell[2])

    def row(self, cell: Cell, sums: Sums | None) -> UsageRow:
        return self._row(sums, cell, self.plan.buckets[cell[0]], dimension_values(self._question.group_by, cell[2]))

    def total(self, sums: Sums | None) -> UsageRow:
        return self._row(sums, (0, False, ()), self.plan.span, {})

    def _row(self, sums: Sums | None, cell: Cell, time: TimeRange | None, names: dict[str, Any]) -> UsageRow:
        sums = self._completed(sums, cell, time)
        since, until = time or (self.plan.bounds.since, self.plan.bounds.until)
        start, end = clock.local_or_none(since, self.plan.zone), clock.local_or_none(until, self.plan.zone)
        figures: dict[str, Any] = {measure.name: measure.value(sums) for measure in self._measures}
        return UsageRow(start=start, end=end, keys=list(cell[2]), other=cell[1], **names, **figures)

    def warnings(self, total: Sums | None) -> Iterator[AnswerWarning]:
        yield from plan_warnings(self.plan, CAPACITY in self._sums)
        yield from self._charges.warnings() if self._charges else ()
        figures = self.total(total)
        for measure in self._measures:
            is_lacking = total and measure.lacks and total["lacking"] & LACKS[measure.lacks]
            if total and measure.lacks == "gpu_ms" and total["lacking"] & UNCOUNTED_GPUS:
                yield warning(
                    WarningCode.PARTIAL_MEASURE,
                    f"Some runs held GPUs and do not show how many, so {measure.public_name} leaves them out. "
                    "For Slurm's shards, set the cluster's shards_per_gpu, and import the records again. "
                    "For Moab's event log, import Torque's log too.",
                )
            elif is_lacking and getattr(figures, measure.name) is not None:
                yield warning(
                    WarningCode.PARTIAL_MEASURE,
                    f"Only some records carry {measure.public_name}, so it covers those alone. "
                    "Group by cluster to see which have none.",
                )
