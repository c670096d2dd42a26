"""Resource use of all clusters, in one shape."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ..model.dimensions import DURATIONS, Dimension
from ..model.errors import Code, Problem
from ..model.questions import Page, WarningCode
from ..model.schedulers import Origin
from ..model.time import clock
from ..model.time.comparison import Comparison, compared, paired
from ..model.time.intervals import TimeRange
from ..store.rollup.slices import LACKS, UNCOUNTED_GPUS
from .answers import PreviousUsage, UsageReport, UsageRow
from .doubts.warnings import warnings_by_owner
from .query.aggregate import Cell, Figures, Keys
from .query.answers import NOT_ASKED, AnswerWarning, dimension_values, distinct, warning
from .query.context import QueryContext
from .query.dimensions import checked_grouping
from .query.measures import NOTHING, Sums
from .query.owners import Owners, names_of
from .query.paging import Pager, SortableKeys, check_size, sortable
from .usage_basis import Basis, Group, Question

__all__ = ["Question", "usage", "usage_by_owner"]

_Place = tuple[int, bool, bool, float, SortableKeys]
_TOTAL: Cell = 0, False, ()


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
    bounds = query.bounds(question.during)
    basis = Basis(query, question, measures, owners, bounds)
    earlier_bounds = compared(bounds, question.compare, question.interval) if question.compare else None
    earlier = Basis(query, question, measures, owners, earlier_bounds) if earlier_bounds else None
    if owners and not all(each.plan.serves_each_owner for each in (basis, earlier) if each):
        for owner in owners.one_by_one():
            yield from usage_by_owner(query, question, measures, page, owner)
        return
    reports = {owner: _Report(basis) for owner in names_of(owners)}
    top = None
    if question.top and question.group_by:
        ranked = basis.over_whole_span()
        top = {owner: report.largest(ranked[owner].cells, question.top) for owner, report in reports.items()}
    found, found_earlier = _found(basis, top, pager), _found(earlier, top, pager) if earlier else None
    for owner, report in reports.items():
        figures, warnings = found[owner]
        if earlier and found_earlier:
            warnings += report.compare_with(earlier, *found_earlier[owner], warnings)
        yield owner, report.answer(figures, pager, warnings)


def _found(
    basis: Basis, top: dict[str, list[Keys]] | None, pager: Pager
) -> dict[str, tuple[Figures, list[AnswerWarning]]]:
    """For each owner."""
    figures, warnings = basis.figures(top, pager), warnings_by_owner(basis.plan)
    unknown = basis.plan.row_filter.unknown_owners(owner for owner, own in figures.items() if own.total is None)
    unsized = list(basis.capacities.warnings())

    def all_warnings(owner: str) -> list[AnswerWarning]:
        counts = basis.counts.get(owner, []) if figures[owner].total else []
        of_rules = distinct(each for count in counts for each in count.warnings())
        return [*unknown[owner], *warnings[owner], *unsized, *of_rules]

    return {owner: (own, all_warnings(owner)) for owner, own in figures.items()}


class _Report:
    """One owner's rows."""

    def __init__(self, basis: Basis) -> None:
        self._basis, self._query, self._question, self.plan = basis, basis.query, basis.question, basis.plan
        # The clusters of the groups that `top` leaves out.
        self._folded = frozenset[str]()
        self._earlier: tuple[_Report, Figures] | None = None
        self._pairs: dict[int, int] = {}
        self._is_ranked = bool(self._question.order_by) or set(DURATIONS).isdisjoint(self._question.group_by)
        queues = self._question.where.only.get(Dimension.QUEUE, ())
        self._only_queue = queues[0] if len(set(queues)) == 1 else None

    def compare_with(
        self, basis: Basis, figures: Figures, warnings: list[AnswerWarning], known: list[AnswerWarning]
    ) -> list[AnswerWarning]:
        """Gives the earlier span's warnings, beyond those that are known."""
        earlier = _Report(basis)
        earlier._folded = self._folded
        self._earlier, question = (earlier, figures), self._question
        comparison = question.compare or Comparison.PERIOD_BEFORE
        self._pairs = paired(self.plan.buckets, basis.plan.buckets, comparison, question.interval, self.plan.zone)
        total = earlier._figures(figures.total, _TOTAL, basis.plan.span)
        found = [*warnings, *earlier._partial_measures(figures.total, total)]
        return [
            warning(WarningCode[each.code], f"In the earlier span: {each.message}", each.cluster)
            for each in found
            if each.code != WarningCode.UNKNOWN_VALUE.name or each not in known
        ]

    def answer(self, figures: Figures, pager: Pager, warnings: list[AnswerWarning]) -> UsageReport:
        question, plan = self._question, self.plan
        # A group that has gone has a row too.
        places, before = {old: new for new, old in self._pairs.items()}, self._earlier[1].cells if self._earlier else ()
        gone = ((places[place], other, keys) for place, other, keys in before if place in places)
        cells: dict[Cell, Sums | None] = {**dict.fromkeys(gone), **figures.cells}
        placed = ((self.place(cell, sums), cell) for cell, sums in self._query.deadline.watching(cells.items()))
        groups = self.groups_to_fill(cells)
        empty = self.empty_cells(cells, groups, max(0, pager.after[0]) if pager.after else 0)
        shown, cursor = pager.page(placed, tuple, empty, basis=(plan.span and plan.span[0], groups))
        names = ["start", "end", *map(str.lower, question.group_by), *(["other"] if question.top else [])]
        measures = [measure.name for measure in self._basis.measures]
        earlier = [f"previous.{name}" for name in ("start", "end", *measures)] if self._earlier else []
        total = self._figures(figures.total, _TOTAL, plan.span)
        return UsageReport(
            rows=(self.row(cell, cells.get(cell)) for cell in shown),
            columns=[*names, *measures, *earlier],
            total=UsageRow(keys=[], other=False, **total, previous=self._previous(None)),
            next=cursor,
            origins=[origin for origin in Origin if any(s.origin is origin and s.answers for s in plan.sources)],
            warnings=[*warnings, *self._partial_measures(figures.total, total)],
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

    def _queue_of(self, cell: Cell) -> str | None:
        named = dict(zip(self._question.group_by, cell[2], strict=False))
        return (None if cell[1] else named.get(Dimension.QUEUE)) or self._only_queue

    def _completed(self, sums: Sums | None, cell: Cell, time: TimeRange | None) -> Sums:
        if time is None or (sums is not None and not self._basis.capacities.wanted):
            return sums or {}
        clusters = self._folded if cell[1] else self._clusters_of(cell[2])
        covered, capacities = self._basis.watched(clusters, self._queue_of(cell), time)
        if sums is None:
            sums = {**NOTHING, **self._basis.free} if covered else {}
        return {**sums, **capacities}

    def place(self, cell: Cell, sums: Sums | None) -> _Place:
        is_ranked = cell[2] and self._is_ranked
        value = (
            self._basis.ranking.value(self._completed(sums, cell, self.plan.buckets[cell[0]])) if is_ranked else None
        )
        signed = float(value or 0) * (1 if self._question.ascending else -1)
        return cell[0], cell[1], value is None, signed, sortable(cell[2])

    def row(self, cell: Cell, sums: Sums | None) -> UsageRow:
        names, figures = (
            dimension_values(self._question.group_by, cell[2]),
            self._figures(sums, cell, self.plan.buckets[cell[0]]),
        )
        return UsageRow(keys=list(cell[2]), other=cell[1], **names, **figures, previous=self._previous(cell))

    def _previous(self, cell: Cell | None) -> PreviousUsage | None:
        """Of a cell, or of the total."""
        if self._earlier is None:
            return NOT_ASKED
        report, (cells, total) = self._earlier
        if cell is None:
            return PreviousUsage(**report._figures(total, _TOTAL, report.plan.span))
        if cell[0] not in self._pairs:
            return None
        own = self._pairs[cell[0]], cell[1], cell[2]
        return PreviousUsage(**report._figures(cells.get(own), own, report.plan.buckets[own[0]]))

    def _figures(self, sums: Sums | None, cell: Cell, time: TimeRange | None) -> dict[str, Any]:
        """With its start and end."""
        sums = self._completed(sums, cell, time)
        since, until = time or (self.plan.bounds.since, self.plan.bounds.until)
        start, end = clock.local_or_none(since, self.plan.zone), clock.local_or_none(until, self.plan.zone)
        return {"start": start, "end": end, **{measure.name: measure.value(sums) for measure in self._basis.measures}}

    def _partial_measures(self, total: Sums | None, figures: dict[str, Any]) -> Iterator[AnswerWarning]:
        for measure in self._basis.measures:
            is_lacking = total and measure.lacks and total["lacking"] & LACKS[measure.lacks]
            if total and measure.lacks == "gpu_ms" and total["lacking"] & UNCOUNTED_GPUS:
                yield warning(
                    WarningCode.PARTIAL_MEASURE,
                    f"Some runs held GPUs and do not show how many, so {measure.public_name} leaves them out. "
                    "For Slurm's shards, set the cluster's shards_per_gpu, and import the records again. "
                    "For Grid Engine, do so with gpus_per_task. For Moab's event log, import Torque's log too.",
                )
            elif is_lacking and figures[measure.name] is not None:
                yield warning(
                    WarningCode.PARTIAL_MEASURE,
                    f"Only some records carry {measure.public_name}, so it covers those alone. "
                    "Group by cluster to see which have none.",
                )
