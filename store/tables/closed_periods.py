"""The periods that have been invoiced, and the settings that each keeps."""

from hashlib import sha256
from typing import NamedTuple

import msgspec

from ...model.dimensions import Dimension
from ...model.settings.billing import Rules
from ...model.settings.kept import Kept
from ...model.settings.people import Ties
from ...model.time.intervals import TimeRange
from ..engines.engine import Session, Values
from . import versions

# The version of closed periods and invoices.
SCOPE = "/invoices"


class ClosedPeriod(NamedTuple):
    since: int
    until: int
    closed_at: int
    closed_by: str
    payer: Dimension
    unit_depth: int | None
    currency: str
    rules_id: str
    people_id: str
    # What its figures rested on when they were last worked out, as JSON.
    last_priced: str | None

    @property
    def time(self) -> TimeRange:
        return self.since, self.until


def read(session: Session) -> list[ClosedPeriod]:
    rows = session.rows(f"SELECT {', '.join(ClosedPeriod._fields)} FROM closed_periods ORDER BY since")
    return [period._replace(payer=Dimension(period.payer)) for period in map(ClosedPeriod._make, rows)]


def save(session: Session, period: ClosedPeriod) -> None:
    values = Values()
    row = ", ".join(values.bind(each) for each in period._replace(payer=str(period.payer)))  # pyright: ignore
    session.run(f"DELETE FROM closed_periods WHERE since = {period.since}")
    session.run(f"INSERT INTO closed_periods ({', '.join(ClosedPeriod._fields)}) VALUES ({row})", values)
    versions.raise_scopes(session, [SCOPE])


def ids_of(kept: Kept) -> tuple[str, str]:
    return _id(_encoded(kept.rules)), _id(_encoded(kept.people))


def keep(session: Session, kept: Kept) -> None:
    """Equal settings are stored once."""
    for content in map(_encoded, kept):
        session.run(
            """INSERT INTO kept_settings SELECT $id::text, $content::text
            WHERE NOT EXISTS (SELECT 1 FROM kept_settings WHERE id = $id::text)""",
            {"id": _id(content), "content": content},
        )


class ClosedPeriods:
    """Those that are stored, in order, with their settings."""

    def __init__(self, session: Session) -> None:
        self._session, self.all = session, read(session)
        self._rules: dict[str, Rules] = {}
        self._people: dict[str, Ties] = {}

    def kept(self, period: ClosedPeriod) -> Kept:
        if period.rules_id not in self._rules:
            self._rules[period.rules_id] = msgspec.json.decode(_content(self._session, period.rules_id), type=Rules)
        if period.people_id not in self._people:
            self._people[period.people_id] = msgspec.json.decode(_content(self._session, period.people_id), type=Ties)
        return Kept(self._rules[period.rules_id], self._people[period.people_id])

    def assume(self, period: ClosedPeriod, kept: Kept) -> None:
        """Takes a period as stored, for a close that is being worked out."""
        self.all = sorted([period, *(other for other in self.all if other.since != period.since)])
        self._rules[period.rules_id], self._people[period.people_id] = kept


def rename_cluster(session: Session, old: str, new: str) -> None:
    """The invoices' own copies stay as they are."""
    closed = ClosedPeriods(session)
    for period in closed.all:
        kept = closed.kept(period).renamed(old, new)
        keep(session, kept)
        rules_id, people_id = ids_of(kept)
        save(session, period._replace(rules_id=rules_id, people_id=people_id))
    session.run("UPDATE forgotten_use SET cluster = $new WHERE cluster = $old", {"old": old, "new": new})


def _encoded(settings: object) -> str:
    return msgspec.json.encode(settings).decode()


def _id(content: str) -> str:
    return sha256(content.encode()).hexdigest()


def _content(session: Session, kept_id: str) -> str:
    return session.rows("SELECT content FROM kept_settings WHERE id = $id", {"id": kept_id})[0][0]
