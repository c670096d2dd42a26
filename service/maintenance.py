"""Looking after the store: checks, backups, and removing data."""

import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Annotated

from msgspec import Meta, Struct

from ..model.errors import Code, Problem, quoted, suggestion
from ..model.time import clock, spans
from ..reports.invoicing.forgetting import keeping_what_is_due
from ..store.maintenance import backup, forgetting, verify
from ..store.maintenance.backup import Manifest
from ..store.tables import clusters
from ..store.tables.about_store import reporting_zone
from .service import Service


class Verdict(Struct):
    """The outcome of a check."""

    rows: Annotated[dict[str, int], Meta(description="How many rows each table holds.")]
    repaired: Annotated[list[str], Meta(description="The faults that were mended.")]
    faults: Annotated[list[str], Meta(description="The faults that remain. Empty for a sound store.")]


class Removal(Struct):
    """What was removed, or in a dry run would be."""

    cluster: Annotated[str, Meta(description="The cluster that held it.")]
    since: Annotated[str | None, Meta(description="RFC 3339. Null: from the first record.")]
    until: Annotated[str | None, Meta(description="RFC 3339, not included. Null: through the last record.")]
    runs: Annotated[int, Meta(description="Runs that ended, or were last seen, in the span.")]
    figures: Annotated[int, Meta(description="Slots of Moab profiles, and rows of RTM.")]
    polls: Annotated[int, Meta(description="Samples of the queues.")]
    snapshots: Annotated[int, Meta(description="Lists of parameters, resources, pools and statistics.")]
    findings: Annotated[int, Meta(description="Findings that were stored with the records.")]


def check(service: Service, repair: bool) -> Verdict:
    with service.engine.reading() as session:
        verdict = Verdict(verify.counts(session), [], list(verify.faults(session)))
    if not (repair and verdict.faults):
        return verdict
    with service.administering() as session:
        verify.repair(session)
        left = list(verify.faults(session))
    return Verdict(verdict.rows, [fault for fault in verdict.faults if fault not in left], left)


def back_up(service: Service) -> IO[bytes]:
    """A file that goes when it is closed. It is written first, so that a slow client holds no snapshot."""
    with _scratch(service) as (file, keep), service.engine.reading() as session:
        backup.write(session, file)
        file.seek(0)
        keep.pop_all()
        return file


def restore(service: Service, chunks: Iterator[bytes], replace: bool) -> Manifest:
    with _scratch(service) as (file, _):
        file.writelines(chunks)
        file.seek(0)
        with service.administering() as session:
            return backup.restore(session, file, replace, service.settings.timezone)


def forget(service: Service, cluster: str, during: spans.Span, dry_run: bool) -> Removal:
    with service.as_owner(dry_run) as (session, query):
        if cluster not in (known := clusters.stored(session)):
            raise Problem(Code.UNKNOWN_CLUSTER, f"No cluster {quoted(cluster)} is stored. {suggestion(cluster, known)}")
        zone = reporting_zone(session)
        bounds = spans.resolve(during, zone, clock.now(), service.settings.fiscal_year_starts)
        edges = bounds.since, bounds.until
        span = None if edges == (None, None) else bounds.stretch
        counts = forgetting.counts(session, cluster, span)
        if not dry_run:
            with keeping_what_is_due(session, query, cluster, bounds.stretch):
                forgetting.forget(session, cluster, span, zone)
    since, until = (None if at is None else clock.local(at, bounds.zone).isoformat() for at in edges)
    return Removal(cluster, since, until, **counts)


@contextmanager
def _scratch(service: Service) -> Generator[tuple[IO[bytes], ExitStack]]:
    try:
        with ExitStack() as stack:
            yield stack.enter_context(tempfile.TemporaryFile(dir=service.folder)), stack
    except OSError as error:
        raise Problem(Code.UNAVAILABLE, f"The data folder cannot hold the backup: {error.strerror}.") from error
