"""Knows a log again by its digest, for as long as loading it again could change nothing."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256

from xxhash import xxh3_128

from ..adapters.format import Hints
from ..store.tables import import_digests
from ..store.tables.loads import Load
from .service import Service, fingerprint


class ImportDigest:
    def __init__(self, service: Service, load: Load, hints: Hints, asked_format: str | None) -> None:
        self._engine, self._cluster, self._digest = service.engine, load.cluster, xxh3_128()
        # All that bears on what the bytes give, and on whether that is still stored.
        self._setting = fingerprint(), load.era, replace(hints, at=0), asked_format

    def digested(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._digest.update(chunk)
            yield chunk

    def keep(self, receipt: str) -> None:
        with self._engine.writing(self._cluster) as session:
            import_digests.keep(session, self._cluster, self._identity(self._digest.hexdigest()), receipt)

    def recall(self, digest: str) -> str | None:
        with self._engine.reading() as session:
            return import_digests.receipt(session, self._cluster, self._identity(digest.lower()))

    def _identity(self, digest: str) -> str:
        return sha256(repr((self._setting, digest)).encode()).hexdigest()
