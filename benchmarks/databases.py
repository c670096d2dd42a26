"""A database of the benchmark's own, on a PostgreSQL server or on every node of a Citus cluster."""

from typing import Any
from urllib.parse import urlsplit

import psycopg

_Node = tuple[str, int]


def _run(url: str, sql: str, *values: object) -> list[Any]:
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else []


def _server(url: str) -> str:
    return urlsplit(url)._replace(path="postgres").geturl()


def _workers(url: str) -> list[_Node]:
    """Those of the database `postgres`."""
    if not _run(_server(url), "SELECT 1 FROM pg_extension WHERE extname = 'citus'"):
        return []
    return _run(_server(url), "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid <> 0")


def _on_each_node(url: str) -> list[str]:
    given = urlsplit(url)
    login = "".join(given.netloc.rpartition("@")[:2])
    return [url, *(given._replace(netloc=f"{login}{host}:{port}").geturl() for host, port in _workers(url))]


def make_anew(url: str) -> None:
    given, workers = urlsplit(url), _workers(url)
    for node in _on_each_node(url):
        _run(_server(node), f"DROP DATABASE IF EXISTS {given.path[1:]} WITH (FORCE)")
        _run(_server(node), f"CREATE DATABASE {given.path[1:]}")
        _run(_server(node), "CHECKPOINT")
        if workers:
            _run(node, "CREATE EXTENSION citus")
    if workers:
        _run(url, "SELECT citus_set_coordinator_host(%s, %s)", given.hostname, given.port or 5432)
    for worker in workers:
        _run(url, "SELECT citus_add_node(%s, %s)", *worker)


def vacuumed_bytes(url: str) -> int:
    """Autovacuum would soon run anyway, in the middle of the questions."""
    size = 0
    for node in _on_each_node(url):
        _run(node, "VACUUM ANALYZE")
        size += _run(node, "SELECT pg_database_size(current_database())")[0][0]
    return size
