"""Automatic persisted queries: GraphQL documents by their SHA-256, in process and in Redis."""

from hashlib import sha256

from cachetools import LRUCache

from ..model.errors import Code, Problem
from .shared import Shared

_MEMORY_CHARACTERS = 16 << 20
# A longer one is run, and must be sent again each time.
_LONGEST = 100_000
_ENTRY_OVERHEAD = 200


class Documents:
    """For the event loop alone."""

    def __init__(self, shared: Shared | None) -> None:
        self._shared = shared
        self._memory = LRUCache[str, str](_MEMORY_CHARACTERS, lambda document: len(document) + _ENTRY_OVERHEAD)

    async def persisted(self, digest: str, sent: str | None) -> str:
        if sent is not None:
            await self._keep(digest, sent)
            return sent
        if digest not in self._memory and self._shared:
            stored = await self._shared.get_document(digest)
            if stored is not None and sha256(stored).hexdigest() == digest:
                self._memory[digest] = stored.decode()
        if digest not in self._memory:
            # Apollo and urql look for these very words.
            raise Problem(Code.PERSISTED_QUERY_NOT_FOUND, "PersistedQueryNotFound")
        return self._memory[digest]

    async def _keep(self, digest: str, document: str) -> None:
        if sha256(document.encode()).hexdigest() != digest:
            raise Problem(Code.BAD_REQUEST, "sha256Hash is not that of the query.")
        if len(document) <= _LONGEST:
            self._memory[digest] = document
            if self._shared:
                await self._shared.put_document(digest, document.encode())
