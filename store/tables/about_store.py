"""What the store notes about itself, such as its format and its reporting zone."""

from zoneinfo import ZoneInfo

from ..engines.engine import Session


def noted(session: Session, name: str) -> str | None:
    rows = session.rows("SELECT value FROM about_store WHERE name = $name", {"name": name})
    return rows[0][0] if rows else None


def note(session: Session, name: str, value: str) -> None:
    session.run("DELETE FROM about_store WHERE name = $name", {"name": name})
    session.run("INSERT INTO about_store VALUES ($name, $value)", {"name": name, "value": value})


def reporting_zone(session: Session) -> ZoneInfo:
    return ZoneInfo(noted(session, "timezone") or "UTC")
