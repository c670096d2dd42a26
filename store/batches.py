"""Stores one batch of a load, in one transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow
import pyarrow.compute

from ..model.errors import Code, Problem
from ..model.records import Change, ClusterName, Fetched, Figure, Runs, Unfinished, Watched
from ..model.samples import Gauges, Sample, Size, Snapshot
from ..model.schedulers import Origin, Scheduler
from ..model.time import clock
from ..model.time.intervals import Intervals, TimeRange
from .engines.engine import Engine, Session
from .tables import (
    clusters,
    coverage,
    doubles,
    figures,
    findings,
    gauges,
    import_digests,
    job_logs,
    loads,
    short_queues,
    sizes,
    snapshots,
    sources,
    tokens,
    versions,
    vouched,
)
from .tables.about_store import reporting_zone
from .tables.findings import Finding
from .tables.loads import Load
from .tables.outcome import Outcome
from .tables.writer import NO_LOAD, Writer

# The stubs are only partly typed without NumPy and pandas.
pa: Any = pyarrow
pc: Any = pyarrow.compute

Stored = Runs | Change | Unfinished | Figure | Sample | Fetched | Watched | ClusterName | Finding
_Kinds = dict[type, list[Any]]


class Batch(NamedTuple):
    # Its runs are of one origin.
    records: Sequence[Stored]
    # The scheduler that wrote them, and the one that the cluster's settings name.
    scheduler: Scheduler
    configured: Scheduler | None = None
    format: str | None = None
    set_aside: int = 0
    ends_file: bool = False


def store(engine: Engine, load: Load, batch: Batch) -> Outcome:
    load.id = load.id or loads.next_id(engine)
    kinds: _Kinds = defaultdict(list)
    for record in batch.records:
        kinds[type(record)].append(record)
    outcome, now = Outcome(set_aside=batch.set_aside), clock.now()
    with engine.writing(load.cluster) as session:
        _check_still_wanted(session, load)
        clusters.admit(session, load.cluster, batch.scheduler, batch.configured)
        writer = Writer(session, load.cluster, load.id, reporting_zone(session))
        name = kinds[ClusterName][0].name if kinds[ClusterName] else None
        if name:
            doubles.check_name(writer, load, name)
        if not load.is_stored:
            loads.open_row(writer, load, batch.configured or batch.scheduler, now)

        changed = findings.note(writer, kinds[Finding]) + findings.note_fetched(writer, kinds[Fetched])
        spans = list(_spans_of_runs(kinds))
        if spans or kinds[Change] or kinds[Unfinished]:
            changed += _store_jobs(writer, load, batch, kinds, spans, outcome, now)
        if kinds[Figure]:
            changed += figures.load(writer, load, kinds[Figure], outcome)
        changed += _store_samples(writer, load, batch.scheduler, kinds, outcome)

        origins = {*(origin for origin, _, _ in spans), *(Origin[figure.origin] for figure in kinds[Figure][:1])}
        pins_zone = load.has_default_zone and any(origin.traits.has_local_times for origin in origins)
        loads.add_batch(writer, outcome, _whole_span(spans, kinds), pins_zone, name, now)
        writer.close()
        if writer.has_overridden:
            import_digests.drop(session, load.cluster)
        load.findings.update(found.id for found in kinds[Finding])
        if batch.ends_file:
            changed += findings.remove(writer, findings.unfinished_load(load.name))
            changed += findings.mend_earlier_files(writer, load.findings)
            writer.close()
        versions.raise_months(session, load.cluster, changed, writer.zone)
        versions.raise_scopes(session, [loads.scope(load.cluster)])
    load.is_stored = True
    return outcome


def repeat(engine: Engine, load: Load, first_id: int) -> bool:
    """For a file that is known by its digest. Returns whether it can pass for loaded."""
    load.id = loads.next_id(engine)
    with engine.writing(load.cluster) as session:
        _check_still_wanted(session, load)
        writer = Writer(session, load.cluster, load.id, reporting_zone(session))
        if not loads.repeat(writer, load, first_id, clock.now()):
            return False
        writer.close()
        versions.raise_scopes(session, [loads.scope(load.cluster)])
    return True


def save_checkpoint(engine: Engine, load: Load, source: str, state: Any) -> None:
    with engine.writing(load.cluster) as session:
        _check_still_wanted(session, load)
        writer = Writer(session, load.cluster, load.id if load.is_stored else NO_LOAD, reporting_zone(session))
        sources.save_state(writer, source, state)
        if load.is_stored:
            writer.close()


def _check_still_wanted(session: Session, load: Load) -> None:
    tokens.check_still_valid(session, load.token)
    if load.era not in (None, import_digests.era(session, load.cluster)):
        again = "It starts again." if load.source else "Import the file again."
        raise Problem(Code.UNAVAILABLE, f"A restore, a forget, an undo or a new name came between. {again}")


def _store_jobs(
    writer: Writer,
    load: Load,
    batch: Batch,
    kinds: _Kinds,
    spans: list[tuple[Origin, TimeRange, bool]],
    outcome: Outcome,
    now: int,
) -> Intervals:
    before = coverage.logs(writer.session, [load.cluster], writer.zone)
    table = pa.concat_tables([each.table for each in kinds[Runs]]) if kinds[Runs] else None
    changed = job_logs.load(writer, load, table, kinds[Change], kinds[Unfinished], outcome)
    if table is not None and batch.scheduler.traits.has_dotted_queues:
        short_queues.rest_on_samples(writer)
    for origin, span, is_window in spans:
        vouched.note(writer, load, origin, batch.format, span, is_window, now)
    return changed + coverage.shifted(before, coverage.logs(writer.session, [load.cluster], writer.zone))


def _store_samples(writer: Writer, load: Load, scheduler: Scheduler, kinds: _Kinds, outcome: Outcome) -> Intervals:
    changed = sizes.load(writer, kinds[Size], is_poll=load.source is not None) if kinds[Size] else []
    changed += gauges.load(writer, kinds[Gauges], outcome)
    if kinds[Gauges] and scheduler.traits.has_dotted_queues:
        changed += short_queues.resolve(writer)
    versions.raise_scopes(writer.session, snapshots.load(writer, kinds[Snapshot], outcome))
    return changed


def _spans_of_runs(kinds: _Kinds) -> Iterator[tuple[Origin, TimeRange, bool]]:
    """Each with whether it is a poll's window."""
    for runs in (*kinds[Runs], *(each.runs for each in kinds[Unfinished] if each.runs)):
        moments = [
            pc.min_max(runs.table[name]).as_py() for name in ("submitted_at", "started_at", "ended_at", "seen_at")
        ]
        known = [at for extremes in moments for at in extremes.values() if at is not None]
        yield Origin[runs.table["origin"][0].as_py()], (min(known), max(known) + 1), False
    yield from ((each.origin, (each.since, each.until), True) for each in kinds[Watched] if each.since < each.until)


def _whole_span(spans: list[tuple[Origin, TimeRange, bool]], kinds: _Kinds) -> TimeRange | None:
    parts = [span for _, span, _ in spans]
    parts += [(figure.starts_at, figure.ends_at) for figure in kinds[Figure]]
    parts += [(sample.at, sample.at + 1) for kind in (Gauges, Size, Snapshot) for sample in kinds[kind]]
    return (min(since for since, _ in parts), max(until for _, until in parts)) if parts else None
