"""How much memory DuckDB may take. It fills what it is given, so a load alone is given little."""

import resource
import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from functools import cache

import duckdb

_FOR_LOADS_MIB = 384


@cache
def usable_mib() -> int:
    """Half of what DuckDB would take by itself, which heeds a container's limit. Python needs the rest."""
    with duckdb.connect() as empty:
        [(default_bytes,)] = empty.sql("SELECT parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    usable_bytes = min([default_bytes // 2, *(limit // 4 for limit in limits if limit != resource.RLIM_INFINITY)])
    return max(usable_bytes >> 20, _FOR_LOADS_MIB)


class MemoryLimit:
    def __init__(self, setting_mib: int | None) -> None:
        self._setting_mib, self._lock, self._others = setting_mib, threading.Lock(), 0
        self.mib = setting_mib or _FOR_LOADS_MIB

    @contextmanager
    def raised(self, database: duckdb.DuckDBPyConnection) -> Generator[None]:
        """For questions and upkeep. It stays so until the next load that has the store to itself."""
        with self._lock:
            self._others += 1
            self._set(database, self._setting_mib or usable_mib())
        try:
            yield
        finally:
            with self._lock:
                self._others -= 1

    def lower(self, database: duckdb.DuckDBPyConnection) -> None:
        with self._lock:
            if not self._others:
                self._set(database, self._setting_mib or _FOR_LOADS_MIB)

    def _set(self, database: duckdb.DuckDBPyConnection, mib: int) -> None:
        if mib != self.mib:
            # It refuses a limit below what is in use. The next load tries again.
            with suppress(duckdb.Error), database.cursor() as cursor:
                cursor.execute(f"SET memory_limit = '{mib}MiB'")
                self.mib = mib
