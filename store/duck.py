"""The embedded engine. One process holds its file."""

import threading
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from ..model.errors import Code, Problem
from .engine import Row, Session, numbered

_FAILURES = (duckdb.OperationalError, duckdb.FatalException)


class _Session:
    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def run(self, sql: str, values: Mapping[str, object] | None = None) -> None:
        self._cursor.execute(*numbered(sql, values))

    def rows(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]:
        self.run(sql, values)
        return self._cursor.fetchall()

    def stream(self, sql: str, values: Mapping[str, object] | None = None) -> Iterator[Row]:
        self.run(sql, values)
        while rows := self._cursor.fetchmany(2048):
            yield from rows

    def stage(self, name: str, table: pa.Table) -> None:
        self._cursor.register(name, table)

    def series(self, first: str, last: str) -> str:
        return f"unnest(generate_series({first}, {last}))"


class Duck:
    shared = False

    def __init__(self, path: Path, memory_mib: int) -> None:
        self._writer = threading.Lock()
        try:
            self._database = duckdb.connect(
                path,
                config={
                    "memory_limit": f"{memory_mib}MiB",
                    # Fixed, so that a newer DuckDB does not write a file that the last release cannot open.
                    "storage_compatibility_version": "v2.0.0",
                    "autoinstall_known_extensions": False,
                    "autoload_known_extensions": False,
                    "enable_external_access": False,
                    "integer_division": True,  # as in PostgreSQL
                    "preserve_insertion_order": True,
                },
            )
        except duckdb.Error as error:
            raise Problem(Code.UNAVAILABLE, f"The store {path} cannot be opened: {error}") from error

    @contextmanager
    def reading(self) -> Generator[Session]:
        try:
            # Closing the cursor rolls back, and drops what was staged.
            with self._database.cursor() as cursor:
                cursor.begin()
                yield _Session(cursor)
                cursor.commit()
        except _FAILURES as error:
            raise Problem(Code.UNAVAILABLE, f"The store failed: {str(error).splitlines()[0]}") from error

    @contextmanager
    def writing(self, cluster: str | None) -> Generator[Session]:
        with self._writer, self.reading() as session:
            yield session

    def close(self) -> None:
        with self._writer:
            self._database.close()
