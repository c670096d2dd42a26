"""A whole store as Parquet files, one for each table, in a zip archive. It is the same for both engines."""

import zipfile
from typing import IO, Annotated, Any

import msgspec
import pyarrow
import pyarrow.parquet
from msgspec import Meta

from ... import __version__
from ...model.errors import Code, Problem, quoted
from ...model.time import clock
from ..engines.engine import Session
from ..tables import closed_periods, clusters, import_digests, tokens, versions
from ..tables.about_store import note, noted
from . import format_1, verify
from .migrations import BILLING, DERIVED, LOADED, STEPS
from .zone import settle_zone

# The stubs are only partly typed without NumPy and pandas.
pa: Any = pyarrow
pq: Any = pyarrow.parquet

_MANIFEST = "backup.json"
_DATA = ("clusters", *LOADED, *DERIVED, *BILLING)
_ARROW = {
    "text": pa.string(),
    "varchar": pa.string(),
    "bigint": pa.int64(),
    "integer": pa.int32(),
    "boolean": pa.bool_(),
}
_INSTANTS = ("day", "day_end", "since", "until", "period_since")
_ISSUED = "SELECT since, until, closed_at FROM closed_periods"


class Manifest(msgspec.Struct, rename="camel"):
    """What a backup holds."""

    corehours: Annotated[str, Meta(description="The release that made it.")]
    format: Annotated[int, Meta(description="The version of the store's format.")]
    timezone: Annotated[str, Meta(description="The reporting zone.")]
    made_at: Annotated[str, Meta(description="RFC 3339.")]
    rows: Annotated[dict[str, int], Meta(description="How many rows each table holds.")]


def write(session: Session, file: IO[bytes]) -> None:
    rows: dict[str, int] = {}
    with zipfile.ZipFile(file, "w") as archive:
        for table in (*_DATA, "tokens"):
            stored = _schema(session, table)
            # Other tools then read instants as times, and not as numbers.
            public = pa.schema(
                field.with_type(pa.timestamp("ms", "UTC"))
                if field.name.endswith("_at") or field.name in _INSTANTS
                else field
                for field in stored
            )
            rows[table] = 0
            with (
                archive.open(f"{table}.parquet", "w", force_zip64=True) as member,
                pq.ParquetWriter(member, public, compression="zstd", write_page_checksum=True) as writer,
            ):
                for batch in session.batches(f"SELECT {', '.join(stored.names)} FROM {table}", stored):
                    writer.write_batch(batch.cast(public))
                    rows[table] += batch.num_rows
        made_at = clock.local(clock.now(), clock.zone_named("UTC")).isoformat(timespec="seconds")
        manifest = Manifest(__version__, len(STEPS), noted(session, "timezone") or "UTC", made_at, rows)
        archive.writestr(_MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))


def restore(session: Session, file: IO[bytes], replace: bool, zone: str | None) -> Manifest:
    """In the caller's transaction, so that a damaged backup changes nothing."""
    if (held := list(clusters.stored(session))) and not replace:
        raise Problem(
            Code.ALREADY_EXISTS,
            f"The store already holds {', '.join(held)}. Restore into an empty one, or add --replace to drop that.",
        )
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = msgspec.json.decode(archive.read(_MANIFEST), type=Manifest)
            if manifest.format > len(STEPS):
                raise Problem(
                    Code.BAD_INPUT,
                    f"The backup has format {manifest.format}, and this corehours knows formats up to {len(STEPS)}. "
                    "Upgrade corehours.",
                )
            issued = set(session.rows(_ISSUED))
            for table in _DATA:
                session.run(f"DELETE FROM {table}")
                if table in manifest.rows or manifest.format == len(STEPS):
                    _read(session, archive, table, manifest.rows[table], into=table)
            if issued - set(session.rows(_ISSUED)):
                raise Problem(
                    Code.PERIOD_CLOSED,
                    "The store has closed periods that the backup lacks, and their invoices would be lost. "
                    "Restore a later backup, or restore into an empty store. Nothing was changed.",
                )
            # A store that is in use keeps its own tokens, or those revoked since the backup would work again.
            if not held:
                session.run("CREATE TEMP TABLE saved AS SELECT * FROM tokens LIMIT 0")
                _read(session, archive, "tokens", manifest.rows["tokens"], into="saved")
                tokens.adopt(session, "saved")
                session.run("DROP TABLE saved")
                if manifest.rows["tokens"]:
                    note(session, "has_had_tokens", "yes")
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, pa.ArrowException) as error:
        raise _damaged(quoted(error.args[-1] if error.args else error, 200)) from None
    note(session, "timezone", clock.zone_named(manifest.timezone).key)
    if manifest.format == 1:
        format_1.complete(session)
    if manifest.format < len(STEPS):
        verify.repair(session)
    settle_zone(session, None if closed_periods.read(session) else zone)
    versions.raise_rewritten(session, None)
    import_digests.begin_era(session, None)
    return manifest


def _read(session: Session, archive: zipfile.ZipFile, table: str, expected: int, into: str) -> None:
    """By the names of the columns, so that one which a later format added stays null."""
    stored, count = _schema(session, table), 0
    with archive.open(f"{table}.parquet") as member:
        for batch in pq.ParquetFile(member, page_checksum_verification=True, pre_buffer=False).iter_batches(100_000):
            session.append(into, pa.Table.from_batches([batch.cast(pa.schema(map(stored.field, batch.schema.names)))]))
            count += batch.num_rows
    if count != expected:
        raise _damaged(f"{table}.parquet has {count:,} rows, and should have {expected:,}")


def _damaged(cause: str) -> Problem:
    return Problem(Code.BAD_INPUT, f"This is no whole backup of corehours: {cause}. Nothing was changed.")


def _schema(session: Session, table: str) -> Any:
    return pa.schema(
        (name, pa.list_(_ARROW[kind[:-2]]) if kind.endswith("[]") else _ARROW[kind])
        for name, kind in session.columns(table)
    )
