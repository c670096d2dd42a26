"""Resource use of all clusters, in one shape."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ..model.dimensions import Dimension
from ..model.errors import Code, Problem
from ..model.questions import Page, WarningCode
from ..model.schedulers import Origin
from ..model.time import clock
from ..model.time.intervals import TimeRange
from ..store.rollup.slices import LACKS, UNCOUNTED_GPUS
from .answers import UsageReport, UsageRow
from .doubts.warnings import warnings_by_owner
from .query.aggregate import Cell, Figures, Keys
from .query.answers import AnswerWarning, dimension_values, distinct, warning
from .query.context import QueryContext
from .query.dimensions import checked_grouping
from .query.measures import CAPACITY, NOTHING, Sums
from .query.owners import Owners, names_of
from .query.paging import Pager, SortableKeys, check_size, sortable
from .usage_basis import Basis, Group, Question

__all__ = ["Question", "usage", "usage_by_owner"]

_Place = tuple[int, bool, bool, float, SortableKeys]


def usage(query: QueryContext, question: Question, measures: Sequence[str], page: Page) -> UsageReport:
    [(_, report)] = usage_by_owner(query, question, measures, page, None)
    return report


def usage_by_owner(
    query: QueryContext, question: Question, measures: Sequence[str], page: Page, owners: Owners | None
) -> Iterator[tuple[str, UsageReport]]:
    """Each owner's answer is that of the question with a filter for that owner."""
    if question.top is not None and question.top < 1:
        raise Problem(Code.INVALID_ARGUMENT, "top must be 1 or more. Leave it out to get every group.")
    checked_grouping(question.group_by)
    pager = Pager(page, question, _Place)
    basis = Basis(query, question, measures, owners)
    if owners and not basis.plan.serves_each_owner:
        for owner in owners.one_by_one():
            yield from usage_by_owner(query, question, measures, page, owner)
        return
    reports = {owner: _Report(basis) for owner in names_of(owners)}
    top = None
    if question.top and question.group_by:
        ranked = basis.over_whole_span()
        top = {owner: report.largest(ranked[owner].cells, question.top) for owner, report in reports.items()}
    figures = basis.figures(top, pager)
    warnings = warnings_by_owner(basis.plan, CAPACITY in basis.sums)
    unknown = basis.plan.row_filter.unknown_owners(owner for owner in reports if figures[owner].total is None)
    for owner, report in reports.items():
        counts = basis.counts.get(owner, []) if figures[owner].total else []
        of_rules = distinct(each for count in counts for each in count.warnings())
        yield owner, report.answer(figures[owner], pager, [*unknown[owner], *warnings[owner], *of_rules])


class _Report:
    """One owner's rows."""

    def __init__(self, basis: Basis) -> None:
        self._basis, self._query, self._question, self.plan = basis, basis.query, basis.question, basis.plan
        # The clusters of the groups that `top` leaves out.
        self._folded = frozenset[str]()

    def answer(self, figures: Figures, pager: Pager, warnings: list[AnswerWarning]) -> UsageReport:
        (cells, total), question, plan = figures, self._question, self.plan
        placed = ((self.place(cell, sums), cell) for cell, sums in self._query.deadline.watching(cells.items()))
        groups = self.groups_to_fill(cells)
        empty = self.empty_cells(cells, groups, max(0, pager.after[0]) if pager.after else 0)
        shown, cursor = pager.page(placed, tuple, empty, basis=(plan.span and plan.span[0], groups))
        names = ["start", "end", *map(str.lower, question.group_by), *(["other"] if question.top else [])]
        total_row = self._row(total, (0, False, ()), plan.span, {})
        return UsageReport(
            rows=(self.row(cell, cells.get(cell)) for cell in shown),
            columns=[*names, *(measure.name for measure in self._basis.measures)],
            total=total_row,
            next=cursor,
            origins=[origin for origin in Origin if any(s.origin is origin and s.answers for s in plan.sources)],
            warnings=[*warnings, *self._partial_measures(total, total_row)],
        )

    def groups_to_fill(self, cells: Collection[Cell]) -> list[Group]:
        """Those that get a row in every bucket."""
        question = self._question
        if not question.interval or (question.group_by and not question.fill):
            return []
        groups: set[Group] = {(False, ())}
        if question.group_by:
            groups = self._basis.all_groups or {(other, keys) for _, other, keys in cells}
        check_size(len(groups) * len(self.plan.buckets))
        return sorted(groups, key=repr)

    def empty_cells(self, cells: Collection[Cell], groups: list[Group], first: int) -> Iterator[tuple[_Place, Cell]]:
        """In order, and a bucket at a time, as there may be far more of them than a page holds."""
        for bucket in range(first, len(self.plan.buckets) if groups else 0):
            self._query.deadline.check()
            empty = (cell for other, keys in groups if (cell := (bucket, other, keys)) not in cells)
            yield from sorted((self.place(cell, None), cell) for cell in empty)

    def largest(self, groups: dict[Cell, Sums], count: int) -> list[Keys]:
        def rank(cell: Cell) -> tuple[object, ...]:
            self._query.deadline.check()
            value = self._basis.ranking.value(self._completed(groups[cell], cell, self.plan.span))
            return value is None, -(value or 0), sortable(cell[2])

        ranked = [cell[2] for cell in sorted(groups, key=rank)]
        self._folded = frozenset(
            name for keys in self._query.deadline.watching(ranked[count:]) for name in self._clusters_of(keys)
        )
        return ranked[:count]

    def _clusters_of(self, keys: Keys) -> frozenset[str]:
        named = dict(zip(self._question.group_by, keys, strict=False))
        return frozenset(
            name
            for name in self.plan.covered
            if named.get(Dimension.CLUSTER, name) == name
            and named.get(Dimension.SCHEDULER) in (None, self._query.clusters[name])
        )

    def _completed(self, sums: Sums | None, cell: Cell, time: TimeRange | None) -> Sums:
        if time is None or (sums is not None and CAPACITY not in self._basis.sums):
            return sums or {}
        covered, capacity = self._basis.watched(self._folded if cell[1] else self._clusters_of(cell[2]), time)
        if sums is None:
            sums = {**NOTHING, **self._basis.free} if covered else {}
        return {**sums, CAPACITY: capacity}

    def place(self, cell: Cell, sums: Sums | None) -> _Place:
        value = self._basis.ranking.value(self._completed(sums, cell, self.plan.buckets[cell[0]])) if cell[2] else None
        signed = float(value or 0) * (1 if self._question.ascending else -1)
        return cell[0], cell[1], value is None, signed, sortable(cell[2])

    def row(self, cell: Cell, sums: Sums | None) -> UsageRow:
        return self._row(sums, cell, self.plan.buckets[cell[0]], dimension_values(self._question.group_by, cell[2]))

    def _row(self, sums: Sums | None, cell: Cell, time: TimeRange | None, names: dict[str, Any]) -> UsageRow:
        sums = self._completed(sums, cell, time)
        since, until = time or (self.plan.bounds.since, self.plan.bounds.until)
        start, end = clock.local_or_none(since, self.plan.zone), clock.local_or_none(until, self.plan.zone)
        figures: dict[str, Any] = {measure.name: measure.value(sums) for measure in self._basis.measures}
        return UsageRow(start=start, end=end, keys=list(cell[2]), other=cell[1], **names, **figures)

    def _partial_measures(self, total: Sums | None, figures: UsageRow) -> Iterator[AnswerWarning]:
        for measure in self._basis.measures:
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
