"""A whole response, and what it depends on."""

from functools import cached_property

from msgspec import Struct

from ..model.versions import Scope, Versions

LARGEST_BYTES = 4 << 20


class CachedResponse(Struct, frozen=True, dict=True):
    body: bytes
    headers: dict[str, str]
    scopes: tuple[Scope, ...]
    stamp: int
    expires_at: int | None

    @cached_property
    def raw_headers(self) -> list[tuple[bytes, bytes]]:
        whole = {**self.headers, "content-length": str(len(self.body))}
        return [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in whole.items()]

    def expired(self, now: int) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    def stands(self, versions: Versions, now: int) -> bool:
        return not self.expired(now) and versions.stamp(self.scopes) == self.stamp
