"""The shared engine, for several replicas."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import LiteralString, cast

import psycopg
import pyarrow as pa
from psycopg_pool import ConnectionPool

from ..model.errors import Code, Problem
from .engine import Row, Session, numbered

_TYPES: dict[pa.DataType, str] = {
    pa.string(): 'text COLLATE "C"',
    pa.int64(): "bigint",
    pa.bool_(): "boolean",
    pa.list_(pa.string()): "text[]",
    pa.list_(pa.int64()): "bigint[]",
}
# The first halves of our advisory locks' keys.
_STORE_LOCK, _CLUSTER_LOCK = 0x636F7200, 0x636F7201


class _Session:
    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self._connection = connection

    def run(self, sql: str, values: Mapping[str, object] | None = None) -> None:
        self._execute(psycopg.RawCursor(self._connection), sql, values)

    def rows(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]:
        cursor = psycopg.RawCursor(self._connection)
        self._execute(cursor, sql, values)
        return cursor.fetchall()

    def stream(self, sql: str, values: Mapping[str, object] | None = None) -> Iterator[Row]:
        # A cursor of the server's own goes with the transaction, however early its reader stops.
        self.run(f"DECLARE stream NO SCROLL CURSOR FOR {sql}", values)
        while rows := self.rows("FETCH 2048 FROM stream"):
            yield from rows
        self.run("CLOSE stream")

    def stage(self, name: str, table: pa.Table) -> None:
        kinds = zip(table.column_names, table.schema.types, strict=True)
        columns = ", ".join(f"{column} {_TYPES[kind]}" for column, kind in kinds)
        self.run(f"CREATE TEMP TABLE {name} ({columns}) ON COMMIT DROP")
        with self._connection.cursor().copy(f"COPY {name} FROM STDIN".encode()) as copy:
            for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                copy.write_row(row)
        self.run(f"ANALYZE {name}")

    def series(self, first: str, last: str) -> str:
        return f"generate_series({first}, {last})"

    @staticmethod
    def _execute(cursor: psycopg.Cursor[Row], sql: str, values: Mapping[str, object] | None) -> None:
        text, bound = numbered(sql, values)
        cursor.execute(cast(LiteralString, text), bound)


class Postgres:
    shared = True

    def __init__(self, url: str) -> None:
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
            max_size=16,
            timeout=5,
            # A plan depends on the bound lists and times, so none is kept.
            kwargs={"prepare_threshold": None, "connect_timeout": 10, "client_encoding": "utf8"},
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
    def _transaction(self, mode: str) -> Generator[Session]:
        try:
            with self._pool.connection() as connection:
                session = _Session(connection)
                session.run(f"SET TRANSACTION ISOLATION LEVEL {mode}")
                yield session
        except (psycopg.OperationalError, psycopg.errors.InsufficientPrivilege) as error:
            raise _unavailable(error) from error

    @contextmanager
    def reading(self) -> Generator[Session]:
        with self._transaction("REPEATABLE READ, READ ONLY") as session:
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

    def close(self) -> None:
        self._pool.close()


def _configure(connection: psycopg.Connection[Row]) -> None:
    # Row estimates for a series are far too high, and would have every small query compiled first.
    connection.execute("SET jit = off")
    connection.execute("SET work_mem = '64MB'")
    connection.commit()


def _unavailable(error: Exception) -> Problem:
    return Problem(Code.UNAVAILABLE, f"PostgreSQL cannot be used: {str(error).splitlines()[0]}")
