"""What the store asks of a database. SQL is written once, in what DuckDB and PostgreSQL share."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import pyarrow as pa

from ...model.deadline import Deadline

Row = tuple[Any, ...]
# Making them into Python's objects takes time too, so the deadline is checked after so many.
ROWS_AT_ONCE = 2048
ROWS_IN_A_BATCH = 50_000
# A key with this added sorts after the keys of its array's elements, which go on with "[".
PAST_ELEMENTS = "]"
# A run's id is the start of this text's SHA-256. Each engine can find runs by the digest's first two bytes.
RUN_IDENTITY = "cluster || chr(10) || origin || chr(10) || key || chr(10) || attempt::text"
# On PostgreSQL, where an index cannot call convert_to.
INDEXED_ID = f"substr(sha256(decode(replace({RUN_IDENTITY}, chr(92), chr(92) || chr(92)), 'escape')), 1, 2)"
# Marks a statement whose rows PostgreSQL cannot count. Expecting a few, it would pair and sort them, and not hash.
MANY_ROWS = "/* many rows */"
_SMALLEST_PART_MIB, _PART_OF_A_SERVER_MIB, _LARGEST_PART_MIB = 384, 1024, 2048
_QUESTIONS_AT_ONCE = 8
# Session.series, for what builds SQL and runs none.
Series = Callable[[str, str], str]


class Values(dict[str, object]):
    """The bound values of a statement that is put together from parts."""

    def bind(self, value: object) -> str:
        name = f"v{len(self)}"
        self[name] = value
        return f"${name}"

    def any_of(self, column: str, texts: Sequence[str]) -> str:
        """A condition that is never true for an empty list, and unknown for a null."""
        if 0 < len(texts) <= 20:  # DuckDB skips blocks for a short IN list, and not for ANY
            return f"{column} IN ({', '.join(self.bind(str(text)) for text in texts)})"
        return f"{column} = ANY({self.bind([str(text) for text in texts])}::text[])"

    def table(self, columns: str, rows: Sequence[Row]) -> str:
        """Rows as a subquery. `columns` is like "name text, since bigint"."""
        parts = [
            f"unnest({self.bind([row[index] for row in rows])}::{kind}[]) AS {name}"
            for index, (name, kind) in enumerate(column.split() for column in columns.split(","))
        ]
        return f"(SELECT {', '.join(parts)})"


def numbered(sql: str, values: Mapping[str, object] | None) -> tuple[str, list[object]]:
    """Turn $name into $1, leaving out the values that the text does not use: both engines refuse those."""
    names: dict[str, int] = {}
    text = re.sub(r"\$([a-z]\w*)", lambda match: f"${names.setdefault(match[1], len(names) + 1)}", sql)
    return text, [(values or {})[name] for name in names]


def differences(columns: str, first: str, second: str) -> str:
    """SQL for these columns of the rows that only one of two queries gives."""
    return f"""WITH one AS MATERIALIZED ({first}), other AS MATERIALIZED ({second})
        SELECT DISTINCT {columns} FROM (
            (SELECT * FROM one EXCEPT ALL SELECT * FROM other)
            UNION ALL (SELECT * FROM other EXCEPT ALL SELECT * FROM one)
        ) AS odd"""


def if_it_fits(total: str) -> str:
    """SQL for a sum as a bigint. One that is too large for that is unknown."""
    return f"(CASE WHEN {total} <= {2**63 - 1} THEN {total} END)::bigint"


class Session(Protocol):
    """One transaction."""

    # The pool that its statements share with all others. None if a server gives each its own memory.
    memory_mib: int | None

    def run(self, sql: str, values: Mapping[str, object] | None = None) -> None: ...

    def rows(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]: ...

    def stream(self, sql: str, values: Mapping[str, object] | None = None) -> Iterator[Row]:
        """Rows in bounded memory. Run nothing else in the session until they are read."""
        ...

    def batches(
        self, sql: str, schema: pa.Schema, values: Mapping[str, object] | None = None, all_fit: bool = False
    ) -> Iterator[pa.RecordBatch]:
        """The same, as columns. If they `all_fit` in memory, a server can give them from several of its cores."""
        ...

    def local(self) -> AbstractContextManager["Session"]:
        """One in this process, for SQL that reads only what is staged in it. That spares a shared server."""
        ...

    def insert(self, table: str, columns: Sequence[str], rows: str, values: Mapping[str, object] | None = None) -> None:
        """Insert what a query gives. Runs, roll-ups and gauges can be written in no other way."""
        ...

    def near_keys(self, keys: str, values: Values) -> str:
        """A quick condition that spares most runs, and none with a `key` of that table, or of such an array."""
        ...

    def near_id(self, digest: bytes) -> str:
        """A quick condition that spares most runs, and not the one whose id that is."""
        ...

    def renew_ids(self, cluster: str) -> None:
        """After its runs got that name."""
        ...

    def append(self, name: str, table: pa.Table) -> None:
        """Insert rows in bulk, by the names of their columns."""
        ...

    def stage(self, name: str, table: pa.Table) -> None:
        """Make rows readable under a name until the transaction ends."""
        ...

    def columns(self, table: str) -> list[Row]:
        """Their names, and their types in lower case."""
        ...

    def series(self, first: str, last: str) -> str:
        """An expression for a select list that repeats the row for each integer from first to last."""
        ...

    def sha256(self, text: str) -> str:
        """An expression for the digest of a text's UTF-8, in hex."""
        ...


def mib_for_a_part(session: Session) -> int:
    """For a question that takes memory for each row, and so works in parts."""
    share_mib = _PART_OF_A_SERVER_MIB if session.memory_mib is None else session.memory_mib // _QUESTIONS_AT_ONCE
    return min(max(share_mib, _SMALLEST_PART_MIB), _LARGEST_PART_MIB)


class Engine(Protocol):
    # Whether other processes can write to it too.
    shared: bool

    def reading(self, deadline: Deadline | None = None) -> AbstractContextManager[Session]:
        """A snapshot: every statement sees the same data. It raises a Problem once the deadline has passed."""
        ...

    def reading_no_runs(self) -> AbstractContextManager[Session]:
        """A snapshot of the other tables, which needs none of a sharded store's workers."""
        ...

    def writing(self, cluster: str | None) -> AbstractContextManager[Session]:
        """The only writer of a cluster, or with None of the whole store."""
        ...

    def writing_tokens(self) -> AbstractContextManager[Session]:
        """Waits for no load and no upkeep, so that a token can always be revoked."""
        ...

    def shard(self) -> None:
        """Spread the runs over the database's workers, if it has any and they are not there yet."""
        ...

    def is_alone(self) -> bool:
        """Whether no other process has the store open."""
        ...

    def hold(self, name: str) -> bool:
        """Take a name, or keep it, unless another process has it. It is free again if this one dies or stalls."""
        ...

    def release(self, name: str) -> None: ...

    def close(self) -> None: ...
