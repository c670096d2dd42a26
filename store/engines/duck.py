"""The embedded engine. One process holds its file."""

import threading
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from ...model.errors import Code, Problem
from .engine import Deadline, Row, Session, numbered

_FAILURES = (duckdb.OperationalError, duckdb.FatalException)


class _Session:
    def __init__(self, cursor: duckdb.DuckDBPyConnection, deadline: Deadline | None) -> None:
        self._cursor, self._deadline = cursor, deadline

    def run(self, sql: str, values: Mapping[str, object] | None = None) -> None:
        if self._deadline and (allowed := self._deadline.renewal()):
            self._cursor.execute(f"SET SESSION max_execution_time = {allowed}")
        self._cursor.execute(*numbered(sql, values))

    def rows(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]:
        self.run(sql, values)
        return self._cursor.fetchall()

    def stream(self, sql: str, values: Mapping[str, object] | None = None) -> Iterator[Row]:
        if self._deadline:
            self._deadline.for_export()
        self.run(sql, values)
        while rows := self._cursor.fetchmany(2048):
            yield from rows

    def batches(self, sql: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        batches: Any = self._cursor.sql(sql).to_arrow_reader(100_000)
        return (batch.cast(schema) for batch in batches)

    def append(self, name: str, table: pa.Table) -> None:
        self._cursor.register("appended", table)
        self.run(f"INSERT INTO {name} BY NAME SELECT * FROM appended")
        self._cursor.unregister("appended")

    def stage(self, name: str, table: pa.Table) -> None:
        self._cursor.register(name, table)

    def columns(self, table: str) -> list[Row]:
        return self.rows(f"SELECT column_name, lower(column_type) FROM (DESCRIBE {table})")

    def series(self, first: str, last: str) -> str:
        return f"unnest(generate_series({first}, {last}))"


class Duck:
    shared = False

    def __init__(self, path: Path, memory_mib: int) -> None:
        self._path, self._memory_mib = path, memory_mib
        self._writer, self._opening = threading.Lock(), threading.Lock()
        # Set after a failure, such as a full disk, that makes DuckDB refuse all further work.
        self._spoilt: duckdb.DuckDBPyConnection | None = None
        if not path.exists():  # a file that was cut short while it was being made could never be opened
            draft = path.with_suffix(".draft")
            draft.unlink(missing_ok=True)
            self._connect(draft).close()
            draft.replace(path)
        self._database = self._connect(path)

    def _connect(self, path: Path) -> duckdb.DuckDBPyConnection:
        try:
            return duckdb.connect(
                path,
                config={
                    "memory_limit": f"{self._memory_mib}MiB",
                    # Fixed, so that a newer DuckDB does not write a file that the last release cannot open.
                    "storage_compatibility_version": "v2.0.0",
                    "autoinstall_known_extensions": False,
                    "autoload_known_extensions": False,
                    "enable_external_access": False,
                    "integer_division": True,  # as in PostgreSQL
                    # With it, a bulk load's row groups come out ragged, and are all written a second time.
                    "preserve_insertion_order": False,
                    "checkpoint_threshold": "64MiB",
                },
            )
        except duckdb.Error as error:
            raise Problem(Code.UNAVAILABLE, f"The store {self._path} cannot be opened: {error}") from error

    def _usable(self) -> duckdb.DuckDBPyConnection:
        with self._opening:
            if self._spoilt is self._database:
                self._database.close()
                self._database = self._connect(self._path)
            return self._database

    @contextmanager
    def reading(self, seconds: float | None = None) -> Generator[Session]:
        database, deadline = self._usable(), Deadline(seconds) if seconds else None
        try:
            # Closing the cursor rolls back, and drops what was staged.
            with database.cursor() as cursor:
                cursor.begin()
                yield _Session(cursor, deadline)
                cursor.commit()
        except duckdb.InterruptException:
            raise deadline.passed() if deadline else KeyboardInterrupt() from None
        except _FAILURES as error:
            if isinstance(error, duckdb.FatalException):
                self._spoilt = database
            raise Problem(Code.UNAVAILABLE, f"The store failed: {str(error).splitlines()[0]}") from error

    @contextmanager
    def writing(self, cluster: str | None) -> Generator[Session]:
        with self._writer, self.reading() as session:
            yield session

    def hold(self, name: str) -> bool:
        return True

    def release(self, name: str) -> None:
        pass

    def close(self) -> None:
        with self._writer:
            self._database.close()
