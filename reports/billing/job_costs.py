"""What whole runs cost."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from itertools import pairwise

from ...model.dimensions import Dimension
from ...model.errors import quoted
from ...model.questions import WarningCode
from ...model.records import Run
from ...model.settings.people import Placed
from ...model.settings.prices import CORES, NODES, UNITS, Resource, Tariff, Use
from ...model.time.intervals import TimeRange
from ...model.time.spans import EARLIEST, LATEST
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext
from ..query.dimensions import OF_PEOPLE
from . import sizes
from .charges import unpriced

_ALWAYS = EARLIEST, LATEST
_NOTHING, _WHOLE = Fraction(), Fraction(1)


def time_of(run: Run) -> tuple[int, int]:
    until = run.ended_at or run.seen_at or 0
    return run.started_at or until, until


def shares_of_hosts(run: Run) -> list[tuple[str | None, Fraction]]:
    through = [0, *(run.slots_through or ())]
    if not run.hosts or not through[-1]:
        return [(None, _WHOLE)]
    return [(host, Fraction(through[place + 1] - through[place], through[-1])) for place, host in enumerate(run.hosts)]


class JobCosts:
    """Prices runs one by one, as `usage` prices their slices."""

    def __init__(self, query: QueryContext, clusters: list[str]) -> None:
        self.prices = query.prices
        self.dimensions = self.prices.dimensions(clusters)
        self._logins, self._accounts = (
            defaultdict[str | None, list[Placed]](list),
            defaultdict[str | None, list[Placed]](list),
        )
        self.by_people = not OF_PEOPLE.isdisjoint(self.dimensions)
        if self.by_people:
            for tie in query.people.logins(clusters, query.zone):
                self._logins[tie.name].append(tie)
            for tie in query.people.accounts(clusters, query.zone):
                self._accounts[tie.name].append(tie)
        ties = (tie for named in (self._logins, self._accounts) for own in named.values() for tie in own)
        # The moments at which any run's price may change.
        self.changes = sorted({*self.prices.changes, *(at for tie in ties for at in (tie.since, tie.until))})
        self._has_formulas = any(rate.service_units for rate in self.prices.rates)
        self._counts_nodes = any(factor.where.min_nodes for factor in self.prices.factors)

    def cost(
        self, cluster: str, run: Run, span: TimeRange = _ALWAYS, hosts: Collection[str] | None = None
    ) -> float | None:
        """Of its part in the span, and on these hosts. None if none of that has a price."""
        priced, has_gap = list[Fraction](), False
        for resource, price in self.unit_prices(cluster, run, span, hosts):
            amount = getattr(run, resource.amount)
            if amount and price is not None:
                priced.append(amount * price)
            elif amount or _lacks_size(run, resource):
                has_gap = True
        return None if has_gap and not priced else float(sum(priced))

    def service_units(self, cluster: str, run: Run) -> float | None:
        if not self._has_formulas:
            return None
        parts = [
            share * per_hour
            for share, tariff in self._parts(cluster, run, _ALWAYS, None)
            if (per_hour := _units_per_hour(tariff, run)) is not None
        ]
        return float(sum(parts) * (run.wall_ms or 0) / UNITS.size) if parts else None

    def unit_prices(
        self, cluster: str, run: Run, span: TimeRange = _ALWAYS, hosts: Collection[str] | None = None
    ) -> Iterator[tuple[Resource, Fraction | None]]:
        """For each part of the run: what that adds to the price of one of a stored amount. None for no price."""
        for share, tariff in self._parts(cluster, run, span, hosts):
            for resource, term in tariff.terms.items():
                count = _units_per_hour(tariff, run) if resource is UNITS else 1
                if term.price is None or count is None:
                    yield resource, None
                elif getattr(run, resource.amount):
                    yield resource, Fraction(term.price) * tariff.times * share * count / resource.size
                else:
                    yield resource, _NOTHING

    def warnings(self, runs: Iterable[tuple[str, Run]]) -> Iterator[AnswerWarning]:
        gaps, undecided = set[tuple[str, Resource]](), set[tuple[str, int]]()
        for cluster, run in runs:
            for _, tariff in self._parts(cluster, run, _ALWAYS, None):
                undecided.update((cluster, place) for place in tariff.undecided if run.started_at)
                for resource, term in tariff.terms.items():
                    is_uncounted = resource is UNITS and _units_per_hour(tariff, run) is None
                    has_gap = term.price is None or is_uncounted
                    if (has_gap and getattr(run, resource.amount)) or (resource is NODES and _lacks_size(run, NODES)):
                        gaps.add((cluster, resource))
        for cluster, resource in sorted(gaps):
            if resource in (NODES, UNITS):
                message = f"The {resource.unit} of some of these runs on {cluster} are not known, and are not charged."
                yield warning(WarningCode.PARTIAL_MEASURE, f"{message} `statement` says why.", cluster)
            else:
                yield unpriced(f"Some {resource.unit} of these runs on {cluster}", resource, cluster)
        for cluster, place in sorted(undecided):
            name = quoted(self.prices.factors[place].name)
            message = f"Some of these runs on {cluster} do not say their nodes, so the factor {name} is not applied."
            yield warning(WarningCode.RATE_NOT_APPLIED, message, cluster)

    def _parts(
        self, cluster: str, run: Run, span: TimeRange, hosts: Collection[str] | None
    ) -> Iterator[tuple[Fraction, Tariff]]:
        """The shares of the run that have one tariff."""
        named = (run.account, run.qos, run.gpu_model, run.queue)
        use = Use(cluster, *named)
        if self.prices.factors:
            nodes = run.nodes if self._counts_nodes else None
            use = Use(cluster, *named, run.user_name, run.group_name, run.application, run.result, nodes=nodes)
        places = shares_of_hosts(run) if hosts is not None or Dimension.HOST in self.dimensions else [(None, _WHOLE)]
        for at, share in self._times(run, span):
            then = self._with_people(use, at) if self.by_people else use
            for host, slots in places:
                if hosts is None or host is None or host in hosts:
                    there = then._replace(host=host) if Dimension.HOST in self.dimensions else then
                    yield share if slots is _WHOLE else share * slots, self.prices.tariff(there, at)

    def _times(self, run: Run, span: TimeRange) -> Iterator[tuple[int, Fraction]]:
        since, until = time_of(run)
        if since >= until:
            yield from [(since, _WHOLE)] if span[0] <= since < span[1] else []
            return
        first, last = max(since, span[0]), min(until, span[1])
        if first < last:
            for low, high in pairwise([first, *(at for at in self.changes if first < at < last), last]):
                yield low, _WHOLE if (low, high) == (since, until) else Fraction(high - low, until - since)

    def _with_people(self, use: Use, at: int) -> Use:
        def holding(ties: Iterable[Placed]) -> Placed | None:
            return next((t for t in ties if t.cluster in (None, use.cluster) and t.since <= at < t.until), None)

        login, booked = holding(self._logins.get(use.user_name, ())), holding(self._accounts.get(use.account, ()))
        unit = (booked and booked.unit) or (login and login.unit)
        return use._replace(person=(login and login.person) or use.user_name, unit_path=unit)


def _units_per_hour(tariff: Tariff, run: Run) -> Fraction | None:
    if tariff.formula is None:
        return None
    return Fraction() if run.wall_ms == 0 == run.core_ms else sizes.units_per_hour(tariff.formula, run._asdict())


def _lacks_size(run: Run, resource: Resource) -> bool:
    return resource in (CORES, NODES, UNITS) and getattr(run, resource.amount) is None and run.started_at is not None
