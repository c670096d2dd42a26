"""One transaction on PostgreSQL or Citus."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, count
from typing import LiteralString, cast

import psycopg
import pyarrow as pa

from ...model.deadline import Deadline
from ...model.errors import Problem
from . import citus
from .copy_text import as_csv, numbers_of
from .engine import INDEXED_ID, MANY_ROWS, PAST_ELEMENTS, ROWS_AT_ONCE, ROWS_IN_A_BATCH, Row, Session, Values, numbered
from .postgres_locks import Connection
from .staging import columns_of

_TYPES: dict[pa.DataType, str] = {
    pa.string(): 'text COLLATE "C"',
    pa.int64(): "bigint",
    pa.bool_(): "boolean",
    pa.list_(pa.string()): "text[]",
    pa.list_(pa.int64()): "bigint[]",
}
_LARGE_LOAD = 5_000
_NUMBERS = {pa.int64(), pa.bool_()}


class PostgresSession:
    memory_mib: int | None = None

    def __init__(
        self, connection: Connection, deadline: Deadline | None = None, shards: citus.Shards | None = None
    ) -> None:
        """`shards` are those of a snapshot of a Citus cluster."""
        self._connection, self._deadline, self._shards = connection, deadline, shards
        self._streams, self._is_large_load, self._may_pair_and_sort = count(), False, (True, True)
        self.failure: Exception | None = None

    def run(self, sql: str, values: Mapping[str, object] | None = None) -> None:
        self._execute(psycopg.RawCursor(self._connection), sql, values)

    def rows(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]:
        return list(chain.from_iterable(self._at_once(sql, values, ROWS_AT_ONCE)))

    def stream(self, sql: str, values: Mapping[str, object] | None = None) -> Iterator[Row]:
        for rows in self._fetched(sql, values, ROWS_AT_ONCE):
            yield from rows

    def batches(
        self, sql: str, schema: pa.Schema, values: Mapping[str, object] | None = None, all_fit: bool = False
    ) -> Iterator[pa.RecordBatch]:
        # One text for each row is several times quicker than one of Python's objects for each value.
        as_text = set(schema.types) <= _NUMBERS
        sql = f"SELECT given::text FROM ({sql}) AS given" if as_text else sql
        for rows in (self._at_once if all_fit else self._fetched)(sql, values, ROWS_IN_A_BATCH):
            table = (
                numbers_of([text for (text,) in rows], schema)
                if as_text
                else columns_of(schema.names, schema.types, rows)
            )
            yield from table.to_batches()

    def local(self) -> AbstractContextManager[Session]:
        from .duck import scratch  # slow to import

        return scratch()

    def _at_once(self, sql: str, values: Mapping[str, object] | None, size: int) -> Iterator[list[Row]]:
        cursor = psycopg.RawCursor(self._connection)
        self._execute(cursor, sql, values)
        self._check_snapshot(sql)
        while rows := cursor.fetchmany(size):
            if self._deadline:
                self._deadline.check()
            yield rows

    def _fetched(self, sql: str, values: Mapping[str, object] | None, size: int) -> Iterator[list[Row]]:
        # A cursor of the server's own goes with the transaction, however early its reader stops.
        name = f"stream_{next(self._streams)}"
        self.run(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", values)
        while rows := self.rows(f"FETCH {size} FROM {name}"):
            yield rows
        self.run(f"CLOSE {name}")
        self._check_snapshot(sql)

    def _check_snapshot(self, sql: str) -> None:
        if self._shards and citus.READS_SHARDS.search(sql):
            with self._noting_failure():
                if citus.shards(self._connection) != self._shards:
                    raise citus.shards_differ()

    def insert(self, table: str, columns: Sequence[str], rows: str, values: Mapping[str, object] | None = None) -> None:
        self.run(f"INSERT INTO {table} ({', '.join(columns)}) {rows}", values)

    def near_keys(self, keys: str, values: Values) -> str:
        # Keys are nearly sorted, so their range spares most of the stored runs.
        [(first, last)] = self.rows(f"SELECT min(key), max(key) FROM {keys}", values)
        return f"key >= {values.bind(first)}::text AND key < {values.bind(last)}::text || '{PAST_ELEMENTS}'"

    def near_id(self, digest: bytes) -> str:
        return f"{INDEXED_ID} = decode('{digest[:2].hex()}', 'hex')"

    def renew_ids(self, cluster: str) -> None:
        pass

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
        # A tenth of the usual sample tells the planner enough.
        self.run("SET LOCAL default_statistics_target = 10")
        self.run(f"ANALYZE {name}")
        # It outruns the statistics.
        self._is_large_load |= len(table) >= _LARGE_LOAD

    def columns(self, table: str) -> list[Row]:
        return self.rows(
            f"""SELECT attname::text, format_type(atttypid, NULL) FROM pg_attribute
            WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
        )

    def series(self, first: str, last: str) -> str:
        return f"generate_series({first}, {last})"

    def sha256(self, text: str) -> str:
        return f"encode(sha256(convert_to({text}, 'UTF8')), 'hex')"

    def _execute(self, cursor: psycopg.Cursor[Row], sql: str, values: Mapping[str, object] | None) -> None:
        if self._deadline and (allowed := self._deadline.renewal()):
            cursor.execute(f"SET LOCAL statement_timeout = {allowed}".encode())
        text, bound = numbered(sql, values)
        with self._noting_failure():
            self._steer_the_planner(MANY_ROWS in sql)
            cursor.execute(cast(LiteralString, text), bound)

    def _steer_the_planner(self, has_many_rows: bool) -> None:
        wanted = may_pair, may_sort = not (has_many_rows or self._is_large_load), not has_many_rows
        if wanted != self._may_pair_and_sort:
            self._connection.execute(
                f"SET LOCAL enable_nestloop = {may_pair}; SET LOCAL enable_sort = {may_sort}".encode()
            )
            self._may_pair_and_sort = wanted

    @contextmanager
    def _noting_failure(self) -> Generator[None]:
        try:
            yield
        except (psycopg.Error, Problem) as error:
            self.failure = self.failure or error
            raise
