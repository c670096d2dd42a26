"""The time for one question. The database and our own loops both keep to it, and it can be ended early."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from . import limits
from .errors import Code, Problem

_Item = TypeVar("_Item")
_ITEMS_BETWEEN_CHECKS = 500


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._is_cancelled = False
        self._interrupt: Callable[[], object] | None = None
        self._interrupting = threading.Lock()
        self._seconds = seconds
        self._start()

    def _start(self) -> None:
        self._at = time.monotonic() + self._seconds
        self._told: float | None = None

    def for_export(self) -> None:
        self._seconds = max(self._seconds, limits.EXPORT_SECONDS.value)
        self._start()

    @property
    def has_passed(self) -> bool:
        return self._is_cancelled or time.monotonic() >= self._at

    def check(self) -> None:
        if self.has_passed:
            raise self.passed()

    def watching(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """For a loop whose length a caller can choose."""
        items = iter(items)
        while some := list(islice(items, _ITEMS_BETWEEN_CHECKS)):
            self.check()
            yield from some

    def renewal(self) -> int | None:
        """The milliseconds to allow the next statement, or None if what was allowed last is still near enough."""
        self.check()
        left = max(self._at - time.monotonic(), 0)
        if self._told is not None and self._told - left < self._seconds / 20:
            return None
        self._told = left
        return int(left * 1000) + 1

    @contextmanager
    def interrupted_by(self, interrupt: Callable[[], object]) -> Generator[None]:
        """How to stop a statement. It is not called after the block, when the connection may be another's."""
        self._interrupt = interrupt
        try:
            yield
        finally:
            with self._interrupting:
                self._interrupt = None

    def cancel(self) -> None:
        """For another thread. A statement that is just being sent may miss it, so call it until the work has ended."""
        self._is_cancelled = True
        with self._interrupting:
            if self._interrupt:
                self._interrupt()

    def passed(self) -> Problem:
        return Problem(
            Code.TOO_SLOW,
            f"The question took over {self._seconds:g} s, and was cancelled. Ask for a shorter span or whole days; "
            "hosts and percentiles are slow too. The setting is max_query_seconds.",
        )
