"""Opens the store, and loads batches into it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..model.records import Change, Fetched, Figure, Runs, Unfinished
from ..model.samples import Gauges, Sample, Size, Snapshot
from ..model.schedulers import Scheduler
from ..model.settings.declared import Settings
from .engines.engine import Engine
from .maintenance import single_credentials, verify
from .maintenance.migrations import migrate
from .maintenance.zone import settle_zone
from .tables import clusters, figures, findings, gauges, job_logs, short_queues, snapshots, versions
from .tables.about_store import reporting_zone
from .tables.findings import Finding
from .tables.outcome import Outcome

Stored = Runs | Change | Unfinished | Figure | Sample | Fetched | Finding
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
            unmarked = single_credentials.are_unmarked(session)
            if migrate(session, indexed=engine.shared):
                # What was worked out from the records lacks whatever the new format added.
                verify.repair(session)
            if unmarked:
                single_credentials.mark(session)
            settle_zone(session, settings.timezone)
    except BaseException:
        engine.close()
        raise
    return engine


def load(
    engine: Engine,
    cluster: str,
    scheduler: Scheduler,
    configured: Scheduler | None,
    batch: Sequence[Stored],
    outcome: Outcome,
) -> None:
    """In one transaction."""
    kinds: dict[type, list[Any]] = defaultdict(list)
    for record in batch:
        kinds[type(record)].append(record)
    with engine.writing(cluster) as session:
        clusters.admit(session, cluster, scheduler, configured)
        zone = reporting_zone(session)
        changed = findings.note(session, cluster, kinds[Finding])
        changed += findings.note_fetched(session, cluster, kinds[Fetched])
        if kinds[Runs] or kinds[Change] or kinds[Unfinished]:
            changed += job_logs.load(session, cluster, kinds[Runs], kinds[Change], kinds[Unfinished], zone, outcome)
        if kinds[Figure]:
            changed += figures.load(session, cluster, kinds[Figure], outcome)
        if kinds[Size]:
            changed += gauges.load_sizes(session, cluster, kinds[Size])
        changed += gauges.load(session, cluster, kinds[Gauges], outcome)
        if kinds[Gauges] and scheduler.traits.has_dotted_queues:
            changed += short_queues.resolve(session, cluster, zone)
        versions.raise_months(session, cluster, changed, zone)
        versions.raise_scopes(session, snapshots.load(session, cluster, kinds[Snapshot], outcome))
