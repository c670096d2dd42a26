"""Loads one file. Each batch is a transaction, so a killed import loses nothing, and can simply be run again."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from ..adapters import formats
from ..adapters.format import Format, Hints
from ..adapters.text import Text
from ..model import clock, spans
from ..model.access import Caller, Role
from ..model.errors import Code, Problem, quoted, suggestion
from ..model.records import Figure, Record, Run, SetAside
from ..model.settings import checked_name
from ..store import clusters, store
from ..store.findings import SET_ASIDE, Finding
from ..store.outcome import Outcome
from ..store.store import Batch
from .service import Service

_BATCH_RECORDS = 50_000
_BATCH_BYTES = 48 << 20
_FINDINGS_KEPT = 1_000
_FINDINGS_TOLD = 100


class Options(Struct, frozen=True, kw_only=True):
    create: Annotated[bool, Meta(description="Create the cluster if it is neither known nor configured.")] = False
    format: Annotated[str | None, Meta(description="The kind of file. Default: told by its content.")] = None
    timezone: Annotated[str | None, Meta(description="The zone of its local times. Default: the cluster's.")] = None
    columns: Annotated[str | None, Meta(description="The columns of a file with no header, joined by commas.")] = None
    at: Annotated[str | None, Meta(description="When a sample that carries no time was taken. Default: now.")] = None
    strict: Annotated[bool, Meta(description="Load nothing of a file that holds a bad record.")] = False
    file: Annotated[str, Meta(description="The file's name, for messages.")] = "upload"


class Remark(Struct):
    code: str
    message: str


class Receipt(Struct, rename="camel"):
    """What became of a file's records. A Moab profile has one for each credential and slot."""

    cluster: str
    file: str
    format: Annotated[str | None, Meta(description="Null for an empty file.")]
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    set_aside: Annotated[int, Meta(description="Records that could not be read. The warnings name them.")] = 0
    skipped: Annotated[dict[str, int], Meta(description="Sound records that hold no usage, by kind.")] = {}
    warnings: list[Remark] = []


def import_file(service: Service, caller: Caller, cluster: str, options: Options, chunks: Iterator[bytes]) -> Receipt:
    job = _Import(service, cluster, options, _prepare(service, caller, cluster, options))
    if not options.strict:
        return job.load(Text(chunks))
    # Read it twice, from a copy on disk: one transaction for the whole file would have no bound.
    with tempfile.TemporaryFile(dir=service.folder) as copy:

        def copied() -> Iterator[bytes]:
            for chunk in chunks:
                try:
                    copy.write(chunk)
                except OSError as error:
                    raise Problem(Code.UNAVAILABLE, f"The data folder cannot hold a copy: {error.strerror}.") from error
                yield chunk

        job.verify(Text(copied()))
        copy.seek(0)
        return job.load(Text(iter(partial(copy.read, 1 << 20), b"")))


def _prepare(service: Service, caller: Caller, cluster: str, options: Options) -> Hints:
    caller.require(Role.IMPORTER, "import")
    if not caller.sees(checked_name("cluster", cluster)):
        raise Problem(Code.FORBIDDEN, f'This token may not import into "{cluster}".')
    with service.engine.reading() as session:
        known = {*clusters.stored(session), *service.settings.clusters}
        reporting = store.reporting_zone(session)
    if known and cluster not in known and not options.create:
        hint = suggestion(cluster, sorted(filter(caller.sees, known)))
        raise Problem(
            Code.UNKNOWN_CLUSTER,
            f"Unknown cluster {quoted(cluster)}. {hint} If it is a new one, add --create (create=true over HTTP).",
        )
    zone = clock.zone_named(options.timezone or service.settings.cluster(cluster).timezone or reporting.key)
    at = clock.now() if options.at is None else spans.moment("at", options.at, zone)
    return Hints(zone, at, tuple(options.columns.split(",")) if options.columns else ())


