"""A database of the tests' own, on every node of a Citus cluster that is running already."""

import os
import secrets
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg

# A superuser's, to a database that has the extension and its workers.
CITUS_URL = os.environ.get("CITUS_URL")


def run(url, sql, values=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, values)
        return cursor.fetchall() if cursor.description else None


class Citus:
    def __init__(self, url):
        self._given, self._name = urlsplit(url), f"corehours_test_{secrets.token_hex(4)}"
        self.coordinator = self._given.hostname, self._given.port or 5432
        self.workers = run(url, "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid <> 0 ORDER BY nodeid")
        assert len(self.workers) > 1, "CITUS_URL must name a coordinator with two workers or more"
        self.url = self.url_of(self.coordinator)

    def url_of(self, node, database=None):
        login = "".join(self._given.netloc.rpartition("@")[:2])
        return self._given._replace(netloc=f"{login}{node[0]}:{node[1]}", path=database or self._name).geturl()

    def __enter__(self):
        for node in (self.coordinator, *self.workers):
            run(self.url_of(node, "postgres"), f"CREATE DATABASE {self._name}")
            run(self.url_of(node), "CREATE EXTENSION citus")
        # Fewer than the usual 32, to make each test's tables quickly.
        run(self.url, f"ALTER DATABASE {self._name} SET citus.shard_count = 4")
        run(self.url, "SELECT citus_set_coordinator_host(%s, %s)", self.coordinator)
        for worker in self.workers:
            run(self.url, "SELECT citus_add_node(%s, %s)", worker)
        return self

    def __exit__(self, *_):
        for node in (self.coordinator, *self.workers):
            run(self.url_of(node, "postgres"), f"DROP DATABASE {self._name} WITH (FORCE)")

    @contextmanager
    def away(self, worker):
        server = self.url_of(worker, "postgres")
        run(server, f"ALTER DATABASE {self._name} ALLOW_CONNECTIONS false")
        try:
            run(server, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [self._name])
            yield
        finally:
            run(server, f"ALTER DATABASE {self._name} ALLOW_CONNECTIONS true")

    def emptied(self):
        tables = run(self.url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        if tables:
            run(self.url, f"DROP TABLE {', '.join(name for (name,) in tables)}")
        return self.url
