"""Opens the store."""

from pathlib import Path

from ..model.settings.declared import Settings
from .engines.engine import Engine, Session
from .maintenance import format_1, verify
from .maintenance.migrations import is_up_to_date, migrate
from .maintenance.zone import settle_zone
from .tables.about_store import noted

# For imports, polls and the versions, which questions must never crowd out.
_OTHER_CONNECTIONS = 12


def open_store(settings: Settings, folder: Path) -> Engine:
    # Each driver takes a while to import, so only the one in use is.
    if settings.database_url:
        from .engines.postgres import Postgres

        engine = Postgres(settings.database_url, settings.max_queries_at_once + _OTHER_CONNECTIONS)
    else:
        from .engines.duck import Duck

        engine = Duck(folder / "corehours.duckdb", settings.duckdb_memory_mib)
    try:
        with engine.reading_no_runs() as session:
            is_ready = is_up_to_date(session)
        if not is_ready:
            with engine.writing(None) as session:
                _bring_up_to_date(session, engine.shared, settings.timezone)
        engine.shard()
    except BaseException:
        engine.close()
        raise
    return engine


def _bring_up_to_date(session: Session, indexed: bool, zone_if_new: str | None) -> None:
    older = migrate(session, indexed)
    if older == 1:
        format_1.complete(session)
    if older:
        # What was worked out from the records lacks whatever the new format added.
        verify.repair(session)
    if noted(session, "timezone") is None:
        settle_zone(session, zone_if_new)
