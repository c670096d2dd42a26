"""Settles, before any figure is added up, the span of a question and who answers for each part of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice
from zoneinfo import ZoneInfo

from ...model import limits
from ...model.dimensions import Dimension
from ...model.enums import Interval
from ...model.errors import Code, Problem
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, TimeRange, clipped, common, merged, without
from ...model.time.spans import LATEST, Bounds
from ...store.engines.engine import Values
from ...store.tables.coverage import Reported
from . import cluster_size
from .acceptances import Acceptances
from .context import QueryContext
from .coverage import ClusterCoverage, coverage_of
from .dimensions import OF_PEOPLE, column_of
from .filters import RowFilter
from .owners import names_of


@dataclass(frozen=True)
class Source:
    """One origin of one cluster, within the span."""

    cluster: str
    origin: Origin
    # The times for which it answers, and the part of them that it knows about.
    answers: Intervals
    covered: Intervals
    # What it knows but cannot filter, and by which dimensions.
    left_out: Intervals
    unknown: tuple[Dimension, ...] = ()
    # What it counts without being able to exclude.
    unfiltered: Intervals | None = None
    # For reported figures: the views that can answer, and their ranks. Lower is better.
    views: Mapping[str, int] | None = None
    only_view: str | None = None
    uneven: bool = False
    # For a log: whether it may have runs that count and have not ended.
    unfinished: bool = True

    @property
    def partial(self) -> Intervals:
        """Where it has only some of the credentials asked for. Their figures count, and the others are unknown."""
        return without(self.answers, self.covered)


def span_of(bounds: Bounds, stored: list[TimeRange], interval: Interval | None) -> TimeRange | None:
    """An open end reaches as far as the data, and on to the end of its bucket."""
    if bounds.since is not None and bounds.until is not None:
        return bounds.stretch
    if not (stored := clipped(merged(stored), *bounds.stretch)):
        return None
    first, last = stored[0][0], stored[-1][1]
    if interval:
        first, last = clock.whole_buckets(first, last, interval, bounds.zone, bounds.fiscal_year_starts)
    return first if bounds.since is None else bounds.since, last if bounds.until is None else bounds.until


def buckets_of(span: TimeRange | None, interval: Interval | None, bounds: Bounds) -> list[TimeRange]:
    if span is None or interval is None:
        return [span] if span else []
    coming = clock.buckets(*span, interval, bounds.zone, bounds.fiscal_year_starts)
    buckets = list(islice(coming, limits.BUCKETS.value + 1))
    if len(buckets) > limits.BUCKETS.value:
        raise Problem(
            Code.LIMIT_EXCEEDED,
            f"The span has over {limits.BUCKETS.value:,} buckets. Use a shorter span or a longer interval.",
        )
    return buckets


class Plan:
    def __init__(
        self,
        query: QueryContext,
        row_filter: RowFilter,
        bounds: Bounds,
        interval: Interval | None,
        wanted: Sequence[Dimension],
        origins: Collection[Origin],
        sampled: Sequence[TimeRange] = (),
    ) -> None:
        """`wanted` are the dimensions that the answer should be broken down by, the most important first.

        `sampled` is time that the report knows about from elsewhere, to which an open span reaches too.
        """
        self.query, self.row_filter, self.bounds, self._interval = query, row_filter, bounds, interval
        self._wanted = wanted
        self.acceptances = Acceptances(query)
        # The stored columns that the question reads.
        self.columns = row_filter.columns | {column_of(dimension) for dimension in set(wanted) - OF_PEOPLE}
        self.behind_units = cache(self._behind_units)
        # For SQL over the records of these clusters and this span.
        self.session = query.store.records(row_filter.clusters, bounds.since, bounds.until)
        self.coverage = coverage_of(query, row_filter.clusters, bounds.since, bounds.until)
        usable = {name: held.only(origins) for name, held in self.coverage.items()}
        self.span = span_of(
            bounds, [*sampled, *(part for held in usable.values() for part in held.everything)], interval
        )
        self.sources = [
            self._source(name, held, chosen, within)
            for name, held in usable.items()
            for chosen, days in held.answering(query.settings.cluster(name).origins, query.zone).items()
            if self.span and (within := clipped(days, *self.span))
        ]
        self.covered = {
            name: merged(part for source in self.sources if source.cluster == name for part in source.covered)
            for name in row_filter.clusters
        }

    @property
    def zone(self) -> ZoneInfo:
        return self.bounds.zone

    @cached_property
    def buckets(self) -> list[TimeRange]:
        return buckets_of(self.span, self._interval, self.bounds)

    def answered(self, cluster: str) -> Intervals:
        """The time whose figures count: what is covered, and what is partial."""
        return merged(part for source in self.sources if source.cluster == cluster for part in source.answers)

    def capacity(self, cluster: str, resource: str, queue: str | None = None) -> cluster_size.Steps:
        asked = cluster, self.bounds.until, resource, queue
        return self.query.once((cluster_size.capacity, *asked), lambda: cluster_size.capacity(self.query, *asked))

    def sized_since(self, resource: str) -> dict[str, int]:
        """From when each cluster's capacity is known, if ever."""
        starts = {name: self.capacity(name, resource).since for name in self.covered}
        return {name: since for name, since in starts.items() if since < LATEST}

    @property
    def serves_each_owner(self) -> bool:
        """Replies about one credential cover some owners and not others, which then need a plan each."""
        return len(names_of(self.row_filter.owners)) == 1 or not any(source.partial for source in self.sources)

    def blind(self, source: Source, needed: set[Dimension]) -> Intervals:
        """The times at which reported figures answer from a view that lacks one of these."""
        ranks, left, blind = source.views or {}, source.answers, list[TimeRange]()
        for view in sorted(ranks, key=ranks.__getitem__):
            own = self.coverage[source.cluster].reported[source.origin].views[view]
            blind += [] if needed <= set(view.split(",")) else common(left, own)
            left = without(left, own)
        return merged(blind + left) if source.views is not None else []

    def _behind_units(self, cluster: str, origin: Origin) -> tuple[Dimension, ...]:
        """What decides the unit of reported figures, the one that wins first. Empty if no unit is asked for."""
        people_join = self.row_filter.people_join
        if people_join is None or "account" not in people_join.columns or origin not in self.coverage[cluster].reported:
            return ()
        values = Values(cluster=cluster, origin=str(origin))
        since, until = self.span or (0, 0)
        figures = f"""(SELECT cluster, user_name, account, starts_at, ends_at FROM figures
            WHERE cluster = $cluster AND origin = $origin AND account IS NOT NULL
                AND starts_at < {until} AND ends_at > {since})"""
        named = people_join.applied(figures, "starts_at", values)
        sql = f"SELECT bool_or(booked), bool_and(booked) FROM {named} AS named"
        some, every = self.session.rows(sql, values)[0] if people_join.accounts else (False, False)
        if not some:
            return (Dimension.USER,)
        return (Dimension.ACCOUNT, *[Dimension.USER] * (not every and self.query.people.logins_have_units))

    def stored(self, cluster: str, origin: Origin, dimensions: Iterable[Dimension], first: bool) -> list[Dimension]:
        """With what stands behind a person or a unit in their place: all of it, or the `first`."""
        behind = {Dimension.PERSON: (Dimension.USER,), Dimension.UNIT: self.behind_units(cluster, origin)}
        return [d for dimension in dimensions for d in behind.get(dimension, (dimension,))[: 1 if first else None]]

    def _source(self, cluster: str, held: ClusterCoverage, origin: Origin, answers: Intervals) -> Source:
        required, excluding = self.row_filter.required, self.row_filter.excluding
        if origin in held.logs:
            if unknown := tuple(d for d in sorted(required) if not self.log_knows(cluster, origin, d)):
                return Source(cluster, origin, [], [], answers, unknown)
            return Source(cluster, origin, answers, answers, [], unfinished=held.logs[origin].unfinished)

        figures = held.reported[origin]
        known = common(answers, figures.covered)
        unknown, stored = tuple(sorted(required | excluding)), partial(self.stored, cluster, origin)
        order = list(dict.fromkeys(stored([*sorted(excluding), *self._wanted, *sorted(required & OF_PEOPLE)], False)))
        required, excluding = set(stored(required, True)), set(stored(excluding, True))
        views = {
            view: sum(1 << place for place, dimension in enumerate(reversed(order)) if dimension not in view.split(","))
            for view in figures.views
            if required <= set(view.split(","))
        }

        def slots(needed: set[Dimension]) -> Intervals:
            able = (view for view in views if needed <= set(view.split(",")))
            return common(answers, merged(part for view in able for part in figures.views[view]))

        answered = slots(required)
        covered = without(answered, self._partial(figures, views))
        return Source(
            *(cluster, origin, answered, covered, without(known, answered)),
            unknown=unknown,
            unfiltered=without(answered, slots(excluding)),
            views=views,
            uneven=figures.uneven,
        )

    def _partial(self, figures: Reported, ranks: Mapping[str, int]) -> Intervals:
        """A slot comes from the fullest of its best views, so one whole reply among those is enough."""
        found: Intervals = []
        taken: Intervals = []
        for rank in sorted(set(ranks.values())) if figures.single else ():
            views = [view for view in ranks if ranks[view] == rank]
            times = without(figures.partial(views), taken)
            for view in views:
                names = self.row_filter.only(Dimension(view))
                if names is not None:
                    times = without(times, figures.loaded(view, names, times))
            found += times
            taken = merged([*taken, *(part for view in views for part in figures.views[view])])
        return merged(found)

    def log_knows(self, cluster: str, origin: Origin, dimension: Dimension) -> bool:
        """YARN has no hosts, and many sites set no account: matching nothing there would claim that nothing ran."""
        if dimension is Dimension.RESULT:
            return True
        if dimension in OF_PEOPLE:
            behind = (Dimension.USER, *[Dimension.ACCOUNT] * (dimension is Dimension.UNIT))
            return any(self.log_knows(cluster, origin, each) for each in behind)
        column, table = ("hosts", "runs") if dimension is Dimension.HOST else (column_of(dimension), "daily")
        known = f"cluster = $cluster AND origin = $origin AND {column} IS NOT NULL"
        values = Values(cluster=cluster, origin=str(origin))
        places = (f"{table} WHERE {known}", f"runs WHERE ended_at IS NULL AND {known}")
        searches = ((f"SELECT 1 FROM {place} LIMIT 1", values) for place in places)
        return self.query.once((column, cluster, origin), lambda: bool(self.query.store.find([cluster], searches)))
