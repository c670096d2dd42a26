"""Keeps each caller to a number of requests a minute."""

import math
import time

from cachetools import LRUCache

from ...model.errors import Code, Problem


class Throttled(Problem):
    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(Code.RATE_LIMITED, message)
        self.headers = {"retry-after": str(seconds)}


class Throttle:
    """A bucket for each caller, which holds a minute's requests and refills evenly. For the event loop alone."""

    def __init__(self, per_minute: int, what: str, setting: str) -> None:
        self._cost = 60 / per_minute
        self._limit = f"{per_minute:,} {what} a minute ({setting})"
        # When each bucket will be full again.
        self._full_at = LRUCache[str, float](100_000)

    def take(self, name: str) -> None:
        now = time.monotonic()
        full_at = max(self._full_at.get(name, now), now) + self._cost
        if (early := full_at - now - 60) > 1e-6:
            seconds = math.ceil(early)
            raise Throttled(f"This caller is past {self._limit}. Try again in {seconds} s.", seconds)
        self._full_at[name] = full_at
