"""The shared engine, for several replicas."""

import secrets
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from ...model import limits
from ...model.deadline import Deadline
from ...model.errors import Code, Problem
from . import citus
from . import postgres_locks as locks
from .engine import Session
from .postgres_locks import Connection
from .postgres_session import PostgresSession

_FAILURES = (
    psycopg.OperationalError,
    psycopg.errors.InsufficientPrivilege,
    psycopg.errors.ReadOnlySqlTransaction,
    psycopg.errors.IdleInTransactionSessionTimeout,
    # Citus reports a worker that dies in the middle of a statement as one.
    psycopg.errors.InternalError_,
)
_WRITERS_AT_ONCE = 8
_OPTIONS: dict[str, Any] = {
    # A plan depends on the bound lists and times, so none is kept.
    "prepare_threshold": None,
    "connect_timeout": 10,
    "client_encoding": "utf8",
    # A host that vanishes sends no goodbye.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
# Row estimates for a series are far too high, and would have every small query compiled first.
_PLANNING = ("jit = off", "work_mem = '64MB'")
_SETTINGS = (
    *_PLANNING,
    *citus.SETTINGS,
    # A stalled reader holds back vacuum and upgrades. Writers get less time.
    "idle_in_transaction_session_timeout = '15min'",
    # So that the server frees the locks of a replica whose host vanished.
    *("tcp_keepalives_idle = 10", "tcp_keepalives_interval = 5", "tcp_keepalives_count = 3"),
)
_ON_WORKERS = "; ".join(f"SET LOCAL {setting}" for setting in _PLANNING)
# A commit reaches the workers a moment after the coordinator. Halfway through these, a crash is assumed.
_PAUSES_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.2, 0.5, 0.5)


class Postgres:
    shared = True

    def __init__(self, url: str, most_connections: int) -> None:
        self._url = url
        # Writers that wait for a lock must leave connections for questions and tokens.
        self._writers = threading.Semaphore(_WRITERS_AT_ONCE)
        self._options: dict[str, Any] = _OPTIONS | {"application_name": f"{locks.PROGRAM} {secrets.token_hex(4)}"}
        try:
            # The pool would hide why it cannot connect.
            with psycopg.connect(url, connect_timeout=10) as connection:
                citus.check_not_a_worker(connection)
        except psycopg.ProgrammingError:
            # Its message repeats the URL, password included.
            raise Problem(
                Code.INVALID_SETTINGS, "database_url is not like postgresql://user:password@host/database."
            ) from None
        except psycopg.Error as error:
            raise _unavailable(error) from error
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            url,
            min_size=1,
            max_size=most_connections,
            timeout=5,
            # Retries slow down as they go on. Starting them afresh keeps the recovery from a long outage quick.
            reconnect_timeout=2,
            kwargs=self._options,
            configure=_configure,
            check=self._check,
            open=True,
        )
        self._held = locks.HeldNames(self._connect_apart)

    def _check(self, connection: Connection) -> None:
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.Error:
            # After a restart the others are dead too, and the pool would find them one by one, ever more slowly.
            self._pool.drain()
            raise

    @contextmanager
    def _connection(self) -> Generator[Connection]:
        """It commits at the end."""
        try:
            with self._pool.connection() as connection:
                yield connection
        except _FAILURES as error:
            raise _unavailable(error) from error

    @contextmanager
    def reading(self, deadline: Deadline | None = None) -> Generator[Session]:
        with self._connection() as connection:
            session = PostgresSession(connection, deadline, _begin(connection, _begin_snapshot))
            if deadline is None:
                yield session
                return
            try:
                with deadline.interrupted_by(partial(_interrupt, connection)):
                    yield session
                if session.failure:  # GraphQL catches what a field raises
                    raise session.failure
            except psycopg.errors.QueryCanceled:
                raise deadline.passed() from None

    @contextmanager
    def reading_no_runs(self) -> Generator[Session]:
        with self._connection() as connection:
            _begin_snapshot(connection)
            yield PostgresSession(connection)

    @contextmanager
    def writing(self, cluster: str | None) -> Generator[Session]:
        with self._writers, self._connection() as connection:
            shards = _begin(connection, partial(_begin_as_only_writer, cluster=cluster))
            yield PostgresSession(connection)
            if shards:
                citus.count_commit(connection)

    @contextmanager
    def writing_tokens(self) -> Generator[Session]:
        with self._connection() as connection:
            _begin_writing(connection)
            locks.take(connection, locks.TOKENS)
            yield PostgresSession(connection)

    def shard(self) -> None:
        def is_due() -> bool:
            return citus.has_workers(connection) and not citus.is_sharded(connection)

        with self._connection() as connection:
            if is_due():
                connection.rollback()
                _begin_as_only_writer(connection, None)
                if is_due():
                    citus.shard(connection)

    def is_alone(self) -> bool:
        others = f"""SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
            AND starts_with(application_name, '{locks.PROGRAM}')
            AND application_name <> current_setting('application_name')"""
        # By then a process that lost its connections is back, and those of one that has just ended are gone.
        time.sleep(2 * locks.HEARTBEAT_SECONDS)
        with self.reading_no_runs() as session:
            return not session.rows(others)

    def hold(self, name: str) -> bool:
        try:
            return self._held.hold(name)
        except psycopg.Error as error:
            raise _unavailable(error) from error

    def release(self, name: str) -> None:
        self._held.release(name)

    def _connect_apart(self) -> Connection:
        connection: Connection = psycopg.connect(self._url, autocommit=True, **self._options)
        _configure(connection)
        return connection

    def close(self) -> None:
        self._pool.close()
        self._held.close()


def _begin(connection: Connection, begin: Callable[[Connection], None]) -> citus.Shards | None:
    """Returns the runs' shards, if any. Then the transaction has begun on the workers too, at the same commit."""
    for turn, pause in enumerate(_PAUSES_SECONDS):
        begin(connection)
        if not citus.is_sharded(connection):
            return None
        if shards := citus.join_workers(connection, _ON_WORKERS):
            return shards
        connection.rollback()
        if turn == len(_PAUSES_SECONDS) // 2:
            citus.finish_commits(connection)
        time.sleep(pause)
    raise citus.shards_differ()


def _begin_snapshot(connection: Connection) -> None:
    connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")


def _begin_writing(connection: Connection) -> None:
    # Each statement must see what the writer before us committed while we waited for the lock.
    connection.execute(
        f"""SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
        SET LOCAL lock_timeout = '{limits.LOCK_SECONDS.value} s';
        SET LOCAL idle_in_transaction_session_timeout = '{limits.STALL_SECONDS.value} s'""".encode()
    )


def _begin_as_only_writer(connection: Connection, cluster: str | None) -> None:
    _begin_writing(connection)
    locks.take(connection, locks.STORE, shared=cluster is not None)
    if cluster is not None:
        locks.take(connection, locks.CLUSTER, cluster)


def _interrupt(connection: Connection) -> None:
    with suppress(psycopg.Error):  # the statement's own time limit still holds
        connection.cancel_safe(timeout=2)


def _configure(connection: Connection) -> None:
    connection.execute("; ".join(f"SET {setting}" for setting in _SETTINGS).encode())
    connection.commit()


def _unavailable(error: Exception) -> Problem:
    return Problem(Code.UNAVAILABLE, f"PostgreSQL cannot be used: {str(error).splitlines()[0]}")
