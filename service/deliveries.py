"""Gets each notice to its recipient once, whichever processes try."""

import logging
import math
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from hashlib import sha256

from ..adapters.messages import Channel
from ..model.errors import Code, Problem
from ..model.time import clock
from ..store.tables import notices
from .due_notices import Notice
from .service import Service

_log = logging.getLogger(__name__)
FIRST_PAUSE_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 3600
# For one message. Apprise gives up on a silent server well before, but not on one that trickles.
_PATIENCE_SECONDS = 60
_STOPPING = "The service is stopping."


class Recipient:
    """One URL, however many budgets name it."""

    def __init__(self, service: Service, url: str) -> None:
        self._service, self.channel = service, Channel(url)
        self._name, self._turn = f"/notices/{sha256(url.encode()).hexdigest()}", threading.Lock()
        # Sent while the store could not be written. A full disk must not repeat them at every try.
        self._unrecorded: set[str] = set()
        self.pause_seconds: float = 0
        self.paused_until = -math.inf

    def deliver(self, notice: Notice) -> bool:
        """False if it had been sent before. Raises a Problem if it fails."""
        try:
            with self._alone():
                is_new = self._send_and_record(notice)
        except Exception:
            self.pause_seconds = min(2 * self.pause_seconds or FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
            self.paused_until = time.monotonic() + self.pause_seconds
            raise
        self.pause_seconds, self.paused_until = 0, -math.inf
        return is_new

    def _send_and_record(self, notice: Notice) -> bool:
        engine = self._service.engine
        with engine.reading() as session:
            if notices.sent(session, [notice.id]):
                return False
        is_new = notice.id not in self._unrecorded
        if is_new:
            if reason := self.channel.send(notice.title, notice.body):
                raise Problem(Code.UNAVAILABLE, reason)
            self._unrecorded.add(notice.id)
        # Only now, so that a kill repeats a message and never loses one.
        try:
            with engine.writing("/notices") as session:
                notices.add(session, notice.id, clock.now())
        except Problem as problem:
            raise Problem(problem.code, f"It was sent, but that could not be recorded. {problem.message}") from None
        self._unrecorded.remove(notice.id)
        return is_new

    @contextmanager
    def _alone(self) -> Generator[None]:
        """Among this process's threads, and then among the replicas."""
        engine, give_up_at = self._service.engine, time.monotonic() + _PATIENCE_SECONDS

        def wait() -> None:
            if self._service.stopping.wait(0.05):
                raise Problem(Code.UNAVAILABLE, _STOPPING)
            if time.monotonic() > give_up_at:
                raise Problem(Code.BUSY, "An earlier message to this recipient is still under way.")

        with ExitStack() as stack:
            while not self._turn.acquire(blocking=False):
                wait()
            stack.callback(self._turn.release)
            while not engine.hold(self._name):
                wait()
            stack.callback(engine.release, self._name)
            yield


class Delivery(threading.Thread):
    """One recipient's notices, in order, up to the first that fails. A process does not wait for it to end."""

    def __init__(self, recipient: Recipient, waiting: list[Notice], stopping: threading.Event) -> None:
        super().__init__(name="notices", daemon=True)
        self._recipient, self._waiting, self._stopping = recipient, waiting, stopping
        # By id: whether it was this delivery that sent it.
        self._done: dict[str, bool] = {}
        self._error: str | None = None
        self._moved_at = time.monotonic()

    def run(self) -> None:
        for notice in self._waiting:
            if self._stopping.is_set():
                return
            try:
                self._done[notice.id] = self._recipient.deliver(notice)
            except Exception as error:  # only the kind of a fault is told, as its words may quote the URL
                self._error = error.message if isinstance(error, Problem) else f"It failed: {type(error).__name__}."
                _log.warning("%s: %s Next try in %g s.", notice.address, self._error, self._recipient.pause_seconds)
                return
            self._moved_at = time.monotonic()
            if self._done[notice.id]:
                _log.info("%s: sent: %s", notice.address, notice.title)

    def outcome(self) -> list[tuple[Notice, str | None]]:
        """Waits for as long as it gets on. Gives what it sent, and what it did not with the reason."""
        while self.is_alive() and not self._stopping.is_set() and time.monotonic() < self._moved_at + _PATIENCE_SECONDS:
            self.join(0.1)
        done = dict(self._done)
        unfinished = _STOPPING if self._stopping.is_set() else f"There was no answer in {_PATIENCE_SECONDS} s."
        return [
            (notice, None if notice.id in done else self._error or unfinished)
            for notice in self._waiting
            if done.get(notice.id, True)
        ]
