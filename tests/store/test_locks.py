"""On PostgreSQL, a process that stalls holds up the others only for a while."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from corehours.model.errors import Problem
from corehours.model.settings.declared import Settings
from corehours.store.engines import postgres_locks
from corehours.store.store import open_store
from support.clients import lower
from support.command import corehours
from support.records import acct, job
from support.site import Site, refusal
from support.stand_ins import eventually


@pytest.fixture
def shared(tmp_path, postgres_store_url):
    with Site(tmp_path / "site", database_url=postgres_store_url) as site:
        yield site


@pytest.fixture
def other(tmp_path, postgres_store_url):
    """Another process's way into the same store."""
    with closing(open_store(Settings(database_url=postgres_store_url), tmp_path)) as engine:
        yield engine


def test_reading_and_revoking_wait_for_no_writer(site):
    headers = site.token()
    with site.service.engine.writing(None):
        assert site.http.delete("/v1/tokens/reader").status_code == 204
        assert site.ask("usage", headers).status_code == 401
        if url := site.settings["database_url"]:
            corehours("clusters", database_url=url)


def test_a_writer_that_stalls_between_statements_is_rolled_back(shared, other, monkeypatch):
    lower(monkeypatch, "STALL_SECONDS", 1)
    with pytest.raises(Problem, match="PostgreSQL cannot be used"), other.writing("c1") as session:
        session.run("INSERT INTO clusters VALUES ('stalled', 'LSF')")
        lower(monkeypatch, "STALL_SECONDS", 30)
        assert shared.imported(acct(job()))["new"] == 1
    assert [row["name"] for row in shared.get("clusters")["rows"]] == ["c1"]


def test_a_writer_that_stalls_within_a_statement_is_cut_off(shared, other, monkeypatch):
    with pytest.raises(Problem), other.writing(None) as session:
        lower(monkeypatch, "STALL_SECONDS", 1)
        with session._connection.cursor().copy("COPY clusters FROM STDIN"):
            lower(monkeypatch, "LOCK_SECONDS", 20)
            assert shared.imported(acct(job()))["new"] == 1
    assert shared.total() == 1


def test_a_write_does_not_wait_for_ever_nor_keep_others_queued_behind_it(shared, postgres_store_url, monkeypatch):
    shared.load(job())
    lower(monkeypatch, "LOCK_SECONDS", 3)
    lower(monkeypatch, "STALL_SECONDS", 2)
    with psycopg.connect(postgres_store_url) as stranger, ThreadPoolExecutor(1) as pool:
        stranger.execute("SELECT pg_advisory_xact_lock_shared(%s::integer, 0)", [postgres_locks.STORE])
        forgetting = pool.submit(shared.http.delete, "/v1/clusters/c1")
        eventually(lambda: stranger.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
        shared.load(job())
        assert not forgetting.done()
        assert refusal(forgetting.result())[:2] == (503, "BUSY")
    assert shared.total() == 2


def test_a_poller_keeps_its_cluster_while_it_lives_and_loses_it_when_it_stalls(
    tmp_path, postgres_store_url, monkeypatch
):
    lower(monkeypatch, "STALL_SECONDS", 1)
    settings = Settings(database_url=postgres_store_url)
    with closing(open_store(settings, tmp_path)) as first, closing(open_store(settings, tmp_path)) as second:
        assert first.hold("c1")
        time.sleep(1.3)
        assert [second.hold("c1"), second.hold("c1"), first.hold("c1")] == [False, False, True]
        with first._held._lock:  # as if its process were suspended
            eventually(lambda: second.hold("c1"))
        assert not first.hold("c1")
