"""Looks at the budgets that have `notify`: in the background, or once on request."""

import logging
import math
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager
from typing import Annotated

from msgspec import Meta, Struct

from ..model import limits
from ..model.access import OWNER
from ..model.deadline import Deadline
from ..model.errors import Problem
from ..model.settings.live import LiveSettings
from ..store.tables import notices, versions
from . import due_notices
from .deliveries import Delivery, Recipient
from .due_notices import Address, Notice
from .service import Service

_log = logging.getLogger(__name__)
_WATCHER = "/notices/watcher"
_TICK_SECONDS = 1
_CLOCK_SECONDS = 300
# Between two looks: at least so long, and so many times as long as the last one took.
_REST_SECONDS, _REST_TIMES = 5, 10
# A mail server gets its messages one after another, while one that hangs costs the next recipient only this.
_HEAD_START_SECONDS = 0.2
# At shutdown, for a message that is under way to be recorded.
_GRACE_SECONDS = 2


class Notified(Struct, rename="camel"):
    """One message to one recipient, or a URL that cannot be used."""

    budget: Annotated[str, Meta(description="The budget's name.")]
    budget_number: Annotated[int, Meta(description="Its place among the budgets in the settings, from 1.")]
    recipient: Annotated[int, Meta(description="The place of the URL in its `notify`, from 1.")]
    title: Annotated[str | None, Meta(description="The message's title. Null for a URL that cannot be used.")]
    error: Annotated[str | None, Meta(description="Why it failed. Null if it was sent.")]


class Notifications(Struct):
    """What one look at the budgets sent, and what failed."""

    rows: Annotated[list[Notified], Meta(description="By budget and recipient. None for what was sent before.")]


class Notifier:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._recipients: dict[str, Recipient] = {}
        # The rest is the background's. By URL: the last delivery that it started.
        self._deliveries: dict[str, Delivery] = {}
        self._deadline = Deadline(math.inf)
        # What the last look saw of the settings and the store, when it began, and the URLs that it left waiting.
        self._seen: object = None
        self._looked_at = -math.inf
        self._owed: set[str] = set()
        self._complaints: set[str] = set()

    def once(self) -> Notifications:
        """It tries a recipient that is paused too, as an admin who has mended something expects."""
        live = self._service.settings_watcher.live_settings()
        rows = [Notified(*address, None, fault) for address, fault in self._faults(live)]
        deliveries = [self._start(url, unsent) for url, unsent in self._unsent(live, self._new_deadline()).items()]
        for delivery in deliveries:
            rows += [Notified(*notice.address, notice.title, error) for notice, error in delivery.outcome()]
        return Notifications(sorted(rows, key=lambda row: (row.budget_number, row.recipient)))

    @contextmanager
    def running(self) -> Generator[None]:
        thread = threading.Thread(target=self._watch, name="budgets", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._service.stopping.set()
            while thread.is_alive():
                self._deadline.cancel()
                thread.join(0.05)
            give_up_at = time.monotonic() + _GRACE_SECONDS
            for delivery in self._deliveries.values():
                delivery.join(max(0, give_up_at - time.monotonic()))

    def _watch(self) -> None:
        stopping, rest_seconds = self._service.stopping, 0
        while not stopping.wait(rest_seconds):
            began = time.monotonic()
            try:
                rest_seconds = self._look_if_needed()
            except Exception as error:  # a fault must not end the thread
                if stopping.is_set():
                    return
                if isinstance(error, Problem):
                    self._complain({f"The budgets could not be looked at. {error.message}"})
                else:
                    _log.exception("Looking at the budgets failed")
                rest_seconds = _rest_after(time.monotonic() - began)

    def _look_if_needed(self) -> float:
        """Gives the seconds to rest."""
        engine, live = self._service.engine, self._service.settings_watcher.live_settings()
        if not any(budget.recipients for budget in live.settings.budgets):
            engine.release(_WATCHER)  # another replica's settings may have some
            return _TICK_SECONDS
        # One replica watches for as long as it lives, so that the work is done once and its pauses hold.
        if not engine.hold(_WATCHER):
            return _REST_SECONDS
        with engine.reading() as session:
            seen = live.digest, versions.read(session)
        began = time.monotonic()
        if seen == self._seen and began < self._looked_at + _CLOCK_SECONDS and not any(map(self._is_ready, self._owed)):
            return _TICK_SECONDS

        self._complain({f"{address}: {fault}" for address, fault in self._faults(live)})
        self._deadline, began = self._new_deadline(), time.monotonic()
        unsent = self._unsent(live, self._deadline)
        rest_seconds = _rest_after(time.monotonic() - began)
        self._seen, self._looked_at, self._owed = seen, began, set(unsent)
        # Those that failed before go last.
        for url in sorted(filter(self._is_ready, unsent), key=lambda url: self._recipient(url).pause_seconds):
            self._deliveries[url] = self._start(url, unsent[url])
        return rest_seconds

    def _is_ready(self, url: str) -> bool:
        is_busy = url in self._deliveries and self._deliveries[url].is_alive()
        return not is_busy and time.monotonic() >= self._recipient(url).paused_until

    def _complain(self, complaints: set[str]) -> None:
        """Of each once, for as long as it lasts."""
        for complaint in sorted(complaints - self._complaints):
            _log.warning("%s", complaint)
        self._complaints = complaints

    def _recipient(self, url: str) -> Recipient:
        return self._recipients.get(url) or self._recipients.setdefault(url, Recipient(self._service, url))

    def _faults(self, live: LiveSettings) -> list[tuple[Address, str]]:
        """Of every budget, so that a mistake shows long before a message is due."""
        return [
            (address, fault)
            for number, budget in enumerate(live.settings.budgets, 1)
            for address, url in due_notices.addresses(number, budget)
            if (fault := self._recipient(url).channel.fault())
        ]

    def _new_deadline(self) -> Deadline:
        return Deadline(max(self._service.settings.max_query_seconds, limits.EXPORT_SECONDS.value))

    def _unsent(self, live: LiveSettings, deadline: Deadline) -> dict[str, list[Notice]]:
        """By URL, of those that can be used."""
        with self._service.query(OWNER, deadline, live) as query:
            due = due_notices.due(query)
        with self._service.engine.reading() as session:
            sent = notices.sent(session, [notice.id for own in due.values() for notice in own])
        unsent = {url: [notice for notice in own if notice.id not in sent] for url, own in due.items()}
        return {url: own for url, own in unsent.items() if own and not self._recipient(url).channel.fault()}

    def _start(self, url: str, unsent: list[Notice]) -> Delivery:
        delivery = Delivery(self._recipient(url), unsent, self._service.stopping)
        delivery.start()
        delivery.join(_HEAD_START_SECONDS)
        return delivery


def _rest_after(seconds: float) -> float:
    return max(_REST_SECONDS, _REST_TIMES * seconds)
