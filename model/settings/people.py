"""Who is behind each login, and which unit a login or an account belongs to, over time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ..time import clock
from ..time.spans import EARLIEST, LATEST


class Tie(NamedTuple):
    """What holds for a login or an account. Those of one name and cluster never overlap."""

    name: str
    # Case-folded, as people type it. None for every cluster.
    cluster: str | None
    since: date
    until: date
    person: str | None
    unit: str | None


class Ties(NamedTuple):
    logins: tuple[Tie, ...]
    accounts: tuple[Tie, ...]


class Placed(NamedTuple):
    """A tie on a site's clock. At most one holds for a name on a cluster at any moment."""

    name: str
    cluster: str | None
    since: int
    until: int
    person: str | None
    unit: str | None


def unit_path(text: str) -> str:
    return "/".join(filter(None, (" ".join(part.split()) for part in text.split("/"))))


def unit_key(text: str) -> str:
    """For comparing. The table's first row settles a unit's case, so that does not count."""
    return unit_path(text).casefold()


def enclosing(unit: str) -> set[str]:
    """The keys of the unit, and of those above it."""
    return set(accumulate(unit_key(unit).split("/"), "{}/{}".format))


def within(units: Iterable[str], others: Iterable[str]) -> set[str]:
    """The units that are one of the others, or below one."""
    keys = set(map(unit_key, others))
    return {unit for unit in units if not keys.isdisjoint(enclosing(unit))}


class People:
    def __init__(self, logins: Sequence[Tie] = (), accounts: Sequence[Tie] = ()) -> None:
        self.ties = Ties(tuple(logins), tuple(accounts))
        self.persons = {tie.person for tie in logins if tie.person}
        self.units = {tie.unit for tie in (*logins, *accounts) if tie.unit}
        self.unit_keys = {key for unit in self.units for key in enclosing(unit)}
        self.clusters = {tie.cluster for tie in (*logins, *accounts) if tie.cluster}
        self.logins_have_units = any(tie.unit for tie in logins)
        self._placed = lru_cache(32)(self._place)

    def logins(self, clusters: Collection[str], zone: ZoneInfo) -> list[Placed]:
        return self._placed("logins", tuple(clusters), zone)

    def accounts(self, clusters: Collection[str], zone: ZoneInfo) -> list[Placed]:
        return self._placed("accounts", tuple(clusters), zone)

    def _place(self, kind: str, clusters: tuple[str, ...], zone: ZoneInfo) -> list[Placed]:
        def at(day: date) -> int:
            if day in (date.min, date.max):
                return EARLIEST if day == date.min else LATEST
            return clock.midnight(day, zone)

        by_name: dict[str, list[Tie]] = defaultdict(list)
        for tie in getattr(self.ties, kind):
            by_name[tie.name].append(tie)
        return [
            Placed(tie.name, tie.cluster, at(tie.since), at(tie.until), tie.person, tie.unit)
            for ties in by_name.values()
            for tie in (_by_cluster(ties, clusters) if any(tie.cluster for tie in ties) else ties)
        ]


def _by_cluster(ties: list[Tie], clusters: Iterable[str]) -> Iterator[Tie]:
    """A cluster's own tie wins. The general one fills its blanks, unless the login is someone else there."""
    days = sorted({day for tie in ties for day in (tie.since, tie.until)})
    for cluster in clusters:
        for since, until in pairwise(days):
            holding = {tie.cluster: tie for tie in ties if tie.since <= since < tie.until}
            own, general = holding.get(cluster.casefold()), holding.get(None)
            if own and general and own.person in (None, general.person):
                own = own._replace(person=general.person, unit=own.unit or general.unit)
            if tie := own or general:
                yield tie._replace(cluster=cluster, since=since, until=until)
