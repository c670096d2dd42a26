"""The shared engine, for several replicas."""

import threading
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, LiteralString, cast

import psycopg
import pyarrow as pa
from psycopg_pool import ConnectionPool

from ...model.errors import Code, Problem
from .copy_text import as_csv
from .engine import Deadline, Row, Session, numbered
from .staging import columns_of

_TYPES: dict[pa.DataType, str] = {
    pa.string(): 'text COLLATE "C"',
    pa.int64(): "bigint",
    pa.bool_(): "boolean",
    pa.list_(pa.string()): "text[]",
    pa.list_(pa.int64()): "bigint[]",
}
# The first halves of our advisory locks' keys.
_STORE_LOCK, _CLUSTER_LOCK, _HELD_LOCK = 0x636F7200, 0x636F7201, 0x636F7202
_FAILURES = (psycopg.OperationalError, psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction)
_MANY_ROWS = 5_000
_OPTIONS: dict[str, Any] = {
    # A plan depends on the bound lists and times, so none is kept.
    "prepare_threshold": None,
    "connect_timeout": 10,
    "client_encoding": "utf8",
    "application_name": "corehours",
    # A host that vanishes sends no goodbye.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_SETTINGS = (
    # Row estimates for a series are far too high, and would have every small query compiled first.
    "jit = off",
    "work_mem = '64MB'",
    # So that the server frees the locks of a replica whose host vanished.
    *("tcp_keepalives_idle = 10", "tcp_keepalives_interval = 5", "tcp_keepalives_count = 3"),
)


