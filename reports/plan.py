"""Settles, before any figure is added up, the span of a question and who answers for each part of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from zoneinfo import ZoneInfo

from ..model import clock, limits
from ..model.errors import Code, Problem
from ..model.spans import Bounds
from ..model.stretches import Stretch, Stretches, clipped, common, merged, without
from ..model.words import Dimension, Interval, Origin
from . import capacity
from .dimensions import column_of
from .origins import Holdings, holdings
from .reading import Reading
from .selection import Selection


@dataclass(frozen=True)
class Source:
    """One origin of one cluster, within the span."""

    cluster: str
    origin: Origin
    # The times for which it answers, and the part of them that it knows about.
    answers: Stretches
    covered: Stretches
    # What it knows but cannot filter, and by which dimensions.
    left_out: Stretches
    unknown: tuple[Dimension, ...] = ()
    # What it counts without being able to exclude.
    unfiltered: Stretches | None = None
    # For reported figures: the views that can answer, and their ranks. Lower is better.
    views: Mapping[str, int] | None = None
    only_view: str | None = None
    uneven: bool = False


def span_of(bounds: Bounds, stored: list[Stretch], interval: Interval | None) -> Stretch | None:
    """An open end reaches as far as the data, and on to the end of its bucket."""
    if bounds.since is not None and bounds.until is not None:
        return bounds.stretch
    if not (stored := clipped(merged(stored), *bounds.stretch)):
        return None
    first, last = stored[0][0], stored[-1][1]
    if interval:
        first, last = clock.whole_buckets(first, last, interval, bounds.zone)
    return first if bounds.since is None else bounds.since, last if bounds.until is None else bounds.until


def buckets_of(span: Stretch | None, interval: Interval | None, zone: ZoneInfo) -> list[Stretch]:
    if span is None or interval is None:
        return [span] if span else []
    buckets = list(islice(clock.buckets(*span, interval, zone), limits.BUCKETS.value + 1))
    if len(buckets) > limits.BUCKETS.value:
        raise Problem(
            Code.LIMIT_EXCEEDED,
            f"The span has over {limits.BUCKETS.value:,} buckets. Use a shorter span or a longer interval.",
        )
    return buckets


class Plan:
    def __init__(
        self,
        reading: Reading,
        selection: Selection,
        bounds: Bounds,
        interval: Interval | None,
        wanted: Sequence[Dimension],
        origins: Collection[Origin],
        sampled: Sequence[Stretch] = (),
    ) -> None:
        """`wanted` are the dimensions that the answer should be broken down by, the most important first.

        `sampled` is time that the report knows about from elsewhere, to which an open span reaches too.
        """
        self.reading, self.selection, self.bounds, self._interval = reading, selection, bounds, interval
        self._wanted = wanted
        reading.depends_on(selection.clusters, bounds.since, bounds.until)
        self.holdings = holdings(reading, selection.clusters, bounds.since, bounds.until)
        usable = {name: held.only(origins) for name, held in self.holdings.items()}
        self.span = span_of(
            bounds, [*sampled, *(part for held in usable.values() for part in held.everything)], interval
        )
        self.sources = [
            self._source(name, held, chosen, within)
            for name, held in usable.items()
            for chosen, days in held.answering(reading.settings.cluster(name).origins, reading.zone).items()
            if self.span and (within := clipped(days, *self.span))
        ]
        self.covered = {
            name: merged(part for source in self.sources if source.cluster == name for part in source.covered)
            for name in selection.clusters
        }

    @property
    def zone(self) -> ZoneInfo:
        return self.bounds.zone

    @cached_property
    def buckets(self) -> list[Stretch]:
        return buckets_of(self.span, self._interval, self.zone)

    @cached_property
    def capacities(self) -> dict[str, list[tuple[Stretches, int]]]:
        """For each cluster and each size that it had: the covered time, and the cores."""
        return {
            name: [
                (clipped(covered, since, until), cores)
                for since, until, cores in capacity.sizes(self.reading, name, self.bounds.until)
            ]
            for name, covered in self.covered.items()
        }

    def sized(self, cluster: str) -> Stretches:
        return merged(part for parts, _ in self.capacities[cluster] for part in parts)

    def _source(self, cluster: str, held: Holdings, origin: Origin, answers: Stretches) -> Source:
        required, excluding = self.selection.required, self.selection.excluding
        if origin in held.logs:
            if unknown := tuple(d for d in sorted(required) if not self._log_knows(cluster, origin, d)):
                self.reading.depends_on([cluster])
                return Source(cluster, origin, [], [], answers, unknown)
            return Source(cluster, origin, answers, answers, [])

        figures = held.reported[origin]
        known = common(answers, figures.covered)
        order = list(dict.fromkeys([*sorted(excluding), *self._wanted]))
        views = {
            view: sum(1 << place for place, dimension in enumerate(reversed(order)) if dimension not in view.split(","))
            for view in figures.views
            if required <= set(view.split(","))
        }

        def slots(needed: set[Dimension]) -> Stretches:
            able = (view for view in views if needed <= set(view.split(",")))
            return common(answers, merged(part for view in able for part in figures.views[view]))

        covered = slots(required)
        return Source(
            *(cluster, origin, covered, covered, without(known, covered)),
            unknown=tuple(sorted(required | excluding)),
            unfiltered=without(covered, slots(excluding)),
            views=views,
            uneven=figures.uneven,
        )

    def _log_knows(self, cluster: str, origin: Origin, dimension: Dimension) -> bool:
        """YARN has no hosts, and many sites set no account: matching nothing there would claim that nothing ran."""
        if dimension is Dimension.RESULT:
            return True
        column, table = ("hosts", "runs") if dimension is Dimension.HOST else (column_of(dimension), "daily")
        known = f"cluster = $cluster AND origin = $origin AND {column} IS NOT NULL"
        return any(
            self.reading.session.rows(f"SELECT 1 FROM {where} LIMIT 1", {"cluster": cluster, "origin": str(origin)})
            for where in (f"{table} WHERE {known}", f"runs WHERE ended_at IS NULL AND {known}")
        )