@dataclass(frozen=True)
class _Import:
    service: Service
    cluster: str
    options: Options
    hints: Hints

    def verify(self, text: Text) -> None:
        kind = self._format(text)
        for record in self._records(kind, text) if kind else [SetAside(None, "the file is empty")]:
            if isinstance(record, SetAside):
                raise Problem(
                    Code.BAD_INPUT, f"{self._told(record)} Nothing of this file was loaded, as strict is set."
                )

    def load(self, text: Text) -> Receipt:
        kind = self._format(text)
        receipt = Receipt(self.cluster, self.options.file, kind.name if kind else None)
        if kind is None:
            receipt.warnings.append(Remark("EMPTY_FILE", f"{self.options.file} is empty."))
            return receipt

        outcome, batch, skipped, batch_start = Outcome(), Batch(), Counter[str](), 0
        for record in self._records(kind, text):
            if isinstance(record, Run):
                batch.runs.append(record)
            elif isinstance(record, Figure):
                batch.figures.append(record)
            elif isinstance(record, SetAside):
                self._set_aside(record, receipt, batch)
                continue
            else:
                skipped[record.kind if record.kind in skipped or len(skipped) < _FINDINGS_TOLD else "other"] += 1
                continue
            if len(batch) >= _BATCH_RECORDS or text.bytes_read - batch_start >= _BATCH_BYTES:
                self._commit(kind, batch, outcome)
                batch, batch_start = Batch(), text.bytes_read
        if (
            outcome == Outcome()
            and not (batch.runs or batch.figures)
            and receipt.set_aside
            and not kind.recognises(text.head)
        ):
            raise Problem(Code.UNKNOWN_FORMAT, f"Nothing here reads as {kind.name}. {receipt.warnings[0].message}")
        if (untold := receipt.set_aside - _FINDINGS_TOLD) > 0:
            receipt.warnings.append(Remark(SET_ASIDE, f"{self.options.file}: {untold:,} more records were set aside."))
        if (unkept := receipt.set_aside - _FINDINGS_KEPT) > 0:
            batch.findings.append(Finding(SET_ASIDE, f"{self.options.file}: {unkept:,} more records were set aside."))
        self._commit(kind, batch, outcome)
        receipt.new, receipt.updated, receipt.unchanged = outcome.new, outcome.updated, outcome.unchanged
        receipt.skipped = dict(skipped)
        return receipt

    def _format(self, text: Text) -> Format | None:
        """None for an empty file, which a log is just after its rotation."""
        asked = formats.named(self.options.format) if self.options.format else None
        if not text.head.strip() and text.bytes_read <= len(text.head) + 3:
            if text.damage:
                raise Problem(Code.BAD_INPUT, f"Nothing can be read: {text.damage}.")
            return None
        found = asked if asked and asked.recognises(text.head) else formats.recognised(text.head)
        if asked and found and found is not asked:
            raise Problem(Code.UNKNOWN_FORMAT, f"This is {found.name}, not {asked.name}. Leave the format out.")
        if kind := asked or found:
            return kind
        raise formats.unrecognised(text.head)

    def _records(self, kind: Format, text: Text) -> Iterator[Record]:
        yield from kind.read(text.stream, self.hints)
        if text.damage:
            yield SetAside(None, text.damage)

    def _told(self, record: SetAside) -> str:
        return f"{self.options.file}{'' if record.line is None else f', line {record.line}'}: {record.cause}."

    def _set_aside(self, record: SetAside, receipt: Receipt, batch: Batch) -> None:
        receipt.set_aside += 1
        if receipt.set_aside <= _FINDINGS_TOLD:
            receipt.warnings.append(Remark(SET_ASIDE, self._told(record)))
        if receipt.set_aside <= _FINDINGS_KEPT:
            dated = record.at is not None and 0 < record.at <= (record.until or record.at) < spans.LATEST
            times = (record.at, record.until) if dated else (None, None)
            batch.findings.append(Finding(SET_ASIDE, self._told(record), *times, record.key))

    def _commit(self, kind: Format, batch: Batch, outcome: Outcome) -> None:
        configured = self.service.settings.cluster(self.cluster).scheduler
        store.load(self.service.engine, self.cluster, kind.scheduler, configured, batch, outcome)
        self.service.pulse.take()
