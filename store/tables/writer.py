"""A load's one way to change a cluster's rows. It notes all that `undo` needs."""

from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow

from ..engines.engine import Row, Session, Values
from ..engines.staging import table_of

# The stubs are only partly typed without NumPy and pandas.
pa: Any = pyarrow

# Each row of these knows its load. A twin of each, replaced_NAME, keeps the rows that a later load replaced.
JOURNALED = (
    *("runs", "run_copies", "changes", "figures", "findings", "fetched", "snapshots"),
    *("polls", "gauges", "sizes", "source_states"),
)
# The load_id of what no load brought.
NO_LOAD = 0


class Writer:
    """For one transaction. `$cluster` and `$load` are bound in every statement."""

    def __init__(self, session: Session, cluster: str, load_id: int, zone: ZoneInfo) -> None:
        self.session, self.cluster, self.load_id, self.zone = session, cluster, load_id, zone
        # The loads without which this one would have stored something else.
        self.earlier: set[int] = set()
        # Whether it put its own reading in place of an earlier one, which that file would put back.
        self.has_overridden = False

    def values(self, more: Mapping[str, object] | None = None) -> Values:
        return Values({**(more or {}), "cluster": self.cluster, "load": self.load_id})

    def rows(self, sql: str, values: Mapping[str, object] | None = None) -> list[Row]:
        return self.session.rows(sql, self.values(values))

    def insert(self, table: str, records: Sequence[Any]) -> None:
        self.append(table, table_of(records))

    def append(self, table: str, columns: Any) -> None:
        """`columns` is an Arrow table."""
        for name, value in (("cluster", self.cluster), ("load_id", self.load_id)):
            columns = columns.append_column(name, pa.repeat(value, len(columns)))
        self.session.append(table, columns)

    def insert_rows(self, table: str, columns: str, rows: Sequence[Row]) -> None:
        """`columns` is like "name text, since bigint"."""
        values = Values()
        names = [column.split()[0] for column in columns.split(",")]
        self.insert_from(table, f"{values.table(columns, rows)} AS given", names, values)

    def insert_from(
        self, table: str, source: str, fields: Sequence[str], values: Mapping[str, object] | None = None
    ) -> None:
        rows = f"SELECT $load::bigint, $cluster::text, {', '.join(fields)} FROM {source}"
        self.session.insert(table, ("load_id", "cluster", *fields), rows, self.values(values))

    def rest_on(self, table: str, condition: str, values: Mapping[str, object] | None = None) -> set[int]:
        """Say that these rows bear on what is stored. Returns their loads."""
        found = {load_id for (load_id,) in self.rows(f"SELECT DISTINCT load_id FROM {table} WHERE {condition}", values)}
        self.earlier |= found
        return found

    def delete(self, table: str, condition: str, values: Mapping[str, object] | None = None) -> None:
        loads, bound = self.rest_on(table, condition, values), self.values(values)
        if loads - {self.load_id}:
            columns = [name for name, _ in self.session.columns(table)]
            others = f"SELECT $load::bigint, {', '.join(columns)} FROM {table} WHERE {condition} AND load_id <> $load"
            self.session.insert(f"replaced_{table}", ("replaced_by", *columns), others, bound)
        if loads:
            self.session.run(f"DELETE FROM {table} WHERE {condition}", bound)

    def close(self) -> None:
        if earlier := sorted(self.earlier - {self.load_id, NO_LOAD}):
            self.session.run(
                """INSERT INTO rests_on SELECT $cluster::text, $load::bigint, earlier_id
                FROM (SELECT unnest($earlier::bigint[]) AS earlier_id) AS met
                WHERE earlier_id NOT IN (SELECT earlier_id FROM rests_on WHERE load_id = $load)""",
                self.values({"earlier": earlier}),
            )
