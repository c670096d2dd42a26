"""Opens the store, and loads batches into it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from ..model import clock
from ..model.records import Figure, Run
from ..model.settings import Settings
from ..model.words import Scheduler
from . import clusters, figures, findings, rollup, runs, versions
from .engine import Engine, Session
from .findings import Finding
from .migrations import migrate, note, noted
from .outcome import Outcome


@dataclass
class Batch:
    """What is loaded in one transaction."""

    runs: list[Run] = field(default_factory=list[Run])
    figures: list[Figure] = field(default_factory=list[Figure])
    findings: list[Finding] = field(default_factory=list[Finding])

    def __len__(self) -> int:
        parts: Sequence[Sequence[object]] = self.runs, self.figures, self.findings
        return sum(map(len, parts))


def open_store(settings: Settings, folder: Path) -> Engine:
    # Each driver takes a while to import, so only the one in use is.
    if settings.database_url:
        from .postgres import Postgres

        engine = Postgres(settings.database_url)
    else:
        from .duck import Duck

        engine = Duck(folder / "corehours.duckdb", settings.duckdb_memory_mib)
    try:
        with engine.writing(None) as session:
            migrate(session, indexed=engine.shared)
            _settle_zone(session, settings.timezone)
    except BaseException:
        engine.close()
        raise
    return engine


def _settle_zone(session: Session, wanted: str | None) -> None:
    current = noted(session, "timezone")
    zone = clock.zone_named(wanted or current or "UTC")
    if zone.key != current:
        note(session, "timezone", zone.key)
        rollup.rebuild(session, zone)
        versions.raise_shared(session)


def reporting_zone(session: Session) -> ZoneInfo:
    return ZoneInfo(noted(session, "timezone") or "UTC")


def load(
    engine: Engine, cluster: str, scheduler: Scheduler, configured: Scheduler | None, batch: Batch, outcome: Outcome
) -> None:
    with engine.writing(cluster) as session:
        clusters.admit(session, cluster, scheduler, configured)
        zone = reporting_zone(session)
        changed = findings.note(session, cluster, batch.findings)
        if batch.runs:
            changed += runs.load(session, cluster, batch.runs, zone, outcome)
        if batch.figures:
            changed += figures.load(session, cluster, batch.figures, outcome)
        versions.raise_months(session, cluster, changed, zone)
