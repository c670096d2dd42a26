"""The embedded engine. One process holds its file."""

import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from ...model.deadline import Deadline
from ...model.errors import Code, Problem
from . import packing, spare_room
from .engine import ROWS_AT_ONCE, ROWS_IN_A_BATCH, Row, Session, Values, numbered
from .memory import MemoryLimit, usable_mib

_FAILURES = (duckdb.OperationalError, duckdb.FatalException)
_CHECKPOINT_THRESHOLD = "64MiB"
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
    "integer_division": True,  # as in PostgreSQL
    # With it, a bulk load's row groups come out ragged, and are all written a second time.
    "preserve_insertion_order": False,
}


class _Session:
    def __init__(self, cursor: duckdb.DuckDBPyConnection, deadline: Deadline | None, memory_mib: int | None) -> None:
        self._cursor, self._deadline, self.memory_mib = cursor, deadline, memory_mib
        self.failure: duckdb.Error | None = None

    def run(self, sql: str, values: Mapping[str, object] | None = None) -> None:
        self._renew_time_limit()
        with self._noting_failure():
            self._cursor.execute(*numbered(sql, values))

    def _renew_time_limit(self) -> None:
        if self._deadline and (allowed := self._deadline.renewal()):
            self._cursor.execute(f"SET SESSION max_execution_time = {allowed}")

    def rows(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]:
        self.run(sql, values)
        return list(self._fetched()) if self._deadline else self._cursor.fetchall()

    def stream(self, sql: str, values: Mapping[str, object] | None = None) -> Iterator[Row]:
        self.run(sql, values)
        yield from self._fetched()

    def _fetched(self) -> Iterator[Row]:
        with self._noting_failure():
            while rows := self._cursor.fetchmany(ROWS_AT_ONCE):
                if self._deadline:
                    self._deadline.check()
                yield from rows

    @contextmanager
    def _noting_failure(self) -> Generator[None]:
        try:
            yield
        except duckdb.Error as error:
            self.failure = self.failure or error
            raise

    def batches(
        self, sql: str, schema: pa.Schema, values: Mapping[str, object] | None = None, all_fit: bool = False
    ) -> Iterator[pa.RecordBatch]:
        self._renew_time_limit()
        text, bound = numbered(sql, values)
        with self._noting_failure():
            batches: Any = self._cursor.sql(text, params=bound).to_arrow_reader(ROWS_IN_A_BATCH)
            for batch in batches:
                if self._deadline:
                    self._deadline.check()
                yield batch.rename_columns(schema.names).cast(schema)

    def local(self) -> AbstractContextManager[Session]:
        return nullcontext(self)

    def insert(self, table: str, columns: Sequence[str], rows: str, values: Mapping[str, object] | None = None) -> None:
        self.run(packing.insertion(table, columns, rows), values)

    def near_keys(self, keys: str, values: Values) -> str:
        return packing.near_keys(self, keys, values)

    def near_id(self, digest: bytes) -> str:
        return packing.near_id(digest)

    def renew_ids(self, cluster: str) -> None:
        packing.renew_ids(self, cluster)

    def append(self, name: str, table: pa.Table) -> None:
        self._cursor.register("appended", table)
        self.insert(name, table.column_names, "SELECT * FROM appended")
        self._cursor.unregister("appended")

    def stage(self, name: str, table: pa.Table) -> None:
        self._cursor.register(name, table)

    def columns(self, table: str) -> list[Row]:
        described = self.rows(f"SELECT column_name, lower(column_type) FROM (DESCRIBE {table})")
        return [(name, kind) for name, kind in described if not packing.is_part(name)]

    def series(self, first: str, last: str) -> str:
        return f"unnest(generate_series({first}, {last}))"

    def sha256(self, text: str) -> str:
        return f"sha256({text})"


@cache
def _in_memory() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={**_CONFIG, "memory_limit": f"{usable_mib()}MiB", "temp_directory": ""})


@contextmanager
def scratch() -> Generator[Session]:
    """A session with no tables."""
    try:
        with _in_memory().cursor() as cursor:
            yield _Session(cursor, None, None)
    except _FAILURES as error:
        raise _failed(error) from error


def _failed(error: duckdb.Error) -> Problem:
    return Problem(Code.UNAVAILABLE, f"The store failed: {str(error).splitlines()[0]}")


