"""Shards the runs over a Citus cluster, and gives readers one snapshot of it, which Citus does not.

Every write counts itself, on the coordinator and in each shard. Nodes whose counts agree show the same commits.
"""

import re
from contextlib import suppress

import psycopg

from ...model.errors import Code, Problem
from .postgres_locks import Connection

# They mean nothing to plain PostgreSQL.
SETTINGS = (
    "citus.propagate_set_commands = 'local'",
    # A second connection to a worker would have a snapshot of its own.
    "citus.max_adaptive_executor_pool_size = 1",
    # Writers of different clusters share no row, so they need not take turns.
    "citus.enable_deadlock_prevention = off",
)
# A job's runs and copies share their key. Nothing else spreads them evenly.
_SHARDED = ("runs", "run_copies", "replaced_runs", "replaced_run_copies")
READS_SHARDS = re.compile(rf"\b({'|'.join(_SHARDED)})\b")
_ANSWER_MS = 5000
# For each shard: its count of commits, and which copy of it was read.
Shards = list[tuple[int, int, str]]


def check_not_a_worker(connection: Connection) -> None:
    if _has_any(connection, "pg_dist_local_group WHERE groupid <> 0"):
        raise Problem(Code.INVALID_SETTINGS, "database_url names a worker of a Citus cluster. Give its coordinator.")


def has_workers(connection: Connection) -> bool:
    return _has_any(connection, "pg_dist_node WHERE groupid <> 0 AND isactive")


def is_sharded(connection: Connection) -> bool:
    return connection.execute("SELECT to_regclass('shard_commits') IS NOT NULL").fetchall()[0][0]


def _has_any(connection: Connection, rows: str) -> bool:
    is_citus = connection.execute("SELECT 1 FROM pg_extension WHERE extname = 'citus'").fetchall()
    return bool(is_citus and connection.execute(f"SELECT 1 FROM {rows}".encode()).fetchall())


def shard(connection: Connection) -> None:
    """Also moves the runs that are there."""
    connection.execute(
        """CREATE TABLE commits (commits bigint NOT NULL, shards integer NOT NULL);
        CREATE TABLE shard_commits (key text COLLATE "C" PRIMARY KEY, commits bigint NOT NULL);
        SELECT create_distributed_table('shard_commits', 'key', colocate_with => 'none')"""
    )
    for table in _SHARDED:
        # A rebalance needs that, to move a shard while it is written.
        identity = "USING INDEX runs_by_key" if table == "runs" else "FULL"
        connection.execute(
            f"""ALTER TABLE {table} REPLICA IDENTITY {identity};
            SELECT create_distributed_table('{table}', 'key', colocate_with => 'shard_commits');
            SELECT truncate_local_data_after_distributing_table('{table}')""".encode()
        )
    [(count,)] = connection.execute("SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = 'runs'::regclass")
    one_in_each = connection.execute(
        """SELECT min(number)::text FROM generate_series(1, %s::integer) AS number
        GROUP BY get_shard_id_for_distribution_column('shard_commits', number::text)""",
        [count * 50],
    ).fetchall()
    connection.cursor().executemany("INSERT INTO shard_commits VALUES (%s, 0)", one_in_each)
    connection.execute("INSERT INTO commits VALUES (0, %s)", [len(one_in_each)])


def join_workers(connection: Connection, settings: str) -> Shards | None:
    """Begins the transaction on every worker, with these statements. None unless they are at the same commit."""
    connection.execute(f"{settings}; SET LOCAL statement_timeout = {_ANSWER_MS}".encode())
    [(count, commits)] = connection.execute("SELECT shards, commits FROM commits")
    found = shards(connection)
    connection.execute("SET LOCAL statement_timeout = 0")
    return found if [shard[0] for shard in found] == [commits] * count else None


def shards(connection: Connection) -> Shards:
    """Within a snapshot they stay the same, unless one moves. Its new worker's snapshot may then lack its runs."""
    return sorted(connection.execute("SELECT commits, tableoid, xmin::text FROM shard_commits"))


def count_commit(connection: Connection) -> None:
    """Last in a transaction, since the next writer waits here until every node has committed."""
    connection.execute("UPDATE commits SET commits = commits + 1; UPDATE shard_commits SET commits = commits + 1")


def finish_commits(connection: Connection) -> None:
    """Those that a crash left between their two phases. Citus does so too, once a minute."""
    with suppress(psycopg.Error), connection.transaction():
        connection.execute(
            f"SET LOCAL statement_timeout = {_ANSWER_MS}; SELECT recover_prepared_transactions()".encode()
        )


def shards_differ() -> Problem:
    return Problem(
        Code.UNAVAILABLE,
        "The Citus workers do not all have the same commits, as after a crash or while a shard moves. Try again. "
        "If it lasts, a node has lost data: restore a backup into a new database.",
    )
