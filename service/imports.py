"""Loads one file."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict

from ..adapters import registry
from ..adapters.format import Format, Hints
from ..adapters.input.text import Text, check_not_utf16
from ..adapters.input.work_limits import in_proportion, unless_mostly_bad
from ..adapters.source import Heading
from ..model.access import OWNER, Caller, Role, Token
from ..model.background import workers
from ..model.errors import Code, Problem, quoted, suggestion
from ..model.records import Record, Runs, SetAside
from ..model.settings.declared import checked_name
from ..model.time import clock, spans
from ..store import batches
from ..store.tables import clusters, import_digests
from ..store.tables.loads import Load
from .import_digests import ImportDigest
from .loading import ImportCounts, Loading, Remark
from .loads import undo
from .lost_records import describe_set_aside
from .service import Service

_BATCH_BYTES = 48 << 20


class Options(Struct, rename="camel", frozen=True, kw_only=True):
    create: Annotated[bool, Meta(description="Create the cluster if it is neither known nor configured.")] = False
    format: Annotated[str | None, Meta(description="The kind of file. Default: told by its content.")] = None
    timezone: Annotated[str | None, Meta(description="The zone of its local times. Default: the cluster's.")] = None
    columns: Annotated[str | None, Meta(description="The columns of a file with no header, joined by commas.")] = None
    at: Annotated[str | None, Meta(description="When a sample that carries no time was taken. Default: now.")] = None
    strict: Annotated[bool, Meta(description="Load nothing of a file that holds a bad record.")] = False
    allow_copies: Annotated[
        bool, Meta(description="Load it though its runs seem to be stored already, or to be another cluster's.")
    ] = False
    file: Annotated[str, Meta(description="The file's name, for messages.")] = "upload"
    digest: Annotated[
        str | None,
        Meta(description="Instead of the body: a log's XXH3-128, in hex. The answer is 404 unless it is loaded."),
    ] = None


class Receipt(ImportCounts, kw_only=True):
    """What became of a file's records."""

    cluster: Annotated[str, Meta(description="The cluster that they went to.")]
    file: Annotated[str, Meta(description="Its name, as it was given.")]
    format: Annotated[str | None, Meta(description="Null for an empty file.")]
    load: Annotated[str | None, Meta(description="Its id in `loads`, and for `undo`. Null for an empty file.")] = None


def import_file(
    service: Service, token: Token | None, cluster: str, options: Options, chunks: Iterator[bytes]
) -> Receipt:
    """With no token, the service itself is the importer."""
    hints, era = _prepare(service, token.caller if token else OWNER, cluster, options)
    load = Load(cluster, options.file, era, token=token, timezone=hints.zone.key)
    load.has_default_zone = not (options.timezone or hints.settings.timezone)
    load.allows_copies = options.allow_copies
    job = _Import(service, load, options, hints)
    digest = ImportDigest(service, load, hints, options.format)
    if options.digest is not None:
        if any(chunks):
            raise Problem(Code.INVALID_ARGUMENT, "Send a digest or a file, and not both.")
        return _repeated(job, digest.recall(options.digest))
    try:
        receipt = _load(job, digest.digested(chunks))
    except Problem as problem:
        if problem.code is Code.WOULD_DOUBLE and load.is_stored:
            undo(service, load.id, dry_run=False)
        raise
    # Other formats may hold samples, which say something new each time that they come.
    if receipt.format and registry.named(receipt.format).holds_only_runs:
        digest.keep(msgspec.json.encode(receipt).decode())
    return receipt


def _repeated(job: "_Import", kept: str | None) -> Receipt:
    options, first = job.options, msgspec.json.decode(kept, type=Receipt) if kept else None
    # Warnings name the file.
    is_same = first and not (first.warnings and (first.file != options.file or options.strict))
    if not (first and is_same and batches.repeat(job.service.engine, job.load, int(first.load or 0))):
        raise Problem(Code.NOT_FOUND, "No log with this digest is known to be loaded. Send the file.")
    job.service.store_state.take()
    records = first.new + first.updated + first.unchanged
    return msgspec.structs.replace(first, file=options.file, new=0, updated=0, unchanged=records, load=str(job.load.id))


