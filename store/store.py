"""Opens the store."""

from pathlib import Path

from ..model.settings.declared import Settings
from .engines.engine import Engine
from .maintenance import format_1, verify
from .maintenance.migrations import migrate
from .maintenance.zone import settle_zone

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
        with engine.writing(None) as session:
            older = migrate(session, indexed=engine.shared)
            if older == 1:
                format_1.complete(session)
            if older:
                # What was worked out from the records lacks whatever the new format added.
                verify.repair(session)
            settle_zone(session, settings.timezone)
    except BaseException:
        engine.close()
        raise
    return engine
