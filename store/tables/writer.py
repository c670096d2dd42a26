"""A load's one way to change a cluster's rows. It notes all that `undo` needs."""

from collections.abc import Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

from ..engines.engine import Row, Session, Values
from ..engines.staging import table_of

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

    def insert(self, table: str, records: Sequence[Any], staged_as: str | None = None) -> str:
        """Insert records, and return SQL that reads them again within this transaction."""
        self.session.stage(name := staged_as or f"new_{table}", table_of(records))
        return self.insert_from(table, name, records[0]._fields)

    def insert_rows(self, table: str, columns: str, rows: Sequence[Row]) -> None:
        """`columns` is like "name text, since bigint"."""
        values = Values()
        names = [column.split()[0] for column in columns.split(",")]
        self.insert_from(table, f"{values.table(columns, rows)} AS given", names, values)

    def insert_from(
        self, table: str, source: str, fields: Sequence[str], values: Mapping[str, object] | None = None
    ) -> str:
        columns = ", ".join(fields)
        staged = f"(SELECT $cluster::text AS cluster, {columns} FROM {source})"
        rows = f"SELECT $load::bigint, * FROM {staged} AS staged"
        self.session.insert(table, ("load_id", "cluster", *fields), rows, self.values(values))
        return staged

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
