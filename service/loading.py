"""Takes records to the store in batches. Each is a transaction, so a load that is killed can simply be run again."""

from collections import Counter
from concurrent.futures import Executor, Future
from typing import Annotated, Any

import pyarrow as pa
from msgspec import Meta, Struct

from ..adapters.source import Heading
from ..model.arrow import with_reader
from ..model.findings import FindingCode
from ..model.records import (
    Carry,
    ClusterName,
    Figure,
    LoadFinding,
    Record,
    Runs,
    SetAside,
    Skipped,
    Watched,
)
from ..model.schedulers import Origin
from ..store import batches
from ..store.batches import Batch
from ..store.tables import findings
from ..store.tables.findings import Finding
from ..store.tables.loads import Load
from ..store.tables.outcome import Outcome
from .garbled_names import GarbledNames
from .lost_records import LostRecords, describe_set_aside
from .service import Service

_SET_ASIDE = FindingCode.RECORD_SET_ASIDE.name
_BATCH_RECORDS = 50_000
# One of DuckDB's row groups, which it writes once, and not first to its log.
_BATCH_ROWS = 122_880
_BATCH_BYTES = 96 << 20
_FINDINGS_TOLD = 100


class Remark(Struct):
    """Something to know about what was loaded."""

    code: Annotated[str, Meta(description="Its kind, for a program.")]
    message: Annotated[str, Meta(description="Where and why, for a person.")]


class ImportCounts(Struct, rename="camel", kw_only=True):
    new: Annotated[int, Meta(description="Records. A Moab profile has one for each credential and slot.")] = 0
    updated: Annotated[int, Meta(description="Records that replaced or completed a stored one.")] = 0
    unchanged: Annotated[int, Meta(description="Records that were stored already.")] = 0
    set_aside: Annotated[int, Meta(description="Records that could not be read. The warnings name them.")] = 0
    skipped: Annotated[
        dict[str, int], Meta(description="Sound records that are no run or figure of their own, by kind.")
    ] = {}
    warnings: Annotated[list[Remark], Meta(description="What was set aside, or is in doubt.")] = []


class Loading:
    def __init__(self, service: Service, load: Load, heading: Heading, writer: Executor) -> None:
        """The next batch is gathered while the writer stores the last."""
        self._service, self.load, self._writer = service, load, writer
        self._settings = service.settings.cluster(load.cluster)
        self._writing: Future[None] | None = None
        # What the records now coming are from. Flush before changing its scheduler or format.
        self.heading = heading
        self.sound = 0
        self.warnings: list[Remark] = []
        self._batch: list[batches.Stored] = []
        self._tables: list[pa.Table] = []
        self._outcome, self._skipped = Outcome(), Counter[str]()
        self._lost, self._garbled = LostRecords(is_poll=load.source is not None), GarbledNames()
        self._set_aside = self._set_aside_before = self._rows = self._bytes = 0
        self._has_committed = False

    def add(self, record: Record) -> None:
        for finding in self._garbled.findings(self.heading.name, record):
            self.add(finding)
        if isinstance(record, Runs):
            self._add_table(record.table)
        elif isinstance(record, SetAside):
            self._note(record)
        elif isinstance(record, Skipped):
            roomy = record.kind in self._skipped or len(self._skipped) < _FINDINGS_TOLD
            self._skipped[record.kind if roomy else "other"] += record.records
        elif isinstance(record, LoadFinding):
            since, until = record.stretch or (None, None)
            finding = Finding(record.code.name, record.message, record.at, since, until)
            self._batch.append(finding._replace(expected_runs=record.expected_runs, mended_by=record.mended_by))
            if len(self.warnings) < _FINDINGS_TOLD:
                self.warnings.append(Remark(record.code.name, record.message))
        elif isinstance(record, Watched | ClusterName):
            self._batch.append(record)
        elif not isinstance(record, Carry):
            self.sound += 1
            self._batch.append(record)
            if isinstance(record, Figure):
                self._lost.see_time(record.starts_at, record.ends_at - 1)
                self._bytes += record.characters
        if len(self._batch) + len(self._lost) >= _BATCH_RECORDS or self._bytes >= _BATCH_BYTES:
            self.commit()

    def _add_table(self, table: pa.Table) -> None:
        self._lost.see_runs(table)
        while len(table):
            part, table = table.slice(0, room := _BATCH_ROWS - self._rows), table.slice(room)
            self._tables.append(part)
            self.sound += len(part)
            self._rows, self._bytes = self._rows + len(part), self._bytes + part.nbytes
            if self._rows >= _BATCH_ROWS or self._bytes >= _BATCH_BYTES:
                self.commit()

    def _note(self, record: SetAside) -> None:
        self._set_aside += record.is_record
        if self._set_aside <= _FINDINGS_TOLD:
            self.warnings.append(Remark(record.code.name, describe_set_aside(self.heading.name, record)))
        self._lost.add(self.heading.name, record._replace(holds_usage=record.holds_usage and self.heading.has_usage))

    def commit(self, ends_file: bool = False) -> None:
        set_aside, self._set_aside_before = self._set_aside - self._set_aside_before, self._set_aside
        records = [*self._batch, *self._lost.take()]
        if self._tables:
            # DuckDB would share a table's chunks among its threads, and spend more on joining their work.
            records.append(self._stamped(pa.concat_tables(self._tables).combine_chunks()))
        self._batch, self._tables, self._rows, self._bytes = [], [], 0, 0
        if not (records or ends_file):
            return
        if self.load.source is None and self.heading.has_usage and not (ends_file or self._has_committed):
            records.append(findings.unfinished_load(self.load.name, self._lost.rest_of_file()))
        self._has_committed = True
        self._wait()
        batch = Batch(
            records, self.heading.scheduler, self._settings.scheduler, self.heading.format, set_aside, ends_file
        )
        self._writing = self._writer.submit(self._store, batch)

    def _stamped(self, table: Any) -> Runs:
        version = Origin[table["origin"][0].as_py()].traits.reader_version
        return with_reader(table, f"{version} {self._settings.for_reading}".strip())

    def flush(self, ends_file: bool = False) -> None:
        """Returns once all that was added is stored."""
        self.commit(ends_file)
        self._wait()

    def _store(self, batch: Batch) -> None:
        self._outcome.add(batches.store(self._service.engine, self.load, batch))
        self._service.store_state.take()

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def finish(self) -> ImportCounts:
        self.flush(ends_file=self.load.source is None)
        if (untold := self._set_aside - _FINDINGS_TOLD) > 0:
            self.warnings.append(Remark(_SET_ASIDE, f"{self.heading.name}: {untold:,} more records were set aside."))
        self._service.meters.loads.inc()
        for outcome, count in vars(self._outcome).items():
            self._service.meters.records.labels(outcome).inc(count)
        return ImportCounts(**vars(self._outcome), skipped=dict(self._skipped), warnings=self.warnings)
