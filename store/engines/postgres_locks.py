"""The advisory locks by which processes share PostgreSQL. One that stalls while it holds a lock is cut off."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg

from ...model import limits
from ...model.errors import Code, Problem

Connection = psycopg.Connection[tuple[Any, ...]]
# The first halves of the keys.
STORE, CLUSTER, _HELD, TOKENS = range(0x636F7200, 0x636F7204)
# Every connection's application_name starts with this.
PROGRAM = "corehours"
HEARTBEAT_SECONDS = 0.5


def take(connection: Connection, kind: int, name: str | None = None, shared: bool = False) -> None:
    """Until the transaction ends."""
    key = "0" if name is None else "hashtext(%(name)s)"
    function = f"advisory_xact_lock{'_shared' if shared else ''}({kind}, {key})"
    if connection.execute(f"SELECT pg_try_{function}".encode(), {"name": name}).fetchall()[0][0]:
        return
    give_up_at = time.monotonic() + limits.LOCK_SECONDS.value
    while time.monotonic() < give_up_at:
        _cut_off_stalled(connection)
        # In turns, since all who come later queue behind one that waits for the whole store.
        with suppress(psycopg.errors.LockNotAvailable), connection.transaction():
            connection.execute(f"SET LOCAL lock_timeout = {limits.STALL_SECONDS.value * 1000 // 6}".encode())
            connection.execute(f"SELECT pg_{function}".encode(), {"name": name})
            connection.execute(f"SET LOCAL lock_timeout = {limits.LOCK_SECONDS.value * 1000}".encode())
            return
    raise Problem(
        Code.BUSY,
        f"Another writer has held the store for over {limits.LOCK_SECONDS.value} s, as an upgrade, a restore or an "
        "undo can. Try again when it has finished.",
    )


def _cut_off_stalled(connection: Connection) -> None:
    """PostgreSQL's own limit on idle transactions misses a client that stopped in the middle of a statement."""
    connection.execute("SELECT pg_stat_clear_snapshot()")
    connection.execute(
        f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND starts_with(application_name, '{PROGRAM}')
            AND wait_event_type = 'Client'
            AND state_change < clock_timestamp() - interval '{limits.STALL_SECONDS.value} s'
            AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted)""".encode()
    )


class HeldNames:
    """They are held on a connection of their own, and so go when it does."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._connection: Connection | None = None
        self._names: set[str] = set()
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._keep_alive, name="held names", daemon=True).start()

    def hold(self, name: str) -> bool:
        with self._lock:
            connection = self._live_connection()
            if name in self._names:
                return True
            if connection.execute("SELECT pg_try_advisory_lock(%s, hashtext(%s))", (_HELD, name)).fetchall()[0][0]:
                self._names.add(name)
                return True
            _cut_off_stalled(connection)
            return False

    def release(self, name: str) -> None:
        with self._lock, suppress(psycopg.Error):  # a connection that broke holds nothing
            if self._connection and name in self._names:
                self._names.remove(name)
                self._connection.execute("SELECT pg_advisory_unlock(%s, hashtext(%s))", (_HELD, name))

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            if self._connection:
                self._connection.close()

    def _keep_alive(self) -> None:
        """So that the others neither cut this process off, nor think themselves alone after a restart."""
        while not self._closed.wait(HEARTBEAT_SECONDS):
            with self._lock, suppress(psycopg.Error):
                if not self._closed.is_set():
                    self._live_connection()

    def _live_connection(self) -> Connection:
        if self._connection:
            with suppress(psycopg.Error):
                self._connection.execute("SELECT 1")
        if self._connection is None or self._connection.closed:
            self._names.clear()
            self._connection = self._connect()
        return self._connection
