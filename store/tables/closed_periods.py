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
from .about_store import reporting_zone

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


def rules_of(session: Session, period: ClosedPeriod) -> Rules:
    return msgspec.json.decode(_content(session, period.rules_id), type=Rules)


def people_of(session: Session, people_id: str) -> Ties:
    return msgspec.json.decode(_content(session, people_id), type=Ties)


def rename_cluster(session: Session, old: str, new: str) -> None:
    """The invoices' own copies stay as they are."""
    for period in read(session):
        kept = Kept(rules_of(session, period), people_of(session, period.people_id)).renamed(old, new)
        keep(session, kept)
        rules_id, people_id = ids_of(kept)
        save(session, period._replace(rules_id=rules_id, people_id=people_id))
    session.run("UPDATE closed_forgotten SET cluster = $new WHERE cluster = $old", {"old": old, "new": new})


def note_forgetting(session: Session, cluster: str, span: TimeRange) -> None:
    """Before records go that a closed period's bill rests on."""
    for period in read(session):
        reach = rules_of(session, period).reach(period.time, reporting_zone(session))
        values = Values(cluster=cluster)
        [(count, first, last)] = session.rows(_records(span, reach), values)
        if count:
            row = f"{period.since}, $cluster, {first}, {last + 1}, {count}"
            session.run(f"INSERT INTO closed_forgotten VALUES ({row})", values)


def lacks_forgotten(session: Session, period: ClosedPeriod, reach: TimeRange) -> bool:
    """Whether records were forgotten since it was closed, and are not all back."""
    sql = f"SELECT cluster, since, until, records FROM closed_forgotten WHERE period_since = {period.since}"
    return any(
        session.rows(_records((since, until), reach), {"cluster": cluster})[0][0] < count
        for cluster, since, until, count in session.rows(sql)
    )


def _records(span: TimeRange, reach: TimeRange) -> str:
    """SQL for those that `forget` counts to the span, and that used some of the reach: how many, and their times."""
    return f"""SELECT count(*), min(moment), max(moment) FROM (
            SELECT coalesce(ended_at, seen_at) AS moment FROM runs WHERE cluster = $cluster
                AND (ended_at >= {reach[0]} OR seen_at >= {reach[0]}) AND coalesce(started_at, ended_at) < {reach[1]}
            UNION ALL
            SELECT starts_at FROM figures WHERE cluster = $cluster AND ends_at > {reach[0]} AND starts_at < {reach[1]}
        ) AS record WHERE moment >= {span[0]} AND moment < {span[1]}"""


def _encoded(settings: object) -> str:
    return msgspec.json.encode(settings).decode()


def _id(content: str) -> str:
    return sha256(content.encode()).hexdigest()


def _content(session: Session, kept_id: str) -> str:
    return session.rows("SELECT content FROM kept_settings WHERE id = $id", {"id": kept_id})[0][0]
