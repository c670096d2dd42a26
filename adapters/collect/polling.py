"""The polling loop. Each source has a thread of its own, so a slow or dead one holds up no other."""

import threading
import time
from collections.abc import Callable

from ...model.settings.declared import ClusterSettings
from .. import registry
from ..source import Source
from . import logs

_LONGEST_BACK_OFF_SECONDS = 900
_STANDBY_SECONDS = 5


def sources_of(settings: ClusterSettings) -> list[Source]:
    followed = [logs.SOURCE] if settings.logs else []
    return followed + registry.sources(settings)


def pause(poll_seconds: int, source: Source, failures: int) -> int:
    """Seconds from one poll to the next. After a failure it starts at the cluster's pace, and doubles."""
    usual = max(poll_seconds, source.least_seconds)
    if not failures:
        return usual
    return min(poll_seconds * 2 ** min(failures - 1, 20), max(usual, _LONGEST_BACK_OFF_SECONDS))


def repeat(poll_once: Callable[[], bool | None], poll_seconds: int, source: Source, stopping: threading.Event) -> None:
    """`poll_once` tells whether it went well, or gives None while another replica does the polling."""
    failures = 0
    while not stopping.is_set():
        started = time.monotonic()
        if (went_well := poll_once()) is None:
            stopping.wait(min(poll_seconds, _STANDBY_SECONDS))
            continue
        failures = 0 if went_well else failures + 1
        seconds = pause(poll_seconds, source, failures)
        # A scheduler that is slow to answer gets some rest.
        stopping.wait(seconds if failures else max(seconds - (time.monotonic() - started), seconds / 2))