class _Session:
    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self._connection = connection
        self.deadline: Deadline | None = None

    def run(self, sql: str, values: Mapping[str, object] | None = None) -> None:
        self._execute(psycopg.RawCursor(self._connection), sql, values)

    def rows(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]:
        cursor = psycopg.RawCursor(self._connection)
        self._execute(cursor, sql, values)
        return cursor.fetchall()

    def stream(self, sql: str, values: Mapping[str, object] | None = None) -> Iterator[Row]:
        if self.deadline:
            self.deadline.for_export()
        for rows in self._fetched(sql, values, 2048):
            yield from rows

    def batches(self, sql: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for rows in self._fetched(sql, None, 50_000):
            yield from columns_of(schema.names, schema.types, rows).to_batches()

    def _fetched(self, sql: str, values: Mapping[str, object] | None, size: int) -> Iterator[list[Row]]:
        # A cursor of the server's own goes with the transaction, however early its reader stops.
        self.run(f"DECLARE stream NO SCROLL CURSOR FOR {sql}", values)
        while rows := self.rows(f"FETCH {size} FROM stream"):
            yield rows
        self.run("CLOSE stream")

    def append(self, name: str, table: pa.Table) -> None:
        statement = f"COPY {name} ({', '.join(table.column_names)}) FROM STDIN (FORMAT csv)"
        with self._connection.cursor().copy(statement.encode()) as copy:
            copy.write(as_csv(table))

    def stage(self, name: str, table: pa.Table) -> None:
        kinds = zip(table.column_names, table.schema.types, strict=True)
        columns = ", ".join(f"{column} {_TYPES[kind]}" for column, kind in kinds)
        self.run(f"DROP TABLE IF EXISTS pg_temp.{name}")
        self.run(f"CREATE TEMP TABLE {name} ({columns}) ON COMMIT DROP")
        self.append(name, table)
        self.run(f"ANALYZE {name}")
        if len(table) >= _MANY_ROWS:
            # A large load outruns the statistics. Expecting no stored row, a plan would scan these for each that is.
            self.run("SET LOCAL enable_nestloop = off")

    def columns(self, table: str) -> list[Row]:
        return self.rows(
            f"""SELECT attname::text, format_type(atttypid, NULL) FROM pg_attribute
            WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
        )

    def series(self, first: str, last: str) -> str:
        return f"generate_series({first}, {last})"

    def _execute(self, cursor: psycopg.Cursor[Row], sql: str, values: Mapping[str, object] | None) -> None:
        if self.deadline and (allowed := self.deadline.renewal()):
            cursor.execute(f"SET LOCAL statement_timeout = {allowed}".encode())
        text, bound = numbered(sql, values)
        cursor.execute(cast(LiteralString, text), bound)


class Postgres:
    shared = True

    def __init__(self, url: str, most_connections: int) -> None:
        self._url = url
        # Names are held on a connection of their own, and so go when it does.
        self._holder: psycopg.Connection[Row] | None = None
        self._held: set[str] = set()
        self._holding = threading.Lock()
        try:
            # The pool would hide why it cannot connect.
            psycopg.connect(url, connect_timeout=10).close()
        except psycopg.ProgrammingError:
            # Its message repeats the URL, password included.
            raise Problem(
                Code.INVALID_SETTINGS, "database_url is not like postgresql://user:password@host/database."
            ) from None
        except psycopg.Error as error:
            raise _unavailable(error) from error
        self._pool: ConnectionPool[psycopg.Connection[Row]] = ConnectionPool(
            url,
            min_size=1,
            max_size=most_connections,
            timeout=5,
            # Retries slow down as they go on. Starting them afresh keeps the recovery from a long outage quick.
            reconnect_timeout=2,
            kwargs=_OPTIONS,
            configure=_configure,
            check=self._check,
            open=True,
        )

    def _check(self, connection: psycopg.Connection[Row]) -> None:
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.Error:
            # After a restart the others are dead too, and the pool would find them one by one, ever more slowly.
            self._pool.drain()
            raise

    @contextmanager
    def _transaction(self, mode: str, deadline: Deadline | None = None) -> Generator[Session]:
        try:
            with self._pool.connection() as connection:
                session = _Session(connection)
                session.run(f"SET TRANSACTION ISOLATION LEVEL {mode}")
                session.deadline = deadline
                yield session
        except _FAILURES as error:
            if deadline and isinstance(error, psycopg.errors.QueryCanceled):
                raise deadline.passed() from None
            raise _unavailable(error) from error

    @contextmanager
    def reading(self, seconds: float | None = None) -> Generator[Session]:
        with self._transaction("REPEATABLE READ, READ ONLY", Deadline(seconds) if seconds else None) as session:
            yield session

    @contextmanager
    def writing(self, cluster: str | None) -> Generator[Session]:
        # Each statement must see what the writer before us committed while we waited for the lock.
        with self._transaction("READ COMMITTED") as session:
            if cluster is None:
                session.run(f"SELECT pg_advisory_xact_lock({_STORE_LOCK}, 0)")
            else:
                session.run(f"SELECT pg_advisory_xact_lock_shared({_STORE_LOCK}, 0)")
                session.run(f"SELECT pg_advisory_xact_lock({_CLUSTER_LOCK}, hashtext($name))", {"name": cluster})
            yield session

    def hold(self, name: str) -> bool:
        with self._holding:
            try:
                if self._holder:
                    with suppress(psycopg.Error):
                        self._holder.execute("SELECT 1")
                if self._holder is None or self._holder.closed:
                    self._held.clear()
                    self._holder = psycopg.connect(self._url, autocommit=True, **_OPTIONS)
                    _configure(self._holder)
                sql = f"SELECT pg_try_advisory_lock({_HELD_LOCK}, hashtext($name))"
                if name not in self._held and _Session(self._holder).rows(sql, {"name": name})[0][0]:
                    self._held.add(name)
            except psycopg.Error as error:
                raise _unavailable(error) from error
            return name in self._held

    def release(self, name: str) -> None:
        with self._holding, suppress(psycopg.Error):  # a connection that broke holds nothing
            if self._holder and name in self._held:
                self._held.remove(name)
                _Session(self._holder).run(f"SELECT pg_advisory_unlock({_HELD_LOCK}, hashtext($name))", {"name": name})

    def close(self) -> None:
        self._pool.close()
        if self._holder:
            self._holder.close()


def _configure(connection: psycopg.Connection[Row]) -> None:
    connection.execute("; ".join(f"SET {setting}" for setting in _SETTINGS).encode())
    connection.commit()


def _unavailable(error: Exception) -> Problem:
    return Problem(Code.UNAVAILABLE, f"PostgreSQL cannot be used: {str(error).splitlines()[0]}")
