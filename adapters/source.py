"""What a scheduler's folder gives to the collector: the things to poll."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..model.errors import Problem
from ..model.records import Record, Run
from ..model.schedulers import Scheduler
from ..model.settings.declared import ClusterSettings
from .format import Hints


class Heading(NamedTuple):
    """Names the file or command that the next records come from, and the scheduler that wrote them."""

    name: str
    scheduler: Scheduler
    # Whether they are runs that ended or reported figures, so that a lost one can change an amount.
    has_usage: bool = False
    # The name of a file's format.
    format: str | None = None


class Checkpoint(NamedTuple):
    """Once all that came before is stored, `state` is saved, and is what the next poll starts from."""

    # Anything that JSON can hold.
    state: Any


@dataclass(frozen=True)
class Poll:
    settings: ClusterSettings
    # The cluster's zone, and now.
    hints: Hints
    # That of the last checkpoint, even from before a restart. None at first.
    state: Any
    # Set when the service stops. Anything that waits must watch it.
    stopping: threading.Event
    # Reads the cluster's stored runs that have started and not ended.
    running: Callable[[], list[Run]] = list[Run]
    _began: float = field(default_factory=time.monotonic)

    def now(self) -> int:
        """A busy scheduler keeps a command waiting, and then tells its state at the end of the wait."""
        return self.hints.at + round((time.monotonic() - self._began) * 1000)


class Shortfall(Problem):
    """A poll gave what matters, and not all. It shows as the source's error, and the next poll comes on time."""


Item = Record | Heading | Checkpoint


@dataclass(frozen=True)
class Source:
    # Short and stable: it names the saved state, and stands in messages.
    name: str
    # Raises a Problem with Code.SOURCE_FAILED, which says why and what to do. What it gave before that is kept.
    poll: Callable[[Poll], Iterator[Item]]
    # For what is costly or changes slowly. The cluster's `poll` setting holds if it is longer.
    least_seconds: int = 0
    # The zone in which it has its command print times, if not the cluster's.
    timezone: str | None = None
