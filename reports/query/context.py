"""One caller's look at one snapshot of the store. Every report starts from it, and so from the caller's limits."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from ...model.access import Caller, Role
from ...model.deadline import Deadline
from ...model.errors import Code, Problem, quoted, suggestion
from ...model.questions import WarningCode
from ...model.schedulers import Scheduler
from ...model.settings.billing import Budget
from ...model.settings.declared import Settings
from ...model.settings.live import LiveSettings
from ...model.settings.people import People
from ...model.settings.prices import PriceList
from ...model.time import clock, spans
from ...store.reader import StoreReader
from .answers import AnswerWarning, warning

_Result = TypeVar("_Result")


@dataclass
class QueryContext:
    store: StoreReader
    caller: Caller
    live: LiveSettings
    now: int
    deadline: Deadline
    # When the answers so far go out of date by the clock alone.
    expires_at: int | None = None
    _uses_people = _uses_prices = False

    def __post_init__(self) -> None:
        self.caller.require(Role.READER, "read")

    @cached_property
    def _remembered(self) -> dict[Hashable, Any]:
        return {}

    def once(self, key: Hashable, work: Callable[[], _Result]) -> _Result:
        """For what several fields of one request need. The snapshot does not change."""
        if key not in self._remembered:
            self._remembered[key] = work()
        return self._remembered[key]

    @property
    def settings(self) -> Settings:
        return self.live.settings

    @property
    def people(self) -> People:
        self._uses_people = True
        if self.live.people is None:
            raise Problem(Code.INVALID_SETTINGS, self._describe_fault(self.live.people_fault))
        return self.live.people

    @cached_property
    def prices(self) -> PriceList:
        self._uses_prices = True
        return PriceList(self.settings.rates, self.settings.factors, self.zone, self.clusters)

    @property
    def budgets(self) -> tuple[Budget, ...]:
        self._uses_prices = True
        return self.settings.budgets

    def setting_faults(self) -> Iterator[AnswerWarning]:
        live = self.live
        for fault, used in (
            (live.people_fault, self._uses_people),
            (live.settings_fault, self._uses_people or self._uses_prices),
        ):
            if fault:
                kept = " What was read before stays in force." if live.people or fault != live.people_fault else ""
                yield warning(
                    WarningCode.STALE_SETTINGS if used else WarningCode.BROKEN_SETTINGS,
                    self._describe_fault(fault) + kept,
                )
        if mismatch := zone_mismatch(self.settings.timezone, self.zone):
            yield warning(WarningCode.ZONE_DIFFERS, mismatch)

    def _describe_fault(self, fault: str | None) -> str:
        """A fault quotes its file, which names other people."""
        return fault if fault and self.caller.sees_everything else "A file of the service's settings is broken."

    @property
    def zone(self) -> ZoneInfo:
        return self.store.zone

    @cached_property
    def clusters(self) -> dict[str, Scheduler]:
        """Those that the caller may see, by name. To this caller, no other exists."""
        configured = {name: cluster.scheduler for name, cluster in self.settings.clusters.items() if cluster.scheduler}
        known = configured | self.store.clusters()
        return {name: known[name] for name in sorted(known) if self.caller.sees(name)}

    def check_clusters(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.clusters:
                raise Problem(
                    Code.UNKNOWN_CLUSTER, f"Unknown cluster {quoted(name)}. {suggestion(name, self.clusters)}"
                )

    def whole_clusters(self, report: str, cluster: str | None) -> list[str]:
        """The one named, or all, for a report that cannot be limited to users or accounts."""
        if not self.caller.sees_whole_clusters:
            raise Problem(
                Code.FORBIDDEN, f"{report} is about whole clusters, and this token is limited to part of them."
            )
        names = list(self.clusters) if cluster is None else [cluster]
        self.check_clusters(names)
        return names

    def bounds(self, span: spans.Span) -> spans.Bounds:
        bounds = spans.resolve(span, self.zone, self.now, self.settings.fiscal_year_starts)
        if bounds.expires_at is not None:
            self.expires(bounds.expires_at)
        return bounds

    def expires(self, at: int) -> None:
        self.expires_at = min(at, self.expires_at or at)


def zone_mismatch(setting: str | None, stored: ZoneInfo) -> str | None:
    if setting is None or (wanted := clock.zone_named(setting).key) == stored.key:
        return None
    return (
        f"The timezone setting says {wanted}, but the store reports in {stored.key}, and that holds. "
        f"Correct the setting, or change the store with `corehours set-timezone {wanted}`."
    )


def describe_times(intervals: list[tuple[int, int]], zone: ZoneInfo) -> str:
    """Intervals of time, for a message."""

    def one(since: int, until: int) -> str:
        if clock.whole_days(since, until, zone) != (since, until):
            return f"{clock.local(since, zone):%Y-%m-%d %H:%M} to {clock.local(until, zone):%Y-%m-%d %H:%M}"
        first, last = clock.local(since, zone).date(), clock.local(until - 1, zone).date()
        return str(first) if first == last else f"{first} through {last}"

    return listed(intervals, lambda stretch: one(*stretch))


def listed(items: list[Any], show: Callable[[Any], str], most: int = 3) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(show, items[:most])) + more