def _load(job: "_Import", chunks: Iterator[bytes]) -> Receipt:
    service, options = job.service, job.options
    most_bytes = service.settings.max_upload_mib << 20
    if not options.strict:
        return job.store(Text(chunks, most_bytes))
    # Read it twice, from a copy on disk: one transaction for the whole file would have no bound.
    with tempfile.TemporaryFile(dir=service.folder) as copy:

        def copied() -> Iterator[bytes]:
            for chunk in chunks:
                try:
                    copy.write(chunk)
                except OSError as error:
                    raise Problem(Code.UNAVAILABLE, f"The data folder cannot hold a copy: {error.strerror}.") from error
                yield chunk

        job.verify(Text(copied(), most_bytes))
        copy.seek(0)
        return job.store(Text(iter(partial(copy.read, 1 << 20), b"")))


def _prepare(service: Service, caller: Caller, cluster: str, options: Options) -> tuple[Hints, str]:
    """The hints, and the era in which the import begins."""
    caller.require(Role.IMPORTER, "import")
    if not caller.sees(checked_name("cluster", cluster)):
        raise Problem(Code.FORBIDDEN, f'This token may not import into "{cluster}".')
    with service.engine.reading() as session:
        known = {*clusters.stored(session), *service.settings.clusters}
        hints, era = service.hints(session, cluster, options.timezone), import_digests.era(session, cluster)
    if known and cluster not in known and not options.create:
        hint = suggestion(cluster, sorted(filter(caller.sees, known)))
        raise Problem(
            Code.UNKNOWN_CLUSTER,
            f"Unknown cluster {quoted(cluster)}. {hint} If it is a new one, add --create (create=true over HTTP).",
        )
    at = hints.at if options.at is None else spans.moment("at", options.at, hints.zone)
    if not 0 < at < hints.at + 366 * clock.DAY:
        raise Problem(Code.INVALID_ARGUMENT, "at must be after 1970, and not in a later year than the next.")
    columns = tuple(options.columns.split(",")) if options.columns else ()
    return replace(hints, at=at, at_known=options.at is not None, columns=columns), era


@dataclass(frozen=True)
class _Import:
    service: Service
    load: Load
    options: Options
    hints: Hints

    def verify(self, text: Text) -> None:
        kind = self._format(text)
        for record in self._records(kind, text) if kind else ():
            if isinstance(record, SetAside) and record.is_record:
                raise Problem(
                    Code.BAD_INPUT,
                    f"{describe_set_aside(self.options.file, record)} "
                    "Nothing of this file was loaded, as strict is set.",
                )

    def store(self, text: Text) -> Receipt:
        name, cluster = self.options.file, self.load.cluster
        if (kind := self._format(text)) is None:
            return Receipt(
                cluster=cluster, file=name, format=None, warnings=[Remark("EMPTY_FILE", f"{name} is empty.")]
            )
        with workers(1) as writer:
            loading = Loading(self.service, self.load, Heading(name, kind.scheduler, kind.has_usage, kind.name), writer)
            batch_start = 0
            for record in self._records(kind, text):
                loading.add(record)
                # A table knows its own size. Other records are taken to be as large as their text.
                if isinstance(record, Runs):
                    batch_start = text.bytes_read
                elif loading.sound and text.bytes_read - batch_start >= _BATCH_BYTES:
                    loading.commit()
                    batch_start = text.bytes_read
            if not loading.sound and loading.warnings and not kind.recognises(text.head):
                raise Problem(Code.UNKNOWN_FORMAT, f"Nothing here reads as {kind.name}. {loading.warnings[0].message}")
            counts = loading.finish()
        if not (loading.sound or counts.skipped or counts.warnings):
            counts.warnings.append(Remark("EMPTY_FILE", f"{name} reads as {kind.name}, and holds no record."))
        return Receipt(cluster=cluster, file=name, format=kind.name, load=str(self.load.id), **asdict(counts))

    def _format(self, text: Text) -> Format | None:
        """None for an empty file, which a log is just after its rotation."""
        asked = registry.named(self.options.format) if self.options.format else None
        if not text.head.strip() and text.bytes_read <= len(text.head) + 3:
            if text.damage:
                raise Problem(Code.BAD_INPUT, f"Nothing can be read: {text.damage}.")
            return None
        check_not_utf16(text.head)
        found = asked if asked and asked.recognises(text.head) else registry.recognised(text.head)
        if asked and found and found is not asked:
            raise Problem(Code.UNKNOWN_FORMAT, f"This is {found.name}, not {asked.name}. Leave the format out.")
        if kind := asked or found:
            return kind
        if self.hints.columns:
            return next(kind for kind in registry.formats().values() if kind.implied_by_columns)
        raise registry.unrecognised(text.head)

    def _records(self, kind: Format, text: Text) -> Iterator[Record]:
        yield from in_proportion(unless_mostly_bad(kind.read(text.stream, self.hints)), text)
        if text.damage:
            yield SetAside(None, text.damage, is_cut=True)
