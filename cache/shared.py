"""The Redis layer. Entries prove their own freshness, so whatever happens to Redis costs only speed."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import msgspec

from ..model.errors import Code, Problem
from .response import CachedResponse

_log = logging.getLogger(__name__)
_PATIENCE_SECONDS = 0.25
_REST_SECONDS = 1.0
_KEEP_SECONDS = 86_400


class Shared:
    def __init__(self, url: str, fingerprint: str) -> None:
        # Only a service that uses Redis pays for importing it.
        from redis.asyncio import Redis
        from redis.asyncio.retry import Retry
        from redis.backoff import NoBackoff

        try:
            # One retry replaces a connection that died with a restart.
            self._redis = Redis.from_url(url, retry=Retry(NoBackoff(), 1))  # pyright: ignore[reportUnknownMemberType]
        except ValueError:
            raise Problem(Code.INVALID_SETTINGS, "redis_url is not like redis://host:6379/0.") from None
        self._prefix = f"corehours:{fingerprint}:"
        self._resting_until = 0.0
        self._failing = False

    async def get(self, key: bytes) -> CachedResponse | None:
        if packed := await self._call(lambda: self._redis.get(self._prefix + key.hex())):
            with suppress(msgspec.DecodeError):
                return msgspec.msgpack.decode(packed, type=CachedResponse)
        return None

    async def put(self, key: bytes, entry: CachedResponse) -> None:
        packed = msgspec.msgpack.encode(entry)
        await self._call(lambda: self._redis.set(self._prefix + key.hex(), packed, ex=_KEEP_SECONDS))

    async def get_document(self, digest: str) -> bytes | None:
        return await self._call(lambda: self._redis.get(f"corehours:document:{digest}"))

    async def put_document(self, digest: str, document: bytes) -> None:
        await self._call(lambda: self._redis.set(f"corehours:document:{digest}", document, ex=_KEEP_SECONDS))

    async def close(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self._redis.aclose(), _PATIENCE_SECONDS)

    async def _call(self, command: Callable[[], Awaitable[Any]]) -> Any:
        if time.monotonic() < self._resting_until:
            return None
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                result = await command()
        except Exception as error:  # no failure of a cache may fail a request
            if not self._failing:
                _log.warning("Redis does not answer (%s). Answers stay right, but may be slower.", type(error).__name__)
            self._failing, self._resting_until = True, time.monotonic() + _REST_SECONDS
            return None
        if self._failing:
            _log.info("Redis answers again.")
            self._failing = False
        return result
