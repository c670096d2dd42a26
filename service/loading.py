"""Takes records to the store in batches. Each is a transaction, so a load that is killed can simply be run again."""

from collections import Counter
from concurrent.futures import Executor, Future
from typing import Annotated, Any

import pyarrow as pa
from msgspec import Meta, Struct

from ..model.arrow import with_reader
from ..model.findings import FindingCode
from ..model.records import Carry, ClusterName, LoadFinding, Record, Runs, SetAside, Skipped, Watched, submission_in
from ..model.schedulers import Origin, Scheduler
from ..model.time import spans
from ..model.time.clock import DAY
from ..store import store
from ..store.tables.findings import Finding
from ..store.tables.outcome import Outcome
from .garbled_names import GarbledNames
from .service import Service

_SET_ASIDE = FindingCode.RECORD_SET_ASIDE.name
_BATCH_RECORDS = 50_000
# One of DuckDB's row groups, which it writes once, and not first to its log.
_BATCH_ROWS = 122_880
_BATCH_BYTES = 96 << 20
_FINDINGS_KEPT = 1_000
_FINDINGS_TOLD = 100
_LONGEST_RUN = 366 * DAY


class Remark(Struct):
    """Something to know about what was loaded."""

    code: Annotated[str, Meta(description="Its kind, for a program.")]
    message: Annotated[str, Meta(description="Where and why, for a person.")]


class ImportCounts(Struct, rename="camel", kw_only=True):
    new: Annotated[int, Meta(description="Records. A Moab profile has one for each credential and slot.")] = 0
    updated: Annotated[int, Meta(description="Records that replaced or completed a stored one.")] = 0
    unchanged: Annotated[int, Meta(description="Records that were stored already.")] = 0
    set_aside: Annotated[int, Meta(description="Records that could not be read. The warnings name them.")] = 0
    skipped: Annotated[dict[str, int], Meta(description="Sound records that hold no usage, by kind.")] = {}
    warnings: Annotated[list[Remark], Meta(description="What was set aside, or is in doubt.")] = []


def describe_set_aside(name: str, record: SetAside) -> str:
    return f"{name}{'' if record.line is None else f', line {record.line}'}: {record.cause}."


def _times_of(record: SetAside) -> tuple[int | None, int | None, int | None]:
    """Its moment, and the stretch that it bears on. A damaged record can say anything."""
    if record.at is None or not 0 < record.at < (until := record.until or record.at + 1) < spans.LATEST:
        return None, None, None
    since = record.since or (None if record.view else submission_in(record.key or "")) or record.at
    return record.at, min(record.at, max(since, record.at - _LONGEST_RUN)), until


class Loading:
    def __init__(self, service: Service, cluster: str, name: str, scheduler: Scheduler, writer: Executor) -> None:
        """The next batch is gathered while the writer stores the last."""
        self._service, self._cluster, self._writer = service, cluster, writer
        self._writing: Future[None] | None = None
        # What the records now coming are from. Flush before changing the scheduler.
        self.name, self.scheduler = name, scheduler
        self.sound = 0
        self.warnings: list[Remark] = []
        self._batch: list[store.Stored] = []
        self._tables: list[pa.Table] = []
        self._outcome, self._skipped, self._set_aside = Outcome(), Counter[str](), 0
        self._unkept = self._rows = self._bytes = 0
        self._garbled = GarbledNames()

    def add(self, record: Record) -> None:
        for finding in self._garbled.findings(self.name, record):
            self.add(finding)
        if isinstance(record, Runs):
            self._add_table(record.table)
        elif isinstance(record, SetAside):
            self._note(record)
        elif isinstance(record, Skipped):
            roomy = record.kind in self._skipped or len(self._skipped) < _FINDINGS_TOLD
            self._skipped[record.kind if roomy else "other"] += record.records
        elif isinstance(record, LoadFinding):
            self._batch.append(Finding(record.code.name, record.message, record.at))
            if len(self.warnings) < _FINDINGS_TOLD:
                self.warnings.append(Remark(record.code.name, record.message))
        elif not isinstance(record, Carry | Watched | ClusterName):
            self.sound += 1
            self._batch.append(record)
            if len(self._batch) >= _BATCH_RECORDS:
                self.commit()

    def _add_table(self, table: pa.Table) -> None:
        while len(table):
            part, table = table.slice(0, room := _BATCH_ROWS - self._rows), table.slice(room)
            self._tables.append(part)
            self.sound += len(part)
            self._rows, self._bytes = self._rows + len(part), self._bytes + part.nbytes
            if self._rows >= _BATCH_ROWS or self._bytes >= _BATCH_BYTES:
                self.commit()

    def commit(self, even_nothing: bool = False) -> None:
        if self._tables:
            # DuckDB would share a table's chunks among its threads, and spend more on joining their work.
            self._batch.append(self._stamped(pa.concat_tables(self._tables).combine_chunks()))
            self._tables = []
        if self._batch or even_nothing:
            batch, self._batch, self._rows, self._bytes = self._batch, [], 0, 0
            self._wait()
            self._writing = self._writer.submit(self._store, batch)

    def _stamped(self, table: Any) -> Runs:
        version = Origin[table["origin"][0].as_py()].traits.reader_version
        reader = f"{version} {self._service.settings.cluster(self._cluster).for_reading}".strip()
        return with_reader(table, reader)

    def flush(self, even_nothing: bool = False) -> None:
        """Returns once all that was added is stored."""
        self.commit(even_nothing)
        self._wait()

    def _store(self, batch: list[store.Stored]) -> None:
        configured = self._service.settings.cluster(self._cluster).scheduler
        store.load(self._service.engine, self._cluster, self.scheduler, configured, batch, self._outcome)
        self._service.store_state.take()

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def finish(self, even_nothing: bool = False) -> ImportCounts:
        if unkept := self._unkept:
            self._batch.append(Finding(_SET_ASIDE, f"{self.name}: {unkept:,} more records were set aside."))
        self.flush(even_nothing)
        if (untold := self._set_aside - _FINDINGS_TOLD) > 0:
            self.warnings.append(Remark(_SET_ASIDE, f"{self.name}: {untold:,} more records were set aside."))
        self._service.meters.loads.inc()
        for outcome, count in (*vars(self._outcome).items(), ("set_aside", self._set_aside)):
            self._service.meters.records.labels(outcome).inc(count)
        return ImportCounts(
            **vars(self._outcome), set_aside=self._set_aside, skipped=dict(self._skipped), warnings=self.warnings
        )

    def _note(self, record: SetAside) -> None:
        self._set_aside += 1
        if self._set_aside <= _FINDINGS_TOLD:
            self.warnings.append(Remark(record.code.name, describe_set_aside(self.name, record)))
        times = _times_of(record)
        # Those that make answers warn are all kept, or a badly damaged file would look whole past its start.
        if self._set_aside <= _FINDINGS_KEPT or (times[0] and record.key):
            self._batch.append(
                Finding(record.code.name, describe_set_aside(self.name, record), *times, record.key, record.view)
            )
            if len(self._batch) >= _BATCH_RECORDS:
                self.commit()
        else:
            self._unkept += 1
