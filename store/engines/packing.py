"""How DuckDB keeps the large tables small. SQL reads every column under its own name, and gets what was written.

Most of a run's amounts follow from its times and size, and most times are whole seconds. So what is stored is how a
value differs from the usual one, and a column of zeros takes no room. This is part of the store's format.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...model.time.clock import HOUR
from ...model.time.spans import LATEST
from .engine import PAST_ELEMENTS, RUN_IDENTITY, Session, Values

_STORED = "packed_"


class _Packed(NamedTuple):
    # SQL for each stored part from the plain columns, and for the value from those parts.
    parts: Mapping[str, str]
    value: str


def _usually(**usual: str) -> dict[str, _Packed]:
    """Unlike a difference, xor cannot overflow."""
    return {
        name: _Packed(
            {_STORED + name: f"xor({name}, coalesce(try({sql}), 0))"}, f"xor({_STORED}{name}, coalesce(try({sql}), 0))"
        )
        for name, sql in usual.items()
    }


def _multiples_of(unit: int, *names: str) -> dict[str, _Packed]:
    return {
        name: _Packed(
            {f"{_STORED}{name}": f"{name} // {unit}", f"{_STORED}{name}_rest": f"{name} % {unit}"},
            f"{_STORED}{name} * {unit} + {_STORED}{name}_rest",
        )
        for name in names
    }


_USUAL_KEY = "(submitted_at // 1000)::text || ':' || job_id"
_ID, _ID_START = f"{_STORED}id", f"('0x' || left(sha256({RUN_IDENTITY}), 4))::usmallint"
_RUNS = {
    "key": _Packed(
        {f"{_STORED}key": f"nullif(key, {_USUAL_KEY})", _ID: _ID_START}, f"coalesce({_STORED}key, {_USUAL_KEY})"
    ),
    **_usually(
        attempt="started_at",
        wait_ms="started_at - submitted_at",
        wall_ms="ended_at - started_at",
        core_ms="cores * (ended_at - started_at)",
        node_ms="nodes * (ended_at - started_at)",
        gpu_ms="gpus * (ended_at - started_at)",
        memory_mib_ms="requested_memory_kib // 1024 * (ended_at - started_at)",
        requested_cores="cores",
        used_memory_kib="peak_memory_kib",
    ),
    **_multiples_of(HOUR, "time_limit_ms"),
    **_multiples_of(2**20, "requested_memory_kib"),
}
_ROLLED_UP = {
    **_usually(rated_cpu_us="cpu_us", rated_core_ms="core_ms", waits="started", runs_ended="ended"),
    **_multiples_of(1000, "core_ms", "gpu_ms", "node_ms", "wall_ms", "wait_ms", "longest_wait_ms", "timed_run_ms"),
    **_multiples_of(HOUR, "timed_limit_ms"),
    **_multiples_of(1_024_000, "memory_mib_ms"),
}
_GAUGES = {
    **_usually(
        allocated_cores="allocated_containers",
        pending_cores="pending_containers",
        containers_released="containers_allocated - allocated_containers",
    ),
    **_multiples_of(1024, "allocated_memory_mib", "pending_memory_mib"),
}
_TABLES = {"runs": _RUNS, "daily": _ROLLED_UP, "monthly": _ROLLED_UP, "gauges": _GAUGES, "cluster_gauges": _GAUGES}
# Neighbours are stored in as many bits as the largest of them needs, so a load's rows that are alike go together.
_ORDER = {"runs": "ORDER BY cores, ended_at", "daily": "ORDER BY job_size, result, day", "monthly": "ORDER BY day"}


def is_part(column: str) -> bool:
    return column.startswith(_STORED)


def insertion(table: str, columns: Sequence[str], rows: str) -> str:
    """`rows` is a query that gives those columns, in that order."""
    packed = _TABLES.get(table, {})
    stored = {
        part: sql for name in columns for part, sql in (packed[name].parts if name in packed else {name: name}).items()
    }
    return f"""INSERT INTO {table} ({", ".join(stored)})
        SELECT {", ".join(stored.values())} FROM ({rows}) AS given ({", ".join(columns)}) {_ORDER.get(table, "")}"""


def pack(session: Session) -> None:
    """Make the plain tables into packed ones."""
    for table, packed in _TABLES.items():
        described = session.rows(f"""SELECT column_name, column_type, "null", "default" FROM (DESCRIBE {table})""")
        columns: list[str] = []
        for name, kind, nullable, default in described:
            if name in packed:
                columns += [f"{part} {'usmallint' if part == _ID else kind}" for part in packed[name].parts]
                columns.append(f"{name} {kind} GENERATED ALWAYS AS ({packed[name].value})")
            else:
                columns.append(f"{name} {kind} {'NOT NULL' if nullable == 'NO' else ''} DEFAULT {default or 'NULL'}")
        session.run(f"ALTER TABLE {table} RENAME TO unpacked_{table}")
        session.run(f"CREATE TABLE {table} ({', '.join(columns)})")
        session.insert(table, [name for name, *_ in described], f"SELECT * FROM unpacked_{table}")
        session.run(f"DROP TABLE unpacked_{table}")


def near_id(digest: bytes) -> str:
    return f"{_ID} = {int.from_bytes(digest[:2])}"


def renew_ids(session: Session, cluster: str) -> None:
    session.run(f"UPDATE runs SET {_ID} = {_ID_START} WHERE cluster = $cluster", {"cluster": cluster})


def near_keys(session: Session, keys: str, values: Values) -> str:
    """A key that is worked out lets no block be skipped, so this goes by the times of submission."""
    [(first, last)] = session.rows(f"SELECT min(key), max(key) FROM {keys}", values)
    unusual = f"""{_STORED}key >= {values.bind(first)} AND {_STORED}key < {values.bind(last)} || '{PAST_ELEMENTS}'
        AND split_part({_STORED}key, '[', 1) IN (SELECT split_part(key, '[', 1) FROM {keys})"""
    seconds = f"""SELECT * FROM (SELECT try_cast(split_part(key, ':', 1) AS bigint) AS second FROM {keys})
            WHERE second BETWEEN 0 AND {LATEST // 1000}
        UNION ALL SELECT submitted_at // 1000 FROM runs WHERE {unusual}"""
    [(count, since, until, is_dated)] = session.rows(
        f"SELECT count(*), min(second), max(second), bool_and(second IS NOT NULL) FROM ({seconds})", values
    )
    if not (count and is_dated):
        return "true" if count else "false"
    return f"""submitted_at > {(since - 1) * 1000} AND submitted_at < {(until + 1) * 1000}
        AND submitted_at // 1000 IN ({seconds})"""
