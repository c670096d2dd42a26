"""Counts use in service units, and says where a formula cannot be applied."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction

from ...model.errors import quoted
from ...model.questions import WarningCode
from ...model.settings.formulas import Formula
from ...model.settings.prices import GPUS, UNITS, Resource
from ..query.aggregate import Cell
from ..query.answers import AnswerWarning, warning
from ..query.plan import Plan
from . import sizes, unapplied, unrecorded
from .use import Used

# Sums of fractions with ever new denominators take ever longer, so what a mean size gives is rounded to parts.
_STEADY_MS = 1024
_PARTS = 10**15


class Counter:
    """Applies formulas, and remembers where it could not."""

    def __init__(self) -> None:
        self._per_hour: dict[tuple[object, ...], Fraction | None] = {}
        # By cluster: what records leave out, and the formulas that have no value for some. None is a missing formula.
        self.unstated: set[tuple[str, Resource]] = set()
        self._failed: set[tuple[str, str | None]] = set()
        self.reading_gpus: set[str] = set()

    def count(self, used: Used) -> Fraction | None:
        """Units times milliseconds, of the runs for which that is known. None if it is for none."""
        formula, cluster = used.tariff.formula, used.use.cluster
        if not used.sizes:
            return Fraction()
        if formula is None:
            self._failed.add((cluster, None))
            return None
        if "gpus" in formula.names:
            self.reading_gpus.add(cluster)
        # By denominator: whole numbers add up far faster than fractions.
        numerators: dict[int, int] = defaultdict(int)
        for size, wall_ms in used.sizes:
            if (key := (cluster, formula.text, size)) not in self._per_hour:
                self._per_hour[key] = self._apply(formula, cluster, dict(zip(used.size_columns, size, strict=True)))
            if (per_hour := self._per_hour[key]) is not None:
                numerators[per_hour.denominator] += per_hour.numerator * wall_ms
        return sum((Fraction(above, below) for below, above in numerators.items()), Fraction()) if numerators else None

    def _apply(self, formula: Formula, cluster: str, size: sizes.Stated) -> Fraction | None:
        if unstated := sizes.unstated(formula, size):
            self.unstated.update((cluster, resource) for resource in unstated)
            return None
        if (per_hour := sizes.units_per_hour(formula, size)) is None:
            self._failed.add((cluster, formula.text))
            return None
        is_steady = (size[UNITS.amount] or 0) <= _STEADY_MS
        return per_hour if is_steady else Fraction(round(per_hour * _PARTS), _PARTS)

    def failures(self) -> Iterator[AnswerWarning]:
        for cluster, text in sorted(self._failed, key=str):
            if text is None:
                remedy = 'Add a rate with service_units to the settings; "0" counts none.'
                yield warning(WarningCode.UNPRICED, f"Some use of {cluster} has no formula. {remedy}", cluster)
            else:
                message = (
                    f"For some runs of {cluster}, {quoted(text, 200)} divides by 0, or gives under 0 or over 15 digits."
                )
                yield warning(WarningCode.RATE_NOT_APPLIED, f"{message} They count no service units.", cluster)


class ServiceUnits:
    """The measure, of one owner's use."""

    def __init__(self, plan: Plan, use: Iterable[Used]) -> None:
        self._plan, self._counter = plan, Counter()
        # For the cells that used something. None where none of it can be counted.
        self.totals: dict[Cell, Fraction | None] = {}
        self._models: set[tuple[str, str | None]] = set()
        for used in plan.query.deadline.watching(use):
            if (units := self._counter.count(used)) is None:
                self.totals.setdefault(used.cell, None)
            elif used.amounts[UNITS]:
                self.totals[used.cell] = (self.totals.get(used.cell) or 0) + units / UNITS.size
            if used.amounts[GPUS]:
                self._models.add((used.use.cluster, used.use.gpu_model))

    def warnings(self) -> Iterator[AnswerWarning]:
        plan = self._plan
        yield from self._counter.failures()
        yield from unapplied.rates(plan)
        yield from unapplied.gpu_models(plan, self._models)
        yield from unrecorded.warnings(plan, self.doubts())

    def doubts(self) -> Iterator[unrecorded.Doubt]:
        return unrecorded.doubts(self._plan, self._counter.unstated, self._counter.reading_gpus)
