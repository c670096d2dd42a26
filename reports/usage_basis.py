"""What `usage` asks of the database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache

from ..model.dimensions import Dimension
from ..model.enums import Interval
from ..model.questions import Filter
from ..model.schedulers import Origin
from ..model.time.comparison import Comparison
from ..model.time.intervals import TimeRange, clipped
from ..model.time.spans import Bounds, Span
from ..store.engines.engine import Row
from .billing.charges import Charges, counted_as
from .billing.service_units import ServiceUnits
from .billing.use import priced_by, use_by_owner
from .query.aggregate import Aggregation, Cell, Figures, Keys
from .query.context import QueryContext
from .query.filters import RowFilter
from .query.measures import AGGREGATES, COST, MEASURES, SERVICE_UNITS
from .query.owners import Owners, names_of
from .query.paging import Pager
from .query.plan import Plan
from .usage_capacity import Capacities

# Whether it folds the groups below the top, and its keys.
Group = tuple[bool, Keys]


@dataclass(frozen=True)
class Question:
    during: Span = field(default_factory=Span)
    interval: Interval | None = None
    group_by: tuple[Dimension, ...] = ()
    where: Filter = field(default_factory=Filter)
    # None is by core-hours; but ranges of time come in their own order.
    order_by: str | None = None
    ascending: bool = False
    fill: bool = False
    top: int | None = None
    origin: Origin | None = None
    unit_depth: int | None = None
    compare: Comparison | None = None


def _stored(sums: Sequence[str]) -> list[str]:
    """Those that the database works out."""
    return [name for name in sums if name in AGGREGATES]


class Basis:
    """What the database is asked, once for all owners."""

    def __init__(
        self, query: QueryContext, question: Question, measures: Sequence[str], owners: Owners | None, bounds: Bounds
    ) -> None:
        self.query, self.question = query, question
        self.measures = [MEASURES[name] for name in measures]
        self.ranking = MEASURES[question.order_by or "core_hours"]
        needed = [*self.measures, *([self.ranking] if question.group_by else [])]
        self.sums = list(dict.fromkeys(["lacking", *(name for measure in needed for name in measure.sums)]))
        is_priced = COST in self.sums or SERVICE_UNITS in self.sums
        named = [*question.group_by, *(priced_by(query) if is_priced else [])]
        row_filter = RowFilter(query, question.where, named, question.unit_depth, owners)
        wanted = [
            *question.group_by,
            *([Dimension.USER] if "users" in self.sums else []),
            *(priced_by(query, row_filter.clusters) if is_priced else []),
        ]
        origins = [question.origin] if question.origin else list(Origin)
        self.plan = Plan(query, row_filter, bounds, question.interval, wanted, origins)
        # For each owner: what the settings made of the use.
        self.counts: dict[str, list[Charges | ServiceUnits]] = {}
        rates = query.settings.rates
        # What using nothing comes to.
        self.free = {COST: 0 if rates else None, SERVICE_UNITS: 0 if any(r.service_units for r in rates) else None}
        self.capacities = Capacities(self.plan, self.sums)
        self.watched = cache(self._watch)
        # Where the cells are those of one page, and so do not show all groups.
        self.all_groups: set[Group] | None = None

    def over_whole_span(self) -> dict[str, Figures]:
        aggregation = Aggregation(self.plan, self.question.group_by, [self.plan.span] if self.plan.span else [])
        sums = ["lacking", *self.ranking.sums]
        return self._priced(aggregation, sums, aggregation.rows(_stored(sums)))

    def figures(self, top: dict[str, list[Keys]] | None, pager: Pager) -> dict[str, Figures]:
        """With all the cells that have a record, or enough for the page."""
        question, buckets, stored = self.question, self.plan.buckets, _stored(self.sums)
        whole = Aggregation(self.plan, question.group_by, buckets, top)
        if pager.size is None or len(buckets) < 2 or question.compare or len(names_of(self.plan.row_filter.owners)) > 1:
            return self._priced(whole, self.sums, whole.rows(stored))
        rows = whole.rows(stored, pager.rows_worth_reading)
        if len(rows) <= pager.rows_worth_reading + 1:
            return self._priced(whole, self.sums, rows)

        window = pager.window(whole.cells_in_buckets(stored))
        self.all_groups = whole.groups(stored) if question.fill else None
        part = Aggregation(self.plan, question.group_by, buckets, top, window)
        return {
            owner: Figures({cell: sums for cell, sums in cells.items() if cell[0] in window}, total)
            for owner, (cells, total) in self._priced(part, self.sums, part.rows(stored)).items()
        }

    def _priced(self, aggregation: Aggregation, sums: Sequence[str], rows: list[Row]) -> dict[str, Figures]:
        figures = aggregation.figures_of(rows, _stored(sums))
        priced = [name for name in self.free if name in sums]
        if not priced or not rows:
            return figures
        for owner, use in use_by_owner(aggregation).items():
            self.counts[owner] = [counted_as(name, self.plan, use) for name in priced]
            for name, count in zip(priced, self.counts[owner], strict=True):
                figures[owner] = self._with(name, figures[owner], count.totals)
        return figures

    def _with(self, name: str, figures: Figures, totals: Mapping[Cell, Fraction | None]) -> Figures:
        if figures.total is None:
            return figures
        watching, free = self.query.deadline.watching, self.free[name]
        known = [total for total in totals.values() if total is not None]
        return Figures(
            {cell: {**own, name: totals.get(cell, free)} for cell, own in watching(figures.cells.items())},
            {**figures.total, name: sum(watching(known)) if known else None if totals else free},
        )

    def _watch(self, names: frozenset[str], queue: str | None, time: TimeRange) -> tuple[bool, dict[str, int | None]]:
        """Whether any of a row's clusters was covered in its time, and their capacities then."""
        is_covered = any(clipped(self.plan.covered[name], *time) for name in names)
        return is_covered, self.capacities.of_row(names, queue, time)