class Duck:
    shared = False

    def __init__(self, path: Path, memory_mib: int | None) -> None:
        self._path, self._memory = path, MemoryLimit(memory_mib)
        self._writer, self._token_writer, self._opening = threading.Lock(), threading.Lock(), threading.Lock()
        # Set after a failure, such as a full disk, that makes DuckDB refuse all further work.
        self._spoilt: duckdb.DuckDBPyConnection | None = None
        spare_room.settle(path)
        if not path.exists():  # a file that was cut short while it was being made could never be opened
            draft = path.with_suffix(".draft")
            draft.unlink(missing_ok=True)
            self._connect(draft).close()
            draft.replace(path)
        self._database = self._connect(path)

    def _connect(self, path: Path) -> duckdb.DuckDBPyConnection:
        self._limits: tuple[int, bool] | None = None
        try:
            return duckdb.connect(
                path,
                config={
                    "memory_limit": f"{self._memory.mib}MiB",
                    # Fixed, so that a newer DuckDB does not write a file that the last release cannot open.
                    "storage_compatibility_version": "v2.0.0",
                    **_CONFIG,
                    "checkpoint_threshold": _CHECKPOINT_THRESHOLD,
                },
            )
        except duckdb.Error as error:
            raise Problem(Code.UNAVAILABLE, f"The store {self._path} cannot be opened: {error}") from error

    def _usable(self) -> duckdb.DuckDBPyConnection:
        with self._opening:
            if self._spoilt is self._database:
                self._database.close()
                self._database = self._connect(self._path)
            self._fit_the_disk()
            return self._database

    def _fit_the_disk(self) -> None:
        limits = spare_room.room_to_spill(self._path), spare_room.is_tight(self._path)
        if limits != self._limits:
            # It refuses a limit below what is in use. The next transaction tries again.
            with suppress(duckdb.Error):
                # A commit then goes straight into the file, where removed data has left room, and not to the log.
                self._database.execute(f"SET checkpoint_threshold = '{'1B' if limits[1] else _CHECKPOINT_THRESHOLD}'")
                # Joining blocks that are half empty needs room for their copies.
                self._database.execute("SET max_vacuum_tasks = 0" if limits[1] else "RESET max_vacuum_tasks")
                self._database.execute(f"SET max_temp_directory_size = '{limits[0]}B'")
                self._limits = limits

    @contextmanager
    def reading(self, deadline: Deadline | None = None) -> Generator[Session]:
        with self._memory.raised(self._usable()), self._transaction(deadline) as session:
            yield session

    def reading_no_runs(self) -> AbstractContextManager[Session]:
        return self._transaction()

    @contextmanager
    def _transaction(self, deadline: Deadline | None = None) -> Generator[Session]:
        database = self._usable()
        try:
            # Closing the cursor rolls back, and drops what was staged.
            with database.cursor() as cursor, deadline.interrupted_by(cursor.interrupt) if deadline else nullcontext():
                cursor.begin()
                yield (session := _Session(cursor, deadline, self._memory.mib))
                if session.failure:  # GraphQL catches what a field raises
                    raise session.failure
                cursor.commit()
        except duckdb.InterruptException:
            raise deadline.passed() if deadline else KeyboardInterrupt() from None
        except _FAILURES as error:
            if isinstance(error, duckdb.FatalException):
                self._spoilt = database
            raise _failed(error) from error

    @contextmanager
    def writing(self, cluster: str | None) -> Generator[Session]:
        with self._writer, self._with_spare_room(is_load=cluster is not None) as session:
            if cluster is not None and spare_room.is_tight(self._path):
                [(unused_bytes,)] = session.rows("SELECT free_blocks * block_size FROM pragma_database_size()")
                spare_room.check_room_to_load(self._path, unused_bytes)
            yield session

    @contextmanager
    def writing_tokens(self) -> Generator[Session]:
        with self._token_writer, self._with_spare_room() as session:
            yield session

    def _with_spare_room(self, is_load: bool = False) -> AbstractContextManager[Session]:
        spare_room.settle(self._path)
        if not is_load:
            return self.reading()
        self._memory.lower(self._usable())
        return self._transaction()

    def shard(self) -> None:
        pass

    def is_alone(self) -> bool:
        return True

    def hold(self, name: str) -> bool:
        return True

    def release(self, name: str) -> None:
        pass

    def close(self) -> None:
        with self._writer, self._token_writer:
            self._database.close()
            spare_room.settle(self._path)
